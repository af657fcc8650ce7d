// Copies a matrix, or the identity, as it is after each row has been swapped with its pivot. Each row
// has `parts` work-items, which follow the swaps backwards to find where it comes from.

KERNEL void gather_rows(PARAMETERS)
{
    ARRAYS
    const int rows = plan.rows;
    const ulong line = get_global_id(0) / plan.parts, matrix = line / plan.rows;
    if (matrix >= plan.count)
        return;
    GO_TO(to, matrix)
    GO_TO(from, matrix)
    GO_TO(pivots, matrix)
    const int row = line - matrix * plan.rows;
    int origin = row;
    _Pragma("unroll 16") for (int k = rows - 1; k >= 0; k--)
        origin = after_swap(origin, k, clamp(AT(pivots, k, 0), 0, rows - 1));
    _Pragma("unroll 4")
    for (int j = get_global_id(0) - line * plan.parts; j < (int)plan.columns; j += (int)plan.parts)
        AT(to, row, j) = plan.has_from ? AT(from, origin, j) : from_real(origin == j);
}
