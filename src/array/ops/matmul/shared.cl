// A work-group computes one tile from the panels of `panels.cl`, with the `multiply_panels` of its cores.

KERNEL void matmul(PARAMETERS)
{
    ARRAYS
    FIND_TILE(A_EXTENT, B_EXTENT)
    const uint id = get_local_id(0);
    BEGIN_PANELS(a, A)
    BEGIN_PANELS(b, B)
    sum_t sums[ROWS][COLUMNS];
    EACH_SUM(1) sums[i][j] = 0;

    // The short panel goes first, so that the loop meets only whole ones.
    const uint first = ((uint)whole_depth - 1) % DEPTH + 1;
    FETCH(a, A, rows, first)
    FETCH(b, B, columns, first)
    SHARE(a, A, 0)
    SHARE(b, B, 0)
    // One pair of panels is multiplied while the next is fetched.
    for (int left = whole_depth - first, panel = 0; left >= 0; left -= DEPTH, panel ^= 1) {
        if (left > 0) {
            FETCH(a, A, rows, DEPTH)
            FETCH(b, B, columns, DEPTH)
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        multiply_panels(a_panels[panel], b_panels[panel], sums);
        SHARE(a, A, panel ^ 1)
        SHARE(b, B, panel ^ 1)
    }
    END_TILE
}
