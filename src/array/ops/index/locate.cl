// Turns one array of indices into offsets, and adds them to those of the arrays before it.
// An index out of bounds sets this array's bit in `faults`.
//
// The host defines index_t, and the walk over `indices`: WALK_PARAMETERS and WALK.

typedef struct {
    ulong count, indices_offset, extent;
    long stride;
    ulong number;  // of this array among those that index together
} plan_t;

KERNEL void locate(__global long *restrict offsets, __global uint *restrict faults,
                   __global const index_t *restrict indices, const plan_t plan WALK_PARAMETERS)
{
    const ulong position = get_global_id(0);
    if (position >= plan.count)
        return;
    WALK
    const index_t given = indices[plan.indices_offset + walk_o0];
    ulong index = (ulong)given + (given < 0 ? plan.extent : 0);
    if (index >= plan.extent) {
        atomic_or(faults, 1u << plan.number);
        index = 0;
    }
    offsets[position] = (plan.number ? offsets[position] : 0) + (long)index * plan.stride;
}
