// Diagonalises a matrix of at most EDGE rows by Jacobi's rotations, from both sides: the same ones
// for a Hermitian matrix, and two for each pair of rows if the values are SINGULAR ones. The vectors
// are products of rotations, and so orthonormal whatever the rank.
//
// Each round pairs off all rows, as in a tournament, so that its rotations can be made together.

#define MOST_SWEEPS 60
#if IS_FIXED
#define SIZE EDGE
#define FIXED UNROLL
#else
#define SIZE ((int)plan.size)
#define FIXED
#endif
#define PLAYERS ((SIZE + 1) & ~1)
#define MOST_PAIRS ((EDGE + 1) / 2)
#define EACH_ELEMENT(i, j) FIXED EACH_CREW(i, 0, SIZE) FIXED EACH_IN_CREW(j, 0, SIZE)

// The rows of a pair. If the size is odd, the first pair has none for `q`.
#define FIND_PAIR(p, q)                                                                           \
    const int p = round + pair - (round + pair >= PLAYERS - 1 ? PLAYERS - 1 : 0);                 \
    const int q = pair == 0 ? PLAYERS - 1 : round - pair + (round < pair ? PLAYERS - 1 : 0);

// A rotation is the matrix with the rows (c, s) and (-conj(s), conj(c)). This multiplies the row
// (x, y) by it.
#define ROTATE(x, y, c, s)                                                                        \
    {                                                                                             \
        const value_t old_x = x, old_y = y;                                                       \
        x = one_times(old_x, c) - one_times(old_y, one_conjugate(s));                             \
        y = one_times(old_x, s) + one_times(old_y, one_conjugate(c));                             \
    }

// Finds the least rotation that diagonalises the Hermitian matrix with `off` above its diagonal, on
// which the second element is `gap` greater than the first. Returns how much the second grows.
HELPER real_t hermitian_rotation(real_t gap, value_t off, value_t *c, value_t *s)
{
    const real_t square = squared_size(off);
    const real_t root = sqrt(gap * gap + 4 * square);
    // The tangent, over the size of `off`.
    const real_t slope = square < EPSILON * EPSILON * EPSILON * EPSILON / 4
        ? 0 : 2 / (gap < 0 ? gap - root : gap + root);
    const real_t cosine = 1 / sqrt(1 + slope * slope * square);
    *c = from_real(cosine), *s = off * (slope * cosine);
    return slope * square;
}

KERNEL void jacobi(PARAMETERS)
{
    ARRAYS
    SHARED value_t a[EDGE][EDGE + 1], v[EDGE][EDGE + 1];
#if SINGULAR
    SHARED value_t u[EDGE][EDGE + 1];
#endif
    // For each pair: c and s of the right rotation, those of the left, and the new diagonal.
    SHARED value_t found[MOST_PAIRS][6];
    // The last round, counting through the sweeps, in which each pair was rotated.
    SHARED int last_turn[MOST_PAIRS];
    ROOM_TO_MERGE(real_t, sizes)
    LEAVE_IF_SPARE
    GO_TO(stack, THIS_MATRIX)
    GO_TO(left, THIS_MATRIX)
    GO_TO(right, THIS_MATRIX)

    real_t largest = 0;
    EACH_ELEMENT(i, j) {
        const bool is_mirrored = !SINGULAR && j > i;
        value_t x = AT(stack, is_mirrored ? j : i, is_mirrored ? i : j);
        x = is_mirrored != (bool)plan.conjugates ? one_conjugate(x) : x;
        a[i][j] = x = !SINGULAR && i == j ? from_real(real_part(x)) : x;
        largest = fmax(largest, magnitude(x));
    }
    MERGE_IN_TEAM(largest, sizes, fmax)
    const int power = balancing_power(largest);
    EACH_ELEMENT(i, j) {
        a[i][j] = largest < INFINITY ? a[i][j] * power_of_two(power) : from_real(0);
        v[i][j] = from_real(i == j);
#if SINGULAR
        u[i][j] = from_real(i == j);
#endif
    }
    FIXED EACH_IN_TEAM(pair, 0, PLAYERS / 2)
        last_turn[pair] = -1;

    bool has_turned = true;
    for (int sweep = 0; has_turned && sweep < MOST_SWEEPS; sweep++) {
        FIXED for (int round = 0; round < PLAYERS - 1; round++) {
            const int turn = sweep * PLAYERS + round;
            SYNC
            FIXED EACH_IN_TEAM(pair, SIZE & 1, PLAYERS / 2) {
                FIND_PAIR(p, q)
                value_t pp = a[p][p], pq = a[p][q], qp = SINGULAR ? a[q][p] : pq, qq = a[q][q];
                // Small diagonal elements keep their own accuracy, down to a floor.
                const real_t off = fmax(magnitude(pq), magnitude(qp));
                if (off <= EPSILON * EPSILON
                    || off * off <= EPSILON * EPSILON / 4 * magnitude(pp) * magnitude(qq))
                    continue;
                value_t c, s;
#if SINGULAR
                // The right rotation makes the columns orthogonal, and the left one takes the
                // longer column to its axis.
                const real_t size = fmax(off, fmax(magnitude(pp), magnitude(qq))), scale = 1 / size;
                pp *= scale, pq *= scale, qp *= scale, qq *= scale;
                const real_t gap =
                    squared_size(pq) + squared_size(qq) - (squared_size(pp) + squared_size(qp));
                const value_t overlap = one_times(one_conjugate(pp), pq) + one_times(one_conjugate(qp), qq);
                hermitian_rotation(gap, overlap, &c, &s);
                ROTATE(pp, pq, c, s)
                ROTATE(qp, qq, c, s)
                const real_t first = squared_size(pp) + squared_size(qp);
                const real_t second = squared_size(pq) + squared_size(qq);
                const real_t length = sqrt(fmax(first, second));
                found[pair][2] = (first >= second ? pp : one_conjugate(qq)) / length;
                found[pair][3] = (first >= second ? -one_conjugate(qp) : pq) / length;
#else
                const real_t shift = hermitian_rotation(real_part(qq - pp), pq, &c, &s);
                found[pair][2] = c, found[pair][3] = s;
                found[pair][4] = pp - from_real(shift), found[pair][5] = qq + from_real(shift);
#endif
                found[pair][0] = c, found[pair][1] = s;
                last_turn[pair] = turn;
            }
            SYNC
            FIXED EACH_CREW(pair, SIZE & 1, PLAYERS / 2) {
                FIND_PAIR(p, q)
                if (last_turn[pair] != turn)
                    continue;
                const value_t c = found[pair][0], s = found[pair][1];
                const value_t left_c = found[pair][2], left_s = found[pair][3];
                FIXED EACH_IN_CREW(k, 0, SIZE) {
                    ROTATE(a[p][k], a[q][k], one_conjugate(left_c), one_conjugate(left_s))
                    // The vectors are kept as rows.
                    ROTATE(v[p][k], v[q][k], c, s)
#if SINGULAR
                    ROTATE(u[p][k], u[q][k], left_c, left_s)
#endif
                }
            }
            SYNC
            FIXED EACH_CREW(pair, SIZE & 1, PLAYERS / 2) {
                FIND_PAIR(p, q)
                if (last_turn[pair] != turn)
                    continue;
                const value_t c = found[pair][0], s = found[pair][1];
                FIXED EACH_IN_CREW(k, 0, SIZE) {
                    value_t x = a[k][p], y = a[k][q];
                    ROTATE(x, y, c, s)
                    a[k][p] = k == q ? from_real(0) : k == p && !SINGULAR ? found[pair][4] : x;
                    a[k][q] = k == p ? from_real(0) : k == q && !SINGULAR ? found[pair][5] : y;
                }
            }
        }
        SYNC
        has_turned = false;
        FIXED for (int pair = 0; pair < PLAYERS / 2; pair++)
            has_turned |= last_turn[pair] >= sweep * PLAYERS;
    }
    if (ITEM == 0 && (has_turned || largest == INFINITY))
        RAISE_FAULT

    // The spare column of `a` takes the keys, which are sorted by counting the smaller ones.
    FIXED EACH_IN_TEAM(i, 0, SIZE) {
#if SINGULAR
        const int own = balancing_power(magnitude(a[i][i]));
        const value_t near_one = a[i][i] * power_of_two(own);
        const real_t size = COMPLEX ? sqrt(squared_size(near_one)) : fabs(real_part(near_one));
        a[i][i] = size == 0 ? from_real(1) : quotient(near_one, from_real(size));
        a[i][EDGE] = from_real(-size * power_of_two(-own));
#else
        a[i][EDGE] = a[i][i];
#endif
    }
    SYNC
    FIXED EACH_CREW(i, 0, SIZE) {
        const real_t key = real_part(a[i][EDGE]);
        int place = 0;
        FIXED for (int k = 0; k < SIZE; k++)
            place += real_part(a[k][EDGE]) < key || (real_part(a[k][EDGE]) == key && k < i);
        if (MEMBER == 0)
            values[THIS_MATRIX * SIZE + place] = (SINGULAR ? fabs(key) : key) * power_of_two(-power);
        FIXED EACH_IN_CREW(k, 0, SIZE) {
            if (plan.has_right)
                AT(right, k, place) = v[i][k];
#if SINGULAR
            if (plan.has_left)
                AT(left, k, place) = one_times(u[i][k], a[i][i]);
#endif
        }
    }
}
