// Solves a small system for up to RUN right-hand sides. A work-item holds a row of the matrix while that
// is factorised, and then finds a column of the solutions.

HELPER value_t weighted_sum(__local const value_t *weights, __local value_t (*x)[TEAM], int from, int to)
{
    value_t sum = 0;
    _Pragma("unroll 4") for (int j = from; j < to; j++)
        sum += one_times(weights[j], x[j][ITEM]);
    return sum;
}

KERNEL void solve_small(PARAMETERS)
{
    ARRAYS
    ROOM_TO_MERGE(ulong, candidates)
    SHARED value_t tops[CREWS][COLUMNS] ALIGNED, x[COLUMNS][TEAM];
    SHARED int origins[CREWS][CREW];
    const int size = plan.size;
    // Spare crews repeat the last matrix.
    const ulong runs = (plan.columns + RUN - 1) / RUN, job = get_global_id(0) / CREW;
    const ulong wanted = runs == 1 ? job : job / runs, matrix = min(wanted, plan.count - 1);
    GO_TO(solutions, matrix)
    GO_TO(stack, matrix)
    GO_TO(sides, matrix)

    value_t a[1][COLUMNS];
    int position[1] = {MEMBER < size ? MEMBER : -1};
    LOAD_OWN_ROW(a[0], stack)
    EACH_STEP(j, window, size) {
        ulong best = own_candidate(a, position, j, window);
        MERGE_IN_CREW(best, candidates, max)
        SYNC
        eliminate_column(a, position, tops[OWN_CREW], POSITION_OF(best), j, window);
    }
    if (MEMBER < size) {
        EACH_COLUMN(c) if (column_in(c, size) >= 0) tile[position[0]][column_in(c, size)] = a[0][c];
        origins[OWN_CREW][position[0]] = MEMBER;
        if (is_zero(tile[position[0]][position[0]]))
            RAISE_FAULT
    }
    SYNC

    const int start = (job - wanted * runs) * RUN;
    const int end = wanted == matrix ? min(start + RUN, (int)plan.columns) : 0;
    for (int column = start + MEMBER; column < end; column += CREW) {
        _Pragma("unroll 4") for (int i = 0; i < size; i++) {
            const int origin = origins[OWN_CREW][i];
            x[i][ITEM] = plan.has_sides ? AT(sides, origin, column) : from_real(origin == column);
        }
        for (int i = 1; i < size; i++)
            x[i][ITEM] -= weighted_sum(tile[i], x, 0, i);
        for (int i = size - 1; i >= 0; i--) {
            const value_t rest = x[i][ITEM] - weighted_sum(tile[i], x, i + 1, size);
            AT(solutions, i, column) = x[i][ITEM] = quotient(rest, finite_pivot(tile[i][i]));
        }
    }
}
