// Moves items between a plain array and the places in another that `offsets` picks.
// The walk steps through `indexed`, `offsets` and `plain`, in that order.
//
// The host defines item_t, SCATTER (0 or 1), WALK_PARAMETERS and WALK.

typedef struct {
    ulong count;
    long indexed_offset, plain_offset, scale;
} plan_t;

KERNEL void transfer(__global item_t *restrict indexed, __global const long *restrict offsets,
                     __global item_t *restrict plain, const plan_t plan WALK_PARAMETERS)
{
    const ulong position = get_global_id(0);
    if (position >= plan.count)
        return;
    WALK
    const long offset = offsets[walk_o1];
    if (offset == LONG_MIN)  // overruled by a later write to the same place
        return;
    indexed += plan.indexed_offset + walk_o0 + offset * plan.scale;
    plain += plan.plain_offset + walk_o2;
#if SCATTER
    *indexed = *plain;
#else
    *plain = *indexed;
#endif
}
