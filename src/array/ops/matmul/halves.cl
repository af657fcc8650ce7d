// Panels of float16 for NVIDIA's tensor cores, which add up in single precision.
//
// A panel lies as its operand does, in lines of *chunks* of eight halves. Lines of over 64 halves are
// cut into blocks of that length.

typedef ushort item_t;
#define PANEL_ITEMS(X) (X##_EXTENT * DEPTH)
#define LINE_ITEMS(X) (X##_ALONG_DEPTH && DEPTH < 64 ? DEPTH : 64)
// Each line has its chunks in an order of its own, so that eight lines' reads meet different banks.
#define CHUNK_AT(X, line, place)                                                                  \
    ((place) / 64 * 64 * DEPTH + (line) * LINE_ITEMS(X)                                           \
     + ((place) % 64 ^ 8 * (LINE_ITEMS(X) == 32 ? (line) / 2 % 4 : (line) % 8)))
#define PANEL_AT(X, index, k) (X##_ALONG_DEPTH ? CHUNK_AT(X, index, k) : CHUNK_AT(X, k, index))

// The driver's own conversion takes many instructions.
HELPER uint pair_of_halves(float first, float second)
{
    uint pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

// Four neighbouring lanes each have a pair of halves of four chunks. They trade those for a whole chunk each.
HELPER uint4 trade_pairs(uint4 pairs)
{
    uint4 chunk = pairs;
    uint2 traded = LANE & 1 ? chunk.even : chunk.odd;
    traded = (uint2)(warp_read(traded.x, LANE ^ 1), warp_read(traded.y, LANE ^ 1));
    chunk = LANE & 1 ? (uint4)(traded.x, chunk.y, traded.y, chunk.w) : (uint4)(chunk.x, traded.x, chunk.z, traded.y);
    traded = LANE & 2 ? chunk.lo : chunk.hi;
    traded = (uint2)(warp_read(traded.x, LANE ^ 2), warp_read(traded.y, LANE ^ 2));
    return LANE & 2 ? (uint4)(traded, chunk.hi) : (uint4)(chunk.lo, traded);
}

// Stores the sums 16 bytes at a time. A lane's first pair is 2 columns after its neighbour's, and its chunk 8.
#define PAIR(j) pair_of_halves(sums[i][j], sums[i][j + 1])
#define STORE_CHUNKS                                                                              \
    EACH_SUM(8) {                                                                                 \
        const uint4 chunk = trade_pairs((uint4)(PAIR(j), PAIR(j + 2), PAIR(j + 4), PAIR(j + 6))); \
        const uint first = OWN_COLUMN(j) + LANE % 4 * (8 - 2);                                    \
        if (OWN_ROW(i) < rows && first < columns)                                                 \
            *(__global uint4 *)(c + PLACE(OWN_ROW(i), first)) = chunk;                            \
    }
