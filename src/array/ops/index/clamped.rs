//! Picking by positions that an algorithm has computed. They are held to the axis, so that there
//! is nothing to check and no wait.

use super::Picks;
use crate::array::{Array, DType, Error, Executor, Expr, Order, Result};

impl Executor<'_> {
    /// The entries at `positions` along `axis`, whose shape takes the place of that axis.
    #[track_caller]
    pub(crate) fn take_clamped(
        &self,
        array: &Array,
        axis: usize,
        positions: Expr,
    ) -> Result<Array> {
        let positions = self.clamped(positions, array.shape()[axis])?;
        let stride = array.layout().strides()[axis];
        // SAFETY: the positions are a new array, and each is on the axis.
        self.read_picks(&unsafe { Picks::replacing(array, axis..axis + 1, &positions, stride)? })
    }

    /// From each row of `rows`, the elements at that row of `positions`, which has the same rank.
    #[track_caller]
    pub(crate) fn take_along_clamped(&self, rows: &Array, positions: Expr) -> Result<Array> {
        self.take_along_unchecked(rows, &self.clamped(positions, rows.shape()[rows.rank() - 1])?)
    }

    #[track_caller]
    fn clamped(&self, positions: Expr, extent: usize) -> Result<Array> {
        if extent == 0 && !positions.shape()?.contains(&0) {
            return Err(Error::Index("cannot pick from an axis of size 0".into()));
        }
        let (first, last) = (Some(0.into()), Some((extent as i64 - 1).into()));
        self.eval_in(positions.cast(DType::Int64).clip(first, last), Order::C)
    }
}
