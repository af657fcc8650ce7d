//! Shows an export to the collector, but never lets it free the exported bytes.
//!
//! A `ctypes` array frees its bytes when it is cleared as garbage, whatever exports there are. So
//! when one turns out to be garbage, it is hidden from the collector, and counts as revived.
//! Finalisers then run on intact objects. If a later collection finds it garbage again, its
//! attributes are part of the cycle, and it loses them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use clkeep::sync::{GlobalMutex, Mutex};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyString, PyWeakrefReference};

use crate::export::Export;

/// An export of host memory, and whether the collector may see its exporter.
pub(crate) struct Pin {
    pub(crate) export: Export,
    is_reported: AtomicBool,
    /// A weak reference to the exporter, whose callback tells that it is garbage. It is never shown
    /// to the collector, which skips the callback of a weak reference that is garbage itself.
    watch: Mutex<Option<Py<PyWeakrefReference>>>,
}

/// The pins that the running collection has hidden.
static HIDDEN: GlobalMutex<Vec<Weak<Pin>>> = GlobalMutex::new(Vec::new());

impl Pin {
    pub(crate) fn new(py: Python<'_>, export: Export) -> Arc<Self> {
        let is_safe = export.exporter().as_ref().is_some_and(|it| survives_clearing(it.bind(py)));
        let pin = Arc::new(Self { export, is_reported: is_safe.into(), watch: Mutex::default() });
        if !is_safe {
            pin.report_until_garbage(py, false);
        }
        pin
    }

    /// The exporter, if the collector may see it.
    pub(crate) fn reported(&self) -> Option<&Py<PyAny>> {
        self.export.exporter().as_ref().filter(|_| self.is_reported.load(Ordering::Relaxed))
    }

    /// An exporter that has no weak references stays hidden.
    fn report_until_garbage(self: &Arc<Self>, py: Python<'_>, is_finalised: bool) {
        let Some(exporter) = self.export.exporter() else { return };
        let pin = Arc::downgrade(self);
        let hide = PyCFunction::new_closure(py, None, None, move |arguments, _| {
            pin.upgrade().map_or(Ok(()), |pin| pin.hide(arguments.py(), is_finalised))
        });
        if let Ok(watch) = hide.and_then(|it| PyWeakrefReference::new_with(exporter.bind(py), it)) {
            let _spent = self.watch.lock().replace(watch.unbind());
            self.is_reported.store(true, Ordering::Relaxed);
        }
    }

    fn hide(self: &Arc<Self>, py: Python<'_>, is_finalised: bool) -> PyResult<()> {
        static IS_HOOKED: AtomicBool = AtomicBool::new(false);
        self.is_reported.store(false, Ordering::Relaxed);
        if let Some(exporter) = self.export.exporter().as_ref().filter(|_| is_finalised) {
            return remove_attributes(exporter.bind(py));
        }
        HIDDEN.lock().push(Arc::downgrade(self));
        // SAFETY: this reads a flag. While Python ends, it imports nothing and calls no hook.
        if unsafe { ffi::Py_IsInitialized() } != 0 && !IS_HOOKED.swap(true, Ordering::Relaxed) {
            let hook = wrap_pyfunction!(report_hidden_pins, py)?;
            py.import("gc")?.getattr("callbacks")?.call_method1("append", (hook,))?;
        }
        Ok(())
    }
}

fn remove_attributes(object: &Bound<'_, PyAny>) -> PyResult<()> {
    let py = object.py();
    // One that has only slots refuses this.
    _ = object.setattr("__dict__", PyDict::new(py));
    // The state is a pair only if some slot is set.
    let state = py.get_type::<PyAny>().call_method1("__getstate__", (object,))?;
    let slots = state.extract::<(Bound<'_, PyAny>, Bound<'_, PyDict>)>();
    slots
        .iter()
        .flat_map(|(_, slots)| slots.keys())
        .try_for_each(|name| object.delattr(name.cast::<PyString>()?))
}

/// Runs before and after each collection.
#[pyfunction]
fn report_hidden_pins(py: Python<'_>, _phase: &str, _info: &Bound<'_, PyAny>) {
    let hidden = std::mem::take(&mut *HIDDEN.lock());
    hidden.iter().filter_map(Weak::upgrade).for_each(|pin| pin.report_until_garbage(py, true));
}

/// Whether an exporter's bytes stay valid after the collector has cleared it. A `memoryview` that is
/// cleared while exported crashes later.
fn survives_clearing(exporter: &Bound<'_, PyAny>) -> bool {
    // SAFETY: the slot exists, and is read from a type.
    let has = |class: &Bound<'_, PyAny>, slot| unsafe {
        !ffi::PyType_GetSlot(class.as_ptr().cast(), slot).is_null()
    };
    let provider = exporter.get_type().mro().iter().rfind(|class| has(class, ffi::Py_bf_getbuffer));
    provider.is_some_and(|class| !has(&class, ffi::Py_tp_clear))
}
