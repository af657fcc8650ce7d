// Where in its row a chunk's first element with some digit goes, from what sort_count.cl has found.
//
// With STARTS_KERNEL defined, there is a kernel in which each work-group lists that for one chunk.

#define BATCH (WIDTH == 1 ? 1 : 12)

// Of the elements in `count` tables, those that precede the first with `digit` in the table `own`.
HELPER origin_t preceding(__global const uint *tables, uint count, uint own, uint digit)
{
    origin_t sum = 0;
    ROLLED for (uint first = 0; first < count; first += BATCH)
        UNROLL for (uint i = 0; i < BATCH; i++) {
            const uint table = min(first + i, count - 1);
            sum += tables[table * (RADIX + 1) + digit + (table < own)] * (first + i < count);
        }
    return sum;
}

HELPER origin_t chunk_start(const plan_t plan, __global const uint *tables, __global const uint *sums,
                            ulong row, uint chunk, uint digit)
{
    const uint size = plan.bundle_size, bundle = chunk / size, first = bundle * size;
    tables += (row * plan.chunks + first) * (RADIX + 1);
    origin_t start = preceding(tables, min(size, (uint)plan.chunks - first), chunk - first, digit);
    if (plan.has_sums) {
        sums += row * plan.bundles * (RADIX + 1);
        start += preceding(sums, plan.bundles, bundle, digit) - sums[bundle * (RADIX + 1) + digit];
    }
    return start;
}

#ifdef STARTS_KERNEL
KERNEL void sort_starts(PARAMETERS)
{
    ARRAYS
    const uint group = get_group_id(0), chunks = plan.chunks;
    for (uint digit = get_local_id(0); digit < RADIX; digit += WIDTH)
        starts[(ulong)group * RADIX + digit] =
            chunk_start(plan, tables, sums, group / chunks, group % chunks, digit);
}
#endif
