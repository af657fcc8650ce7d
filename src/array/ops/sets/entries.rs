//! The distinct entries along an axis, such as the rows of a matrix.
//!
//! Each element is replaced by its rank. Neighbouring ranks are then joined into one number and
//! ranked again, until an entry is a single number. So wide entries take few sorts.

use super::Unique;
use crate::array::{
    Array, DType, Error, Executor, Op, ReduceOptions, Reduction, Result, resolve_axis,
};
use crate::census::PinnedCaller;

impl Executor<'_> {
    /// Like [`unique_all`](Self::unique_all) for whole entries along `axis`, which are ordered by
    /// their elements in C order. An entry that has a NaN equals no other. The inverse is a vector.
    #[track_caller]
    pub fn unique_along(&self, array: &Array, axis: isize) -> Result<Unique> {
        let _caller = PinnedCaller::new();
        let axis = resolve_axis(axis, array.rank())?;
        self.on_one_state(array, |array| {
            let count = array.shape()[axis];
            let rows =
                self.reshape(&array.move_axis(axis, 0)?, &[count, array.len() / count.max(1)])?;
            let found = self.unique_all(&self.row_keys(&rows)?)?;
            Ok(Unique { values: self.take_clamped(array, axis, found.indices.expr())?, ..found })
        })
    }

    /// An integer for each row, which compare as the rows do.
    fn row_keys(&self, rows: &Array) -> Result<Array> {
        let count = rows.shape()[0];
        if rows.is_empty() {
            return self.zeros(&[count], DType::Int64);
        }
        let mut keys = rows.clone();
        while keys.shape()[1] > 1 || keys.dtype() != DType::Int64 {
            let ranked = self.unique_all_with(&keys, true)?;
            keys = self.join_ranks(&ranked.inverse, ranked.values.len())?;
        }
        let keys = self.flatten(&keys)?;
        if !rows.dtype().is_inexact() {
            return Ok(keys);
        }
        let is_nan = rows.expr().unary(Op::Isnan);
        let has_nan = self.reduce(Reduction::Any, is_nan, ReduceOptions::along(&[1]))?;
        let (ranks, own) =
            (self.unique_all(&keys)?.inverse, self.arange(0, 1, count, DType::Int64)?);
        let apart = self.eval(has_nan.expr().select(&own, 0))?;
        self.flatten(&self.join_ranks(&self.stack(&[&ranks, &apart], 1)?, count)?)
    }

    /// Takes as many neighbouring columns as fit for the digits of one number, in the base `base`.
    fn join_ranks(&self, ranks: &Array, base: usize) -> Result<Array> {
        let (count, width, base) = (ranks.shape()[0], ranks.shape()[1], base.max(2) as i64);
        let digits = (i64::MAX.ilog(base) as usize).min(width);
        if digits < width.min(2) {
            return Err(Error::Value(format!(
                "{base} distinct values are too many to compare rows"
            )));
        }
        let numbers = width.div_ceil(digits);
        let padded = self.zeros(&[count, numbers * digits], DType::Int64)?;
        self.assign(&padded.narrow(1, 0..width)?, ranks)?;
        let places: Vec<i64> = (0..digits as u32).rev().map(|place| base.pow(place)).collect();
        let (grouped, places) =
            (padded.reshape(&[count, numbers, digits])?, self.from_slice(&places)?);
        self.reduce(Reduction::Sum, &grouped * &places, ReduceOptions::along(&[2]))
    }
}
