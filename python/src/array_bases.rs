//! Shows the collector the objects behind a NumPy view, which NumPy itself does not.
//!
//! If a view has only one owner, its reference to its `base` is as good as that owner's own. The
//! free-threaded collector raises the counts of the garbage that it tracks, so there a view of a
//! subclass seems to have more owners, and its cycle stays.

use numpy::npyffi::PyArrayObject;
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyTypeInfo, PyVisit, ffi};

/// NumPy's array type, which is static, by its address.
pub(crate) struct ArrayBases(usize);

impl ArrayBases {
    /// The `base` of an array, whatever a subclass has made of that name.
    pub(crate) fn first<'py>(object: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
        let array = object.cast::<PyUntypedArray>().ok()?.as_array_ptr();
        // SAFETY: the array is alive, and owns its base.
        unsafe { Bound::from_borrowed_ptr_or_opt(object.py(), (*array).fields.base) }
    }

    /// There are none if `object` is no view, or if NumPy has learnt to report them.
    pub(crate) fn of(object: &Bound<'_, PyAny>) -> Option<Self> {
        Self::first(object)?;
        let class = PyUntypedArray::type_object_raw(object.py());
        // SAFETY: the type is alive, and the slot exists.
        let is_hidden = unsafe { ffi::PyType_GetSlot(class, ffi::Py_tp_traverse).is_null() };
        is_hidden.then(|| Self(class.expose_provenance()))
    }

    /// Reports the base of each array that is reached only through the caller's reference to `view`.
    ///
    /// # Safety
    /// `view` is the object that this was made of. A base may free its bytes when it is cleared, so
    /// whoever still uses them has a reference of its own to `view`, or has pinned their owner.
    pub(crate) unsafe fn visit(
        &self,
        view: &Py<PyAny>,
        visit: &PyVisit<'_>,
    ) -> Result<(), PyTraverseError> {
        let (class, mut object) = (std::ptr::with_exposed_provenance_mut(self.0), view.as_ptr());
        // SAFETY: each `object` is alive, and an array owns its base. No Python code runs, and an
        // optional `Py` is a transparent object pointer.
        unsafe {
            while !object.is_null()
                && ffi::Py_REFCNT(object) == 1
                && ffi::PyObject_TypeCheck(object, class) != 0
            {
                object = (*object.cast::<PyArrayObject>()).fields.base;
                visit.call(&*(&raw const object).cast::<Option<Py<PyAny>>>())?;
            }
        }
        Ok(())
    }
}
