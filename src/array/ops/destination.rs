//! Letting an operation write its result into a view that the caller has.

use crate::array::error::show;
use crate::array::{Array, DType, Error, Executor, Result};

/// Where an operation puts its result.
#[derive(Clone, Copy)]
pub(crate) enum Destination<'a> {
    New,
    /// A view of the result's shape, with any type and strides. It may overlap the inputs.
    View(&'a Array),
}

impl<'a> Destination<'a> {
    /// Refuses a view that cannot take a result of `shape`.
    pub fn check(self, shape: &[usize]) -> Result<()> {
        let Destination::View(view) = self else { return Ok(()) };
        if view.shape() != shape {
            let (shape, own) = (show(shape), show(view.shape()));
            return Err(Error::Shape(format!(
                "a result of shape {shape} cannot go into an array of shape {own}"
            )));
        }
        view.check_writable()
    }

    /// The view, if a kernel that reads `inputs` can write a contiguous result of `dtype` straight to it.
    pub fn direct(self, dtype: DType, inputs: &[&Array]) -> Option<&'a Array> {
        let Destination::View(view) = self else { return None };
        let is_apart = inputs.iter().all(|input| !input.may_overlap(view));
        (view.dtype() == dtype && view.is_contiguous() && is_apart).then_some(view)
    }

    /// The same under [`Executor::on_one_state`], which would take a write anywhere in the memory
    /// of `input` for another thread's.
    pub fn direct_for_several_reads(self, dtype: DType, input: &Array) -> Option<&'a Array> {
        self.direct(dtype, &[]).filter(|view| !view.memory().shares_block_with(input.memory()))
    }
}

impl Executor<'_> {
    /// `given`, or else a new array, for a kernel to fill.
    #[track_caller]
    pub(crate) fn output_or(
        &self,
        given: Option<&Array>,
        shape: &[usize],
        dtype: DType,
    ) -> Result<Array> {
        match given {
            Some(given) => Ok(given.clone()),
            None => self.output(shape, dtype),
        }
    }

    /// Converts `result` into `view`, unless it was computed there.
    pub(crate) fn deliver(&self, result: &Array, view: &Array) -> Result<()> {
        if result.is_same_view(view) { Ok(()) } else { self.assign(view, result) }
    }
}
