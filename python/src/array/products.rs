//! Products of vectors, matrices and tensors. Results are like the first operand.

use clkeep::array::{self, Contraction, DType, LazyArray, LazyExecutor};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PySequence;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::{dtype_of, integers_of};
use super::{ArrayRef, Object};
use crate::queue::PyQueue;
use crate::wrapper::ours;

/// Runs `work`, a product of `x` and `y`. Where that of two masks is a count, `x` becomes int64.
fn multiply<'py>(
    x: &ArrayRef<'py>,
    y: &ArrayRef<'py>,
    queue: Option<&Bound<'py, PyQueue>>,
    work: impl Fn(LazyExecutor<'_>, &LazyArray, &LazyArray) -> array::Result<LazyArray>,
) -> PyResult<Object<'py>> {
    let (mut left, right) = (ArrayBase::lazy(x)?, ArrayBase::lazy(y)?);
    let call = Call::new(x, queue, None)?;
    let are_bools = (left.dtype(), right.dtype()) == (DType::Bool, DType::Bool);
    if are_bools && call.conventions().counts_products_of_bools()? {
        left = call.execute(|on| on.lazy().eval(left.expr().cast(DType::Int64)))?;
    }
    call.run_lazily(|on| work(on, &left, &right))
}

/// The matrix product.
#[pyfunction]
#[pyo3(signature = (x, y, *, queue=None))]
fn matmul<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] y: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    multiply(x, y, queue, |on, x, y| on.matmul(x, y))
}

/// NumPy's `dot`.
#[pyfunction]
#[pyo3(signature = (x, y, *, queue=None))]
fn dot<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] y: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    if x.get().state()?.layout.rank() == 0 || y.get().state()?.layout.rank() == 0 {
        // This way it can be fused, and a mask is treated as by `*`.
        return super::elementwise::require(array::Op::Multiply, &[x, y], None, queue);
    }
    multiply(x, y, queue, |on, x, y| on.dot(x, y))
}

/// The sum of `conj(x) * y` along `axis` of each.
#[pyfunction]
fn vecdot<'py>(x: &ArrayRef<'py>, y: &ArrayRef<'py>, axis: isize) -> PyResult<Object<'py>> {
    multiply(x, y, None, |on, x, y| on.vecdot(x, y, axis))
}

/// The sum of products over `axes`: their number, or those of `x` and those of `y`.
#[pyfunction]
fn tensordot<'py>(
    x: &ArrayRef<'py>,
    y: &ArrayRef<'py>,
    axes: &Object<'py>,
) -> PyResult<Object<'py>> {
    if axes.cast::<PySequence>().is_ok() {
        let (of_x, of_y) = (integers_of(&axes.get_item(0)?)?, integers_of(&axes.get_item(1)?)?);
        let pairs = Contraction::Pairs(&of_x, &of_y);
        return multiply(x, y, None, |on, x, y| on.tensordot(x, y, pairs));
    }
    let count = usize::try_from(axes.extract::<isize>()?)
        .map_err(|_| PyValueError::new_err(format!("cannot contract {axes} axes")))?;
    multiply(x, y, None, |on, x, y| on.tensordot(x, y, Contraction::Adjacent(count)))
}

/// The sum of the products of two arrays of one size, in their common type or `dtype`.
#[pyfunction]
#[pyo3(signature = (x, y, conjugate=false, dtype=None, *, queue=None))]
fn sum_of_products<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] y: &ArrayRef<'py>,
    conjugate: bool,
    dtype: Option<&Object<'py>>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    let mut dtype = dtype.map(dtype_of).transpose()?;
    let (left, right) = (ArrayBase::lazy(x)?, ArrayBase::lazy(y)?);
    let call = Call::with_any_queue(x, [y], queue, None)?;
    let are_bools = (left.dtype(), right.dtype()) == (DType::Bool, DType::Bool);
    if dtype.is_none() && are_bools && call.conventions().counts_products_of_bools()? {
        dtype = Some(DType::Int64);
    }
    call.run_lazily(|on| match conjugate {
        true => on.vdot(&left, &right, dtype),
        false => on.sum_of_products(&left, &right, dtype),
    })
}

/// The product of each element of `x` with each of `y`.
#[pyfunction]
fn outer<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] y: &ArrayRef<'py>,
) -> PyResult<Object<'py>> {
    let (left, right) = (ArrayBase::lazy(x)?, ArrayBase::lazy(y)?);
    Call::with_any_queue(x, [y], None, None)?.run_lazily(|on| on.outer(&left, &right))
}

register!(matmul, dot, vecdot, tensordot, sum_of_products, outer);
