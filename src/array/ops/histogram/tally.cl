// Counts how often each bin below `length` occurs. Integers add up alike in any order.
//
// A work-group takes one chunk. With at most OWN_BINS bins, it counts in memory of its own first.
// A CPU's work-item has a row of `counts` to itself instead, since its atomic additions are slow.

KERNEL void tally(PARAMETERS)
{
    ARRAYS
    const ulong first = get_group_id(0) * plan.chunk_length;
    const ulong end = min(first + plan.chunk_length, plan.count);
#if OWN_ROWS
    counts += get_group_id(0) * plan.length;
    for (ulong at = first; at < end; at++)
        if (bins[at] < plan.length)
            counts[bins[at]]++;
#else
    __local uint own[OWN_BINS];
    const uint id = get_local_id(0), own_bins = plan.length <= OWN_BINS ? plan.length : 0;
    for (uint bin = id; bin < own_bins; bin += WIDTH)
        own[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (ulong at = first + id; at < end; at += WIDTH) {
        const uint bin = bins[at];
        if (bin < own_bins)
            atomic_inc(own + bin);
        else if (bin < plan.length)
            atomic_inc(counts + bin);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bin = id; bin < own_bins; bin += WIDTH)
        if (own[bin] > 0)
            atomic_add(counts + bin, own[bin]);
#endif
}
