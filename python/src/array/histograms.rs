//! Counting by bins. Results are like the first array.

use clkeep::array::{Bins, HistogramOptions, Side};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::dtype_of;
use super::given::{arrays_of, optional_array};
use super::{ArrayRef, Object};
use crate::error::Raise;

/// `bins` is their number, or the name of a rule.
fn bins_of(bins: &Object<'_>) -> PyResult<Bins> {
    match bins.cast::<PyString>() {
        Ok(name) => Bins::named(name.to_str()?).raise(),
        Err(_) => Ok(Bins::Count(bins.extract::<isize>()?.max(0) as usize)),
    }
}

/// The edges of equal bins.
#[pyfunction]
fn bin_edges<'py>(
    x: &ArrayRef<'py>,
    bins: &Object<'py>,
    range: Option<[f64; 2]>,
    dtype: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let bins = bins_of(bins)?;
    let (values, dtype) = (ArrayBase::array(x)?, dtype.map(dtype_of).transpose()?);
    Call::new(x, None, None)?.run(|on| on.bin_edges(&values, bins, range, dtype))
}

/// How many of `x` lie in each of those bins, and their edges.
#[pyfunction]
fn histogram_in_equal_bins<'py>(
    x: &ArrayRef<'py>,
    bins: &Object<'py>,
    range: Option<[f64; 2]>,
    dtype: Option<&Object<'py>>,
    density: bool,
) -> PyResult<Vec<Object<'py>>> {
    let (bins, options) = (bins_of(bins)?, HistogramOptions { weights: None, density });
    let (values, dtype) = (ArrayBase::array(x)?, dtype.map(dtype_of).transpose()?);
    Call::new(x, None, None)?.run_many(|on| {
        on.histogram_in_equal_bins(&values, bins, range, dtype, options).map(Vec::from)
    })
}

/// Waits, and raises unless `edges` are a vector in ascending order.
#[pyfunction]
fn check_bin_edges(edges: &ArrayRef<'_>) -> PyResult<()> {
    let vector = ArrayBase::array(edges)?;
    Call::new(edges, None, None)?.execute(|on| on.check_bin_edges(&vector))
}

/// The points, or their weights, in each cell of the grid that `edges` span.
#[pyfunction]
fn histogram<'py>(
    coordinates: Vec<ArrayRef<'py>>,
    edges: Vec<ArrayRef<'py>>,
    weights: Option<&ArrayRef<'py>>,
    density: bool,
) -> PyResult<Object<'py>> {
    let like =
        coordinates.first().ok_or_else(|| PyValueError::new_err("points need a coordinate"))?;
    let (points, edges, weights) =
        (arrays_of(&coordinates)?, arrays_of(&edges)?, optional_array(weights)?);
    let options = HistogramOptions { weights: weights.as_ref(), density };
    Call::new(like, None, None)?
        .run(|on| on.histogram(&Vec::from_iter(&points), &Vec::from_iter(&edges), options))
}

/// How often each integer from zero up occurs, or the sum of its weights.
#[pyfunction]
fn bincount<'py>(
    x: &ArrayRef<'py>,
    weights: Option<&ArrayRef<'py>>,
    least_length: usize,
) -> PyResult<Object<'py>> {
    let (values, weights) = (ArrayBase::array(x)?, optional_array(weights)?);
    Call::new(x, None, None)?.run(|on| on.bincount(&values, weights.as_ref(), least_length))
}

/// The number of the bin that each value is in.
#[pyfunction]
fn digitize<'py>(x: &ArrayRef<'py>, edges: &ArrayRef<'py>, right: bool) -> PyResult<Object<'py>> {
    let (values, edges) = (ArrayBase::array(x)?, ArrayBase::array(edges)?);
    let closed = if right { Side::Right } else { Side::Left };
    Call::new(x, None, None)?.run(|on| on.digitize(&values, &edges, closed))
}

register!(bin_edges, check_bin_edges, histogram, histogram_in_equal_bins, bincount, digitize);
