//! The longer bodies for complex numbers, with the special cases of C99's annex G.
//!
//! The inverse functions and `tanh` follow Kahan, "Branch Cuts for Complex Elementary Functions".

/// Smith's method, which does not overflow on the way.
pub const DIVIDE: &str = "
if (b.x == 0 && b.y == 0) return a / fabs(b.x);
if (fabs(b.x) >= fabs(b.y)) {
    const $R ratio = b.y / b.x;
    return ($T)(a.x + a.y * ratio, a.y - a.x * ratio) / (b.x + b.y * ratio);
}
const $R ratio = b.x / b.y;
return ($T)(a.x * ratio + a.y, a.y * ratio - a.x) / (b.y + b.x * ratio);";

pub const POW: &str = "
if (b.x == 0 && b.y == 0) return ($T)(1, 0);
if (a.x == 0 && a.y == 0) return b.x > 0 ? ($T)(0, 0) : ($T)(NAN, NAN);
if (b.y != 0 || b.x != rint(b.x) || fabs(b.x) >= 100) return $exp($multiply(b, $log(a)));
$T power = a;
const int count = fabs(b.x);
for (int bit = 30 - clz(count); bit >= 0; bit--) {
    power = $multiply(power, power);
    if (count >> bit & 1) power = $multiply(power, a);
}
return b.x < 0 ? $reciprocal(power) : power;";

pub const SIGN: &str = "
if (a.x == 0 && a.y == 0) return ($T)(0, 0);
if (isinf(a.x) != isinf(a.y) && !$isnan(a)) return isinf(a.x) ? ($T)(sign(a.x), 0) : ($T)(0, sign(a.y));
const $T scaled = a / fmax(fabs(a.x), fabs(a.y));
return scaled / $abs(scaled);";

pub const SQRT: &str = "
if (isinf(a.y)) return ($T)(INFINITY, a.y);
if (isinf(a.x)) {
    const $R zero = isnan(a.y) ? a.y : 0;
    return a.x > 0 ? ($T)(a.x, copysign(zero, a.y)) : ($T)(zero, copysign(a.x, a.y));
}
const $R size = fmax(fabs(a.x), fabs(a.y));
if (a.x == 0 && a.y == 0) return ($T)(0, a.y);
const $R scale = size > $MAX / 4 ? 0.5f : size < $MIN * 4 ? 0x1p27f : 1;
const $T scaled = a * (scale * scale);
const $R root = sqrt((fabs(scaled.x) + $abs(scaled)) / 2) / scale;
const $R other = fabs(a.y) / (2 * root);
return a.x >= 0 ? ($T)(root, copysign(other, a.y)) : ($T)(other, copysign(root, a.y));";

pub const EXP: &str = "
if (a.y == 0) return ($T)(exp(a.x), a.y);
if (isinf(a.x) && !isfinite(a.y)) return a.x < 0 ? ($T)(0, 0) : ($T)(a.x, NAN);
const $T turn = ($T)(cos(a.y), sin(a.y));
if (a.x < 80) return turn * exp(a.x);
const $R root = exp(a.x / 2);
return turn * root * root;";

pub const EXPM1: &str = "
if (a.y == 0) return ($T)(a.x == 0 ? 0 : expm1(a.x), a.y);
if (!(fabs(a.x) < 1)) {
    const $T power = $exp(a);
    return ($T)(power.x - 1, power.y);
}
const $R sine = sin(a.y / 2);
return ($T)(expm1(a.x) * cos(a.y) - 2 * sine * sine, exp(a.x) * sin(a.y));";

pub const LOG: &str = "
const $R big = fmax(fabs(a.x), fabs(a.y)), small = fmin(fabs(a.x), fabs(a.y));
const $R angle = atan2(a.y, a.x);
if (big > 0.5f && big < 2 && !$isnan(a))
    return ($T)(log1p((big - 1) * (big + 1) + small * small) / 2, angle);
const int shift = big > $MAX / 2 ? -1 : big < $MIN ? 54 : 0;
return ($T)(log($abs(a * ldexp(($R)1, shift))) - shift * $M_LN2, angle);";

pub const LOG1P: &str = "
if (!(fabs(a.x) < 0.5f && fabs(a.y) < 0.5f)) return $log(($T)(1 + a.x, a.y));
return ($T)(log1p(a.x * (2 + a.x) + a.y * a.y) / 2, atan2(a.y, 1 + a.x));";

pub const SINH: &str = "
if (a.y == 0) return ($T)(sinh(a.x), a.y);
if (!isfinite(a.y) && (a.x == 0 || isinf(a.x))) return ($T)(a.x, NAN);
if (!(fabs(a.x) > 80)) return ($T)(sinh(a.x) * cos(a.y), cosh(a.x) * sin(a.y));
const $R root = exp(fabs(a.x) / 2);
return ($T)(sign(a.x) * cos(a.y), sin(a.y)) * (root / 2) * root;";

pub const COSH: &str = "
if (a.y == 0) return ($T)(cosh(a.x), isnan(a.x) ? a.y : copysign(($R)0, a.x) * a.y);
if (!isfinite(a.y) && a.x == 0) return ($T)(NAN, 0);
if (!isfinite(a.y) && isinf(a.x)) return ($T)(INFINITY, NAN);
if (!(fabs(a.x) > 80)) return ($T)(cosh(a.x) * cos(a.y), sinh(a.x) * sin(a.y));
const $R root = exp(fabs(a.x) / 2);
return ($T)(cos(a.y), sign(a.x) * sin(a.y)) * (root / 2) * root;";

pub const TANH: &str = "
if (isinf(a.x)) return ($T)(sign(a.x), copysign(($R)0, a.y));
if (a.y == 0) return ($T)(tanh(a.x), a.y);
if (!isfinite(a.y)) return ($T)(a.x == 0 ? a.x : NAN, NAN);
if (fabs(a.x) > 20) return ($T)(sign(a.x), 4 * sin(a.y) * cos(a.y) * exp(-2 * fabs(a.x)));
const $R tangent = tan(a.y), secant2 = 1 + tangent * tangent, sine = sinh(a.x);
return ($T)(secant2 * sqrt(1 + sine * sine) * sine, tangent) / (1 + secant2 * sine * sine);";

pub const ASIN: &str = "
if (a.x == 0 && isnan(a.y)) return a;
if (fmax(fabs(a.x), fabs(a.y)) > 1 / $EPSILON)
    return ($T)(atan2(a.x, fabs(a.y)), copysign($log(a).x + $M_LN2, a.y));
const $T below = $sqrt(($T)(1 - a.x, -a.y)), above = $sqrt(($T)(1 + a.x, a.y));
return ($T)(atan2(a.x, below.x * above.x - below.y * above.y),
    copysign(asinh(below.x * above.y - below.y * above.x), a.y));";

pub const ACOS: &str = "
if (a.x == 0 && isnan(a.y)) return ($T)($M_PI_2, a.y);
if (fmax(fabs(a.x), fabs(a.y)) > 1 / $EPSILON)
    return ($T)(atan2(fabs(a.y), a.x), copysign($log(a).x + $M_LN2, -a.y));
const $T below = $sqrt(($T)(1 - a.x, -a.y)), above = $sqrt(($T)(1 + a.x, a.y));
return ($T)(2 * atan2(below.x, above.x),
    copysign(asinh(above.x * below.y - above.y * below.x), -a.y));";

/// With AVX-512, llvmpipe miscompiles a choice between a value and its `copysign`.
pub const ACOSH: &str = "
const $T angle = $acos(a);
return ($T)(fabs(angle.y), copysign(angle.x, isnan(a.y) ? 1 : a.y));";

pub const ATANH: &str = "
const $R x = fabs(a.x), y = a.y;
if (x == 0) return ($T)(a.x, atan(y));
if (fmax(x, fabs(y)) > 1 / $EPSILON) {
    const $R size = $abs(a), real = isinf(size) ? 0 : x / size / size;
    return ($T)(copysign(real, a.x), isnan(y) || isnan(size) ? NAN : copysign($M_PI_2, y));
}
const $R real = x == 1 && fabs(y) < 1
    ? (log($real_hypot(2, y)) - log(fabs(y))) / 2
    : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
return ($T)(copysign(real, a.x), atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2);";
