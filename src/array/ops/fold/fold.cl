// Merges runs along the middle axis of a contiguous (outer, length, inner) array, from left to right.
// Each work-item takes one run of up to COLUMNS neighbouring columns, which are a CPU's vectors.
//
// The host defines the elements `value` and `input`, convert(), combine(), COLUMNS, and RUNNING (0 or 1).
// LANES is above one if a CPU may merge the run of a lone column in any order, with that many totals side
// by side.

#define EACH_COLUMN for (long c = 0; c < (COLUMNS == 1 ? 1 : columns); c++)

#if !RUNNING
// Merges the rows from `at` up to `end`, which are `step` apart, into `total`.
HELPER void take_in(value_t *total, long columns, __global const stored_input_t *items, long at, long end, long step)
{
#if LANES > 1
    if (end - at >= 2 * LANES) {
        value_t totals[LANES];
        for (long lane = 0; lane < LANES; lane++)
            totals[lane] = load_input(items, at + lane);
        IN_TURN for (at += LANES; at + LANES <= end; at += LANES)
            _Pragma("clang loop vectorize_width(LANES)") for (long lane = 0; lane < LANES; lane++)
                totals[lane] = combine(totals[lane], load_input(items, at + lane));
        UNROLL for (long gap = LANES / 2; gap > 0; gap /= 2)
            for (long lane = 0; lane < gap; lane++)
                totals[lane] = combine(totals[lane], totals[lane + gap]);
        *total = combine(*total, totals[0]);
    }
#endif
    for (; at < end; at++)
        EACH_COLUMN total[c] = combine(total[c], load_input(items, at * step + c));
}
#endif

KERNEL void fold(PARAMETERS)
{
    ARRAYS
    const ulong id = get_global_id(0);
    const ulong across = (plan.inner + COLUMNS - 1) / COLUMNS, column = id % across * COLUMNS;
    const ulong run = id / across % plan.runs, row = id / across / plan.runs;
    const long columns = min(plan.inner - column, (ulong)COLUMNS);
    if (row >= plan.outer)
        return;
    const uint bits = plan.block_bits;
    ulong at = run << bits, end = min((run + 1) << bits, plan.length);
    if (plan.has_starts) {
        at = min((ulong)starts[run], plan.length - 1);
        end = run + 1 < plan.runs ? clamp((ulong)starts[run + 1], at + 1, plan.length) : plan.length;
    }
    const ulong first = row * plan.length * plan.inner + column;
    value_t total[COLUMNS];
    EACH_COLUMN total[c] = convert(load_input(input, first + at * plan.inner + c));

#if RUNNING
    if (plan.has_blocks && run > 0) {
        const ulong before = row * (plan.runs - 1) + (run ? run - 1 : 0);
        EACH_COLUMN total[c] = combine(load_value(blocks, before * plan.inner + column + c), total[c]);
    }
    EACH_COLUMN store_value(output, first + at * plan.inner + c, total[c]);
    for (at++; at < end; at++)
        EACH_COLUMN {
            total[c] = combine(total[c], load_input(input, first + at * plan.inner + c));
            store_value(output, first + at * plan.inner + c, total[c]);
        }
#else
    const ulong result = (row * plan.runs + run) * plan.inner + column;
    if (plan.has_seeds)
        EACH_COLUMN total[c] = load_value(seeds, result + c);
    else
        at++;
    // It goes up a level where a block begins that lies inside the run, and down where none is left.
    // `at` counts the totals of its level, which start `level_start` elements into `blocks`.
    const ulong lines = plan.outer * plan.inner;
    ulong level = 0, level_start = 0;
    for (;;) {
        const ulong level_end = end >> bits * level, extent = plan.length >> bits * level;
        const ulong next_block = (at + (1UL << bits) - 1) >> bits;
        const bool goes_up = level < plan.levels && next_block < level_end >> bits;
        const ulong line = level_start + row * extent * plan.inner + column;
        __global const stored_input_t *items = level ? (__global const stored_input_t *)blocks : input;
        take_in(total, columns, items + line, at, goes_up ? next_block << bits : level_end, plan.inner);
        if (goes_up) {
            level_start += level++ ? extent * lines : 0;
            at = next_block;
        } else if (level > 0) {
            level--;
            level_start -= level ? (plan.length >> bits * level) * lines : 0;
            at = level_end << bits;
        } else {
            break;
        }
    }
    EACH_COLUMN store_value(output, result + c, total[c]);
#endif
}
