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
#define GET(at, step, line, x, y) x = buffer[(at) + (step)].re.all, y = buffer[(at) + (step)].im.all;
#define PUT(at, step, line, x, y) buffer[(at) + (step)].re.all = x, buffer[(at) + (step)].im.all = y;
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
    return SCATTERS ? cell ^ ((cell >> 4 ^ cell >> 8 ^ (CAPACITY > 4096 ? cell >> 12 : 0)) & 15) : cell;
}
// The cell a butterfly's `step` after `at`. In a power of two those share no bits, and so each can be
// scattered by itself, which for a step the compiler does.
#if IS_POWER_OF_TWO
#define CELL(at, step, line) buffer[scatter_banks((at) << line_bits | (line)) ^ scatter_banks((step) << line_bits)]
#else
#define CELL(at, step, line) buffer[scatter_banks(((at) << line_bits | (line)) + ((step) << line_bits))]
#endif
#define GET(at, step, line, u, v) { const complex_t both = CELL(at, step, line); u = both.x, v = both.y; }
#define PUT(at, step, line, u, v) CELL(at, step, line) = (complex_t)(u, v);
#define GET_ONE(at, line, u, v) GET(at, 0, line, u, v)
#define PUT_ONE(at, line, u, v) PUT(at, 0, line, u, v)

#endif

#define STAGE_PARAMETERS                                                                          \
    SHARED cell_t *buffer, __global const complex_t *table, const int radix, const int gap,       \
    const int length, const int line_bits
#define JOINED(name, radix) name##_##radix
#define FOR_RADIX(name, radix) JOINED(name, radix)

// Multiplies output `k` of a butterfly by its twiddle, and gives it to DELIVER.
#define EMIT(k, real, imaginary, DELIVER)                                                         \
    {                                                                                             \
        lanes_t u = real, v = imaginary;                                                          \
        if ((k) > 0 && gap > 1) {                                                                 \
            const complex_t w = table[radix + max((int)(k) - 1, 0) * gap + offset];               \
            const lanes_t turned = u * w.x - v * w.y;                                             \
            v = u * w.y + v * w.x, u = turned;                                                    \
        }                                                                                         \
        DELIVER(k, u, v)                                                                          \
    }
#define TO_BUFFER(k, u, v) PUT(start, (k) * gap, line, u, v)
// A stage that is given less than a line's `length` drops the outputs beyond that.
#define IS_LIVE(k) (!IS_FIXED || (k) * gap < length)
#define TO_EITHER(k, u, v) if (keeps) kept[k][0] = u, kept[k][1] = v; else if (IS_LIVE(k)) TO_BUFFER(k, u, v)
