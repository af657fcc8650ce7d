//! Rust's operators on arrays and expressions.

use std::ops;

use super::{Array, Expr, Op};

macro_rules! binary_operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<'a, R: Into<Expr<'a>>> ops::$trait<R> for Expr<'a> {
            type Output = Expr<'a>;
            fn $method(self, right: R) -> Expr<'a> {
                self.binary(Op::$op, right)
            }
        }

        impl<'a, R: Into<Expr<'a>>> ops::$trait<R> for &'a Array {
            type Output = Expr<'a>;
            fn $method(self, right: R) -> Expr<'a> {
                self.expr().binary(Op::$op, right)
            }
        }

        binary_operators!(@number $trait $method $op: i32, f64);
    )*};
    (@number $trait:ident $method:ident $op:ident: $($number:ty),*) => {$(
        impl<'a> ops::$trait<Expr<'a>> for $number {
            type Output = Expr<'a>;
            fn $method(self, right: Expr<'a>) -> Expr<'a> {
                Expr::from(self).binary(Op::$op, right)
            }
        }

        impl<'a> ops::$trait<&'a Array> for $number {
            type Output = Expr<'a>;
            fn $method(self, right: &'a Array) -> Expr<'a> {
                Expr::from(self).binary(Op::$op, right)
            }
        }
    )*};
}

binary_operators! {
    Add add Add,
    Sub sub Subtract,
    Mul mul Multiply,
    Div div Divide,
    Rem rem Remainder,
    BitAnd bitand BitwiseAnd,
    BitOr bitor BitwiseOr,
    BitXor bitxor BitwiseXor,
    Shl shl BitwiseLeftShift,
    Shr shr BitwiseRightShift,
}

macro_rules! unary_operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<'a> ops::$trait for Expr<'a> {
            type Output = Expr<'a>;
            fn $method(self) -> Expr<'a> {
                self.unary(Op::$op)
            }
        }

        impl<'a> ops::$trait for &'a Array {
            type Output = Expr<'a>;
            fn $method(self) -> Expr<'a> {
                self.expr().unary(Op::$op)
            }
        }
    )*};
}

unary_operators! {
    Neg neg Negative,
    Not not BitwiseInvert,
}

impl Array {
    /// This array as an expression, for operations that have no operator.
    pub fn expr(&self) -> Expr<'_> {
        self.into()
    }
}
