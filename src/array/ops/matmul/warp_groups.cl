// On Hopper, each four warps multiply 64 rows of a tile straight from the panels of `halves.cl`, and do
// not wait for that. DEPTH is 64.
//
// The host defines ADD_TERMS, the instruction that adds 16 terms to all of a work-item's sums.

// Tells the cores where 16 terms from `k` lie: the address, and the bytes from one block and from one set
// of eight lines to the next, all in units of 16. The top bits name the order of the chunks.
#define DESCRIBE(X, panel, index, k)                                                              \
    (((uint)(size_t)(panel + PANEL_AT(X, index, 0) + PANEL_AT(X, 0, k)) & 0x3FFFF) >> 4           \
     | 2UL * 64 * DEPTH >> 4 << 16 | 1024UL >> 4 << 32 | 1UL << 62)

KERNEL void matmul(PARAMETERS)
{
    ARRAYS
    // One stage is being multiplied, and the one before it may still be.
    BEGIN_TILE(STAGES - 2)
    uint stage = 0;
    ROLLED for (int left = whole_depth; left > 0; left -= DEPTH) {
        AWAIT_ALL_BUT(STAGES - 3)
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        barrier(CLK_LOCAL_MEM_FENCE);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        UNROLL for (uint k = 0; k < DEPTH; k += 16)
            ADD_TERMS(DESCRIBE(A, A_PANEL(stage), id / 128 * 64, k), DESCRIBE(B, B_PANEL(stage), 0, k))
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        COPY_STAGE(left - (STAGES - 2) * DEPTH, stage < 2 ? stage + STAGES - 2 : stage - 2)
        asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
        stage = stage == STAGES - 1 ? 0 : stage + 1;
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    // No compiler may use a sum before that.
    EACH_SUM(1) asm volatile("" : "+f"(sums[i][j]) :: "memory");
    AWAIT_ALL_BUT(0)
    END_TILE
}
