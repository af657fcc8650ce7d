//! Host memory that device memory lives in, and how the collector gets to see it.

use std::sync::Arc;

use clkeep::{Deletion, MemFlags, Memory};
use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMemoryView};
use pyo3::{PyTraverseError, PyVisit};

use crate::array_bases::{base_of, visit_with_bases};
use crate::error::Raise;
use crate::export::Export;
use crate::pin::Pin;

/// The host memory that a buffer lives in, or that is wrapped as SVM.
///
/// The wrappers of that memory share this object, and it alone reports the export to the collector,
/// so a cycle through the host object can be collected. Each command keeps a reference that the
/// collector does not see, so memory in use is never cleared.
#[pyclass(module = "clkeep", frozen)]
pub(crate) struct HostMemory {
    /// `None` only while being dropped.
    pin: Option<Arc<Pin>>,
    /// What the user gave. If that only shows another object's bytes, the other one is pinned.
    object: Option<Py<PyAny>>,
    deletion: Option<Deletion>,
}

impl HostMemory {
    pub(crate) fn new(py: Python<'_>, mut export: Export) -> Self {
        let object = export.exporter().as_ref().map(|object| object.clone_ref(py));
        while let Some(lender) = export.exporter().as_ref().and_then(|it| lender_of(it.bind(py)))
            && let Some(same_bytes) = export.reexport_from(&lender)
        {
            export = same_bytes;
        }
        Self { pin: Some(Pin::new(py, export)), object, deletion: None }
    }

    pub(crate) fn export(&self) -> &Export {
        &self.pin.as_ref().expect("the export is there until the drop").export
    }

    pub(crate) fn object(&self, py: Python<'_>) -> Option<Py<PyAny>> {
        self.object.as_ref().map(|object| object.clone_ref(py))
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
        if export.is_read_only() {
            memory.set_read_only();
        }
        let mut host = Self::new(py, export);
        host.deletion = Some(memory.deletion().raise()?);
        Py::new(py, host).map(Some)
    }
}

#[pymethods]
impl HostMemory {
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        if let Some(object) = &self.object {
            // SAFETY: the pin holds `object`, or the owner of its bytes.
            unsafe { visit_with_bases(object, &visit) }?;
        }
        visit.call(self.pin.as_ref().and_then(|pin| pin.reported()))
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Some(deletion) = &self.deletion {
            // The user's object is kept too, since its finaliser may free the bytes that it shows.
            deletion.keep((self.object.take(), self.pin.take()));
        }
    }
}

/// The object that a `memoryview`, NumPy array or `ctypes` value may have its bytes from.
fn lender_of<'py>(view: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
    if view.is_instance_of::<PyMemoryView>() {
        return view.getattr("obj").ok();
    } else if let Ok(array) = view.cast::<PyUntypedArray>() {
        return base_of(array);
    }
    let owns_its_bytes = view.getattr("_b_needsfree_").ok()?.is_truthy().ok()?;
    let whole = view.getattr("_b_base_").ok().filter(|_| !owns_its_bytes)?;
    if !whole.is_none() {
        return Some(whole);
    }
    // This is where `from_buffer` keeps a `memoryview` of its argument.
    let kept = view.getattr("_objects").ok()?;
    let values = kept
        .cast::<PyDict>()
        .map_or_else(|_| vec![kept.clone()], |all| all.values().iter().collect());
    values.into_iter().find(PyAnyMethods::is_instance_of::<PyMemoryView>)
}
