//! The native half of `clkeep.check`, as the submodule `_native.check`.

use clkeep::Memory;
use clkeep::array::Order;
use clkeep::check::{self, Finding, Views};
use pyo3::prelude::*;

use crate::array::ArrayBase;
use crate::memory::{PyMemory, wrap_memory};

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

/// Tells the checks which bytes the views among a kernel's arguments stand for.
#[cold]
pub(crate) fn views_among<'py>(
    arguments: impl Iterator<Item = (usize, Bound<'py, PyAny>)>,
) -> Views {
    let view = |(index, object): (usize, Bound<'py, PyAny>)| match object.cast() {
        Ok(array) => Some((index, ArrayBase::place(array).ok()?.byte_span())),
        Err(_) => Some((index, 0..mark_of(&object)?.1)),
    };
    check::viewing(arguments.filter_map(view).collect())
}

/// The attribute of what [`data_of`] makes: the memory's usual object, and the bytes of the view.
const MARK: &str = "_view";

fn mark_of(object: &Bound<'_, PyAny>) -> Option<(Py<PyAny>, usize)> {
    object.cast::<PyMemory>().ok()?.getattr_opt(MARK).ok()??.extract().ok()
}

/// `array.data`, given the object of its memory. If the array fills only the start of that, this is
/// a second, equal object, from which a launch learns where the array ends.
#[cold]
pub(crate) fn data_of(array: &Bound<'_, ArrayBase>, whole: Py<PyAny>) -> PyResult<Py<PyAny>> {
    let (py, Ok(place)) = (array.py(), ArrayBase::place(array)) else { return Ok(whole) };
    let (bytes, is_dense) = (place.byte_span(), |order| place.layout().is_dense(order));
    // A kernel may well use the padding of rows, that of the last one too.
    if bytes.is_empty()
        || bytes.end >= place.memory().size()
        || !(is_dense(Order::C) || is_dense(Order::F))
    {
        return Ok(whole);
    }
    let second = wrap_memory(py, place.memory().clone())?;
    // It must serve in all that the usual object does.
    let usual = whole.bind(py);
    if !usual.get_type().is(second.bind(py).get_type())
        || usual.cast::<PyMemory>()?.get().host(py).is_some()
    {
        return Ok(whole);
    }
    second.setattr(py, MARK, (whole, bytes.end))?;
    Ok(second)
}

/// The usual object of some memory, if `object` comes from [`data_of`]. Otherwise that itself.
#[cold]
pub(crate) fn whole_of(object: &Bound<'_, PyAny>) -> Py<PyAny> {
    mark_of(object).map_or_else(|| object.clone().unbind(), |(whole, _)| whole)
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
