//! Padding, and functions that are known by their samples. Results are like `x`.

use clkeep::array::{Beyond, Input, Overlap, PadMode, PadStatistic, Scalar, Spacing};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::scalar_of;
use super::given::Given;
use super::{ArrayRef, Object};

/// `x` with borders. `values` has two for each axis, for the modes that take them.
#[pyfunction]
#[pyo3(signature = (x, widths, mode, *, values=Vec::new(), lengths=None, is_odd=false))]
fn pad<'py>(
    x: &ArrayRef<'py>,
    widths: Vec<[usize; 2]>,
    mode: &str,
    values: Vec<Object<'py>>,
    lengths: Option<Vec<[usize; 2]>>,
    is_odd: bool,
) -> PyResult<Object<'py>> {
    let (input, values) = (ArrayBase::array(x)?, Given::all(&values)?);
    let pairs: Vec<_> = values.chunks_exact(2).map(|it| [it[0].input(), it[1].input()]).collect();
    let statistic = |statistic| PadMode::Statistic(statistic, lengths.as_deref());
    let mode = match mode {
        "constant" => PadMode::Constant(&pairs),
        "edge" => PadMode::Edge,
        "linear_ramp" => PadMode::LinearRamp(&pairs),
        "minimum" => statistic(PadStatistic::Minimum),
        "maximum" => statistic(PadStatistic::Maximum),
        "mean" => statistic(PadStatistic::Mean),
        "median" => statistic(PadStatistic::Median),
        "reflect" => PadMode::Mirror { repeats_edge: false, is_odd },
        "symmetric" => PadMode::Mirror { repeats_edge: true, is_odd },
        "wrap" => PadMode::Wrap,
        _ => return Err(PyValueError::new_err(format!("there is no mode of padding '{mode}'"))),
    };
    Call::new(x, None, None)?.run(|on| on.pad(&input, &widths, mode))
}

/// The convolution of two vectors, or their correlation.
#[pyfunction]
fn convolve<'py>(
    x: &ArrayRef<'py>,
    y: &ArrayRef<'py>,
    mode: &str,
    correlate: bool,
) -> PyResult<Object<'py>> {
    let overlap = match mode {
        "full" => Overlap::Full,
        "same" => Overlap::Same,
        "valid" => Overlap::Valid,
        _ => {
            let message = format!("mode must be 'full', 'same' or 'valid', not '{mode}'");
            return Err(PyValueError::new_err(message));
        }
    };
    let (a, b) = (ArrayBase::array(x)?, ArrayBase::array(y)?);
    Call::new(x, None, None)?.run(|on| match correlate {
        true => on.correlate(&a, &b, overlap),
        false => on.convolve(&a, &b, overlap),
    })
}

/// The values at `x` of the straight lines between samples.
#[pyfunction]
fn interpolate<'py>(
    x: &ArrayRef<'py>,
    places: &ArrayRef<'py>,
    values: &ArrayRef<'py>,
    left: Option<&Object<'py>>,
    right: Option<&Object<'py>>,
    period: Option<f64>,
) -> PyResult<Object<'py>> {
    let (points, places) = (ArrayBase::array(x)?, ArrayBase::array(places)?);
    let values = ArrayBase::array(values)?;
    let outside = [left.map(Given::of).transpose()?, right.map(Given::of).transpose()?];
    let outside = outside.each_ref().map(|given| given.as_ref().map(Given::input));
    let beyond = period.map_or(Beyond::Values(outside), Beyond::Period);
    Call::new(x, None, None)?.run(|on| on.interpolate(&points, &places, &values, beyond))
}

/// The derivative along `axis`. `spacing` is one step, or a vector of coordinates.
#[pyfunction]
fn gradient<'py>(
    x: &ArrayRef<'py>,
    spacing: &Object<'py>,
    axis: isize,
    edge_order: usize,
) -> PyResult<Object<'py>> {
    let (values, given) = (ArrayBase::array(x)?, Given::of(spacing)?);
    let spacing = match given.input() {
        Input::Array(places) if places.rank() > 0 => Spacing::Coordinates(places),
        step => Spacing::Step(step),
    };
    Call::new(x, None, None)?.run(|on| on.gradient(&values, spacing, axis, edge_order))
}

/// The integral along `axis`. `spacing` has the coordinates, or else the steps between them.
#[pyfunction]
fn trapezoid<'py>(
    x: &ArrayRef<'py>,
    spacing: &Object<'py>,
    has_coordinates: bool,
    axis: isize,
) -> PyResult<Object<'py>> {
    let values = ArrayBase::lazy(x)?;
    let array = spacing.cast::<ArrayBase>().ok().map(ArrayBase::lazy).transpose()?;
    let spacing = match &array {
        Some(places) if has_coordinates => Spacing::Coordinates(places),
        Some(steps) => Spacing::Step(Input::Array(steps)),
        None => Spacing::Step(Input::Number(scalar_of(spacing)?)),
    };
    Call::new(x, None, None)?.run_lazily(|on| on.trapezoid(&values, spacing.clone(), axis))
}

/// `x` with whole periods added, so that it does not jump along `axis`.
#[pyfunction]
fn unwrap<'py>(
    x: &ArrayRef<'py>,
    axis: isize,
    #[pyo3(from_py_with = scalar_of)] period: Scalar,
    least_jump: Option<f64>,
) -> PyResult<Object<'py>> {
    let values = ArrayBase::array(x)?;
    Call::new(x, None, None)?.run(|on| on.unwrap(&values, axis, period, least_jump))
}

register!(pad, convolve, interpolate, gradient, trapezoid, unwrap);
