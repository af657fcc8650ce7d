// Sorts a tiny array in local memory with a bitonic network, for a CPU.
// Equal keys are ordered by position, which makes the sort stable.
//
// The host defines SLOTS, a power of two no smaller than a row.

KERNEL void sort_short(PARAMETERS)
{
    ARRAYS
    __local word_t keys[SLOTS];
    __local ushort origins[SLOTS];
    const uint id = get_local_id(0), shift = plan.padded_bits, padded = 1 << shift;
    const uint length = plan.length;
    const ulong first_row = get_group_id(0) * (SLOTS >> shift);
    const uint slots = min((ulong)SLOTS, (plan.rows - first_row) << shift);
    const ulong first = first_row * length;
    input += first;

    for (uint slot = id; slot < slots; slot += WIDTH) {
        const uint column = slot & (padded - 1);
        keys[slot] = column < length
            ? sort_key(input[(slot >> shift) * length + column], plan.flip) : ~(word_t)0;
        origins[slot] = column;
    }
    for (uint run = 1; run < padded; run *= 2) {
        for (uint gap = run; gap > 0; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            for (uint pair = id; pair < slots / 2; pair += WIDTH) {
                // A merge first mirrors its second run, so that every exchange ascends.
                const uint low = 2 * pair - (pair & (gap - 1));
                const uint high = low ^ (gap == run ? 2 * gap - 1 : gap);
                const word_t a = keys[low], b = keys[high];
                const ushort from_a = origins[low], from_b = origins[high];
                const bool exchange = (a > b) | ((a == b) & (from_a > from_b));
                keys[low] = exchange ? b : a;
                keys[high] = exchange ? a : b;
                origins[low] = exchange ? from_b : from_a;
                origins[high] = exchange ? from_a : from_b;
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint slot = id; slot < slots; slot += WIDTH) {
        const uint row = (slot >> shift) * length, column = slot & (padded - 1);
        if (column < length) {
            output[first + row + column] = input[row + origins[slot]];
            if (plan.has_positions)
                positions[first + row + column] = origins[slot];
        }
    }
}
