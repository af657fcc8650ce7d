// Functions of vectors of doubles, for CPUs. The host defines doubles_t, longs_t, as_doubles and as_longs.

// The second term makes up for what the sum rounded away.
static inline doubles_t logarithm_of_one_plus_doubles(doubles_t x)
{
    const doubles_t sum = 1 + x, plain = log(sum);
    return sum == 1 ? x : isfinite(plain) ? plain + (x - (sum - 1)) / sum : plain;
}

// PoCL's power is wrong for large and small bases, and that of single numbers takes twenty times as long.
//
// A `high` and a `low` part stand for their exact sum, which gives the logarithm the extra bits that a
// large exponent needs. The error is below one unit of the last place, and exact powers come out exactly.

// Adds a term to the pair. It must not be larger than `high`, unless that is zero.
#define ADD_TO_PAIR(term)                                                                         \
    {                                                                                             \
        const doubles_t added = (term), sum = high + added;                                       \
        low += added - (sum - high), high = sum;                                                  \
    }
#define LN2_HIGH 0x1.62e42fee00000p-1
#define LN2_LOW 0x1.a39ef35793c76p-33
// Adding this leaves the nearest integer in the lowest bits.
#define ROUNDER 0x1.8p52

// The power of positive, normal bases. It is NaN where the result is not far inside the normal range.
static inline __attribute__((always_inline)) doubles_t ordinary_power(doubles_t base, doubles_t exponent)
{
    // base = 2^twos * near_one, and log(near_one) = 2 atanh(s).
    const longs_t whole = (as_longs(base) - as_long(M_SQRT1_2)) >> 52;
    const doubles_t near_one = as_doubles(as_longs(base) - (whole << 52));
    const doubles_t twos = as_doubles(whole + as_long(ROUNDER)) - ROUNDER;
    const doubles_t above = near_one + 1, inverse = 1 / above, s = (near_one - 1) * inverse;
    const doubles_t s_low = (fma(-s, above, near_one - 1) - s * (near_one - (above - 1))) * inverse;
    const doubles_t square = s * s, cube = square * s, two_thirds = 2.0 / 3;
    const doubles_t cube_low = fma(square, s, -cube) + fma(s, s, -square) * s;
    const doubles_t second = cube * two_thirds;
    doubles_t series = 0;
    _Pragma("unroll") for (int odd = 27; odd > 3; odd -= 2)
        series = fma(series, square, (doubles_t)(2.0 / odd));
    doubles_t high = twos * LN2_HIGH;
    doubles_t low = twos * LN2_LOW + 2 * s_low * (1 + square * (1 + square)) + fma(cube, two_thirds, -second)
                  + cube_low * two_thirds + cube * 0x1.5555555555555p-55;
    ADD_TO_PAIR(2 * s)
    ADD_TO_PAIR(second)
    ADD_TO_PAIR(cube * square * series)

    // exponent * log(base) = steps * log(2) + rest.
    const doubles_t product = exponent * high, rounded = fma(product, (doubles_t)M_LOG2E, (doubles_t)ROUNDER);
    const doubles_t steps = rounded - ROUNDER;
    low = fma(exponent, high, -product) + exponent * low - steps * LN2_LOW;
    high = fma(-steps, (doubles_t)LN2_HIGH, product);
    const doubles_t rest = high + low, rest_low = low - (rest - high), half_square = rest * rest / 2;
    double factorial = 87178291200.0;
    series = 0;
    _Pragma("unroll") for (int power = 14; power > 2; factorial /= power--)
        series = fma(series, rest, (doubles_t)(1 / factorial));
    high = 1;
    low = rest_low * (1 + rest + half_square) + fma(rest, rest / 2, -half_square) + 2 * half_square * rest * series;
    ADD_TO_PAIR(rest)
    ADD_TO_PAIR(half_square)
    const doubles_t result = as_doubles(as_longs(high + low) + (as_longs(rounded) << 52));
    return fabs(product) < 700 ? result : (doubles_t)NAN;
}

static __attribute__((noinline)) doubles_t power_of_doubles(doubles_t base, doubles_t exponent)
{
    const doubles_t size = fabs(base), whole = exponent + ROUNDER;
    const longs_t is_whole = (whole - ROUNDER == exponent) & (fabs(exponent) < 0x1p50);
    const longs_t sign = as_longs(base) & is_whole & as_longs(whole) << 63;
    const longs_t is_ordinary = (size >= DBL_MIN) & (size <= DBL_MAX) & ((base > 0) | is_whole);
    const doubles_t others = (base == 0) & (exponent > 0) & (exponent < 0x1p50) ? (doubles_t)0 : (doubles_t)NAN;
    const doubles_t sizes = is_ordinary ? ordinary_power(size, exponent) : others;
    union {
        doubles_t all;
        double one[sizeof(doubles_t) / 8];
    } results = {as_doubles(as_longs(sizes) | sign)}, bases = {base}, exponents = {exponent};
    _Pragma("nounroll") for (uint k = 0; k < sizeof(doubles_t) / 8; k++)
        if (results.one[k] != results.one[k])
            results.one[k] = pow(bases.one[k], exponents.one[k]);
    return results.all;
}
