// Generated from the engine's table of operations by src/array/ops/table/headers.rs.

static inline double clkeep_hypot_float64(double a, double b) {
    return isinf(a) || isinf(b) ? INFINITY : a != a || b != b ? NAN : hypot(a, b);
}

static inline double clkeep_abs_complex128(double2 a) {
    return clkeep_hypot_float64(a.x, a.y);
}

static inline double2 clkeep_multiply_complex128(double2 a, double2 b) {
    return (double2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

static inline double2 clkeep_divide_complex128(double2 a, double2 b) {
    if (b.x == 0 && b.y == 0) return a / fabs(b.x);
    if (fabs(b.x) >= fabs(b.y)) {
        const double ratio = b.y / b.x;
        return (double2)(a.x + a.y * ratio, a.y - a.x * ratio) / (b.x + b.y * ratio);
    }
    const double ratio = b.x / b.y;
    return (double2)(a.x * ratio + a.y, a.y * ratio - a.x) / (b.y + b.x * ratio);
}

static inline double2 clkeep_sqrt_complex128(double2 a) {
    if (isinf(a.y)) return (double2)(INFINITY, a.y);
    if (isinf(a.x)) {
        const double zero = isnan(a.y) ? a.y : 0;
        return a.x > 0 ? (double2)(a.x, copysign(zero, a.y)) : (double2)(zero, copysign(a.x, a.y));
    }
    const double size = fmax(fabs(a.x), fabs(a.y));
    if (a.x == 0 && a.y == 0) return (double2)(0, a.y);
    const double scale = size > DBL_MAX / 4 ? 0.5f : size < DBL_MIN * 4 ? 0x1p27f : 1;
    const double2 scaled = a * (scale * scale);
    const double root = sqrt((fabs(scaled.x) + clkeep_abs_complex128(scaled)) / 2) / scale;
    const double other = fabs(a.y) / (2 * root);
    return a.x >= 0 ? (double2)(root, copysign(other, a.y)) : (double2)(other, copysign(root, a.y));
}

static inline double2 clkeep_exp_complex128(double2 a) {
    if (a.y == 0) return (double2)(exp(a.x), a.y);
    if (isinf(a.x) && !isfinite(a.y)) return a.x < 0 ? (double2)(0, 0) : (double2)(a.x, NAN);
    const double2 turn = (double2)(cos(a.y), sin(a.y));
    if (a.x < 80) return turn * exp(a.x);
    const double root = exp(a.x / 2);
    return turn * root * root;
}

static inline uchar clkeep_isnan_complex128(double2 a) {
    return a.x != a.x || a.y != a.y;
}

static inline double2 clkeep_log_complex128(double2 a) {
    const double big = fmax(fabs(a.x), fabs(a.y)), small = fmin(fabs(a.x), fabs(a.y));
    const double angle = atan2(a.y, a.x);
    if (big > 0.5f && big < 2 && !clkeep_isnan_complex128(a))
    return (double2)(log1p((big - 1) * (big + 1) + small * small) / 2, angle);
    const int shift = big > DBL_MAX / 2 ? -1 : big < DBL_MIN ? 54 : 0;
    return (double2)(log(clkeep_abs_complex128(a * ldexp((double)1, shift))) - shift * M_LN2, angle);
}

static inline double2 clkeep_reciprocal_complex128(double2 a) {
    return clkeep_divide_complex128((double2)(1, 0), a);
}

static inline double2 clkeep_pow_complex128(double2 a, double2 b) {
    if (b.x == 0 && b.y == 0) return (double2)(1, 0);
    if (a.x == 0 && a.y == 0) return b.x > 0 ? (double2)(0, 0) : (double2)(NAN, NAN);
    if (b.y != 0 || b.x != rint(b.x) || fabs(b.x) >= 100) return clkeep_exp_complex128(clkeep_multiply_complex128(b, clkeep_log_complex128(a)));
    double2 power = a;
    const int count = fabs(b.x);
    for (int bit = 30 - clz(count); bit >= 0; bit--) {
        power = clkeep_multiply_complex128(power, power);
        if (count >> bit & 1) power = clkeep_multiply_complex128(power, a);
    }
    return b.x < 0 ? clkeep_reciprocal_complex128(power) : power;
}

static inline double2 clkeep_sinh_complex128(double2 a) {
    if (a.y == 0) return (double2)(sinh(a.x), a.y);
    if (!isfinite(a.y) && (a.x == 0 || isinf(a.x))) return (double2)(a.x, NAN);
    if (!(fabs(a.x) > 80)) return (double2)(sinh(a.x) * cos(a.y), cosh(a.x) * sin(a.y));
    const double root = exp(fabs(a.x) / 2);
    return (double2)(sign(a.x) * cos(a.y), sin(a.y)) * (root / 2) * root;
}

static inline double2 clkeep_cosh_complex128(double2 a) {
    if (a.y == 0) return (double2)(cosh(a.x), isnan(a.x) ? a.y : copysign((double)0, a.x) * a.y);
    if (!isfinite(a.y) && a.x == 0) return (double2)(NAN, 0);
    if (!isfinite(a.y) && isinf(a.x)) return (double2)(INFINITY, NAN);
    if (!(fabs(a.x) > 80)) return (double2)(cosh(a.x) * cos(a.y), sinh(a.x) * sin(a.y));
    const double root = exp(fabs(a.x) / 2);
    return (double2)(cos(a.y), sign(a.x) * sin(a.y)) * (root / 2) * root;
}

static inline double2 clkeep_tanh_complex128(double2 a) {
    if (isinf(a.x)) return (double2)(sign(a.x), copysign((double)0, a.y));
    if (a.y == 0) return (double2)(tanh(a.x), a.y);
    if (!isfinite(a.y)) return (double2)(a.x == 0 ? a.x : NAN, NAN);
    if (fabs(a.x) > 20) return (double2)(sign(a.x), 4 * sin(a.y) * cos(a.y) * exp(-2 * fabs(a.x)));
    const double tangent = tan(a.y), secant2 = 1 + tangent * tangent, sine = sinh(a.x);
    return (double2)(secant2 * sqrt(1 + sine * sine) * sine, tangent) / (1 + secant2 * sine * sine);
}

static inline double2 clkeep_sin_complex128(double2 a) {
    return clkeep_sinh_complex128(a.yx).yx;
}

static inline double2 clkeep_cos_complex128(double2 a) {
    return clkeep_cosh_complex128((double2)(-a.y, a.x));
}

static inline double2 clkeep_tan_complex128(double2 a) {
    return clkeep_tanh_complex128(a.yx).yx;
}
