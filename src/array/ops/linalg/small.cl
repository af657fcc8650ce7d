// A small matrix is left to a crew, which has a work-item for each of up to COLUMNS rows.

// Each row of a tile starts where 16 bytes can be loaded at once, and in other banks than the last.
#define PITCH (COLUMNS + (COLUMNS > 4 ? 16 / (int)sizeof(value_t) : 0))

// Passes a matrix through the crew's tile, so that neighbouring work-items load neighbouring elements,
// and gives each its row. The last row and column are repeated to fill the tile.
#define LOAD_OWN_ROW(row, stack)                                                                  \
    SHARED value_t tiles[CREWS][COLUMNS][PITCH] ALIGNED;                                          \
    __local value_t(*tile)[PITCH] = tiles[OWN_CREW];                                              \
    UNROLL for (int i = 0; i < COLUMNS; i++)                                                      \
        row[i] = AT(stack, min(i, size - 1), min(MEMBER, size - 1));                              \
    if (MEMBER < COLUMNS)                                                                         \
        UNROLL for (int i = 0; i < COLUMNS; i++) tile[i][MEMBER] = row[i];                        \
    SYNC                                                                                          \
    UNROLL for (int j = 0; j < COLUMNS; j++)                                                      \
        row[j] = tile[min(MEMBER, COLUMNS - 1)][j];
