//! Reductions, statistics and running totals. Results are like `x`.

use clkeep::array::{
    self, Array, Error, LazyArray, LazyExecutor, Order, ReduceOptions, Reduction, ScanOptions,
    VarianceOptions, resolve_axis,
};
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::conventions::Conventions;
use super::convert::{Integers, axes_of, dtype_of, scalar_of};
use super::{ArrayRef, Object};
use crate::error::Raise;
use crate::queue::PyQueue;
use crate::wrapper::ours;

fn options<'a>(
    axes: &'a Option<Integers>,
    keep_dims: bool,
    dtype: Option<&Object<'_>>,
) -> PyResult<ReduceOptions<'a>> {
    Ok(ReduceOptions { axes: axes.as_deref(), keep_dims, dtype: dtype.map(dtype_of).transpose()? })
}

/// Runs `work` on the elements of `x`, perhaps later.
fn reduce_with<'py>(
    x: &ArrayRef<'py>,
    work: impl Fn(LazyExecutor<'_>, &LazyArray) -> array::Result<LazyArray>,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::lazy(x)?;
    Call::new(x, None, None)?.run_lazily(|on| work(on, &input))
}

/// The reduction that NumPy calls `name`, over `axis` or all axes.
#[pyfunction]
#[pyo3(signature = (name, x, axis=None, keepdims=false, dtype=None, *, initial=None, queue=None))]
fn reduce<'py>(
    name: &str,
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = axes_of)] axis: Option<Integers>,
    keepdims: bool,
    dtype: Option<&Object<'py>>,
    initial: Option<&Object<'py>>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    let (reduction, options) = (Reduction::named(name).raise()?, options(&axis, keepdims, dtype)?);
    let initial = initial.map(scalar_of).transpose()?;
    let call = Call::new(x, queue, None)?;
    if initial.is_none() && call.may_defer() {
        let input = ArrayBase::lazy(x)?;
        return call.run_lazily(|on| on.reduce(reduction, &input, options));
    }
    let input = ArrayBase::array(x)?;
    call.run(|on| match initial {
        Some(initial) => on.reduce_from(initial, reduction, &input, options),
        None => on.reduce(reduction, &input, options),
    })
}

/// How many elements are not zero.
#[pyfunction]
#[pyo3(signature = (x, axis=None, keepdims=false))]
fn count_nonzero<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = axes_of)] axis: Option<Integers>,
    keepdims: bool,
) -> PyResult<Object<'py>> {
    let options = options(&axis, keepdims, None)?;
    reduce_with(x, |on, input| on.count_nonzero(input, options))
}

/// The arithmetic mean.
#[pyfunction]
#[pyo3(signature = (x, axis=None, keepdims=false, dtype=None))]
fn mean<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = axes_of)] axis: Option<Integers>,
    keepdims: bool,
    dtype: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let options = options(&axis, keepdims, dtype)?;
    reduce_with(x, |on, input| on.mean(input, options))
}

/// The variance, or with `root` the standard deviation.
#[pyfunction]
#[pyo3(signature = (x, axis, keepdims, correction, *, root=false))]
fn variance<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = axes_of)] axis: Option<Integers>,
    keepdims: bool,
    correction: f64,
    root: bool,
) -> PyResult<Object<'py>> {
    let nan_if_undefined = x.get().state()?.inherited.conventions() == Conventions::ArrayApi;
    let options = VarianceOptions {
        axes: axis.as_deref(),
        keep_dims: keepdims,
        correction,
        nan_if_undefined,
    };
    reduce_with(x, |on, input| if root { on.std(input, options) } else { on.var(input, options) })
}

/// The running `"sum"` or `"prod"` along `axis`, or of the flattened array. Outside `clkeep.array` it
/// keeps Fortran order.
#[pyfunction]
#[pyo3(signature = (name, x, axis, dtype=None, include_initial=false, *, queue=None))]
fn cumulative<'py>(
    name: &str,
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    axis: Option<isize>,
    dtype: Option<&Object<'py>>,
    include_initial: bool,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(x)?;
    let options = ScanOptions { dtype: dtype.map(dtype_of).transpose()?, include_initial };
    let call = Call::new(x, queue, None)?;
    let follows_order = call.conventions() == Conventions::ArrayApi;
    call.run(|on| {
        let (input, axis) = on.axis_or_flattened(&input, axis)?;
        let scan = |input: &Array, axis| match Reduction::named(name)? {
            Reduction::Sum => on.cumulative_sum(input, axis, options),
            Reduction::Prod => on.cumulative_prod(input, axis, options),
            _ => Err(Error::Value(format!("there is no cumulative {name}"))),
        };
        if follows_order { keeping_fortran_order(&input, axis, scan) } else { scan(&input, axis) }
    })
}

/// Runs `scan` so that an `input` in Fortran order needs no copy, and gives a result in that order.
pub(super) fn keeping_fortran_order(
    input: &Array,
    axis: isize,
    scan: impl FnOnce(&Array, isize) -> array::Result<Array>,
) -> array::Result<Array> {
    if input.expr().order() == Order::C {
        return scan(input, axis);
    }
    let from_the_end = -1 - resolve_axis(axis, input.rank())? as isize;
    scan(&input.transpose()?, from_the_end)?.transpose()
}

/// The running sum in the type of `x`. It waits, and raises if a sum does not fit.
#[pyfunction]
#[pyo3(signature = (x, axis, *, queue=None))]
fn checked_cumulative_sum<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    axis: Option<isize>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(x)?;
    let dtype = input.dtype();
    let overflow = Error::Overflow(format!(
        "the running sum overflows {dtype}: pass dtype=numpy.int64 for sums of 64 bits, as in \
         NumPy, or dtype=numpy.{dtype} to let them wrap, as in PyOpenCL"
    ));
    Call::new(x, queue, None)?.run(|on| {
        let (input, axis) = on.axis_or_flattened(&input, axis)?;
        on.checked_cumulative_sum(&input, axis, overflow)
    })
}

/// Waits, and raises `ValueError` if `is_wrong`. Behind a user event, reading `result` raises
/// instead.
#[pyfunction]
fn refuse_if(is_wrong: &ArrayRef<'_>, result: &ArrayRef<'_>, message: String) -> PyResult<()> {
    let flag = ArrayBase::array(is_wrong)?;
    match Call::new(is_wrong, None, None)?.execute(|on| on.check(&flag, Error::Value(message)))? {
        Some(verdict) => ArrayBase::place(result)?.memory().add_event(&verdict).raise(),
        None => Ok(()),
    }
}

register!(reduce, count_nonzero, mean, variance, cumulative, checked_cumulative_sum, refuse_if);
