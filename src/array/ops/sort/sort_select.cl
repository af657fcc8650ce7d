// Radix selection of two neighbouring places in each row, from the most significant digit. A pass
// counts the digits of the keys that begin as the wanted one is known to, which tells its next digit.
//
// A work-group that has a whole row makes all passes. Otherwise a launch makes one, and adds up the
// counts in `tables`. The host defines DIGIT_BITS, PASSES and FINDINGS.

#define BINS (1 << DIGIT_BITS)
#define MET_NAN (2 * BINS)
#define COUNTS (MET_NAN + 1)
#define TABLE(pass) (tables + ((pass) * plan.rows + row) * (COUNTS + FINDINGS))
#define SHIFT(pass) max(8 * (int)sizeof(bits_t) - DIGIT_BITS * ((int)(pass) + 1), 0)
#define ALL_BITS (2 * SIGN_BIT - 1)
#define BOTH UNROLL for (uint n = 0; n < 2; n++)
// A key that does not count gets a bin beyond the others. Counting it there saves a CPU a branch.
#if WIDTH == 1
#define BATCH 64
#define EACH_IN_BATCH for (uint i = 0; i < BATCH; i++)
#define TALLY(bin) counts[bin]++
#else
#define BATCH 16
#define EACH_IN_BATCH UNROLL for (uint i = 0; i < BATCH; i++)
#define TALLY(bin) if ((bin) < COUNTS) atomic_inc(counts + (bin))
#endif

// Unlike sort_key(), this tells the zeros apart, so that each key stands for one number.
HELPER word_t key_of(word_t bits, word_t flip)
{
#ifdef INFINITY_BITS
    const word_t key = bits ^ (bits & SIGN_BIT ? ALL_BITS : SIGN_BIT);
    return (bits & (SIGN_BIT - 1)) > INFINITY_BITS ? ALL_BITS : key;
#else
    return bits ^ flip;
#endif
}

HELPER word_t element_of(word_t key, word_t flip)
{
#ifdef INFINITY_BITS
    flip = key & SIGN_BIT ? SIGN_BIT : ALL_BITS;
#endif
    return key ^ flip;
}

// Puts in `found` the bin that has the element of this rank, and its rank among those in the bin.
HELPER void find_bin(__local uint *found, __local const uint *counts, uint rank,
                     __local uint *runs, __local uint *teams)
{
    const uint first = get_local_id(0) * (BINS / WIDTH);
    uint own = 0, total;
    for (uint i = 0; i < BINS / WIDTH; i++)
        own += counts[first + i];
    rank -= scan_group(own, &total, runs, teams);
    if (rank < own) {
        uint bin = first;
        while (rank >= counts[bin])
            rank -= counts[bin++];
        found[0] = bin;
        found[1] = rank;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

KERNEL void sort_select(PARAMETERS)
{
    ARRAYS
    // While both keys begin alike, they share the first BINS counts.
    __local uint counts[COUNTS + BATCH], found[2], runs[WIDTH], teams[TEAMS];
    const uint id = get_local_id(0), chunk = (uint)get_group_id(0) % (uint)plan.chunks;
    const ulong row = (uint)get_group_id(0) / (uint)plan.chunks, first = chunk * plan.chunk_length;
    const uint count = min(plan.chunk_length, plan.length - first), last = plan.length - 1;
    input += row * plan.length + first;
    word_t keys[2] = {0, 0};
    uint ranks[2] = {plan.place, min((uint)plan.place + 1, last)};
    if (plan.first_pass > 0)
        for (uint at = id; at < COUNTS + FINDINGS; at += WIDTH)
            counts[at] = TABLE(plan.first_pass - 1)[at];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (plan.first_pass > 0)
        BOTH {
            ranks[n] = counts[COUNTS + 3 * n];
            keys[n] = upsample(counts[COUNTS + 3 * n + 1], counts[COUNTS + 3 * n + 2]);
        }

    ROLLED for (uint pass = plan.first_pass; pass <= plan.last_pass; pass++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (pass > 0) {
            const uint second = keys[0] == keys[1] ? 0 : BINS;
            ranks[1] = counts[MET_NAN] ? last : ranks[1];
            BOTH {
                find_bin(found, counts + n * second, ranks[n], runs, teams);
                keys[n] |= (word_t)found[0] << SHIFT(pass - 1);
                ranks[n] = found[1];
            }
        }
        if (pass == PASSES)
            break;
        for (uint bin = id; bin < COUNTS + BATCH; bin += WIDTH)
            counts[bin] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);

        const word_t known = pass > 0 ? ~(word_t)0 << SHIFT(pass - 1) : 0, flip = plan.flip;
        const uint shift = SHIFT(pass);
        uint has_nan = 0, bins[BATCH];
#define FIND_BIN(i, bits, is_there) { \
        const word_t key = key_of(bits, flip), start = key & known; \
        const uint bin = (uint)(key >> shift) % BINS + (start == keys[0] ? 0 : BINS); \
        bins[i] = (is_there) & ((start == keys[0]) | (start == keys[1])) ? bin : COUNTS + i; \
        has_nan |= key == ALL_BITS; \
    }
        ulong at = id;
        ROLLED for (; at + (BATCH - 1) * WIDTH < count; at += BATCH * WIDTH) {
            uint least = COUNTS;
            EACH_IN_BATCH {
                FIND_BIN(i, (input + at)[i * WIDTH], true)
                least = least < bins[i] ? least : bins[i];
            }
            if (least < COUNTS)
                EACH_IN_BATCH TALLY(bins[i]);
        }
        if (at < count) {
            EACH_IN_BATCH
                FIND_BIN(i, input[min(at + i * WIDTH, count - 1UL)], at + i * WIDTH < count)
            EACH_IN_BATCH TALLY(bins[i]);
        }
#ifdef INFINITY_BITS
        if (has_nan && pass == 0)
            TALLY(MET_NAN);
#endif
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (plan.last_pass == PASSES) {
        if (id == 0)
            BOTH output[2 * row + n] = element_of(keys[n], plan.flip);
        return;
    }
    __global uint *table = TABLE(plan.last_pass);
    for (uint bin = id; bin < COUNTS; bin += WIDTH)
        if (counts[bin])
            atomic_add(table + bin, counts[bin]);
    if (id == 0 && chunk == 0)
        BOTH {
            table[COUNTS + 3 * n] = ranks[n];
            table[COUNTS + 3 * n + 1] = (ulong)keys[n] >> 32;
            table[COUNTS + 3 * n + 2] = keys[n];
        }
}
