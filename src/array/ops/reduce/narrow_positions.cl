// How a CPU finds positions down a stored matrix of a few columns and no gaps. A band of rows is one line
// in memory, which is compared in vectors.

#define AT(n) start[n] + row * COLUMNS + lane
#define BAND 64

// A work-item takes one chunk of all COLUMNS outputs. Each lane notes the band in which it found its value.
KERNEL void reduce(PARAMETERS)
{
    ARRAYS
    const ulong chunk = get_global_id(0);
    const long end = min(FIRST + plan.chunk_length, plan.length);
    idx_t start[OPERANDS];
    LOCATE_OUTPUT(0)

    ROW(__private, totals, BAND * COLUMNS);
    for (long lane = 0; lane < BAND * COLUMNS; lane++)
        PUT(totals, lane, NOTHING);
    for (long row = FIRST; row < end; row += BAND) {
        const long lanes = min((long)BAND, end - row) * COLUMNS;
        for (long lane = 0; lane < lanes; lane++)
            APPEND(totals, lane, FETCH(AT, row));
    }
    for (long lane = 0; lane < BAND * COLUMNS; lane++)
        totals_positions[lane] += (int)lane / COLUMNS;
    ROLLED for (long rest = BAND * COLUMNS / 2; rest >= COLUMNS; rest /= 2)
        for (long lane = 0; lane < rest; lane++)
            PUT(totals, lane, merge(GET(totals, lane), GET(totals, rest + lane)));
    for (long column = 0; column < COLUMNS; column++)
        STORE(column, GET(totals, column));
}
