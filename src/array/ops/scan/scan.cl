// Running sums and products over the middle axis of a contiguous (outer, length, inner) array.
//
// The axis is cut into chunks. `carries` has the shape (outer, chunks - 1, inner) and holds the
// running total at the end of each chunk, so no work-group ever waits for another.
//
// The host defines: input_t, value_t, convert(), combine(), IDENTITY, CHECKED, SIGNED, and COLUMNS
// or ITEMS. A CHECKED kernel sets `wrapped` if a sum of integers does not fit their type.
// `output_pitch` is the distance between the output's rows, which may start with an extra element.

typedef struct {
    ulong input_offset, output_offset, output_pitch;
    ulong outer, length, inner, chunk_length, chunks;
} plan_t;

// Whether adding `item` made `sum` wrap. The first sum that does not fit always shows this way.
HELPER int wraps(value_t sum, value_t item)
{
#if !CHECKED
    return 0;
#elif SIGNED
    const value_t before = (ulong)sum - (ulong)item;
    return ((before ^ sum) & (item ^ sum)) < 0;
#else
    return sum < item;
#endif
}

#ifdef COLUMNS

// Each work-item walks down one chunk of COLUMNS neighbouring columns.
KERNEL void scan(__global value_t *restrict output, __global const input_t *restrict input,
                 __global const value_t *restrict carries, __global uint *wrapped, const plan_t plan)
{
    const ulong blocks = (plan.inner + COLUMNS - 1) / COLUMNS;
    const ulong column = get_global_id(0) % blocks * COLUMNS;
    const ulong chunk = get_global_id(0) / blocks % plan.chunks;
    const ulong row = get_global_id(0) / blocks / plan.chunks;
    if (row >= plan.outer)
        return;
    const uint columns = COLUMNS == 1 ? 1 : min((ulong)COLUMNS, plan.inner - column);
    const ulong first = chunk * plan.chunk_length;
    const ulong count = min(plan.chunk_length, plan.length - first);
    input += plan.input_offset + (row * plan.length + first) * plan.inner + column;
    output += plan.output_offset + row * plan.output_pitch + first * plan.inner + column;

    // The carry is kept apart, so that a large one does not swallow small elements.
    value_t carry[COLUMNS], total[COLUMNS];
    int has_wrapped = 0;
    for (uint c = 0; c < columns; c++) {
        total[c] = convert(input[c]);
        if (chunk)
            carry[c] = carries[(row * (plan.chunks - 1) + chunk - 1) * plan.inner + column + c];
        else
            carry[c] = IDENTITY;
        const value_t result = combine(carry[c], total[c]);
        has_wrapped |= wraps(result, total[c]);
        output[c] = result;
    }
    for (ulong i = 1; i < count; i++) {
        input += plan.inner;
        output += plan.inner;
        for (uint c = 0; c < columns; c++) {
            const value_t item = convert(input[c]);
            total[c] = combine(total[c], item);
            const value_t result = combine(carry[c], total[c]);
            has_wrapped |= wraps(result, item);
            output[c] = result;
        }
    }
    if (has_wrapped)
        atomic_or(wrapped, 1);
}

#else

#define TILE (WIDTH * ITEMS)

// Each work-group scans one chunk of a row (inner is 1), a tile at a time. ITEMS is odd, so
// work-items that take consecutive runs of the tile use different banks of local memory.
KERNEL void scan(__global value_t *restrict output, __global const input_t *restrict input,
                 __global const value_t *restrict carries, __global uint *wrapped, const plan_t plan)
{
    __local value_t tile[TILE], runs[WIDTH], teams[TEAMS];
    const uint id = get_local_id(0);
    // Backwards: the end of the input is what the pass that made the carries left in the cache.
    const ulong group = get_num_groups(0) - 1 - get_group_id(0);
    const ulong row = group / plan.chunks, chunk = group % plan.chunks;
    const ulong first = chunk * plan.chunk_length;
    const uint count = min(plan.chunk_length, plan.length - first);
    input += plan.input_offset + row * plan.length + first + id;
    output += plan.output_offset + row * plan.output_pitch + first + id;
    int has_wrapped = 0;
    value_t carry = IDENTITY;
    if (chunk)
        carry = carries[chunk ? row * (plan.chunks - 1) + chunk - 1 : 0];

    for (uint done = 0; done < count; done += TILE, input += TILE, output += TILE) {
        const uint left = count - done;
        value_t items[ITEMS];
        UNROLL for (uint i = 0; i < ITEMS; i++) {
            items[i] = IDENTITY;
            if (i * WIDTH + id < left)
                items[i] = convert(input[i * WIDTH]);
        }
        UNROLL for (uint i = 0; i < ITEMS; i++)
            tile[i * WIDTH + id] = items[i];
        barrier(CLK_LOCAL_MEM_FENCE);

        items[0] = tile[id * ITEMS];
        UNROLL for (uint i = 1; i < ITEMS; i++)
            items[i] = combine(items[i - 1], tile[id * ITEMS + i]);
        value_t total;
        const value_t before = combine(carry, scan_group(items[ITEMS - 1], &total, runs, teams));
        carry = combine(carry, total);
        UNROLL for (uint i = 0; i < ITEMS; i++) {
            const value_t result = combine(before, items[i]);
            has_wrapped |= wraps(result, tile[id * ITEMS + i]);
            tile[id * ITEMS + i] = result;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        UNROLL for (uint i = 0; i < ITEMS; i++)
            if (i * WIDTH + id < left)
                output[i * WIDTH] = tile[i * WIDTH + id];
    }
    if (has_wrapped)
        atomic_or(wrapped, 1);
}

#endif
