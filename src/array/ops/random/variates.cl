// The building blocks of laws.cl. Each element has a stream of its own, so that what one rejects
// moves no other. The formulas avoid differences of large numbers, and so hold in single precision.
//
// The host defines real_t, real2_t, REAL_BYTES and IS_CPU.

#define STREAM const plan_t plan, ulong element, uint *drawn
#define OWN_STREAM plan, element, drawn
// Each attempt succeeds at least one time in five, so no loop runs out of these.
#define ATTEMPTS _Pragma("nounroll") for (uint attempt = 0; attempt < 1000; attempt++)
#define REAL(number) ((real_t)(number))

#if REAL_BYTES == 8
#define EPSILON DBL_EPSILON
#define PI M_PI
#define LN2 M_LN2
#define FRACTION(high, low) fmin((high) * 0x1p-32 + ((low) + 0.5) * 0x1p-64, 1 - 0x1p-53)
#else
#define EPSILON FLT_EPSILON
#define PI M_PI_F
#define LN2 M_LN2_F
#define FRACTION(high, low) fmin((high) * 0x1p-32f + ((low) + 0.5f) * 0x1p-64f, 1 - 0x1p-24f)
#endif

#if IS_CPU

// The two functions that most laws need. A CPU driver's take five times as long for single numbers,
// to get the last bit right.

// For a finite x that is at least the least normal number, as every fraction is.
HELPER real_t log_of_normal(real_t x)
{
#pragma OPENCL FP_CONTRACT ON
#if REAL_BYTES == 8
    const long exponent = (as_long(x) - as_long(M_SQRT1_2)) >> 52;
    const real_t near_one = as_double(as_long(x) - exponent * (1L << 52));
#else
    const int exponent = (as_int(x) - as_int(M_SQRT1_2_F)) >> 23;
    const real_t near_one = as_float(as_int(x) - exponent * (1 << 23));
#endif
    // The series of 2 atanh(s), with its odd and its even terms apart so that neither waits.
    const real_t s = (near_one - 1) / (near_one + 1), s2 = s * s, s4 = s2 * s2;
    real_t first = 0, second = 0;
    UNROLL for (int power = REAL_BYTES == 8 ? 19 : 7; power > 1; power -= 4) {
        first = first * s4 + 2 / REAL(power);
        second = second * s4 + 2 / REAL(power + 2);
    }
    return exponent * LN2 + (2 * s + s * s2 * (first + s2 * second));
}

HELPER real_t quick_log(real_t x)
{
    return x >= FLT_MIN && x <= FLT_MAX ? log_of_normal(x) : log(x);
}

// For x from 0 to 2, by Taylor's series for the sine.
HELPER real_t quick_cospi(real_t x)
{
#pragma OPENCL FP_CONTRACT ON
    const real_t angle = PI * (fabs(x - 1) - 0.5f), square = angle * angle;
    real_t series = 1;
    UNROLL for (int power = REAL_BYTES == 8 ? 21 : 13; power > 1; power -= 2)
        series = 1 - series * (square * (1 / REAL(power * (power - 1))));
    return angle * series;
}

#else
#define log_of_normal log
#define quick_log log
#define quick_cospi cospi
#endif

// Two numbers between 0 and 1, neither end included. Both precisions take the same bits.
HELPER real2_t fractions(STREAM)
{
    const uint4 words = draw(plan, element, (*drawn)++);
    return (real2_t)(FRACTION(words.x, words.y), FRACTION(words.z, words.w));
}

// Box and Muller's transform.
HELPER real_t normal_of(real2_t u)
{
    return sqrt(-2 * log_of_normal(u.x)) * quick_cospi(2 * u.y);
}

HELPER real_t cauchy_of(real_t u)
{
    return cospi(u) / sinpi(u);
}

// What is left of log(1 + y) after three terms of its series.
HELPER real_t log1p_rest(real_t y)
{
    return fabs(y) < 0.01f
        ? y * y * y * y * (y * (REAL(1) / 5 - y * (REAL(1) / 6 - y / 7)) - REAL(1) / 4)
        : log1p(y) - y * (1 - y * (REAL(1) / 2 - y / 3));
}

// A standard gamma number is x * exp(y) of the result, by Marsaglia and Tsang, "A Simple Method for
// Generating Gamma Variables" (2000). A shape below one is raised by one, and y makes up for it.
HELPER real2_t gamma_parts(STREAM, real_t shape)
{
    const real_t d = shape + (shape < 1) - REAL(1) / 3, c = 1 / sqrt(9 * d);
    ATTEMPTS {
        const real_t z = normal_of(fractions(OWN_STREAM)), y = c * z;
        const real2_t u = fractions(OWN_STREAM);
        // Their squeeze settles nine cases in ten without a logarithm.
        if (y > -1 && (u.x < 1 - 0.0331f * z * z * z * z || !(quick_log(u.x) > 3 * d * log1p_rest(y))))
            return (real2_t)(d * (1 + y) * (1 + y) * (1 + y), shape < 1 ? quick_log(u.y) / shape : 0);
    }
    return (real2_t)(NAN, NAN);
}

// An angle round zero, by Best and Fisher, "Efficient Simulation of the von Mises Distribution"
// (1979), in terms of the tangent of half the angle.
HELPER real_t von_mises(STREAM, real_t kappa)
{
    if (isinf(2 * kappa))
        return 0;
    const real_t least = (1 + 1 / (hypot((real_t)1, 2 * kappa) + 2 * kappa)) / 2;
    const real_t width = sqrt(least / (least + 2 * kappa));
    ATTEMPTS {
        const real2_t u = fractions(OWN_STREAM);
        const real_t tangent = width * cauchy_of(u.x);
        const real_t y = least + 2 * kappa / (1 + 1 / (tangent * tangent));
        if (quick_log(y / u.y) + 1 >= y)
            return 2 * atan(tangent);
    }
    return NAN;
}

// Minus the logarithm of the Poisson probability of `count`, which is `excess` above `mean`. The
// form is from Loader, "Fast and Accurate Computation of Binomial Probabilities" (2000).
HELPER real_t surprise(real_t count, real_t mean, real_t excess)
{
    if (count <= 0)
        return count < 0 ? INFINITY : mean;
    const real_t t = excess / (count + mean), t2 = t * t;
    real_t series = 0;
    for (int odd = 15; odd > 1; odd -= 2)
        series = t2 * (1 / REAL(odd) + series);
    const real_t deviance =
        fabs(t) < 0.1f ? t * (excess + 2 * count * series) : count * quick_log(count / mean) - excess;
    if (count < 16) {
        real_t factorial = 1, power = 1;
        for (int k = 1; k < count; k++)
            factorial *= k, power *= count;
        return deviance + quick_log(factorial / power) + count;
    }
    const real_t inverse = 1 / (count * count);
    const real_t stirling = (REAL(1) / 12 - inverse * (REAL(1) / 360 - inverse / 1260)) / count;
    return deviance + quick_log(2 * PI * count) / 2 + stirling;
}

HELPER long poisson(STREAM, real_t mean)
{
    if (!(mean > 0))
        return 0;
    if (mean < 24) {
        // Inversion. The upper tail comes from the least fractions, which are the finest.
        const real_t u = fractions(OWN_STREAM).x, power = mean < 1 ? expm1(-mean) : exp(-mean);
        const real_t positive = mean < 1 ? -power : 1 - power;
        real_t beyond = positive, chance = mean < 1 ? 1 + power : power;
        int count = 0;
        while (u < beyond && (count < mean || chance > EPSILON / 8 * positive)) {
            chance *= mean / ++count;
            beyond -= chance;
        }
        return count;
    }
    // Hoermann, "The Transformed Rejection Method for Generating Poisson Random Variables" (1993).
    const long whole = mean;
    const real_t rest = mean - whole, b = 0.931f + 2.53f * sqrt(mean), a = 0.02483f * b - 0.059f;
    ATTEMPTS {
        const real2_t u = fractions(OWN_STREAM);
        const real_t margin = u.x < 0.5f ? u.x : 1 - u.x;
        const real_t x = (2 * a / margin + b) * (u.x - 0.5f) + rest + 0.43f;
        if (!(fabs(x) < 0x1p40f))
            continue;
        const long offset = (long)x - ((long)x > x);
        if (margin >= 0.07f && u.y <= 0.9277f - 3.6224f / (b - 2))
            return whole + offset;
        const real_t hat = (1.1239f + 1.1328f / (b - 3.4f)) / (a / (margin * margin) + b);
        if (quick_log(u.y * hat) <= -surprise(whole + offset, mean, offset - rest))
            return whole + offset;
    }
    return whole;
}

// A binomial and a hypergeometric count are the first of 2 and 4 Poisson cells with fixed sums.
// When the count rises by one, so does the last of four, and the middle two fall.
#define EACH_CELL _Pragma("nounroll") for (uint cell = 0; cell < cells; cell++)
#define CELL(at) (cell == 0 ? at.s0 : cell == 1 ? at.s1 : cell == 2 ? at.s2 : at.s3)
#define CELL_SIGN (cell == 1 || cell == 2 ? -1 : 1)

// `floors` has the cells when the count is the whole part of its mean, and `rest` is the other part.
HELPER real_t cells_surprise(uint cells, long4 floors, real_t rest, long offset)
{
    real_t sum = 0;
    EACH_CELL sum += surprise(CELL(floors) + CELL_SIGN * offset, CELL(floors) + CELL_SIGN * rest,
                              CELL_SIGN * (offset - rest));
    return sum;
}

// The count with this mean, where `empty` has the cells for a count of zero and no cell has a lesser
// mean. By Stadlober, "The Ratio of Uniforms Approach for Generating Discrete Random Variates" (1990).
HELPER long count_of(STREAM, uint cells, long4 empty, real_t mean)
{
    if (!(mean > 0))
        return 0;
    const long whole = mean;
    const long4 floors = empty + (long4)(whole, -whole, -whole, whole);
    const real_t rest = mean - whole, all = empty.s1 + REAL(empty.s2) + empty.s3;
    real_t precision = 0;
    EACH_CELL precision += 1 / (CELL(floors) + CELL_SIGN * rest);
    const real_t variance = (cells == 4 ? all / (all - 1) : 1) / precision;
    const real_t width = 1.715528f * sqrt(variance + 0.5f) + 0.898917f;
    const real_t at_mode =
        fmin(cells_surprise(cells, floors, rest, 0), cells_surprise(cells, floors, rest, 1));
    ATTEMPTS {
        const real2_t u = fractions(OWN_STREAM);
        const real_t x = rest + 0.5f + width * (u.y - 0.5f) / u.x;
        const long offset = floor(clamp(x, REAL(-0x1p40f), REAL(0x1p40f)));
        if (2 * quick_log(u.x) <= at_mode - cells_surprise(cells, floors, rest, offset))
            return whole + offset;
    }
    return whole;
}

// By Devroye, "Non-Uniform Random Variate Generation" (1986), section X.6, held to 63 bits.
HELPER long zipf(STREAM, real_t exponent)
{
    const real_t power = exponent - 1, reach = -expm1(-63 * LN2 * power);
    ATTEMPTS {
        const real2_t u = fractions(OWN_STREAM);
        const real_t tail = reach < 0.5f ? log1p((u.x - 1) * reach) : quick_log(1 - reach + u.x * reach);
        const real_t x = floor(exp(-tail / power));
        if (x <= 1 || u.y * x * expm1(-power * log1p(1 / x)) >= expm1(-power * LN2))
            return max(convert_long_sat(x), 1L);
    }
    return 1;
}
