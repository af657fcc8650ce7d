//! Partitions, which are done as sorts.

use super::Direction;
use crate::array::{Array, Error, Executor, Result, resolve_axis};

fn check_places(array: &Array, places: &[isize], axis: isize) -> Result<()> {
    let extent = array.shape()[resolve_axis(axis, array.rank())?] as isize;
    match places.iter().find(|place| !array.is_empty() && !(-extent..extent).contains(place)) {
        Some(place) => Err(Error::Value(format!("an axis of size {extent} has no place {place}"))),
        None => Ok(()),
    }
}

impl Executor<'_> {
    /// A copy in which each of `places` along `axis` has the element that a sort would put there,
    /// with no greater one before it and no lesser one after it.
    #[track_caller]
    pub fn partition(&self, array: &Array, places: &[isize], axis: isize) -> Result<Array> {
        check_places(array, places, axis)?;
        self.sort(array, axis, Direction::Ascending)
    }

    /// The `Int64` positions along `axis` that give such a [`partition`](Self::partition).
    #[track_caller]
    pub fn argpartition(&self, array: &Array, places: &[isize], axis: isize) -> Result<Array> {
        check_places(array, places, axis)?;
        self.argsort(array, axis, Direction::Ascending)
    }
}
