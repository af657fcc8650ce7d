// Solves a system of SIZE rows in one work-item's registers, for up to RUN right-hand sides. Every
// index into its arrays is a constant, so rows are swapped by choosing.
//
// A team only inverts. It passes its matrices through local memory, so that neighbouring work-items
// load and store neighbouring elements.

#define EACH(i, from) UNROLL for (int i = (from); i < SIZE; i++)
#define SWAP_IF(condition, type, a, b) \
    { const type kept = a; a = condition ? b : a, b = condition ? kept : b; }
#define AREA (SIZE * SIZE)
#if TEAM > 1
#define GIVEN(i, j) staged[ITEM][(i) * SIZE + (j)]
#define SOLUTION GIVEN
#else
#define GIVEN(i, j) AT(stack, i, j)
#define SOLUTION(i, j) AT(solutions, i, j)
#endif

KERNEL void solve_tiny(PARAMETERS)
{
    ARRAYS
    const ulong runs = (plan.columns + RUN - 1) / RUN;
#if TEAM > 1
    SHARED value_t staged[TEAM][AREA | 1];
    const ulong matrix = get_global_id(0), first_matrix = matrix - ITEM;
    const int matrices = min((ulong)TEAM, plan.count - first_matrix);
    GO_TO(solutions, first_matrix)
    GO_TO(stack, first_matrix)
    // Spare work-items get copies of the last matrix.
    UNROLL for (int round = 0; round < AREA; round++) {
        const int own = (ITEM + round * TEAM) / AREA, at = (ITEM + round * TEAM) % AREA;
        staged[own][at] = (&AT(stack, at / SIZE, at % SIZE))[min(own, matrices - 1) * plan.stack_matrix];
    }
    SYNC
#else
    const ulong matrix = runs == 1 ? get_global_id(0) : get_global_id(0) / runs;
    if (matrix >= plan.count)
        return;
    GO_TO(solutions, matrix)
    GO_TO(stack, matrix)
    GO_TO(sides, matrix)
#endif
    value_t a[SIZE][SIZE];
    int origin[SIZE];
    EACH(i, 0) {
        origin[i] = i;
        EACH(j, 0) a[i][j] = GIVEN(i, j);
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
            SOLUTION(i, column) = x[i] = quotient(x[i], finite_pivot(a[i][i]));
        }
    }
#if TEAM > 1
    SYNC
    EACH_IN_TEAM(at, 0, matrices * AREA)
        solutions[at] = staged[at / AREA][at % AREA];
#endif
}
