// Checking indices against an axis of `plan.extent` entries.
//
// Each work-group has a byte of `faults` to itself, so that no command has to clear them first.

// The position that an index stands for. If it is out of bounds, that is `plan.extent` or more.
#define POSITION_OF(index) ((ulong)(index) + ((index) < 0 ? plan.extent : 0))

// The bits that any work-item of the group has among its `own`. All of them must call it. In a group
// of several, it is a barrier too.
HELPER uint found_in_group(uint own, __local uint *found)
{
#if WIDTH == 1
    return own;
#else
    if (get_local_id(0) == 0)
        *found = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own)
        atomic_or(found, own);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *found;
#endif
}
