//! Sorting arrays by the elements of another.

use super::Direction;
use crate::array::error::show;
use crate::array::{Array, Error, Executor, Result, resolve_axis};
use crate::census::PinnedCaller;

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

    /// The `Int64` positions along `axis` that put the last of `keys` in order. The keys before it
    /// break ties, each in turn. All have one shape.
    #[track_caller]
    pub fn lexsort(&self, keys: &[&Array], axis: isize) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (first, others) =
            keys.split_first().ok_or_else(|| Error::Type("there are no keys to sort by".into()))?;
        if let Some(other) = others.iter().find(|other| other.shape() != first.shape()) {
            let (first, other) = (show(first.shape()), show(other.shape()));
            return Err(Error::Shape(format!("keys of shapes {first} and {other} do not match")));
        }
        let (axis, last) = (resolve_axis(axis, first.rank())?, first.rank() - 1);
        let mut order = self.argsort(&first.move_axis(axis, last)?, -1, Direction::Ascending)?;
        for key in others {
            let key = self.take_along_unchecked(&key.move_axis(axis, last)?, &order)?;
            order = self.sort_by_keys(&[&order], &key, -1, Direction::Ascending)?.remove(0);
        }
        self.contiguous(&order.move_axis(last, axis)?)
    }
}
