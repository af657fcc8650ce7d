// The first step of a radix pass: the table of each chunk of each row, and its share of its bundle's.

#if WIDTH == 1
#define TALLY(bits) tally[DIGIT(bits)]++
#else
#define TALLY(bits) atomic_inc(&tally[DIGIT(bits)])
#endif
#define BATCH 8
#define OWN_DIGITS (RADIX / WIDTH)

KERNEL void sort_count(PARAMETERS)
{
    ARRAYS
    __local uint tally[RADIX], runs[WIDTH], teams[TEAMS];
    const uint id = get_local_id(0), shift = plan.shift;
    const word_t flip = plan.flip;
    const ulong row = get_group_id(0) / plan.chunks, chunk = get_group_id(0) % plan.chunks;
    const ulong first = chunk * plan.chunk_length;
    const uint count = min(plan.chunk_length, plan.length - first);
    input += row * plan.length + first;
    copy += plan.has_copy ? row * plan.length + first : 0;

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
        if (plan.has_copy)
            UNROLL for (uint i = 0; i < BATCH; i++)
                (copy + at)[i * WIDTH] = batch[i];
    }
    word_t rest[BATCH];
    UNROLL for (uint i = 0; i < BATCH; i++)
        rest[i] = input[min(at + i * WIDTH, count - 1)];
    UNROLL for (uint i = 0; i < BATCH; i++)
        if (at + i * WIDTH < count) {
            TALLY(rest[i]);
            if (plan.has_copy)
                copy[at + i * WIDTH] = rest[i];
        }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint below = 0, total;
    for (uint i = 0; i < OWN_DIGITS; i++)
        below += tally[id * OWN_DIGITS + i];
    below = scan_group(below, &total, runs, teams);
    tables += get_group_id(0) * (RADIX + 1);
    sums += (row * plan.bundles + chunk / plan.bundle_size) * (RADIX + 1);
    if (id == 0)
        tables[0] = 0;
    for (uint digit = id * OWN_DIGITS; digit < (id + 1) * OWN_DIGITS; digit++) {
        below += tally[digit];
        tables[digit + 1] = below;
        if (plan.has_sums)
            atomic_add(sums + digit + 1, below);
    }
}
