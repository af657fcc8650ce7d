//! The sizes of vectors and of matrices.

use super::stacks::split;
use crate::array::{Array, Error, Executor, Kind, LazyArray, LazyExecutor, LazyExpr, Op};
use crate::array::{ReduceOptions, Reduction, Result};
use crate::census::PinnedCaller;

/// A measure of a matrix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MatrixNorm {
    /// The square root of the sum of the squared sizes of the elements.
    Frobenius,
    /// The sum of the singular values.
    Nuclear,
    /// For 1, the largest sum of sizes in a column; for infinity, that in a row; for 2, the largest
    /// singular value. Their negatives give the smallest.
    Order(f64),
}

impl LazyExecutor<'_> {
    /// As [`Executor::vector_norm`].
    #[track_caller]
    pub fn vector_norm(
        &self,
        x: &LazyArray,
        order: f64,
        options: ReduceOptions,
    ) -> Result<LazyArray> {
        let dtype = self.at_once().solver_type(x.dtype())?;
        let options = ReduceOptions { dtype: Some(dtype.real()), ..options };
        let (value, sum) =
            (x.expr().cast(dtype), |terms: LazyExpr| self.reduce(Reduction::Sum, terms, options));
        let size = value.clone().unary(Op::Abs);
        if order == 2.0 {
            let square = |part| value.clone().unary(part).unary(Op::Square);
            let is_complex = dtype.kind() == Kind::Complex;
            let squares = if is_complex {
                square(Op::Real) + square(Op::Imag)
            } else {
                value.unary(Op::Square)
            };
            self.eval(sum(squares)?.expr().unary(Op::Sqrt))
        } else if order == 1.0 || (order == f64::INFINITY && x.is_empty()) {
            sum(size)
        } else if order.is_infinite() {
            self.reduce(if order > 0.0 { Reduction::Max } else { Reduction::Min }, size, options)
        } else if order == 0.0 {
            sum(value.binary(Op::NotEqual, 0))
        } else if order.is_nan() {
            Err(Error::Value("the order of a norm cannot be NaN".into()))
        } else {
            self.eval(sum(size.binary(Op::Pow, order))?.expr().binary(Op::Pow, order.recip()))
        }
    }
}

impl Executor<'_> {
    /// The norm of this order along the axes of `options`: `sum(abs(x) ** order) ** (1 / order)`.
    /// Infinity gives the largest size, its negative the smallest, and zero how many are not zero.
    #[track_caller]
    pub fn vector_norm(&self, x: &Array, order: f64, options: ReduceOptions) -> Result<Array> {
        self.lazy().vector_norm(&x.into(), order, options)?.into_stored()
    }

    /// A norm of each matrix.
    #[track_caller]
    pub fn matrix_norm(&self, a: &Array, norm: MatrixNorm) -> Result<Array> {
        let _caller = PinnedCaller::new();
        split(a.shape())?;
        let along = |x: &Array, order, axes: &[isize]| {
            self.vector_norm(x, order, ReduceOptions::along(axes))
        };
        match norm {
            MatrixNorm::Frobenius => along(a, 2.0, &[-2, -1]),
            MatrixNorm::Nuclear => along(&self.svdvals(a)?, 1.0, &[-1]),
            MatrixNorm::Order(order) => {
                let sizes = match order.abs() {
                    1.0 => along(a, 1.0, &[-2])?,
                    2.0 => self.svdvals(a)?,
                    f64::INFINITY => along(a, 1.0, &[-1])?,
                    _ => {
                        return Err(Error::Value(format!(
                            "the order of a matrix norm is 1, 2, infinity or their negative, not {order}"
                        )));
                    }
                };
                along(&sizes, f64::INFINITY.copysign(order), &[-1])
            }
        }
    }

    /// The condition number of each matrix: its norm times that of its inverse. It is infinite for
    /// a singular one. The orders 2 and -2 take matrices of any shape.
    #[track_caller]
    pub fn cond(&self, a: &Array, norm: MatrixNorm) -> Result<Array> {
        let _caller = PinnedCaller::new();
        if split(a.shape())?.1.contains(&0) {
            return Err(Error::LinAlg("an empty matrix has no condition number".into()));
        }
        let (ratio, size) = if let MatrixNorm::Order(order @ (2.0 | -2.0)) = norm {
            let (s, last) = (self.svdvals(a)?, ReduceOptions::along(&[-1]));
            let [top, bottom] =
                [order, -order].map(|it| self.vector_norm(&s, it * f64::INFINITY, last));
            let top = top?;
            (self.eval(&top / &bottom?)?, top)
        } else {
            let (inverses, size) = (self.inverses_or_not_finite(a)?, self.matrix_norm(a, norm)?);
            let finite = inverses.expr().unary(Op::Isfinite);
            let usable = self.eval(finite.clone().select(&inverses, 0))?;
            let are_finite =
                self.reduce(Reduction::All, finite, ReduceOptions::along(&[-2, -1]))?;
            let of_inverse = self.matrix_norm(&usable, norm)?;
            (self.eval(are_finite.expr().select(&size * &of_inverse, f64::NAN))?, size)
        };
        let is_singular = ratio.expr().unary(Op::Isnan) & !size.expr().unary(Op::Isnan);
        self.eval(is_singular.select(f64::INFINITY, &ratio))
    }
}
