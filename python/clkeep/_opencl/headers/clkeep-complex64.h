// Generated from the engine's table of operations by src/array/ops/table/headers.rs.

static inline float clkeep_hypot_float32(float a, float b) {
    return isinf(a) || isinf(b) ? INFINITY : a != a || b != b ? NAN : hypot(a, b);
}

static inline float clkeep_abs_complex64(float2 a) {
    return clkeep_hypot_float32(a.x, a.y);
}

static inline float2 clkeep_multiply_complex64(float2 a, float2 b) {
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

static inline float2 clkeep_divide_complex64(float2 a, float2 b) {
    if (b.x == 0 && b.y == 0) return a / fabs(b.x);
    if (fabs(b.x) >= fabs(b.y)) {
        const float ratio = b.y / b.x;
        return (float2)(a.x + a.y * ratio, a.y - a.x * ratio) / (b.x + b.y * ratio);
    }
    const float ratio = b.x / b.y;
    return (float2)(a.x * ratio + a.y, a.y * ratio - a.x) / (b.y + b.x * ratio);
}

static inline float2 clkeep_sqrt_complex64(float2 a) {
    if (isinf(a.y)) return (float2)(INFINITY, a.y);
    if (isinf(a.x)) {
        const float zero = isnan(a.y) ? a.y : 0;
        return a.x > 0 ? (float2)(a.x, copysign(zero, a.y)) : (float2)(zero, copysign(a.x, a.y));
    }
    const float size = fmax(fabs(a.x), fabs(a.y));
    if (a.x == 0 && a.y == 0) return (float2)(0, a.y);
    const float scale = size > FLT_MAX / 4 ? 0.5f : size < FLT_MIN * 4 ? 0x1p27f : 1;
    const float2 scaled = a * (scale * scale);
    const float root = sqrt((fabs(scaled.x) + clkeep_abs_complex64(scaled)) / 2) / scale;
    const float other = fabs(a.y) / (2 * root);
    return a.x >= 0 ? (float2)(root, copysign(other, a.y)) : (float2)(other, copysign(root, a.y));
}

static inline float2 clkeep_exp_complex64(float2 a) {
    if (a.y == 0) return (float2)(exp(a.x), a.y);
    if (isinf(a.x) && !isfinite(a.y)) return a.x < 0 ? (float2)(0, 0) : (float2)(a.x, NAN);
    const float2 turn = (float2)(cos(a.y), sin(a.y));
    if (a.x < 80) return turn * exp(a.x);
    const float root = exp(a.x / 2);
    return turn * root * root;
}

static inline uchar clkeep_isnan_complex64(float2 a) {
    return a.x != a.x || a.y != a.y;
}

static inline float2 clkeep_log_complex64(float2 a) {
    const float big = fmax(fabs(a.x), fabs(a.y)), small = fmin(fabs(a.x), fabs(a.y));
    const float angle = atan2(a.y, a.x);
    if (big > 0.5f && big < 2 && !clkeep_isnan_complex64(a))
    return (float2)(log1p((big - 1) * (big + 1) + small * small) / 2, angle);
    const int shift = big > FLT_MAX / 2 ? -1 : big < FLT_MIN ? 54 : 0;
    return (float2)(log(clkeep_abs_complex64(a * ldexp((float)1, shift))) - shift * M_LN2_F, angle);
}

static inline float2 clkeep_reciprocal_complex64(float2 a) {
    return clkeep_divide_complex64((float2)(1, 0), a);
}

static inline float2 clkeep_pow_complex64(float2 a, float2 b) {
    if (b.x == 0 && b.y == 0) return (float2)(1, 0);
    if (a.x == 0 && a.y == 0) return b.x > 0 ? (float2)(0, 0) : (float2)(NAN, NAN);
    if (b.y != 0 || b.x != rint(b.x) || fabs(b.x) >= 100) return clkeep_exp_complex64(clkeep_multiply_complex64(b, clkeep_log_complex64(a)));
    float2 power = a;
    const int count = fabs(b.x);
    for (int bit = 30 - clz(count); bit >= 0; bit--) {
        power = clkeep_multiply_complex64(power, power);
        if (count >> bit & 1) power = clkeep_multiply_complex64(power, a);
    }
    return b.x < 0 ? clkeep_reciprocal_complex64(power) : power;
}

static inline float2 clkeep_sinh_complex64(float2 a) {
    if (a.y == 0) return (float2)(sinh(a.x), a.y);
    if (!isfinite(a.y) && (a.x == 0 || isinf(a.x))) return (float2)(a.x, NAN);
    if (!(fabs(a.x) > 80)) return (float2)(sinh(a.x) * cos(a.y), cosh(a.x) * sin(a.y));
    const float root = exp(fabs(a.x) / 2);
    return (float2)(sign(a.x) * cos(a.y), sin(a.y)) * (root / 2) * root;
}

static inline float2 clkeep_cosh_complex64(float2 a) {
    if (a.y == 0) return (float2)(cosh(a.x), isnan(a.x) ? a.y : copysign((float)0, a.x) * a.y);
    if (!isfinite(a.y) && a.x == 0) return (float2)(NAN, 0);
    if (!isfinite(a.y) && isinf(a.x)) return (float2)(INFINITY, NAN);
    if (!(fabs(a.x) > 80)) return (float2)(cosh(a.x) * cos(a.y), sinh(a.x) * sin(a.y));
    const float root = exp(fabs(a.x) / 2);
    return (float2)(cos(a.y), sign(a.x) * sin(a.y)) * (root / 2) * root;
}

static inline float2 clkeep_tanh_complex64(float2 a) {
    if (isinf(a.x)) return (float2)(sign(a.x), copysign((float)0, a.y));
    if (a.y == 0) return (float2)(tanh(a.x), a.y);
    if (!isfinite(a.y)) return (float2)(a.x == 0 ? a.x : NAN, NAN);
    if (fabs(a.x) > 20) return (float2)(sign(a.x), 4 * sin(a.y) * cos(a.y) * exp(-2 * fabs(a.x)));
    const float tangent = tan(a.y), secant2 = 1 + tangent * tangent, sine = sinh(a.x);
    return (float2)(secant2 * sqrt(1 + sine * sine) * sine, tangent) / (1 + secant2 * sine * sine);
}

static inline float2 clkeep_sin_complex64(float2 a) {
    return clkeep_sinh_complex64(a.yx).yx;
}

static inline float2 clkeep_cos_complex64(float2 a) {
    return clkeep_cosh_complex64((float2)(-a.y, a.x));
}

static inline float2 clkeep_tan_complex64(float2 a) {
    return clkeep_tanh_complex64(a.yx).yx;
}
