//! Differences of neighbouring elements.

use crate::array::{Array, DType, Executor, LazyArray, LazyExecutor, Op, Result, resolve_axis};

/// How often [`Executor::diff`] takes differences, and what it joins to the array first.
#[derive(Clone, Copy, Debug)]
pub struct DiffOptions<'a> {
    /// How often differences are taken, by default once. Each time, the axis loses an entry.
    pub times: usize,
    /// Entries that go before those of the array.
    pub prepend: Option<&'a Array>,
    /// Entries that go after them.
    pub append: Option<&'a Array>,
}

impl Default for DiffOptions<'_> {
    fn default() -> Self {
        DiffOptions { times: 1, prepend: None, append: None }
    }
}

impl Executor<'_> {
    /// Each entry along `axis` less the one before it. For bools, whether the two differ.
    #[track_caller]
    pub fn diff(&self, array: &Array, axis: isize, options: DiffOptions<'_>) -> Result<Array> {
        let parts = [options.prepend, Some(array), options.append];
        let joined = match Vec::from_iter(parts.into_iter().flatten())[..] {
            [only] => only.clone(),
            ref parts => self.concat(parts, resolve_axis(axis, array.rank())?)?,
        };
        self.lazy().diff(&joined.into(), axis, options.times)?.into_stored()
    }
}

impl LazyExecutor<'_> {
    /// As [`Executor::diff`], with nothing joined to the array.
    #[track_caller]
    pub fn diff(&self, array: &LazyArray, axis: isize, times: usize) -> Result<LazyArray> {
        let axis = resolve_axis(axis, array.rank())?;
        let op = if array.dtype() == DType::Bool { Op::NotEqual } else { Op::Subtract };
        // An axis that has become empty stays so.
        let (extent, times) = (array.shape()[axis], times.min(array.shape()[axis]));
        let mut array = if times == 0 { self.eval(array)? } else { array.clone() };
        for end in (0..times).map(|taken| extent - taken) {
            let (later, earlier) = (array.narrow(axis, 1..end)?, array.narrow(axis, 0..end - 1)?);
            array = self.eval(later.expr().binary(op, &earlier))?;
        }
        Ok(array)
    }
}
