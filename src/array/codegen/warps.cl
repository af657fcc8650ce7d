// A warp is WARP neighbouring work-items of a work-group, its lanes. All of them must reach each of
// these calls together. The host defines PTX as the chip's compute capability, or else as 0.

#define WARP 32
#define LANE ((uint)get_local_id(0) % WARP)

#if PTX

// The `value` of the lane `from`.
HELPER uint warp_read(uint value, uint from)
{
    uint result;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(value), "r"(from));
    return result;
}

// Each lane's `vote`, as one bit.
HELPER uint warp_votes(bool vote)
{
    uint result;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"
                 : "=r"(result) : "r"((uint)vote));
    return result;
}

// After this, each lane sees what the others have put in local memory.
#define warp_barrier() asm volatile("bar.warp.sync -1;" ::: "memory")

#else

#undef KERNEL
#define KERNEL __kernel __attribute__((reqd_work_group_size(WIDTH, 1, 1), intel_reqd_sub_group_size(WARP)))
#define warp_read(value, from) sub_group_shuffle((uint)(value), (uint)(from))
#define warp_votes(vote) sub_group_ballot((bool)(vote)).x
#define warp_barrier() sub_group_barrier(CLK_LOCAL_MEM_FENCE)

#endif
