//! Host memory that Python owns, and Python views of memory that the driver owns.

use std::ffi::{c_int, c_void};

use clkeep::{Deletion, MemFlags, Memory};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit, ffi};

use crate::error::Raise;

/// An object's contiguous bytes. While this exists, they can be neither freed nor resized.
///
/// Dropping it takes the GIL, so it must not happen under a lock or on a thread of the driver's.
/// PyO3's own buffer type cannot be shown to the collector.
pub(crate) struct Export(Box<ffi::Py_buffer>);

// SAFETY: the description is never changed, and it is released with the GIL held.
unsafe impl Send for Export {}
// SAFETY: as for `Send`.
unsafe impl Sync for Export {}

impl Export {
    pub(crate) fn new(object: &Bound<'_, PyAny>, writable: bool) -> PyResult<Self> {
        if object.cast::<PyUntypedArray>().is_ok_and(|array| array.dtype().has_object()) {
            return Err(PyTypeError::new_err("an array of Python objects cannot go to a device"));
        }
        let flags = ffi::PyBUF_ANY_CONTIGUOUS | if writable { ffi::PyBUF_WRITABLE } else { 0 };
        let mut view = Box::new(ffi::Py_buffer::new());
        // SAFETY: the object is alive, and the description has an address that will not change.
        match unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), &mut *view, flags) } {
            0 => Ok(Self(view)),
            _ => Err(PyErr::fetch(object.py())),
        }
    }

    /// The `hostbuf` of a memory object with these flags.
    pub(crate) fn for_flags(object: &Bound<'_, PyAny>, flags: MemFlags) -> PyResult<Self> {
        Self::new(
            object,
            flags.contains(MemFlags::USE_HOST_PTR) && !flags.contains(MemFlags::READ_ONLY),
        )
    }

    pub(crate) fn as_slice_ptr(&self) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(self.as_ptr().cast(), self.len())
    }

    pub(crate) fn as_ptr(&self) -> *mut c_void {
        self.0.buf
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len as usize
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.0.readonly != 0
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
    fn exporter(&self) -> &Option<Py<PyAny>> {
        // SAFETY: `Py` is a transparent non-null object pointer, so this has the field's layout.
        unsafe { &*(&raw const self.0.obj).cast() }
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        // SAFETY: the export is released once, with the GIL. If Python is gone, so is the memory's owner.
        Python::try_attach(|_| unsafe { ffi::PyBuffer_Release(&mut *self.0) });
    }
}

/// The host memory that a buffer lives in, or that is wrapped as SVM.
///
/// The wrappers of that memory share this object, and it alone reports the export to the collector,
/// so a cycle through the host object can be collected. Each command keeps a reference that the
/// collector does not see, so memory in use is never cleared.
#[pyclass(module = "clkeep", frozen)]
pub(crate) struct HostMemory {
    /// `None` only while being dropped.
    export: Option<Export>,
    deletion: Option<Deletion>,
    /// Whether the collector may be shown the export.
    is_reported: bool,
}

/// Whether an exporter's bytes outlast its being cleared as garbage. A `ctypes` array frees them
/// then, and a `memoryview` crashes later, whatever exports there are.
fn survives_clearing(exporter: &Bound<'_, PyAny>) -> bool {
    // SAFETY: the slot exists, and is read from a type.
    let has = |class: &Bound<'_, PyAny>, slot| unsafe {
        !ffi::PyType_GetSlot(class.as_ptr().cast(), slot).is_null()
    };
    let provider = exporter.get_type().mro().iter().rfind(|class| has(class, ffi::Py_bf_getbuffer));
    provider.is_some_and(|class| !has(&class, ffi::Py_tp_clear))
}

impl HostMemory {
    pub(crate) fn new(export: Export) -> Self {
        let exporter = export.exporter().as_ref();
        let is_reported =
            Python::attach(|py| exporter.is_some_and(|it| survives_clearing(it.bind(py))));
        Self { export: Some(export), deletion: None, is_reported }
    }

    pub(crate) fn export(&self) -> &Export {
        self.export.as_ref().expect("the export is there until the drop")
    }

    pub(crate) fn object(&self, py: Python<'_>) -> Option<Py<PyAny>> {
        self.export().exporter().as_ref().map(|object| object.clone_ref(py))
    }

    /// The host memory of a new memory object, if it lives there. The bytes then outlive this
    /// object, until the driver has deleted that one.
    pub(crate) fn under(
        py: Python<'_>,
        memory: &Memory,
        export: Option<Export>,
        flags: MemFlags,
    ) -> PyResult<Option<Py<Self>>> {
        let Some(export) = export.filter(|_| flags.contains(MemFlags::USE_HOST_PTR)) else {
            return Ok(None);
        };
        let mut host = Self::new(export);
        host.deletion = Some(memory.deletion().raise()?);
        Py::new(py, host).map(Some)
    }
}

#[pymethods]
impl HostMemory {
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(
            self.export
                .as_ref()
                .filter(|_| self.is_reported)
                .and_then(|export| export.exporter().as_ref()),
        )
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Some(deletion) = &self.deletion {
            deletion.keep(self.export.take());
        }
    }
}

/// Answers a buffer request with `len` writable bytes, which `owner` keeps valid.
///
/// # Safety
/// `view` and `flags` are those of `__getbuffer__`.
pub(crate) unsafe fn expose(
    owner: &Bound<'_, PyAny>,
    view: *mut ffi::Py_buffer,
    flags: c_int,
    (start, len): (*mut c_void, usize),
) -> PyResult<()> {
    let start = if start.is_null() { std::ptr::dangling_mut::<u128>().cast() } else { start };
    // SAFETY: the caller's promise. The view takes a reference to `owner`.
    match unsafe { ffi::PyBuffer_FillInfo(view, owner.as_ptr(), start, len as isize, 0, flags) } {
        0 => Ok(()),
        _ => Err(PyErr::fetch(owner.py())),
    }
}
