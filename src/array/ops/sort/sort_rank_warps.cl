// Ranking a tile's digits with warps, for a work-group that has a work-item for each digit.

#define WARPS (WIDTH / WARP)

HELPER uint count_lanes(uint lanes)
{
#if PTX
    return popcount(lanes);
#else
    // Intel's runtime for CPUs has no popcount() for sub-groups this wide.
    lanes -= lanes >> 1 & 0x55555555;
    lanes = (lanes & 0x33333333) + (lanes >> 2 & 0x33333333);
    return ((lanes + (lanes >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
#endif
}

// The lanes whose `digit` has the same `bit` as this one's.
HELPER uint agreeing(uint digit, uint bit)
{
#if PTX
    // The compiler's own code for this takes two more instructions.
    uint lanes;
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %1, 0; vote.sync.ballot.b32 %0, !p, -1; @p not.b32 %0, %0; }"
                 : "=r"(lanes) : "r"(digit & bit));
    return lanes;
#else
    const uint votes = warp_votes(digit & bit);
    return digit & bit ? votes : ~votes;
#endif
}

// One instruction, which NVIDIA's compiler does not find after agreeing().
HELPER uint and_of_three(uint a, uint b, uint c)
{
#if PTX
    asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(a) : "r"(b), "r"(c));
    return a;
#else
    return a & b & c;
#endif
}

// Counts each lane's digit in the warp's `counters`, and tells how many came before it. The lanes that
// share a digit find one another by voting on its bits (Ashkiani, Davidson, Meyer and Owens, 2016).
HELPER uint rank_in_warp(uint digit, __local uint *counters)
{
    uint peers = ~0u;
    UNROLL for (uint bit = 1; bit < RADIX; bit *= 4)
        peers = and_of_three(peers, agreeing(digit, bit), agreeing(digit, 2 * bit));
    const uint rank = counters[digit] + count_lanes(peers & ((1u << LANE) - 1));
    warp_barrier();
    if (!(peers & ~1u << LANE))
        counters[digit] = rank + 1;
    warp_barrier();
    return rank;
}

// The sum of the values of all earlier work-items.
HELPER uint sum_of_earlier(uint value, __local uint *totals)
{
    const uint warp = get_local_id(0) / WARP;
    uint sum = value;
    UNROLL for (uint gap = 1; gap < WARP; gap *= 2) {
        const uint other = warp_read(sum, (LANE - gap) % WARP);
        sum += LANE >= gap ? other : 0;
    }
    if (LANE == WARP - 1)
        totals[warp] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (uint other = 0; other < WARPS - 1; other++)
        sum += other < warp ? totals[other] : 0;
    return sum - value;
}
