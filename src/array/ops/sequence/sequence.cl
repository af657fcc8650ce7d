// One work-group takes small operations one after another, with a barrier after each.
//
// An operation is a few `int4`s of `code`. In all but the first, y is for the result, and z and w
// are for the two operands:
//   the head       x: a byte each for the step, the merging step, and the kept and reduced axes
//                  y: a byte each for the three memories, and which operand is a number, from 1
//                  z: the results; w: the terms of each
//   the starts     x: log2 of the lanes that share a result's terms; then the first elements
//   the number, if there is one
//   the kept axes and then the reduced ones, each fastest first. x: the extent; then the strides
//
// The host defines value_t, ROOM for the code, EACH_MEMORY(DO), AS_VALUE(int4), the results that a
// work-item fetches at once as BATCH, each step's number, and take_step() and merge().

typedef struct {
    int words[4 * ROOM];
} code_t;

#if WIDTH == 1
// A lone work-item waits for no other, and PoCL compiles barriers slowly.
#undef barrier
#define barrier(flags) ((void)0)
#endif

#define BYTE(word, k) ((word) >> 8 * (k) & 255)
#define DECLARE(k) , __global value_t *memory##k
#define CHOOSE(k) case k: chosen = memory##k; break;
#define FIND(name, slot)                                                                          \
    __global value_t *name;                                                                       \
    {                                                                                             \
        __global value_t *chosen = memory0;                                                       \
        switch (slot) { EACH_MEMORY(CHOOSE) }                                                     \
        name = chosen;                                                                            \
    }
// Declares what an operation's work-items need to reach its elements.
#define OPERANDS                                                                                  \
    const value_t number = AS_VALUE(code[next + 2]);                                              \
    FIND(out, BYTE(head.y, 0))                                                                    \
    FIND(first, BYTE(head.y, 1))                                                                  \
    FIND(second, BYTE(head.y, 2))
// A number's operand still has a place that is in bounds.
#define FIRST(at) (is_number == 1 ? number : first[(at).z])
#define SECOND(at) (is_number == 2 ? number : second[(at).w])

// Some axes. The slowest needs no division, and is mostly the only one.
typedef struct {
    int4 slowest;
    int first, last;
} axes_t;

HELPER axes_t axes_at(__local const int4 *code, int first, int rank)
{
    const axes_t axes = {rank > 0 ? code[first + rank - 1] : (int4)0, first, first + rank - 1};
    return axes;
}

// How far the element that is `flat`-th over `axes` lies from the first.
HELPER int4 distance_of(uint flat, __local const int4 *code, axes_t axes)
{
    int4 sum = 0;
    ROLLED for (int at = axes.first; at < axes.last; at++) {
        const uint rest = flat / (uint)code[at].x;
        sum += (int)(flat - rest * code[at].x) * code[at];
        flat = rest;
    }
    return sum + (int)flat * axes.slowest;
}

KERNEL void array_sequence(const code_t given, const int end EACH_MEMORY(DECLARE))
{
    // The spare entry is for loads that are made though their values are not used.
    __local int4 code[ROOM + 1];
    __local value_t totals[WIDTH];
    const int id = get_local_id(0);

#define COPY(k) code[k] = (int4)(given.words[4 * k], given.words[4 * k + 1], given.words[4 * k + 2], given.words[4 * k + 3]);
#if WIDTH == 1
    for (int k = 0; k < end; k++)
        COPY(k)
#else
    // With an index that varies, each work-item would get its own copy of the argument.
    UNROLL for (int part = 0; part < ROOM; part += 8)
        if (id == part * 4 % WIDTH && part < end)
            UNROLL for (int k = part; k < part + 8; k++)
                COPY(k)
#endif
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int next = 0; next < end;) {
        const int4 head = code[next], starts = code[next + 1];
        const int step = BYTE(head.x, 0), merging = BYTE(head.x, 1), is_number = BYTE(head.y, 3);
        const int kept_rank = BYTE(head.x, 2), reduced_rank = BYTE(head.x, 3);
        const int results = head.z, terms = head.w, lane_bits = starts.x, axes = next + 2 + (is_number > 0);
        const int lanes = 1 << lane_bits, lane = id & (lanes - 1), own = id >> lane_bits;
        value_t total = 0;
        __global value_t *place = memory0;

        if (own < results && merging == 0) {
            OPERANDS
            const axes_t kept = axes_at(code, axes, kept_rank);
            ROLLED for (int result = id; result < results; result += BATCH * WIDTH) {
                // All loads come before the first store, so that they overlap.
                value_t a[BATCH], b[BATCH];
                int to[BATCH];
                UNROLL for (int k = 0; k < BATCH; k++)
                    if (result + k * WIDTH < results) {
                        const int4 at = starts + distance_of(result + k * WIDTH, code, kept);
                        a[k] = FIRST(at), b[k] = SECOND(at), to[k] = at.y;
                    }
                UNROLL for (int k = 0; k < BATCH; k++)
                    if (result + k * WIDTH < results)
                        out[to[k]] = take_step(step, a[k], b[k]);
            }
        } else if (own < results) {
            OPERANDS
            const axes_t kept = axes_at(code, axes, kept_rank);
            const axes_t reduced = axes_at(code, axes + kept_rank, reduced_rank);
            // Lanes share terms only if all results have their lanes at once.
            ROLLED for (int result = own; result < results; result += WIDTH) {
                const int4 start = starts + distance_of(result, code, kept);
                // A sum starts from zero, which decides its sign if all terms are negative zeros.
                total = 0;
                ROLLED for (int term = lane; term < terms; term += BATCH * lanes) {
                    value_t a[BATCH], b[BATCH];
                    UNROLL for (int k = 0; k < BATCH; k++)
                        if (term + k * lanes < terms) {
                            const int4 at = start + distance_of(term + k * lanes, code, reduced);
                            a[k] = FIRST(at), b[k] = SECOND(at);
                        }
                    UNROLL for (int k = 0; k < BATCH; k++)
                        if (term + k * lanes < terms) {
                            const value_t value = step == 0 ? a[k] : take_step(STEP_MULTIPLY, a[k], b[k]);
                            const bool starts_total = k == 0 && term == lane && merging != STEP_ADD;
                            total = starts_total ? value : merge(merging, total, value);
                        }
                }
                place = out + start.y;
                if (lanes == 1)
                    *place = total;
            }
        }
        for (int gap = lanes / 2; gap > 0; gap /= 2) {
            if (lane >= gap && lane < 2 * gap)
                totals[id] = total;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (lane < gap && own < results)
                total = merge(merging, total, totals[id + gap]);
        }
        if (lanes > 1 && lane == 0 && own < results)
            *place = total;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        next = axes + kept_rank + reduced_rank;
    }
}
