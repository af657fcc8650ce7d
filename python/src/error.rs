//! Turns the core's errors into the package's exceptions.

use clkeep::{Error, sys};
use pyo3::exceptions::{PyIndexError, PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

/// Converts a result of the core for `?` in a function that Python calls.
pub(crate) trait Raise<T> {
    fn raise(self) -> PyResult<T>;
}

impl<T> Raise<T> for clkeep::Result<T> {
    #[inline]
    fn raise(self) -> PyResult<T> {
        self.map_err(exception)
    }
}

/// The exception for an error. One that came from Python, such as an interrupt, is itself again.
#[cold]
pub(crate) fn exception(error: Error) -> PyErr {
    static ERRORS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let error = match error {
        Error::External(cause) => match cause.downcast::<PyErr>() {
            Ok(raised) => return *raised,
            Err(other) => Error::External(other),
        },
        Error::Index(text) => return PyIndexError::new_err(text),
        // It is both an `IndexError` and a `ValueError`.
        Error::Axis(text) => return numpy_exception("numpy.exceptions", "AxisError", text),
        Error::LinAlg(text) => return numpy_exception("numpy.linalg", "LinAlgError", text),
        Error::Type(text) => return PyTypeError::new_err(text),
        Error::Overflow(text) => return PyOverflowError::new_err(text),
        Error::Shape(text) | Error::Value(text) => return PyValueError::new_err(text),
        other => other,
    };
    let class = match error {
        _ if error.status() == sys::CL_MEM_OBJECT_ALLOCATION_FAILURE => "MemoryError",
        Error::Build { .. } | Error::Forked => "RuntimeError",
        _ if error.status() <= sys::CL_INVALID_VALUE => "LogicError",
        _ => "RuntimeError",
    };
    Python::attach(|py| {
        let errors =
            ERRORS.get_or_try_init(py, || py.import("clkeep._opencl.errors").map(Into::into));
        let arguments = (error.to_string(), error.call(), error.status());
        match errors.and_then(|errors| errors.bind(py).call_method1(class, arguments)) {
            Ok(instance) => PyErr::from_value(instance),
            Err(failure) => failure,
        }
    })
}

fn numpy_exception(module: &str, name: &str, text: String) -> PyErr {
    Python::attach(|py| {
        let instance = py.import(module).and_then(|it| it.getattr(name)?.call1((text,)));
        instance.map_or_else(|error| error, PyErr::from_value)
    })
}

/// The exception for arguments that must not reach the driver.
#[cold]
pub(crate) fn refusal(call: &'static str, status: i32, cause: impl Into<String>) -> PyErr {
    exception(Error::refused(call, status, cause))
}

/// Allocates, and if memory has run out, collects garbage and tries once more: unreachable cycles
/// may hold device memory.
#[inline]
pub(crate) fn collecting_if_full<T>(
    py: Python<'_>,
    allocate: impl Fn() -> clkeep::Result<T>,
) -> PyResult<T> {
    retrying_if_full(py, allocate)?.raise()
}

/// The same, for a caller that raises the error of `allocate` in its own way.
#[inline]
pub(crate) fn retrying_if_full<T>(
    py: Python<'_>,
    allocate: impl Fn() -> clkeep::Result<T>,
) -> PyResult<clkeep::Result<T>> {
    match allocate() {
        Err(Error::OutOfMemory { .. }) => {
            py.import("gc")?.call_method0("collect")?;
            Ok(allocate())
        }
        result => Ok(result),
    }
}
