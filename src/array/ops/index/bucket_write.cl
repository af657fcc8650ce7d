// A work-group finds the last pick of each place of one bucket, and then writes those places.
//
// The host defines what piece.rs does, the walk's RANK, RUN, BATCH, BUCKET_PLACES and the findings,
// and adds faults.cl. bucket_sort.cl describes the entries.

KERNEL void bucket_write(PARAMETERS)
{
    ARRAYS
    // One more than the last pick, or zero.
    __local uint lasts[BUCKET_PLACES];
    __local uint found, found_later;
    const uint id = get_local_id(0), bucket = get_group_id(0), team = 1u << plan.team_bits;
    uint findings = 0, earlier = 0;
    for (uint tile = id; tile < plan.tiles; tile += WIDTH)
        findings |= faults[tile];
    for (uint place = id; place < plan.bucket_places; place += WIDTH)
        lasts[place] = 0;
    findings = found_in_group(findings, &found);
    const uint tiles = findings ? 0 : plan.tiles, count = findings ? 0 : plan.count;

    // A team of neighbouring work-items takes the bucket's entries in one tile.
    for (uint tile = id >> plan.team_bits; tile < tiles; tile += WIDTH >> plan.team_bits) {
        __global const ushort *ends = starts + tile * (plan.buckets + 1) + bucket;
        const uint first = tile * (uint)plan.tile_length, end = first + ends[1];
        for (uint at = first + ends[0] + (id & (team - 1)); at < end; at += BATCH * team) {
            uint batch[BATCH];
            UNROLL for (uint k = 0; k < BATCH; k++)
                batch[k] = entries[min(at + k * team, end - 1)];
            UNROLL for (uint k = 0; k < BATCH; k++)
                if (at + k * team < end)
                    earlier |= atomic_max(lasts + (batch[k] >> 16), first + (batch[k] & 0xFFFF) + 1);
        }
    }
    findings = found_in_group(earlier ? REPEATS : 0, &found_later);
    if (id == 0)
        faults[plan.tiles + bucket] = findings;

    for (uint first = id; first < count; first += BATCH * WIDTH) {
        idx_t targets[BATCH];
        piece_t pieces[BATCH];
        bool is_stored[BATCH];
        UNROLL for (uint k = 0; k < BATCH; k++) {
            idx_t at[OPERANDS];
            LOCATE(at, 0, plan.walk, RANK, min(first + k * WIDTH, count - 1))
            const uint own = at[1], last = lasts[own];
            const uint place = (own / RUN * (uint)plan.buckets + bucket) * RUN + own % RUN;
            is_stored[k] = (first + k * WIDTH < count) & (last != 0);
            targets[k] = at[0] + ((long)place - (long)plan.below) * plan.scale;
            const idx_t source = at[2] + (idx_t)(max(last, 1u) - 1) * (idx_t)plan.value_step;
            pieces[k] = *(__global const piece_t *)(plain + source);
        }
        UNROLL for (uint k = 0; k < BATCH; k++)
            if (is_stored[k])
                *(__global piece_t *)(indexed + targets[k]) = pieces[k];
    }
}
