//! The families of element types, and what can be an operand beside each.

use super::{Tensor, View};
use crate::array::{Complex, Deferred, Element, Half, Input, Result};

pub trait Sealed {}

/// An element type with arithmetic: all but `bool`.
pub trait Number: Element + Sealed {
    /// The type of its absolute value, and of the parts of a complex number.
    type Real: Number;
    /// The type of its sums and products. Those of integers have 64 bits.
    type Total: Number;
}

/// An element type with `&`, `|`, `^` and `!`: `bool` and the integers.
pub trait Bits: Element + Sealed {}

/// An integer type. Its arithmetic wraps, and division by zero gives zero.
pub trait Integer: Number<Real = Self> + Bits {}

/// A real or complex floating-point type.
pub trait Inexact: Number<Total = Self> {
    /// The complex type that holds its values.
    type Complex: Inexact;
}

/// A real floating-point type.
pub trait Float: Inexact<Real = Self> {}

impl Sealed for bool {}
impl Bits for bool {}

macro_rules! integers {
    ($($total:ty: $($type:ty)*;)*) => {$($(
        impl Sealed for $type {}
        impl Bits for $type {}
        impl Integer for $type {}
        impl Number for $type {
            type Real = Self;
            type Total = $total;
        }
    )*)*};
}

integers! {
    i64: i8 i16 i32 i64;
    u64: u8 u16 u32 u64;
}

macro_rules! inexact {
    ($($type:ty: $real:ty, $complex:ty;)*) => {$(
        impl Sealed for $type {}
        impl Number for $type {
            type Real = $real;
            type Total = Self;
        }
        impl Inexact for $type {
            type Complex = $complex;
        }
    )*};
}

inexact! {
    Half: Half, Complex<f32>;
    f32: f32, Complex<f32>;
    f64: f64, Complex<f64>;
    Complex<f32>: f32, Complex<f32>;
    Complex<f64>: f64, Complex<f64>;
}

impl Float for Half {}
impl Float for f32 {}
impl Float for f64 {}

/// What can be combined with a `Tensor<T>`: a tensor or a view of `T`, owned or borrowed, or a
/// number of `T`'s kind or a lesser one, which is converted. So `&x / x.len()` works for floats,
/// and `&counts * 0.5` does not compile.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be combined with a tensor of `{T}`",
    note = "convert one of the two with `cast`"
)]
pub trait Operand<T>: Source {}

/// An operand, whatever its type.
pub trait Source {
    fn input(&self) -> Result<Input<'_, Deferred>>;
}

impl<T: Element> Source for Tensor<T> {
    fn input(&self) -> Result<Input<'_, Deferred>> {
        self.lazy().map(Input::Array)
    }
}

impl<T: Element> Source for View<T> {
    fn input(&self) -> Result<Input<'_, Deferred>> {
        (**self).input()
    }
}

impl<S: Source> Source for &S {
    fn input(&self) -> Result<Input<'_, Deferred>> {
        (**self).input()
    }
}

impl<T: Element> Operand<T> for Tensor<T> {}
impl<T: Element> Operand<T> for &Tensor<T> {}
impl<T: Element> Operand<T> for View<T> {}
impl<T: Element> Operand<T> for &View<T> {}

macro_rules! numbers {
    ($($($type:ty),* => $family:path;)*) => {$($(
        impl Source for $type {
            fn input(&self) -> Result<Input<'_, Deferred>> {
                Ok(Input::Number((*self).into()))
            }
        }
        impl<T: $family> Operand<T> for $type {}
    )*)*};
}

numbers! {
    bool => Element;
    i8, i16, i32, i64, isize, u8, u16, u32, u64, usize => Number;
    Half, f32, f64 => Inexact;
    Complex<f32>, Complex<f64> => IsComplex;
}

pub trait IsComplex {}

impl IsComplex for Complex<f32> {}
impl IsComplex for Complex<f64> {}
