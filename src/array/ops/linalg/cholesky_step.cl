// Subtracts the last panel's part from the columns `first` to `end` of `work`, and finds the next
// LEAF columns of `factors`. A team is a square, and takes a tile.
//
// The first teams have the new panel. The upper half of each one's tile is the corner on the
// diagonal, which each factorises for itself, so that none waits for another.

#define SIDE 16
#define PART (TILE / SIDE)
#define EACH_PART(r) UNROLL for (int r = 0; r < PART; r++)
#define EACH_OF_PANEL(c) UNROLL for (int c = 0; c < LEAF / SIDE; c++)
// The columns of the last panel that are in local memory at once.
#define DEPTH (LEAF * 4 / (int)sizeof(value_t))

KERNEL void cholesky_step(PARAMETERS)
{
    ARRAYS
    SHARED value_t of_rows[DEPTH][TILE + 4] ALIGNED, of_columns[DEPTH][TILE + 1];
    SHARED value_t current[2][TILE] ALIGNED;
    const ulong matrix = get_group_id(0) / plan.groups;
    const int group = get_group_id(0) - matrix * plan.groups, tile = group - (int)plan.panel_groups;
    const int size = plan.size, first = plan.first, end = plan.end, across = plan.across;
    const int x = ITEM % SIDE, y = ITEM / SIDE * PART, width = min(LEAF, end - first);
    const bool is_panel = tile < 0;
    const int left = is_panel ? first : first + LEAF + tile % across * TILE;
    const int top = is_panel ? first : first + LEAF + tile / across * TILE;
    const int skipped = is_panel ? group * LEAF : 0, right = is_panel ? first + width : end;
    if (top < left)
        return;
    GO_TO(work, matrix)
    GO_TO(factors, matrix)
#define ROW(i) (top + (i) + ((i) < LEAF ? 0 : skipped))

    value_t a[PART][PART], known[PART][PART];
    EACH_PART(r) EACH_PART(c) {
        a[r][c] = (&AT(work, min(ROW(y + r), size - 1), 0))[min(left + x + c * SIDE, right - 1)];
        known[r][c] = 0;
    }
    for (int start = plan.last; start < first; start += DEPTH) {
        SYNC
        UNROLL for (int at = 0; at < TILE * DEPTH; at += TEAM) {
            const int i = (at + ITEM) / DEPTH, k = (at + ITEM) % DEPTH;
            of_rows[k][i] = AT(factors, min(ROW(i), size - 1), start + k);
            of_columns[k][i] = one_conjugate(AT(factors, min(left + i, size - 1), start + k));
        }
        SYNC
        _Pragma("unroll 8") for (int k = 0; k < DEPTH; k++)
            EACH_PART(r) EACH_PART(c)
                known[r][c] += one_times(of_rows[k][y + r], of_columns[k][x + c * SIDE]);
    }
    EACH_PART(r) EACH_PART(c) {
        a[r][c] -= known[r][c];
        if (!is_panel && top + y + r < size && left + x + c * SIDE < right)
            (&AT(work, top + y + r, 0))[left + x + c * SIDE] = a[r][c];
    }

    // The columns are divided by the roots of their `squares` only at the end.
    real_t squares[LEAF / SIDE];
    EACH_OF_PANEL(c) squares[c] = 1;
    for (int j = 0; j < (is_panel ? width : 0); j++) {
        if (x == j % SIDE)
            EACH_PART(r) current[j % 2][y + r] = j < SIDE ? a[r][0] : a[r][1];
        SYNC
        const real_t square = real_part(current[j % 2][j]), scale = rsqrt(square);
        EACH_OF_PANEL(c) {
            const value_t factor = one_conjugate(current[j % 2][x + c * SIDE]) * scale;
            squares[c] = x + c * SIDE == j ? square : squares[c];
            EACH_PART(r) {
                const value_t updated = a[r][c] - one_times(current[j % 2][y + r] * scale, factor);
                a[r][c] = x + c * SIDE > j ? updated : a[r][c];
            }
        }
    }
    if (!is_panel)
        return;
    EACH_OF_PANEL(c) {
        const int column = first + x + c * SIDE;
        const real_t root = sqrt(squares[c]);
        if (group == 0 && y == 0 && !(squares[c] > 0 && squares[c] < INFINITY))
            RAISE_FAULT
        EACH_PART(r) {
            const int row = ROW(y + r);
            if (column >= right || row >= size || row < column || (y < LEAF && group > 0))
                continue;
            AT(factors, row, column) = row == column ? from_real(root) : a[r][c] / root;
            if (row > column)
                AT(factors, column, row) = 0;
        }
    }
}
