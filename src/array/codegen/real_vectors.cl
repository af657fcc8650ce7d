// Functions of vectors of either precision, for CPUs. Some build on a driver's exp() and log(), which are
// several times as fast as its others.
//
// The host defines the type REAL, and WHOLE, the integer of its size. WIDE(name) is a name with the vectors'
// length, OWN(name) that of a function for REAL, and CONSTANT(name) that of OpenCL's constant for it.

#define JOINED(a, b) a##b
#define FOR_VECTORS(prefix, type) VECTOR_OF(JOINED(prefix, type))
#define VECTOR_OF(name) WIDE(name)
#define REALS VECTOR_OF(REAL)
#define WHOLES VECTOR_OF(WHOLE)
#define IS_DOUBLE (sizeof(REAL) == 8)
#define FRACTION_BITS (IS_DOUBLE ? 52 : 23)
#define BITS_OF(x) FOR_VECTORS(as_, WHOLE)(x)
#define OF_BITS(bits) FOR_VECTORS(as_, REAL)(bits)
#define WITH_SIGN_OF(size, x) OF_BITS(BITS_OF(fabs(size)) | (BITS_OF(x) & BITS_OF((REALS)-0.f)))

// The polynomial in x whose coefficients are 1 / k!, for k = first, first + step, ... last.
static inline __attribute__((always_inline)) REALS OWN(taylor)(REALS x, int first, int step, int last)
{
#pragma OPENCL FP_CONTRACT ON
    REALS sum = 0;
    _Pragma("unroll") for (int k = last; k >= first; k -= step) {
        long factorial = 1;
        _Pragma("unroll") for (int factor = 2; factor <= k; factor++)
            factorial *= factor;
        sum = sum * x + 1 / (REAL)factorial;
    }
    return sum;
}

static inline REALS OWN(exponential_minus_one)(REALS x)
{
    const REALS near_zero = x + x * x * OWN(taylor)(x, 2, 1, IS_DOUBLE ? 17 : 9);
    return x == 0 ? x : fabs(x) < (REAL)0.7f ? near_zero : exp(x) - 1;
}

// Half of exp(|x|), which is finite a little farther than exp() is.
static inline REALS OWN(half_grown)(REALS x)
{
    const WHOLES is_large = fabs(x) > (IS_DOUBLE ? 709 : 88);
    return exp(is_large ? fabs(x) - 1 : fabs(x)) * (is_large ? (REALS)(CONSTANT(M_E) / 2) : (REALS)0.5f);
}

static inline REALS OWN(hyperbolic_sine)(REALS x)
{
    const REALS size = fabs(x), grown = OWN(half_grown)(x);
    const REALS near_zero = size + size * (x * x) * OWN(taylor)(x * x, 3, 2, IS_DOUBLE ? 19 : 11);
    return WITH_SIGN_OF(size < 1 ? near_zero : grown - (REAL)0.25f / grown, x);
}

static inline REALS OWN(hyperbolic_cosine)(REALS x)
{
    const REALS grown = OWN(half_grown)(x);
    return grown + (REAL)0.25f / grown;
}

// x is a power of two times a number near one, so such powers come out exactly.
static inline REALS OWN(binary_logarithm)(REALS x)
{
    const WHOLES is_ordinary = (x > 0) & (x < INFINITY), is_small = x < 0x1p-100f;
    const WHOLES bits = BITS_OF(fabs(is_small ? x * 0x1p64f : x));
    const WHOLES twos = (bits - BITS_OF((REALS)M_SQRT1_2_F)) >> FRACTION_BITS & is_ordinary;
    const REALS near_one = is_ordinary ? OF_BITS(bits - (twos << FRACTION_BITS)) : x;
    // Adding this leaves a whole number in the lowest bits.
    const REALS rounder = (REALS)(IS_DOUBLE ? 0x1.8p52f : 0x1.8p23f);
    const REALS whole = OF_BITS(twos - (is_small & 64) + BITS_OF(rounder)) - rounder;
    return fma(log(near_one), (REALS)CONSTANT(M_LOG2E), whole);
}

// Newton's steps for the inverse root need no division. A last one for the root itself, from an exact
// residual, makes those of cubes exact.
static inline REALS OWN(cube_root)(REALS x)
{
    const WHOLES is_small = fabs(x) < 1, one = BITS_OF((REALS)1);
    const REALS cube = fabs(x) * (is_small ? (REALS)0x1p120f : (REALS)1);
    // The bits of a number are nearly its logarithm. A third is 1/4 + 1/16 + 1/64 and so on.
    WHOLES third = (one - BITS_OF(cube)) >> 2;
    _Pragma("unroll") for (int shift = 2; shift <= 16; shift *= 2)
        third += third >> shift;
    REALS inverse = OF_BITS(one + third) * (REAL)0.96f;
    _Pragma("unroll") for (int step = 0; step < (IS_DOUBLE ? 3 : 2); step++)
        inverse = fma(inverse * (1 / (REAL)3), fma(cube * inverse, -inverse * inverse, (REALS)1), inverse);
    const REALS guess = cube * inverse * inverse, square = guess * guess;
    const REALS residual = fma(-square, guess, cube) - fma(guess, guess, -square) * guess;
    const REALS root = fma(residual * inverse, inverse * (1 / (REAL)3), guess)
                     * (is_small ? (REALS)0x1p-40f : (REALS)1);
    return (cube > 0) & (cube < INFINITY) ? WITH_SIGN_OF(root, x) : x;
}

static inline REALS OWN(logarithm_of_sum)(REALS a, REALS b)
{
    const REALS gap = a == b ? (REALS)0 : fabs(a - b);
    return (a > b ? a : b) + OWN(logarithm_of_one_plus)(exp(-gap));
}

// C's fmod(). A small quotient is off by one at most, and what the right one leaves is exact.
static inline REALS OWN(truncated_rest)(REALS a, REALS b)
{
    const REALS x = fabs(a), y = fabs(b), rough = trunc(x / y), left = fma(-rough, y, x);
    const REALS quotient = left < 0 ? rough - 1 : left >= y ? rough + 1 : rough;
    const WHOLES is_easy = (rough < (IS_DOUBLE ? 0x1p50f : 0x1p21f)) & (y < INFINITY);
    union {
        REALS all;
        REAL one[sizeof(REALS) / sizeof(REAL)];
    } rests = {WITH_SIGN_OF(fma(-quotient, y, x), a)}, dividends = {a}, divisors = {b};
    if (any(as_long2(WIDE(convert_char)(~is_easy)) != 0))
        _Pragma("nounroll") for (uint k = 0; k < sizeof(REALS) / sizeof(REAL); k++)
            rests.one[k] = fmod(dividends.one[k], divisors.one[k]);
    return rests.all;
}

// These two are the vector forms of `remainder` and `floor_divide` in the table of operations.
static inline REALS OWN(floored_rest)(REALS a, REALS b)
{
    const REALS rest = OWN(truncated_rest)(a, b);
    return rest == 0 ? WITH_SIGN_OF((REALS)0, b) : (rest < 0) ^ (b < 0) ? rest + b : rest;
}

static inline REALS OWN(floored_division)(REALS a, REALS b)
{
    const REALS rest = OWN(truncated_rest)(a, b), truncated = (a - rest) / b;
    const REALS rough = (rest != 0) & ((rest < 0) ^ (b < 0)) ? truncated - 1 : truncated;
    const REALS whole = rough - floor(rough) > (REAL)0.5f ? floor(rough) + 1 : floor(rough);
    const WHOLES is_ordinary = (fabs(a) < INFINITY) & (fabs(b) < INFINITY) & (b != 0);
    return is_ordinary ? (whole == 0 ? WITH_SIGN_OF((REALS)0, a / b) : whole) : floor(a / b);
}
