// What the kernels that condense a matrix know of one step.

// The rows of `vectors` after the `v` of every step: the `w` of the last KEPT_PRODUCTS steps. Before
// the first step, a `w` that is still zero stands for both vectors.
#define W_BEFORE(back) ((int)plan.steps + (step + KEPT_PRODUCTS - (back)) % KEPT_PRODUCTS)
#define V_BEFORE(back) (step < (back) ? W_BEFORE(back) : step - (back))

// The reflector comes from `row` of `stack`, and starts at the column `start`. The updates that the
// stack lacks are -older_w older_v^H and -last_v last_w^H.
#define FIND_STEP(matrix)                                                                         \
    const bool is_hermitian = !plan.has_adjoints, is_adjoint = !is_hermitian && step % 2 == 1;    \
    const int size = plan.size, row = is_hermitian ? step : step / 2, age = is_hermitian ? 1 : 2; \
    const int start = row + (is_hermitian || is_adjoint);                                         \
    __global value_t *stack = (is_adjoint ? adjoints : matrices) + (matrix) * plan.size * plan.size; \
    __global value_t *own_taus = taus + (matrix) * plan.steps;                                    \
    __global real_t *own_core = core + (matrix) * 2 * plan.size;                                  \
    __global value_t *all = vectors + (matrix) * (plan.steps + KEPT_PRODUCTS) * plan.size;        \
    __global value_t *new_v = LINE(all, step), *new_w = LINE(all, W_BEFORE(0));                   \
    __global value_t *last_v = LINE(all, V_BEFORE(1)), *last_w = LINE(all, W_BEFORE(1));          \
    __global value_t *older_v = LINE(all, V_BEFORE(age)), *older_w = LINE(all, W_BEFORE(age));
#define LINE(of, i) ((of) + (long)(i) * size)

// With this multiple of `last_v` taken from `last_w`, the two sides of a Hermitian matrix's
// reflector add up to two updates of rank one. The first step reads the final tau, which is zero still.
#define FIND_CORRECTION(correction)                                                               \
    const int corrected = is_hermitian && step > 0 ? size : 0;                                    \
    const value_t last_tau = own_taus[(step > 0 ? step : (int)plan.steps) - 1];                   \
    value_t correction = inner_product(last_v, last_w, TEAM_SHARE(row, corrected));               \
    MERGE_IN_TEAM(correction, sums, ADD)                                                          \
    correction = one_times(one_conjugate(last_tau), correction) / 2;
