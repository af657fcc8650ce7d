//! Joining, rolling and repeating elements, and their differences.

use clkeep::array::{self, Array, DType, DiffOptions, Executor, GridIndexing, Order, Scalar};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::{Integers, axes_of, integers_of, number_of, order_of};
use super::transfer::array_from_host;
use super::{ArrayRef, Object};
use crate::queue::PyQueue;
use crate::wrapper::ours;

/// The call that joins `arrays`, like the first of them, and their elements.
fn prepare_join<'py>(
    arrays: &[ArrayRef<'py>],
    queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Object<'py>>,
) -> PyResult<(Call<'py>, Vec<Array>)> {
    let first =
        arrays.first().ok_or_else(|| PyValueError::new_err("there are no arrays to join"))?;
    for array in arrays {
        array.get().state()?.item.check_converts_to(first.py(), &first.get().state()?.item)?;
    }
    let parts = arrays.iter().map(ArrayBase::array).collect::<PyResult<_>>()?;
    Ok((Call::with_any_queue(first, arrays, queue, allocator)?, parts))
}

fn join<'py>(
    arrays: &[ArrayRef<'py>],
    queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Object<'py>>,
    work: impl FnOnce(Executor<'_>, &[&Array]) -> array::Result<Array>,
) -> PyResult<Object<'py>> {
    let (call, parts) = prepare_join(arrays, queue, allocator)?;
    call.run(|on| work(on, &Vec::from_iter(&parts)))
}

/// Joins arrays along `axis`, or flattened if it is `None`, in their common type.
#[pyfunction]
#[pyo3(signature = (arrays, axis, queue=None, allocator=None))]
fn array_concat<'py>(
    #[pyo3(from_py_with = ours)] arrays: Vec<ArrayRef<'py>>,
    axis: Option<isize>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    join(&arrays, queue, allocator, |on, parts| on.concatenate(parts, axis))
}

/// The same, but in Fortran order if all the arrays are and none is a mere layer along `axis`.
#[pyfunction]
fn concat_keeping_order<'py>(
    #[pyo3(from_py_with = ours)] arrays: Vec<ArrayRef<'py>>,
    axis: Option<isize>,
) -> PyResult<Object<'py>> {
    join(&arrays, None, None, |on, parts| {
        let along = axis.and_then(|axis| array::resolve_axis(axis, parts[0].rank()).ok());
        let suits = |part: &&Array, axis| {
            part.expr().order() == Order::F && part.shape().get(axis) != Some(&1)
        };
        match along.filter(|&axis| parts.iter().all(|part| suits(part, axis))) {
            Some(axis) => on.concat_in(parts, axis, Order::F),
            None => on.concatenate(parts, axis),
        }
    })
}

/// Joins arrays of one shape along a new axis.
#[pyfunction]
#[pyo3(signature = (arrays, axis, order="C", queue=None))]
fn stack<'py>(
    #[pyo3(from_py_with = ours)] arrays: Vec<ArrayRef<'py>>,
    axis: isize,
    order: &str,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    let order = order_of(order)?;
    join(&arrays, queue, None, |on, parts| on.stack_in(parts, axis, order))
}

/// Joins vectors end to end, and other arrays along their second axis.
#[pyfunction]
fn hstack<'py>(
    #[pyo3(from_py_with = ours)] arrays: Vec<ArrayRef<'py>>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    join(&arrays, queue, None, |on, parts| on.hstack(parts))
}

/// Joins arrays along their first axis, with vectors as rows.
#[pyfunction]
fn vstack<'py>(
    #[pyo3(from_py_with = ours)] arrays: Vec<ArrayRef<'py>>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    join(&arrays, queue, None, |on, parts| on.vstack(parts))
}

/// The coordinates of the grid that `vectors` span. `cartesian` swaps its first two axes.
#[pyfunction]
fn meshgrid(vectors: Vec<ArrayRef<'_>>, cartesian: bool) -> PyResult<Vec<Object<'_>>> {
    if vectors.is_empty() {
        return Ok(Vec::new());
    }
    let indexing = if cartesian { GridIndexing::Cartesian } else { GridIndexing::Matrix };
    let (call, lines) = prepare_join(&vectors, None, None)?;
    call.run_many(|on| on.meshgrid(&Vec::from_iter(&lines), indexing))
}

/// A copy with the elements shifted cyclically along `axis`, or as if flattened.
#[pyfunction]
#[pyo3(signature = (array, shift, axis=None, keeps_order=false))]
fn roll<'py>(
    #[pyo3(from_py_with = ours)] array: &ArrayRef<'py>,
    #[pyo3(from_py_with = integers_of)] shift: Integers,
    #[pyo3(from_py_with = axes_of)] axis: Option<Integers>,
    keeps_order: bool,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(array)?;
    let order = if keeps_order { input.expr().order() } else { Order::C };
    Call::new(array, None, None)?.run(|on| on.roll_in(&input, &shift, axis.as_deref(), order))
}

fn count_of(count: i128) -> PyResult<usize> {
    usize::try_from(count)
        .map_err(|_| PyValueError::new_err(format!("cannot repeat anything {count} times")))
}

/// `x` laid out `counts[k]` times along axis `k`, both counted from the end.
#[pyfunction]
fn tile<'py>(
    x: &ArrayRef<'py>,
    #[pyo3(from_py_with = integers_of)] counts: Integers,
) -> PyResult<Object<'py>> {
    let counts: Vec<_> = counts.iter().map(|&n| count_of(n as i128)).collect::<PyResult<_>>()?;
    let input = ArrayBase::array(x)?;
    Call::new(x, None, None)?.run(|on| on.tile(&input, &counts))
}

/// Each entry along `axis`, or each element, as often as `counts` says: a number, or one for each.
#[pyfunction]
fn repeat<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    counts: &Object<'py>,
    axis: Option<isize>,
) -> PyResult<Object<'py>> {
    let (input, call) = (ArrayBase::array(x)?, Call::new(x, None, None)?);
    if let Some((Scalar::Int(count), _)) = number_of(counts)? {
        let count = count_of(count)?;
        return call.run(|on| {
            let (input, axis) = on.axis_or_flattened(&input, axis)?;
            on.repeat_each(&input, count, axis)
        });
    }
    let owner = match counts.cast::<ArrayBase>() {
        Ok(counts) => counts.clone(),
        Err(_) => array_from_host(x, counts, None, None)?.cast_into()?,
    };
    let counts = ArrayBase::array(&owner)?;
    call.run(|on| {
        let (input, axis) = on.axis_or_flattened(&input, axis)?;
        on.repeat(&input, &counts, axis)
    })
}

/// The differences of neighbours along `axis`, `times` over, after joining `prepend` and `append`.
#[pyfunction]
#[pyo3(signature = (x, axis, times=1, prepend=None, append=None, *, queue=None, allocator=None))]
fn diff<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    axis: isize,
    times: usize,
    #[pyo3(from_py_with = ours)] prepend: Option<&ArrayRef<'py>>,
    #[pyo3(from_py_with = ours)] append: Option<&ArrayRef<'py>>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let (mut input, call) = (ArrayBase::lazy(x)?, Call::new(x, queue, allocator)?);
    if input.dtype() == DType::Bool && call.conventions().counts_differences_of_bools()? {
        input = call.execute(|on| on.lazy().eval(input.expr().cast(DType::Int8)))?;
    }
    let (prepend, append) =
        (prepend.map(ArrayBase::array).transpose()?, append.map(ArrayBase::array).transpose()?);
    if prepend.is_none() && append.is_none() {
        return call.run_lazily(|on| on.diff(&input, axis, times));
    }
    let options = DiffOptions { times, prepend: prepend.as_ref(), append: append.as_ref() };
    call.run(|on| on.diff(&input.for_reading()?, axis, options))
}

register!(
    array_concat,
    concat_keeping_order,
    stack,
    hstack,
    vstack,
    meshgrid,
    roll,
    tile,
    repeat,
    diff
);
