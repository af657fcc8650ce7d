// Arithmetic on elements, real or complex: on `one`, and on the `wide` vectors that CPUs take.
//
// The host defines real_t, value_t, pair_t and wide_t (two and sixteen reals), COMPLEX and DOUBLE.

#ifndef ROUNDS_PRODUCTS
#pragma OPENCL FP_CONTRACT ON
#endif

#if DOUBLE
#define EPSILON DBL_EPSILON
#define LN_2 M_LN2
#define GREATEST_EXPONENT (DBL_MAX_EXP - 2)
#else
#define EPSILON FLT_EPSILON
#define LN_2 M_LN2_F
#define GREATEST_EXPONENT (FLT_MAX_EXP - 2)
#endif

#define GO_TO(name, matrix) name += (long)(matrix) * plan.name##_matrix;
#define AT(name, row, column) name[(row) * plan.name##_row + (column) * plan.name##_column]
// Every byte is set, so the host may read any.
#define RAISE_FAULT atomic_or(fault, 0x01010101u);

typedef value_t one_t;
#define WIDE (COMPLEX ? 8 : 16)
#define one_load(from) (*(from))
#define one_store(to, x) (*(to) = (x))
#define one_of(a) (a)
#define wide_load(from) vload16(0, (__global const real_t *)(from))
#define wide_store(to, x) vstore16(x, 0, (__global real_t *)(to))

#if COMPLEX

HELPER value_t from_real(real_t x) { return (value_t)(x, 0); }
HELPER real_t real_part(value_t x) { return x.x; }
HELPER real_t imaginary_part(value_t x) { return x.y; }
HELPER value_t one_conjugate(value_t x) { return (value_t)(x.x, -x.y); }
HELPER value_t one_times(value_t a, value_t b) { return a.x * b + a.y * (value_t)(-b.y, b.x); }
HELPER wide_t wide_of(value_t a) { return (wide_t)(a, a, a, a, a, a, a, a); }
HELPER wide_t wide_conjugate(wide_t x) { return x * wide_of((value_t)(1, -1)); }
HELPER wide_t wide_times(wide_t a, wide_t b)
{
    return a.s0022446688aaccee * b - wide_conjugate(a.s1133557799bbddff) * b.s1032547698badcfe;
}

#else

#define from_real(x) ((real_t)(x))
#define real_part(x) (x)
#define imaginary_part(x) ((real_t)0)
#define one_conjugate(x) (x)
#define one_times(a, b) ((a) * (b))
#define wide_of(a) ((wide_t)(a))
#define wide_conjugate(x) (x)
#define wide_times(a, b) ((a) * (b))

#endif

HELPER value_t wide_total(wide_t x)
{
#define HALVES(part) (x.lo.part + x.hi.part)
#define QUARTERS(part) (HALVES(lo.part) + HALVES(hi.part))
#if COMPLEX
    return QUARTERS(lo) + QUARTERS(hi);
#else
    return (QUARTERS(s0) + QUARTERS(s1)) + (QUARTERS(s2) + QUARTERS(s3));
#endif
}

HELPER bool is_zero(value_t x) { return real_part(x) == 0 && imaginary_part(x) == 0; }

HELPER real_t squared_size(value_t x) { return real_part(one_times(x, one_conjugate(x))); }

// The size of the larger part. It is infinite for NaN, so that it is never overlooked.
HELPER real_t magnitude(value_t x)
{
    const bool is_number = real_part(x) == real_part(x) && imaginary_part(x) == imaginary_part(x);
    return is_number ? fmax(fabs(real_part(x)), fabs(imaginary_part(x))) : INFINITY;
}

// The power of two that brings `size` near one. It and its reciprocal are normal numbers.
HELPER int balancing_power(real_t size)
{
    return size > 0 ? clamp(-ilogb(size), -GREATEST_EXPONENT, GREATEST_EXPONENT) : 0;
}

HELPER real_t power_of_two(int power) { return ldexp((real_t)1, power); }

// It is exact for equal numbers, so that a repeated row is found to be singular.
HELPER value_t quotient(value_t a, value_t b)
{
#if COMPLEX
    const real_t scale = power_of_two(balancing_power(magnitude(b)));
    const value_t near_one = b * scale;
    const value_t result = one_times(a * scale, one_conjugate(near_one)) / squared_size(near_one);
#else
    const value_t result = a / b;
#endif
    const bool are_equal = real_part(a) == real_part(b) && imaginary_part(a) == imaginary_part(b);
    return are_equal && !is_zero(b) && magnitude(b) < INFINITY ? from_real(1) : result;
}

// NaN for a pivot that has overflowed. Dividing by infinity would hide that.
HELPER value_t finite_pivot(value_t x) { return magnitude(x) < INFINITY ? x : (value_t)NAN; }

// What pivots are chosen by. A NaN is chosen, so that it spreads.
HELPER real_t pivot_size(value_t x)
{
    const real_t size = COMPLEX ? fabs(real_part(x)) + fabs(imaginary_part(x)) : fabs(real_part(x));
    return size == size ? size : INFINITY;
}

// Where a row is after the rows `a` and `b` were swapped.
HELPER int after_swap(int row, int a, int b) { return row == a ? b : row == b ? a : row; }
