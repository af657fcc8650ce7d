// Forward substitution with a lower triangle of at most LEAF rows. A work-item keeps one column of
// `sides` in registers, or on a CPU a vector of columns.
//
// Each unknown is divided by the diagonal if there is a `fault`, and else multiplied by its entry of
// `multipliers` if there are those.

#if HAS_VECTORS
#define AT_ONCE WIDE
#define FOR_ROWS(i) for (int i = 0; i < size; i++)
#define FOR for
#define line_of wide_of
#define line_times wide_times
typedef wide_t line_t;
#else
#define AT_ONCE 1
#define FOR_ROWS(i) UNROLL for (int i = 0; i < LEAF; i++) if (i < size)
#define FOR UNROLL for
#define line_of one_of
#define line_times one_times
typedef one_t line_t;
#endif

KERNEL void substitute(PARAMETERS)
{
    ARRAYS
    SHARED value_t tile[LEAF][LEAF + 1];
    const int size = plan.size, columns = plan.columns, group = get_group_id(0) % plan.groups;
    const ulong matrix = get_group_id(0) / plan.groups;
    GO_TO(sides, matrix)
    GO_TO(lower, matrix)
    GO_TO(multipliers, matrix)

    EACH_CREW(i, 0, size)
        EACH_IN_CREW(j, 0, i)
            tile[i][j] = AT(lower, i, j);
    EACH_IN_TEAM(i, 0, size) {
        value_t diagonal = plan.has_multipliers ? AT(multipliers, i, 0) : finite_pivot(AT(lower, i, i));
        if (plan.has_fault && is_zero(diagonal))
            RAISE_FAULT
        tile[i][i] = COMPLEX && plan.has_fault ? quotient(from_real(1), diagonal) : diagonal;
    }
    SYNC

    const int step = plan.groups * TEAM * AT_ONCE;
    for (int first = (group * TEAM + ITEM) * AT_ONCE; first < columns; first += step) {
        const int taken = min(AT_ONCE, columns - first);
        const bool is_vector = HAS_VECTORS && taken == AT_ONCE && plan.sides_column == 1;
#if HAS_VECTORS
        union {
            line_t all;
            value_t each[AT_ONCE];
        } x[LEAF];
#define X(i) x[i].all
        FOR_ROWS(i) {
            X(i) = 0;
            if (is_vector)
                X(i) = wide_load(&AT(sides, i, first));
            for (int k = 0; k < taken && !is_vector; k++)
                x[i].each[k] = AT(sides, i, first + k);
        }
#else
        line_t x[LEAF];
#define X(i) x[i]
        UNROLL for (int i = 0; i < LEAF; i++)
            X(i) = AT(sides, min(i, size - 1), first);
#endif

        FOR_ROWS(i) {
            line_t rest = X(i);
            FOR (int j = 0; j < i; j++)
                rest -= line_times(line_of(tile[i][j]), X(j));
            if (plan.has_fault && !COMPLEX)
                rest /= line_of(tile[i][i]);
            else if (plan.has_fault || plan.has_multipliers)
                rest = line_times(line_of(tile[i][i]), rest);
            X(i) = rest;
        }

        FOR_ROWS(i) {
#if HAS_VECTORS
            if (is_vector)
                wide_store(&AT(sides, i, first), X(i));
            for (int k = 0; k < taken && !is_vector; k++)
                AT(sides, i, first + k) = x[i].each[k];
#else
            AT(sides, i, first) = X(i);
#endif
        }
    }
}
