// Forward substitution as in `substitute.cl`, with as many rows as the team has work-items. Each
// keeps RUN columns of its row of `sides`.
//
// The rows go AHEAD at a time: one work-item for each column solves their small triangle, and then all
// subtract the unknowns that it has found.

#define EACH_SIDE(c) UNROLL for (int c = 0; c < RUN; c++)
#define EACH_AHEAD(k) UNROLL for (int k = 0; k < AHEAD; k++)

KERNEL void substitute_rows(PARAMETERS)
{
    ARRAYS
    SHARED value_t known[AHEAD][RUN] ALIGNED, pending[AHEAD][RUN] ALIGNED, corner[AHEAD][AHEAD] ALIGNED;
    SHARED value_t factors[TEAM] ALIGNED;
    SHARED real_t scales[TEAM] ALIGNED;
    const ulong matrix = get_group_id(0) / plan.groups;
    const int size = plan.size, row = min(ITEM, size - 1), columns = plan.columns;
    const int first = (get_group_id(0) - matrix * plan.groups) * RUN;
    GO_TO(sides, matrix)
    GO_TO(lower, matrix)
    GO_TO(multipliers, matrix)

    value_t rest[RUN], next[AHEAD];
    EACH_SIDE(c) rest[c] = AT(sides, row, min(first + c, columns - 1));
    EACH_AHEAD(k) next[k] = AT(lower, row, min(k, row));
    const value_t diagonal = plan.has_fault ? finite_pivot(AT(lower, row, row)) : from_real(1);
    if (is_zero(diagonal))
        RAISE_FAULT
    // The others do not wait for a division. With the scale, no reciprocal overflows.
    const real_t scale = scales[ITEM] = power_of_two(balancing_power(magnitude(diagonal)));
    const value_t factor = factors[ITEM] =
        plan.has_multipliers ? AT(multipliers, row, 0) : quotient(from_real(1), diagonal * scale);

    for (int start = 0; start < size - 1; start += AHEAD) {
        value_t own[AHEAD];
        EACH_AHEAD(k) own[k] = next[k], next[k] = AT(lower, row, min(start + AHEAD + k, row));
        if (ITEM >= start && ITEM < start + AHEAD) {
            EACH_AHEAD(k) corner[ITEM - start][k] = own[k];
            EACH_SIDE(c) pending[ITEM - start][c] = rest[c];
        }
        SYNC
        if (ITEM < RUN) {
            value_t x[AHEAD];
            EACH_AHEAD(k) {
                x[k] = pending[k][ITEM];
                EACH_AHEAD(j) if (j < k) x[k] -= one_times(corner[k][j], x[j]);
                x[k] = one_times(x[k] * scales[start + k], factors[start + k]);
            }
            EACH_AHEAD(k) known[k][ITEM] = x[k];
        }
        SYNC
        EACH_AHEAD(k) {
            if (row > start + k)
                EACH_SIDE(c) rest[c] -= one_times(own[k], known[k][c]);
        }
    }
    // Spare work-items have read the last row too.
    SYNC
    EACH_SIDE(c) {
        const value_t x = plan.has_multipliers ? one_times(rest[c], factor)
            : plan.has_fault ? quotient(rest[c], diagonal) : rest[c];
        if (ITEM < size && first + c < columns)
            AT(sides, row, first + c) = x;
    }
}
