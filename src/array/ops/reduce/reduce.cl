// Reduces an expression over some axes. Each output's elements are cut into chunks, and the result
// has the shape (chunks, outputs); the host reduces that again until one chunk is left.
//
// The host defines:
//   the element `value`
//   IDENTITY and combine(), or precedes() to find positions, or DEVIATIONS and READS_PARTS
//   END(output, total), if the totals go through more steps in place of being stored
//   the walks' KEPT_RANK and REDUCED_RANK, and ELEMENT(at) for the expression
//   BATCH, for work-groups
//   COLUMNS, ACROSS (whether the fastest axis is a kept one), SHORT (or 0), UNIT_STEPS and
//   ZERO_STEPS, for CPUs

// Operand n's stride along `axis`. Loads become vectors only where it is known to be 1 or 0.
#define IS_AMONG(steps, n) (steps >> ((n) < 8 ? (n) : 8) & 1)
#define STEP(axis, n) (IS_AMONG(UNIT_STEPS, n) ? 1 : IS_AMONG(ZERO_STEPS, n) ? 0 : plan.axis.strides[n])
#define LOCATE_OUTPUT(output) LOCATE(start, 0, plan.kept, KEPT_RANK, output)
#define LOCATE_ELEMENT(flat) LOCATE(at, start[n], plan.reduced, REDUCED_RANK, flat)

#ifdef FIND_POSITION

typedef struct {
    value_t value;
    // Counted from the chunk's start, so that it is no wider than most values.
    int position;
} total_t;

HELPER total_t total_of(value_t value, int position)
{
    const total_t total = {value, position};
    return total;
}

// Of equal values the earliest wins, whatever the order of merging.
HELPER total_t merge(total_t a, total_t b)
{
    const bool second = precedes(b.value, a.value)
        | (!precedes(a.value, b.value) & (b.position < a.position));
    return total_of(second ? b.value : a.value, second ? b.position : a.position);
}

// The same, if `b` is known to come later.
HELPER total_t append(total_t a, total_t b)
{
    const bool second = precedes(b.value, a.value);
    return total_of(second ? b.value : a.value, second ? b.position : a.position);
}

// This wins only if every element is the identity, and then the first one is the answer.
#define NOTHING total_of(IDENTITY, 0)
#define FIRST (chunk * plan.chunk_length)
#define FETCH(at, flat) total_of(ELEMENT(at), (uint)(flat) - (uint)FIRST)
// After the first pass, a position is that of an earlier chunk, and `origins` has what it found.
// Until then only its first element exists.
#define ORIGIN(output, flat) origins[plan.has_origins ? (flat) * plan.outputs + (output) : 0]
#define STORE(output, total)                                                                      \
    (store_value(values, RESULT(output), (total).value),                                          \
     positions[RESULT(output)] = plan.has_origins                                                 \
         ? ORIGIN(output, FIRST + (total).position) : FIRST + (total).position)
// A row of totals is never an array of structs. Loops over one would not become vectors, and
// Mesa 25.0 loses the structs that an unrolled loop stores in it.
#define ROW(space, row, length) space value_t row##_values[length]; space int row##_positions[length]
#define GET(row, i) total_of(row##_values[i], row##_positions[i])
#define PUT(row, i, total) \
    { const total_t put = (total); row##_values[i] = put.value; row##_positions[i] = put.position; }

#elif defined(DEVIATIONS)

// Chan, Golub and LeVeque's pairwise update. Elements count from their output's first one, so that
// a mean which is far from zero costs no precision. They and their means are kept as quarters, so
// that no difference of finite ones overflows.
typedef struct {
    value_t squares, mean, count;
} total_t;

HELPER total_t total_of(value_t squares, value_t mean, value_t count)
{
    const total_t total = {squares, mean, count};
    return total;
}

// An infinite element makes the result NaN.
HELPER total_t total_of_one(value_t element) { return total_of(element - element, element, 1); }

HELPER total_t merge(total_t a, total_t b)
{
    const value_t count = a.count + b.count, gap = b.mean - a.mean;
    const value_t step = gap * (b.count / (count > 0 ? count : 1));
    return total_of(a.squares + b.squares + step * a.count * 16 * gap, a.mean + step, count);
}

#define append merge
#define NOTHING total_of(0, 0, 0)
// Partial results have the shape (3, chunks, outputs).
#if READS_PARTS
#define PART(at, k) load_value(in0, in0_at + at(0) + (k) * (idx_t)(plan.length * plan.outputs))
#define FETCH(at, flat) total_of(PART(at, 0), PART(at, 1), PART(at, 2))
#else
#define FETCH(at, flat) total_of_one(0.25f * (ELEMENT(at)) - 0.25f * (ELEMENT(AT_FIRST)))
#endif
#define PLANE ((plan.length + plan.chunk_length - 1) / plan.chunk_length * plan.outputs)
#define VALUE(total) (total).squares
// The last pass has room only for the squares, so they overwrite the other two.
#define STORE(output, total)                                                                      \
    (store_value(values, RESULT(output) + (plan.is_last ? 0 : 2 * PLANE), (total).count),         \
     store_value(values, RESULT(output) + (plan.is_last ? 0 : PLANE), (total).mean),              \
     store_value(values, RESULT(output), (total).squares))
#define ROW(space, row, length) space value_t row##_squares[length], row##_means[length], row##_counts[length]
#define GET(row, i) total_of(row##_squares[i], row##_means[i], row##_counts[i])
#define PUT(row, i, total) \
    { const total_t put = (total); row##_squares[i] = put.squares; row##_means[i] = put.mean; row##_counts[i] = put.count; }

#else

typedef value_t total_t;
#define merge combine
#define append combine
#define NOTHING IDENTITY
#define FETCH(at, flat) ELEMENT(at)
#define VALUE(total) (total)
#define STORE(output, total) store_value(values, RESULT(output), total)
#define ROW(space, row, length) space total_t row[length]
#define GET(row, i) row[i]
#define PUT(row, i, total) row[i] = (total)

#endif

#ifdef END
#undef STORE
#define STORE(output, total) END(output, VALUE(total))
#endif

#define RESULT(output) (chunk * plan.outputs + (output))
#define APPEND(row, i, total) PUT(row, i, append(GET(row, i), total))

#ifndef ACROSS

#define AT(n) at[n]
#define AT_FIRST(n) start[n]

// A work-group has columns, one for each of its outputs, and each column has lanes that share its
// elements. The shifts say which of the two varies faster with the local id: the one that reads
// neighbouring memory.
KERNEL void reduce(PARAMETERS)
{
    ARRAYS
    ROW(__local, totals, WIDTH);
    const uint id = get_local_id(0);
    const uint lanes = 1 << plan.lane_bits, columns = WIDTH >> plan.lane_bits;
    const uint lane = (id >> plan.lane_shift) & (lanes - 1);
    const uint column = (id >> plan.column_shift) & (columns - 1);
    const uidx_t chunk = (uidx_t)get_group_id(0) / (uidx_t)plan.blocks;
    const uidx_t output = ((uidx_t)get_group_id(0) - chunk * plan.blocks) * columns + column;

    total_t total = NOTHING;
    if (output < plan.outputs) {
        idx_t start[OPERANDS], at[OPERANDS];
        LOCATE_OUTPUT(output)
        const uidx_t end = min((chunk + 1) * plan.chunk_length, plan.length);
        uidx_t flat = chunk * plan.chunk_length + lane;
        // A batch keeps several loads in flight, and merging it as a tree loses less to rounding.
        for (; flat + (BATCH - 1) * lanes < end; flat += BATCH * lanes) {
            ROW(__private, batch, BATCH);
            UNROLL for (uint i = 0; i < BATCH; i++) {
                LOCATE_ELEMENT(flat + i * lanes)
                PUT(batch, i, FETCH(AT, flat + i * lanes));
            }
            UNROLL for (uint i = BATCH - 1; i > 0; i--)
                PUT(batch, i & (i - 1), merge(GET(batch, i & (i - 1)), GET(batch, i)));
            total = merge(total, GET(batch, 0));
        }
        for (; flat < end; flat += lanes) {
            LOCATE_ELEMENT(flat)
            total = merge(total, FETCH(AT, flat));
        }
    }
    for (uint gap = lanes / 2; gap > 0; gap /= 2) {
        if (lane >= gap && lane < 2 * gap)
            PUT(totals, id, total);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < gap)
            total = merge(total, GET(totals, id + (gap << plan.lane_shift)));
    }
    if (lane == 0 && output < plan.outputs)
        STORE(output, total);
}

#elif ACROSS

#define AT(n) (at[n] + column * STEP(kept[KEPT_RANK - 1], n))
#define AT_FIRST(n) (start[n] + column * STEP(kept[KEPT_RANK - 1], n))
// Rows are first gathered in short runs, so that no total takes many roundings.
#define RUN 32
// The rows that are read side by side, which saves storing the totals after each.
#define ROWS 4

// A work-item takes up to COLUMNS neighbouring outputs through one chunk.
KERNEL void reduce(PARAMETERS)
{
    ARRAYS
    const ulong extent = plan.kept[KEPT_RANK - 1].extent, across = (extent + COLUMNS - 1) / COLUMNS;
    const ulong chunk = get_global_id(0) / plan.blocks, block = get_global_id(0) % plan.blocks;
    const ulong output = block / across * extent + block % across * COLUMNS;
    const long columns = min((ulong)COLUMNS, extent - block % across * COLUMNS);
    const ulong end = min((chunk + 1) * plan.chunk_length, plan.length);
    idx_t start[OPERANDS], at[OPERANDS];
    LOCATE_OUTPUT(output)

    ROW(__private, totals, COLUMNS);
    ROW(__private, runs, COLUMNS);
    for (long column = 0; column < columns; column++) {
        PUT(totals, column, NOTHING);
        PUT(runs, column, NOTHING);
    }
    for (ulong flat = chunk * plan.chunk_length, in_run = 0; flat < end;) {
        const ulong rows = end - flat >= ROWS ? ROWS : 1;
        if (rows == ROWS) {
            idx_t ats[ROWS][OPERANDS];
            UNROLL for (uint row = 0; row < ROWS; row++)
                LOCATE(ats[row], start[n], plan.reduced, REDUCED_RANK, flat + row)
            for (long column = 0; column < columns; column++) {
                total_t total = GET(runs, column);
                UNROLL for (uint row = 0; row < ROWS; row++) {
                    const idx_t *at = ats[row];
                    total = append(total, FETCH(AT, flat + row));
                }
                PUT(runs, column, total);
            }
        } else {
            LOCATE_ELEMENT(flat)
            for (long column = 0; column < columns; column++)
                APPEND(runs, column, FETCH(AT, flat));
        }
        flat += rows;
        in_run = (in_run + rows) % RUN;
        if (in_run == 0 || flat == end)
            for (long column = 0; column < columns; column++) {
                APPEND(totals, column, GET(runs, column));
                PUT(runs, column, NOTHING);
            }
    }
    for (long column = 0; column < columns; column++)
        STORE(output + column, GET(totals, column));
}

#elif SHORT

#define AT_FIRST(n) (start[n] + column * plan.kept[KEPT_RANK - 1].strides[n])
#define AT(n) (AT_FIRST(n) + (flat) * STEP(reduced[0], n))

// Each output has one short run, and so one chunk. A work-item takes SHORT neighbouring outputs in turn.
KERNEL void reduce(PARAMETERS)
{
    ARRAYS
    const ulong extent = plan.kept[KEPT_RANK - 1].extent, across = (extent + SHORT - 1) / SHORT;
    const ulong chunk = 0, block = get_global_id(0);
    const ulong output = block / across * extent + block % across * SHORT;
    const long columns = min((ulong)SHORT, extent - block % across * SHORT), length = plan.length;
    const long whole = length - length % COLUMNS;
    idx_t start[OPERANDS];
    LOCATE_OUTPUT(output)

    // Storing each output's lanes side by side is what makes the compiler see a vector in them.
    ROW(__private, kept, SHORT * COLUMNS);
    for (long column = 0; column < columns && whole > 0; column++) {
        ROW(__private, totals, COLUMNS);
        UNROLL for (long lane = 0; lane < COLUMNS; lane++)
            PUT(totals, lane, NOTHING);
        ROLLED for (long done = 0; done < whole; done += COLUMNS)
            UNROLL for (long lane = 0; lane < COLUMNS; lane++) {
                const long flat = done + lane;
                APPEND(totals, lane, FETCH(AT, flat));
            }
        UNROLL for (long lane = 0; lane < COLUMNS; lane++)
            PUT(kept, column * COLUMNS + lane, GET(totals, lane));
    }
    ROLLED for (long column = 0, lanes = 0; column < columns; column++, lanes += COLUMNS) {
        total_t total = NOTHING;
        if (whole > 0) {
            UNROLL for (uint i = COLUMNS - 1; i > 0; i--)
                PUT(kept, lanes + (i & (i - 1)), merge(GET(kept, lanes + (i & (i - 1))), GET(kept, lanes + i)));
            total = GET(kept, lanes);
        }
        ROLLED for (long flat = whole; flat < length; flat++)
            total = append(total, FETCH(AT, flat));
        STORE(output + column, total);
    }
}

#else

#define AT(n) (at[n] + (done + lane) * STEP(reduced[REDUCED_RANK - 1], n))
#define AT_FIRST(n) start[n]

// A work-item takes one chunk of one output, in COLUMNS independent lanes that become vectors.
KERNEL void reduce(PARAMETERS)
{
    ARRAYS
    const ulong chunk = get_global_id(0) / plan.blocks, output = get_global_id(0) % plan.blocks;
    const ulong extent = plan.reduced[REDUCED_RANK - 1].extent;
    const ulong end = min((chunk + 1) * plan.chunk_length, plan.length);
    idx_t start[OPERANDS], at[OPERANDS];
    LOCATE_OUTPUT(output)

    ROW(__private, totals, COLUMNS);
    for (long lane = 0; lane < COLUMNS; lane++)
        PUT(totals, lane, NOTHING);
    for (ulong flat = chunk * plan.chunk_length; flat < end;) {
        LOCATE_ELEMENT(flat)
        const long run = min(end - flat, extent - flat % extent);
        long done = 0;
        for (; done + COLUMNS <= run; done += COLUMNS)
            for (long lane = 0; lane < COLUMNS; lane++)
                APPEND(totals, lane, FETCH(AT, flat + done + lane));
        for (long lane = 0; lane < run - done; lane++)
            APPEND(totals, lane, FETCH(AT, flat + done + lane));
        flat += run;
    }
    for (long gap = COLUMNS / 2; gap > 0; gap /= 2)
        for (long lane = 0; lane < gap; lane++)
            PUT(totals, lane, merge(GET(totals, lane), GET(totals, lane + gap)));
    STORE(output, GET(totals, 0));
}

#endif
