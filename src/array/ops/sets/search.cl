// Binary search of each value in one sorted, contiguous row, in the order that sorting gives.
//
// The host defines the element `value`, and COMPLEX and FLOAT (0 or 1).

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

#define IS_PASSED(at) (plan.is_right ? !precedes(value, load_value(sorted, at)) \
                                     : precedes(load_value(sorted, at), value))

KERNEL void search(PARAMETERS)
{
    ARRAYS
    const ulong position = get_global_id(0);
    if (position >= plan.count)
        return;
    const value_t value = load_value(values, position);
    ulong low = 0, high = plan.length;
#if FLOAT
    // Most edges and samples are evenly spaced, so the place that they would give is tried first.
    const ulong last = plan.length - 1;
    const value_t first = load_value(sorted, 0), span = load_value(sorted, last) - first;
    const value_t steps = (value - first) / span * (long)last + 1;
    const ulong guess = steps >= 1 ? (steps < 0x1p62f ? min((ulong)(long)steps, high) : high) : 0;
    if ((guess == 0 || IS_PASSED(guess ? guess - 1 : 0)) && (guess > last || !IS_PASSED(min(guess, last))))
        low = high = guess;
#endif
    while (low < high) {
        const ulong middle = (low + high) / 2;
        if (IS_PASSED(middle))
            low = middle + 1;
        else
            high = middle;
    }
    places[position] = low;
}
