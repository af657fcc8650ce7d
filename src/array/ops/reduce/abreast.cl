// The reduction of a CPU, for many rows of middling length whose lanes are one vector. ABREAST of them are
// read side by side, so that the processor fetches them together and reads what they share once.

#define GAP(n) (IS_AMONG(SHARED_ROWS, n) ? 0 : plan.kept[KEPT_RANK - 1].strides[n])
#define AT_FIRST(n) (start[n] + min(column + row, columns - 1) * GAP(n))
#define AT(n) (firsts[row][n] + (done + lane) * STEP(reduced[0], n))
#define EACH_LANE _Pragma("clang loop vectorize_width(COLUMNS)") for (long lane = 0; lane < COLUMNS; lane++)
#define EACH_ROW UNROLL for (long row = 0; row < ABREAST; row++)

// Each output has one run, and so one chunk. The blocks share out each line of outputs evenly.
KERNEL void reduce(PARAMETERS)
{
    ARRAYS
    const ulong extent = plan.kept[KEPT_RANK - 1].extent, across = plan.blocks / (plan.outputs / extent);
    const ulong chunk = 0, block = get_global_id(0), share = (extent + across - 1) / across;
    const ulong first = min(block % across * share, extent), output = block / across * extent + first;
    const long columns = min(share, extent - first), length = plan.length;
    idx_t start[OPERANDS];
    LOCATE_OUTPUT(output)

    for (long column = 0; column < columns; column += ABREAST) {
        // A row beyond the last is a copy of that.
        idx_t firsts[ABREAST][OPERANDS];
        EACH_ROW EACH_OPERAND firsts[row][n] = AT_FIRST(n);
        ROW(__private, totals, ABREAST * COLUMNS);
        for (long lane = 0; lane < ABREAST * COLUMNS; lane++)
            PUT(totals, lane, NOTHING);
        long done = 0;
        for (; done + COLUMNS <= length; done += COLUMNS)
            EACH_LANE EACH_ROW APPEND(totals, row * COLUMNS + lane, FETCH(AT, done + lane));
        // The last vector ends with the row, and leaves out the lanes that have been counted.
        const int counted = done + COLUMNS - length;
        done = length - COLUMNS;
        EACH_LANE EACH_ROW {
            const total_t late = FETCH(AT, done + lane);
            APPEND(totals, row * COLUMNS + lane, (int)lane < counted ? NOTHING : late);
        }
        ROLLED for (long row = 0; row < min((long)ABREAST, columns - column); row++) {
            UNROLL for (uint gap = COLUMNS / 2; gap > 0; gap /= 2)
                UNROLL for (uint lane = 0; lane < gap; lane++) {
                    const long at = row * COLUMNS + lane;
                    PUT(totals, at, merge(GET(totals, at), GET(totals, at + gap)));
                }
            STORE(output + column + row, GET(totals, row * COLUMNS));
        }
    }
}
