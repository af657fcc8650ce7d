// NVIDIA's hardware copies panels into STAGES places of local memory while earlier ones are multiplied.
//
// An operand is read in *lines*, along the axis of its nearest elements. A work-item copies A_RUN or
// B_RUN neighbours of a line at once. If those are several, the host has checked that they are aligned.
// The file of the cores defines item_t, PANEL_AT and PANEL_ITEMS, which lay the panels out.

#define STAGE_ITEMS (PANEL_ITEMS(A) + PANEL_ITEMS(B))
#define A_PANEL(stage) ((__local const item_t *)stages + (stage) * STAGE_ITEMS)
#define B_PANEL(stage) (A_PANEL(stage) + PANEL_ITEMS(A))

#define IN_A_LINE(X) ((X##_ALONG_DEPTH ? DEPTH : X##_EXTENT) / X##_RUN)
#define LINES(X) (X##_ALONG_DEPTH ? X##_EXTENT : DEPTH)
#define BYTE_OF(X, line, place) \
    ((uint)sizeof(item_t) * (X##_ALONG_DEPTH ? PANEL_AT(X, line, place) : PANEL_AT(X, place, line)))

// Finds the first run that this work-item copies. Addresses in local memory are numbers of bytes.
#define BEGIN_COPIES(x, X)                                                                        \
    const int x##_line = id / IN_A_LINE(X), x##_place = id % IN_A_LINE(X) * X##_RUN;              \
    const long x##_pitch = X##_ALONG_DEPTH ? plan.x##_stride : plan.x##_depth_stride;             \
    const long x##_gap = X##_RUN > 1 ? 1 : X##_ALONG_DEPTH ? plan.x##_depth_stride : plan.x##_stride; \
    x += x##_line * x##_pitch + x##_place * x##_gap;                                              \
    const uint x##_copied = (uint)(size_t)X##_PANEL(0) + BYTE_OF(X, x##_line, x##_place);

// Each instruction reads only so many `bytes`, or none if its line is beyond the last, and fills the
// rest of its run with zeros.
#define COPY_RUN(size, to, from, line, lines, bytes)                                              \
    if (size == 16)                                                                               \
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"                              \
                     :: "r"(to), "l"(from), "r"(line < lines ? bytes : 0) : "memory");            \
    else                                                                                          \
        asm volatile("{ .reg .pred p; setp.le.s32 p, %2, %3; cp.async.ca.shared.global [%0], [%1], %4, p; }" \
                     :: "r"(to), "l"(from), "r"(bytes ? lines : 0), "r"(line), "n"(size) : "memory");

// Starts to copy the next panel, with `left` terms of the sum to go.
#define COPY(x, X, extent, left, stage)                                                           \
    {                                                                                             \
        const int lines = (X##_ALONG_DEPTH ? (int)extent : left) - x##_line;                      \
        const int items = clamp((X##_ALONG_DEPTH ? left : (int)extent) - x##_place, 0, X##_RUN);  \
        const uint to = x##_copied + (stage) * (uint)sizeof(item_t) * STAGE_ITEMS;                \
        UNROLL for (int line = 0; line < LINES(X); line += WIDTH / IN_A_LINE(X))                  \
            COPY_RUN(X##_RUN * (int)sizeof(item_t), to + BYTE_OF(X, line, 0), x + line * x##_pitch, \
                     line, lines, items * (int)sizeof(item_t))                                    \
        x += DEPTH * (X##_ALONG_DEPTH ? x##_gap : x##_pitch);                                     \
    }
#define COPY_STAGE(left, stage)                                                                   \
    {                                                                                             \
        COPY(a, A, rows, (left), stage)                                                           \
        COPY(b, B, columns, (left), stage)                                                        \
        asm volatile("cp.async.commit_group;" ::: "memory");                                      \
    }
#define AWAIT_ALL_BUT(count) asm volatile("cp.async.wait_group %0;" :: "n"(count) : "memory");

// Finds the tile, clears its sums, and starts to copy the first `count` stages.
#define BEGIN_TILE(count)                                                                         \
    __local uint4 stages[STAGES * STAGE_ITEMS * sizeof(item_t) / 16] __attribute__((aligned(1024))); \
    ASK_FOR_TARGET                                                                                \
    FIND_TILE(A_EXTENT, B_EXTENT)                                                                 \
    const uint id = get_local_id(0);                                                              \
    BEGIN_COPIES(a, A)                                                                            \
    BEGIN_COPIES(b, B)                                                                            \
    UNROLL for (int stage = 0; stage < count; stage++)                                            \
        COPY_STAGE((int)whole_depth - stage * DEPTH, stage)                                       \
    sum_t sums[ROWS][COLUMNS];                                                                    \
    EACH_SUM(1) sums[i][j] = 0;
