// Factorises a panel of up to COLUMNS columns with partial pivoting, in a team's registers. Each
// work-item holds ROWS rows.
//
// Rows stay where they are, and only their positions are swapped. The columns are rotated after
// each step, so that the next is always the first and every index is a constant.

#define EACH_ROW(r) UNROLL for (int r = 0; r < ROWS; r++)
#define EACH_COLUMN(c, from) UNROLL for (int c = (from); c < COLUMNS; c++)

// A candidate is a size and a position.
HELPER pair_t better(pair_t a, pair_t b) { return (b.x > a.x) | ((b.x == a.x) & (b.y < a.y)) ? b : a; }

KERNEL void lu_registers(PARAMETERS)
{
    ARRAYS
    ROOM_TO_MERGE(pair_t, candidates)
    SHARED value_t top[COLUMNS] __attribute__((aligned(16)));
    const int rows = plan.rows, columns = plan.columns;
    GO_TO(panel, THIS_MATRIX)
    GO_TO(pivots, THIS_MATRIX)

    value_t a[ROWS][COLUMNS];
    int position[ROWS];
    EACH_ROW(r) {
        const int i = ITEM + r * TEAM;
        position[r] = i < rows ? i : -1;
        EACH_COLUMN(c, 0) a[r][c] = (&AT(panel, 0, min(c, columns - 1)))[min(i, rows - 1)];
    }

    for (int j = 0; j < columns; j++) {
        pair_t best = (pair_t)(-1, 0);
        EACH_ROW(r) {
            const real_t size = position[r] < j ? -1 : pivot_size(a[r][0]);
            best = better(best, (pair_t)(size, (real_t)position[r]));
        }
        MERGE_IN_TEAM(best, candidates, better)
        const int chosen = (int)best.y;
        EACH_ROW(r) {
            // The zeros leave the finished columns as they are.
            if (position[r] == chosen)
                EACH_COLUMN(c, 0) top[c] = c < columns - j ? a[r][c] : from_real(0);
        }
        if (ITEM == 0)
            AT(pivots, j, 0) = plan.first_row + chosen;
        SYNC
        // Below a pivot of zero there are only zeros.
        const value_t pivot = best.x == 0 ? from_real(1) : top[0];
        // With this power of two, the reciprocal neither overflows nor vanishes.
        const real_t scale = best.x < 1 ? 1 / EPSILON : EPSILON;
        const value_t reciprocal = quotient(from_real(1), pivot * scale);
        EACH_ROW(r) {
            position[r] = after_swap(position[r], j, chosen);
            const value_t first = a[r][0];
            const value_t ratio = ROWS == 1 ? quotient(first, pivot) : one_times(first * scale, reciprocal);
            const value_t factor = position[r] > j ? ratio : from_real(0);
            EACH_COLUMN(c, 1) a[r][c - 1] = a[r][c] - one_times(factor, top[c]);
            a[r][COLUMNS - 1] = position[r] > j ? ratio : first;
        }
    }

    EACH_COLUMN(c, 0) {
        const int column = c - (COLUMNS - columns);
        EACH_ROW(r) {
            if (column >= 0 && position[r] >= 0)
                (&AT(panel, 0, column))[position[r]] = a[r][c];
        }
    }
}
