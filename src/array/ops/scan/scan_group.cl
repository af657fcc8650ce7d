// A prefix scan across one work-group. Needs value_t, combine() and IDENTITY.

// combine(), for operands that may stand for no elements. By default those are the identity. For an
// operation that has none the host defines these, along with whatever combine() needs in scope.
#ifndef JOIN
#define JOIN(has_a, a, has_b, b) combine(a, b)
#define JOIN_PARAMETERS
#define JOIN_ARGUMENTS
#endif

#define TEAM (WIDTH < 16 ? WIDTH : 16)
#define TEAMS (WIDTH / TEAM)

// Returns the combined values of all earlier work-items, and puts that of the whole group in
// `total`. `runs` holds WIDTH values and `teams` TEAMS; a barrier must pass before they are reused.
#define scan_group(value, total, runs, teams) scan_busy(JOIN_ARGUMENTS WIDTH, value, total, runs, teams)

// The same where only the first `busy` work-items have elements.
HELPER value_t scan_busy(JOIN_PARAMETERS uint busy, value_t value, value_t *total,
                         __local value_t *runs, __local value_t *teams)
{
    const uint id = get_local_id(0), team = id / TEAM;
    // Rotating each team's slots spreads the leaders' accesses over the banks.
    const uint slot = team * TEAM + (id + team) % TEAM;
    runs[slot] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < TEAMS) {
        value_t members[TEAM], sum = IDENTITY;
        UNROLL for (uint i = 0; i < TEAM; i++)
            members[i] = runs[id * TEAM + (i + id) % TEAM];
        UNROLL for (uint i = 0; i < TEAM; i++) {
            runs[id * TEAM + (i + id) % TEAM] = sum;
            sum = JOIN(i > 0, sum, id * TEAM + i < busy, members[i]);
        }
        teams[id] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    value_t before = IDENTITY, sum = IDENTITY;
    UNROLL for (uint i = 0; i < TEAMS; i++) {
        if (i == team)
            before = sum;
        sum = JOIN(i > 0, sum, i * TEAM < busy, teams[i]);
    }
    *total = sum;
    return JOIN(team > 0, before, id % TEAM > 0 && id < busy, runs[slot]);
}
