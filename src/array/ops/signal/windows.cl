// What the kernels share that sum `taps` times each window of a long vector. The first window starts
// `margin` before the vector, and what lies outside that is left out: a zero would turn an infinite tap
// into NaN.
//
// The host defines the elements `item` and `value`, convert(), multiply_add(), add(), and EACH, the
// neighbouring sums of a work-item.

#define EACH_SUM UNROLL for (int j = 0; j < EACH; j++)
#define ELEMENT(at) convert(load_item(vector, at))
#define IS_INSIDE(first, end) ((first) >= 0 && (end) <= plan.length)
// The terms that are added in turn before they join the total, which then takes fewer roundings.
#define RUN (WIDTH == 1 ? 32 : 4 * EACH)

// The sum of the window that begins at `start`, wherever that is.
HELPER value_t sum_of_window(const plan_t plan, __global const stored_item_t *vector,
                             __global const stored_value_t *taps, long start)
{
    const long end = min(plan.width, plan.length - start);
    value_t total = 0;
    ROLLED for (long run = max(-start, 0L); run < end; run += RUN) {
        value_t sum = 0;
        ROLLED for (long k = run; k < min(run + RUN, end); k++)
            sum = multiply_add(ELEMENT(start + k), load_value(taps, k), sum);
        total = add(total, sum);
    }
    return total;
}
