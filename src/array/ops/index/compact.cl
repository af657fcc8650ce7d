// Finds the true elements of a contiguous mask. Each work-item takes one chunk of it.
// The first pass counts them into `output`. The second knows the `starts`, and writes the positions.

KERNEL void compact(PARAMETERS)
{
    ARRAYS
    const ulong chunk = get_global_id(0), first = chunk * plan.chunk_length;
    if (first >= plan.length)
        return;
    const uint length = min(plan.chunk_length, plan.length - first);
    mask += first;
    if (plan.has_starts) {
        // Writing before looking avoids a branch that could not be predicted.
        const long end = starts[chunk + 1];
        long next = starts[chunk];
        for (uint i = 0; i < length && next < end; i++) {
            output[next] = first + i;
            next += mask[i] != 0;
        }
    } else {
        uint count = 0;
        for (uint i = 0; i < length; i++)
            count += mask[i] != 0;
        output[chunk] = count;
    }
}
