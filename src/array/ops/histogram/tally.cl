// Counts on a GPU how often each bin below `length` occurs. Integers add up alike in any order.
//
// The host defines the element `value`, BATCH, OWN_BINS, and HAS_EDGES (0 or 1).
// Without edges, a value is the number of its bin. With them, it defines the element `edge`, which
// values are compared in, and real_t.
//
// A work-group takes one chunk. With at most OWN_BINS bins, it counts in memory of its own first.

#define VALUE(at) load_value(values, (long)(at) * plan.step)

#if HAS_EDGES

// The last bin whose lower edge `value` reaches, or `length` if it is outside all. Its
// distance from `lowest` tells that within `doubt` bins.
HELPER uint bin_of(edge_t value, __global const stored_edge_t *edges, uint length,
                   edge_t lowest, edge_t highest, real_t bins_per_unit, real_t doubt)
{
    // Most edges are evenly spaced, so the bin that they would give is tried first.
    const real_t guess = ((real_t)value - (real_t)lowest) * bins_per_unit;
    uint bin = min((uint)(guess > 0 ? (guess < 0x1p31f ? guess : 0x1p31f) : 0), length - 1);
    const bool is_inside = (value >= lowest) & (value <= highest);
    if (is_inside & (fabs(guess - bin - 0.5f) < 0.5f - doubt))
        return bin;
    const bool is_found = (load_edge(edges, bin) <= value)
                        & ((value < load_edge(edges, bin + 1)) | (bin == length - 1));
    if (is_inside & !is_found) {
        bin = 0;
        for (uint left = length; left > 1; left -= left / 2)
            bin += load_edge(edges, bin + left / 2) <= value ? left / 2 : 0;
    }
    return is_inside ? bin : length;
}
#define BIN_OF(value) bin_of((edge_t)(value), edges, plan.length, lowest, highest, bins_per_unit, doubt)

#else
#define BIN_OF(value) (uint)min((ulong)(value), plan.length)
#endif

// It counts in the low halves of 64-bit totals.
#ifdef __ENDIAN_LITTLE__
#define LOW_HALF(bin) (counts + 2 * (ulong)(bin))
#else
#define LOW_HALF(bin) (counts + 2 * (ulong)(bin) + 1)
#endif

KERNEL void tally(PARAMETERS)
{
    ARRAYS
    const ulong first = get_group_id(0) * plan.chunk_length;
    const ulong end = min(first + plan.chunk_length, plan.count);
#if HAS_EDGES
    const edge_t lowest = load_edge(edges, 0), highest = load_edge(edges, plan.length);
    const real_t bins_per_unit = (real_t)plan.length / ((real_t)highest - (real_t)lowest);
    // The roundings of an edge and of a guess add up to less than 12 of the greatest number's.
    const real_t reach = fmax(fabs((real_t)lowest), fabs((real_t)highest));
    const real_t doubt = plan.are_even ? (sizeof(real_t) == 4 ? 0x1p-19f : 0x1p-48f) * reach * bins_per_unit : 1;
#endif
    __local uint own[OWN_BINS];
    const uint id = get_local_id(0), own_bins = plan.length <= OWN_BINS ? plan.length : 0;
    for (uint bin = id; bin < own_bins; bin += WIDTH)
        own[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (ulong at = first + id; at < end; at += BATCH * WIDTH) {
        value_t batch[BATCH];
        UNROLL for (uint k = 0; k < BATCH; k++)
            batch[k] = VALUE(min(at + k * WIDTH, end - 1));
        UNROLL for (uint k = 0; k < BATCH; k++) {
            const uint bin = at + k * WIDTH < end ? BIN_OF(batch[k]) : (uint)plan.length;
            if (bin < own_bins)
                atomic_inc(own + bin);
            else if (bin < plan.length)
                atomic_inc(LOW_HALF(bin));
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bin = id; bin < own_bins; bin += WIDTH)
        if (plan.is_alone)
            ((__global ulong *)counts)[bin] = own[bin];
        else if (own[bin] > 0)
            atomic_add(LOW_HALF(bin), own[bin]);
}
