// Sorts each tile of picks by the bucket that its place is in. A work-group takes one tile.
//
// The host defines the element `index`, RUN, TILE_ITEMS and the findings, and adds
// faults.cl and sums.cl.
//
// An entry has the number of its place within the bucket in the upper half, and that of its pick
// within the tile in the lower. The order within a bucket does not matter.

KERNEL void bucket_sort(PARAMETERS)
{
    ARRAYS
    // It first has the size of each bucket, then its start, and in the end the tile.
    __local uint room[TILE_ITEMS * WIDTH];
    __local uint found;
    const uint id = get_local_id(0), bucket_count = plan.buckets;
    const ulong tile = get_group_id(0), first = tile * plan.tile_length;
    const uint length = min(plan.tile_length, plan.picks - first);
#define EACH_ITEM UNROLL for (uint k = 0; k < TILE_ITEMS; k++)
#define PICK (id + k * WIDTH)
    index_t given[TILE_ITEMS];
    EACH_ITEM given[k] = indices[(long)(first + min(PICK, length - 1)) * plan.step];
    for (uint bucket = id; bucket <= bucket_count; bucket += WIDTH)
        room[bucket] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint own[TILE_ITEMS], buckets[TILE_ITEMS], spots[TILE_ITEMS], findings = 0;
    EACH_ITEM {
        const ulong place = plan.are_offsets ? (ulong)given[k] + plan.below : POSITION_OF(given[k]);
        const uint inside = place < plan.extent ? place : 0;
        buckets[k] = inside / RUN % bucket_count;
        own[k] = (inside / RUN / bucket_count * RUN + inside % RUN) << 16 | PICK;
        spots[k] = 0;
        if (PICK < length)
            spots[k] = atomic_inc(room + buckets[k]);
        findings |= (place < plan.extent ? 0 : OUTSIDE) | (spots[k] < plan.crowd ? 0 : UNSUITED);
    }
    findings = found_in_group(findings, &found);
    if (id == 0)
        faults[tile] = findings;

    const uint share = bucket_count / WIDTH + 1, end = min(id * share + share, bucket_count + 1);
    uint sum = 0, total;
    for (uint bucket = id * share; bucket < end; bucket++)
        sum += room[bucket];
    sum = sum_before(sum, room + (TILE_ITEMS - 1) * WIDTH, &total);
    for (uint bucket = id * share; bucket < end; bucket++) {
        const uint size = room[bucket];
        starts[tile * (bucket_count + 1) + bucket] = room[bucket] = sum;
        sum += size;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM spots[k] += room[buckets[k]];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM if (PICK < length)
        room[spots[k]] = own[k];
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_ITEM if (PICK < length)
        entries[first + PICK] = room[PICK];
}
