// Each pick of an assignment claims its place, one of `plan.extent`, by the method `plan.method`.
//
// The host defines the elements `index` and `position`, BATCH, the methods BITS, TABLE and
// HASHED_TABLE, the findings OUTSIDE and REPEATS, and the SPACE that the claims are in. It adds
// faults.cl. The claims start as zeros, and hold a word of findings, a byte for each pick that tells
// whether a later one overrules it, and the bits or the table.

HELPER ulong place_of(const plan_t plan, __global const index_t *indices, uint pick)
{
    const index_t given = indices[(long)pick * plan.step];
    return plan.are_offsets ? (ulong)given + plan.below : POSITION_OF(given);
}

// An entry is one more than the latest pick of a place. At least half of a hashed table stays
// empty, so the search for an entry ends.
HELPER void enter(const plan_t plan, SPACE uint *claims, __global const index_t *indices,
                  uint pick, ulong place, bool *has_met_repeat)
{
    SPACE uint *table = claims + plan.table_start;
    const bool is_hashed = plan.method == HASHED_TABLE;
    ulong mixed = place * 0x9E3779B97F4A7C15UL;
    mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15UL;
    ulong entry = is_hashed ? (mixed >> 32) * plan.entries >> 32 : place;
    uint holder;
    for (;; entry = entry + 1 < plan.entries ? entry + 1 : 0) {
        holder = 0;
#if HAS_WARPS && PTX
        // Many atomic operations on one word take turns, and loads do not.
        if (*has_met_repeat)
            holder = ((volatile SPACE uint *)table)[entry];
#endif
        if (holder == 0)
            holder = atomic_cmpxchg(table + entry, 0, pick + 1);
        if (holder == 0 || !is_hashed || place_of(plan, indices, holder - 1) == place)
            break;
    }
    if (holder != 0) {
        *has_met_repeat = true;
        if (holder <= pick)
            holder = atomic_max(table + entry, pick + 1);
        ((SPACE uchar *)(claims + 1))[min(holder - 1, pick)] = 1;
    }
}

// Makes the claims of the work-item `id`, of `crew` that share the picks. The last picks go first,
// so that few entries change hands. With KEEPS_POSITIONS, their places go to `positions`.
HELPER void claim_places(const plan_t plan, SPACE uint *claims, __global const index_t *indices,
#ifdef KEEPS_POSITIONS
                         __global position_t *positions,
#endif
                         uint id, uint crew)
{
    bool has_met_repeat = false;
    uint findings = 0;
    for (int first = (int)plan.picks - 1 - (int)id; first >= 0 && !findings; first -= BATCH * crew) {
        ulong places[BATCH];
        uint clashes[BATCH];
#define PICK (first - (int)(k * crew))
#define IS_INSIDE (PICK >= 0 && places[k] < plan.extent)
        UNROLL for (uint k = 0; k < BATCH; k++)
            places[k] = place_of(plan, indices, PICK >= 0 ? PICK : first);
        UNROLL for (uint k = 0; k < BATCH; k++) {
#ifdef KEEPS_POSITIONS
            if (IS_INSIDE)
                positions[PICK] = places[k];
#endif
            clashes[k] = 0;
            if (IS_INSIDE && plan.method == BITS)
                clashes[k] = atomic_or(claims + 1 + places[k] / 32, 1u << places[k] % 32);
        }
        UNROLL for (uint k = 0; k < BATCH; k++) {
            findings |= places[k] < plan.extent ? (clashes[k] >> places[k] % 32 & 1) * REPEATS : OUTSIDE;
            if (IS_INSIDE && (plan.method == TABLE || plan.method == HASHED_TABLE))
                enter(plan, claims, indices, PICK, places[k], &has_met_repeat);
        }
    }
    if (findings)
        atomic_or(claims, findings);
}
