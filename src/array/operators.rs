//! Rust's operators on arrays and expressions.

use std::ops;

use super::{Array, Expr, Op, Storage};

macro_rules! binary_operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<'a, M: Storage, R: Into<Expr<'a, M>>> ops::$trait<R> for Expr<'a, M> {
            type Output = Expr<'a, M>;
            fn $method(self, right: R) -> Expr<'a, M> {
                self.binary(Op::$op, right)
            }
        }

        impl<'a, M: Storage, R: Into<Expr<'a, M>>> ops::$trait<R> for &'a Array<M> {
            type Output = Expr<'a, M>;
            fn $method(self, right: R) -> Expr<'a, M> {
                self.expr().binary(Op::$op, right)
            }
        }

        binary_operators!(@number $trait $method $op: i32, f64);
    )*};
    (@number $trait:ident $method:ident $op:ident: $($number:ty),*) => {$(
        impl<'a, M: Storage> ops::$trait<Expr<'a, M>> for $number {
            type Output = Expr<'a, M>;
            fn $method(self, right: Expr<'a, M>) -> Expr<'a, M> {
                Expr::from(self).binary(Op::$op, right)
            }
        }

        impl<'a, M: Storage> ops::$trait<&'a Array<M>> for $number {
            type Output = Expr<'a, M>;
            fn $method(self, right: &'a Array<M>) -> Expr<'a, M> {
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
        impl<'a, M: Storage> ops::$trait for Expr<'a, M> {
            type Output = Expr<'a, M>;
            fn $method(self) -> Expr<'a, M> {
                self.unary(Op::$op)
            }
        }

        impl<'a, M: Storage> ops::$trait for &'a Array<M> {
            type Output = Expr<'a, M>;
            fn $method(self) -> Expr<'a, M> {
                self.expr().unary(Op::$op)
            }
        }
    )*};
}

unary_operators! {
    Neg neg Negative,
    Not not BitwiseInvert,
}

impl<M: Storage> Array<M> {
    /// This array as an expression, for operations that have no operator.
    pub fn expr(&self) -> Expr<'_, M> {
        self.into()
    }
}
