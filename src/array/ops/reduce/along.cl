// The reduction of a CPU, if the fastest axis is a reduced one.

#define ALONG(n) STEP(reduced[REDUCED_RANK - 1], n)
#define AT(n) (at[n] + done * ALONG(n)) + lane * ALONG(n)
#define AT_FIRST(n) start[n]
// The elements from `flat` that lie along that axis.
#define RUN_LENGTH min(end - flat, extent - flat % extent)
#define STAGED 256
#if IS_ONE_VECTOR || IS_STAGED
// The totals then stay in registers.
#define EACH_LANE _Pragma("clang loop vectorize_width(COLUMNS)") for (long lane = 0; lane < COLUMNS; lane++)
#elif IS_SCATTERED
#define EACH_LANE UNROLL for (long lane = 0; lane < COLUMNS; lane++)
#else
#define EACH_LANE for (long lane = 0; lane < COLUMNS; lane++)
#endif

// Sets `position` to where `extreme` first is, counted from the chunk's start. Only the `count` lanes that
// have it, the `holders`, are read again.
#if IS_STORED
#define FIND(extreme, position)                                                                   \
    for (ulong flat = FIRST; flat < end; flat += RUN_LENGTH) {                                    \
        LOCATE_ELEMENT(flat)                                                                      \
        const long run = RUN_LENGTH;                                                              \
        long earliest = run;                                                                      \
        ROLLED for (uint k = 0; k < count; k++)                                                   \
            for (long done = 0, lane = holders[k]; done + lane < earliest; done += COLUMNS)       \
                if (!precedes(extreme, ELEMENT(AT))) {                                            \
                    earliest = done + lane;                                                       \
                    break;                                                                        \
                }                                                                                 \
        if (earliest < run) {                                                                     \
            position = flat + earliest - FIRST;                                                   \
            break;                                                                                \
        }                                                                                         \
    }
#else
// A driver's function may round differently this time, so the best that is seen will do.
#define FIND(extreme, position)                                                                   \
    value_t best = IDENTITY;                                                                      \
    for (ulong flat = FIRST; flat < end && precedes(extreme, best); flat += RUN_LENGTH) {         \
        LOCATE_ELEMENT(flat)                                                                      \
        const long run = RUN_LENGTH;                                                              \
        for (long done = 0; done < run && precedes(extreme, best); done += COLUMNS)               \
            ROLLED for (uint k = 0; k < count && done + holders[k] < run; k++) {                  \
                const long lane = holders[k];                                                     \
                const value_t candidate = ELEMENT(AT);                                            \
                if (precedes(candidate, best))                                                    \
                    best = candidate, position = flat + done + lane - FIRST;                      \
            }                                                                                     \
    }
#endif

// A work-item takes one chunk of one output, in COLUMNS independent lanes that become vectors.
KERNEL void reduce(PARAMETERS)
{
    ARRAYS
    const ulong chunk = get_global_id(0) / plan.blocks, output = get_global_id(0) % plan.blocks;
    const ulong extent = plan.reduced[REDUCED_RANK - 1].extent;
    const ulong end = min(FIRST + plan.chunk_length, plan.length);
    idx_t start[OPERANDS], at[OPERANDS];
    LOCATE_OUTPUT(output)

    ROW(__private, totals, COLUMNS);
    for (long lane = 0; lane < COLUMNS; lane++)
        PUT(totals, lane, NOTHING);
    for (ulong flat = FIRST, run_length; flat < end; flat += run_length) {
        LOCATE_ELEMENT(flat)
        run_length = RUN_LENGTH;
#if STOPS_EARLY
        // It looks at the totals each time that it has doubled what it has read. That keeps the lanes.
        run_length = min(run_length, ((flat - FIRST) / STAGED + 1) * STAGED);
        uchar is_decided = 0;
        for (long lane = 0; lane < COLUMNS; lane++)
            is_decided |= totals[lane] ^ IDENTITY;
        if (is_decided)
            break;
#endif
        const long run = run_length;
        long done = 0;
#if COUNTS
        // Many more of these fit in a vector, and no chunk has the elements to overflow one.
        ushort counts[COLUMNS] = {0};
        for (; done + COLUMNS <= run; done += COLUMNS)
            EACH_LANE counts[lane] += (ushort)ELEMENT(AT);
        for (long lane = 0; lane < COLUMNS && done > 0; lane++)
            totals[lane] += counts[lane];
#elif IS_STAGED
        while (done + COLUMNS <= run) {
            ROW(__private, terms, STAGED);
            const long count = min((long)STAGED, (run - done) / COLUMNS * COLUMNS);
            for (long lane = 0; lane < count; lane++)
                PUT(terms, lane, FETCH(AT, flat + done + lane));
            for (long first = 0; first < count; first += COLUMNS)
                EACH_LANE APPEND(totals, lane, GET(terms, first + lane));
            done += count;
        }
#else
        for (; done + COLUMNS <= run; done += COLUMNS)
            EACH_LANE APPEND(totals, lane, FETCH(AT, flat + done + lane));
#endif
        for (long lane = 0; lane < run - done; lane++)
            APPEND(totals, lane, FETCH(AT, flat + done + lane));
    }

    ROW(__private, folded, COLUMNS / 2);
    for (long lane = 0; lane < COLUMNS / 2; lane++)
        PUT(folded, lane, merge(GET(totals, lane), GET(totals, lane + COLUMNS / 2)));
    for (long gap = COLUMNS / 4; gap > 0; gap /= 2)
        for (long lane = 0; lane < gap; lane++)
            PUT(folded, lane, merge(GET(folded, lane), GET(folded, lane + gap)));
#ifdef FIND_POSITION
    uchar holders[COLUMNS];
    uint count = 0;
    ROLLED for (uint lane = 0; lane < COLUMNS; lane++) {
        holders[count] = lane;
        count += !precedes(folded[0], totals[lane]);
    }
    long position = 0;
    FIND(folded[0], position)
    STORE_FOUND(output, folded[0], position);
#else
    STORE(output, GET(folded, 0));
#endif
}
