// The reduction of a CPU, if the fastest axis is a kept one.

#define AT(n) at[n] + column * STEP(kept[KEPT_RANK - 1], n)
#define AT_FIRST(n) (start[n] + column * STEP(kept[KEPT_RANK - 1], n))
// Rows are first gathered in short runs, so that no total takes many roundings.
#define RUN 32
// The rows that are read side by side, which saves storing the totals after each.
#define ROWS 4

// A work-item takes up to COLUMNS neighbouring outputs through one chunk.
KERNEL void reduce(PARAMETERS)
{
    ARRAYS
    const ulong extent = plan.kept[KEPT_RANK - 1].extent, across = (extent + COLUMNS - 1) / COLUMNS;
    const ulong chunk = get_global_id(0) / plan.blocks, block = get_global_id(0) % plan.blocks;
    const ulong output = block / across * extent + block % across * COLUMNS;
    const long columns = min((ulong)COLUMNS, extent - block % across * COLUMNS);
    const ulong end = min((chunk + 1) * plan.chunk_length, plan.length);
    idx_t start[OPERANDS], at[OPERANDS];
    LOCATE_OUTPUT(output)

    ROW(__private, totals, COLUMNS);
    ROW(__private, runs, COLUMNS);
    for (long column = 0; column < columns; column++) {
        PUT(totals, column, NOTHING);
        PUT(runs, column, NOTHING);
    }
    for (ulong flat = chunk * plan.chunk_length, in_run = 0; flat < end;) {
        const ulong rows = end - flat >= ROWS ? ROWS : 1;
        if (rows == ROWS) {
            idx_t ats[ROWS][OPERANDS];
            UNROLL for (uint row = 0; row < ROWS; row++)
                LOCATE(ats[row], start[n], plan.reduced, REDUCED_RANK, flat + row)
            for (long column = 0; column < columns; column++) {
                total_t total = GET(runs, column);
                UNROLL for (uint row = 0; row < ROWS; row++) {
                    const idx_t *at = ats[row];
                    total = append(total, FETCH(AT, flat + row));
                }
                PUT(runs, column, total);
            }
        } else {
            LOCATE_ELEMENT(flat)
            for (long column = 0; column < columns; column++)
                APPEND(runs, column, FETCH(AT, flat));
        }
        flat += rows;
        in_run = (in_run + rows) % RUN;
        if (in_run == 0 || flat == end)
            for (long column = 0; column < columns; column++) {
                APPEND(totals, column, GET(runs, column));
                PUT(runs, column, NOTHING);
            }
    }
    for (long column = 0; column < columns; column++)
        STORE(output + column, GET(totals, column));
}
