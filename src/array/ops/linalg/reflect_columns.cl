// Applies reflectors, one after another, to COLUMNS columns that a team holds in registers. Each
// work-item has ROWS rows. The first team of a matrix can go on to find the reflectors of its columns.

#define EACH_ROW(r) UNROLL for (int r = 0; r < ROWS; r++)
#define EACH_COLUMN(c, from) UNROLL for (int c = (from); c < COLUMNS; c++)
#define ROW(r) (ITEM + (r) * TEAM)

// Puts the sum of `sums[c]` over each 32 work-items in `partial`.
#if HAS_WARPS
// At each turn a lane gives away half of its columns, and gets more of the others.
#define SUM_IN_PARTS(sums)                                                                        \
    UNROLL for (int kept = COLUMNS / 2; kept > 0; kept /= 2) {                                    \
        const uint distance = kept * (WARP / COLUMNS);                                            \
        EACH_COLUMN(c, 0) if (c < kept) {                                                         \
            const value_t lower = sums[c], upper = sums[c + kept];                                \
            value_t given = LANE & distance ? lower : upper;                                      \
            TAKE_FROM_LANE(value_t, given, LANE ^ distance)                                       \
            sums[c] = given + (LANE & distance ? upper : lower);                                  \
        }                                                                                         \
    }                                                                                             \
    MERGE_IN_LANES(value_t, sums[0], ADD, WARP / COLUMNS)                                         \
    if (LANE % (WARP / COLUMNS) == 0)                                                             \
        partial[ITEM / WARP][LANE / (WARP / COLUMNS)] = sums[0];
#else
#define SUM_IN_PARTS(sums)                                                                        \
    EACH_COLUMN(c, 0) terms[c][ITEM] = sums[c];                                                   \
    SYNC                                                                                          \
    if (ITEM < TEAM / 32 * COLUMNS) {                                                             \
        value_t sum = 0;                                                                          \
        for (int term = 0; term < 32; term++)                                                     \
            sum += terms[ITEM % COLUMNS][ITEM / COLUMNS * 32 + (term + ITEM) % 32];               \
        partial[ITEM / COLUMNS][ITEM % COLUMNS] = sum;                                            \
    }
#endif

// Sets `totals` to the team's `sums`.
#define FIND_TOTALS(sums)                                                                         \
    SUM_IN_PARTS(sums)                                                                            \
    SYNC                                                                                          \
    if (ITEM < COLUMNS) {                                                                         \
        value_t total = partial[0][ITEM];                                                         \
        UNROLL for (int part = 1; part < TEAM / 32; part++)                                       \
            total += partial[part][ITEM];                                                         \
        totals[ITEM] = total;                                                                     \
    }                                                                                             \
    SYNC

KERNEL void reflect_columns(PARAMETERS)
{
    ARRAYS
    ROOM_TO_MERGE(real_t, sizes)
    SHARED value_t partial[TEAM / 32][COLUMNS], top[COLUMNS], totals[COLUMNS] ALIGNED;
#if !HAS_WARPS
    SHARED value_t terms[COLUMNS][TEAM];
#endif
    const ulong matrix = get_group_id(0) / plan.groups;
    const int left = (get_group_id(0) - matrix * plan.groups) * COLUMNS, rows = plan.rows;
    const int columns = min(COLUMNS, (int)plan.columns - left), applied = plan.applied;
    const int found = plan.finds && left == 0 ? columns : 0;
    if (applied == 0 && found == 0)
        return;
    GO_TO(target, matrix)
    GO_TO(vectors, matrix)
    GO_TO(taus, matrix)

    value_t a[ROWS][COLUMNS], v[ROWS], next[ROWS], next_tau, sums[COLUMNS];
    EACH_ROW(r) EACH_COLUMN(c, 0) {
        const value_t element = AT(target, min(ROW(r), rows - 1), left + min(c, columns - 1));
        a[r][c] = ROW(r) < rows ? element : from_real(0);
    }

    // Each reflector is fetched while the one before is applied.
#define FETCH(turn)                                                                               \
    {                                                                                             \
        const int k = clamp(plan.goes_back ? (turn) : applied - 1 - (turn), 0, applied - 1);      \
        EACH_ROW(r) next[r] = (&AT(vectors, k, 0))[min(ROW(r), rows - 1)];                        \
        next_tau = AT(taus, k, 0);                                                                \
    }
    if (applied > 0)
        FETCH(0)
    for (int turn = 0; turn < applied; turn++) {
        const value_t tau = plan.goes_back ? one_conjugate(next_tau) : next_tau;
        EACH_ROW(r) v[r] = ROW(r) < rows ? next[r] : from_real(0);
        FETCH(turn + 1)
        EACH_COLUMN(c, 0) {
            sums[c] = 0;
            EACH_ROW(r) sums[c] += one_times(one_conjugate(v[r]), a[r][c]);
        }
        FIND_TOTALS(sums)
        EACH_COLUMN(c, 0) {
            const value_t weight = one_times(tau, totals[c]);
            EACH_ROW(r) a[r][c] -= one_times(weight, v[r]);
        }
    }

    // The columns move up after each step, so that the next is always the first. What is left below
    // the diagonal has no meaning.
    for (int j = 0; j < found; j++) {
        const int diagonal = applied + j;
        real_t largest = 0, head;
        EACH_ROW(r) largest = fmax(largest, ROW(r) < diagonal ? 0 : magnitude(a[r][0]));
        if (ITEM == diagonal)
            EACH_COLUMN(c, 0) top[c] = a[0][c];
        MERGE_IN_TEAM(largest, sizes, fmax)
        const int power = balancing_power(largest);
        value_t first[COLUMNS], tau;
        EACH_ROW(r) v[r] = ROW(r) > diagonal ? a[r][0] * power_of_two(power) : from_real(0);
        EACH_COLUMN(c, 0) {
            first[c] = top[c], sums[c] = 0;
            EACH_ROW(r) sums[c] += one_times(one_conjugate(v[r]), c == 0 ? v[r] : a[r][c]);
        }
        FIND_TOTALS(sums)
        const value_t factor = reflector_of(first[0], real_part(totals[0]), power, &tau, &head);
        EACH_ROW(r) {
            v[r] = ROW(r) > diagonal ? one_times(factor, v[r]) : from_real(ROW(r) == diagonal);
            if (ROW(r) < rows)
                (&AT(vectors, diagonal, 0))[ROW(r)] = v[r];
        }
        if (ITEM <= diagonal)
            AT(target, ITEM, j) = ITEM == diagonal ? from_real(head) : a[0][0];
        if (ITEM == 0)
            AT(taus, diagonal, 0) = tau;
        EACH_COLUMN(c, 1) {
            const value_t overlap = first[c] + one_times(one_conjugate(factor), totals[c]);
            const value_t weight = one_times(one_conjugate(tau), overlap);
            EACH_ROW(r) a[r][c - 1] = a[r][c] - one_times(weight, v[r]);
        }
    }

    EACH_ROW(r) EACH_COLUMN(c, 0) {
        if (found == 0 && ROW(r) < rows && c < columns)
            AT(target, ROW(r), left + c) = a[r][c];
    }
}
