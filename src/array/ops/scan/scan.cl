// Running totals over the middle axis of an (outer, length, inner) array.
//
// The axis is cut into chunks. Each starts from its carry, so no work-group ever waits for another.
//
// The host defines: the element `value`, INPUT(position), combine(), IDENTITY, CARRIES, CHECKED,
// SIGNED, and either COLUMNS, with NARROW if `inner` equals it, or ITEMS, perhaps with SHORT_ROWS.
// Only a CHECKED kernel sets `wrapped`. Without CARRIES each chunk starts anew, and IDENTITY is no
// operand unless JOIN (see scan_group.cl) makes it one. The input is contiguous unless STRIDED is defined.

// From row to row of the input, along its axis, and from column to column.
#ifdef STRIDED
#define ROW_STEP plan.row_step
#define STEP(inner) plan.step
#define COLUMN_STEP plan.column_step
#else
#define ROW_STEP (plan.length * plan.inner)
#define STEP(inner) (inner)
#define COLUMN_STEP 1
#endif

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

// A chunk's carry is made of the `carries` from this one up to its own.
#define FIRST_CARRY (plan.are_carries_running ? max(chunk, 1UL) - 1 : 0)

#ifdef COLUMNS

#define BATCH 8
#define CARRIED(c) (CARRIES ? combine(carry[c], total[c]) : total[c])

// Each work-item walks down one chunk of COLUMNS neighbouring columns. One that is alone may take several rows.
KERNEL void scan(PARAMETERS)
{
    ARRAYS
    const ulong blocks = (plan.inner + COLUMNS - 1) / COLUMNS;
    const ulong column = get_global_id(0) % blocks * COLUMNS;
    const ulong chunk = get_global_id(0) / blocks % plan.chunks;
    const ulong first_row = get_global_id(0) / blocks / plan.chunks * (WIDTH == 1 ? plan.rows_each : 1);
    if (first_row >= plan.outer)
        return;
#if COLUMNS == 1 || defined(NARROW)
#define EACH_COLUMN UNROLL for (uint c = 0; c < COLUMNS; c++)
#else
    const uint columns = min((ulong)COLUMNS, plan.inner - column);
#define EACH_COLUMN for (uint c = 0; c < columns; c++)
#endif
    const ulong first = chunk * plan.chunk_length;
    const ulong count = min(plan.chunk_length, plan.length - first);
    const ulong step = STEP(plan.inner);
    int has_wrapped = 0;
    const ulong end_row = WIDTH == 1 ? min(first_row + plan.rows_each, plan.outer) : first_row + 1;
    for (ulong row = first_row; row < end_row; row++) {
        ulong at = row * ROW_STEP + first * step + column * COLUMN_STEP;
        __global stored_value_t *to = output + row * plan.output_pitch + first * plan.inner + column;

        // The carry is kept apart, so that a large one does not swallow small elements.
        value_t carry[COLUMNS], total[COLUMNS];
        EACH_COLUMN {
            total[c] = INPUT(at + c * COLUMN_STEP);
            carry[c] = IDENTITY;
#if CARRIES
            for (ulong k = FIRST_CARRY; k < chunk; k++)
                carry[c] = combine(carry[c], load_value(carries, (row * (plan.chunks - 1) + k) * plan.inner + column + c));
#endif
            const value_t result = CARRIED(c);
            has_wrapped |= wraps(result, total[c]);
            store_value(to, c, result);
        }
        ulong i = 1;
#if CARRIES && COLUMNS == 1
        // Loads that are issued together wait for memory together, and share the cost of a turn.
        for (; i + BATCH <= count; i += BATCH) {
            value_t items[BATCH];
            UNROLL for (uint k = 0; k < BATCH; k++)
                items[k] = INPUT(at + (k + 1) * step);
            at += BATCH * step;
            UNROLL for (uint k = 0; k < BATCH; k++) {
                to += plan.inner;
                total[0] = combine(total[0], items[k]);
                const value_t result = CARRIED(0);
                has_wrapped |= wraps(result, items[k]);
                store_value(to, 0, result);
            }
        }
#endif
        for (; i < count; i++) {
            at += step;
            to += plan.inner;
            EACH_COLUMN {
                const value_t item = INPUT(at + c * COLUMN_STEP);
                total[c] = combine(total[c], item);
                const value_t result = CARRIED(c);
                has_wrapped |= wraps(result, item);
                store_value(to, c, result);
            }
        }
    }
    if (has_wrapped)
        atomic_or(wrapped, 1);
}

#elif defined(SHORT_ROWS)

// Each work-group scans as many whole rows (inner is 1) as it has teams for. Each member of a row's
// team takes ITEMS neighbours.
KERNEL void scan(PARAMETERS)
{
    ARRAYS
    __local value_t tile[WIDTH * ITEMS], totals[WIDTH];
    const uint id = get_local_id(0), length = plan.length;
    const uint team = (length + ITEMS - 1) / ITEMS, member = id % team;
    const ulong first_row = get_group_id(0) * (WIDTH / team);
    const uint count = min(plan.outer - first_row, (ulong)(WIDTH / team)) * length;
    value_t items[ITEMS];
    UNROLL for (uint i = 0; i < ITEMS; i++) {
        const uint slot = min(i * WIDTH + id, count - 1);
#ifdef STRIDED
        items[i] = INPUT((first_row + slot / length) * ROW_STEP + slot % length * STEP(1));
#else
        items[i] = INPUT(first_row * length + slot);
#endif
    }
    UNROLL for (uint i = 0; i < ITEMS; i++)
        tile[i * WIDTH + id] = items[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint own = id / team * length + member * ITEMS, end = min((id / team + 1) * length, count);
    value_t total = IDENTITY;
    UNROLL for (uint i = 0; i < ITEMS; i++) {
        if (own + i < end)
            total = combine(total, tile[own + i]);
        items[i] = total;
    }
    ROLLED for (uint gap = 1; gap < team; gap *= 2) {
        totals[id] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (member >= gap)
            total = combine(totals[id - gap], total);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    totals[id] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    const value_t before = member > 0 ? totals[max(id, 1u) - 1] : IDENTITY;
    int has_wrapped = 0;
    UNROLL for (uint i = 0; i < ITEMS; i++)
        if (own + i < end) {
            const value_t result = combine(before, items[i]);
            has_wrapped |= wraps(result, tile[own + i]);
            tile[own + i] = result;
        }
    barrier(CLK_LOCAL_MEM_FENCE);

    output += first_row * plan.output_pitch;
    const uint gap = plan.output_pitch - length;
    UNROLL for (uint i = 0; i < ITEMS; i++) {
        const uint slot = i * WIDTH + id;
        if (slot < count)
            store_value(output, gap ? slot + slot / length * gap : slot, tile[slot]);
    }
    if (has_wrapped)
        atomic_or(wrapped, 1);
}

#else

#define TILE (WIDTH * ITEMS)

// Each work-group scans one chunk of a row (inner is 1), a tile at a time. ITEMS is odd, so
// work-items that take consecutive runs of the tile use different banks of local memory.
KERNEL void scan(PARAMETERS)
{
    ARRAYS
    __local value_t tile[TILE], runs[WIDTH], teams[TEAMS];
    const uint id = get_local_id(0);
    // Backwards: the end of the input is what the pass that made the carries left in the cache.
    const ulong group = get_num_groups(0) - 1 - get_group_id(0);
    const ulong row = group / plan.chunks, chunk = group % plan.chunks;
    const ulong first = chunk * plan.chunk_length;
    const uint count = min(plan.chunk_length, plan.length - first);
    ulong at = row * ROW_STEP + (first + id) * STEP(1);
    output += row * plan.output_pitch + first + id;
    int has_wrapped = 0;
    value_t carry = IDENTITY;
#if CARRIES
    value_t share = IDENTITY;
    for (ulong k = FIRST_CARRY + id; k < chunk; k += WIDTH)
        share = combine(share, load_value(carries, row * (plan.chunks - 1) + k));
    scan_group(share, &carry, runs, teams);
#endif

    for (uint done = 0; done < count; done += TILE, at += TILE * STEP(1), output += TILE) {
        const uint left = count - done, busy = min((left + ITEMS - 1) / ITEMS, (uint)WIDTH);
        const bool has_carry = CARRIES || done > 0;
        value_t items[ITEMS];
        UNROLL for (uint i = 0; i < ITEMS; i++) {
            items[i] = IDENTITY;
            if (i * WIDTH + id < left)
                items[i] = INPUT(at + i * WIDTH * STEP(1));
        }
        UNROLL for (uint i = 0; i < ITEMS; i++)
            tile[i * WIDTH + id] = items[i];
        barrier(CLK_LOCAL_MEM_FENCE);

        items[0] = tile[id * ITEMS];
        UNROLL for (uint i = 1; i < ITEMS; i++)
            items[i] = JOIN(true, items[i - 1], id * ITEMS + i < left, tile[id * ITEMS + i]);
        value_t total;
        const value_t earlier = scan_busy(JOIN_ARGUMENTS busy, items[ITEMS - 1], &total, runs, teams);
        const value_t before = JOIN(has_carry, carry, id > 0 && id < busy, earlier);
        carry = JOIN(has_carry, carry, true, total);
        UNROLL for (uint i = 0; i < ITEMS; i++) {
            const value_t result = JOIN(has_carry || id > 0, before, id * ITEMS + i < left, items[i]);
            has_wrapped |= wraps(result, tile[id * ITEMS + i]);
            tile[id * ITEMS + i] = result;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        UNROLL for (uint i = 0; i < ITEMS; i++)
            if (i * WIDTH + id < left)
                store_value(output, i * WIDTH, tile[i * WIDTH + id]);
    }
    if (has_wrapped)
        atomic_or(wrapped, 1);
}

#endif
