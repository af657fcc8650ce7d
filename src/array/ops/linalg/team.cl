// The TEAM of work-items that has one matrix: a work-group, or one work-item. A team is divided
// into crews, each of which can take a row or a column of its own.
//
// Each work-item of a team must reach every SYNC, and every use of a macro that merges values.

#if TEAM == 1

#define ITEM 0
#define SYNC
#define SHARED
#define THIS_MATRIX get_global_id(0)
#define LEAVE_IF_SPARE if (THIS_MATRIX >= plan.count) return;
#define ROOM_TO_MERGE(type, name)
#define MERGE_IN_CREW(value, room, merge)
#define MERGE_IN_TEAM(value, room, merge)

#else

#define ITEM ((int)get_local_id(0))
#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#define SHARED __local
#define THIS_MATRIX get_group_id(0)
#define LEAVE_IF_SPARE
// The macros that merge leave the same `value` in each work-item. Merging in the team is a SYNC too.
#if HAS_WARPS
#define ROOM_TO_MERGE(type, name) typedef type name##_t; __local type name[TEAM / WARP];
#define TAKE_FROM_LANE(type, value, lane)                                                         \
    {                                                                                             \
        union {                                                                                   \
            type whole;                                                                           \
            uint words[sizeof(type) / 4];                                                         \
        } parts;                                                                                  \
        parts.whole = value;                                                                      \
        UNROLL for (uint word = 0; word < sizeof(type) / 4; word++)                               \
            parts.words[word] = warp_read(parts.words[word], lane);                               \
        value = parts.whole;                                                                      \
    }
#define MERGE_IN_LANES(type, value, merge, count)                                                 \
    UNROLL for (uint distance = (count) / 2; distance > 0; distance /= 2) {                       \
        type other = value;                                                                       \
        TAKE_FROM_LANE(type, other, LANE ^ distance)                                              \
        value = merge(value, other);                                                              \
    }
#define MERGE_IN_CREW(value, room, merge) { MERGE_IN_LANES(room##_t, value, merge, CREW) }
#define MERGE_IN_TEAM(value, room, merge)                                                         \
    {                                                                                             \
        MERGE_IN_LANES(room##_t, value, merge, WARP)                                              \
        SYNC                                                                                      \
        if (TEAM > WARP) {                                                                        \
            if (LANE == 0)                                                                        \
                room[ITEM / WARP] = value;                                                        \
            SYNC                                                                                  \
            value = room[LANE % (TEAM / WARP)];                                                   \
            MERGE_IN_LANES(room##_t, value, merge, TEAM / WARP)                                   \
        }                                                                                         \
    }
#else
#define ROOM_TO_MERGE(type, name) __local type name[TEAM];
#define MERGE_AMONG(value, room, merge, first, count, step)                                       \
    {                                                                                             \
        SYNC                                                                                      \
        room[ITEM] = value;                                                                       \
        SYNC                                                                                      \
        value = room[first];                                                                      \
        for (int other = 1; other < (count); other++)                                             \
            value = merge(value, room[(first) + other * (step)]);                                 \
    }
#define MERGE_IN_CREW(value, room, merge) MERGE_AMONG(value, room, merge, ITEM - MEMBER, CREW, 1)
#define MERGE_IN_TEAM(value, room, merge) \
    { MERGE_IN_CREW(value, room, merge) MERGE_AMONG(value, room, merge, 0, CREWS, CREW) }
#endif

#endif

// A crew that merges values is no larger than a warp.
#ifndef LARGEST_CREW
#define LARGEST_CREW 16
#endif
#define CREW (TEAM < LARGEST_CREW ? TEAM : LARGEST_CREW)
#define CREWS (TEAM / CREW)
#define MEMBER (ITEM % CREW)
#define OWN_CREW (ITEM / CREW)
// For local memory that is read 16 bytes at a time.
#define ALIGNED __attribute__((aligned(16)))
#define ADD(a, b) ((a) + (b))

#define EACH_IN_TEAM(i, from, to) for (int i = (from) + ITEM; i < (to); i += TEAM)
#define EACH_IN_CREW(i, from, to) for (int i = (from) + MEMBER; i < (to); i += CREW)
#define EACH_CREW(i, from, to) for (int i = (from) + OWN_CREW; i < (to); i += CREWS)

// The positions from `from` up to `to` that a work-item takes, as the last arguments of the
// functions below.
#define TEAM_SHARE(from, to) (from) + ITEM, to, TEAM
#define CREW_SHARE(from, to) (from) + MEMBER, to, CREW

// Runs STEP(one) or STEP(wide) at each position i of a share.
#if HAS_VECTORS
#define ALONG(STEP)                                                                               \
    for (; i + WIDE <= to; i += WIDE) { STEP(wide) }                                              \
    for (; i < to; i++) { STEP(one) }
#else
#define ALONG(STEP) _Pragma("unroll 4") for (; i < to; i += step) { STEP(one) }
#endif

// A share of the sum of conj(x) * y.
HELPER value_t inner_product(__global const value_t *x, __global const value_t *y, int i, int to,
                             int step)
{
    one_t one_sum = 0;
    wide_t wide_sum = 0;
#define ACCUMULATE(k) k##_sum += k##_times(k##_conjugate(k##_load(x + i)), k##_load(y + i));
    ALONG(ACCUMULATE)
    return HAS_VECTORS ? one_sum + wide_total(wide_sum) : one_sum;
}

HELPER void subtract_multiple(__global value_t *restrict y, value_t factor,
                              __global const value_t *restrict x, int i, int to, int step)
{
#define SUBTRACT(k) k##_store(y + i, k##_load(y + i) - k##_times(k##_of(factor), k##_load(x + i)));
    ALONG(SUBTRACT)
}

HELPER void set_to_multiple(__global value_t *y, value_t factor, __global const value_t *x, int i,
                            int to, int step)
{
#define MULTIPLY(k) k##_store(y + i, k##_times(k##_of(factor), k##_load(x + i)));
    ALONG(MULTIPLY)
}

// The largest real or imaginary part in a share. It overlooks NaN.
HELPER real_t largest_part(__global const value_t *x, int i, int to, int step)
{
    one_t one_largest = 0;
    union {
        wide_t all;
        real_t each[16];
    } lanes;
    wide_t wide_largest = 0;
#define COMPARE(k)                                                                                \
    const k##_t size = fabs(k##_load(x + i));                                                     \
    k##_largest = size > k##_largest ? size : k##_largest;
    ALONG(COMPARE)
    real_t largest = magnitude(one_largest);
    lanes.all = wide_largest;
    for (int lane = 0; lane < 16 * HAS_VECTORS; lane++)
        largest = fmax(largest, lanes.each[lane]);
    return largest;
}
