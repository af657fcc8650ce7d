//! What `python -m clkeep tune` calls.

use clkeep::array;
use pyo3::prelude::*;

use crate::error::Raise;
use crate::gil::detached;
use crate::platform::PyDevice;

/// Each value with its seconds, the default first.
type Times = Vec<(usize, f64)>;

/// The names of the numbers that can be tuned on a device.
#[pyfunction]
fn tunable(device: &PyDevice) -> Vec<&'static str> {
    array::tunable(&device.0)
}

/// Tunes one number. Gives the work that was timed, the times, and the winner.
#[pyfunction]
fn tune(py: Python<'_>, device: &PyDevice, name: &str) -> PyResult<(&'static str, Times, usize)> {
    let tuned = detached(py, || array::tune(&device.0, name)).raise()?;
    let times = tuned.times.iter().map(|(value, time)| (*value, time.as_secs_f64()));
    Ok((tuned.work, times.collect(), tuned.winner))
}

/// Removes all that was kept for a device.
#[pyfunction]
fn forget_tuning(device: &PyDevice) -> PyResult<()> {
    array::forget_tuning(&device.0).raise()
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(tunable, module)?)?;
    module.add_function(wrap_pyfunction!(tune, module)?)?;
    module.add_function(wrap_pyfunction!(forget_tuning, module)?)
}
