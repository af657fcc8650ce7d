// The first step of a radix pass: the table of each chunk of each row, and its share of its bundle's.
// The host defines BATCH, the elements that a work-item fetches at once.

#if WIDTH == 1
#define TALLY(bits) tally[DIGIT(bits)]++
#else
#define TALLY(bits) atomic_inc(&tally[DIGIT(bits)])
#endif
#define COPIED(bits) (plan.copies_keys ? sort_key(bits, 0) : (bits))
#define EACH_IN_BATCH UNROLL for (uint i = 0; i < BATCH; i++)
#define OWN_DIGITS (RADIX / WIDTH)

KERNEL void sort_count(PARAMETERS)
{
    ARRAYS
    __local uint tally[RADIX], runs[WIDTH], teams[TEAMS];
    const uint id = get_local_id(0), shift = plan.shift, chunks = plan.chunks;
    const word_t flip = plan.flip;
    const uint chunk = (uint)get_group_id(0) % chunks, first_tile = chunk * plan.tiles_per_chunk;
    const uint end = min(first_tile + plan.tiles_per_chunk, plan.tiles);
    const ulong row = (uint)get_group_id(0) / chunks;

    for (uint digit = id; digit < RADIX; digit += WIDTH)
        tally[digit] = 0;
    ROLLED for (uint tile = first_tile; tile < end; tile++) {
        const ulong first = tile * plan.tile_length, start = row * plan.length + first;
        const uint count = min(plan.tile_length, plan.length - first);
        if (plan.has_earlier)
            for (uint digit = id; digit < RADIX; digit += WIDTH)
                earlier[(row * plan.tiles + tile) * RADIX + digit] = tally[digit];
        barrier(CLK_LOCAL_MEM_FENCE);
        word_t batch[BATCH];
        uint at = id;
        ROLLED for (; at + (BATCH - 1) * WIDTH < count; at += BATCH * WIDTH) {
            EACH_IN_BATCH batch[i] = (input + start + at)[i * WIDTH];
            if (plan.has_copy)
                EACH_IN_BATCH (copy + start + at)[i * WIDTH] = COPIED(batch[i]);
            EACH_IN_BATCH TALLY(batch[i]);
        }
        if (at < count) {
            EACH_IN_BATCH batch[i] = (input + start)[min(at + i * WIDTH, count - 1)];
            if (plan.has_copy)
                EACH_IN_BATCH if (at + i * WIDTH < count)
                    (copy + start + at)[i * WIDTH] = COPIED(batch[i]);
            EACH_IN_BATCH if (at + i * WIDTH < count)
                TALLY(batch[i]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    uint below = 0, total;
    for (uint i = 0; i < OWN_DIGITS; i++)
        below += tally[id * OWN_DIGITS + i];
    below = scan_group(below, &total, runs, teams);
    tables += get_group_id(0) * (RADIX + 1);
    sums += (row * plan.bundles + chunk / (uint)plan.bundle_size) * (RADIX + 1);
    if (id == 0)
        tables[0] = 0;
    for (uint digit = id * OWN_DIGITS; digit < (id + 1) * OWN_DIGITS; digit++) {
        below += tally[digit];
        tables[digit + 1] = below;
        if (plan.has_sums)
            atomic_add(sums + digit + 1, below);
    }
}
