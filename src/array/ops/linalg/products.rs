//! Powers, traces and cross products.

use super::stacks::square_side;
use crate::array::error::show;
use crate::array::{Array, DType, Error, Executor, Expr, Index, Kind, Order, ReduceOptions};
use crate::array::{Reduction, Result, broadcast_shapes};
use crate::census::PinnedCaller;

impl Executor<'_> {
    /// Each square matrix to an integer power. A negative one is that of the inverse.
    #[track_caller]
    pub fn matrix_power(&self, a: &Array, exponent: i64) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let side = square_side(a.shape())?;
        if exponent == 0 {
            let identity = self.eye(side, side, 0, a.dtype())?;
            return self.eval_in(&identity.broadcast_to(a.shape())?, Order::C);
        }
        let base = if exponent < 0 { self.inv(a)? } else { self.eval_in(a, Order::C)? };
        let (mut power, bits) = (base.clone(), exponent.unsigned_abs());
        for bit in (0..bits.ilog2()).rev() {
            power = self.matmul(&power, &power)?;
            if bits >> bit & 1 == 1 {
                power = self.matmul(&power, &base)?;
            }
        }
        Ok(power)
    }

    /// The sums of [`diagonal`](Array::diagonal)s of the last two axes, in `dtype` or as for a sum.
    #[track_caller]
    pub fn trace(&self, a: &Array, offset: isize, dtype: Option<DType>) -> Result<Array> {
        let options = ReduceOptions { dtype, ..ReduceOptions::along(&[-1]) };
        self.reduce(Reduction::Sum, &a.diagonal(offset, -2, -1)?, options)
    }

    /// The cross products of the vectors of three elements along `axis` of each. The other axes
    /// are broadcast.
    #[track_caller]
    pub fn cross(&self, a: &Array, b: &Array, axis: isize) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (left, right) = (a.move_axes(&[axis], &[-1])?, b.move_axes(&[axis], &[-1])?);
        let dtype = Expr::common_type(&[a.into(), b.into()])?;
        if [&left, &right].iter().any(|it| it.shape().last() != Some(&3)) {
            let (a, b) = (show(a.shape()), show(b.shape()));
            return Err(Error::Shape(format!(
                "a cross product needs three elements along axis {axis} of shapes {a} and {b}"
            )));
        } else if matches!(dtype.kind(), Kind::Bool | Kind::Opaque) {
            return Err(Error::Type(format!("a cross product is not defined for {dtype}")));
        }
        let product = self.output(&broadcast_shapes(left.shape(), right.shape())?, dtype)?;
        let part =
            |vectors: &Array, at: isize| vectors.index(&[Index::Ellipsis, Index::At(at % 3)]);
        for at in 0..3 {
            let (p, q) = (part(&left, at + 1)?, part(&right, at + 2)?);
            let (r, s) = (part(&left, at + 2)?, part(&right, at + 1)?);
            self.assign(&part(&product, at)?, &p * &q - &r * &s)?;
        }
        product.move_axes(&[-1], &[axis])
    }
}
