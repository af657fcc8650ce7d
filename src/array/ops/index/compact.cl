// Writes the positions of the true elements of a mask, or with SELECTS the items of `source` that
// are there. A work-group takes one chunk, and `counts` has what count.cl found in each.
//
// The host defines item_t, mask_t, and SELECTS and IS_CPU (0 or 1). For GPUs it adds sums.cl.

#if SELECTS
#define PICK(i) source[(long)(first + (i)) * plan.stride]
#else
#define PICK(i) (first + (i))
#endif

#if IS_CPU

// Writing before looking avoids a branch that could not be predicted.
#define TAKE(i) (output[next] = PICK(i), next += mask[i] != 0)

typedef struct __attribute__((packed)) { ulong8 bytes; } block_t;

// A bit for each of 64 elements that is true. The sum carries into the top bit of each byte that is not
// zero, and the product moves those side by side.
HELPER ulong pack(__global const uchar *mask)
{
    const ulong8 bytes = ((__global const block_t *)mask)->bytes;
    const ulong8 tops = (((bytes & 0x7F7F7F7F7F7F7F7F) + 0x7F7F7F7F7F7F7F7F) | bytes) & 0x8080808080808080;
    const ulong8 eights = tops * 0x0002040810204081 >> 56 << (ulong8)(0, 8, 16, 24, 32, 40, 48, 56);
    const ulong4 fours = eights.lo | eights.hi;
    return fours.x | fours.y | fours.z | fours.w;
}

KERNEL void compact(PARAMETERS)
{
    ARRAYS
    const ulong chunk = get_group_id(0), first = chunk * plan.chunk_length;
    const long length = min(plan.chunk_length, plan.length - first);
    mask += first;
    long next = 0, i = 0;
    for (ulong earlier = 0; earlier < chunk; earlier++)
        next += counts[earlier];
    const long end = next + counts[chunk];
#ifdef __ENDIAN_LITTLE__
    // It goes from one true element to the next, unless most are.
    if ((end - next) * 3 < length * 2)
        for (; i + 64 <= length; i += 64)
            ROLLED for (ulong bits = pack(mask + i); bits != 0 && next < end; bits &= bits - 1)
                output[next++] = PICK(i + popcount(~bits & (bits - 1)));
#endif
    for (; i + 8 <= length && next + 8 <= end; i += 8)
        UNROLL for (uint k = 0; k < 8; k++)
            TAKE(i + k);
    for (; i < length && next < end; i++)
        TAKE(i);
    // Only if an unordered command has changed the mask since it was counted.
    for (; next < end; next++)
        output[next] = PICK(0);
}

#else

// The mask is packed. For each tile of it, the group lists the true elements in local memory, so
// that neighbouring work-items can write neighbouring results.
KERNEL void compact(PARAMETERS)
{
    ARRAYS
    __local uint sums[WIDTH];
    __local ushort found[16 * WIDTH];
    const uint id = get_local_id(0);
    // The counts are added in halves, since their sum may not fit 32 bits.
    uint low = 0, high = 0;
    for (uint earlier = id; earlier < get_group_id(0); earlier += WIDTH) {
        low += counts[earlier] & 0xFFFF;
        high += counts[earlier] >> 16;
    }
    sum_before(low, sums, &low);
    sum_before(high, sums, &high);
    ulong done = low + ((ulong)high << 16);

    const ulong start = get_group_id(0) * plan.chunk_length;
    const ulong end = min(start + plan.chunk_length, plan.length);
    for (ulong first = start; first < end; first += 16 * WIDTH) {
        const ulong own = first + 16 * id;
        uint bits = own < end ? mask[min(own, end - 1) / 16] : 0, total;
        for (uint at = sum_before(ones(bits), sums, &total); bits != 0; bits &= bits - 1)
            found[at++] = 16 * id + ones(~bits & (bits - 1));
        barrier(CLK_LOCAL_MEM_FENCE);
        _Pragma("unroll 4") for (uint at = id; at < total; at += WIDTH) {
#if !SELECTS
            if (plan.has_columns) {
                const ulong position = PICK(found[at]), row = position / max(plan.row_length, 1UL);
                output[done + at] = row;
                columns[done + at] = position - row * plan.row_length;
                continue;
            }
#endif
            output[done + at] = PICK(found[at]);
        }
        done += total;
    }
}

#endif
