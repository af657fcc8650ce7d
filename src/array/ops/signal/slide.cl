// The windows of a CPU. The sums of a work-item are a vector.

KERNEL void slide(PARAMETERS)
{
    ARRAYS
    const long first = get_group_id(0) * EACH, start = first - plan.margin;
    if (!IS_INSIDE(start, start + EACH - 1 + plan.width)) {
        ROLLED for (long at = first; at < min(first + EACH, plan.count); at++)
            store_value(results, at, sum_of_window(plan, vector, taps, at - plan.margin));
        return;
    }
    value_t totals[EACH];
    EACH_SUM totals[j] = 0;
    ROLLED for (long run = 0; run < plan.width; run += RUN) {
        value_t sums[EACH];
        EACH_SUM sums[j] = 0;
        IN_TURN for (long k = run; k < min(run + RUN, plan.width); k++) {
            const value_t tap = load_value(taps, k);
            EACH_SUM sums[j] = multiply_add(ELEMENT(start + k + j), tap, sums[j]);
        }
        EACH_SUM totals[j] = add(totals[j], sums[j]);
    }
    EACH_SUM store_value(results, first + j, totals[j]);
}
