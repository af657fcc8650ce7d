// On Hopper, each four warps multiply 64 rows of a tile straight from the panels that `copy_engine.cl`
// brings into STAGES places, and do not wait for that.
//
// The host defines ADD_TERMS, the instruction that adds 16 terms to all of a work-item's sums.

#define A_PANEL(stage) ((uint)(size_t)stages + (stage) * (2 * STAGE_ITEMS))
#define B_PANEL(stage) (A_PANEL(stage) + 2 * PANEL_ITEMS(A))
#define ARRIVAL(stage) (uint)(size_t)(arrivals + (stage))

// Tells the cores where 16 terms from `k` lie: the address, and the bytes from one block and from one set
// of eight lines to the next, all in units of 16. The top bits name the order of the chunks.
#define DESCRIBE(X, panel, index, k)                                                              \
    (((panel) + 2 * (PANEL_AT(X, index, 0) + PANEL_AT(X, 0, k)) & 0x3FFFF) >> 4                   \
     | 2UL * 64 * DEPTH >> 4 << 16 | 1024UL >> 4 << 32 | 1UL << 62)

// The first warp looks after `a`, and the second after `b`.
#define COPY_STAGE(k, stage)                                                                      \
    if (id == 0 && (k) < depth)                                                                   \
        COPY_PANEL(A, A_PANEL(stage), map, (k), ARRIVAL(stage))                                   \
    else if (id == WARP && (k) < depth)                                                           \
        COPY_PANEL(B, B_PANEL(stage), map, (k), ARRIVAL(stage))

KERNEL void matmul(PARAMETERS)
{
    ARRAYS
    __local uint4 stages[STAGES * STAGE_ITEMS / 8] __attribute__((aligned(1024)));
    __local uint4 drafts[2][MAP_BYTES / 16] __attribute__((aligned(MAP_BYTES)));
    // Each stage's barrier waits for two arrivals, one for each operand, and for their bytes.
    __local ulong arrivals[STAGES];
    ASK_FOR_TARGET
    FIND_TILE(A_EXTENT, B_EXTENT)
    const uint id = get_local_id(0), depth = whole_depth;
    const ulong map = (ulong)(maps + (2 * get_group_id(0) + id / WARP % 2) * MAP_BYTES);
    if (id < WARP)
        WRITE_MAP(a, A, rows, map, (uint)(size_t)drafts[0]);
    else if (id < 2 * WARP)
        WRITE_MAP(b, B, columns, map, (uint)(size_t)drafts[1]);
    else if (id < 2 * WARP + STAGES)
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 2; fence.proxy.async.shared::cta;"
                     :: "r"(ARRIVAL(id - 2 * WARP)) : "memory");
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint stage = 0; stage < STAGES - 1; stage++) {
        COPY_STAGE(stage * DEPTH, stage)
    }
    sum_t sums[ROWS][COLUMNS];
    EACH_SUM(1) sums[i][j] = 0;

    uint stage = 0, parity = 0;
    ROLLED for (uint done = 0; done < depth; done += DEPTH) {
        await_stage(ARRIVAL(stage), parity);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        UNROLL for (uint k = 0; k < DEPTH; k += 16)
            ADD_TERMS(DESCRIBE(A, A_PANEL(stage), id / 128 * 64, k), DESCRIBE(B, B_PANEL(stage), 0, k))
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
        // Past the barrier, nothing reads the stage before this one.
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint freed = stage == 0 ? STAGES - 1 : stage - 1;
        COPY_STAGE(done + (STAGES - 1) * DEPTH, freed)
        parity ^= stage == STAGES - 1;
        stage = stage == STAGES - 1 ? 0 : stage + 1;
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    // No compiler may use a sum before that.
    EACH_SUM(1) asm volatile("" : "+f"(sums[i][j]) :: "memory");
    END_TILE
}
