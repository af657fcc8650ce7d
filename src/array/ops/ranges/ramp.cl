// Evenly spaced numbers.
//
// The host defines the element `value`, term_t, and VALUE in terms of `start`, `step` and `i`.

KERNEL void ramp(PARAMETERS)
{
    ARRAYS
    const long i = get_global_id(0);
    if (i < plan.count)
        store_value(out, i, VALUE);
}
