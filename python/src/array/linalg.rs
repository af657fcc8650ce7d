//! Linear algebra. Results are like the first operand.

use clkeep::array::{
    self, Array, Diagonal, Executor, Factors, Lu, MatrixNorm, ReduceOptions, Triangle,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::{Integers, axes_of, clamped_integer, dtype_of};
use super::{ArrayRef, Object};

type Several<'py> = PyResult<Vec<Object<'py>>>;

fn one<'py>(
    a: &ArrayRef<'py>,
    work: impl FnOnce(Executor<'_>, &Array) -> array::Result<Array>,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(a)?;
    Call::new(a, None, None)?.run(|on| work(on, &input))
}

fn several<'py, const N: usize>(
    a: &ArrayRef<'py>,
    work: impl FnOnce(Executor<'_>, &Array) -> array::Result<[Array; N]>,
) -> Several<'py> {
    let input = ArrayBase::array(a)?;
    Call::new(a, None, None)?.run_many(|on| work(on, &input).map(Vec::from))
}

fn optional(array: Option<&ArrayRef<'_>>) -> PyResult<Option<Array>> {
    array.map(ArrayBase::array).transpose()
}

fn triangle(is_upper: bool) -> Triangle {
    if is_upper { Triangle::Upper } else { Triangle::Lower }
}

fn factors(are_complete: bool) -> Factors {
    if are_complete { Factors::Complete } else { Factors::Reduced }
}

fn matrix_norm_of(order: &Object<'_>) -> PyResult<MatrixNorm> {
    match order.extract::<&str>() {
        Ok("fro") => Ok(MatrixNorm::Frobenius),
        Ok("nuc") => Ok(MatrixNorm::Nuclear),
        Ok(other) => Err(PyValueError::new_err(format!(
            "the order of a matrix norm is 'fro', 'nuc' or a number, not '{other}'"
        ))),
        Err(_) => order.extract().map(MatrixNorm::Order),
    }
}

#[pyfunction]
fn solve<'py>(a: &ArrayRef<'py>, b: &ArrayRef<'py>) -> PyResult<Object<'py>> {
    let b = ArrayBase::array(b)?;
    one(a, |on, a| on.solve(a, &b))
}

#[pyfunction]
fn solve_triangular<'py>(
    a: &ArrayRef<'py>,
    b: &ArrayRef<'py>,
    is_upper: bool,
    has_unit_diagonal: bool,
) -> PyResult<Object<'py>> {
    let b = ArrayBase::array(b)?;
    let diagonal = if has_unit_diagonal { Diagonal::Unit } else { Diagonal::Stored };
    one(a, |on, a| on.solve_triangular(a, &b, triangle(is_upper), diagonal))
}

#[pyfunction]
fn inv<'py>(a: &ArrayRef<'py>) -> PyResult<Object<'py>> {
    one(a, |on, a| on.inv(a))
}

#[pyfunction]
fn lu_factor<'py>(a: &ArrayRef<'py>) -> Several<'py> {
    several(a, |on, a| on.lu_factor(a).map(|lu| [lu.factors, lu.pivots]))
}

#[pyfunction]
fn lu_solve<'py>(
    lu: &ArrayRef<'py>,
    pivots: &ArrayRef<'py>,
    b: &ArrayRef<'py>,
) -> PyResult<Object<'py>> {
    let (pivots, b) = (ArrayBase::array(pivots)?, ArrayBase::array(b)?);
    one(lu, |on, factors| on.lu_solve(&Lu { factors: factors.clone(), pivots }, &b))
}

#[pyfunction]
fn det<'py>(a: &ArrayRef<'py>) -> PyResult<Object<'py>> {
    one(a, |on, a| on.det(a))
}

#[pyfunction]
fn slogdet<'py>(a: &ArrayRef<'py>) -> Several<'py> {
    several(a, |on, a| on.slogdet(a).map(Into::into))
}

#[pyfunction]
fn cholesky<'py>(a: &ArrayRef<'py>, is_upper: bool) -> PyResult<Object<'py>> {
    one(a, |on, a| on.cholesky(a, triangle(is_upper)))
}

#[pyfunction]
fn qr<'py>(a: &ArrayRef<'py>, is_complete: bool) -> Several<'py> {
    several(a, |on, a| on.qr(a, factors(is_complete)).map(Into::into))
}

#[pyfunction]
fn qr_triangle<'py>(a: &ArrayRef<'py>) -> PyResult<Object<'py>> {
    one(a, |on, a| on.qr_triangle(a))
}

#[pyfunction]
fn eigh<'py>(a: &ArrayRef<'py>, is_upper: bool) -> Several<'py> {
    several(a, |on, a| on.eigh(a, triangle(is_upper)).map(|it| [it.values, it.vectors]))
}

#[pyfunction]
fn eigvalsh<'py>(a: &ArrayRef<'py>, is_upper: bool) -> PyResult<Object<'py>> {
    one(a, |on, a| on.eigvalsh(a, triangle(is_upper)))
}

#[pyfunction]
fn eig<'py>(a: &ArrayRef<'py>) -> Several<'py> {
    several(a, |on, a| on.eig(a).map(|it| [it.values, it.vectors]))
}

#[pyfunction]
fn eigvals<'py>(a: &ArrayRef<'py>) -> PyResult<Object<'py>> {
    one(a, |on, a| on.eigvals(a))
}

#[pyfunction]
fn svd<'py>(a: &ArrayRef<'py>, is_complete: bool) -> Several<'py> {
    several(a, |on, a| on.svd(a, factors(is_complete)).map(|it| [it.u, it.s, it.vh]))
}

#[pyfunction]
fn svdvals<'py>(a: &ArrayRef<'py>) -> PyResult<Object<'py>> {
    one(a, |on, a| on.svdvals(a))
}

#[pyfunction]
fn matrix_rank<'py>(a: &ArrayRef<'py>, tolerance: Option<&ArrayRef<'py>>) -> PyResult<Object<'py>> {
    let tolerance = optional(tolerance)?;
    one(a, |on, a| on.matrix_rank(a, tolerance.as_ref()))
}

#[pyfunction]
fn pinv<'py>(a: &ArrayRef<'py>, tolerance: Option<&ArrayRef<'py>>) -> PyResult<Object<'py>> {
    let tolerance = optional(tolerance)?;
    one(a, |on, a| on.pinv(a, tolerance.as_ref()))
}

#[pyfunction]
fn lstsq<'py>(
    a: &ArrayRef<'py>,
    b: &ArrayRef<'py>,
    tolerance: Option<&ArrayRef<'py>>,
) -> Several<'py> {
    let (b, tolerance) = (ArrayBase::array(b)?, optional(tolerance)?);
    several(a, |on, a| {
        let found = on.lstsq(a, &b, tolerance.as_ref())?;
        Ok([found.solution, found.residuals, found.rank, found.singular_values])
    })
}

#[pyfunction]
fn vector_norm<'py>(
    x: &ArrayRef<'py>,
    order: f64,
    #[pyo3(from_py_with = axes_of)] axis: Option<Integers>,
    keepdims: bool,
) -> PyResult<Object<'py>> {
    let options = ReduceOptions { axes: axis.as_deref(), keep_dims: keepdims, dtype: None };
    let input = ArrayBase::lazy(x)?;
    Call::new(x, None, None)?.run_lazily(|on| on.vector_norm(&input, order, options))
}

#[pyfunction]
fn matrix_norm<'py>(
    a: &ArrayRef<'py>,
    #[pyo3(from_py_with = matrix_norm_of)] order: MatrixNorm,
) -> PyResult<Object<'py>> {
    one(a, |on, a| on.matrix_norm(a, order))
}

#[pyfunction]
fn cond<'py>(
    a: &ArrayRef<'py>,
    #[pyo3(from_py_with = matrix_norm_of)] order: MatrixNorm,
) -> PyResult<Object<'py>> {
    one(a, |on, a| on.cond(a, order))
}

#[pyfunction]
fn matrix_power<'py>(a: &ArrayRef<'py>, exponent: i64) -> PyResult<Object<'py>> {
    one(a, |on, a| on.matrix_power(a, exponent))
}

/// A view of a diagonal of two axes, which becomes the last.
#[pyfunction]
fn diagonal<'py>(
    a: &ArrayRef<'py>,
    #[pyo3(from_py_with = clamped_integer)] offset: isize,
    rows: isize,
    columns: isize,
) -> PyResult<Object<'py>> {
    ArrayBase::view(a, |a| a.diagonal(offset, rows, columns))
}

#[pyfunction]
fn trace<'py>(
    a: &ArrayRef<'py>,
    #[pyo3(from_py_with = clamped_integer)] offset: isize,
    dtype: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let dtype = dtype.map(dtype_of).transpose()?;
    one(a, |on, a| on.trace(a, offset, dtype))
}

#[pyfunction]
fn cross<'py>(a: &ArrayRef<'py>, b: &ArrayRef<'py>, axis: isize) -> PyResult<Object<'py>> {
    let b = ArrayBase::array(b)?;
    one(a, |on, a| on.cross(a, &b, axis))
}

register!(
    solve,
    solve_triangular,
    inv,
    lu_factor,
    lu_solve,
    det,
    slogdet,
    cholesky,
    qr,
    qr_triangle,
    eigh,
    eigvalsh,
    eig,
    eigvals,
    svd,
    svdvals,
    matrix_rank,
    pinv,
    lstsq,
    vector_norm,
    matrix_norm,
    cond,
    matrix_power,
    diagonal,
    trace,
    cross
);
