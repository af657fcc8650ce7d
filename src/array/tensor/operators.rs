//! Rust's operators on tensors, and assignment. `/` and `%` mean what they do on Rust's numbers.

use std::ops;

use super::kinds::Source;
use super::results::naming_line;
use super::{Bits, Integer, Number, Operand, Tensor, View};
use crate::array::{Complex, Deferred, Element, Half, Input, LazyExpr, Op, Result};
use crate::census::PinnedCaller;

/// The engine's division gives fractions, or rounds down. Rust's integers round towards zero.
fn is_integer_division<T: Element>(op: Op) -> bool {
    op == Op::Divide && T::DTYPE.is_integer()
}

fn expression<'e, T: Element>(op: Op, inputs: &[Input<'e, Deferred>]) -> LazyExpr<'e> {
    let (a, b) = (inputs[0].expr(), inputs[1].expr());
    if is_integer_division::<T>(op) {
        return (a.clone() - a.binary(Op::Fmod, b.clone())).binary(Op::FloorDivide, b);
    }
    a.binary(op, b)
}

impl<T: Element> Tensor<T> {
    /// `left op right`, one of which is this tensor.
    #[track_caller]
    fn operate(&self, op: Op, left: &dyn Source, right: &dyn Source) -> Self {
        self.carrying(&[left, right], &|on, inputs| match is_integer_division::<T>(op) {
            true => on.eval(expression::<T>(op, inputs)),
            false => on.apply(op, inputs),
        })
    }

    /// `self op= other`.
    #[track_caller]
    fn update(&mut self, op: Op, other: &dyn Source) {
        let _caller = PinnedCaller::new();
        let outcome = naming_line(self.as_ref(), &[&*self, other], &|on, inputs| {
            on.assign(self.lazy()?, expression::<T>(op, inputs))
        });
        if let Err(error) = outcome {
            // This may be a view that is dropped at once, so all that share its elements are told.
            self.common.failure.get_or_init(|| error);
        }
    }

    /// Sets the elements to a number, or to those of a tensor that broadcasts to this shape. That
    /// may overlap this one.
    ///
    /// # Errors
    /// [`Error::Shape`](crate::Error::Shape) if it does not broadcast, or the error that either
    /// carries. The elements then stay as they were.
    #[track_caller]
    pub fn assign(&mut self, values: impl Operand<T>) -> Result<()> {
        self.common.recorder.executor().assign(self.lazy()?, values.input()?.expr())
    }
}

impl<T: Element> Clone for Tensor<T> {
    #[track_caller]
    fn clone(&self) -> Self {
        self.carrying(&[self], &|on, inputs| on.eval(inputs[0].expr()))
    }
}

macro_rules! binary {
    ($($family:ident: $trait:ident $method:ident, $assign:ident $assign_method:ident
        => $op:ident;)*) => {$(
        binary!(@left $family $trait $method $op: Tensor<T>, &Tensor<T>, View<T>, &View<T>);

        impl<T: $family, R: Operand<T>> ops::$assign<R> for Tensor<T> {
            #[track_caller]
            fn $assign_method(&mut self, right: R) {
                self.update(Op::$op, &right);
            }
        }
    )*};
    (@left $family:ident $trait:ident $method:ident $op:ident: $($left:ty),*) => {$(
        impl<T: $family, R: Operand<T>> ops::$trait<R> for $left {
            type Output = Tensor<T>;

            #[track_caller]
            fn $method(self, right: R) -> Tensor<T> {
                self.operate(Op::$op, &self, &right)
            }
        }
    )*};
}

binary! {
    Number: Add add, AddAssign add_assign => Add;
    Number: Sub sub, SubAssign sub_assign => Subtract;
    Number: Mul mul, MulAssign mul_assign => Multiply;
    Number: Div div, DivAssign div_assign => Divide;
    Number: Rem rem, RemAssign rem_assign => Fmod;
    Bits: BitAnd bitand, BitAndAssign bitand_assign => BitwiseAnd;
    Bits: BitOr bitor, BitOrAssign bitor_assign => BitwiseOr;
    Bits: BitXor bitxor, BitXorAssign bitxor_assign => BitwiseXor;
    Integer: Shl shl, ShlAssign shl_assign => BitwiseLeftShift;
    Integer: Shr shr, ShrAssign shr_assign => BitwiseRightShift;
}

macro_rules! unary {
    ($($type:ty),*) => {$(
        impl<T: Number> ops::Neg for $type {
            type Output = Tensor<T>;

            #[track_caller]
            fn neg(self) -> Tensor<T> {
                self.unary(Op::Negative)
            }
        }

        impl<T: Bits> ops::Not for $type {
            type Output = Tensor<T>;

            #[track_caller]
            fn not(self) -> Tensor<T> {
                self.unary(Op::BitwiseInvert)
            }
        }
    )*};
}

unary!(Tensor<T>, &Tensor<T>, View<T>, &View<T>);

/// A number on the left. There is one type of each kind for each tensor: with two, the compiler
/// could not tell that of the literal in `(2.0 * &x).sqrt()`.
macro_rules! number_first {
    ($($number:ty => $element:ty),*) => {$(
        number_first!(@right $number, $element:
            Tensor<$element>, &Tensor<$element>, View<$element>, &View<$element>);
    )*};
    (@right $number:ty, $element:ty: $($right:ty),*) => {$(
        number_first!(@ops $number, $element, $right:
            Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Fmod);
    )*};
    (@ops $number:ty, $element:ty, $right:ty: $($trait:ident $method:ident $op:ident),*) => {$(
        impl ops::$trait<$right> for $number {
            type Output = Tensor<$element>;

            // Without this, each would be compiled whether or not a program uses it.
            #[inline]
            #[track_caller]
            fn $method(self, right: $right) -> Tensor<$element> {
                right.operate(Op::$op, &self, &right)
            }
        }
    )*};
}

number_first! {
    i8 => i8, i16 => i16, i32 => i32, i64 => i64, u8 => u8, u16 => u16, u32 => u32, u64 => u64,
    f32 => Half, f32 => f32, f64 => f64, f32 => Complex<f32>, f64 => Complex<f64>,
    Complex<f32> => Complex<f32>, Complex<f64> => Complex<f64>
}
