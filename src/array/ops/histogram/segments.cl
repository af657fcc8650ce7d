// One level of the sums of segments. Each of `values` is the sum of 2^shift terms, and a segment
// takes those that lie inside it, but not inside a whole block of the next level.
//
// The host defines the element `value`, add(), and BLOCK_BITS.

#define BLOCK (1L << BLOCK_BITS)

KERNEL void segments(PARAMETERS)
{
    ARRAYS
    const ulong segment = get_global_id(0);
    if (segment >= plan.count)
        return;
    const long first = (bounds[segment] + (1L << plan.shift) - 1) >> plan.shift;
    const long end = bounds[segment + 1] >> plan.shift;
    const long first_block = (first + BLOCK - 1) / BLOCK * BLOCK, blocks_end = end / BLOCK * BLOCK;
    const long skipped = max(blocks_end - first_block, 0L);
    value_t sum = 0;
    for (long k = first; k < end - skipped; k++)
        sum = add(sum, load_value(values, clamp(k < first_block ? k : k + skipped, 0L, plan.last)));
    store_value(totals, segment, add(load_value(totals, segment), sum));
}
