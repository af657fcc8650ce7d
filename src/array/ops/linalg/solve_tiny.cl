// Solves a system of SIZE rows in one work-item's registers, for up to RUN right-hand sides. Every
// index into its arrays is a constant, so rows are swapped by choosing.

#define EACH(i, from) UNROLL for (int i = (from); i < SIZE; i++)
#define SWAP_IF(condition, type, a, b) \
    { const type kept = a; a = condition ? b : a, b = condition ? kept : b; }

KERNEL void solve_tiny(PARAMETERS)
{
    ARRAYS
    const ulong runs = (plan.columns + RUN - 1) / RUN;
    const ulong matrix = runs == 1 ? get_global_id(0) : get_global_id(0) / runs;
    if (matrix >= plan.count)
        return;
    GO_TO(solutions, matrix)
    GO_TO(stack, matrix)
    GO_TO(sides, matrix)
    value_t a[SIZE][SIZE];
    int origin[SIZE];
    EACH(i, 0) {
        origin[i] = i;
        EACH(j, 0) a[i][j] = AT(stack, i, j);
    }

    bool is_singular = false;
    EACH(k, 0) {
        EACH(i, k + 1) {
            const bool is_larger = magnitude(a[i][k]) > magnitude(a[k][k]);
            SWAP_IF(is_larger, int, origin[k], origin[i])
            EACH(j, 0) SWAP_IF(is_larger, value_t, a[k][j], a[i][j])
        }
        is_singular |= is_zero(a[k][k]);
        EACH(i, k + 1) {
            a[i][k] = quotient(a[i][k], a[k][k]);
            EACH(j, k + 1) a[i][j] -= one_times(a[i][k], a[k][j]);
        }
    }
    if (is_singular)
        RAISE_FAULT

    const int first = (get_global_id(0) - matrix * runs) * RUN;
    for (int column = first; column < min(first + RUN, (int)plan.columns); column++) {
        value_t x[SIZE];
        EACH(i, 0) {
            x[i] = plan.has_sides ? AT(sides, origin[i], column) : from_real(origin[i] == column);
            EACH(j, 0) if (j < i) x[i] -= one_times(a[i][j], x[j]);
        }
        EACH(back, 0) {
            const int i = SIZE - 1 - back;
            EACH(j, i + 1) x[i] -= one_times(a[i][j], x[j]);
            AT(solutions, i, column) = x[i] = quotient(x[i], finite_pivot(a[i][i]));
        }
    }
}
