// Merges runs along the middle axis of a contiguous (outer, length, inner) array, from left to right.
// Each work-item takes one run of one column.
//
// The host defines the elements `value` and `input`, convert(), combine(), and RUNNING (0 or 1).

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
    ulong next_block = (at + plan.block_length - 1) / plan.block_length;
    while (at < end) {
        if (plan.has_blocks && at == next_block * plan.block_length && end - at >= plan.block_length) {
            total = combine(total, load_input(blocks, first_block + next_block * plan.inner));
            at += plan.block_length;
            next_block++;
        } else {
            total = combine(total, load_input(input, first + at * plan.inner));
            at++;
        }
    }
    store_value(output, id, total);
#endif
}
