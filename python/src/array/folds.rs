//! Merging elements with any elementwise operation, as the methods of NumPy's ufuncs do.

use clkeep::array::Op;
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::scalar_of;
use super::indexing::{entries_of, key_of};
use super::{ArrayRef, Object};

/// The elements along `axis` merged by the operation `name`, after `initial` if there is one.
#[pyfunction]
fn fold<'py>(
    name: &str,
    x: &ArrayRef<'py>,
    axis: isize,
    initial: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let (input, initial) = (ArrayBase::array(x)?, initial.map(scalar_of).transpose()?);
    Call::new(x, None, None)?.run(|on| on.fold_from(initial, Op::named(name)?, &input, axis))
}

/// The same from each of `starts` up to the next.
#[pyfunction]
fn fold_runs<'py>(
    name: &str,
    x: &ArrayRef<'py>,
    starts: &ArrayRef<'py>,
    axis: isize,
) -> PyResult<Object<'py>> {
    let (input, starts) = (ArrayBase::array(x)?, ArrayBase::array(starts)?);
    Call::new(x, None, None)?.run(|on| on.fold_runs(Op::named(name)?, &input, &starts, axis))
}

/// Every running total of `fold`.
#[pyfunction]
fn accumulate<'py>(name: &str, x: &ArrayRef<'py>, axis: isize) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, None, None)?.run(|on| on.accumulate(Op::named(name)?, &input, axis))
}

/// Applies the operation `name` in place to `x[key]`, as often as each element is picked.
#[pyfunction]
fn apply_at<'py>(
    name: &str,
    x: &ArrayRef<'py>,
    key: &Object<'py>,
    values: Option<&ArrayRef<'py>>,
) -> PyResult<()> {
    let (entries, values) = (entries_of(x, key, None)?, values.map(ArrayBase::array).transpose()?);
    Call::new(x, None, None)?
        .write(x, |on, x| on.apply_at(Op::named(name)?, x, &key_of(&entries), values.as_ref()))
}

register!(fold, fold_runs, accumulate, apply_at);
