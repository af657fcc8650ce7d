// Moves items between a plain array and the places in another that `offsets` picks.
//
// The host defines item_t, SCATTER (0 or 1), and the walk's RANK. For CPUs it adds runs.cl.

#if SCATTER
#define MOVE(picked, own) indexed[picked] = plain[own]
#else
#define MOVE(picked, own) plain[own] = indexed[picked]
#endif

#ifdef EACH_RUN

// Which of `owners` work-items writes the places at an offset. Multiplying spreads them evenly.
#define OWNER(offset) (((ulong)(offset) * 0x9E3779B97F4A7C15UL >> 32) * plan.owners >> 32)

// A work-item takes one chunk in order, so that the last write to a place stays. If places can
// repeat, there is one chunk, whose whole rows may be shared out by their offsets.
KERNEL void transfer(PARAMETERS)
{
    ARRAYS
    const ulong owner = get_group_id(0) % plan.owners;
    ulong position = get_group_id(0) / plan.owners * plan.chunk_length;
    const ulong end = min(position + plan.chunk_length, plan.count);
    EACH_RUN(position, end, {
        const long start = at[0] + offsets[at[1]] * plan.scale;
        if (STEP(1) != 0) {
            _Pragma("unroll 4") for (long i = 0; i < run; i++)
                MOVE(at[0] + i * STEP(0) + offsets[at[1] + i * STEP(1)] * plan.scale, at[2] + i * STEP(2));
        } else if (!SCATTER || OWNER(offsets[at[1]]) == owner) {
            if (STEP(0) == 1 && STEP(2) == 1) {
                for (long i = 0; i < run; i++)
                    MOVE(start + i, at[2] + i);
            } else {
                _Pragma("unroll 4") for (long i = 0; i < run; i++)
                    MOVE(start + i * STEP(0), at[2] + i * STEP(2));
            }
        }
    })
}

#else

KERNEL void transfer(PARAMETERS)
{
    ARRAYS
    const ulong position = get_global_id(0);
    if (position >= plan.count)
        return;
    idx_t at[OPERANDS];
    LOCATE(at, 0, plan.walk, RANK, position)
    const long offset = offsets[at[1]];
    if (offset == LONG_MIN)  // overruled by a later write to the same place
        return;
    MOVE(at[0] + offset * plan.scale, at[2]);
}

#endif
