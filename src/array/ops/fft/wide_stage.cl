// A stage of any odd radix for a work-group. Such a butterfly is too long for one work-item, so each
// takes pairs of outputs, `m` and `radix - m`, and holds them until all inputs have been read.

// The radix is at least 7, so there are at most four pairs for seven places.
#define MOST_PAIRS ((CAPACITY * 4 / 7 + WIDTH - 1) / WIDTH)

// Unrolled, they stay in registers. A narrow group has too many for that.
#if MOST_PAIRS <= 10
#define FOR_PAIRS UNROLL for
#else
#define FOR_PAIRS ROLLED for
#endif
#define EACH_PAIR                                                                                 \
    FOR_PAIRS (int held = 0; held < MOST_PAIRS; held++)                                          \
        if (FIRST_SHARE + held * SHARES < length / radix * (radix / 2 + 1))
#define FIND_PAIR                                                                                 \
    const uint pair = FIRST_SHARE + held * SHARES, butterflies = length / radix;                  \
    const int m = pair / butterflies, butterfly = pair % butterflies;                             \
    const int offset = (uint)butterfly % (uint)gap, start = (butterfly - offset) * radix + offset;

HELPER void compute_pairs(complex_t pairs[MOST_PAIRS][2], STAGE_PARAMETERS)
{
    EACH_PAIR {
        FIND_PAIR
        // Inputs k and radix - k meet conjugate roots, so only their sum and difference count.
        complex_t even = CELL(start, 0, OWN_LINE), odd = 0;
        int power = 0;
        for (int k = 1; k <= radix / 2; k++) {
            const complex_t x = CELL(start, k * gap, OWN_LINE), y = CELL(start, (radix - k) * gap, OWN_LINE);
            power += power + m < radix ? m : m - radix;
            const complex_t root = table[power];
            even += (x + y) * root.x, odd += (x - y) * root.y;
        }
        const complex_t turned = m > 0 ? (complex_t)(-odd.y, odd.x) : (complex_t)0;
        pairs[held][0] = even + turned, pairs[held][1] = even - turned;
    }
}

HELPER void put_pairs(complex_t pairs[MOST_PAIRS][2], STAGE_PARAMETERS)
{
    const int line = OWN_LINE;
    EACH_PAIR {
        FIND_PAIR
        EMIT(m, pairs[held][0].x, pairs[held][0].y, TO_BUFFER)
        if (m > 0)
            EMIT(radix - m, pairs[held][1].x, pairs[held][1].y, TO_BUFFER)
    }
}
