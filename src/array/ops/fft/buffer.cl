// Where a work-group keeps its lines while it transforms them.
//
// A SERIAL work-item keeps them in private memory, and computes on a vector with a lane for each.
// A group keeps them in local memory, and each of its work-items helps with one line.

#pragma OPENCL FP_CONTRACT ON

#if SERIAL

#define OWN_LINES (int)(sizeof(lanes_t) / sizeof(real_t))
typedef struct {
    union {
        lanes_t all;
        real_t one[OWN_LINES];
    } re, im;
} cell_t;
#define SHARED
#define SYNC
#define OWN_LINE 0
#define FIRST_SHARE 0
#define SHARES 1
#define GET(at, x, y) x = buffer[at].re.all, y = buffer[at].im.all;
#define PUT(at, x, y) buffer[at].re.all = x, buffer[at].im.all = y;
#define GET_ONE(at, line, x, y) x = buffer[at].re.one[line], y = buffer[at].im.one[line];
#define PUT_ONE(at, line, x, y) buffer[at].re.one[line] = x, buffer[at].im.one[line] = y;

#else

#define OWN_LINES 1
typedef complex_t cell_t;
#define SHARED __local
#define SYNC barrier(CLK_LOCAL_MEM_FENCE);
#define OWN_LINE ((int)get_local_id(0) & ((1 << line_bits) - 1))
// The work-items that share a line, and which of them this is.
#define SHARES (WIDTH >> line_bits)
#define FIRST_SHARE ((int)get_local_id(0) >> line_bits)

// Cells that are a multiple of 16 apart would share a bank.
HELPER int scatter_banks(int cell)
{
    return cell ^ ((cell >> 4 ^ cell >> 8) & 15);
}
#define CELL(at, line) buffer[scatter_banks((at) << line_bits | (line))]
#define GET_ONE(at, line, u, v) { const complex_t both = CELL(at, line); u = both.x, v = both.y; }
#define PUT_ONE(at, line, u, v) CELL(at, line) = (complex_t)(u, v);
#define GET(at, u, v) GET_ONE(at, OWN_LINE, u, v)
#define PUT(at, u, v) PUT_ONE(at, OWN_LINE, u, v)

#endif

// Puts output `k` of the butterfly at `start` in its place, times its twiddle.
#define EMIT(k, real, imaginary)                                                                  \
    {                                                                                             \
        lanes_t u = real, v = imaginary;                                                          \
        if ((k) > 0 && gap > 1) {                                                                 \
            const complex_t w = table[radix + max((int)(k) - 1, 0) * gap + offset];               \
            const lanes_t turned = u * w.x - v * w.y;                                             \
            v = u * w.y + v * w.x, u = turned;                                                    \
        }                                                                                         \
        PUT(start + (k) * gap, u, v)                                                              \
    }
