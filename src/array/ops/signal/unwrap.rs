//! Taking the jumps out of angles, and of other values that wrap round.

use crate::array::{
    Array, DType, Error, Executor, Expr, Kind, Op, Result, Scalar, ScanOptions, resolve_axis,
};
use crate::census::PinnedCaller;

impl Executor<'_> {
    /// `values` with whole periods added, so that no step along `axis` is more than half a period.
    /// Steps below `least_jump` stay as they are. Integers with a whole period stay integers.
    #[track_caller]
    pub fn unwrap(
        &self,
        values: &Array,
        axis: isize,
        period: impl Into<Scalar>,
        least_jump: Option<f64>,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (period, along) = (period.into(), resolve_axis(axis, values.rank())?);
        let dtype = Expr::common_type(&[values.expr(), period.into()])?;
        if dtype.kind() > Kind::Float {
            return Err(Error::Type(format!("only real numbers can be unwrapped, not {dtype}")));
        }
        let (result, count) = (self.eval(values.expr().cast(dtype))?, values.shape()[along]);
        if count < 2 {
            return Ok(result);
        }
        let (earlier, later) =
            (result.narrow(along, 0..count - 1)?, result.narrow(along, 1..count)?);
        let (half, has_ties) = match period.as_int().filter(|_| dtype.is_integer()) {
            Some(period) => (Scalar::Int(period.div_euclid(2)), period % 2 == 0),
            None => (Scalar::Float(period.parts().0 / 2.0), true),
        };
        // Steps of unsigned integers have a sign too.
        let signed = if dtype.is_integer() { DType::Int64 } else { dtype };
        let step = later.expr().cast(signed) - earlier.expr().cast(signed);
        let above_least = (step.clone() + half) % period;
        // A step of just half a period keeps its direction.
        let is_tie = above_least.clone().binary(Op::Equal, 0) & step.clone().binary(Op::Greater, 0);
        let shortest = (is_tie & has_ties).select(half, above_least - half);
        let least_jump = least_jump.unwrap_or(period.parts().0 / 2.0);
        let is_small = step.clone().unary(Op::Abs).binary(Op::Less, least_jump);
        let corrections = self.eval(is_small.select(0, shortest - step))?;
        let shifts = self.cumulative_sum(&corrections, axis, ScanOptions::default())?;
        self.assign(&later, later.expr().cast(signed) + &shifts)?;
        Ok(result)
    }
}
