// Moves items between a plain array and the places in another that `offsets` picks.
//
// The host defines item_t, the element `offset`, the walk's RANK, and SCATTER, CHECKS, CLAIMED,
// CLAIMING and IS_LOOSE (0 or 1). A position of the walk stands for a piece of ITEMS items. The host
// adds faults.cl, for CPUs runs.cl, and with CLAIMING own_claims.cl. For GPUs it defines piece_t and
// BATCH.

// How far from `at` the pick `which` lies. An index that is out of bounds stands for the first.
HELPER long step_to(const plan_t plan, __global const offset_t *offsets, idx_t which, uint *is_outside)
{
    const offset_t given = offsets[which];
#if CHECKS && WIDTH == 1 && defined(__clang__)
    // A CPU is twice as fast with a branch that it predicts.
    if (__builtin_expect((ulong)given < plan.extent, 1))
        return (long)given * plan.scale;
#endif
#if CHECKS
    const ulong index = POSITION_OF(given);
    *is_outside |= index >= plan.extent;
    return (index < plan.extent ? (long)index : 0) * plan.scale;
#else
    return given * plan.scale;
#endif
}
#define STEP_TO(which) step_to(plan, offsets, which, &is_outside)

#if SCATTER
#define FROM(picked, own) (plain + (own))
#define TO(picked, own) (indexed + (picked))
#else
#define FROM(picked, own) (indexed + (picked))
#define TO(picked, own) (plain + (own))
#endif

// Which of `owners` work-items writes the places at an offset. Multiplying spreads them evenly.
#define OWNER(offset) (((ulong)(offset) * 0x9E3779B97F4A7C15UL >> 32) * plan.owners >> 32)

KERNEL void transfer(PARAMETERS)
{
    ARRAYS
    uint is_outside = 0;
#ifdef EACH_RUN
// The items of a loose piece are as far apart as `plan.piece` says, and may be different picks.
#define GAP(n) (IS_LOOSE ? plan.piece[0].strides[n] : (n) != 1)
#define COPY(picked, own) *TO(picked, own) = *FROM(picked, own)
    // A work-item takes one chunk in order, so that the last write to a place stays. If places can
    // repeat, no two chunks have one in common. A lone chunk's rows may be shared out by their offsets.
    const ulong owner = get_group_id(0) % plan.owners;
    ulong position = get_group_id(0) / plan.owners * plan.chunk_length;
    const ulong end = min(position + plan.chunk_length, plan.count);
#if ITEMS == 1
    // A few columns of a tall matrix are moved one after another, down a band of rows. Each row belongs to
    // the chunk in which it starts.
#define DOWN(n) plan.walk[RANK - 2].strides[n]
#define BAND 64
// Rows that are a multiple of so many bytes apart share a few sets of the cache, which hold no band of them.
#define ROWS_COLLIDE(n) (DOWN(n) != 0 && DOWN(n) * sizeof(item_t) % (SCATTER ? 1024 : 2048) == 0)
    const ulong picks = plan.walk[RANK - 1].extent;
    const bool is_one_plane = picks * plan.walk[RANK - 2].extent == plan.count;
    // Longer rows are sooner moved one by one.
    const bool are_few = picks <= 32 && picks * sizeof(item_t) <= 96;
    if (is_one_plane && are_few && DOWN(1) == 0 && STEP(1) != 0 && !ROWS_COLLIDE(0) && !ROWS_COLLIDE(2)) {
        const long bottom = (end + picks - 1) / picks;
        for (long top = (position + picks - 1) / picks; top < bottom; top += BAND)
            ROLLED for (long i = 0; i < picks; i++) {
                const long start = i * STEP(0) + STEP_TO(i * STEP(1));
                _Pragma("unroll 8") for (long row = top; row < min(top + BAND, bottom); row++)
                    COPY(start + row * DOWN(0), i * STEP(2) + row * DOWN(2));
            }
        position = end;
    }
#endif
    EACH_RUN(position, end, {
        if (SCATTER && ITEMS == 1 && STEP(0) == 0 && STEP(1) == 1) {
            // Stores that miss the cache fill the processor's queue. This loop needs so few registers
            // that it adds none for spilling them.
            __global const item_t *from = FROM(0, at[2]);
            ROLLED for (long i = at[1]; i < at[1] + run; i++, from += STEP(2))
                *TO(at[0] + STEP_TO(i), 0) = *from;
        } else if (STEP(1) != 0) {
            _Pragma("unroll 4") for (long i = 0; i < run; i++) {
                long start = 0;
                UNROLL for (long k = 0; k < ITEMS; k++) {
                    if (IS_LOOSE || k == 0)
                        start = at[0] + i * STEP(0) + STEP_TO(at[1] + i * STEP(1) + k * GAP(1));
                    COPY(start + k * GAP(0), at[2] + i * STEP(2) + k * GAP(2));
                }
            }
        } else if (!SCATTER || OWNER(offsets[at[1]]) == owner) {
            long starts[ITEMS];
            UNROLL for (long k = 0; k < ITEMS; k++)
                starts[k] = at[0] + k * GAP(0) + STEP_TO(at[1] + k * GAP(1));
            if (ITEMS == 1 && STEP(0) == 1 && STEP(2) == 1) {
                for (long i = 0; i < run; i++)
                    COPY(starts[0] + i, at[2] + i);
            } else {
                _Pragma("unroll 4") for (long i = 0; i < run; i++)
                    UNROLL for (long k = 0; k < ITEMS; k++)
                        COPY(starts[k] + i * STEP(0), at[2] + i * STEP(2) + k * GAP(2));
            }
        }
    })
#else
#if CLAIMING
    __local uint claims[OWN_WORDS], found;
    const uint problems = claim_all(plan, offsets, claims, &found);
    if (get_global_id(0) == 0)
        *findings = problems;
    if (problems & ~REPEATS)
        return;
#define IS_OVERRULED(pick) \
    (METHOD == TABLE && claims[min(PLACE_OF(offsets[pick]), plan.extent - 1)] != (pick) + 1)
#elif CLAIMED
    if (claims[0] & ~REPEATS)
        return;
#define IS_OVERRULED(pick) ((__global const uchar *)claims)[plan.may_be_overruled ? 4 + (pick) : 0]
#else
#define IS_OVERRULED(pick) false
#endif
#define LOAD(k) *(__global const piece_t *)FROM(picked[k], own[k])
    // Groups that have had to claim are few, and share even a short walk.
    const ulong gap = CLAIMING ? get_global_size(0) : WIDTH;
    const ulong start = get_group_id(0) * (CLAIMING ? WIDTH : WIDTH * BATCH) + get_local_id(0);
    for (ulong first = start; first < plan.count; first += get_global_size(0) * BATCH) {
        // All loads of a batch are under way before its first store.
        idx_t picked[BATCH], own[BATCH];
        bool is_stored[BATCH];
        UNROLL for (uint k = 0; k < BATCH; k++) {
            const bool is_there = first + k * gap < plan.count;
            idx_t at[OPERANDS];
            LOCATE(at, 0, plan.walk, RANK, is_there ? first + k * gap : first)
            picked[k] = at[0] + STEP_TO(at[1]);
            own[k] = at[2];
            is_stored[k] = is_there & !IS_OVERRULED(at[1]);
        }
#if BATCH > 1
        piece_t pieces[BATCH];
        UNROLL for (uint k = 0; k < BATCH; k++)
            pieces[k] = LOAD(k);
#endif
        UNROLL for (uint k = 0; k < BATCH; k++)
            if (is_stored[k])
#if BATCH > 1
                *(__global piece_t *)TO(picked[k], own[k]) = pieces[k];
#else
                *(__global piece_t *)TO(picked[k], own[k]) = LOAD(k);
#endif
    }
#endif
#if CHECKS && !SCATTER
    __local uint found;
    is_outside = found_in_group(is_outside, &found);
    if (get_local_id(0) == 0)
        faults[get_group_id(0)] = is_outside;
#endif
}
