// Of the offsets that are equal, marks all but the last with LONG_MIN. In `grouped` equal offsets
// are neighbours in their first order, and `origins` says where each stands in `offsets`.

KERNEL void overrule(__global long *restrict offsets, __global const long *restrict grouped,
                     __global const long *restrict origins, const ulong count)
{
    const ulong at = get_global_id(0);
    if (at + 1 < count && grouped[at] == grouped[at + 1])
        offsets[origins[at]] = LONG_MIN;
}
