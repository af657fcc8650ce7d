// The reduction of a CPU along the rows of a tall matrix of a few COLUMNS, such as points or pixels. Knowing
// how the rows interleave, the compiler makes vectors of neighbouring outputs.

#define AT_FIRST(n) start[n] + row * PITCH(n)
#define AT(n) AT_FIRST(n) + column * STEP(reduced[0], n)

// A work-item takes one block of rows.
KERNEL void reduce(PARAMETERS)
{
    ARRAYS
    const ulong chunk = 0, share = (plan.outputs + plan.blocks - 1) / plan.blocks;
    const long first = get_global_id(0) * share, end = min(first + share, plan.outputs);
    idx_t start[OPERANDS];
    LOCATE_OUTPUT(0)

    for (long row = first; row < end; row++) {
        total_t total = NOTHING;
        UNROLL for (long column = 0; column < COLUMNS; column++)
            total = append(total, FETCH(AT, column));
        STORE(row, total);
    }
}
