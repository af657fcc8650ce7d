// Moves items between a plain array and the places in another that `offsets` picks.
//
// The host defines item_t, SCATTER (0 or 1), and the walk's RANK.

KERNEL void transfer(PARAMETERS)
{
    ARRAYS
    const ulong position = get_global_id(0);
    if (position >= plan.count)
        return;
    idx_t at[OPERANDS];
    LOCATE(at, 0, plan.walk, RANK, position)
    const long offset = offsets[at[1]];
    if (offset == LONG_MIN)  // overruled by a later write to the same place
        return;
    indexed += at[0] + offset * plan.scale;
    plain += at[2];
#if SCATTER
    *indexed = *plain;
#else
    *plain = *indexed;
#endif
}
