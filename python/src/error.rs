//! Turns the core's errors into the package's exceptions.

use clkeep::{Error, sys};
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

/// The exception for arguments that must not reach the driver.
#[cold]
pub(crate) fn refusal(call: &'static str, status: i32, cause: impl Into<String>) -> PyErr {
    exception(Error::refused(call, status, cause))
}

/// An error that may say that memory has run out.
pub(crate) trait MayBeFull {
    fn is_full(&self) -> bool;
}

impl MayBeFull for Error {
    fn is_full(&self) -> bool {
        matches!(self, Error::OutOfMemory { .. })
    }
}

impl MayBeFull for clkeep::array::Error {
    fn is_full(&self) -> bool {
        matches!(self, Self::Core(error) if error.is_full())
    }
}

/// Allocates, and if memory has run out, collects garbage and tries once more: unreachable cycles
/// may hold device memory.
#[inline]
pub(crate) fn collecting_if_full<T, E: MayBeFull>(
    py: Python<'_>,
    allocate: impl Fn() -> Result<T, E>,
) -> PyResult<T>
where
    Result<T, E>: Raise<T>,
{
    match allocate() {
        Err(error) if error.is_full() => {
            py.import("gc")?.call_method0("collect")?;
            allocate().raise()
        }
        result => result.raise(),
    }
}
