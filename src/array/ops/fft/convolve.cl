// Both transforms of a convolution in one launch, for lines that fit a work-group's buffer.
//
// The stages leave the frequencies in an order of their own. Run backwards, each with its twiddles before its
// butterflies, they take that order and give a transform in the usual one. So nothing is reordered.
//
// The host defines FILTER_SCALE, and STAGES_BACK: those between the last and the first, backwards.

// The last stage, the product of each frequency's conjugate with the filter, and the last stage again.
HELPER void filter_lines(SHARED cell_t *buffer, __global const complex_t *table,
                         __global const complex_t *filter, const int length, const int line_bits)
{
    const int lows = length / LAST_RADIX;
    for (int low = FIRST_SHARE; low < lows; low += SHARES) {
        const int place = PLACE_OF(low);
        real_t kept[LAST_RADIX][2], re[LAST_RADIX], im[LAST_RADIX];
        FOR_RADIX(closing_butterfly, LAST_RADIX)(kept, place, 0, OWN_LINE, buffer, table, LAST_RADIX, 1, length,
                                                 line_bits);
        UNROLL for (int high = 0; high < LAST_RADIX; high++) {
            const complex_t factor = filter[low + high * lows] * FILTER_SCALE;
            re[high] = kept[high][0] * factor.x + kept[high][1] * factor.y;
            im[high] = kept[high][0] * factor.y - kept[high][1] * factor.x;
        }
        FOR_RADIX(butterfly, LAST_RADIX)(re, im, place, 0, OWN_LINE, false, 0, buffer, table, LAST_RADIX, 1, length,
                                         line_bits);
    }
}

#define RUN_BACK(radix)                                                                           \
    twiddles -= radix + (radix - 1) * gap;                                                        \
    for (int butterfly = FIRST_SHARE; butterfly < length / radix; butterfly += SHARES) {          \
        const int offset = (uint)butterfly % (uint)gap, start = (butterfly - offset) * radix + offset; \
        real_t kept[radix][2];                                                                    \
        closing_butterfly_##radix(kept, start, offset, OWN_LINE, buffer, twiddles, radix, gap, length, line_bits); \
        UNROLL for (int k = 0; k < radix; k++)                                                    \
            PUT(start, k * gap, OWN_LINE, kept[k][0], kept[k][1])                                 \
    }                                                                                             \
    gap *= radix;                                                                                 \
    SYNC
