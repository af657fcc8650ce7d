// A work-item partitions whole rows in place, by Hoare's selection with pivots from a sample.
//
// The host defines MOST_PLACES, and POSITIONS if each element's position in its row is to move with it.

#define BATCH 32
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

// The low elements so far end at `split`. A swap for each element costs less than a mispredicted branch.
#define SWAP(type, array, at) { const type moved = array[at]; array[at] = array[split], array[split] = moved; }
#define MOVE(at, is_low)                                                                          \
    {                                                                                             \
        SWAP(bits_t, values, at)                                                                  \
        if (POSITIONS)                                                                            \
            SWAP(long, positions, at)                                                             \
        split += is_low;                                                                          \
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
        ulong split = first, at = first;
        for (; at + BATCH <= end; at += BATCH) {
            // Vectors make these comparisons.
            word_t are_low[BATCH];
            for (uint i = 0; i < BATCH; i++)
                are_low[i] = sort_key(values[at + i], flip) <= pivot;
            UNROLL for (uint i = 0; i < BATCH; i++)
                MOVE(at + i, ((volatile word_t *)are_low)[i])
        }
        for (; at < end; at++) {
            const bool is_low = sort_key(values[at], flip) <= pivot;
            MOVE(at, is_low)
        }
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
