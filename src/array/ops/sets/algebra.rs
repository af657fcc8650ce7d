//! Arrays as sets of their elements. Results are vectors, whose lengths wait for the device.

use crate::array::{Array, Executor, Expr, Op, Result, Side};
use crate::census::PinnedCaller;

/// The values that two arrays share.
#[derive(Clone, Debug)]
pub struct Intersection {
    /// The values, in ascending order.
    pub values: Array,
    /// For each array, the `Int64` position in C order at which each value first occurs.
    pub indices: [Array; 2],
}

impl Executor<'_> {
    /// The distinct values of either array, in ascending order. All NaNs are one value.
    #[track_caller]
    pub fn union(&self, a: &Array, b: &Array) -> Result<Array> {
        let _caller = PinnedCaller::new();
        self.unique_values_with(&self.concatenate(&[a, b], None)?, true)
    }

    /// The distinct values that are in both arrays.
    #[track_caller]
    pub fn intersection(&self, a: &Array, b: &Array) -> Result<Intersection> {
        let _caller = PinnedCaller::new();
        let dtype = Expr::common_type(&[a.expr(), b.expr()])?;
        let distinct = |array| self.unique_all(&self.contiguous_as(array, dtype)?);
        let (a, b) = (distinct(a)?, distinct(b)?);
        let shared = self.true_positions(&self.isin(&a.values, &b.values)?)?;
        let values = self.take_clamped(&a.values, 0, shared.expr())?;
        let in_b = self.searchsorted(&b.values, &values, Side::Left)?;
        let indices = [
            self.take_clamped(&a.indices, 0, shared.expr())?,
            self.take_clamped(&b.indices, 0, in_b.expr())?,
        ];
        Ok(Intersection { values, indices })
    }

    /// The elements of `a` that are not in `b`, in their own order and with their repeats.
    #[track_caller]
    pub fn without(&self, a: &Array, b: &Array) -> Result<Array> {
        let _caller = PinnedCaller::new();
        self.on_one_state(&self.flatten(a)?, |a| {
            self.mask_select(a, &self.eval(!&self.isin(a, b)?)?)
        })
    }

    /// The distinct values that are in just one of the arrays, in ascending order.
    #[track_caller]
    pub fn symmetric_difference(&self, a: &Array, b: &Array) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (a, b) = (self.unique_values_with(a, true)?, self.unique_values_with(b, true)?);
        let both = self.unique_all(&self.concat(&[&a, &b], 0)?)?;
        self.mask_select(&both.values, &self.eval(both.counts.expr().binary(Op::Equal, 1))?)
    }
}
