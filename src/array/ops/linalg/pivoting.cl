// Elimination with partial pivoting in registers. Each work-item holds ROWS rows of COLUMNS columns.
//
// Rows stay where they are, and only their positions are swapped. A spare row has a negative one. The
// columns are taken a WINDOW at a time, which is rotated after each step, so that the next column is
// always its first and every index is a constant.

#define WINDOW (COLUMNS < 8 ? COLUMNS : 8)
#define EACH_ROW(r) UNROLL for (int r = 0; r < ROWS; r++)
#define EACH_COLUMN(c) UNROLL for (int c = 0; c < COLUMNS; c++)
#define EACH_STEP(j, window, columns)                                                             \
    UNROLL for (int window = 0; window < COLUMNS; window += WINDOW)                               \
        ROLLED for (int j = window; j < min(columns, window + WINDOW); j++)

// Which of `columns` is in the register `c` after all their steps. It is negative for none.
HELPER int column_in(int c, int columns)
{
    const int window = c - c % WINDOW, column = c - max(window + WINDOW - columns, 0);
    return column < window ? -1 : column;
}

// The greatest candidate is the pivot. It has the bits of the size, which are greatest for NaN, but
// for the last 16. Those count the position backwards.
#define POSITION_OF(candidate) ((int)(~(candidate) & 0xffff))

HELPER ulong own_candidate(value_t a[ROWS][COLUMNS], int position[ROWS], int j, int window)
{
    ulong best = 0;
    EACH_ROW(r) {
        const value_t x = a[r][window];
        const real_t size = COMPLEX ? fabs(real_part(x)) + fabs(imaginary_part(x)) : real_part(x);
#if DOUBLE
        const ulong bits = as_ulong(size) << 1 | 0xffff;
#else
        const ulong bits = upsample(as_uint(size) << 1, 0xffffu);
#endif
        best = max(best, position[r] < j ? 0 : bits ^ (uint)position[r]);
    }
    return best;
}

// Takes step `j`, with the pivot at the position `chosen`. Its row passes through `top`, with a SYNC.
HELPER void eliminate_column(value_t a[ROWS][COLUMNS], int position[ROWS], __local value_t *top,
                             int chosen, int j, int window)
{
    const int end = window + WINDOW;
    EACH_ROW(r) {
        // The zeros leave the window's finished columns as they are.
        if (position[r] == chosen)
            EACH_COLUMN(c) if (c >= window) top[c] = c >= end || c - window < end - j ? a[r][c] : from_real(0);
    }
    SYNC
    // Below a pivot of zero there are only zeros.
    const value_t pivot = is_zero(top[window]) ? from_real(1) : top[window];
    // With this power of two, the reciprocal neither overflows nor vanishes.
    const real_t scale = pivot_size(pivot) < 1 ? 1 / EPSILON : EPSILON;
    const value_t reciprocal = quotient(from_real(1), pivot * scale);
    EACH_ROW(r) {
        position[r] = after_swap(position[r], j, chosen);
        const value_t first = a[r][window];
        const value_t ratio = ROWS == 1 ? quotient(first, pivot) : one_times(first * scale, reciprocal);
        const value_t factor = position[r] > j ? ratio : from_real(0);
        EACH_COLUMN(c) if (c > window) a[r][c < end ? c - 1 : c] = a[r][c] - one_times(factor, top[c]);
        a[r][end - 1] = position[r] > j ? ratio : first;
    }
}
