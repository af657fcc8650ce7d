// For a work-item that loops alone: visits the positions of `plan.walk` from `position` up to `end`.
//
// VISIT is done for each run of `run` positions along the innermost axis. Operand n's elements start
// at at[n], and are STEP(n) apart. RANK is at least two. Only a new plane takes divisions.

#define STEP(n) plan.walk[RANK - 1].strides[n]

#define EACH_RUN(position, end, VISIT)                                                            \
    while (position < end) {                                                                      \
        const ulong columns = plan.walk[RANK - 1].extent, rows = plan.walk[RANK - 2].extent;      \
        idx_t at[OPERANDS];                                                                       \
        LOCATE(at, 0, plan.walk, RANK, position)                                                  \
        long column = position % columns;                                                         \
        for (ulong row = position / columns % rows; row < rows && position < end; row++) {        \
            const long run = min(end - position, columns - column);                               \
            VISIT;                                                                                \
            EACH_OPERAND at[n] += plan.walk[RANK - 2].strides[n] - column * STEP(n);              \
            position += run;                                                                      \
            column = 0;                                                                           \
        }                                                                                         \
    }
