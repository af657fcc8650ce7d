// The claims of all the picks of an assignment, in the local memory of one work-group.
//
// The host defines what transfer.cl needs, OWN_WORDS, the findings, and METHOD as one of the four names
// below.

#define NONE 0
#define TABLE 1
#define BITS 2
#define SET 3

#if CHECKS
#define PLACE_OF(given) POSITION_OF(given)
#else
#define PLACE_OF(given) ((ulong)(given) + plan.below)
#endif

// Tells whether the place has been claimed before. A table's entry is one more than its latest pick.
HELPER bool claim(__local uint *claims, uint pick, uint place)
{
#if METHOD == TABLE
    return atomic_max(claims + place, pick + 1) != 0;
#elif METHOD == BITS
    return atomic_or(claims + place / 32, 1u << place % 32) >> place % 32 & 1;
#elif METHOD == SET
    // At least half of the entries stay empty, so the search ends.
    uint mixed = place * 0x9E3779B9u, holder;
    mixed = (mixed ^ mixed >> 15) * 0x9E3779B9u;
    for (uint entry = mul_hi(mixed, (uint)OWN_WORDS);; entry = entry + 1 < OWN_WORDS ? entry + 1 : 0) {
        holder = atomic_cmpxchg(claims + entry, 0, place + 1);
        if (holder == 0 || holder == place + 1)
            break;
    }
    return holder != 0;
#endif
    return false;
}

// Gives the findings. All work-items must call it.
HELPER uint claim_all(const plan_t plan, __global const offset_t *offsets, __local uint *claims,
                      __local uint *found)
{
    const uint picks = plan.picks;
    for (uint word = get_local_id(0); word < plan.words; word += WIDTH)
        claims[word] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint findings = 0;
    for (uint first = get_local_id(0); first < picks; first += BATCH * WIDTH) {
        offset_t given[BATCH];
        UNROLL for (uint k = 0; k < BATCH; k++)
            given[k] = offsets[min(first + k * WIDTH, picks - 1)];
        UNROLL for (uint k = 0; k < BATCH; k++) {
            const ulong place = PLACE_OF(given[k]);
            if (place >= plan.extent)
                findings |= OUTSIDE;
            else if (first + k * WIDTH < picks)
                findings |= claim(claims, first + k * WIDTH, place) ? (METHOD == TABLE ? REPEATS : UNSUITED) : 0;
        }
    }
    return found_in_group(findings, found);
}
