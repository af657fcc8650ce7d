// Copies two arrays to their places in `joined`. The host defines item_t and the walk's RANK.
KERNEL void join_pair(PARAMETERS)
{
    ARRAYS
    idx_t at[OPERANDS];
    LOCATE(at, 0, plan.walk, RANK, min((ulong)get_global_id(0), plan.count - 1))
    __global const item_t *from = at[3] < (idx_t)plan.cut ? first + at[1] : second + (at[2] - (idx_t)plan.skipped);
    if (get_global_id(0) < plan.count)
        joined[at[0]] = *from;
}
