// Merges each item into the words of its place. A work-group takes one chunk.
//
// Atomic operations on one word take turns, and far quicker ones in local memory. So the group keeps
// the words of some places by itself, each in the slot that its low bits name. Where the slots are too
// few, a sample of the chunk decides, which favours the places that are picked most.
//
// The host defines the element `start`, and OWN_WORDS.

#define PLACE(row, column) \
    (uint)min((ulong)(load_start(starts, (row) * plan.start_step) + (column) * plan.gap), plan.length - 1)

KERNEL void collect_totals(PARAMETERS)
{
    ARRAYS
    __local uint owners[OWN_WORDS];
    const uint id = get_local_id(0), slots = plan.slots, words = plan.words, columns = plan.columns;
    const uint first = get_group_id(0) * plan.chunk_length, end = min(first + plan.chunk_length, plan.count);
    __local uint *own = owners + slots;
    for (uint at = id; at < slots * (1 + words); at += WIDTH)
        owners[at] = at < slots ? at : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint sample = id; sample < (slots < plan.length ? slots : 0); sample += WIDTH) {
        const uint at = first + mul_hi(sample * 0x9E3779B9u, end - first), row = ROW_OF(at);
        const uint place = PLACE(row, at - row * columns);
        atomic_xchg(owners + (place & (slots - 1)), place);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint at = first + (id >> plan.lane_bits); at < end; at += WIDTH >> plan.lane_bits) {
        const uint row = ROW_OF(at), place = PLACE(row, at - row * columns), slot = place & (slots - 1);
        const number_t item = ITEM(row, at - row * columns);
#if IS_SUM
        const number_t term = !IS_REVERSED ? item : as_number(IS_FLOAT ? as_bits(item) ^ SIGN : -as_bits(item));
        const uint lanes = 1 << plan.lane_bits;
        ROLLED for (uint k = id & (lanes - 1); k < PIECES; k += lanes) {
            const uint word = first_word(term, plan.lowest) + k;
            const int piece = piece_of(term, word, plan.lowest);
            if (owners[slot] == place)
                add_to_own(own + slot * words, words, word, piece);
            else
                add_to_table(table + place * words, words, word, piece);
        }
#else
        const ulong key = key_of(item);
        const uint word = plan.word, piece = key >> 32 * word;
        if (word + 1 < words && table[place * words + 1] != key >> 32)
            continue;
        if (owners[slot] == place)
            atomic_max(own + slot * words + word, piece);
        else
            atomic_max(table + place * words + word, piece);
#endif
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint at = id; at < slots * words; at += WIDTH) {
        const uint slot = at / words, word = at - slot * words;
        if (own[at] == 0)
            continue;
#if IS_SUM
        add_to_table(table + owners[slot] * words, words, word, own[at]);
#else
        atomic_max(table + owners[slot] * words + word, own[at]);
#endif
    }
}
