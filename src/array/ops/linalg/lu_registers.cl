// Factorises a panel of up to COLUMNS columns with partial pivoting, in a team's registers.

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
        pair_t best = own_candidate(a, position, j);
        MERGE_IN_TEAM(best, candidates, better)
        if (ITEM == 0)
            AT(pivots, j, 0) = plan.first_row + (int)best.y;
        eliminate_column(a, position, top, best, j, columns);
    }

    EACH_COLUMN(c, 0) {
        const int column = c - (COLUMNS - columns);
        EACH_ROW(r) {
            if (column >= 0 && position[r] >= 0)
                (&AT(panel, 0, column))[position[r]] = a[r][c];
        }
    }
}
