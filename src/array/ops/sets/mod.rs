//! What is built on sorted order: searching, repeating, membership and unique values.

pub(in crate::array) mod algebra;
mod entries;
mod runs;
mod search;
mod spread;

use crate::array::ops::index::Picks;
use crate::array::{Array, DType, Executor, Expr, Op, Order, Result};
pub use search::Side;

/// The distinct values of an array, and how they occur in it. All but `values` are `Int64`.
#[derive(Clone, Debug)]
pub struct Unique {
    /// The distinct values in ascending order, with NaN last.
    pub values: Array,
    /// The position, in C order, at which each value first occurs.
    pub indices: Array,
    /// In the shape of the array, the position in `values` of each element.
    pub inverse: Array,
    /// How often each value occurs.
    pub counts: Array,
}

impl Executor<'_> {
    /// Whether each element of a sorted vector differs from the one before it.
    #[track_caller]
    pub(super) fn run_starts(&self, sorted: &Array) -> Result<Array> {
        let (len, is_start) = (sorted.len(), self.full(sorted.shape(), true, DType::Bool)?);
        if len > 0 {
            let (earlier, later) = (sorted.narrow(0, 0..len - 1)?, sorted.narrow(0, 1..len)?);
            self.assign(&is_start.narrow(0, 1..len)?, earlier.expr().binary(Op::NotEqual, &later))?;
        }
        Ok(is_start)
    }

    /// # Safety
    /// `indices` must be a new, contiguous `Int64` array of positions along `axis`.
    #[track_caller]
    unsafe fn take_unchecked(&self, array: &Array, axis: usize, indices: &Array) -> Result<Array> {
        let stride = array.layout().strides()[axis];
        // SAFETY: the caller vouches for the indices.
        self.read_picks(&unsafe { Picks::replacing(array, axis..axis + 1, indices, stride)? })
    }

    #[track_caller]
    pub(crate) fn contiguous_as(&self, array: &Array, dtype: DType) -> Result<Array> {
        match array.dtype() == dtype {
            true => self.contiguous(array),
            false => self.eval_in(Expr::from(array).cast(dtype), Order::C),
        }
    }
}
