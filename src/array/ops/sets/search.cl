// Binary search of each value in one sorted, contiguous row, in the order that sorting gives.
//
// The host defines value_t, and COMPLEX (0 or 1).

typedef struct {
    ulong count, length, sorted_offset, values_offset, right;
} plan_t;

// NaN follows every number.
#define LESS(a, b) ((a) < (b) || ((b) != (b) && (a) == (a)))

HELPER bool precedes(value_t a, value_t b)
{
#if COMPLEX
    const bool a_is_nan = any(isnan(a)), b_is_nan = any(isnan(b));
    if (a_is_nan != b_is_nan)
        return b_is_nan;
    return LESS(a.x, b.x) || (!LESS(b.x, a.x) && LESS(a.y, b.y));
#else
    return LESS(a, b);
#endif
}

KERNEL void search(__global long *restrict places, __global const value_t *sorted,
                   __global const value_t *values, const plan_t plan)
{
    const ulong position = get_global_id(0);
    if (position >= plan.count)
        return;
    const value_t value = values[plan.values_offset + position];
    ulong low = 0, high = plan.length;
    while (low < high) {
        const ulong middle = (low + high) / 2;
        const value_t probe = sorted[plan.sorted_offset + middle];
        if (plan.right ? !precedes(value, probe) : precedes(probe, value))
            low = middle + 1;
        else
            high = middle;
    }
    places[position] = low;
}
