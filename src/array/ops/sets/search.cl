// Binary search of each value in one sorted, contiguous row, in the order that sorting gives.
//
// The host defines the element `value`, and COMPLEX (0 or 1).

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

KERNEL void search(PARAMETERS)
{
    ARRAYS
    const ulong position = get_global_id(0);
    if (position >= plan.count)
        return;
    const value_t value = load_value(values, position);
    ulong low = 0, high = plan.length;
    while (low < high) {
        const ulong middle = (low + high) / 2;
        const value_t probe = load_value(sorted, middle);
        if (plan.is_right ? !precedes(value, probe) : precedes(probe, value))
            low = middle + 1;
        else
            high = middle;
    }
    places[position] = low;
}
