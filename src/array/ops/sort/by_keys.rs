//! Sorting arrays by the elements of another.

use super::Direction;
use crate::array::error::show;
use crate::array::{Array, Error, Executor, Result, resolve_axis};

impl Executor<'_> {
    /// Copies of `arrays`, each in the order that stably sorts `keys` along `axis`. They have the
    /// shape of the keys, and any type. Unlike `take_along_axis`, this never waits for the device.
    #[track_caller]
    pub fn sort_by_keys(
        &self,
        arrays: &[&Array],
        keys: &Array,
        axis: isize,
        direction: Direction,
    ) -> Result<Vec<Array>> {
        if let Some(other) = arrays.iter().find(|array| array.shape() != keys.shape()) {
            let (other, keys) = (show(other.shape()), show(keys.shape()));
            return Err(Error::Shape(format!(
                "keys of shape {keys} cannot sort the shape {other}"
            )));
        }
        let axis = resolve_axis(axis, keys.rank())?;
        let last = keys.rank() - 1;
        let order = self.argsort(&keys.move_axis(axis, last)?, -1, direction)?;
        let mut sorted = Vec::new();
        for array in arrays {
            let rows = self.take_along_unchecked(&array.move_axis(axis, last)?, &order)?;
            sorted.push(rows.move_axis(last, axis)?);
        }
        Ok(sorted)
    }
}
