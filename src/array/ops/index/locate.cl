// Turns one array of indices into offsets, and adds them to those of the arrays before it.
// An index out of bounds sets this array's bit in `faults`.
//
// The host defines the element `index`, and the walk's RANK. For CPUs it adds runs.cl.

#define LOCATE_ONE(position, from)                                                                \
    {                                                                                             \
        const index_t given = load_index(indices, from);                                          \
        const ulong index = (ulong)given + (given < 0 ? plan.extent : 0);                         \
        is_outside |= index >= plan.extent;                                                       \
        offsets[position] = (plan.number ? offsets[position] : 0)                                 \
                          + (index < plan.extent ? (long)index : 0) * plan.stride;                \
    }

KERNEL void locate(PARAMETERS)
{
    ARRAYS
    uint is_outside = 0;
#ifdef EACH_RUN
    ulong position = get_group_id(0) * plan.chunk_length;
    const ulong end = min(position + plan.chunk_length, plan.count);
    EACH_RUN(position, end, for (long i = 0; i < run; i++) LOCATE_ONE(position + i, at[0] + i * STEP(0)))
#else
    const ulong position = get_global_id(0);
    if (position >= plan.count)
        return;
    idx_t at[OPERANDS];
    LOCATE(at, 0, plan.walk, RANK, position)
    LOCATE_ONE(position, at[0])
#endif
    if (is_outside)
        atomic_or(faults, 1u << plan.number);
}
