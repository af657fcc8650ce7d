//! Shows the collector the arrays behind a NumPy view, which NumPy itself does not.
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
    /// There are none if `object` is no view, or if NumPy has learnt to report them.
    pub(crate) fn of(object: &Bound<'_, PyAny>) -> Option<Self> {
        let array = object.cast::<PyUntypedArray>().ok()?.as_array_ptr();
        let class = PyUntypedArray::type_object_raw(object.py());
        // SAFETY: the array and its type are alive, and the slot exists.
        let is_hidden = unsafe {
            !(*array).fields.base.is_null()
                && ffi::PyType_GetSlot(class, ffi::Py_tp_traverse).is_null()
        };
        is_hidden.then(|| Self(class.expose_provenance()))
    }

    /// Reports each base that is reached only through the caller's `references` to `view`. One that
    /// is no array stays hidden, since it might free its bytes when it is cleared.
    ///
    /// # Safety
    /// `view` is the object that this was made of, and the caller reports that many references to it.
    pub(crate) unsafe fn visit(
        &self,
        view: &Py<PyAny>,
        references: isize,
        visit: &PyVisit<'_>,
    ) -> Result<(), PyTraverseError> {
        let class = std::ptr::with_exposed_provenance_mut(self.0);
        let (mut array, mut references) = (view.as_ptr(), references);
        // SAFETY: each `array` is a live array, which owns its base. No Python code runs, and `Py` is a
        // transparent non-null object pointer.
        unsafe {
            while ffi::Py_REFCNT(array) == references {
                let base = (*array.cast::<PyArrayObject>()).fields.base;
                if base.is_null() || ffi::PyObject_TypeCheck(base, class) == 0 {
                    break;
                }
                visit.call(&*(&raw const base).cast::<Py<PyAny>>())?;
                (array, references) = (base, 1);
            }
        }
        Ok(())
    }
}
