//! Reductions, scans, sorting, indexing, sets and matrix products.
//!
//! Results have the class of `x`, and use its queue and allocator unless others are given.
#![allow(clippy::too_many_arguments, reason = "they are Python's keywords")]

use clkeep::array::{
    Array, DType, Direction, Error, Expr, Kind, Op, ReduceOptions, Reduction, ScanOptions, Side,
    Unique,
};
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::dtype_of;
use super::elementwise::Operand;
use super::fuse::undisturbed;
use crate::error::Raise;
use crate::queue::PyQueue;
use crate::wrapper::ours;

fn arrays(all: &[Bound<ArrayBase>]) -> PyResult<Vec<Array>> {
    all.iter().map(ArrayBase::array).collect()
}

fn options<'a>(
    axes: &'a Option<Vec<isize>>,
    keep_dims: bool,
    dtype: Option<&Bound<PyAny>>,
) -> PyResult<ReduceOptions<'a>> {
    Ok(ReduceOptions { axes: axes.as_deref(), keep_dims, dtype: dtype.map(dtype_of).transpose()? })
}

fn direction(descending: bool) -> Direction {
    if descending { Direction::Descending } else { Direction::Ascending }
}

/// The reduction that NumPy calls `name`, over `axes` or all of them.
#[pyfunction]
#[pyo3(signature = (name, x, axes=None, keepdims=false, dtype=None, *, queue=None, allocator=None))]
fn reduce<'py>(
    name: &str,
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    axes: Option<Vec<isize>>,
    keepdims: bool,
    dtype: Option<&Bound<'py, PyAny>>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    undisturbed(&[x], || {
        let (input, options) = (Operand::of(x)?, options(&axes, keepdims, dtype)?);
        Call::new(x, queue, allocator)?
            .run(|on| on.reduce(Reduction::named(name)?, input.expr(), options))
    })
}

/// The sum of the products of `x` and `y`, which are broadcast, in their common type or `dtype`.
#[pyfunction]
#[pyo3(signature = (x, y, axes=None, keepdims=false, conjugate=false, dtype=None, *, queue=None, allocator=None))]
fn dot<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] y: &Bound<'py, ArrayBase>,
    axes: Option<Vec<isize>>,
    keepdims: bool,
    conjugate: bool,
    dtype: Option<&Bound<'py, PyAny>>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    undisturbed(&[x, y], || {
        let (left, right, options) =
            (Operand::of(x)?, Operand::of(y)?, options(&axes, keepdims, dtype)?);
        let call = Call::new(x, queue, allocator)?;
        let common = || Expr::common_type(&[left.expr(), right.expr()]).raise();
        let dtype = match options.dtype.map_or_else(common, Ok)? {
            DType::Bool if dtype.is_none() && call.answers().counts_products_of_bools()? => {
                DType::Int64
            }
            dtype => dtype,
        };
        call.run(|on| {
            let mut left = left.expr().cast(dtype);
            if conjugate && dtype.kind() == Kind::Complex {
                left = left.unary(Op::Conj);
            }
            on.reduce(
                Reduction::Sum,
                left * right.expr().cast(dtype),
                ReduceOptions { dtype: Some(dtype), ..options },
            )
        })
    })
}

/// How many elements are not zero.
#[pyfunction]
#[pyo3(signature = (x, axes=None, keepdims=false, *, queue=None, allocator=None))]
fn count_nonzero<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    axes: Option<Vec<isize>>,
    keepdims: bool,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    undisturbed(&[x], || {
        let (input, options) = (Operand::of(x)?, options(&axes, keepdims, None)?);
        Call::new(x, queue, allocator)?
            .run(|on| on.reduce(Reduction::Sum, input.expr().cast(DType::Bool), options))
    })
}

/// The sum of `abs(x - mean) ** 2`.
#[pyfunction]
#[pyo3(signature = (x, mean, axes=None, keepdims=false, *, queue=None, allocator=None))]
fn sum_squared_deviations<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] mean: &Bound<'py, ArrayBase>,
    axes: Option<Vec<isize>>,
    keepdims: bool,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    undisturbed(&[x, mean], || {
        let (input, mean, options) =
            (Operand::of(x)?, Operand::of(mean)?, options(&axes, keepdims, None)?);
        let deviation = input.expr() - mean.expr();
        let square = match deviation.dtype().kind() {
            Kind::Complex => (deviation.clone().unary(Op::Conj) * deviation).unary(Op::Real),
            _ => deviation.unary(Op::Square),
        };
        Call::new(x, queue, allocator)?.run(|on| on.reduce(Reduction::Sum, square, options))
    })
}

/// The running `"sum"` or `"prod"` along `axis`.
#[pyfunction]
#[pyo3(signature = (name, x, axis, dtype=None, include_initial=false, *, queue=None, allocator=None))]
fn cumulative<'py>(
    name: &str,
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    axis: isize,
    dtype: Option<&Bound<'py, PyAny>>,
    include_initial: bool,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (input, options) = (
        ArrayBase::array(x)?,
        ScanOptions { dtype: dtype.map(dtype_of).transpose()?, include_initial },
    );
    Call::new(x, queue, allocator)?.run(|on| match Reduction::named(name)? {
        Reduction::Sum => on.cumulative_sum(&input, axis, options),
        Reduction::Prod => on.cumulative_prod(&input, axis, options),
        _ => Err(Error::Value(format!("there is no cumulative {name}"))),
    })
}

/// The running sum along `axis` in the type of `x`. It waits, and raises if a sum does not fit.
#[pyfunction]
#[pyo3(signature = (x, axis, *, queue=None, allocator=None))]
fn checked_cumulative_sum<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    axis: isize,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let input = ArrayBase::array(x)?;
    let dtype = input.dtype();
    let overflow = Error::Overflow(format!(
        "the running sum overflows {dtype}: pass dtype=numpy.int64 for sums of 64 bits, as in \
         NumPy, or dtype=numpy.{dtype} to let them wrap, as in PyOpenCL"
    ));
    Call::new(x, queue, allocator)?.run(|on| on.checked_cumulative_sum(&input, axis, overflow))
}

/// Waits, and raises `ValueError` if `is_wrong`. Behind a user event, reading `result` raises instead.
#[pyfunction]
fn refuse_if(
    is_wrong: &Bound<'_, ArrayBase>,
    result: &Bound<'_, ArrayBase>,
    message: String,
) -> PyResult<()> {
    let flag = ArrayBase::array(is_wrong)?;
    match Call::new(is_wrong, None, None)?.execute(|on| on.check(&flag, Error::Value(message)))? {
        Some(verdict) => ArrayBase::array(result)?.memory().add_event(&verdict).raise(),
        None => Ok(()),
    }
}

/// A copy that is sorted along `axis`.
#[pyfunction]
#[pyo3(signature = (x, axis=-1, descending=false, *, queue=None, allocator=None))]
fn sort<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    axis: isize,
    descending: bool,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, queue, allocator)?.run(|on| on.sort(&input, axis, direction(descending)))
}

/// The positions along `axis` that sort `x`, stably.
#[pyfunction]
#[pyo3(signature = (x, axis=-1, descending=false, *, queue=None, allocator=None))]
fn argsort<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    axis: isize,
    descending: bool,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, queue, allocator)?.run(|on| on.argsort(&input, axis, direction(descending)))
}

/// Where `values` belong in the sorted vector `x`.
#[pyfunction]
#[pyo3(signature = (x, values, right=false, *, queue=None, allocator=None))]
fn searchsorted<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] values: &Bound<'py, ArrayBase>,
    right: bool,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (sorted, values) = (ArrayBase::array(x)?, ArrayBase::array(values)?);
    Call::new(x, queue, allocator)?
        .run(|on| on.searchsorted(&sorted, &values, if right { Side::Right } else { Side::Left }))
}

/// The elements that `indices` pick along `axis` and the axes after it.
#[pyfunction]
#[pyo3(signature = (x, axis, indices, *, queue=None, allocator=None))]
fn gather<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    axis: isize,
    #[pyo3(from_py_with = ours)] indices: Vec<Bound<'py, ArrayBase>>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (input, indices) = (ArrayBase::array(x)?, arrays(&indices)?);
    Call::new(x, queue, allocator)?.run(|on| on.gather(&input, axis, &Vec::from_iter(&indices)))
}

/// Assigns `values` to the elements that `gather` would read.
#[pyfunction]
#[pyo3(signature = (x, axis, indices, values, *, queue=None, allocator=None))]
fn scatter<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    axis: isize,
    #[pyo3(from_py_with = ours)] indices: Vec<Bound<'py, ArrayBase>>,
    #[pyo3(from_py_with = ours)] values: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<()> {
    let (indices, values) = (arrays(&indices)?, ArrayBase::array(values)?);
    Call::new(x, queue, allocator)?
        .write(x, |on, target| on.scatter(target, axis, &Vec::from_iter(&indices), &values))
}

/// For each of `indices`, the element at that index of `axis`.
#[pyfunction]
#[pyo3(signature = (x, indices, axis, *, queue=None, allocator=None))]
fn take_along_axis<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] indices: &Bound<'py, ArrayBase>,
    axis: isize,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (input, indices) = (ArrayBase::array(x)?, ArrayBase::array(indices)?);
    Call::new(x, queue, allocator)?.run(|on| on.take_along_axis(&input, &indices, axis))
}

/// `x[mask]`, for a mask of the leading axes.
#[pyfunction]
#[pyo3(signature = (x, mask, *, queue=None, allocator=None))]
fn mask_select<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] mask: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (input, mask) = (ArrayBase::array(x)?, ArrayBase::array(mask)?);
    Call::new(x, queue, allocator)?.run(|on| on.mask_select(&input, &mask))
}

/// `x[mask] = values`, for a mask of the leading axes.
#[pyfunction]
#[pyo3(signature = (x, mask, values, *, queue=None, allocator=None))]
fn mask_assign<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] mask: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] values: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<()> {
    let (mask, values) = (ArrayBase::array(mask)?, ArrayBase::array(values)?);
    Call::new(x, queue, allocator)?.write(x, |on, target| on.mask_assign(target, &mask, &values))
}

/// For each axis, the indices of the non-zero elements.
#[pyfunction]
#[pyo3(signature = (x, *, queue=None, allocator=None))]
fn nonzero<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, queue, allocator)?.run_many(|on| on.nonzero(&input))
}

/// Each entry along `axis`, as often as `counts` says.
#[pyfunction]
#[pyo3(signature = (x, counts, axis, *, queue=None, allocator=None))]
fn repeat<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] counts: &Bound<'py, ArrayBase>,
    axis: isize,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (input, counts) = (ArrayBase::array(x)?, ArrayBase::array(counts)?);
    Call::new(x, queue, allocator)?.run(|on| on.repeat(&input, &counts, axis))
}

/// The distinct values, in ascending order.
#[pyfunction]
#[pyo3(signature = (x, equal_nan=false, *, queue=None, allocator=None))]
fn unique_values<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    equal_nan: bool,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, queue, allocator)?.run(|on| on.unique_values_with(&input, equal_nan))
}

/// The distinct values, their first positions, the inverse and the counts.
#[pyfunction]
#[pyo3(signature = (x, equal_nan=false, *, queue=None, allocator=None))]
fn unique_all<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    equal_nan: bool,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, queue, allocator)?.run_many(|on| {
        let Unique { values, indices, inverse, counts } = on.unique_all_with(&input, equal_nan)?;
        Ok(vec![values, indices, inverse, counts])
    })
}

/// Whether each element of `x` equals one of `test`.
#[pyfunction]
#[pyo3(signature = (x, test, *, queue=None, allocator=None))]
fn isin<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] test: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (elements, set) = (ArrayBase::array(x)?, ArrayBase::array(test)?);
    Call::new(x, queue, allocator)?.run(|on| on.isin(&elements, &set))
}

/// The matrix product.
#[pyfunction]
#[pyo3(signature = (x, y, *, queue=None, allocator=None))]
fn matmul<'py>(
    #[pyo3(from_py_with = ours)] x: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] y: &Bound<'py, ArrayBase>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (left, right) = (ArrayBase::array(x)?, ArrayBase::array(y)?);
    let call = Call::new(x, queue, allocator)?;
    let on_bools = (left.dtype(), right.dtype()) == (DType::Bool, DType::Bool);
    if on_bools && call.answers().counts_products_of_bools()? {
        return call.run(|on| on.matmul(&on.eval(left.expr().cast(DType::Int64))?, &right));
    }
    call.run(|on| on.matmul(&left, &right))
}

pub(super) fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(reduce, module)?)?;
    module.add_function(wrap_pyfunction!(dot, module)?)?;
    module.add_function(wrap_pyfunction!(count_nonzero, module)?)?;
    module.add_function(wrap_pyfunction!(sum_squared_deviations, module)?)?;
    module.add_function(wrap_pyfunction!(cumulative, module)?)?;
    module.add_function(wrap_pyfunction!(checked_cumulative_sum, module)?)?;
    module.add_function(wrap_pyfunction!(refuse_if, module)?)?;
    module.add_function(wrap_pyfunction!(sort, module)?)?;
    module.add_function(wrap_pyfunction!(argsort, module)?)?;
    module.add_function(wrap_pyfunction!(searchsorted, module)?)?;
    module.add_function(wrap_pyfunction!(gather, module)?)?;
    module.add_function(wrap_pyfunction!(scatter, module)?)?;
    module.add_function(wrap_pyfunction!(take_along_axis, module)?)?;
    module.add_function(wrap_pyfunction!(mask_select, module)?)?;
    module.add_function(wrap_pyfunction!(mask_assign, module)?)?;
    module.add_function(wrap_pyfunction!(nonzero, module)?)?;
    module.add_function(wrap_pyfunction!(repeat, module)?)?;
    module.add_function(wrap_pyfunction!(unique_values, module)?)?;
    module.add_function(wrap_pyfunction!(unique_all, module)?)?;
    module.add_function(wrap_pyfunction!(isin, module)?)?;
    module.add_function(wrap_pyfunction!(matmul, module)?)?;
    Ok(())
}
