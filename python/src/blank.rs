//! Instances that are made without `object.__new__`, which before Python 3.13 gives each a
//! dictionary that most never need.

use pyo3::prelude::*;
use pyo3::types::PyType;
use pyo3::{PyClass, ffi};

/// An instance of `class` whose Rust fields are all zero bytes.
///
/// # Safety
/// `class` is `T` or derives from it. The caller at once writes each field for which zeros are not
/// valid.
#[inline]
pub(crate) unsafe fn zeroed<'py, T: PyClass>(
    class: &Bound<'py, PyType>,
) -> PyResult<Bound<'py, T>> {
    // SAFETY: every class here has this allocator, which zeroes the object. That also leaves it
    // with no dictionary and no weak reference yet. The caller vouches for the rest.
    unsafe {
        let object = ffi::PyType_GenericAlloc(class.as_type_ptr(), 0);
        Ok(Bound::from_owned_ptr_or_err(class.py(), object)?.cast_into_unchecked())
    }
}
