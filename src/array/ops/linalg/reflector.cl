// Householder's reflector H = I - tau v v^H, for which H^H x is a real multiple of the first unit
// vector. Its sign is LAPACK's.

#define ROOM_FOR_REFLECTORS ROOM_TO_MERGE(real_t, sizes) ROOM_TO_MERGE(value_t, sums)

// Sets `tau` and the multiple `head`, given the first element of x and the sum of the squares of the
// `rest`, after those were scaled by 2^power. Returns what takes them, so scaled, to v.
HELPER value_t reflector_of(value_t first, real_t rest, int power, value_t *tau, real_t *head)
{
    const value_t alpha = first * power_of_two(power);
    const bool is_done = rest == 0 && imaginary_part(alpha) == 0;
    const real_t length = sqrt(squared_size(alpha) + rest);
    const real_t beta = signbit(real_part(alpha)) ? length : -length;
    const value_t difference = alpha - from_real(beta);
    *tau = is_done ? from_real(0) : -difference / beta;
    *head = is_done ? real_part(first) : beta * power_of_two(-power);
    return is_done ? from_real(0) : quotient(from_real(1), difference);
}

// Has the team set v, from `start` up to `end`, for the same part of x, which may be v. The first
// element of v is one. Each work-item gets `tau`, and the multiple in `head`.
//
// Everything is computed near one, so that no square overflows or vanishes.
#define MAKE_REFLECTOR(v, x, start, end, tau, head)                                               \
    {                                                                                             \
        const value_t first = x[start];                                                           \
        real_t largest = fmax(magnitude(first), largest_part(x, TEAM_SHARE(start + 1, end)));     \
        MERGE_IN_TEAM(largest, sizes, fmax)                                                       \
        const int power = balancing_power(largest);                                               \
        set_to_multiple(v, from_real(power_of_two(power)), x, TEAM_SHARE(start + 1, end));        \
        real_t rest = real_part(inner_product(v, v, TEAM_SHARE(start + 1, end)));                 \
        MERGE_IN_TEAM(rest, sizes, ADD)                                                           \
        const value_t factor = reflector_of(first, rest, power, &tau, &head);                     \
        set_to_multiple(v, factor, v, TEAM_SHARE(start + 1, end));                                \
        if (ITEM == 0)                                                                            \
            v[start] = from_real(1);                                                              \
        SYNC                                                                                      \
    }
