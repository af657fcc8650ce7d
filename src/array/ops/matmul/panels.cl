// The panels of `a` and `b` that a work-group keeps in local memory, DEPTH terms of the sum at a time.
//
// A work-item loads RUN neighbours at once, as a run_t. If RUN is above 1, the host has checked that
// all runs are aligned and whole.

typedef union {
    run_t whole;
    sum_t each[RUN];
} fetched_t;

// Where a work-item's i-th run starts. A line of the panel lies as the operand does.
#define FETCHES(X) (X##_EXTENT * DEPTH / RUN / WIDTH)
#define IN_A_LINE(X) ((X##_ALONG_DEPTH ? DEPTH : X##_EXTENT) / RUN)
#define LINE(X, i) (id / IN_A_LINE(X) + (i) * (WIDTH / IN_A_LINE(X)))
#define IN_LINE(X) (id % IN_A_LINE(X) * RUN)
#define RUN_INDEX(X, i) (X##_ALONG_DEPTH ? LINE(X, i) : IN_LINE(X))
#define RUN_DEPTH(X, i) (X##_ALONG_DEPTH ? IN_LINE(X) : LINE(X, i))
#define EACH_RUN(X) UNROLL for (uint i = 0; i < FETCHES(X); i++)

#if RUN > 1
#define load_run(pointer) (*(__global const run_t *)(pointer))
#else
#define load_run(pointer) load_term(pointer, 0)
#endif

// Declares what the work-item fetches of `x`. That stays zero beyond the matrix's edges.
#define BEGIN_PANELS(x, X)                                                                        \
    __local sum_t x##_panels[2][PANEL_ITEMS(X)] __attribute__((aligned(16)));                     \
    x += RUN_INDEX(X, 0) * plan.x##_stride + RUN_DEPTH(X, 0) * plan.x##_depth_stride;             \
    const long x##_step = WIDTH / IN_A_LINE(X) * (X##_ALONG_DEPTH ? plan.x##_stride : plan.x##_depth_stride); \
    fetched_t x##_next[FETCHES(X)];                                                               \
    EACH_RUN(X) x##_next[i].whole = 0;

// Fetches the next `terms` of the sum.
#define FETCH(x, X, extent, terms)                                                                \
    EACH_RUN(X)                                                                                   \
        if (RUN_INDEX(X, i) < (extent) && ((terms) == DEPTH || RUN_DEPTH(X, i) < (terms)))        \
            x##_next[i].whole = load_run(x + i * x##_step);                                       \
    x += (terms) * plan.x##_depth_stride;

#define SHARE(x, X, panel)                                                                        \
    EACH_RUN(X) {                                                                                 \
        __local sum_t *const to = x##_panels[panel] + PANEL_AT(X, RUN_INDEX(X, i), RUN_DEPTH(X, i)); \
        if (!X##_ALONG_DEPTH)                                                                     \
            *(__local run_t *)to = x##_next[i].whole;                                             \
        else                                                                                      \
            UNROLL for (uint k = 0; k < RUN; k++)                                                 \
                to[PANEL_AT(X, 0, k)] = x##_next[i].each[k];                                      \
    }
