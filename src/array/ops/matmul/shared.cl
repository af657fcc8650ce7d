// A work-group computes one tile from the panels of `panels.cl`, with the functions of `plain_cores.cl`.

#define FETCH_IF(is_left) if (is_left) { FETCH(a, A, rows, DEPTH) FETCH(b, B, columns, DEPTH) }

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
    FETCH_IF(whole_depth > first)
    barrier(CLK_LOCAL_MEM_FENCE);
    factors_t factors[2];
    read_factors(factors, a_panels[0], b_panels[0], 0);
    // One pair of panels is multiplied while the next is fetched, and likewise each step's factors.
    for (int left = whole_depth - first, panel = 0; left >= 0; left -= DEPTH) {
        UNROLL for (uint step = 1; step < DEPTH; step++) {
            read_factors(factors + step % 2, a_panels[panel], b_panels[panel], step);
            add_products(sums, factors + (step - 1) % 2);
        }
        panel ^= 1;
        SHARE(a, A, panel)
        SHARE(b, B, panel)
        // After the barrier, a compiler would put these loads off until they are needed.
        FETCH_IF(left > DEPTH)
        barrier(CLK_LOCAL_MEM_FENCE);
        read_factors(factors, a_panels[panel], b_panels[panel], 0);
        add_products(sums, factors + 1);
    }
    END_TILE
}
