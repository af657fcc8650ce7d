//! `clkeep._native.selftest`: the core's self-test, with parts that are written in Python.

use std::ffi::OsString;

use clkeep::array::Scalar;
use clkeep::selftest::{Outcome, Part, Suite, Trial};
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyInt};

use crate::platform::PyDevice;
use crate::queue::PyQueue;

/// A part's queue on the device under test, and its line to the report.
#[pyclass(name = "Trial", module = "clkeep._native.selftest", frozen)]
struct PyTrial {
    trial: Trial,
    #[pyo3(get)]
    queue: Py<PyQueue>,
}

#[pymethods]
impl PyTrial {
    /// Start a case. The report blames it for whatever goes wrong until the next.
    fn case(&self, name: &str) {
        self.trial.case(name);
    }

    /// Note what the device cannot run, and why. That is no failure.
    fn leave_out(&self, what: &str) {
        self.trial.leave_out(what);
    }

    /// Mark the case as wrong at the first value that is not the expected one. Both are anything
    /// that NumPy takes for an array.
    #[pyo3(signature = (values, expected, tolerance = 0.0))]
    fn compare(
        &self,
        values: &Bound<'_, PyAny>,
        expected: &Bound<'_, PyAny>,
        tolerance: f64,
    ) -> PyResult<()> {
        self.trial.compare(&numbers(values)?, &numbers(expected)?, tolerance);
        Ok(())
    }
}

fn numbers(array: &Bound<'_, PyAny>) -> PyResult<Vec<Scalar>> {
    let list =
        array.py().import("numpy")?.call_method1("ravel", (array,))?.call_method0("tolist")?;
    let number = |item: Bound<'_, PyAny>| match item.cast::<PyComplex>() {
        Ok(complex) => Ok(Scalar::Complex(complex.real(), complex.imag())),
        Err(_) if item.is_instance_of::<PyInt>() => item.extract().map(Scalar::Int),
        Err(_) => item.extract().map(Scalar::Float),
    };
    list.try_iter()?.map(|item| number(item?)).collect()
}

fn run_part(py: Python<'_>, check: &Py<PyAny>, trial: &Trial) -> Outcome {
    let queue = Py::new(py, PyQueue::wrap(py, trial.queue().clone())?)?;
    if let Err(error) = check.call1(py, (PyTrial { trial: trial.clone(), queue },)) {
        let traceback = error.traceback(py).map(|traceback| traceback.format()).transpose()?;
        return Err(format!("{error}\n{}", traceback.unwrap_or_default()).into());
    }
    // Kernels that are cached on the context refer to it, and must not count as leaks.
    py.import("gc")?.call_method0("collect")?;
    Ok(())
}

/// Act as the command, and return its exit status. Each part's process is this interpreter with
/// `child_arguments`, which must lead it here again.
#[pyfunction]
#[pyo3(name = "main")]
fn run_command(
    py: Python<'_>,
    arguments: Vec<OsString>,
    child_arguments: Vec<OsString>,
    parts: Vec<(String, Py<PyAny>)>,
    choose_device: Py<PyAny>,
    versions: &str,
) -> PyResult<u8> {
    let mut suite = Suite::new()
        .with_command(py.import("sys")?.getattr("executable")?.extract()?, child_arguments)
        .with_fact("Python", versions)
        .with_device(move || {
            Python::attach(|py| {
                let device = choose_device.bind(py).call0();
                let device = device.map_err(|error| error.value(py).to_string())?;
                Ok(device.cast::<PyDevice>().map_err(PyErr::from)?.get().0.clone())
            })
        });
    for (name, check) in parts {
        let check = move |trial: &Trial| Python::attach(|py| run_part(py, &check, trial));
        suite = suite.with_part(Part::new(name, check));
    }
    Ok(suite.main(arguments))
}

pub(crate) fn register(parent: &Bound<'_, PyModule>) -> PyResult<()> {
    let module = &PyModule::new(parent.py(), "clkeep._native.selftest")?;
    module.add_class::<PyTrial>()?;
    module.add_function(wrap_pyfunction!(run_command, module)?)?;
    parent.py().import("sys")?.getattr("modules")?.set_item(module.name()?, module)?;
    parent.add("selftest", module)
}
