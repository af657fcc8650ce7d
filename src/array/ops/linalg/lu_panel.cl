// Factorises a narrow panel with partial pivoting. A team works in a copy whose columns are
// contiguous.

#define COLUMN(j) (scratch + (long)(j) * rows)

KERNEL void lu_panel(PARAMETERS)
{
    ARRAYS
    ROOM_TO_MERGE(real_t, sizes)
    ROOM_TO_MERGE(int, positions)
    LEAVE_IF_SPARE
    const int rows = plan.rows, columns = plan.columns;
    GO_TO(panel, THIS_MATRIX)
    GO_TO(pivots, THIS_MATRIX)
    scratch += THIS_MATRIX * plan.rows * plan.columns;

    EACH_IN_TEAM(i, 0, rows)
        for (int j = 0; j < columns; j++)
            COLUMN(j)[i] = AT(panel, i, j);

    for (int j = 0; j < columns; j++) {
        SYNC
        __global value_t *column = COLUMN(j);
        real_t own_largest = -1;
        int best = j;
        EACH_IN_TEAM(i, j, rows) {
            const real_t size = pivot_size(column[i]);
            if (size > own_largest)
                own_largest = size, best = i;
        }
        real_t largest = own_largest;
        MERGE_IN_TEAM(largest, sizes, fmax)
        best = own_largest == largest ? best : rows - 1;
        MERGE_IN_TEAM(best, positions, min)

        if (ITEM == 0)
            AT(pivots, j, 0) = plan.first_row + best;
        EACH_IN_TEAM(k, 0, columns) {
            const value_t kept = COLUMN(k)[j];
            COLUMN(k)[j] = COLUMN(k)[best];
            COLUMN(k)[best] = kept;
        }
        SYNC
        // Below a pivot of zero there are only zeros.
        const value_t pivot = largest == 0 ? from_real(1) : column[j];
        EACH_IN_TEAM(i, j + 1, rows)
            column[i] = quotient(column[i], pivot);
        SYNC
        EACH_CREW(k, j + 1, columns)
            subtract_multiple(COLUMN(k), COLUMN(k)[j], column, CREW_SHARE(j + 1, rows));
    }

    SYNC
    EACH_IN_TEAM(i, 0, rows)
        for (int j = 0; j < columns; j++)
            AT(panel, i, j) = COLUMN(j)[i];
}
