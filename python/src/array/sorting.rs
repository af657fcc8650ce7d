//! Sorting, searching and sets. Results are like `x`.

use clkeep::array::{Direction, Side, Unique};
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::{ArrayRef, Object};
use crate::event::{WaitFor, wait_list};
use crate::queue::PyQueue;
use crate::wrapper::ours;

fn direction(descending: bool) -> Direction {
    if descending { Direction::Descending } else { Direction::Ascending }
}

/// A copy that is sorted along `axis`, or flattened and sorted if it is `None`.
#[pyfunction]
#[pyo3(signature = (x, axis=Some(-1), descending=false, *, queue=None))]
fn sort<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    axis: Option<isize>,
    descending: bool,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, queue, None)?.run(|on| {
        let (input, axis) = on.axis_or_flattened(&input, axis)?;
        on.sort(&input, axis, direction(descending))
    })
}

/// The positions that `sort` would pick. Equal elements keep their order.
#[pyfunction]
#[pyo3(signature = (x, axis=Some(-1), descending=false, *, queue=None))]
fn argsort<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    axis: Option<isize>,
    descending: bool,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, queue, None)?.run(|on| {
        let (input, axis) = on.axis_or_flattened(&input, axis)?;
        on.argsort(&input, axis, direction(descending))
    })
}

/// Copies of `arrays` in the order that sorts `keys` along `axis`. Results are like the first.
#[pyfunction]
#[pyo3(signature = (arrays, keys, axis, queue, allocator, wait_for=None))]
fn sort_by_keys<'py>(
    #[pyo3(from_py_with = ours)] arrays: Vec<ArrayRef<'py>>,
    #[pyo3(from_py_with = ours)] keys: &ArrayRef<'py>,
    axis: isize,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Object<'py>>,
    wait_for: WaitFor<'_, 'py>,
) -> PyResult<Vec<Object<'py>>> {
    let (like, by) = (arrays.first().unwrap_or(keys), ArrayBase::array(keys)?);
    let inputs = arrays.iter().map(ArrayBase::array).collect::<PyResult<Vec<_>>>()?;
    let call = Call::new(like, queue, allocator)?.after(wait_list(wait_for)?.into_vec());
    let inputs: Vec<_> = inputs.iter().collect();
    let sorted = call.execute(|on| on.sort_by_keys(&inputs, &by, axis, Direction::Ascending))?;
    let wrap = |(result, original): (_, &ArrayRef<'py>)| {
        let mut state = call.state_of(result);
        state.item = original.get().state()?.item.changed_to(like.py(), state.item.dtype);
        ArrayBase::derive(like, state)
    };
    sorted.into_iter().zip(&arrays).map(wrap).collect()
}

/// Where `values` belong in the vector `x`, which is ascending, or is so in the order `sorter`.
#[pyfunction]
#[pyo3(signature = (x, values, side="left", sorter=None))]
fn searchsorted<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] values: &ArrayRef<'py>,
    side: &str,
    #[pyo3(from_py_with = ours)] sorter: Option<&ArrayRef<'py>>,
) -> PyResult<Object<'py>> {
    let side = match side {
        "left" => Side::Left,
        "right" => Side::Right,
        _ => {
            let message = format!("side must be 'left' or 'right', not '{side}'");
            return Err(pyo3::exceptions::PyValueError::new_err(message));
        }
    };
    let (vector, values) = (ArrayBase::array(x)?, ArrayBase::array(values)?);
    let sorter = sorter.map(ArrayBase::array).transpose()?;
    Call::new(x, None, None)?.run(|on| match &sorter {
        Some(sorter) => on.searchsorted_by(&vector, sorter, &values, side),
        None => on.searchsorted(&vector, &values, side),
    })
}

/// The distinct values, in ascending order.
#[pyfunction]
#[pyo3(signature = (x, equal_nan=false))]
fn unique_values<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    equal_nan: bool,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, None, None)?.run(|on| on.unique_values_with(&input, equal_nan))
}

/// The distinct values, their first positions, the inverse and the counts.
#[pyfunction]
#[pyo3(signature = (x, equal_nan=false))]
fn unique_all<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    equal_nan: bool,
) -> PyResult<Vec<Object<'py>>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, None, None)?.run_many(|on| {
        let Unique { values, indices, inverse, counts } = on.unique_all_with(&input, equal_nan)?;
        Ok(vec![values, indices, inverse, counts])
    })
}

/// The distinct values and the counts.
#[pyfunction]
#[pyo3(signature = (x, equal_nan=false))]
fn unique_counts<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    equal_nan: bool,
) -> PyResult<Vec<Object<'py>>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, None, None)?
        .run_many(|on| Ok(<[_; 2]>::from(on.unique_counts(&input, equal_nan)?).into()))
}

/// Whether each element of `x` equals one of `test`.
#[pyfunction]
fn isin<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] test: &ArrayRef<'py>,
) -> PyResult<Object<'py>> {
    let (elements, set) = (ArrayBase::array(x)?, ArrayBase::array(test)?);
    Call::new(x, None, None)?.run(|on| on.isin(&elements, &set))
}

register!(
    sort,
    argsort,
    sort_by_keys,
    searchsorted,
    unique_values,
    unique_all,
    unique_counts,
    isin
);
