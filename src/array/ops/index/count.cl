// Counts the true elements in each chunk of a contiguous mask. A work-group takes one chunk.
//
// On a GPU it also packs the mask into `packed`, 16 elements to a word, and the host adds sums.cl.
// The host defines IS_CPU.

#if IS_CPU

KERNEL void count(PARAMETERS)
{
    ARRAYS
    const ulong first = get_group_id(0) * plan.chunk_length;
    const uint length = min(plan.chunk_length, plan.length - first);
    mask += first;
    uint found = 0, i = 0;
    // Totals of one byte fill a vector best, and hold 255 turns.
    while (length - i >= 64) {
        uchar totals[64] = {0};
        IN_TURN for (const uint end = i + min((length - i) / 64, 255u) * 64; i < end; i += 64)
            _Pragma("clang loop vectorize_width(64)") for (long lane = 0; lane < 64; lane++)
                totals[lane] += mask[i + lane] != 0;
        for (long lane = 0; lane < 64; lane++)
            found += totals[lane];
    }
    for (; i < length; i++)
        found += mask[i] != 0;
    counts[get_group_id(0)] = found;
}

#else

// A bit for each of the 16 elements from `first` that is there and true.
HELPER uint pack(const plan_t plan, __global const uchar *mask, ulong first)
{
    uint bits = 0;
#ifdef __ENDIAN_LITTLE__
    if (plan.is_aligned && first + 16 <= plan.length) {
        // The sum carries into the top bit of each byte that is not zero, and the product moves
        // those four bits side by side.
        const uint4 bytes = *(__global const uint4 *)(mask + first);
        const uint4 tops = (((bytes & 0x7F7F7F7Fu) + 0x7F7F7F7Fu) | bytes) & 0x80808080u;
        const uint4 fours = tops * 0x00204081u >> 28;
        return fours.x | fours.y << 4 | fours.z << 8 | fours.w << 12;
    }
#endif
    UNROLL for (uint k = 0; k < 16; k++)
        bits |= (uint)((first + k < plan.length) & (mask[min(first + k, plan.length - 1)] != 0)) << k;
    return bits;
}

KERNEL void count(PARAMETERS)
{
    ARRAYS
    __local uint sums[WIDTH];
    const ulong start = get_group_id(0) * plan.chunk_length;
    const ulong end = min(start + plan.chunk_length, plan.length);
    uint found = 0, total;
    for (ulong first = start + 16 * get_local_id(0); first < end; first += 16 * WIDTH) {
        const uint bits = pack(plan, mask, first);
        packed[first / 16] = bits;
        found += ones(bits);
    }
    sum_before(found, sums, &total);
    if (get_local_id(0) == 0)
        counts[get_group_id(0)] = total;
}

#endif
