//! Host memory that device memory lives in, and how the collector gets to see it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clkeep::{Deletion, MemFlags, Memory};
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyMemoryView, PyWeakrefReference};
use pyo3::{PyTraverseError, PyVisit, ffi};

use crate::error::Raise;
use crate::export::Export;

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
    deletion: Option<Deletion>,
    /// Never shown to the collector, which would not call back a reference that is garbage itself.
    _watch: Option<Py<PyWeakrefReference>>,
}

struct Pin {
    export: Export,
    /// Whether the collector may be shown the export.
    is_reported: AtomicBool,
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

/// Steps in when an exporter that must not be cleared turns out to be garbage. Once it is hidden
/// from the collector it counts as revived, and emptying its attributes breaks the cycle instead.
fn watch(exporter: &Bound<'_, PyAny>, pin: &Arc<Pin>) -> PyResult<Py<PyWeakrefReference>> {
    let pin = Arc::downgrade(pin);
    let rescue = PyCFunction::new_closure(exporter.py(), None, None, move |arguments, _| {
        let Some(pin) = pin.upgrade() else { return };
        pin.is_reported.store(false, Ordering::Relaxed);
        let exporter = pin.export.exporter().as_ref().map(|it| it.bind(arguments.py()));
        if let Some(attributes) = exporter.and_then(|it| it.getattr("__dict__").ok()) {
            _ = attributes.call_method0("clear");
        }
    })?;
    PyWeakrefReference::new_with(exporter, rescue).map(Bound::unbind)
}

impl HostMemory {
    pub(crate) fn new(py: Python<'_>, export: Export) -> Self {
        let object = export.exporter().as_ref().map(|object| object.clone_ref(py));
        let view = object.as_ref().and_then(|object| object.cast_bound::<PyMemoryView>(py).ok());
        let export =
            view.and_then(|view| export.again_from(&view.getattr("obj").ok()?)).unwrap_or(export);
        let pin = Arc::new(Pin { export, is_reported: false.into() });
        let mut _watch = None;
        if let Some(exporter) = pin.export.exporter().as_ref().map(|it| it.bind(py)) {
            let survives = survives_clearing(exporter);
            _watch = (!survives).then(|| watch(exporter, &pin).ok()).flatten();
            pin.is_reported.store(survives || _watch.is_some(), Ordering::Relaxed);
        }
        Self { pin: Some(pin), object, deletion: None, _watch }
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
        let pin = self.pin.as_ref().filter(|pin| pin.is_reported.load(Ordering::Relaxed));
        visit.call(pin.and_then(|pin| pin.export.exporter().as_ref()))
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Some(deletion) = &self.deletion {
            deletion.keep(self.pin.take());
        }
    }
}
