// The reduction of a CPU down a tall matrix of a few columns, which fill no vector. Their totals stay in
// registers, and the matrix is read once.

#define AT_FIRST(n) (start[n] + column * STEP(kept[0], n))
#define AT(n) (AT_FIRST(n) + row * PITCH(n))
#define EACH_COLUMN UNROLL for (long column = 0; column < COLUMNS; column++)
#define EACH_LANE UNROLL for (long lane = 0; lane < 2 * COLUMNS; lane++)
// Rows are first gathered in runs, so that no total takes many roundings.
#define RUN 256

// A work-item takes one chunk of all COLUMNS outputs. Even and odd rows have lanes of their own, so that
// one need not wait for the other.
KERNEL void reduce(PARAMETERS)
{
    ARRAYS
    const ulong chunk = get_global_id(0);
    const long end = min(FIRST + plan.chunk_length, plan.length);
    idx_t start[OPERANDS];
    LOCATE_OUTPUT(0)

    ROW(__private, totals, 2 * COLUMNS);
    EACH_LANE PUT(totals, lane, NOTHING);
    long done = FIRST;
    while (done + 2 <= end) {
        ROW(__private, runs, 2 * COLUMNS);
        EACH_LANE PUT(runs, lane, NOTHING);
        const long last = min(done + RUN, end) - 2;
        IN_TURN for (; done <= last; done += 2)
            EACH_LANE {
                const long row = done + lane / COLUMNS, column = lane % COLUMNS;
                APPEND(runs, lane, FETCH(AT, row));
            }
        EACH_LANE APPEND(totals, lane, GET(runs, lane));
    }
    for (long row = done; row < end; row++)
        EACH_COLUMN APPEND(totals, column, FETCH(AT, row));
    EACH_COLUMN STORE(column, merge(GET(totals, column), GET(totals, COLUMNS + column)));
}
