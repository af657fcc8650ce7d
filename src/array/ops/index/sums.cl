// Counting among the bits of a word, and among the work-items of a group.

// The ones among 16 bits.
HELPER uint ones(uint bits)
{
#if HAS_WARPS && !PTX
    // Intel's runtime for CPUs has no popcount() for sub-groups this wide.
    bits -= bits >> 1 & 0x5555;
    bits = (bits & 0x3333) + (bits >> 2 & 0x3333);
    bits = (bits + (bits >> 4)) & 0x0F0F;
    return (bits + (bits >> 8)) & 31;
#else
    return popcount(bits);
#endif
}

// The sum of `own` over the earlier work-items of the group, and in `total` over all of them.
// All must call it. `sums` has WIDTH words. It starts with a barrier.
HELPER uint sum_before(uint own, __local uint *sums, uint *total)
{
    const uint id = get_local_id(0);
    uint so_far = own;
    barrier(CLK_LOCAL_MEM_FENCE);
#if HAS_WARPS
    UNROLL for (uint gap = 1; gap < WARP; gap *= 2) {
        const uint earlier = warp_read(so_far, (LANE - gap) % WARP);
        so_far += LANE >= gap ? earlier : 0;
    }
    if (LANE == WARP - 1)
        sums[id / WARP] = so_far;
    barrier(CLK_LOCAL_MEM_FENCE);
    *total = 0;
    UNROLL for (uint warp = 0; warp < WIDTH / WARP; warp++) {
        so_far += warp < id / WARP ? sums[warp] : 0;
        *total += sums[warp];
    }
#else
    sums[id] = so_far;
    barrier(CLK_LOCAL_MEM_FENCE);
    ROLLED for (uint gap = 1; gap < WIDTH; gap *= 2) {
        so_far += id >= gap ? sums[(id - gap) % WIDTH] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[id] = so_far;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    *total = sums[WIDTH - 1];
#endif
    return so_far - own;
}
