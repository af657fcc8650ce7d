// Elimination with partial pivoting in registers. Each work-item holds ROWS rows of COLUMNS columns.
//
// Rows stay where they are, and only their positions are swapped. A spare row has a negative one. The
// columns are rotated after each step, so that the next is always the first and every index is a
// constant.

#define EACH_ROW(r) UNROLL for (int r = 0; r < ROWS; r++)
#define EACH_COLUMN(c, from) UNROLL for (int c = (from); c < COLUMNS; c++)

// A candidate for a pivot is a size and a position.
HELPER pair_t better(pair_t a, pair_t b) { return (b.x > a.x) | ((b.x == a.x) & (b.y < a.y)) ? b : a; }

HELPER pair_t own_candidate(value_t a[ROWS][COLUMNS], int position[ROWS], int j)
{
    pair_t best = (pair_t)(-1, 0);
    EACH_ROW(r) best = better(best, (pair_t)(position[r] < j ? -1 : pivot_size(a[r][0]), (real_t)position[r]));
    return best;
}

// Takes step `j` of `columns`. The row of the `best` candidate passes through `top`, with a SYNC.
HELPER void eliminate_column(value_t a[ROWS][COLUMNS], int position[ROWS], __local value_t *top,
                             pair_t best, int j, int columns)
{
    const int chosen = (int)best.y;
    EACH_ROW(r) {
        // The zeros leave the finished columns as they are.
        if (position[r] == chosen)
            EACH_COLUMN(c, 0) top[c] = c < columns - j ? a[r][c] : from_real(0);
    }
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
