// Merges each item into the element that it picks, in turn. One work-item does it all.
//
// The host defines the elements `value` and `input`, and combine().

KERNEL void apply_in_turn(PARAMETERS)
{
    ARRAYS
    for (long i = 0; i < plan.count; i++) {
        const ulong at = min((ulong)picks[i], plan.length - 1);
        store_value(target, at, combine(load_value(target, at), load_input(items, i * plan.step)));
    }
}
