// Fills an array with random numbers, in blocks of four. A work-item makes BLOCKS of them.
//
// The host defines value_t and its vectors value2_t and value4_t, convert_value4, VALUE_BYTES,
// BLOCKS, HAS_WARPS, and DISTRIBUTION as one of the three names below.

#define UNIFORM_REAL 0
#define NORMAL 1
#define UNIFORM_INTEGER 2

// The draws that one block takes.
#define DRAWS (1 + (DISTRIBUTION == UNIFORM_INTEGER) + (VALUE_BYTES == 8))
// FRACTIONS are from 0 to 1, both ends possible, and LEAST_FRACTION is half the gap between them.
#if VALUE_BYTES == 8
#define FRACTIONS (convert_value4(DRAW(0)) * 0x1p-32 + convert_value4(DRAW(1)) * 0x1p-64)
#define LEAST_FRACTION 0x1p-65
#else
#define FRACTIONS (convert_value4(DRAW(0)) * 0x1p-32f)
#define LEAST_FRACTION 0x1p-33f
#endif

#if HAS_WARPS
// A store moves 16 bytes for each lane, and memory is slow to take half of 32. So two lanes store the
// first one's block together, and then the second one's.
HELPER void store_with_neighbour(__global uint4 *to, uint8 words)
{
    const uint other = LANE ^ 1, is_second = LANE & 1;
    const uint4 given = is_second ? words.lo : words.hi;
    const uint4 taken = (uint4) (warp_read(given.x, other), warp_read(given.y, other),
                                 warp_read(given.z, other), warp_read(given.w, other));
    to -= is_second;
    to[0] = is_second ? taken : words.lo;
    to[2] = is_second ? words.hi : taken;
}
#endif

KERNEL void random(PARAMETERS)
{
    ARRAYS
    const ulong first = get_global_id(0) * BLOCKS;
#if BLOCKS == 1
#define DRAW(nth) draw(plan, block, nth)
#else
#define WORD(nth, k) words[(4 * (nth) + (k)) * BLOCKS + at]
#define DRAW(nth) (uint4)(WORD(nth, 0), WORD(nth, 1), WORD(nth, 2), WORD(nth, 3))
    // With nothing else in this loop, a CPU's compiler runs the cipher in vectors.
    uint words[DRAWS * 4 * BLOCKS];
    ROLLED for (uint nth = 0; nth < DRAWS; nth++)
        for (long at = 0; at < BLOCKS; at++) {
            const uint4 drawn = draw(plan, first + at, nth);
            WORD(nth, 0) = drawn.s0;
            WORD(nth, 1) = drawn.s1;
            WORD(nth, 2) = drawn.s2;
            WORD(nth, 3) = drawn.s3;
        }
#endif
    for (long at = 0; at < BLOCKS && 4 * (first + at) < plan.count; at++) {
        const ulong block = first + at;
#if DISTRIBUTION == UNIFORM_REAL
        // The scale is half the width, since the whole may overflow.
        const value4_t part = FRACTIONS * scale;
        const value4_t values = fmin(origin + part + part, highest);
#elif DISTRIBUTION == NORMAL
        // Box and Muller's transform.
        const value4_t fractions = FRACTIONS;
        const value2_t radius = sqrt(-2 * log(fmax(fractions.even, LEAST_FRACTION)));
        const value2_t x = radius * cospi(2 * fractions.odd), y = radius * sinpi(2 * fractions.odd);
        const value4_t values = origin + scale * (value4_t) (x.s0, y.s0, x.s1, y.s1);
#else
        // The whole part of the scale times a fraction with 32 bits to spare, so that no value is
        // measurably favoured. A scale of 0 stands for 2^64.
        // A later draw adds less than the scale to what the earlier ones leave over. So it is made
        // only where that could carry.
        const uint4 leading = DRAW(0);
        const ulong4 product = convert_ulong4(leading) * (uint) scale;
        ulong4 offset = product >> 32;
        if (BLOCKS > 1 || scale - 1 >= UINT_MAX || any(convert_uint4(product) > ~(uint) scale)) {
            const ulong4 fraction = upsample(leading, DRAW(1));
            offset = scale ? mul_hi(fraction, (ulong4) scale) : fraction;
#if VALUE_BYTES == 8
            const ulong4 room = ~(fraction * scale);
            if (BLOCKS > 1 || any(room < scale)) {
                const ulong4 rest = mul_hi(convert_ulong4(DRAW(2)) << 32, (ulong4) scale);
                offset += as_ulong4(rest > room) & 1;
            }
#endif
        }
        const value4_t values = convert_value4(origin + offset);
#endif
#if HAS_WARPS && BLOCKS == 1 && VALUE_BYTES == 8
        if (plan.is_aligned && 4 * (block | (WARP - 1)) + 4 <= plan.count) {
            store_with_neighbour((__global uint4 *) out + 2 * block, as_uint8(values));
            continue;
        }
#endif
        if (BLOCKS == 1 && plan.is_aligned && 4 * block + 4 <= plan.count) {
            ((__global value4_t *) out)[block] = values;
        } else if (4 * block + 4 <= plan.count) {
            vstore4(values, block, out);
        } else {
            out[4 * block] = values.s0;
            if (4 * block + 1 < plan.count) out[4 * block + 1] = values.s1;
            if (4 * block + 2 < plan.count) out[4 * block + 2] = values.s2;
        }
    }
}
