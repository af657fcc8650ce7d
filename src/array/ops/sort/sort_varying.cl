// Finds the bits in which some keys of a vector differ from the first. Each work-group reports on its
// share, as two halves.

#define BATCH 8

KERNEL void sort_varying(PARAMETERS)
{
    ARRAYS
    __local uint halves[2];
    const uint id = get_local_id(0);
    if (id == 0)
        halves[0] = halves[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const word_t first = sort_key(input[0], 0);
    const ulong step = get_num_groups(0) * WIDTH * BATCH;
    word_t differences = 0;
    for (ulong at = get_group_id(0) * WIDTH * BATCH + id; at < plan.length; at += step)
        UNROLL for (uint i = 0; i < BATCH; i++)
            differences |= first ^ sort_key(input[min(at + i * WIDTH, plan.length - 1)], 0);
    atomic_or(halves, (uint)differences);
    atomic_or(halves + 1, (uint)((ulong)differences >> 32));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id == 0)
        varying[get_group_id(0)] = upsample(halves[1], halves[0]);
}
