//! The native half of `clkeep.check`, as the submodule `_native.check`.

use clkeep::Memory;
use clkeep::check::{self, Finding, Views};
use pyo3::prelude::*;

use crate::array::ArrayBase;
use crate::memory::PyMemory;

/// One fault that the checks have found. `str` gives its report.
#[pyclass(name = "Finding", module = "clkeep.check", frozen)]
struct PyFinding(Finding);

#[pymethods]
impl PyFinding {
    /// "BeforeStart", "PastEnd", "ReadOnly", "NeverWritten", "Race" or "Failed".
    #[getter]
    fn fault(&self) -> String {
        format!("{:?}", self.0.fault)
    }

    /// How often it has happened.
    #[getter]
    fn count(&self) -> u64 {
        self.0.count
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<clkeep.check.Finding: {}>", self.0)
    }
}

/// Turns the checks on for the rest of the process. Memory from before is not checked.
#[pyfunction]
fn enable() {
    check::enable();
}

/// Whether the checks are on.
#[pyfunction]
fn is_enabled() -> bool {
    check::is_enabled()
}

/// Gives the findings so far, and forgets them: they no longer fail the program.
#[pyfunction]
fn take_findings() -> Vec<PyFinding> {
    check::take_findings().into_iter().map(PyFinding).collect()
}

/// Lets an array, a buffer or SVM be downloaded though nothing has written it.
#[pyfunction]
fn allow_unwritten(memory: &Bound<'_, PyAny>) -> PyResult<()> {
    match memory.cast::<ArrayBase>() {
        Ok(array) => ArrayBase::place(array)?.memory().allow_unwritten(),
        Err(_) => memory.cast::<PyMemory>()?.get().peek().iter().for_each(Memory::allow_unwritten),
    }
    Ok(())
}

/// Tells the checks, if they are on, which bytes the arrays among a kernel's arguments stand for.
#[inline]
pub(crate) fn views_among<'py>(
    arguments: impl Iterator<Item = (usize, Bound<'py, PyAny>)>,
) -> Option<Views> {
    let view = |(index, object): (usize, Bound<'py, PyAny>)| {
        Some((index, ArrayBase::place(object.cast().ok()?).ok()?.byte_span()))
    };
    check::is_enabled().then(|| check::viewing(arguments.filter_map(view).collect()))
}

pub(crate) fn register(parent: &Bound<'_, PyModule>) -> PyResult<()> {
    let module = &PyModule::new(parent.py(), "clkeep._native.check")?;
    module.add_class::<PyFinding>()?;
    module.add_function(wrap_pyfunction!(allow_unwritten, module)?)?;
    module.add_function(wrap_pyfunction!(enable, module)?)?;
    module.add_function(wrap_pyfunction!(is_enabled, module)?)?;
    module.add_function(wrap_pyfunction!(take_findings, module)?)?;
    parent.py().import("sys")?.getattr("modules")?.set_item(module.name()?, module)?;
    parent.add("check", module)
}
