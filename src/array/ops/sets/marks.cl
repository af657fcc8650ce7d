// A table of which integers a sorted row has, from its first to its last. It is left out if that would
// need more than `room` bytes. One work-item does it all.
//
// The host defines the element `value`.

KERNEL void mark(PARAMETERS)
{
    ARRAYS
    const ulong least = load_value(sorted, 0), span = load_value(sorted, plan.length - 1) - least;
    if (span >= plan.room - 1)
        return;
    // The byte after the last stands for all that are outside.
    for (ulong i = 0; i <= span + 1; i++)
        marks[i] = 0;
    for (ulong i = 0; i < plan.length; i++)
        marks[min(load_value(sorted, i) - least, span)] = 1;
}
