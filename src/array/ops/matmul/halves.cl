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
