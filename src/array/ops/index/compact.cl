// Finds the true elements of a contiguous mask. Each work-item takes one chunk of it.
// The first pass counts them into `output`. The second knows the `starts`, and writes their positions,
// or with SELECTS the items of `source` that are there.
//
// The host defines item_t, and SELECTS (0 or 1).

#if SELECTS
#define PICK(i) source[(long)(first + (i)) * plan.stride]
#else
#define PICK(i) (first + (i))
#endif
// Writing before looking avoids a branch that could not be predicted.
#define TAKE(i) (output[next] = PICK(i), next += mask[i] != 0)

typedef struct __attribute__((packed)) { ulong bytes; } eight_t;

KERNEL void compact(PARAMETERS)
{
    ARRAYS
    const ulong chunk = get_global_id(0), first = chunk * plan.chunk_length;
    if (first >= plan.length)
        return;
    const long length = min(plan.chunk_length, plan.length - first);
    mask += first;
#if !SELECTS
    if (!plan.has_starts) {
        uint count = 0;
        for (uint i = 0; i < (uint)length; i++)
            count += mask[i] != 0;
        output[chunk] = count;
        return;
    }
#endif
    const long end = starts[chunk + 1];
    long next = starts[chunk], i = 0;
#if WIDTH == 1
    // Eight at a time, which a sparse mask mostly skips.
    const bool is_sparse = (end - next) * 32 < length;
    for (; i + 8 <= length && next + 8 <= end; i += 8)
        if (!is_sparse || ((__global const eight_t *)(mask + i))->bytes)
            UNROLL for (uint k = 0; k < 8; k++)
                TAKE(i + k);
#endif
    for (; i < length && next < end; i++)
        TAKE(i);
    // Only if an unordered command has changed the mask since it was counted.
    for (; next < end; next++)
        output[next] = PICK(0);
}
