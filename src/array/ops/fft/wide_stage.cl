// A stage of any odd radix for a work-group. Such a butterfly is too long for one work-item, so it is
// shared out in *tasks*. A task makes PAIRS pairs of outputs, `m` and `radix - m`, from one reading of
// the inputs, and holds them until all work-items have read theirs.
//
// The host defines PAIRS, and MOST_TASKS for one work-item.

// Unrolled, they stay in registers. A narrow group has too many for that.
#if MOST_TASKS * PAIRS <= 12
#define FOR_TASKS UNROLL for
#else
#define FOR_TASKS ROLLED for
#endif
#define TASKS (length / radix * (radix / 2 / PAIRS + 1))
#define EACH_TASK                                                                                 \
    FOR_TASKS (int held = 0; held < MOST_TASKS; held++)                                           \
        if (FIRST_SHARE + held * SHARES < TASKS)
#define FIND_TASK                                                                                 \
    const uint task = FIRST_SHARE + held * SHARES, butterflies = length / radix;                  \
    const int first_m = task / butterflies * PAIRS, butterfly = task % butterflies;               \
    const int offset = (uint)butterfly % (uint)gap, start = (butterfly - offset) * radix + offset;
#define EACH_PAIR UNROLL for (int pair = 0, m = first_m; pair < PAIRS; pair++, m++)

// A pair is the part that its outputs share, and the part in whose sign they differ.
HELPER void compute_pairs(complex_t pairs[MOST_TASKS][PAIRS][2], STAGE_PARAMETERS)
{
    EACH_TASK {
        FIND_TASK
        complex_t even[PAIRS], odd[PAIRS];
        uint power[PAIRS];
        EACH_PAIR even[pair] = CELL(start, 0, OWN_LINE), odd[pair] = 0, power[pair] = 0;
        // Inputs k and radix - k meet conjugate roots, so only their sum and difference count.
        _Pragma("unroll 2") for (int k = 1; k <= radix / 2; k++) {
            const complex_t x = CELL(start, k * gap, OWN_LINE), y = CELL(start, (radix - k) * gap, OWN_LINE);
            EACH_PAIR {
                // Both are below the radix, even in a pair that is one too many. A negative number wraps.
                power[pair] = min(power[pair] + m, power[pair] + m - radix);
                const complex_t root = table[power[pair]];
                even[pair] += (x + y) * root.x, odd[pair] += (x - y) * root.y;
            }
        }
        EACH_PAIR pairs[held][pair][0] = even[pair], pairs[held][pair][1] = odd[pair];
    }
}

HELPER void put_pairs(complex_t pairs[MOST_TASKS][PAIRS][2], STAGE_PARAMETERS)
{
    const int line = OWN_LINE;
    EACH_TASK {
        FIND_TASK
        EACH_PAIR {
            const complex_t even = pairs[held][pair][0], odd = m > 0 ? pairs[held][pair][1] : (complex_t)0;
            if (m <= radix / 2)
                EMIT(m, even.x - odd.y, even.y + odd.x, TO_BUFFER)
            if (m > 0 && m <= radix / 2)
                EMIT(radix - m, even.x + odd.y, even.y - odd.x, TO_BUFFER)
        }
    }
}
