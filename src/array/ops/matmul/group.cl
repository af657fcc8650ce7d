// What the kernels share in which a work-group computes a tile. Its work-items form a grid of DOWN by
// ACROSS. A_ALONG_DEPTH and B_ALONG_DEPTH say whether an operand's nearest elements lie along the summed
// axis. The file of the cores defines OWN_ROW and OWN_COLUMN, which place a work-item's sums in the tile.
// An element of a panel has an *index* (its row of `a` or column of `b`) and a depth `k`.

#define A_EXTENT (DOWN * ROWS)
#define B_EXTENT (ACROSS * COLUMNS)

// Tiles that run together lie in a band of this many rows of tiles, and so share more in the cache.
#define BAND 16
#define TILE_DOWN (tile / (BAND * across) * BAND + tile % (BAND * across) % BAND_HEIGHT)
#define TILE_ACROSS (tile % (BAND * across) / BAND_HEIGHT)
#define BAND_HEIGHT min((ulong)BAND, down - tile / (BAND * across) * BAND)

#define EACH_SUM(step)                                                                            \
    UNROLL for (uint i = 0; i < ROWS; i++)                                                        \
        UNROLL for (uint j = 0; j < COLUMNS; j += step)
#define IS_INSIDE (OWN_ROW(i) < rows && OWN_COLUMN(j) < columns)

// Tiles of float16 may store whole chunks. Otherwise, if the host defines `store_run`, that writes
// OWN_RUN neighbouring columns at once.
#if STORES_CHUNKS
#define STORE_SUMS STORE_CHUNKS
#elif defined(store_run)
#define STORE_SUMS \
    EACH_SUM(OWN_RUN) if (IS_INSIDE) store_run(c + PLACE(OWN_ROW(i), OWN_COLUMN(j)), (sums[i] + j));
#else
#define STORE_SUMS \
    EACH_SUM(1) if (IS_INSIDE) store_value(c, PLACE(OWN_ROW(i), OWN_COLUMN(j)), sums[i][j]);
#endif
// In two rounds, so that no load has to wait for a store.
#define END_TILE                                                                                  \
    EACH_SUM(1) if (IS_INSIDE) { FINISH(sums[i][j], OWN_ROW(i), OWN_COLUMN(j)) }                  \
    STORE_SUMS
