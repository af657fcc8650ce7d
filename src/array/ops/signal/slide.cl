// The sums of `taps` times each window of a long vector. The first window starts `margin` before the
// vector, and what lies outside that is left out: a zero would turn an infinite tap into NaN.
//
// The host defines the elements `item` and `value`, add(), multiply() and convert(), and EACH, the sums of a
// work-item. They are WIDTH apart, so that a CPU's are a vector and a GPU's neighbours read neighbours.

#define EACH_SUM UNROLL for (long j = 0; j < EACH; j++)
#define TERM(at) multiply(convert(load_item(vector, at)), tap)
#if WIDTH == 1
#define EACH_TAP IN_TURN
#else
#define EACH_TAP _Pragma("unroll 4")
#endif
// The terms that are added in turn before they join the total, which then takes fewer roundings.
#define RUN 32

KERNEL void slide(PARAMETERS)
{
    ARRAYS
    const long first = get_group_id(0) * (WIDTH * EACH) + get_local_id(0), start = first - plan.margin;
    if (start >= 0 && start + (EACH - 1) * WIDTH + plan.width <= plan.length) {
        value_t totals[EACH];
        EACH_SUM totals[j] = 0;
        ROLLED for (long run = 0; run < plan.width; run += RUN) {
            value_t sums[EACH];
            EACH_SUM sums[j] = 0;
            EACH_TAP for (long k = run; k < min(run + RUN, plan.width); k++) {
                const value_t tap = load_value(taps, k);
                EACH_SUM sums[j] = add(sums[j], TERM(start + k + j * WIDTH));
            }
            EACH_SUM totals[j] = add(totals[j], sums[j]);
        }
        EACH_SUM store_value(results, first + j * WIDTH, totals[j]);
        return;
    }
    ROLLED for (long at = first; at < min(first + EACH * WIDTH, plan.count); at += WIDTH) {
        value_t total = 0;
        ROLLED for (long run = 0; run < plan.width; run += RUN) {
            value_t sum = 0;
            ROLLED for (long k = run; k < min(run + RUN, plan.width); k++) {
                const long place = at - plan.margin + k, inside = clamp(place, 0L, plan.length - 1);
                const value_t tap = load_value(taps, k), term = TERM(inside);
                sum = place == inside ? add(sum, term) : sum;
            }
            total = add(total, sum);
        }
        store_value(results, at, total);
    }
}
