// Brings one row up to date, and makes the reflector that leaves it one element from `start` on.

KERNEL void make_step(PARAMETERS)
{
    ARRAYS
    ROOM_FOR_REFLECTORS
    LEAVE_IF_SPARE
    const int step = plan.first_step;
    FIND_STEP(THIS_MATRIX)
    __global const value_t *own = LINE(stack, row);
    FIND_CORRECTION(correction)
    subtract_multiple(last_w, correction, last_v, TEAM_SHARE(row, corrected));
    SYNC

    const value_t older = one_conjugate(older_w[row]), last = one_conjugate(last_v[row]);
#define UPDATE(k)                                                                                 \
    k##_store(new_v + i, k##_conjugate(k##_load(own + i)) - k##_times(k##_of(older), k##_load(older_v + i)) \
                             - k##_times(k##_of(last), k##_load(last_w + i)));
    {
        int i = start + ITEM;
        const int to = size, step = TEAM;
        ALONG(UPDATE)
    }
    if (ITEM == 0 && is_hermitian)
        own_core[2 * row] = real_part(own[row]) - 2 * real_part(one_times(last, last_w[row]));
    if (start == size)
        return;
    SYNC

    value_t tau;
    real_t head;
    MAKE_REFLECTOR(new_v, new_v, start, size, tau, head)
    if (ITEM == 0)
        own_taus[step] = tau, own_core[row + start] = head;
}
