//! Bessel and Hankel functions, which `clkeep.clmath` offers as they are.

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::call::Call;
use super::class::ArrayBase;
use super::{ArrayRef, Object};
use crate::queue::PyQueue;
use crate::wrapper::ours;

/// The Bessel function of the first kind and order `n`, for real or complex `x`.
#[pyfunction]
#[pyo3(signature = (n, x, queue=None))]
fn bessel_jn<'py>(
    n: i32,
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, queue, None)?.run(|on| on.bessel_jn(n, &input))
}

/// The Bessel function of the second kind and order `n`, for real `x`.
#[pyfunction]
#[pyo3(signature = (n, x, queue=None))]
fn bessel_yn<'py>(
    n: i32,
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, queue, None)?.run(|on| on.bessel_yn(n, &input))
}

/// The Hankel functions of the first kind and orders 0 and 1, for complex `x`.
#[pyfunction]
#[pyo3(signature = (x, queue=None))]
fn hankel_01<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Bound<'py, PyTuple>> {
    let input = ArrayBase::array(x)?;
    let orders = Call::new(x, queue, None)?.run_many(|on| {
        let (zero, one) = on.hankel_01(&input)?;
        Ok(vec![zero, one])
    })?;
    PyTuple::new(x.py(), orders)
}

register!(bessel_jn, bessel_yn, hankel_01);
