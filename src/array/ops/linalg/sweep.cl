// Subtracts two updates of rank one from the rows below `row`, and multiplies them by the step's
// reflector. A crew takes a row.

HELPER value_t update_and_multiply(__global value_t *restrict a, value_t older, value_t last,
                                   __global const value_t *restrict older_v,
                                   __global const value_t *restrict last_w,
                                   __global const value_t *restrict v, int i, int to, int step)
{
    one_t one_sum = 0;
    wide_t wide_sum = 0;
#define UPDATE(k)                                                                                 \
    const k##_t x = k##_load(a + i) - k##_times(k##_of(older), k##_conjugate(k##_load(older_v + i))) \
                                    - k##_times(k##_of(last), k##_conjugate(k##_load(last_w + i))); \
    k##_store(a + i, x);                                                                          \
    k##_sum += k##_times(x, k##_load(v + i));
    ALONG(UPDATE)
    return HAS_VECTORS ? one_sum + wide_total(wide_sum) : one_sum;
}

KERNEL void sweep(PARAMETERS)
{
    ARRAYS
    ROOM_TO_MERGE(value_t, sums)
    const int step = plan.first_step, run = plan.run;
    const ulong matrix = get_group_id(0) / plan.groups;
    FIND_STEP(matrix)
    const int top = row + 1 + (get_group_id(0) - matrix * plan.groups) * run;

    for (int first = top; first < min(top + run, size); first += CREWS) {
        // A spare crew gets no positions, and still meets the barriers.
        const int i = min(first + OWN_CREW, size - 1), end = first + OWN_CREW < size ? size : 0;
        value_t product = update_and_multiply(LINE(stack, i), older_w[i], last_v[i], older_v, last_w,
                                              new_v, CREW_SHARE(start, end));
        MERGE_IN_CREW(product, sums, ADD)
        if (MEMBER == 0 && end > 0)
            new_w[i] = one_times(own_taus[step], product);
    }
}
