// Binary search of each value in one sorted, contiguous row, in the order that sorting gives.
//
// The host defines the element `value`, BATCH, FEW, and COMPLEX, FLOAT, PRESENCE and MARKS (0 or 1).
// With PRESENCE an answer is whether the row has the value, and otherwise where it belongs.

// NaN follows every number.
#define LESS(a, b) (((a) < (b)) | (((b) != (b)) & ((a) == (a))))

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

#if COMPLEX
#define EQUAL(a, b) all((a) == (b))
#else
#define EQUAL(a, b) ((a) == (b))
#endif

#define IS_PASSED(at) ((plan.is_right & !precedes(value, load_value(sorted, at))) \
                       | (!plan.is_right & precedes(load_value(sorted, at), value)))

// A work-item takes BATCH values through each step together, which a CPU does in vectors.
KERNEL void search(PARAMETERS)
{
    ARRAYS
    const ulong start = get_global_id(0) * BATCH;
    if (start >= plan.count)
        return;
    const long count = BATCH == 1 ? 1 : min((ulong)BATCH, plan.count - start);
    // Only a work-item that takes one value may have them apart.
    values += (long)start * plan.step;
#if MARKS
    const ulong least = load_value(sorted, 0), span = load_value(sorted, plan.length - 1) - least;
    if (span < plan.room - 1) {
        for (long i = 0; i < count; i++)
            answers[start + i] = marks[min(load_value(values, i) - least, span + 1)];
        return;
    }
#endif
#if BATCH > 1
    // Comparing with each of a few is faster than searching them.
    if (plan.length <= FEW && count == BATCH) {
        uint hits[BATCH] = {0};
        ROLLED for (ulong at = 0; at < plan.length; at++)
            for (long i = 0; i < BATCH; i++) {
                const value_t value = load_value(values, i);
                hits[i] += PRESENCE ? EQUAL(load_value(sorted, at), value) : IS_PASSED(at);
            }
        for (long i = 0; i < BATCH; i++)
            answers[start + i] = PRESENCE ? hits[i] != 0 : hits[i];
        return;
    }
#endif
    long found[BATCH];
    uint are_known = FLOAT;
#if FLOAT
    // Most edges and samples are evenly spaced, so the place that they would give is tried first.
    const ulong last = plan.length - 1;
    const value_t first = load_value(sorted, 0), span = load_value(sorted, last) - first;
    ROLLED for (long i = 0; i < count; i++) {
        const value_t value = load_value(values, i), steps = (value - first) / span * (long)last + 1;
        const ulong guess = min((ulong)(long)(steps >= 1 ? (steps < 0x1p62f ? steps : 0x1p62f) : 0), last + 1);
        are_known &= ((guess == 0) | IS_PASSED(guess ? guess - 1 : 0))
                   & ((guess > last) | !IS_PASSED(min(guess, last)));
        found[i] = guess;
    }
#endif
    if (!are_known) {
        for (long i = 0; i < count; i++)
            found[i] = 0;
        // Each place is one of `left` from there. No branch depends on the data.
        for (ulong left = plan.length + 1; left > 1; left -= left / 2)
            ROLLED for (long i = 0; i < count; i++) {
                const value_t value = load_value(values, i);
                found[i] += IS_PASSED(found[i] + left / 2 - 1) ? left / 2 : 0;
            }
    }
    for (long i = 0; i < count; i++) {
#if PRESENCE
        const value_t value = load_value(values, i), nearest = load_value(sorted, min((ulong)found[i], plan.length - 1));
        answers[start + i] = EQUAL(nearest, value);
#else
        answers[start + i] = found[i];
#endif
    }
}
