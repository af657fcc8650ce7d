//! Quantiles, weighted statistics, and reductions that leave out NaNs. Results are like `x`.

use clkeep::array::{
    CovarianceOptions, LazyArray, QuantileMethod, QuantileOptions, ReduceOptions, Reduction,
    ScanOptions, VarianceOptions,
};
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::{Integers, axes_of, dtype_of, scalar_of};
use super::given::optional_array;
use super::reductions::keeping_fortran_order;
use super::{ArrayRef, Object};
use crate::error::Raise;

fn optional_lazy(array: Option<&ArrayRef<'_>>) -> PyResult<Option<LazyArray>> {
    array.map(ArrayBase::lazy).transpose()
}

/// The median.
#[pyfunction]
fn median<'py>(
    x: &ArrayRef<'py>,
    #[pyo3(from_py_with = axes_of)] axis: Option<Integers>,
    keep_dims: bool,
    skip_nan: bool,
) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(x)?;
    let options = QuantileOptions { axes: axis.as_deref(), keep_dims, skip_nan, dtype: None };
    Call::new(x, None, None)?.run(|on| on.median(&input, options))
}

/// The quantiles at `fractions`, along a new first axis. With weights, by the inverted CDF.
#[pyfunction]
#[allow(clippy::too_many_arguments, reason = "they are NumPy's")]
fn quantiles<'py>(
    x: &ArrayRef<'py>,
    fractions: Vec<f64>,
    method: &str,
    weights: Option<&ArrayRef<'py>>,
    #[pyo3(from_py_with = axes_of)] axis: Option<Integers>,
    keep_dims: bool,
    skip_nan: bool,
    dtype: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let (method, dtype) =
        (QuantileMethod::named(method).raise()?, dtype.map(dtype_of).transpose()?);
    let (input, weights) = (ArrayBase::array(x)?, optional_array(weights)?);
    let options = QuantileOptions { axes: axis.as_deref(), keep_dims, skip_nan, dtype };
    Call::new(x, None, None)?.run(|on| match &weights {
        Some(weights) => on.weighted_quantiles(&input, weights, &fractions, options),
        None => on.quantiles(&input, &fractions, method, options),
    })
}

/// The reduction that NumPy calls `name`, or the `"mean"`, of what is not NaN and `mask` picks.
#[pyfunction]
#[pyo3(signature = (name, x, axis, keep_dims, dtype=None, mask=None, initial=None))]
fn nan_reduce<'py>(
    name: &str,
    x: &ArrayRef<'py>,
    #[pyo3(from_py_with = axes_of)] axis: Option<Integers>,
    keep_dims: bool,
    dtype: Option<&Object<'py>>,
    mask: Option<&ArrayRef<'py>>,
    initial: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let (dtype, initial) = (dtype.map(dtype_of).transpose()?, initial.map(scalar_of).transpose()?);
    let (input, mask) = (ArrayBase::lazy(x)?, optional_lazy(mask)?);
    let options = ReduceOptions { axes: axis.as_deref(), keep_dims, dtype };
    Call::new(x, None, None)?.run_lazily(|on| match name {
        "mean" => on.nan_mean(&input, mask.as_ref(), options),
        _ => on.nan_reduce(Reduction::named(name)?, &input, mask.as_ref(), initial, options),
    })
}

/// The variance of the same elements.
#[pyfunction]
fn nan_variance<'py>(
    x: &ArrayRef<'py>,
    #[pyo3(from_py_with = axes_of)] axis: Option<Integers>,
    keep_dims: bool,
    correction: f64,
    mask: Option<&ArrayRef<'py>>,
    mean: Option<&ArrayRef<'py>>,
) -> PyResult<Object<'py>> {
    let (input, mask, mean) = (ArrayBase::lazy(x)?, optional_lazy(mask)?, optional_lazy(mean)?);
    let nan_if_undefined = input.dtype().is_inexact();
    let options =
        VarianceOptions { axes: axis.as_deref(), keep_dims, correction, nan_if_undefined };
    Call::new(x, None, None)?
        .run_lazily(|on| on.nan_var(&input, mask.as_ref(), mean.as_ref(), options))
}

/// The running `"sum"` or `"prod"` that passes over NaNs, along `axis` or of the flattened array.
#[pyfunction]
fn nan_cumulative<'py>(
    name: &str,
    x: &ArrayRef<'py>,
    axis: Option<isize>,
    dtype: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let options = ScanOptions { dtype: dtype.map(dtype_of).transpose()?, include_initial: false };
    let input = ArrayBase::array(x)?;
    Call::new(x, None, None)?.run(|on| {
        let (input, axis) = on.axis_or_flattened(&input, axis)?;
        keeping_fortran_order(&input, axis, |input, axis| {
            on.nan_cumulative(Reduction::named(name)?, input, axis, options)
        })
    })
}

/// The weighted mean, and the sum of the weights.
#[pyfunction]
fn average<'py>(
    x: &ArrayRef<'py>,
    weights: &ArrayRef<'py>,
    #[pyo3(from_py_with = axes_of)] axis: Option<Integers>,
    keep_dims: bool,
) -> PyResult<Vec<Object<'py>>> {
    let (input, weights) = (ArrayBase::array(x)?, ArrayBase::array(weights)?);
    let options = ReduceOptions { axes: axis.as_deref(), keep_dims, dtype: None };
    Call::new(x, None, None)?.run_many(|on| on.average(&input, &weights, options).map(Vec::from))
}

/// The covariances of the rows of a matrix.
#[pyfunction]
fn covariance<'py>(
    x: &ArrayRef<'py>,
    correction: f64,
    frequencies: Option<&ArrayRef<'py>>,
    weights: Option<&ArrayRef<'py>>,
) -> PyResult<Object<'py>> {
    let (input, frequencies) = (ArrayBase::array(x)?, optional_array(frequencies)?);
    let weights = optional_array(weights)?;
    let (frequencies, weights) = (frequencies.as_ref(), weights.as_ref());
    let options = CovarianceOptions { correction, frequencies, weights };
    Call::new(x, None, None)?.run(|on| on.covariance(&input, options))
}

/// The correlations of the rows of a matrix.
#[pyfunction]
fn correlation<'py>(x: &ArrayRef<'py>) -> PyResult<Object<'py>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, None, None)?.run(|on| on.correlation(&input))
}

register!(
    median,
    quantiles,
    nan_reduce,
    nan_variance,
    nan_cumulative,
    average,
    covariance,
    correlation
);
