// Merges runs along the middle axis of a contiguous (outer, length, inner) array, from left to right.
// Each work-item takes one run of one column.
//
// The host defines the elements `value` and `input`, convert(), combine(), and RUNNING (0 or 1).
// LANES is above one if a CPU may merge a run in any order, with that many totals side by side.

#if !RUNNING
// Merges the elements from `at` up to `end` into `total`.
HELPER value_t take_in(value_t total, __global const stored_input_t *items, long at, long end, long step)
{
#if LANES > 1
    if (step == 1 && end - at >= 2 * LANES) {
        value_t totals[LANES];
        for (long lane = 0; lane < LANES; lane++)
            totals[lane] = load_input(items, at + lane);
        IN_TURN for (at += LANES; at + LANES <= end; at += LANES)
            _Pragma("clang loop vectorize_width(LANES)") for (long lane = 0; lane < LANES; lane++)
                totals[lane] = combine(totals[lane], load_input(items, at + lane));
        UNROLL for (long gap = LANES / 2; gap > 0; gap /= 2)
            for (long lane = 0; lane < gap; lane++)
                totals[lane] = combine(totals[lane], totals[lane + gap]);
        total = combine(total, totals[0]);
    }
#endif
    for (; at < end; at++)
        total = combine(total, load_input(items, at * step));
    return total;
}
#endif

KERNEL void fold(PARAMETERS)
{
    ARRAYS
    const ulong id = get_global_id(0);
    const ulong column = id % plan.inner;
    const ulong run = id / plan.inner % plan.runs, row = id / plan.inner / plan.runs;
    if (row >= plan.outer)
        return;
    ulong at = run * plan.block_length, end = min(at + plan.block_length, plan.length);
    if (plan.has_starts) {
        at = min((ulong)starts[run], plan.length - 1);
        end = run + 1 < plan.runs ? clamp((ulong)starts[run + 1], at + 1, plan.length) : plan.length;
    }
    const ulong first = row * plan.length * plan.inner + column;
    const ulong first_block = row * plan.block_count * plan.inner + column;

#if RUNNING
    value_t total = convert(load_input(input, first + at * plan.inner));
    if (plan.has_blocks && run > 0)
        total = combine(load_value(blocks, first_block + (run ? run - 1 : 0) * plan.inner), total);
    store_value(output, first + at * plan.inner, total);
    for (at++; at < end; at++) {
        total = combine(total, load_input(input, first + at * plan.inner));
        store_value(output, first + at * plan.inner, total);
    }
#else
    value_t total = convert(load_input(input, first + at * plan.inner));
    if (plan.has_seeds)
        total = load_value(seeds, id);
    else
        at++;
    const ulong first_whole = (at + plan.block_length - 1) / plan.block_length;
    if (plan.has_blocks && (first_whole + 1) * plan.block_length <= end) {
        total = take_in(total, input + first, at, first_whole * plan.block_length, plan.inner);
        total = take_in(total, blocks + first_block, first_whole, end / plan.block_length, plan.inner);
        at = end - end % plan.block_length;
    }
    total = take_in(total, input + first, at, end, plan.inner);
    store_value(output, id, total);
#endif
}
