// Finite doubles for devices that have none. Results are rounded as IEEE 754 rounds them, but
// exponents have no limit and zero has no sign.

// The number MANTISSA * 2^EXPONENT. The mantissa is zero, or its magnitude is from 2^52 to 2^53.
typedef long2 soft_t;
#define MANTISSA(number) (number).x
#define EXPONENT(number) ((int)(number).y)
// Zero has the least exponent, so that nothing is shifted to meet it.
#define SOFT_ZERO (soft_t)(0, -10000)

// Shifts right, and sets the lowest bit if any are lost: that is all that rounding needs of them.
ulong shift_sticky(ulong bits, int by)
{
    return by > 63 ? bits != 0 : bits >> by | (bits >> by << by != bits);
}

// Shifts right by 1 to 63 bits, to the nearest result and on a tie to the even one.
ulong shift_rounding(ulong bits, int by)
{
    const ulong kept = bits >> by, lost = bits - (kept << by);
    return kept + (lost + (kept & 1) > 1UL << (by - 1));
}

// The double nearest to magnitude * 2^exponent, negated if `is_negative`.
soft_t soft_round(bool is_negative, ulong magnitude, int exponent)
{
    if (magnitude == 0)
        return SOFT_ZERO;
    const int spare = clz(magnitude);
    const long mantissa = shift_rounding(magnitude << spare, 11);
    return (soft_t)(is_negative ? -mantissa : mantissa, exponent - spare + 11);
}

soft_t soft_of_bits(ulong bits)
{
    const int biased = bits >> 52 & 0x7ff;
    const ulong leading = 1UL << 52, fraction = bits & (leading - 1);
    return soft_round(bits >> 63, biased ? leading | fraction : fraction, max(biased, 1) - 1075);
}

// `count` is below 2^53.
soft_t soft_times(soft_t a, ulong count)
{
    if (count == 0)
        return SOFT_ZERO;
    // With both factors at the top of their words, the product's low word only breaks ties.
    const int spare = clz(count);
    const ulong left = abs(MANTISSA(a)) << 10, right = count << spare;
    const ulong product = mul_hi(left, right) | (left * right != 0);
    return soft_round(MANTISSA(a) < 0, product, EXPONENT(a) - 10 - spare + 64);
}

// The mantissa that `a` has with an exponent which is at most 8 below its own.
long soft_aligned(soft_t a, int exponent)
{
    const long magnitude = shift_sticky(abs(MANTISSA(a)) << 8, exponent + 8 - EXPONENT(a));
    return MANTISSA(a) < 0 ? -magnitude : magnitude;
}

soft_t soft_add(soft_t a, soft_t b)
{
    const int exponent = max(EXPONENT(a), EXPONENT(b)) - 8;
    const long sum = soft_aligned(a, exponent) + soft_aligned(b, exponent);
    return soft_round(sum < 0, abs(sum), exponent);
}

float soft_to_float(soft_t a)
{
    // A subnormal float has the least exponent, -149, and keeps fewer than 24 bits.
    const int exponent = clamp(EXPONENT(a) + 29, -149, 105);
    const int by = exponent - EXPONENT(a);
    const uint mantissa = shift_rounding(abs(MANTISSA(a)), clamp(by, 29, 63));
    // The mantissa's leading bit carries into the exponent, up to that of infinity.
    const uint bits = min(((uint)(exponent + 149) << 23) + mantissa, 0x7f800000u);
    return as_float(MANTISSA(a) < 0 ? bits | 0x80000000u : bits);
}

// `a`, or else the odd one of the floats round it, which rounds to the same half as `a` does.
float soft_to_odd_float(soft_t a)
{
    const ulong kept = shift_sticky(abs(MANTISSA(a)), 30);
    return soft_to_float(soft_round(MANTISSA(a) < 0, kept, EXPONENT(a) + 30));
}

// The low 64 bits of `a`, rounded down or else towards zero.
ulong soft_to_integer(soft_t a, bool is_down)
{
    if (EXPONENT(a) >= 0)
        return EXPONENT(a) > 63 ? 0 : (ulong)MANTISSA(a) << EXPONENT(a);
    const int by = min(-EXPONENT(a), 63);
    return is_down || MANTISSA(a) >= 0 ? MANTISSA(a) >> by : -(-MANTISSA(a) >> by);
}
