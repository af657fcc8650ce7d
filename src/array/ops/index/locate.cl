// Turns one array of indices into offsets, and adds them to those of the arrays before it.
// An index out of bounds sets this array's bit in `faults`.
//
// The host defines the element `index`, and the walk's RANK.

KERNEL void locate(PARAMETERS)
{
    ARRAYS
    const ulong position = get_global_id(0);
    if (position >= plan.count)
        return;
    idx_t at[OPERANDS];
    LOCATE(at, 0, plan.walk, RANK, position)
    const index_t given = load_index(indices, at[0]);
    ulong index = (ulong)given + (given < 0 ? plan.extent : 0);
    if (index >= plan.extent) {
        atomic_or(faults, 1u << plan.number);
        index = 0;
    }
    offsets[position] = (plan.number ? offsets[position] : 0) + (long)index * plan.stride;
}
