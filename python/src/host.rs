//! Host memory that device memory lives in, and how the collector gets to see it.

use std::sync::Arc;

use clkeep::{Deletion, MemFlags, Memory};
use pyo3::prelude::*;
use pyo3::types::PyMemoryView;
use pyo3::{PyTraverseError, PyVisit};

use crate::array_bases::ArrayBases;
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
    /// What the user gave, which for a `memoryview` is not what is pinned.
    object: Option<Py<PyAny>>,
    /// Those of what is pinned.
    bases: Option<ArrayBases>,
    deletion: Option<Deletion>,
}

impl HostMemory {
    pub(crate) fn new(py: Python<'_>, export: Export) -> Self {
        let object = export.exporter().as_ref().map(|object| object.clone_ref(py));
        let view = object.as_ref().and_then(|object| object.cast_bound::<PyMemoryView>(py).ok());
        let export =
            view.and_then(|view| export.again_from(&view.getattr("obj").ok()?)).unwrap_or(export);
        let bases = export.exporter().as_ref().and_then(|pinned| ArrayBases::of(pinned.bind(py)));
        Self { pin: Some(Pin::new(py, export)), object, bases, deletion: None }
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
        let mut host = Self::new(py, export);
        host.deletion = Some(memory.deletion().raise()?);
        Py::new(py, host).map(Some)
    }
}

#[pymethods]
impl HostMemory {
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.object)?;
        let pinned = self.pin.as_ref().and_then(|pin| pin.reported());
        if let (Some(bases), Some(pinned)) = (&self.bases, pinned) {
            let is_object = self.object.as_ref().is_some_and(|object| object.is(pinned));
            // SAFETY: the bases are those of `pinned`, and these are the references reported here.
            unsafe { bases.visit(pinned, 1 + isize::from(is_object), &visit) }?;
        }
        visit.call(pinned)
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Some(deletion) = &self.deletion {
            deletion.keep(self.pin.take());
        }
    }
}
