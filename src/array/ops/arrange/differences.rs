//! Differences of neighbouring elements.

use crate::array::{Array, DType, Executor, Op, OwnedExpr, Result, resolve_axis};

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
        self.eval(self.diff_expr(array, axis, options)?.expr())
    }

    /// [`diff`](Self::diff) with its last step left as an expression, to fuse with what follows.
    #[track_caller]
    pub fn diff_expr(
        &self,
        array: &Array,
        axis: isize,
        options: DiffOptions<'_>,
    ) -> Result<OwnedExpr> {
        let axis = resolve_axis(axis, array.rank())?;
        let parts = [options.prepend, Some(array), options.append];
        let mut array = match Vec::from_iter(parts.into_iter().flatten())[..] {
            [only] => only.clone(),
            ref parts => self.concat(parts, axis)?,
        };
        // An axis that has become empty stays so.
        let times = options.times.min(array.shape()[axis]);
        if times == 0 {
            return Ok(array.expr().detach());
        }
        for _ in 1..times {
            array = self.eval(differences(&array, axis)?.expr())?;
        }
        differences(&array, axis)
    }
}

/// The first differences along `axis`, which is not empty.
fn differences(array: &Array, axis: usize) -> Result<OwnedExpr> {
    let end = array.shape()[axis];
    let (later, earlier) = (array.narrow(axis, 1..end)?, array.narrow(axis, 0..end - 1)?);
    let op = if array.dtype() == DType::Bool { Op::NotEqual } else { Op::Subtract };
    Ok(later.expr().binary(op, &earlier).detach())
}
