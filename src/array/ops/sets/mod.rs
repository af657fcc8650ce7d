//! What is built on sorted order: searching, repeating, membership and unique values.

pub(in crate::array) mod algebra;
mod entries;
mod runs;
mod search;

use crate::array::ops::index::Picks;
use crate::array::{
    Array, DType, Error, Executor, Expr, Kind, Op, Order, ReduceOptions, Reduction, Result,
    ScanOptions, Shape, resolve_axis,
};
use crate::census::PinnedCaller;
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
    /// Repeats each entry along `axis` as often as `counts` says. There is an integer count for
    /// each entry, or one for all.
    #[track_caller]
    pub fn repeat(&self, input: &Array, counts: &Array, axis: isize) -> Result<Array> {
        let _caller = PinnedCaller::new();
        self.on_one_state(counts, |counts| self.repeat_by(input, counts, axis))
    }

    fn repeat_by(&self, input: &Array, counts: &Array, axis: isize) -> Result<Array> {
        let axis = resolve_axis(axis, input.rank())?;
        let extent = input.shape()[axis];
        if counts.dtype().kind() > Kind::Signed {
            return Err(Error::Type(format!("counts must be integers, not {}", counts.dtype())));
        }
        let counts = self.contiguous_as(counts, DType::Int64)?.broadcast_to(&[extent])?;
        if extent == 0 {
            return self.output(input.shape(), input.dtype());
        }
        // A sum that has wrapped is negative at the first entry where it does.
        let ends = self.cumulative_sum(&counts, 0, ScanOptions::default())?;
        let both = Expr::from(&counts).binary(Op::Minimum, &ends);
        if self.item::<i64>(&self.reduce(Reduction::Min, both, ReduceOptions::default())?)? < 0 {
            return Err(Error::Value("counts must not be negative, nor add up to 2**63".into()));
        }
        let mut shape = Shape::from_slice(input.shape());
        shape[axis] = self.item::<i64>(&ends.narrow(0, extent - 1..extent)?)? as usize;
        if shape.contains(&0) {
            return self.output(&shape, input.dtype());
        }
        let positions = self.arange(0, 1, shape[axis], DType::Int64)?;
        let sources =
            self.searchsorted(&ends.narrow(0, 0..extent - 1)?, &positions, Side::Right)?;
        // SAFETY: a search among `extent - 1` ends gives at most `extent - 1`.
        unsafe { self.take_unchecked(input, axis, &sources) }
    }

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
