//! The ways of joining arrays that come down to [`Executor::concat`].

use crate::array::error::show;
use crate::array::{Array, Error, Executor, Order, Result, resolve_axis};
use crate::census::PinnedCaller;

impl Executor<'_> {
    /// Joins arrays along `axis`, or with no axis joins their elements, in C order, into a vector.
    #[track_caller]
    pub fn concatenate(&self, arrays: &[&Array], axis: Option<isize>) -> Result<Array> {
        let _caller = PinnedCaller::new();
        match axis {
            Some(axis) => self.concat(arrays, resolve_axis(axis, first_of(arrays)?.rank())?),
            None => self.concat_each(arrays, 0, |array| self.flatten(array)),
        }
    }

    /// Joins arrays of one shape along a new axis, which is `axis` of the result.
    #[track_caller]
    pub fn stack(&self, arrays: &[&Array], axis: isize) -> Result<Array> {
        self.stack_in(arrays, axis, Order::C)
    }

    /// Like [`stack`](Self::stack), into a new array in `order`.
    #[track_caller]
    pub fn stack_in(&self, arrays: &[&Array], axis: isize, order: Order) -> Result<Array> {
        let first = first_of(arrays)?;
        if let Some(other) = arrays.iter().find(|array| array.shape() != first.shape()) {
            let (a, b) = (show(first.shape()), show(other.shape()));
            return Err(Error::Shape(format!(
                "cannot stack arrays of different shapes: {a} and {b}"
            )));
        }
        let axis = resolve_axis(axis, first.rank() + 1)?;
        let layers = arrays.iter().map(|array| array.insert_axis(axis));
        self.concat_in(&Vec::from_iter(&layers.collect::<Result<Vec<_>>>()?), axis, order)
    }

    /// Joins numbers and vectors end to end, and other arrays along their second axis.
    #[track_caller]
    pub fn hstack(&self, arrays: &[&Array]) -> Result<Array> {
        let axis = usize::from(first_of(arrays)?.rank() > 1);
        self.concat_each(arrays, axis, |array| with_rank(array, 1))
    }

    /// Joins arrays along their first axis, with numbers and vectors as rows.
    #[track_caller]
    pub fn vstack(&self, arrays: &[&Array]) -> Result<Array> {
        self.concat_each(arrays, 0, |array| with_rank(array, 2))
    }

    /// Joins what `prepare` makes of each array.
    #[track_caller]
    fn concat_each(
        &self,
        arrays: &[&Array],
        axis: usize,
        prepare: impl Fn(&Array) -> Result<Array>,
    ) -> Result<Array> {
        let parts: Vec<Array> = arrays.iter().map(|array| prepare(array)).collect::<Result<_>>()?;
        self.concat(&Vec::from_iter(&parts), axis)
    }
}

fn first_of<'a>(arrays: &[&'a Array]) -> Result<&'a Array> {
    arrays.first().copied().ok_or_else(|| Error::Value("there are no arrays to join".into()))
}

/// `array` with leading axes of extent one, until it has at least `rank` axes.
pub(super) fn with_rank(array: &Array, rank: usize) -> Result<Array> {
    (array.rank()..rank).try_fold(array.clone(), |array, _| array.insert_axis(0))
}
