// Finds the true elements of a contiguous mask. Each work-item takes one chunk of it.
// The first pass counts them into `tallies`. In the second, `tallies` has the number before each
// chunk, and it writes their positions from there.

typedef struct {
    ulong mask_offset, length, chunk_length, is_counted;
} plan_t;

KERNEL void compact(__global long *restrict positions, __global long *restrict tallies,
                    __global const uchar *restrict mask, const plan_t plan)
{
    const ulong chunk = get_global_id(0), first = chunk * plan.chunk_length;
    if (first >= plan.length)
        return;
    const uint length = min(plan.chunk_length, plan.length - first);
    mask += plan.mask_offset + first;
    if (plan.is_counted) {
        // Writing before looking avoids a branch that could not be predicted.
        const long end = tallies[chunk + 1];
        long next = tallies[chunk];
        for (uint i = 0; i < length && next < end; i++) {
            positions[next] = first + i;
            next += mask[i] != 0;
        }
    } else {
        uint count = 0;
        for (uint i = 0; i < length; i++)
            count += mask[i] != 0;
        tallies[chunk] = count;
    }
}
