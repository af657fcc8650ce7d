//! Repeating elements a number of times that the host knows: each is one copy of a stretched view.

use super::join::with_rank;
use crate::array::{Array, Executor, Order, Result, Shape, broadcast_arrays, resolve_axis};

/// Which axes of its grids [`Executor::meshgrid`] gives to the first two vectors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GridIndexing {
    /// The first vector runs along the columns and the second along the rows: NumPy's `"xy"`.
    #[default]
    Cartesian,
    /// Vector `k` runs along axis `k`: NumPy's `"ij"`.
    Matrix,
}

/// What is repeated along an axis.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    /// `a a b b`
    EachEntry,
    /// `a b a b`
    WholeAxis,
}

impl Executor<'_> {
    /// `array` laid out `counts[k]` times along axis `k`. Counts and axes are matched from the end,
    /// and the shorter list is filled up with ones.
    #[track_caller]
    pub fn tile(&self, array: &Array, counts: &[usize]) -> Result<Array> {
        let array = with_rank(array, counts.len())?;
        let ones = std::iter::repeat_n(1, array.rank() - counts.len());
        self.multiply_axes(&array, &ones.chain(counts.iter().copied()).collect(), Unit::WholeAxis)
    }

    /// Each entry along `axis`, `count` times in a row. Unlike [`repeat`](Self::repeat), this does
    /// not wait for the device.
    #[track_caller]
    pub fn repeat_each(&self, array: &Array, count: usize, axis: isize) -> Result<Array> {
        let mut counts: Shape = smallvec::smallvec![1; array.rank()];
        counts[resolve_axis(axis, array.rank())?] = count;
        self.multiply_axes(array, &counts, Unit::EachEntry)
    }

    /// For each of `vectors`, its coordinate at every point of the grid that they span.
    #[track_caller]
    pub fn meshgrid(&self, vectors: &[&Array], indexing: GridIndexing) -> Result<Vec<Array>> {
        let swaps = indexing == GridIndexing::Cartesian && vectors.len() > 1;
        let mut lines = Vec::new();
        for (number, vector) in vectors.iter().enumerate() {
            let mut shape = vec![1; vectors.len()];
            shape[if swaps && number < 2 { 1 - number } else { number }] = vector.len();
            lines.push(self.reshape(vector, &shape)?);
        }
        let mut grids = broadcast_arrays(&Vec::from_iter(&lines))?;
        for grid in &mut grids {
            *grid = self.eval_in(&*grid, Order::C)?;
        }
        Ok(grids)
    }

    #[track_caller]
    fn multiply_axes(&self, array: &Array, counts: &Shape, unit: Unit) -> Result<Array> {
        let axes = || array.shape().iter().copied().zip(counts.iter().copied());
        let shape: Shape = axes().map(|(extent, count)| extent.saturating_mul(count)).collect();
        if shape.contains(&0) {
            return self.output(&shape, array.dtype());
        }
        // Each axis splits into its own entries and an axis of extent one, which is stretched.
        let split = |(extent, count)| match unit {
            Unit::EachEntry => [(extent, extent), (1, count)],
            Unit::WholeAxis => [(1, count), (extent, extent)],
        };
        // Leaving out axes that stay at one keeps the rank within bounds.
        let (own, stretched): (Shape, Shape) =
            axes().flat_map(split).filter(|&(_, stretched)| stretched > 1).unzip();
        self.copy_reshaped(&array.reshape(&own)?.broadcast_to(&stretched)?, &shape, Order::C)
    }
}
