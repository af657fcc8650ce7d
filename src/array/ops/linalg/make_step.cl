// Brings one row up to date, and makes the reflector that leaves it one element from `start` on.

#define VECTOR(name) (&AT(vectors, (long)plan.name, 0))

KERNEL void make_step(PARAMETERS)
{
    ARRAYS
    ROOM_FOR_REFLECTORS
    LEAVE_IF_SPARE
    const int size = plan.size, step = plan.step, row = plan.row, start = plan.start;
    GO_TO(vectors, THIS_MATRIX)
    GO_TO(taus, THIS_MATRIX)
    GO_TO(core, THIS_MATRIX)
    GO_TO(matrices, THIS_MATRIX)
    __global value_t *v = VECTOR(step), *last_v = VECTOR(last_v), *last_w = VECTOR(last_w);
    __global const value_t *own = &AT(matrices, row, 0), *older_v = VECTOR(older_v);

    // With this correction, the reflector's two sides add up to two updates of rank one.
    const int corrected = plan.is_hermitian && step > 0 ? size : 0;
    value_t overlap = inner_product(last_v, last_w, TEAM_SHARE(row, corrected));
    MERGE_IN_TEAM(overlap, sums, ADD)
    overlap = one_times(one_conjugate(AT(taus, max(step - 1, 0), 0)), overlap) / 2;
    subtract_multiple(last_w, overlap, last_v, TEAM_SHARE(row, corrected));
    SYNC

    const value_t older = one_conjugate(VECTOR(older_w)[row]), last = one_conjugate(last_v[row]);
#define UPDATE(k)                                                                                 \
    k##_store(v + i, k##_conjugate(k##_load(own + i)) - k##_times(k##_of(older), k##_load(older_v + i)) \
                         - k##_times(k##_of(last), k##_load(last_w + i)));
    {
        int i = start + LANE;
        const int to = size, step = TEAM;
        ALONG(UPDATE)
    }
    if (LANE == 0 && plan.is_hermitian)
        AT(core, 2 * row, 0) = real_part(own[row]) - 2 * real_part(one_times(last, last_w[row]));
    if (start == size)
        return;
    SYNC

    value_t tau;
    real_t head;
    MAKE_REFLECTOR(v, v, start, size, tau, head)
    if (LANE == 0)
        AT(taus, step, 0) = tau, AT(core, row + start, 0) = head;
}
