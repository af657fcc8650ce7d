// Factorises a panel of up to COLUMNS columns with partial pivoting, in a team's registers.

#if HAS_WARPS && PTX >= 80
HELPER uint most_in_warp(uint value)
{
    uint result;
    asm volatile("redux.sync.max.u32 %0, %1, -1;" : "=r"(result) : "r"(value));
    return result;
}

HELPER ulong best_in_warp(ulong own)
{
    const uint high = most_in_warp(own >> 32);
    return upsample(high, most_in_warp(own >> 32 == high ? (uint)own : 0));
}

#define FIND_BEST(best, room)                                                                     \
    best = best_in_warp(best);                                                                    \
    if (LANE == 0)                                                                                \
        room[ITEM / WARP] = best;                                                                 \
    SYNC                                                                                          \
    best = TEAM == WARP ? best : best_in_warp(room[LANE % (TEAM / WARP)]);
#else
#define FIND_BEST(best, room) MERGE_IN_TEAM(best, room, max)
#endif

KERNEL void lu_registers(PARAMETERS)
{
    ARRAYS
    ROOM_TO_MERGE(ulong, candidates)
    SHARED value_t top[COLUMNS] ALIGNED;
    const int rows = plan.rows, columns = plan.columns;
    GO_TO(panel, THIS_MATRIX)
    GO_TO(pivots, THIS_MATRIX)

    value_t a[ROWS][COLUMNS];
    int position[ROWS];
    EACH_ROW(r) {
        const int i = ITEM + r * TEAM;
        position[r] = i < rows ? i : -1;
        EACH_COLUMN(c) a[r][c] = (&AT(panel, 0, min(c, columns - 1)))[min(i, rows - 1)];
    }

    int own_pivot = 0;
    EACH_STEP(j, window, columns) {
        ulong best = own_candidate(a, position, j, window);
        FIND_BEST(best, candidates)
        own_pivot = ITEM == j ? POSITION_OF(best) : own_pivot;
        eliminate_column(a, position, top, POSITION_OF(best), j, window);
    }

    if (ITEM < columns)
        AT(pivots, ITEM, 0) = plan.first_row + own_pivot;
    EACH_COLUMN(c) {
        const int column = column_in(c, columns);
        EACH_ROW(r) {
            if (column >= 0 && position[r] >= 0)
                (&AT(panel, 0, column))[position[r]] = a[r][c];
        }
    }
}
