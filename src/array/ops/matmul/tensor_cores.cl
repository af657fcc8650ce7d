// Where NVIDIA's tensor cores keep their sums. One `mma` instruction adds to a *block* of 16 rows by 8
// columns, which the lanes of a warp hold as a grid of 8 by 4. Each has two neighbouring columns of two
// rows that are 8 apart.

#define WARP_ROW (id / WARP / (ACROSS / 4) * (8 * ROWS))
#define WARP_COLUMN (id / WARP % (ACROSS / 4) * (4 * COLUMNS))
#define OWN_ROW(i) (WARP_ROW + 8 * (i) + LANE / 4)
#define OWN_COLUMN(j) (WARP_COLUMN + (j) / 2 * 8 + LANE % 4 * 2 + (j) % 2)
#define EACH_BLOCK UNROLL for (uint i = 0; i < ROWS; i += 2) UNROLL for (uint j = 0; j < COLUMNS; j += 2)
