// Turns one array of indices into offsets, and adds them to those of the arrays before it.
// A group's byte of `faults` names the first array that has one out of bounds, counting from one.
//
// The host defines the element `index`, and the walk's RANK. It adds faults.cl, and for CPUs runs.cl.

#define LOCATE_ONE(position, from)                                                                \
    {                                                                                             \
        const index_t given = load_index(indices, from);                                          \
        const ulong index = POSITION_OF(given);                                                   \
        is_outside |= index >= plan.extent;                                                       \
        offsets[position] = (plan.number ? offsets[position] : 0)                                 \
                          + (index < plan.extent ? (long)index : 0) * plan.stride;                \
    }

KERNEL void locate(PARAMETERS)
{
    ARRAYS
    __local uint found;
    uint is_outside = 0;
#ifdef EACH_RUN
    ulong position = get_group_id(0) * plan.chunk_length;
    const ulong end = min(position + plan.chunk_length, plan.count);
    EACH_RUN(position, end, for (long i = 0; i < run; i++) LOCATE_ONE(position + i, at[0] + i * STEP(0)))
#else
    for (ulong position = get_global_id(0); position < plan.count; position += get_global_size(0)) {
        idx_t at[OPERANDS];
        LOCATE(at, 0, plan.walk, RANK, position)
        LOCATE_ONE(position, at[0])
    }
#endif
    is_outside = found_in_group(is_outside, &found);
    if (get_local_id(0) == 0 && (plan.number == 0 || faults[get_group_id(0)] == 0))
        faults[get_group_id(0)] = is_outside ? plan.number + 1 : 0;
}
