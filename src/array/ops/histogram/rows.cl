// A CPU's totals by bin. Its atomic additions are slow, so each work-item takes one chunk in order, and has
// rows of `totals` to itself. It takes them in turn, so that a bin that comes again need not wait for itself.
//
// The host defines the elements `bin`, `weight` and `total`, ADD(total, weight), and TURNS, the rows
// of a work-item, which is a power of two.

KERNEL void tally_rows(PARAMETERS)
{
    ARRAYS
    const ulong first = get_group_id(0) * plan.chunk_length;
    const ulong end = min(first + plan.chunk_length, plan.count);
    totals += get_group_id(0) * TURNS * plan.pitch;
    for (long at = first; at < end; at++) {
        const ulong bin = load_bin(bins, at * plan.step);
        __global total_t *row = totals + (at & (TURNS - 1)) * plan.pitch;
        if (bin < plan.length)
            row[bin] = ADD(row[bin], load_weight(weights, at * plan.weight_step));
    }
}
