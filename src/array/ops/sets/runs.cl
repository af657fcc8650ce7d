// Counts the runs of equal elements that start in each chunk of a sorted vector, or with `values`
// writes them out. A work-group takes one chunk, and a work-item ITEMS neighbours at a time.
//
// The host defines the element `element`, DIFFERS(a, b), ITEMS up to 32, and sums for scan_group.cl.

// Only NaNs follow a NaN.
#define STARTS_A_RUN(before, own) (DIFFERS(before, own) & !((bool)plan.equal_nan & DIFFERS(before, before)))

// A bit for each of ITEMS elements, `step` apart from `first`, that is there and starts a run.
HELPER uint starts_from(const plan_t plan, __global const stored_element_t *sorted, ulong first, uint step)
{
    uint starts = 0;
    if (first > 0 && first + (ITEMS - 1) * step < plan.length) {
        for (uint i = 0; i < ITEMS; i++) {
            const element_t before = load_element(sorted + first - 1, i * step);
            starts |= (uint)STARTS_A_RUN(before, load_element(sorted + first, i * step)) << i;
        }
        return starts;
    }
    for (uint i = 0; i < ITEMS; i++) {
        const ulong at = min(first + i * step, plan.length - 1);
        const element_t before = load_element(sorted, max(at, 1UL) - 1);
        const bool is_start = (at == 0) | STARTS_A_RUN(before, load_element(sorted, at));
        starts |= (uint)(is_start & (at == first + i * step)) << i;
    }
    return starts;
}

// The runs that start from `first` to before `end`, in a loop that a CPU makes vectors of.
HELPER ulong count_starts(const plan_t plan, __global const stored_element_t *sorted, ulong first, ulong end)
{
    ulong count = first == 0;
    for (ulong at = max(first, 1UL); at < end; at++)
        count += STARTS_A_RUN(load_element(sorted, at - 1), load_element(sorted, at));
    return count;
}

KERNEL void runs(PARAMETERS)
{
    ARRAYS
    __local ulong sums[WIDTH], teams[TEAMS];
    const ulong id = get_local_id(0), chunk = get_group_id(0), start = chunk * plan.chunk_length;
    const ulong end = min(start + plan.chunk_length, plan.length);
    ulong share = 0, done;
    if (plan.has_values)
        for (ulong earlier = id; earlier < chunk; earlier += WIDTH)
            share += tallies[earlier];
    else if (WIDTH == 1)
        share = count_starts(plan, sorted, start, end);
    else
        for (ulong first = start + id; first < end; first += WIDTH * ITEMS)
            share += popcount(starts_from(plan, sorted, first, WIDTH));
    scan_group(share, &done, sums, teams);
    if (id == 0 && !plan.has_values)
        tallies[chunk] = done;
    if (id == 0 && plan.has_bounds && end == plan.length)
        bounds[done + tallies[chunk]] = end;

    const ulong chunk_end = plan.has_values ? done + tallies[chunk] : 0;
    const bool writes = plan.has_values && (plan.has_order || tallies[chunk] > 0);
    for (ulong tile = writes ? start : end; tile < end; tile += WIDTH * ITEMS) {
        const ulong first = tile + id * ITEMS;
        const uint starts = first < end ? starts_from(plan, sorted, first, 1) : 0;
        ulong found;
        barrier(CLK_LOCAL_MEM_FENCE);
        const ulong earlier = done + scan_group(popcount(starts), &found, sums, teams);
        done += found;
        ulong run = earlier;
        uint left = starts;
        if (WIDTH == 1 && !plan.has_order && popcount(starts) > ITEMS / 4 && first + ITEMS <= end
            && done < chunk_end) {
            // The next run's first element overwrites one that starts none, which saves a branch.
            UNROLL for (uint i = 0; i < ITEMS; i++) {
                values[run] = sorted[first + i];
                if (plan.has_bounds)
                    bounds[run] = first + i;
                run += starts >> i & 1;
            }
            left = 0;
        }
        for (; left != 0; left &= left - 1, run++) {
            const ulong at = first + 31 - clz(left & -left);
            values[run] = sorted[at];
            if (plan.has_bounds)
                bounds[run] = at;
            if (plan.has_order)
                indices[run] = order[at];
        }
        for (uint i = 0; plan.has_order && i < ITEMS && first + i < end; i++)
            inverse[order[first + i]] = earlier + popcount(starts << (31 - i)) - 1;
    }
}
