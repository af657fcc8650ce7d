// Swaps rows with their pivots, one after another. A work-item takes a RUN of columns.

KERNEL void swap_rows(PARAMETERS)
{
    ARRAYS
    const ulong runs = (plan.columns + RUN - 1) / RUN, matrix = get_global_id(0) / runs;
    if (matrix >= plan.count)
        return;
    GO_TO(stack, matrix)
    GO_TO(pivots, matrix)
    const int first_row = plan.first_row, start = (get_global_id(0) - matrix * runs) * RUN;
    const int end = min(start + RUN, (int)plan.columns);
    for (int swap = 0; swap < (int)plan.swaps; swap++) {
        const int row = first_row + swap, other = clamp(AT(pivots, swap, 0), 0, (int)plan.rows - 1);
        for (int k = start; k < end && row != other; k++) {
            const int column = k < first_row ? k : k + (int)plan.skipped;
            const value_t kept = AT(stack, row, column);
            AT(stack, row, column) = AT(stack, other, column);
            AT(stack, other, column) = kept;
        }
    }
}
