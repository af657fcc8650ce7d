//! Shows the collector the objects behind a NumPy view, which NumPy itself does not.
//!
//! If a view has only one owner, that owner can report the view's reference to its `base`. The
//! free-threaded collector raises the counts of the garbage that it tracks, so there a view of a
//! subclass seems to have more owners, and its cycle stays.

use std::sync::atomic::{AtomicPtr, Ordering};

use numpy::npyffi::PyArrayObject;
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyType;
use pyo3::{PyTraverseError, PyVisit, ffi};

/// NumPy's array type, which is static. Null if this NumPy reports an array's base itself.
static HIDING_CLASS: AtomicPtr<ffi::PyTypeObject> = AtomicPtr::new(std::ptr::null_mut());

pub(crate) fn install(py: Python<'_>) -> PyResult<()> {
    let class = py.import("numpy")?.getattr("ndarray")?.cast::<PyType>()?.as_type_ptr();
    // SAFETY: the type is alive, and the slot exists.
    if unsafe { ffi::PyType_GetSlot(class, ffi::Py_tp_traverse) }.is_null() {
        HIDING_CLASS.store(class, Ordering::Relaxed);
    }
    Ok(())
}

/// The `base` of an array, whatever a subclass has made of that name.
pub(crate) fn base_of<'py>(array: &Bound<'py, PyUntypedArray>) -> Option<Bound<'py, PyAny>> {
    // SAFETY: the array is alive, and owns its base.
    unsafe { Bound::from_borrowed_ptr_or_opt(array.py(), (*array.as_array_ptr()).fields.base) }
}

/// Reports the caller's reference to `host`, and the base of each array that only it leads to.
///
/// # Safety
/// A base may free its bytes when it is cleared, so whoever still uses them has a reference of its
/// own to `host`, or has pinned their owner.
pub(crate) unsafe fn visit_with_bases(
    host: &Py<PyAny>,
    visit: &PyVisit<'_>,
) -> Result<(), PyTraverseError> {
    visit.call(host)?;
    let (class, mut object) = (HIDING_CLASS.load(Ordering::Relaxed), host.as_ptr());
    // SAFETY: each `object` is alive, and an array owns its base. No Python code runs, and an
    // optional `Py` is a transparent object pointer.
    unsafe {
        while !class.is_null()
            && !object.is_null()
            && ffi::Py_REFCNT(object) == 1
            && ffi::PyObject_TypeCheck(object, class) != 0
        {
            object = (*object.cast::<PyArrayObject>()).fields.base;
            visit.call(&*(&raw const object).cast::<Option<Py<PyAny>>>())?;
        }
    }
    Ok(())
}
