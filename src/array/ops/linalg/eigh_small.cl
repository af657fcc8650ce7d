// The eigenvalues and vectors of a small Hermitian matrix. Reflectors make it tridiagonal, and the QR
// iteration then makes that diagonal. Each work-item has a row of the matrix and one of the vectors.
//
// In the iteration each work-item has its own copy of the tridiagonal matrix, so that none has to wait.

// Wilkinson's shift needs about two for each value.
#define MOST_TURNS (30 * COLUMNS)
#define A(j) work.matrix[j][ITEM]
#define Z(j) z[j][ITEM]
// An element of the diagonal, and the one below it.
#define CORE(j) work.core[j][ITEM]

// A bit for the row `j`, if the `link` below it is too small to matter. The matrix is near one.
HELPER uint split_at(int j, real_t above, real_t link, real_t below)
{
    return (uint)(fabs(link) <= fmax(EPSILON * EPSILON, EPSILON / 4 * (fabs(above) + fabs(below)))) << j;
}

KERNEL void eigh_small(PARAMETERS)
{
    ARRAYS
    ROOM_FOR_REFLECTORS
    SHARED union {
        value_t matrix[COLUMNS][TEAM];
        pair_t core[COLUMNS][TEAM];
    } work;
    SHARED value_t z[COLUMNS][TEAM + 1], v[TEAM], w[TEAM], firsts[CREWS];
    SHARED pair_t found[TEAM];
    const int size = plan.size, own = min(MEMBER, size - 1), crew = ITEM - MEMBER;
    // Spare crews repeat the last matrix.
    const ulong wanted = get_global_id(0) / CREW, matrix = min(wanted, plan.count - 1);
    GO_TO(stack, matrix)
    GO_TO(right, matrix)

    real_t largest = 0;
    _Pragma("unroll 8") for (int j = 0; j < size; j++) {
        value_t x = AT(stack, max(own, j), min(own, j));
        x = (j > own) != (bool)plan.conjugates ? one_conjugate(x) : x;
        A(j) = x = j == own ? from_real(real_part(x)) : x;
        largest = fmax(largest, magnitude(x));
    }
    MERGE_IN_CREW(largest, sizes, fmax)
    const int power = balancing_power(largest);
    for (int j = 0; j < size; j++) {
        A(j) = largest < INFINITY && MEMBER < size ? A(j) * power_of_two(power) : from_real(0);
        Z(j) = from_real(j == own);
    }

    real_t own_link = 0;
    for (int k = 0; k + 1 < size; k++) {
        const value_t x = MEMBER > k ? A(k) : from_real(0);
        if (MEMBER == k + 1)
            firsts[OWN_CREW] = x;
        real_t longest = magnitude(x), head;
        MERGE_IN_CREW(longest, sizes, fmax)
        const int own_power = balancing_power(longest);
        const value_t near_one = MEMBER > k + 1 ? x * power_of_two(own_power) : from_real(0);
        real_t rest = squared_size(near_one);
        MERGE_IN_CREW(rest, sizes, ADD)
        SYNC
        value_t tau, own_w = 0, overlap = 0;
        const value_t factor = reflector_of(firsts[OWN_CREW], rest, own_power, &tau, &head);
        const value_t own_v = v[ITEM] = MEMBER == k + 1 ? from_real(1) : one_times(factor, near_one);
        own_link = MEMBER == k ? head : own_link;
        SYNC
        _Pragma("unroll 4") for (int j = k + 1; j < size; j++)
            own_w += one_times(A(j), v[crew + j]), overlap += one_times(Z(j), v[crew + j]);
        own_w = one_times(tau, own_w), overlap = one_times(tau, overlap);
        value_t correction = one_times(one_conjugate(own_v), own_w);
        MERGE_IN_CREW(correction, sums, ADD)
        w[ITEM] = own_w -= one_times(one_times(one_conjugate(tau), correction) / 2, own_v);
        SYNC
        _Pragma("unroll 4") for (int j = k + 1; j < size; j++) {
            const value_t of_v = one_conjugate(v[crew + j]), of_w = one_conjugate(w[crew + j]);
            A(j) -= one_times(own_w, of_v) + one_times(own_v, of_w);
            Z(j) -= one_times(overlap, of_v);
        }
    }
    found[ITEM] = (pair_t)(real_part(A(own)), own_link);
    SYNC
    uint splits = 0;
    for (int j = 0; j < size; j++) {
        const pair_t pair = CORE(j) = found[crew + j];
        splits |= split_at(j, pair.x, pair.y, found[crew + min(j + 1, size - 1)].x);
    }

    const uint all_rows = UINT_MAX >> (32 - size);
    for (int turn = 0; turn < MOST_TURNS && splits != all_rows; turn++) {
        // The last block that is not diagonal yet, and the eigenvalue of its last corner.
        const int last = 32 - clz(all_rows & ~splits), first = 32 - clz(splits & ((1u << (last - 1)) - 1));
        const real_t end = CORE(last).x, half_gap = (CORE(last - 1).x - end) / 2;
        const real_t square = CORE(last - 1).y * CORE(last - 1).y;
        const real_t shift = end - square / (half_gap + copysign(sqrt(half_gap * half_gap + square), half_gap));

        pair_t next = CORE(first);
        real_t c = 1, s = 0, pivot = next.x - shift, shifted = pivot, above = 0;
        value_t carried = Z(first);
        for (int j = first; j < last; j++) {
            const real_t link = next.y, length_squared = pivot * pivot + link * link;
            const real_t scale = rsqrt(length_squared), new_link = s * (length_squared * scale);
            const real_t beside = c * link, old_shifted = shifted;
            const value_t other = Z(j + 1);
            next = CORE(j + 1);
            c = pivot * scale, s = link * scale;
            pivot = c * (next.x - shift) - s * beside, shifted = c * pivot;
            const real_t diagonal = old_shifted + (next.x - shifted);
            if (j > first) {
                CORE(j - 1) = (pair_t)(above, new_link);
                splits |= split_at(j - 1, above, new_link, diagonal);
            }
            above = diagonal;
            Z(j) = c * carried + s * other, carried = c * other - s * carried;
        }
        Z(last) = carried;
        CORE(last - 1) = (pair_t)(above, s * pivot), CORE(last) = (pair_t)(shifted + shift, 0);
        splits |= split_at(last - 1, above, s * pivot, shifted + shift);
    }
    SYNC
    if (MEMBER >= size || wanted > matrix)
        return;
    if (MEMBER == 0 && (splits != all_rows || largest == INFINITY))
        RAISE_FAULT

    // The values are sorted by counting the smaller ones.
    const real_t value = CORE(own).x;
    int place = 0;
    for (int j = 0; j < size; j++)
        place += (CORE(j).x < value) | ((CORE(j).x == value) & (j < own));
    values[matrix * size + place] = value * power_of_two(-power);
    for (int i = 0; i < (plan.has_right ? size : 0); i++)
        AT(right, i, place) = z[own][crew + i];
}
