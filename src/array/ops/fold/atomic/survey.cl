// Each work-group finds the level of the lowest bit that is set in its share of the floats, and one
// that all bits are below. Infinities and NaNs lie beyond the levels of any sum.

#define BEYOND 4096

HELPER int2 widened(int2 levels, number_t number)
{
    const bits_t digits = digits_of(number);
    const int level = level_of(number), lowest = level + (int)popcount(~digits & (digits - 1));
    return digits == 0 ? levels : (int2)(min(levels.x, lowest), max(levels.y, level + DIGITS));
}

KERNEL void survey_terms(PARAMETERS)
{
    ARRAYS
    __local int lowest, end;
    if (get_local_id(0) == 0)
        lowest = BEYOND, end = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int2 levels = (int2)(BEYOND, 0);
    _Pragma("unroll 4") for (uint at = get_global_id(0); at < plan.count; at += get_global_size(0)) {
        const uint row = ROW_OF(at);
        levels = widened(levels, ITEM(row, at - row * (uint)plan.columns));
    }
    _Pragma("unroll 4") for (uint at = get_global_id(0); at < plan.length; at += get_global_size(0)) {
        const number_t number = load_value(target, at * plan.target_step);
        // Terms that add up to nothing leave their words alone, but change the sign of this zero.
        if (as_bits(number) == SIGN)
            levels.y = BEYOND;
        else if (isfinite(number))
            levels = widened(levels, number);
    }
    atomic_min(&lowest, levels.x);
    atomic_max(&end, levels.y);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        vstore2((int2)(lowest, end), get_group_id(0), found);
}
