// The windows of a GPU. A work-group brings STAGE taps at a time into local memory, with the elements
// that they meet. A work-item keeps its next EACH elements in registers, so that each tap takes one new
// element for EACH terms. EACH is odd, to spread over the banks.
//
// The host also defines STAGE, a multiple of RUN, and HAS_NAN(x).

#define TILE (WIDTH * EACH)

// Takes in up to EACH taps. `window` is a ring, which is back where it began after that many.
HELPER void take_taps(value_t *sums, value_t *window, __local const value_t *later,
                      __local const value_t *taps, int count)
{
    UNROLL for (int k = 0; k < EACH; k++)
        if (k < count) {
            const value_t tap = taps[k];
            EACH_SUM sums[j] = multiply_add(window[(k + j) % EACH], tap, sums[j]);
            window[k] = later[k];
        }
}

KERNEL void slide(PARAMETERS)
{
    ARRAYS
    __local value_t elements[TILE + STAGE], own_taps[STAGE];
    const int id = get_local_id(0);
    const long first = get_group_id(0) * TILE, start = first - plan.margin;
    __local value_t *own = elements + id * EACH;
    value_t totals[EACH];
    EACH_SUM totals[j] = 0;
    ROLLED for (long stage = 0; stage < plan.width; stage += STAGE) {
        const int count = min(plan.width - stage, (long)STAGE);
        _Pragma("unroll 4") for (int at = id; at < TILE + count; at += WIDTH) {
            const long place = start + stage + at, inside = clamp(place, 0L, plan.length - 1);
            const value_t element = ELEMENT(inside);
            elements[at] = place == inside ? element : (value_t)0;
        }
        for (int at = id; at < count; at += WIDTH)
            own_taps[at] = load_value(taps, stage + at);
        barrier(CLK_LOCAL_MEM_FENCE);
        value_t window[EACH];
        EACH_SUM window[j] = own[j];
        ROLLED for (int k = 0; k < count;) {
            value_t sums[EACH];
            EACH_SUM sums[j] = 0;
            const int end = min(k + RUN, count);
            ROLLED for (; k + EACH <= end; k += EACH)
                take_taps(sums, window, own + EACH + k, own_taps + k, EACH);
            if (k < end)
                take_taps(sums, window, own + EACH + k, own_taps + k, end - k);
            k = end;
            EACH_SUM totals[j] = add(totals[j], sums[j]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    // Neighbouring work-items write neighbouring results.
    EACH_SUM own[j] = totals[j];
    barrier(CLK_LOCAL_MEM_FENCE);
    ROLLED for (int at = id; at < min((long)TILE, plan.count - first); at += WIDTH) {
        value_t total = elements[at];
        // The margins were zeros here.
        if (HAS_NAN(total) && !IS_INSIDE(start + at, start + at + plan.width))
            total = sum_of_window(plan, vector, taps, start + at);
        store_value(results, first + at, total);
    }
}
