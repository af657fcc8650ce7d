// A work-group multiplies float16 on NVIDIA's tensor cores, with sums in single precision.
//
// The hardware copies panels into STAGES places of local memory while earlier ones are multiplied. A
// panel lies there as its operand does, in *lines* of *chunks* of eight halves. The host has checked
// that chunks are contiguous and aligned. Addresses in local memory are numbers of bytes.

#define CHUNKS(X) ((X##_ALONG_DEPTH ? DEPTH : X##_EXTENT) / 8)
// Each line has its chunks in an order of its own, so that eight lines' reads meet different banks.
#define CHUNK_AT(X, line, chunk) \
    (16 * ((line) * CHUNKS(X) + ((chunk) ^ (CHUNKS(X) == 4 ? (line) / 2 % 4 : (line) % 8))))
#define PANEL_BYTES(X) (2 * X##_EXTENT * DEPTH)
#define STAGE_BYTES (PANEL_BYTES(A) + PANEL_BYTES(B))

// Finds the first chunk that this work-item copies, and the first that it reads for a warp whose rows
// or columns begin at `corner`.
#define BEGIN_PANELS(x, X, corner)                                                                \
    const int x##_line = id / CHUNKS(X), x##_place = id % CHUNKS(X) * 8;                          \
    const long x##_pitch = X##_ALONG_DEPTH ? plan.x##_stride : plan.x##_depth_stride;             \
    x += x##_line * x##_pitch + x##_place;                                                        \
    const uint x##_copied = CHUNK_AT(X, x##_line, id % CHUNKS(X));                                \
    const uint x##_read = X##_ALONG_DEPTH ? CHUNK_AT(X, corner + LANE % 16, LANE / 16)            \
                                          : CHUNK_AT(X, LANE / 16 * 8 + LANE % 8, corner / 8 + LANE / 8 % 2);

// Starts to copy the next panel, with `left` terms of the sum to go. The instruction reads only the
// given number of bytes, and fills the rest of its chunk with zeros.
#define COPY(x, X, extent, left, panel)                                                           \
    {                                                                                             \
        const int lines = (X##_ALONG_DEPTH ? (int)extent : left) - x##_line, apart = WIDTH / CHUNKS(X); \
        const int bytes = 2 * clamp((X##_ALONG_DEPTH ? left : (int)extent) - x##_place, 0, 8);    \
        UNROLL for (int i = 0; i < PANEL_BYTES(X) / 16 / WIDTH; i++)                              \
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"                          \
                         :: "r"(panel + x##_copied + 16 * WIDTH * i), "l"(x + i * apart * x##_pitch), \
                            "r"(i * apart < lines ? bytes : 0) : "memory");                       \
        x += DEPTH * (X##_ALONG_DEPTH ? 1 : x##_pitch);                                           \
    }
#define COPY_STAGE(left, stage)                                                                   \
    {                                                                                             \
        COPY(a, A, rows, (left), stage)                                                           \
        COPY(b, B, columns, (left), stage + PANEL_BYTES(A))                                       \
        asm volatile("cp.async.commit_group;" ::: "memory");                                      \
    }
#define AWAIT_ALL_BUT(stages) asm volatile("cp.async.wait_group %0;" :: "n"(stages) : "memory");

// Reads a square of 16 by 16 as four of 8 by 8: the second and the fourth have the later rows or
// columns, and the last two the later terms. Each lane gives the address of one line of one of them.
#define READ_SQUARE(turn, to, address)                                                            \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" turn ".shared.b16 {%0, %1, %2, %3}, [%4];"       \
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(address) : "memory")
// Reads a warp's squares for the k-th 16 terms of a panel.
#define READ(x, X, squares, panel, k)                                                             \
    UNROLL for (uint i = 0; i < squares; i++)                                                     \
        if (X##_ALONG_DEPTH)                                                                      \
            READ_SQUARE("", x##_part[(k) % 2][i], panel + (x##_read ^ 32 * (k)) + 256 * CHUNKS(X) * i); \
        else                                                                                      \
            READ_SQUARE(".trans", x##_part[(k) % 2][i], panel + (x##_read ^ 32 * i) + 256 * CHUNKS(X) * (k));
#define READ_STAGE(stage, k) { READ(a, A, ROWS / 2, stage, k) READ(b, B, COLUMNS / 4, stage + PANEL_BYTES(A), k) }

// `square` has the block's rows, and `low` and `high` the earlier and later terms of its columns.
#define ADD_TERMS(square, low, high)                                                              \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "                             \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                \
                 : "+f"(sums[i][j]), "+f"(sums[i][j + 1]), "+f"(sums[i + 1][j]), "+f"(sums[i + 1][j + 1]) \
                 : "r"(square[0]), "r"(square[1]), "r"(square[2]), "r"(square[3]), "r"(low), "r"(high));

// The driver's own conversion takes many instructions.
HELPER uint pair_of_halves(float first, float second)
{
    uint pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

KERNEL void matmul(PARAMETERS)
{
    ARRAYS
    __local uint4 stages[STAGES * STAGE_BYTES / 16] __attribute__((aligned(128)));
    FIND_TILE(A_EXTENT, B_EXTENT)
    const uint id = get_local_id(0), first_stage = (size_t)stages;
    BEGIN_PANELS(a, A, WARP_ROW)
    BEGIN_PANELS(b, B, WARP_COLUMN)
    sum_t sums[ROWS][COLUMNS];
    EACH_SUM(1) sums[i][j] = 0;
    // One set of squares is multiplied while the next is read.
    uint a_part[2][ROWS / 2][4], b_part[2][COLUMNS / 4][4], stage = first_stage;

    UNROLL for (int n = 0; n < STAGES; n++)
        COPY_STAGE((int)whole_depth - n * DEPTH, first_stage + n * STAGE_BYTES)
    AWAIT_ALL_BUT(STAGES - 1)
    barrier(CLK_LOCAL_MEM_FENCE);
    READ_STAGE(stage, 0)
    for (int left = whole_depth; left > 0; left -= DEPTH)
        UNROLL for (uint k = 0; k < DEPTH / 16; k++) {
            if (k + 1 < DEPTH / 16) {
                READ_STAGE(stage, k + 1)
            } else {
                // Past the barrier, the next stage has arrived and all have read this one.
                AWAIT_ALL_BUT(STAGES - 2)
                barrier(CLK_LOCAL_MEM_FENCE);
                const uint used = stage;
                stage = stage == first_stage + (STAGES - 1) * STAGE_BYTES ? first_stage : stage + STAGE_BYTES;
                READ_STAGE(stage, 0)
                COPY_STAGE(left - STAGES * DEPTH, used)
            }
            EACH_BLOCK
                ADD_TERMS(a_part[k % 2][i / 2], b_part[k % 2][j / 4][j / 2 % 2], b_part[k % 2][j / 4][j / 2 % 2 + 2])
        }
    AWAIT_ALL_BUT(0)
    END_TILE
}
