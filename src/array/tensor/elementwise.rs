//! Functions of each element. They fuse, and their results carry any error.

use super::{Float, Inexact, Number, Operand, Tensor};
use crate::array::{Element, Op};

impl<T: Element> Tensor<T> {
    /// The elements converted to `U`, as by NumPy's `astype`.
    #[track_caller]
    pub fn cast<U: Element>(&self) -> Tensor<U> {
        self.carrying(&[self], &|on, inputs| on.eval(inputs[0].expr().cast(U::DTYPE)))
    }

    /// Any of the engine's operations on one operand. `U` must be able to hold its results.
    #[track_caller]
    pub fn unary<U: Element>(&self, op: Op) -> Tensor<U> {
        self.carrying(&[self], &|on, inputs| on.apply(op, inputs))
    }

    /// The same for an operation on two.
    #[track_caller]
    pub fn binary<U: Element>(&self, op: Op, other: impl Operand<T>) -> Tensor<U> {
        self.carrying(&[self, &other], &|on, inputs| on.apply(op, inputs))
    }
}

impl<T: Number> Tensor<T> {
    /// Each element held between two bounds. NaN in any of the three gives NaN.
    #[track_caller]
    pub fn clamp(&self, low: impl Operand<T>, high: impl Operand<T>) -> Self {
        self.carrying(&[self, &low, &high], &|on, inputs| on.apply(Op::Clip, inputs))
    }

    /// Each element to a whole power. For integers, a negative one is an error.
    #[track_caller]
    pub fn powi(&self, exponent: i32) -> Self {
        self.binary(Op::Pow, exponent)
    }
}

impl Tensor<bool> {
    /// `yes` where this is true, and `no` elsewhere: NumPy's `where`.
    #[track_caller]
    pub fn if_else<U: Element>(&self, yes: impl Operand<U>, no: impl Operand<U>) -> Tensor<U> {
        self.carrying(&[self, &yes, &no], &|on, inputs| {
            let [yes, no] = [inputs[1], inputs[2]].map(|it| it.expr().cast(U::DTYPE));
            on.eval(inputs[0].expr().select(yes, no))
        })
    }
}

macro_rules! functions {
    ($($family:ident, $operands:tt -> $result:ty { $($name:ident $op:ident),* $(,)? })*) => {$(
        impl<T: $family> Tensor<T> {
            $(functions!(@one $operands $name $op $result);)*
        }
    )*};
    (@one (x) $name:ident $op:ident $result:ty) => {
        #[doc = concat!("[`Op::", stringify!($op), "`] of each element.")]
        #[track_caller]
        pub fn $name(&self) -> Tensor<$result> {
            self.unary(Op::$op)
        }
    };
    (@one (x, y) $name:ident $op:ident $result:ty) => {
        #[doc = concat!("[`Op::", stringify!($op), "`] of each element and that of `other`.")]
        #[track_caller]
        pub fn $name(&self, other: impl Operand<T>) -> Tensor<$result> {
            self.binary(Op::$op, other)
        }
    };
}

// The names are those of Rust's numbers where they have the function, and else NumPy's.
functions! {
    Element, (x, y) -> bool {
        equal Equal, not_equal NotEqual, less Less, less_equal LessEqual, greater Greater,
        greater_equal GreaterEqual,
    }
    Number, (x) -> T { sign Sign, square Square, conj Conj }
    Number, (x) -> T::Real { abs Abs, re Real, im Imag }
    Number, (x, y) -> T {
        maximum Maximum, minimum Minimum, floor_divide FloorDivide, remainder Remainder,
    }
    Inexact, (x) -> bool { is_nan Isnan, is_infinite Isinf, is_finite Isfinite }
    Inexact, (x) -> T {
        recip Reciprocal, sqrt Sqrt, exp Exp, exp2 Exp2, exp10 Exp10, exp_m1 Expm1, ln Log,
        log2 Log2, log10 Log10, ln_1p Log1p, sin Sin, cos Cos, tan Tan, asin Asin, acos Acos,
        atan Atan, sinh Sinh, cosh Cosh, tanh Tanh, asinh Asinh, acosh Acosh, atanh Atanh,
    }
    Inexact, (x, y) -> T { powf Pow }
    Float, (x) -> T {
        floor Floor, ceil Ceil, trunc Trunc, round RoundAway, round_ties_even Round, fract Fraction,
        cbrt Cbrt, erf Erf, erfc Erfc, gamma Tgamma, ln_gamma Lgamma,
    }
    Float, (x, y) -> T { atan2 Atan2, hypot Hypot, copysign Copysign, logaddexp Logaddexp }
}
