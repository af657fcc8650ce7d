//! New arrays with a pattern. They take the class, queue and allocator of the first argument.

use clkeep::array::{DType, Interval, Scalar};
use numpy::PyArrayDescr;
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::{ItemType, clamped_integer, dtype_of, number_of, scalar_of};
use super::{ArrayRef, Object};
use crate::wrapper::ours;

/// The widest floating-point type that the array's device computes in.
#[pyfunction]
fn array_default_float<'py>(array: &ArrayRef<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
    let dtype = Call::new(array, None, None)?.execute(|on| Ok(on.default_float()))?;
    ItemType { dtype, opaque: None }.descr(array.py())
}

/// The numbers from `start` up to `stop`, `step` apart.
#[pyfunction]
fn array_arange<'py>(
    like: &ArrayRef<'py>,
    start: &Object<'py>,
    stop: &Object<'py>,
    step: &Object<'py>,
    dtype: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let mut interval = Interval::new(scalar_of(start)?, scalar_of(stop)?, scalar_of(step)?);
    // NumPy's scalars have a type, and NumPy counts the steps in the one that they meet in.
    let mut common = DType::Bool;
    for number in [start, stop, step] {
        if let Some((_, Some(dtype))) = number_of(number)? {
            common = common.promote(dtype).unwrap_or(DType::Float64);
        }
    }
    if common == DType::Float32 {
        interval = interval.in_single_precision();
    }
    let dtype = dtype.map(dtype_of).transpose()?;
    Call::new(like, None, None)?.run(|on| on.range(interval, dtype))
}

/// `count` evenly spaced numbers from `start` to `stop`.
#[pyfunction]
fn array_linspace<'py>(
    like: &ArrayRef<'py>,
    #[pyo3(from_py_with = scalar_of)] start: Scalar,
    #[pyo3(from_py_with = scalar_of)] stop: Scalar,
    count: usize,
    endpoint: bool,
    #[pyo3(from_py_with = dtype_of)] dtype: DType,
) -> PyResult<Object<'py>> {
    Call::new(like, None, None)?.run(|on| on.linspace(start, stop, count, endpoint, dtype))
}

/// A matrix with ones on the diagonal that is `k` above the main one.
#[pyfunction]
fn array_eye<'py>(
    like: &ArrayRef<'py>,
    rows: usize,
    columns: usize,
    #[pyo3(from_py_with = clamped_integer)] k: isize,
    #[pyo3(from_py_with = dtype_of)] dtype: DType,
) -> PyResult<Object<'py>> {
    Call::new(like, None, None)?.run(|on| on.eye(rows, columns, k, dtype))
}

/// NumPy's `triu` if `upper`, and otherwise its `tril`.
#[pyfunction]
fn array_triangle<'py>(
    #[pyo3(from_py_with = ours)] array: &ArrayRef<'py>,
    #[pyo3(from_py_with = clamped_integer)] k: isize,
    upper: bool,
) -> PyResult<Object<'py>> {
    let values = ArrayBase::array(array)?;
    let call = Call::new(array, None, None)?;
    call.run(|on| if upper { on.triu(&values, k) } else { on.tril(&values, k) })
}

register!(array_default_float, array_arange, array_linspace, array_eye, array_triangle);
