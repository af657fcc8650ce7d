//! The table of elementwise operations.

use super::Signature::{Choice, IntResult, IntSecond, Logical, Predicate, RealResult, Uniform};
use super::{Kind, Row, complex};

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident $name:literal $row:expr;)*) => {
        /// An elementwise operation.
        ///
        /// Those of the Python array API standard have its names and its special cases. The others
        /// are OpenCL C's or NumPy's of the same name. Integers wrap on overflow, and integer
        /// division by zero gives zero.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $(#[doc = concat!("`", $name, "`.")] $(#[$doc])* $variant,)*
        }

        impl Op {
            /// Every operation.
            pub const ALL: &[Op] = &[$(Op::$variant),*];

            /// The name in snake case.
            pub fn name(self) -> &'static str {
                match self {
                    $(Op::$variant => $name,)*
                }
            }

            /// The name of a kernel that does nothing else.
            pub(crate) fn kernel_name(self) -> &'static str {
                match self {
                    $(Op::$variant => concat!("array_", $name),)*
                }
            }

            pub(super) fn row(self) -> &'static Row {
                static ROWS: &[Row] = &[$($row),*];
                &ROWS[self as usize]
            }
        }
    };
}

const fn unary() -> Row {
    Row::new(1, Uniform)
}

const fn binary() -> Row {
    Row::new(2, Uniform)
}

// Signed overflow is undefined in OpenCL C, so integer arithmetic goes through `$U`.
operations! {
    Add "add" binary().bool("a | b").integer("($U)a + ($U)b").float("a + b")
        .complex("($T)(a.x + b.x, a.y + b.y)");
    Subtract "subtract" binary().no_bool().integer("($U)a - ($U)b").float("a - b")
        .complex("($T)(a.x - b.x, a.y - b.y)");
    Multiply "multiply" binary().bool("a & b").integer("($U)a * ($U)b").float("a * b")
        .complex("($T)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x)");
    Divide "divide" binary().float("a / b").complex(complex::DIVIDE);
    // Floats divide faster, and in vectors, and a loop that keeps its divisor finds the reciprocal once.
    // Adding a half keeps a quotient of 16 bits much farther from a whole number than any rounding could
    // move it.
    FloorDivide "floor_divide" binary()
        .unsigned("#ifdef floored_quotient
            if (sizeof(a) > 2) return floored_quotient(a, b);
            #endif
            if (b == 0) return 0;
            if (sizeof(a) <= 2) return (int)((a + 0.5f) * (1.0f / b));
            return a / b;")
        .signed("#ifdef floored_quotient
            if (sizeof(a) > 2) return floored_quotient(a, b);
            #endif
            if (b == 0 || b == -1) return b == 0 ? 0 : $negative(a);
            if (sizeof(a) <= 2) return (int)floor((a + (b < 0 ? -0.5f : 0.5f)) * (1.0f / b));
            return a / b - (a % b != 0 && (a < 0) != (b < 0));")
        .library("if (!isfinite(a) || !isfinite(b) || b == 0) return floor(a / b);
            const $T rest = fmod(a, b);
            const $T rough = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
            const $T whole = floor(rough) + (rough - floor(rough) > 0.5f);
            return whole == 0 ? copysign(($T)0, a / b) : whole;");
    // The first form has no branch before the reciprocal. With 8 bits it would crash Mesa 25.0's compiler.
    /// The result has the sign of the divisor.
    Remainder "remainder" binary()
        .integer("#ifdef floored_quotient
            if (sizeof(a) > 2) return (b == 0 ? 0 : ($U)a) - ($U)floored_quotient(a, b) * ($U)b;
            #endif
            return b == 0 ? 0 : ($U)a - ($U)$floor_divide(a, b) * ($U)b;")
        .library("const $T rest = fmod(a, b);
            return rest == 0 ? copysign(rest, b) : (rest < 0) != (b < 0) ? rest + b : rest;");
    /// The result has the sign of the dividend.
    Fmod "fmod" binary()
        .unsigned("$remainder(a, b)").signed("b == 0 || b == -1 ? 0 : a % b").library("fmod(a, b)");
    /// An integer to a negative power is rounded towards zero.
    Pow "pow" binary()
        .integer("$U power = 1, base = a;
            for ($U left = b; left != 0; left >>= 1, base *= base) if (left & 1) power *= base;
            return power * (b >= 0 || ($U)a + 1 <= 2);")
        .library("pow(a, b)").complex(complex::POW);
    /// The greatest common divisor, which is not negative.
    Gcd "gcd" binary().integer("$U x = a < 0 ? 0 - ($U)a : a, y = b < 0 ? 0 - ($U)b : b;
        while (y != 0) { const $U rest = x % y; x = y; y = rest; }
        return x;");
    /// The least common multiple, which is not negative unless it wraps.
    Lcm "lcm" binary().integer("const $T divisor = $gcd(a, b);
        return $multiply($abs($floor_divide(a, divisor)), $abs(b));");
    Negative "negative" unary().no_bool().integer("0 - ($U)a").inexact("-a");
    Positive "positive" unary().real("a").complex("a");
    // LLVM turns the plain form into an intrinsic that Oclgrind lacks.
    Abs "abs" Row::new(1, RealResult).exact("a").signed("max(a, $negative(a))").float("fabs(a)")
        .complex("$real_hypot(a.x, a.y)");
    Sign "sign" unary().no_bool().integer("(a > 0) - (a < 0)")
        .float("isnan(a) ? a : (a > 0) - (a < 0)").complex(complex::SIGN);
    Square "square" unary().integer("$multiply(a, a)").inexact("$multiply(a, a)");
    Reciprocal "reciprocal" unary().float("1 / a").complex("$divide(($T)(1, 0), a)");
    Real "real" Row::new(1, RealResult).real("a").complex("a.x");
    Imag "imag" Row::new(1, RealResult).real("0").complex("a.y");
    Conj "conj" unary().real("a").complex("($T)(a.x, -a.y)");

    Equal "equal" Row::new(2, Predicate).real("a == b").complex("a.x == b.x && a.y == b.y");
    NotEqual "not_equal" Row::new(2, Predicate).real("a != b").complex("!$equal(a, b)");
    /// Complex numbers are ordered by their real parts first, as in NumPy.
    Less "less" Row::new(2, Predicate).real("a < b")
        .complex("!$isnan(a) && !$isnan(b) && (a.x < b.x || (a.x == b.x && a.y < b.y))");
    LessEqual "less_equal" Row::new(2, Predicate).real("a <= b")
        .complex("$less(a, b) || $equal(a, b)");
    Greater "greater" Row::new(2, Predicate).real("a > b").complex("$less(b, a)");
    GreaterEqual "greater_equal" Row::new(2, Predicate).real("a >= b").complex("$less_equal(b, a)");
    Isnan "isnan" Row::new(1, Predicate).real("a != a").complex("a.x != a.x || a.y != a.y");
    Isinf "isinf" Row::new(1, Predicate).exact("0").float("isinf(a) != 0")
        .complex("isinf(a.x) || isinf(a.y)");
    Isfinite "isfinite" Row::new(1, Predicate).exact("1").float("isfinite(a) != 0")
        .complex("isfinite(a.x) && isfinite(a.y)");
    Signbit "signbit" Row::new(1, Predicate).exact("a < 0").float("signbit(a) != 0");

    /// NaN wins.
    Maximum "maximum" binary().real("a > b || a != a ? a : b")
        .complex("$isnan(a) || $greater_equal(a, b) ? a : b");
    /// NaN wins.
    Minimum "minimum" binary().real("a < b || a != a ? a : b")
        .complex("$isnan(a) || $less_equal(a, b) ? a : b");
    /// NaN loses.
    Fmax "fmax" binary().real("a >= b || b != b ? a : b")
        .complex("$isnan(b) || $greater_equal(a, b) ? a : b");
    /// NaN loses.
    Fmin "fmin" binary().real("a <= b || b != b ? a : b")
        .complex("$isnan(b) || $less_equal(a, b) ? a : b");
    /// Zero below zero, one above it, and the second operand at it.
    Heaviside "heaviside" binary().float("a != a ? a : a == 0 ? b : ($T)(a > 0)");
    /// The operands are a value, its lower bound and its upper bound.
    Clip "clip" Row::new(3, Uniform).kinds(Kind::Bool, Kind::Complex, "$minimum($maximum(a, b), c)");
    /// The operands are a condition, the value where it holds, and the value elsewhere.
    Where "where" Row::new(3, Choice).kinds(Kind::Bool, Kind::Opaque, "a ? b : c");

    LogicalAnd "logical_and" Row::new(2, Logical).bool("a & b");
    LogicalOr "logical_or" Row::new(2, Logical).bool("a | b");
    LogicalXor "logical_xor" Row::new(2, Logical).bool("a ^ b");
    LogicalNot "logical_not" Row::new(1, Logical).bool("!a");
    BitwiseAnd "bitwise_and" binary().exact("a & b");
    BitwiseOr "bitwise_or" binary().exact("a | b");
    BitwiseXor "bitwise_xor" binary().exact("a ^ b");
    BitwiseInvert "bitwise_invert" unary().bool("!a").integer("~a");
    /// The number of ones in the absolute value.
    BitwiseCount "bitwise_count" unary().integer("popcount($abs(a))");
    // OpenCL takes shift counts modulo the width.
    BitwiseLeftShift "bitwise_left_shift" binary().integer("($U)b < $BITS ? ($U)a << b : 0");
    BitwiseRightShift "bitwise_right_shift" binary().integer("($U)b < $BITS ? a >> b : -(a < 0)");

    Ceil "ceil" unary().exact("a").float("ceil(a)");
    Floor "floor" unary().exact("a").float("floor(a)");
    Trunc "trunc" unary().exact("a").float("trunc(a)");
    /// Halves go to the even neighbour.
    Round "round" unary().exact("a").inexact("rint(a)");
    /// Halves go away from zero, as with C's `round`.
    RoundAway "round_away" unary().exact("a").inexact("round(a)");
    /// What is left after [`Trunc`](Op::Trunc), as from C's `modf`.
    Fraction "fraction" unary().float("copysign(isinf(a) ? 0 : a - trunc(a), a)");
    /// The first result of C's `frexp`.
    Significand "significand" unary().float("int exponent; return frexp(a, &exponent);");
    /// The second result of C's `frexp`.
    Exponent "exponent" Row::new(1, IntResult)
        .float("int exponent; frexp(a, &exponent); return exponent;");
    // Mesa's makes a number of a NaN in double precision.
    Ldexp "ldexp" Row::new(2, IntSecond).float("isfinite(a) ? ldexp(a, b) : a");
    Logb "logb" unary().float("logb(a)");
    Ilogb "ilogb" Row::new(1, IntResult).float("ilogb(a)");
    Copysign "copysign" binary().float("copysign(a, b)");
    Nextafter "nextafter" binary().float("a == b ? b : nextafter(a, b)");

    Sqrt "sqrt" unary().library("sqrt(a)").complex(complex::SQRT);
    Cbrt "cbrt" unary().library("cbrt(a)");
    Hypot "hypot" binary().float("isinf(a) || isinf(b) ? INFINITY : a != a || b != b ? NAN : hypot(a, b)");
    Exp "exp" unary().library("exp(a)").complex(complex::EXP);
    Exp2 "exp2" unary().library("exp2(a)").complex("$exp(a * $M_LN2)");
    Exp10 "exp10" unary().library("exp10(a)").complex("$exp(a * $M_LN10)");
    Expm1 "expm1" unary().library("a == 0 ? a : expm1(a)").complex(complex::EXPM1);
    Log "log" unary().library("log(a)").complex(complex::LOG);
    Log2 "log2" unary().library("log2(a)").complex("$log(a) * $M_LOG2E");
    Log10 "log10" unary().library("log10(a)").complex("$log(a) * $M_LOG10E");
    Log1p "log1p" unary().library("a == 0 ? a : log1p(a)").complex(complex::LOG1P);
    Logaddexp "logaddexp" binary().library("a == b ? a + $M_LN2 : fmax(a, b) + log1p(exp(-fabs(a - b)))");
    Logaddexp2 "logaddexp2" binary()
        .float("a == b ? a + 1 : fmax(a, b) + log1p(exp2(-fabs(a - b))) * $M_LOG2E");

    Sin "sin" unary().library("sin(a)").complex("$sinh(a.yx).yx");
    Cos "cos" unary().library("cos(a)").complex("$cosh(($T)(-a.y, a.x))");
    Tan "tan" unary().library("tan(a)").complex("$tanh(a.yx).yx");
    Asin "asin" unary().library("asin(a)").complex(complex::ASIN);
    Acos "acos" unary().library("acos(a)").complex(complex::ACOS);
    Atan "atan" unary().library("atan(a)").complex("$atanh(a.yx).yx");
    Atan2 "atan2" binary().library("atan2(a, b)");
    Sinh "sinh" unary().library("sinh(a)").complex(complex::SINH);
    Cosh "cosh" unary().library("cosh(a)").complex(complex::COSH);
    Tanh "tanh" unary().library("tanh(a)").complex(complex::TANH);
    Asinh "asinh" unary().library("asinh(a)").complex("$asin(a.yx).yx");
    Acosh "acosh" unary().library("acosh(a)").complex(complex::ACOSH);
    Atanh "atanh" unary().library("atanh(a)").complex(complex::ATANH);
    Sinpi "sinpi" unary().float("sinpi(a)");
    Cospi "cospi" unary().float("cospi(a)");
    Tanpi "tanpi" unary().float("tanpi(a)");
    Asinpi "asinpi" unary().float("asinpi(a)");
    Acospi "acospi" unary().float("acospi(a)");
    Atanpi "atanpi" unary().float("atanpi(a)");
    Atan2pi "atan2pi" binary().float("atan2pi(a, b)");

    Erf "erf" unary().library("erf(a)");
    Erfc "erfc" unary().library("erfc(a)");
    /// The modified Bessel function of the first kind and order zero.
    // No term of its series is negative, so their sum is accurate however many there are.
    I0 "i0" unary().float("const $T quarter = a * a / 4;
        $T term = quarter, sum = 1 + quarter;
        for ($T k = 2; term > sum * $EPSILON / 4; k++) { term *= quarter / (k * k); sum += term; }
        return sum;");
    Lgamma "lgamma" unary().float("lgamma(a)");
    Tgamma "tgamma" unary().float("tgamma(a)");
}
