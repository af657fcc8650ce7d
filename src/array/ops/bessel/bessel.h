// Bessel and Hankel functions of integer order, in double precision:
//
//     bessel_j0(x), bessel_j1(x), bessel_jv(n, x), bessel_y0(x), bessel_y1(x), bessel_yn(n, x)
//     bessel_j_complex(n, z, &order_n, &next_order)
//     hankel_01_complex(z, &order0, &order1, 1)    with 0 in place of 1, both times exp(-iz)
#ifndef CLKEEP_BESSEL_H
#define CLKEEP_BESSEL_H

#ifndef PYOPENCL_DEFINE_CDOUBLE
#define PYOPENCL_DEFINE_CDOUBLE
#endif
#include <pyopencl-complex.h>

#define CLK_EULER 0.57721566490153286061
// From here on the asymptotic series reaches full precision.
#define CLK_BESSEL_FAR 25.0

static inline cdouble_t clk_times_i(cdouble_t z) { return cdouble_new(-z.y, z.x); }

// Turns two sums that tend to 1 into H0 and H1 of the first kind, short of the factor exp(iz).
static inline void clk_hankel_amplitudes(cdouble_t z, cdouble_t *h0, cdouble_t *h1)
{
    const cdouble_t factor = cdouble_divide(
        cdouble_new(M_2_SQRTPI / 2, -M_2_SQRTPI / 2), cdouble_sqrt(z));
    *h0 = cdouble_mul(factor, *h0);
    *h1 = cdouble_neg(clk_times_i(cdouble_mul(factor, *h1)));
}

// Hankel's asymptotic series, short of exp(iz).
static inline void clk_hankel_far(cdouble_t z, cdouble_t *h0, cdouble_t *h1)
{
    const cdouble_t step = cdouble_divide(cdouble_new(0, 0.125), z);
    cdouble_t term = *h0 = *h1 = cdouble_fromreal(1);
    for (int k = 1; k < 30 && fabs(term.x) + fabs(term.y) > 1e-17; ++k) {
        const double odd = 2 * k - 1;
        term = cdouble_mulr(cdouble_mul(term, step), -odd * odd / k);
        *h0 = cdouble_add(*h0, term);
        *h1 = cdouble_sub(*h1, cdouble_mulr(term, (odd + 2) / odd));
    }
    clk_hankel_amplitudes(z, h0, h1);
}

// The integral that the series comes from, by the trapezoidal rule; short of exp(iz). For |z| >= 2
// in the upper half-plane, where the integrand's singularities are far from the real line.
static inline void clk_hankel_between(cdouble_t z, cdouble_t *h0, cdouble_t *h1)
{
    const double spacing = 0.21875;
    const cdouble_t slope = cdouble_divide(cdouble_new(0, 0.5), z);
    *h0 = *h1 = cdouble_fromreal(0);
    for (int k = 29; k >= 0; --k) {
        const double t = (k + 0.5) * (k + 0.5) * spacing * spacing;
        const double weight = spacing * M_2_SQRTPI * exp(-t);
        const cdouble_t root = cdouble_sqrt(cdouble_radd(1, cdouble_rmul(t, slope)));
        // The root is never huge or tiny, so dividing by it needs no care.
        *h0 = cdouble_add(*h0, cdouble_rmul(weight / cdouble_abs_squared(root), cdouble_conj(root)));
        *h1 = cdouble_add(*h1, cdouble_rmul(2 * t * weight, root));
    }
    clk_hankel_amplitudes(z, h0, h1);
}

// The power series, for |z| < 2.
static inline void clk_hankel_near(cdouble_t z, cdouble_t *h0, cdouble_t *h1)
{
    const cdouble_t middle = cdouble_mulr(z, 0.5), step = cdouble_neg(cdouble_mul(middle, middle));
    cdouble_t logarithm = cdouble_add(cdouble_log(middle), cdouble_new(CLK_EULER, -M_PI_2));
    cdouble_t term = cdouble_fromreal(1), sum0 = cdouble_fromreal(0), sum1 = sum0;
    for (int k = 1; k < 15; ++k) {
        sum0 = cdouble_fma(term, logarithm, sum0);
        term = cdouble_divider(term, k);
        sum1 = cdouble_fma(term, cdouble_subr(logarithm, 0.5 / k), sum1);
        term = cdouble_divider(cdouble_mul(term, step), k);
        logarithm.x -= 1.0 / k;
    }
    sum1 = cdouble_sub(cdouble_mul(middle, sum1), cdouble_rdivide(1, z));
    *h0 = cdouble_rmul(M_2_PI, clk_times_i(sum0));
    *h1 = cdouble_rmul(M_2_PI, clk_times_i(sum1));
}

// The order from which Miller's backward recurrence gives full precision up to `order`.
static inline long clk_miller_start(long order, double size)
{
    return fmax((double) order, size) + 12 * cbrt(size) + 8;
}

// (J0, J1, Y0, Y1) for x >= 0, and Jn unless n is negative. The recurrence runs on the ratios
// J(k) / J(k - 1), which cannot overflow, and sums Neumann's series by Horner's rule.
static inline double4 clk_bessel_real(double x, long n, double *jn)
{
    if (!(x < CLK_BESSEL_FAR) && n < 0) {
        if (isinf(x))
            return 0;
        cdouble_t h0, h1;
        const cdouble_t phase = cdouble_new(cos(x), sin(x));
        clk_hankel_far(cdouble_fromreal(x), &h0, &h1);
        h0 = cdouble_mul(h0, phase);
        h1 = cdouble_mul(h1, phase);
        return (double4) (h0.x, h1.x, h0.y, h1.y);
    }
    double ratio = 0, norm = 0, sum0 = 0, sum1 = 0, product = 1;
    for (long k = clk_miller_start(n, x); k > 0; --k) {
        const double divisor = 2 * k - x * ratio, m = k / 2, sign = k & 2 ? -1 : 1;
        ratio = x / (divisor == 0 ? 1e-20 : divisor);
        norm = ratio * (norm + (k & 1 ? 0 : 2));
        sum0 = ratio * (sum0 + (k & 1 ? 0 : 2 * sign / m));
        sum1 = ratio * (sum1 + (k & 1 && k > 1 ? sign * k / (m * (m + 1)) : 0));
        product *= k <= n ? ratio : 1;
    }
    const double j0 = 1 / (1 + norm), logarithm = log(x / 2) + CLK_EULER;
    const double y1 = x == 0 ? -INFINITY : (logarithm - 1) * ratio - 1 / x - sum1;
    *jn = j0 * product;
    return j0 * (double4) (1, ratio, M_2_PI * (logarithm - sum0), M_2_PI * y1);
}

// The forward recurrence from orders 0 and 1.
static inline double clk_bessel_up(long n, double x, double2 orders)
{
    for (long k = 1; k < n && isfinite(orders.y); ++k)
        orders = (double2) (orders.y, 2 * k / x * orders.y - orders.x);
    return n == 0 ? orders.x : orders.y;
}

static inline double bessel_jv(int n, double x)
{
    const long order = abs(n);
    const double sign = order % 2 && (n < 0) != (x < 0) ? -1 : 1;
    double jn;
    x = fabs(x);
    if (x < CLK_BESSEL_FAR || x < order)
        clk_bessel_real(x, order, &jn);
    else
        jn = clk_bessel_up(order, x, clk_bessel_real(x, -1, &jn).s01);
    return sign * jn;
}

static inline double bessel_yn(int n, double x)
{
    double unused;
    if (x < 0)
        return NAN;
    return (n < 0 && n % 2 ? -1 : 1) * clk_bessel_up(abs(n), x, clk_bessel_real(x, -1, &unused).s23);
}

static inline double bessel_j0(double x) { return bessel_jv(0, x); }
static inline double bessel_j1(double x) { return bessel_jv(1, x); }
static inline double bessel_y0(double x) { return bessel_yn(0, x); }
static inline double bessel_y1(double x) { return bessel_yn(1, x); }

// Orders n and n + 1, for n >= 0 and z in the first quadrant.
static inline void clk_bessel_j_quadrant(long n, cdouble_t z, cdouble_t *low, cdouble_t *high)
{
    const double size = cdouble_abs(z);
    const cdouble_t growing = cdouble_exp(cdouble_new(z.y, -z.x));
    if (size < CLK_BESSEL_FAR || size < (double) n * n) {
        // As for real arguments, normalised by exp(-iz) = J0 + 2 sum (-i)^k Jk.
        cdouble_t ratio = cdouble_fromreal(0), norm = ratio, next = ratio;
        cdouble_t product = cdouble_fromreal(1);
        for (long k = clk_miller_start(n + 1, size); k > 0; --k) {
            cdouble_t divisor = cdouble_rsub(2 * k, cdouble_mul(z, ratio));
            divisor.x = divisor.x == 0 ? 1e-20 : divisor.x;
            ratio = cdouble_divide(z, divisor);
            norm = cdouble_mul(cdouble_new(ratio.y, -ratio.x), cdouble_addr(norm, 2));
            if (k <= n)
                product = cdouble_mul(product, ratio);
            if (k == n + 1)
                next = ratio;
        }
        *low = cdouble_mul(product, cdouble_divide(growing, cdouble_addr(norm, 1)));
        *high = cdouble_mul(*low, next);
        return;
    }
    // The mean of the two kinds of Hankel function, then the forward recurrence.
    const cdouble_t decaying = cdouble_exp(clk_times_i(z));
    cdouble_t first[2], second[2];
    clk_hankel_far(z, first, first + 1);
    clk_hankel_far(cdouble_conj(z), second, second + 1);
    for (int k = 0; k < 2; ++k)
        first[k] = cdouble_rmul(
            0.5, cdouble_fma(first[k], decaying, cdouble_mul(cdouble_conj(second[k]), growing)));
    *low = first[0];
    *high = first[1];
    for (long k = 1; k <= n; ++k) {
        const cdouble_t next = cdouble_sub(cdouble_mul(cdouble_rdivide(2 * k, z), *high), *low);
        *low = *high;
        *high = next;
    }
}

static inline void bessel_j_complex(int n, cdouble_t z, cdouble_t *order_n, cdouble_t *next_order)
{
    // Negating an odd order or its argument negates the result; conjugation carries through.
    const bool reversed = n < 0;
    clk_bessel_j_quadrant(
        reversed ? -(n + 1) : n, cdouble_new(fabs(z.x), fabs(z.y)),
        reversed ? next_order : order_n, reversed ? order_n : next_order);
    if (reversed != (z.x < 0)) {
        cdouble_t *odd = n % 2 ? order_n : next_order;
        *odd = cdouble_neg(*odd);
    }
    if ((z.x < 0) != (z.y < 0)) {
        *order_n = cdouble_conj(*order_n);
        *next_order = cdouble_conj(*next_order);
    }
}

static inline void hankel_01_complex(cdouble_t z, cdouble_t *h0, cdouble_t *h1, int with_phase)
{
    const double size = cdouble_abs(z);
    const bool below = z.y < 0;
    const cdouble_t above = cdouble_new(z.x, fabs(z.y));
    if (size < 2)
        clk_hankel_near(below ? z : above, h0, h1);
    else if (size < CLK_BESSEL_FAR)
        clk_hankel_between(above, h0, h1);
    else
        clk_hankel_far(above, h0, h1);

    if (size >= 2 && (below || with_phase)) {
        const cdouble_t phase = cdouble_exp(clk_times_i(above));
        *h0 = cdouble_mul(*h0, phase);
        *h1 = cdouble_mul(*h1, phase);
    }
    if (size >= 2 && below) {  // The first kind is twice J less the second kind.
        cdouble_t j0, j1;
        bessel_j_complex(0, z, &j0, &j1);
        *h0 = cdouble_sub(cdouble_rmul(2, j0), cdouble_conj(*h0));
        *h1 = cdouble_sub(cdouble_rmul(2, j1), cdouble_conj(*h1));
    }
    if (!with_phase && (size < 2 || below)) {
        const cdouble_t inverse = cdouble_exp(cdouble_new(z.y, -z.x));
        *h0 = cdouble_mul(*h0, inverse);
        *h1 = cdouble_mul(*h1, inverse);
    }
}

#endif
