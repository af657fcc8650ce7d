// Each work-item lists the distinct bit patterns of one chunk of a row, and counts them. A slot of its
// hash table has the number of an entry, or is EMPTY. Unused entries repeat the first, with no weight.
//
// The host defines bits_t and FEW, the most entries that are sooner compared in vectors than hashed.

#define EMPTY 0xffff
// The elements that are compared with each entry in turn. They stay in the nearest cache.
#define BLOCK 1024
// The first block is short, since it can only be hashed.
#define FIRST_BLOCK 64

// Adds a block to the weights of a few entries, unless it has a value that they lack.
HELPER bool weigh_known(__global const bits_t *block, uint length, __global const bits_t *values,
                        __global long *weights, uint entries)
{
    uint found[FEW], all = 0;
    IN_TURN for (uint entry = 0; entry < entries; entry++) {
        uint equal = 0;
        for (uint i = 0; i < length; i++)
            equal += block[i] == values[entry];
        all += found[entry] = equal;
    }
    IN_TURN for (uint entry = 0; entry < entries && all == length; entry++)
        weights[entry] += found[entry];
    return all == length;
}

KERNEL void repeats(PARAMETERS)
{
    ARRAYS
    const ulong chunk = get_group_id(0), first = chunk % plan.chunks * plan.chunk_length;
    const ulong count = min(plan.chunk_length, plan.length - first);
    const uint room = plan.room, last_slot = (1u << plan.slot_bits) - 1, shift = 64 - plan.slot_bits;
    input += chunk / plan.chunks * plan.length + first;
    values += chunk * room;
    weights += chunk * room;
    firsts += chunk * room;
    slots += chunk << plan.slot_bits;
    for (uint slot = 0; slot <= last_slot; slot++)
        slots[slot] = EMPTY;

    uint entries = 0;
    // Values that collide too often are not worth hashing either.
    long patience = count;
    for (ulong start = 0, end; start < count && entries <= room; start = end) {
        end = min(start > 0 ? start + BLOCK : FIRST_BLOCK, count);
        if (entries <= FEW && weigh_known(input + start, end - start, values, weights, entries))
            continue;
        for (ulong i = start; i < end; i++) {
            const bits_t bits = input[i];
            // Fibonacci hashing (Knuth, volume 3, section 6.4), with the high half of doubles folded in.
            uint slot = ((ulong)bits ^ (ulong)bits >> 32) * 0x9e3779b97f4a7c15UL >> shift;
            uint entry = slots[slot];
            while (entry != EMPTY && values[entry] != bits) {
                slot = (slot + 1) & last_slot;
                entry = slots[slot];
                patience--;
            }
            if (entry == EMPTY || patience < 0) {
                // Had `room` values been drawn at random, twice as many would have come again by now.
                const bool is_hopeless = (ulong)entries * entries > 4 * (i - entries + 8) * room;
                const bool is_distinct_nan = (bits_t)(bits << 1) >> 1 > plan.greatest;
                if (entries == room || patience < 0 || is_hopeless || is_distinct_nan) {
                    entries = room + 1;
                    break;
                }
                slots[slot] = entry = entries++;
                values[entry] = bits;
                weights[entry] = 0;
                firsts[entry] = first + i;
            }
            weights[entry]++;
        }
    }
    used[chunk] = entries;
    for (uint entry = entries; entry < room; entry++) {
        values[entry] = values[0];
        weights[entry] = 0;
        firsts[entry] = first;
    }
}
