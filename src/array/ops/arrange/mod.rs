//! New arrangements of elements, built from views and copies. Negative axes count from the end.

mod concat;
mod differences;
mod join;
mod pad;
mod repeat;

pub use differences::DiffOptions;
pub use pad::{PadMode, PadStatistic};
pub use repeat::GridIndexing;

use crate::array::error::show;
use crate::array::layout::checked_len;
use crate::array::{
    Array, Error, Executor, LazyArray, LazyExecutor, Order, Result, Shape, Storage, resolve_axis,
};
use crate::census::PinnedCaller;

impl<M: Storage> Array<M> {
    /// Like [`try_reshape`](Self::try_reshape), with the elements of both shapes taken in `order`.
    pub fn try_reshape_in(&self, shape: &[usize], order: Order) -> Result<Option<Self>> {
        // A shape of another size is refused in C order, where the error names it as it was given.
        if order == Order::C || checked_len(shape)? != self.len() {
            return self.try_reshape(shape);
        }
        let reversed: Shape = shape.iter().rev().copied().collect();
        self.transpose()?.try_reshape(&reversed)?.map(|view| view.transpose()).transpose()
    }
}

impl LazyExecutor<'_> {
    /// As [`Executor::copy_reshaped`].
    #[track_caller]
    pub fn copy_reshaped(
        &self,
        array: &LazyArray,
        shape: &[usize],
        order: Order,
    ) -> Result<LazyArray> {
        let copy = self.eval_in(array, order)?;
        Ok(copy.try_reshape_in(shape, order)?.expect("an array with no gaps takes any shape"))
    }
}

impl Executor<'_> {
    /// The elements along one axis, in C order: a view if possible, or else a copy.
    #[track_caller]
    pub fn flatten(&self, array: &Array) -> Result<Array> {
        self.reshape(array, &[array.len()])
    }

    /// A copy in another shape, with the elements of both shapes taken in `order`.
    #[track_caller]
    pub fn copy_reshaped(&self, array: &Array, shape: &[usize], order: Order) -> Result<Array> {
        self.lazy().copy_reshaped(&array.into(), shape, order)?.into_stored()
    }

    /// `array` and `axis`, or for no axis the flattened array and its only axis. That is what
    /// NumPy's `sort`, `cumsum`, `take` and `repeat` make of `axis=None`.
    #[track_caller]
    pub fn axis_or_flattened(&self, array: &Array, axis: Option<isize>) -> Result<(Array, isize)> {
        match axis {
            Some(axis) => Ok((array.clone(), axis)),
            None => Ok((self.flatten(array)?, 0)),
        }
    }

    /// A copy with the elements moved `shifts[k]` places along `axes[k]`, those that leave at one
    /// end coming in at the other. With no axes they move in C order. A single shift or a single
    /// axis goes with each of the other list.
    #[track_caller]
    pub fn roll(&self, array: &Array, shifts: &[isize], axes: Option<&[isize]>) -> Result<Array> {
        self.roll_in(array, shifts, axes, Order::C)
    }

    /// Like [`roll`](Self::roll). With axes, the new array is in `order`.
    #[track_caller]
    pub fn roll_in(
        &self,
        array: &Array,
        shifts: &[isize],
        axes: Option<&[isize]>,
        order: Order,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let Some(axes) = axes else {
            return self.roll(&self.flatten(array)?, shifts, Some(&[0]))?.reshape(array.shape());
        };
        let moves = match (shifts.len(), axes.len()) {
            (1, moves) | (moves, 1) => moves,
            (moves, count) if moves == count => moves,
            _ => {
                let (shifts, axes) = (show(shifts), show(axes));
                return Err(Error::Value(format!("shifts {shifts} do not match axes {axes}")));
            }
        };
        let mut distances: Shape = smallvec::smallvec![0; array.rank()];
        for (&shift, &axis) in shifts.iter().cycle().zip(axes.iter().cycle()).take(moves) {
            let axis = resolve_axis(axis, array.rank())?;
            let extent = array.shape()[axis].max(1);
            distances[axis] =
                (distances[axis] + shift.rem_euclid(extent as isize) as usize) % extent;
        }
        if distances.iter().all(|&distance| distance == 0) {
            return self.eval_in(array, order);
        }
        let moves = Vec::from_iter(distances.into_iter().enumerate().filter(|&(_, by)| by > 0));
        self.on_one_state(array, |array| {
            if moves.len() <= 3 && array.len() >> moves.len() >= self.tuning().roll_least_block {
                let rolled = self.output_in(array.shape(), array.dtype(), order)?;
                return self.roll_by_blocks(&rolled, array, &moves).map(|()| rolled);
            }
            let mut rolled = array.clone();
            for &(axis, distance) in &moves {
                let (end, cut) = (array.shape()[axis], array.shape()[axis] - distance);
                let (tail, head) = (rolled.narrow(axis, cut..end)?, rolled.narrow(axis, 0..cut)?);
                rolled = self.concat_in(&[&tail, &head], axis, order)?;
            }
            Ok(rolled)
        })
    }

    /// Cuts `array` in two for each move along an axis, and copies each block to its place in `out`.
    /// That takes more launches than one move after another, but moves each element only once.
    fn roll_by_blocks(&self, out: &Array, array: &Array, moves: &[(usize, usize)]) -> Result<()> {
        let Some((&(axis, distance), others)) = moves.split_first() else {
            return self.assign(out, array);
        };
        let (end, cut) = (array.shape()[axis], array.shape()[axis] - distance);
        [(0..distance, cut..end), (distance..end, 0..cut)].into_iter().try_for_each(|(to, from)| {
            self.roll_by_blocks(&out.narrow(axis, to)?, &array.narrow(axis, from)?, others)
        })
    }
}
