// Counts how often each bin below `length` occurs. Integers add up alike in any order.
//
// A work-group takes one chunk. With at most OWN_BINS bins, it counts in memory of its own first.

#if WIDTH == 1
#define OWN
#define count_own(place) ++*(place)
#else
#define OWN __local
#define count_own atomic_inc
#endif

KERNEL void tally(PARAMETERS)
{
    ARRAYS
    OWN uint own[OWN_BINS];
    const uint id = get_local_id(0), own_bins = plan.length <= OWN_BINS ? plan.length : 0;
    const ulong first = get_group_id(0) * plan.chunk_length;
    const ulong end = min(first + plan.chunk_length, plan.count);
    for (uint bin = id; bin < own_bins; bin += WIDTH)
        own[bin] = 0;
#if WIDTH > 1
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    for (ulong at = first + id; at < end; at += WIDTH) {
        const uint bin = bins[at];
        if (bin < own_bins)
            count_own(own + bin);
        else if (bin < plan.length)
            atomic_inc(counts + bin);
    }
#if WIDTH > 1
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    for (uint bin = id; bin < own_bins; bin += WIDTH)
        if (own[bin] > 0)
            atomic_add(counts + bin, own[bin]);
}
