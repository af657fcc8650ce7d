// Each pick of an assignment claims its place, one of `plan.extent`, by the method `plan.method`.
//
// The host defines the elements `index` and `position`, the methods BITS, TABLE and HASHED_TABLE, and
// the findings. It adds faults.cl. `claims` starts as zeros, and holds a word of
// findings, a byte for each pick that tells whether a later one overrules it, and the bits or the table.

HELPER ulong place_of(const plan_t plan, __global const index_t *indices, ulong pick)
{
    const index_t given = indices[(long)pick * plan.step];
    return plan.has_positions ? POSITION_OF(given) : (ulong)given + plan.below;
}

KERNEL void claim(PARAMETERS)
{
    ARRAYS
    __global uchar *overruled = (__global uchar *)(claims + 1);
    __global uint *table = claims + plan.table_start;
    __local uint found;
    uint findings = 0;
    bool has_met_repeat = false;
    // The last picks go first, so that few entries change hands.
    for (ulong back = get_global_id(0); back < plan.count; back += get_global_size(0)) {
        const uint pick = plan.count - 1 - back;
        const ulong place = place_of(plan, indices, pick);
        if (place >= plan.extent) {
            findings = OUTSIDE;
            break;
        }
        if (plan.has_positions)
            positions[pick] = place;
        if (plan.method == BITS) {
            const uint bit = 1u << place % 32;
            if (atomic_or(table + place / 32, bit) & bit) {
                findings = UNSUITED;
                break;
            }
        } else if (plan.method == TABLE || plan.method == HASHED_TABLE) {
            // An entry is one more than the latest pick of a place. At least half of a hashed
            // table stays empty, so the search for an entry ends.
            const bool is_hashed = plan.method == HASHED_TABLE;
            ulong mixed = place * 0x9E3779B97F4A7C15UL;
            mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15UL;
            ulong entry = is_hashed ? (mixed >> 32) * plan.entries >> 32 : place;
            uint holder;
            for (;; entry = entry + 1 < plan.entries ? entry + 1 : 0) {
                holder = 0;
#if HAS_WARPS && PTX
                // Many atomic operations on one word take turns, and loads do not.
                if (has_met_repeat)
                    holder = ((volatile __global uint *)table)[entry];
#endif
                if (holder == 0)
                    holder = atomic_cmpxchg(table + entry, 0, pick + 1);
                if (holder == 0 || !is_hashed || place_of(plan, indices, holder - 1) == place)
                    break;
            }
            if (holder != 0) {
                has_met_repeat = true;
                if (holder <= pick)
                    holder = atomic_max(table + entry, pick + 1);
                overruled[min(holder - 1, pick)] = 1;
            }
        }
    }
    findings = found_in_group(findings | (has_met_repeat ? REPEATS : 0), &found);
    if (get_local_id(0) == 0 && findings)
        atomic_or(claims, findings);
}
