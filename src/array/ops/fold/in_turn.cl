// Merges each item into the element that it picks, in turn. One work-item does it all.
//
// The host defines the elements `value` and `input`, combine(), and HAS_ROWS if there are several columns.

KERNEL void apply_in_turn(PARAMETERS)
{
    ARRAYS
    for (long row = 0; row < plan.count / plan.columns; row++)
        for (long column = 0; column < (HAS_ROWS ? plan.columns : 1); column++) {
            const ulong at = min((ulong)(starts[row] + column * plan.gap), plan.length - 1);
            const input_t item = load_input(items, row * plan.row_step + column * plan.column_step);
            store_value(target, at, combine(load_value(target, at), item));
        }
}
