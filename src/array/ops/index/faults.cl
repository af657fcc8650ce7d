// Checking indices against an axis of `plan.extent` entries.
//
// Each work-group has a byte of `faults` to itself, so that no command has to clear them first.

// The position that an index stands for. If it is out of bounds, that is `plan.extent` or more.
#define POSITION_OF(index) ((ulong)(index) + ((index) < 0 ? plan.extent : 0))

// Whether any work-item of the group has found a fault. All of them must call it.
HELPER bool any_in_group(uint is_outside, __local uint *found)
{
#if WIDTH == 1
    return is_outside;
#else
    if (get_local_id(0) == 0)
        *found = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_outside)
        atomic_or(found, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *found;
#endif
}
