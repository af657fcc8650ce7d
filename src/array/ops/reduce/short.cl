// The reduction of a CPU, for many short rows.

#define AT_FIRST(n) (start[n] + column * plan.kept[KEPT_RANK - 1].strides[n])
#define AT(n) AT_FIRST(n) + flat * STEP(reduced[0], n)

// Each output has one short run, and so one chunk. A work-item takes SHORT neighbouring outputs in turn.
KERNEL void reduce(PARAMETERS)
{
    ARRAYS
    const ulong extent = plan.kept[KEPT_RANK - 1].extent, across = (extent + SHORT - 1) / SHORT;
    const ulong chunk = 0, block = get_global_id(0);
    const ulong output = block / across * extent + block % across * SHORT;
    const long columns = min((ulong)SHORT, extent - block % across * SHORT), length = plan.length;
    const long whole = length - length % COLUMNS;
    idx_t start[OPERANDS];
    LOCATE_OUTPUT(output)

    // Storing each output's lanes side by side is what makes the compiler see a vector in them.
    ROW(__private, kept, SHORT * COLUMNS);
    for (long column = 0; column < columns && whole > 0; column++) {
#if IS_STAGED
        ROW(__private, terms, SHORT_ROW);
        for (long flat = 0; flat < whole; flat++)
            PUT(terms, flat, FETCH(AT, flat));
#define TERM GET(terms, flat)
#else
#define TERM FETCH(AT, flat)
#endif
        ROW(__private, totals, COLUMNS);
        UNROLL for (long lane = 0; lane < COLUMNS; lane++)
            PUT(totals, lane, NOTHING);
        IN_TURN for (long done = 0; done < whole; done += COLUMNS)
            UNROLL for (long lane = 0; lane < COLUMNS; lane++) {
                const long flat = done + lane;
                APPEND(totals, lane, TERM);
            }
        UNROLL for (long lane = 0; lane < COLUMNS; lane++)
            PUT(kept, column * COLUMNS + lane, GET(totals, lane));
    }
    IN_TURN for (long column = 0, lanes = 0; column < columns; column++, lanes += COLUMNS) {
        total_t total = NOTHING;
        if (whole > 0) {
            UNROLL for (uint i = COLUMNS - 1; i > 0; i--)
                PUT(kept, lanes + (i & (i - 1)), merge(GET(kept, lanes + (i & (i - 1))), GET(kept, lanes + i)));
            total = GET(kept, lanes);
        }
        IN_TURN for (long flat = whole; flat < length; flat++)
            total = append(total, FETCH(AT, flat));
        STORE(output + column, total);
    }
}
