// The first step of a radix pass: how often each digit occurs in each chunk of each row.

#if WIDTH == 1
#define TALLY(bits) tally[(sort_key(bits, flip) >> shift) % RADIX]++
#else
#define TALLY(bits) atomic_inc(&tally[(sort_key(bits, flip) >> shift) % RADIX])
#endif
#define BATCH 8

KERNEL void sort_count(PARAMETERS)
{
    ARRAYS
    __local uint tally[RADIX];
    const uint id = get_local_id(0), shift = plan.shift;
    const word_t flip = plan.flip;
    const ulong row = get_group_id(0) / plan.chunks, chunk = get_group_id(0) % plan.chunks;
    const ulong first = chunk * plan.chunk_length;
    const uint count = min(plan.chunk_length, plan.length - first);
    input += row * plan.length + first;

    for (uint digit = id; digit < RADIX; digit += WIDTH)
        tally[digit] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint at = id;
    for (; at + (BATCH - 1) * WIDTH < count; at += BATCH * WIDTH) {
        word_t batch[BATCH];
        UNROLL for (uint i = 0; i < BATCH; i++)
            batch[i] = (input + at)[i * WIDTH];
        UNROLL for (uint i = 0; i < BATCH; i++)
            TALLY(batch[i]);
    }
    for (; at < count; at += WIDTH)
        TALLY(input[at]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint digit = id; digit < RADIX; digit += WIDTH)
        counts[(row * RADIX + digit) * plan.chunks + chunk] = tally[digit];
}
