//! Tells objects of the real PyOpenCL from clkeep's, whose classes have the same names.
//!
//! Nothing here runs until an argument has turned out not to be clkeep's.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::True;
use pyo3::{PyClass, intern};

/// Raises if `object` is PyOpenCL's, or of a class that derives from one of its classes.
#[cold]
#[pyfunction]
pub(crate) fn refuse_pyopencls(object: &Bound<'_, PyAny>) -> PyResult<()> {
    for class in object.get_type().mro() {
        let module = class.getattr_opt(intern!(object.py(), "__module__"))?;
        let module = module.map(|name| name.to_string()).unwrap_or_default();
        if module.split('.').next() == Some("pyopencl") {
            return Err(PyTypeError::new_err(format!(
                "this {} belongs to PyOpenCL, and clkeep cannot use it. To put the whole program on \
                 clkeep, libraries too, start it with `python -m clkeep run`, or call \
                 `clkeep.install_as_pyopencl()` before anything imports pyopencl",
                object.get_type().name()?
            )));
        }
    }
    Ok(())
}

/// What to raise about `object`: `error`, unless the cause is that it is PyOpenCL's.
#[cold]
pub(crate) fn explain(object: &Bound<'_, PyAny>, error: impl Into<PyErr>) -> PyErr {
    refuse_pyopencls(object).err().unwrap_or_else(|| error.into())
}

/// Extracts an argument as PyO3 would. It is meant for `#[pyo3(from_py_with = ours)]`.
#[inline]
pub(crate) fn ours<'a, 'py, T: Ours<'a, 'py, Form>, Form>(
    object: &'a Bound<'py, PyAny>,
) -> PyResult<T> {
    T::extract(object)
}

/// The forms in which a function takes clkeep's objects. `Form` only keeps the implementations
/// for `&T` and for `&Bound` from overlapping.
pub(crate) trait Ours<'a, 'py, Form = ()>: Sized {
    fn extract(object: &'a Bound<'py, PyAny>) -> PyResult<Self>;
}

impl<'a, 'py, T: PyClass> Ours<'a, 'py> for &'a Bound<'py, T> {
    #[inline]
    fn extract(object: &'a Bound<'py, PyAny>) -> PyResult<Self> {
        object.cast().map_err(|error| explain(object, error))
    }
}

impl<'a, 'py, T: PyClass<Frozen = True> + Sync> Ours<'a, 'py, T> for &'a T {
    #[inline]
    fn extract(object: &'a Bound<'py, PyAny>) -> PyResult<Self> {
        ours::<&Bound<'py, T>, _>(object).map(Bound::get)
    }
}

impl<'py, T: PyClass> Ours<'_, 'py> for Bound<'py, T> {
    #[inline]
    fn extract(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        ours::<&Self, _>(object).cloned()
    }
}

impl<'py, T: PyClass> Ours<'_, 'py> for Py<T> {
    #[inline]
    fn extract(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        ours(object).map(Bound::unbind)
    }
}

impl<'a, 'py, T: Ours<'a, 'py, Form>, Form> Ours<'a, 'py, Form> for Option<T> {
    #[inline]
    fn extract(object: &'a Bound<'py, PyAny>) -> PyResult<Self> {
        if object.is_none() { Ok(None) } else { ours(object).map(Some) }
    }
}

impl<'py, T: PyClass> Ours<'_, 'py> for Vec<Bound<'py, T>> {
    fn extract(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        object.extract().or_else(|error| {
            refuse_pyopencls(object)?;
            let items: Vec<Bound<'py, PyAny>> = object.extract().unwrap_or_default();
            items.iter().try_for_each(refuse_pyopencls)?;
            Err(error)
        })
    }
}
