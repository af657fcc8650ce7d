// A work-item partitions whole rows in place, by Hoare's selection with pivots from a sample.
//
// The host defines BLOCK, MOST_PLACES, and POSITIONS if each element's position in its row is to move with it.

#define MOST_SAMPLES 64
// After so many rounds, the samples are taken to mislead. Halving the range of keys must end too.
#define MOST_GUESSES 48

// A key near that of the element of `rank` among `count`. It errs towards the middle, so that the
// element is likely to be in the smaller part.
HELPER word_t guess_pivot(__global const bits_t *elements, ulong count, ulong rank, word_t flip, uint round)
{
    const uint samples = count < 32 ? 1 : count < 512 ? 5 : count < 8192 ? 16 : MOST_SAMPLES;
    const float share = (rank + 0.5f) / count, margin = sqrt(share * (1 - share) * (samples - 1));
    const uint wanted = share < 0.5f ? min(share * samples + margin, samples / 2.0f)
                                     : max(share * samples - margin, (samples - 1) / 2.0f);
    word_t keys[MOST_SAMPLES];
    for (uint i = 0; i < samples; i++)
        keys[i] = sort_key(elements[mul_hi((round * MOST_SAMPLES + i + 1) * 0x9E3779B97F4A7C15UL, count)], flip);
    word_t pivot = 0;
    for (uint i = 0; i < samples; i++) {
        uint less = 0;
        for (uint other = 0; other < samples; other++)
            less += keys[other] < keys[i];
        pivot = less <= wanted && keys[i] > pivot ? keys[i] : pivot;
    }
    return pivot;
}

// A bit for each element of a block whose key is above the pivot. Vectors make these comparisons.
HELPER ulong find_high(__global const bits_t *block, word_t pivot, word_t flip)
{
    const uint lanes = 8 * sizeof(word_t);
    ulong mask = 0;
    UNROLL for (uint first = 0; first < BLOCK; first += lanes) {
        word_t bits = 0;
        for (uint i = 0; i < lanes; i++)
            bits |= sort_key(block[first + i], flip) > pivot ? (word_t)1 << i : 0;
        mask |= (ulong)bits << first;
    }
    return mask;
}

#define LOWEST_BIT(mask) popcount(~mask & (mask - 1))
#define SWAP(type, array) { const type moved = array[one]; array[one] = array[other], array[other] = moved; }
// Swaps the elements that `early` and `late` mark in the blocks that start there, until either has none.
#define SWAP_MARKED(early_block, late_block)                                                      \
    ROLLED for (uint left = min(popcount(early), popcount(late)); left > 0; left--) {             \
        const ulong one = early_block + LOWEST_BIT(early), other = late_block + LOWEST_BIT(late); \
        SWAP(bits_t, values)                                                                      \
        if (POSITIONS)                                                                            \
            SWAP(long, positions)                                                                 \
        early &= early - 1, late &= late - 1;                                                     \
    }

// The lowest `count` bits, from none to all.
HELPER ulong low_bits(ulong count) { return count < BLOCK ? (1UL << count) - 1 : ~0UL; }

// Moves the elements from `first` to `end` whose keys are above the pivot behind the others, and gives
// where they start. No branch depends on one element (Edelkamp and Weiss, 2016). The row has at least a block.
HELPER ulong split_range(__global bits_t *values, __global long *positions, ulong first, ulong end,
                         word_t pivot, word_t flip)
{
    // The elements of the first block and of the last that are on the wrong side.
    ulong early = 0, late = 0;
    while (end - first > BLOCK) {
        const ulong size = min((end - first) / 2, (ulong)BLOCK);
        if (!early || size < BLOCK)
            early = find_high(values + first, pivot, flip) & low_bits(size);
        if (!late || size < BLOCK)
            late = ~find_high(values + end - BLOCK, pivot, flip) & ~low_bits(BLOCK - size);
        SWAP_MARKED(first, end - BLOCK)
        first += early ? 0 : size, end -= late ? 0 : size;
    }
    // One block of the row covers the rest.
    const ulong block = max(end, (ulong)BLOCK) - BLOCK, high = find_high(values + block, pivot, flip);
    const ulong inside = low_bits(end - block) & ~low_bits(first - block), split = end - popcount(high & inside);
    early = high & inside & low_bits(split - block), late = ~high & inside & ~low_bits(split - block);
    SWAP_MARKED(block, block)
    return split;
}

// Rearranges the elements from `first` to `end` round `place`.
HELPER void select_place(__global bits_t *values, __global long *positions, ulong first, ulong end,
                         ulong place, word_t flip)
{
    // The keys in the range are from `least` to `most`.
    word_t least = 0, most = ~(word_t)0;
    for (uint round = 0; end - first > 1 && least < most; round++) {
        const word_t pivot = round < MOST_GUESSES
            ? min(guess_pivot(values + first, end - first, place - first, flip, round), most - 1)
            : least + (most - least) / 2;
        const ulong split = split_range(values, positions, first, end, pivot, flip);
        if (place < split)
            end = split, most = pivot;
        else
            first = split, least = pivot + 1;
    }
}

KERNEL void partition(PARAMETERS)
{
    ARRAYS
    const ulong length = plan.length, first_row = get_group_id(0) * plan.chunk_rows;
    for (ulong row = first_row; row < min(first_row + plan.chunk_rows, plan.rows); row++) {
        for (ulong at = 0; POSITIONS && at < length; at++)
            positions[row * length + at] = at;
        ulong first = 0;
        ROLLED for (uint number = 0; number < MOST_PLACES; number++) {
            const ulong place = number == 0 ? plan.place_0 : number == 1 ? plan.place_1 : plan.place_2;
            if (place >= first && place < length)
                select_place(values + row * length, positions + row * length, first, length, place, plan.flip);
            first = place + 1;
        }
    }
}
