// How a CPU fills a tile of `height` x `width` from a transposed operand. The tile's columns start `pitch`
// apart at `from`. The next tile lies `edge` columns later, or else first in the band below.

#define UNROLL _Pragma("unroll")
#define IS_LAST_ACROSS (tile % across + 1 == across)
#define IN_NEXT_TILE(from, pitch, edge, row, column) \
    ((size_t)from + (((size_t)(column) + (IS_LAST_ACROSS ? -left : edge)) * pitch                \
                     + (row) + (IS_LAST_ACROSS ? edge : 0)) * sizeof(*from))

#define PREFETCH_NEXT_TILE(from, pitch, edge)                                                     \
    for (int column = 0; column < width; column++)                                                \
        for (int row = 0; row < height; row += (63 + sizeof(*from)) / sizeof(*from))              \
            PREFETCH_LINE(IN_NEXT_TILE(from, pitch, edge, row, column))

// Turns blocks of 8 x 8 in vectors of `lane`, if the columns have no gaps. The last blocks overlap those
// before them, so both sides must be at least eight.
#define TURN_BLOCKS(lane, tile, from, pitch, edge)                                                \
    for (int column = 0; column < width; column += 8)                                             \
        for (int row = 0; row < height; row += 8) {                                               \
            const int c = min(column, width - 8), r = min(row, height - 8);                       \
            typedef struct __attribute__((packed)) { lane##8 lanes; } loose_t;                    \
            lane##8 lines[8];                                                                     \
            UNROLL for (int k = 0; k < 8; k++) {                                                  \
                lines[k] = ((global const loose_t *)(from + ((c + k) * pitch + r)))->lanes;       \
                PREFETCH_LINE(IN_NEXT_TILE(from, pitch, edge, r, c + k))                          \
            }                                                                                     \
            UNROLL for (int round = 0; round < 3; round++) {                                      \
                lane##16 pairs[4];                                                                \
                UNROLL for (int k = 0; k < 4; k++) pairs[k] = (lane##16)(lines[k], lines[k + 4]); \
                UNROLL for (int k = 0; k < 4; k++)                                                \
                    lines[2 * k] = pairs[k].s08192a3b, lines[2 * k + 1] = pairs[k].s4c5d6e7f;     \
            }                                                                                     \
            UNROLL for (int k = 0; k < 8; k++) ((loose_t *)&tile[r + k][c])->lanes = lines[k];    \
        }
