// A CPU's totals by bin. Its atomic additions are slow, so each work-item takes one chunk in order, and has
// a row of `totals` to itself.
//
// The host defines the elements `bin`, `weight` and `total`, and ADD(total, weight).

KERNEL void tally_rows(PARAMETERS)
{
    ARRAYS
    const ulong first = get_group_id(0) * plan.chunk_length;
    const ulong end = min(first + plan.chunk_length, plan.count);
    totals += get_group_id(0) * plan.length;
    for (long at = first; at < end; at++) {
        const ulong bin = load_bin(bins, at * plan.step);
        if (bin < plan.length)
            totals[bin] = ADD(totals[bin], load_weight(weights, at * plan.weight_step));
    }
}
