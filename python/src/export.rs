//! The buffer protocol, both ways.

use std::ffi::{c_int, c_void};

use clkeep::MemFlags;
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;

use crate::wrapper::explain;

/// An object's contiguous bytes. While this exists, they can be neither freed nor resized.
///
/// Dropping it takes the GIL, so it must not happen under a lock or on a thread of the driver's.
/// PyO3's own buffer type cannot be shown to the collector.
pub(crate) struct Export {
    view: Box<ffi::Py_buffer>,
    /// All of the view, or a part of it.
    bytes: *mut [u8],
}

// SAFETY: the description is never changed, and it is released with the GIL held.
unsafe impl Send for Export {}
// SAFETY: as for `Send`.
unsafe impl Sync for Export {}

impl Export {
    pub(crate) fn new(object: &Bound<'_, PyAny>, writable: bool) -> PyResult<Self> {
        if object.cast::<PyUntypedArray>().is_ok_and(|array| array.dtype().has_object()) {
            return Err(PyTypeError::new_err("an array of Python objects cannot go to a device"));
        }
        if !writable {
            crate::array::refuse_hidden_values(object)?;
        }
        let flags = ffi::PyBUF_ANY_CONTIGUOUS | if writable { ffi::PyBUF_WRITABLE } else { 0 };
        let mut view = Box::new(ffi::Py_buffer::new());
        // SAFETY: the object is alive, and the description has an address that will not change.
        match unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), &mut *view, flags) } {
            0 => Ok(Self {
                bytes: std::ptr::slice_from_raw_parts_mut(view.buf.cast(), view.len as usize),
                view,
            }),
            _ => Err(explain(object, PyErr::fetch(object.py()))),
        }
    }

    /// The `hostbuf` of a memory object with these flags.
    pub(crate) fn for_flags(object: &Bound<'_, PyAny>, flags: MemFlags) -> PyResult<Self> {
        crate::array::refuse_hidden_values(object)?;
        Self::new(
            object,
            flags.contains(MemFlags::USE_HOST_PTR) && !flags.contains(MemFlags::READ_ONLY),
        )
    }

    pub(crate) fn as_slice_ptr(&self) -> *mut [u8] {
        self.bytes
    }

    pub(crate) fn as_ptr(&self) -> *mut c_void {
        self.bytes.cast()
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.view.readonly != 0
    }

    /// An export of the same bytes from `owner`, if they lie within its buffer.
    pub(crate) fn reexport_from(&self, owner: &Bound<'_, PyAny>) -> Option<Self> {
        let mut whole = Self::new(owner, !self.is_read_only()).ok()?;
        let start = self.as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
        let fits = start + self.len() <= whole.len();
        whole.bytes = self.bytes;
        fits.then_some(whole)
    }

    /// A copy of the bytes.
    pub(crate) fn to_bytes<B: for<'a> From<&'a [u8]>>(&self) -> B {
        match self.len() {
            0 => B::from(&[]),
            // SAFETY: the export holds `len` readable bytes.
            len => B::from(unsafe { std::slice::from_raw_parts(self.as_ptr().cast(), len) }),
        }
    }

    /// The reference that the export holds.
    pub(crate) fn exporter(&self) -> &Option<Py<PyAny>> {
        // SAFETY: `Py` is a transparent non-null object pointer, so this has the field's layout.
        unsafe { &*(&raw const self.view.obj).cast() }
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        // SAFETY: the export is released once, with the GIL. If Python is gone, so is the memory's
        // owner.
        Python::try_attach(|_| unsafe { ffi::PyBuffer_Release(&mut *self.view) });
    }
}

/// Answers a buffer request with `len` bytes, which `owner` keeps valid.
///
/// # Safety
/// `view` and `flags` are those of `__getbuffer__`.
pub(crate) unsafe fn expose(
    owner: &Bound<'_, PyAny>,
    view: *mut ffi::Py_buffer,
    flags: c_int,
    (start, len): (*mut c_void, usize),
    is_read_only: bool,
) -> PyResult<()> {
    let start = if start.is_null() { std::ptr::dangling_mut::<u128>().cast() } else { start };
    // SAFETY: the caller's promise. The view takes a reference to `owner`.
    match unsafe {
        ffi::PyBuffer_FillInfo(
            view,
            owner.as_ptr(),
            start,
            len as isize,
            is_read_only.into(),
            flags,
        )
    } {
        0 => Ok(()),
        _ => Err(PyErr::fetch(owner.py())),
    }
}
