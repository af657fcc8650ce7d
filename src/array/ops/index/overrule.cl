// Of the offsets that are equal, marks all but the last with LONG_MIN.

KERNEL void overrule(PARAMETERS)
{
    ARRAYS
    const ulong at = get_global_id(0);
    if (at + 1 < plan.count && grouped[at] == grouped[at + 1])
        offsets[origins[at]] = LONG_MIN;
}
