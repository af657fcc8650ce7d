// Repeats each entry up to its place in `ends`, the running sum of the counts. A CPU's work-item writes one
// chunk of the result: the numbers of the entries, or with SELECTS their items in `source`.
//
// The host defines item_t and SELECTS (0 or 1).

// Writing this many copies before looking at the count avoids a branch that could not be predicted.
#define AT_ONCE 8

KERNEL void spread(PARAMETERS)
{
    ARRAYS
    long at = get_group_id(0) * plan.chunk_length, entry = 0;
    const long end = min(at + plan.chunk_length, plan.length);
    for (ulong left = plan.entries; left > 1; left -= left / 2)
        entry += ends[entry + left / 2 - 1] <= at ? left / 2 : 0;
    for (; entry < plan.entries && at < end; entry++) {
#if SELECTS
        const item_t item = source[entry * plan.stride];
#else
        const item_t item = entry;
#endif
        const long next = clamp(ends[entry], at, end);
        if (at + AT_ONCE <= end) {
            UNROLL for (uint k = 0; k < AT_ONCE; k++)
                output[at + k] = item;
            at += AT_ONCE;
        }
        ROLLED for (; at < next; at++)
            output[at] = item;
        at = next;
    }
}
