// Does the work of `make_step.cl` and `sweep.cl` together, for rows of at most LONGEST elements. Each
// team makes the reflector for itself, in local memory, and sweeps its own rows. A team that has a
// whole matrix can go on to further steps.
//
// A crew fetches ALONG_ROW elements for each work-item from each of ROWS rows at once.

#define EACH_ROW(r) UNROLL for (int r = 0; r < ROWS; r++)
#define EACH_FETCHED(k) UNROLL for (int k = 0; k < ALONG_ROW; k++)

KERNEL void whole_steps(PARAMETERS)
{
    ARRAYS
    ROOM_FOR_REFLECTORS
    // They begin at the column `start`.
    SHARED value_t v[LONGEST], w[LONGEST];
    const ulong matrix = get_group_id(0) / plan.groups;
    const int group = get_group_id(0) - matrix * plan.groups;

    for (int step = plan.first_step; step < (int)plan.end_step; step++) {
        FIND_STEP(matrix)
        const int length = size - start;
        __global const value_t *own = LINE(stack, row);
        const value_t last = one_conjugate(last_v[row]), uncorrected = older_w[row], corner = own[row];
        FIND_CORRECTION(correction)
        // A matrix that is not Hermitian has no correction.
        const value_t older = one_conjugate(uncorrected - one_times(correction, one_conjugate(last)));
        real_t largest = 0;
        _Pragma("unroll 4") EACH_IN_TEAM(i, 0, length) {
            const value_t own_w = last_w[start + i] - one_times(correction, last_v[start + i]);
            const value_t x = one_conjugate(own[start + i]) - one_times(older, older_v[start + i])
                - one_times(last, own_w);
            v[i] = x, w[i] = one_conjugate(own_w), largest = fmax(largest, magnitude(x));
        }
        if (ITEM == 0 && group == 0 && is_hermitian)
            own_core[2 * row] = real_part(corner) - 2 * real_part(one_times(last, one_conjugate(older)));

        MERGE_IN_TEAM(largest, sizes, fmax)
        const value_t first = v[0];
        const int power = balancing_power(largest);
        real_t rest = 0, head;
        EACH_IN_TEAM(i, 1, length)
            rest += squared_size(v[i] * power_of_two(power));
        MERGE_IN_TEAM(rest, sizes, ADD)
        value_t tau;
        const value_t factor = reflector_of(first, rest, power, &tau, &head);
        EACH_IN_TEAM(i, 0, length) {
            v[i] = i == 0 ? from_real(1) : one_times(factor, v[i] * power_of_two(power));
            if (group == 0)
                new_v[start + i] = v[i];
        }
        if (ITEM == 0 && group == 0 && length > 0)
            own_taus[step] = tau, own_core[row + start] = head;
        SYNC

        for (int top = row + 1 + group * CREWS * ROWS; top < size; top += (int)plan.groups * CREWS * ROWS) {
            __global value_t *lines[ROWS];
            value_t of_older[ROWS], of_last[ROWS], products[ROWS];
#define OWN_ROW(r) (top + OWN_CREW + (r) * CREWS)
            EACH_ROW(r) {
                // A spare crew reads the reflector's row, which nobody writes.
                const int i = OWN_ROW(r) < size ? OWN_ROW(r) : row;
                lines[r] = LINE(stack, i) + start, products[r] = 0;
                of_last[r] = last_v[i], of_older[r] = older_w[i] - one_times(correction, of_last[r]);
            }
            for (int left = MEMBER; left < length; left += CREW * ALONG_ROW) {
                value_t a[ROWS][ALONG_ROW], older_part[ALONG_ROW];
                EACH_FETCHED(k) {
                    const int j = left + k * CREW < length ? left + k * CREW : left;
                    older_part[k] = one_conjugate(older_v[start + j]);
                    EACH_ROW(r) a[r][k] = lines[r][j];
                }
                EACH_FETCHED(k) {
                    const bool is_inside = left + k * CREW < length;
                    const int j = is_inside ? left + k * CREW : left;
                    const value_t own_w = w[j], own_v = is_inside ? v[j] : from_real(0);
                    EACH_ROW(r) {
                        const value_t x =
                            a[r][k] - one_times(of_older[r], older_part[k]) - one_times(of_last[r], own_w);
                        products[r] += one_times(x, own_v);
                        if (is_inside && OWN_ROW(r) < size)
                            lines[r][j] = x;
                    }
                }
            }
            EACH_ROW(r) MERGE_IN_CREW(products[r], sums, ADD)
            EACH_ROW(r) {
                if (MEMBER == 0 && OWN_ROW(r) < size)
                    new_w[OWN_ROW(r)] = one_times(tau, products[r]);
            }
        }
        SYNC
    }
}
