// One stage of butterflies, in place, by decimation in frequency. The inputs of a butterfly are `gap`
// apart, and `table` has this stage's twiddles.
//
// The host includes this once for each radix. It defines UNROLLED: the radix, or on a CPU zero for any
// odd one.

#if UNROLLED
#define RADIX UNROLLED
#define ROOM UNROLLED
#define FOR UNROLL for
#else
#define RADIX radix
#define ROOM LARGEST_RADIX
#define FOR for
#endif

// Transforms `re` and `im`, the elements of `line` from `start` on, which is `offset` after a multiple of
// the gap. The outputs take their places, unless the caller `keeps` them.
HELPER void FOR_RADIX(butterfly, UNROLLED)(lanes_t *re, lanes_t *im, const int start, const int offset,
                                           const int line, const bool keeps, lanes_t (*kept)[2],
                                           STAGE_PARAMETERS)
{
#if UNROLLED && UNROLLED % 2 == 0
    FOR (int level = 0; level < 4; level++) {
        const int apart = RADIX / 2 >> level;
        FOR (int low = 0; low < RADIX; low++) {
            if (apart == 0 || low & apart)
                continue;
            const int high = low + apart, sixteenths = (low & (apart - 1)) * (16 / RADIX) << level;
            lanes_t x = re[low] - re[high], y = im[low] - im[high];
            re[low] += re[high], im[low] += im[high];
            if (sixteenths & 3) {
                const real_t c = sixteenths & 1 ? sixteenths & 2 ? COS_3 : COS_1 : COS_2;
                const real_t s = sixteenths & 1 ? sixteenths & 2 ? COS_1 : COS_3 : COS_2;
                const lanes_t turned = x * c + y * s;
                y = y * c - x * s, x = turned;
            }
            re[high] = sixteenths & 4 ? y : x, im[high] = sixteenths & 4 ? -x : y;
        }
    }
    FOR (int k = 0; k < RADIX; k++) {
        const int reversed = ((k & 1) << 3 | (k & 2) << 1 | (k & 4) >> 1 | k >> 3) * RADIX / 16;
        EMIT(k, re[reversed], im[reversed], TO_EITHER)
    }
#else
    // Inputs k and RADIX - k meet conjugate roots, so only their sum and difference count.
    lanes_t total_re = re[0], total_im = im[0];
    FOR (int k = 1; k <= RADIX / 2; k++) {
        const lanes_t x = re[k], y = im[k];
        re[k] = x + re[RADIX - k], re[RADIX - k] = x - re[RADIX - k];
        im[k] = y + im[RADIX - k], im[RADIX - k] = y - im[RADIX - k];
        total_re += re[k], total_im += im[k];
    }
    EMIT(0, total_re, total_im, TO_EITHER)
    FOR (int m = 1; m <= RADIX / 2; m++) {
        lanes_t even_re = re[0], even_im = im[0], odd_re = 0, odd_im = 0;
        int power = 0;
        FOR (int k = 1; k <= RADIX / 2; k++) {
            power += power + m < RADIX ? m : m - RADIX;
            const complex_t root = table[power];
            even_re += re[k] * root.x, even_im += im[k] * root.x;
            odd_re += re[RADIX - k] * root.y, odd_im += im[RADIX - k] * root.y;
        }
        EMIT(m, even_re - odd_im, even_im + odd_re, TO_EITHER)
        EMIT(RADIX - m, even_re + odd_im, even_im - odd_re, TO_EITHER)
    }
#endif
}

HELPER void FOR_RADIX(stage, UNROLLED)(STAGE_PARAMETERS)
{
    for (int butterfly = FIRST_SHARE; butterfly < length / RADIX; butterfly += SHARES) {
        const int offset = (uint)butterfly % (uint)gap;
        const int start = (butterfly - offset) * RADIX + offset;
        lanes_t re[ROOM], im[ROOM];
        FOR (int k = 0; k < RADIX; k++)
            GET(start, k * gap, OWN_LINE, re[k], im[k])
        FOR_RADIX(butterfly, UNROLLED)(re, im, start, offset, OWN_LINE, false, 0, buffer, table, radix, gap,
                                       length, line_bits);
    }
}

#if IS_FIXED
// Gives the outputs of a butterfly whose twiddles, if it has any, come before it.
HELPER void FOR_RADIX(closing_butterfly, UNROLLED)(lanes_t (*kept)[2], const int start, const int offset,
                                                   const int line, STAGE_PARAMETERS)
{
    lanes_t re[ROOM], im[ROOM];
#define TO_INPUT(k, u, v) re[k] = u, im[k] = v;
    FOR (int k = 0; k < RADIX; k++) {
        GET(start, k * gap, line, re[k], im[k])
        EMIT(k, re[k], im[k], TO_INPUT)
    }
    FOR_RADIX(butterfly, UNROLLED)(re, im, start, 0, line, true, kept, buffer, table, radix, 1, length, line_bits);
}
#endif

#undef FOR
#undef ROOM
#undef RADIX
#undef UNROLLED
