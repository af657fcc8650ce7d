//! The native half of `clkeep.audit`, as the submodule `_native.audit`.

mod sites;
mod snapshot;

use std::path::PathBuf;

use clkeep::audit::{self, Caching, CommandTrace, Mode};
use clkeep::sync::Mutex;
use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use crate::error::Raise;
use crate::queue::PyQueue;
use crate::wrapper::ours;
use snapshot::{PyInstance, PySite, PySiteGroup, PySnapshot, id_of};

fn value_error(error: clkeep::Error) -> PyErr {
    match error {
        clkeep::Error::Refused { cause, .. } => PyValueError::new_err(cause),
        other => crate::error::exception(other),
    }
}

/// Every object that is alive now. It neither waits for commands nor collects garbage.
#[pyfunction(name = "snapshot")]
fn take_snapshot() -> PySnapshot {
    PySnapshot(audit::snapshot())
}

/// The mode, in the words that `set_mode` takes.
#[pyfunction]
fn get_mode() -> String {
    match (audit::is_tracing(), audit::mode()) {
        (false, mode) => mode.name().into(),
        (true, Mode::Warn) => "trace".into(),
        (true, mode) => format!("trace,{}", mode.name()),
    }
}

/// Overrides `CLKEEP_AUDIT`: "off", "warn" or "fail", "trace", or both, as in "trace,fail".
#[pyfunction]
fn set_mode(mode: &str) -> PyResult<()> {
    audit::configure(mode).map_err(value_error)
}

/// Makes new objects note the line that made them, or stops that. The rest of the mode stays.
#[pyfunction]
fn set_tracing(on: bool) {
    audit::set_tracing(on);
}

/// Gives an object, or an array's memory, a name in reports, and returns the object.
#[pyfunction]
fn label<'py>(obj: Bound<'py, PyAny>, text: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
    audit::set_label(id_of(&obj)?, &text.to_string_lossy());
    Ok(obj)
}

/// A `with` block that fills a cache. What this thread makes in it is shown as cached, and is no
/// leak to a check. It is still reported if it outlives the program's globals.
#[pyclass(name = "caching", module = "clkeep.audit", unsendable)]
struct PyCaching(Vec<Caching>);

#[pymethods]
impl PyCaching {
    #[new]
    fn new() -> Self {
        Self(Vec::new())
    }

    fn __enter__(&mut self) {
        self.0.push(Caching::begin());
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&mut self, _exception: &Bound<'_, PyTuple>) {
        self.0.pop();
    }
}

/// Starts recording allocations with their sites, in place of any recording that is running.
///
/// It keeps totals for each site, and the latest `limit` changes. With `save_at_exit` it is
/// written to that file when the program ends, with what was left then.
#[pyfunction]
#[pyo3(signature = (save_at_exit=None, *, limit=audit::RECORDING_LIMIT))]
fn start_recording(save_at_exit: Option<PathBuf>, limit: usize) {
    audit::start_recording(limit, save_at_exit);
}

/// Ends the running recording, if there is one, without saving it.
#[pyfunction]
fn stop_recording() {
    audit::stop_recording();
}

#[pyfunction]
fn recording_json() -> Option<String> {
    audit::recording().map(|recording| recording.to_json())
}

/// Starts a profile, which times the queues that are made from now on.
#[pyfunction]
fn start_profile() {
    audit::start_profile();
}

/// Waits for commands, ends the profile, and returns whether there was a summary to print.
#[pyfunction]
fn end_profile() -> bool {
    audit::end_profile()
}

/// The latest profile as a trace for Perfetto.
#[pyfunction]
fn profile_trace() -> Option<String> {
    audit::profile().map(|profile| profile.to_trace())
}

/// Replaces a file in one step, so that it stays as it was if writing fails.
#[pyfunction]
fn save_file(path: &Bound<'_, PyAny>, contents: &[u8]) -> PyResult<()> {
    let (py, place) = (path.py(), path.extract::<PathBuf>()?);
    let Err(error) = py.detach(|| audit::save_file(place, contents)) else { return Ok(()) };
    let Some(code) = error.raw_os_error() else { return Err(error.into()) };
    // With these arguments Python picks the subclass, and names the file.
    let os = py.import("os")?;
    let (reason, name) =
        (os.call_method1("strerror", (code,))?, os.call_method1("fspath", (path,))?);
    Err(PyOSError::new_err((code, reason.unbind(), name.unbind())))
}

#[pyclass(name = "CommandTrace", module = "clkeep.audit", frozen)]
struct PyCommandTrace(Mutex<Option<CommandTrace>>);

#[pymethods]
impl PyCommandTrace {
    #[new]
    fn new(#[pyo3(from_py_with = ours)] queues: Vec<Bound<'_, PyQueue>>) -> PyResult<Self> {
        let queues = queues.iter().map(|queue| queue.get().handle().cloned());
        let trace = CommandTrace::start(&queues.collect::<PyResult<Vec<_>>>()?).raise()?;
        Ok(Self(Mutex::new(Some(trace))))
    }

    /// Waits for the queues, ends the trace and gives its JSON.
    fn finish(&self) -> PyResult<String> {
        let trace = self.0.lock().take();
        trace.ok_or_else(|| PyValueError::new_err("the trace has ended"))?.to_json().raise()
    }
}

pub(crate) fn register(parent: &Bound<'_, PyModule>) -> PyResult<()> {
    let module = &PyModule::new(parent.py(), "clkeep._native.audit")?;
    module.add_class::<PyCaching>()?;
    module.add_class::<PyCommandTrace>()?;
    module.add_class::<PyInstance>()?;
    module.add_class::<PySite>()?;
    module.add_class::<PySiteGroup>()?;
    module.add_class::<PySnapshot>()?;
    module.add_function(wrap_pyfunction!(end_profile, module)?)?;
    module.add_function(wrap_pyfunction!(get_mode, module)?)?;
    module.add_function(wrap_pyfunction!(label, module)?)?;
    module.add_function(wrap_pyfunction!(profile_trace, module)?)?;
    module.add_function(wrap_pyfunction!(recording_json, module)?)?;
    module.add_function(wrap_pyfunction!(save_file, module)?)?;
    module.add_function(wrap_pyfunction!(set_mode, module)?)?;
    module.add_function(wrap_pyfunction!(set_tracing, module)?)?;
    module.add_function(wrap_pyfunction!(sites::trace_python_outside, module)?)?;
    module.add_function(wrap_pyfunction!(start_profile, module)?)?;
    module.add_function(wrap_pyfunction!(start_recording, module)?)?;
    module.add_function(wrap_pyfunction!(stop_recording, module)?)?;
    module.add_function(wrap_pyfunction!(take_snapshot, module)?)?;
    parent.py().import("sys")?.getattr("modules")?.set_item(module.name()?, module)?;
    parent.add("audit", module)
}
