// A work-group computes one tile from the panels of `copies.cl`, with the functions of its cores.
// Their SETTLE takes each sum before anything else may.

KERNEL void matmul(PARAMETERS)
{
    ARRAYS
    BEGIN_TILE(STAGES)
    AWAIT_ALL_BUT(STAGES - 1)
    barrier(CLK_LOCAL_MEM_FENCE);
    // One step's factors are multiplied while the next are read.
    factors_t factors[2];
    read_factors(factors, A_PANEL(0), B_PANEL(0), 0);
    uint stage = 0;
    ROLLED for (int left = whole_depth; left > 0; left -= DEPTH) {
        UNROLL for (uint step = 1; step < DEPTH / STEP; step++) {
            read_factors(factors + step % 2, A_PANEL(stage), B_PANEL(stage), step * STEP);
            add_products(sums, factors + (step - 1) % 2);
        }
        // Past the barrier, the next stage has arrived and all have read this one.
        AWAIT_ALL_BUT(STAGES - 2)
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint used = stage;
        stage = stage == STAGES - 1 ? 0 : stage + 1;
        read_factors(factors, A_PANEL(stage), B_PANEL(stage), 0);
        COPY_STAGE(left - STAGES * DEPTH, used)
        add_products(sums, factors + 1);
    }
    AWAIT_ALL_BUT(0)
    EACH_SUM(1) SETTLE(sums[i][j])
    END_TILE
}
