//! `MemoryMap`: mapped device memory as a Python buffer.

use std::ffi::c_int;

use clkeep::sync::Mutex;
use clkeep::{MapFlags, Mapping, sys};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit, ffi};

use crate::error::{Raise, refusal};
use crate::event::{PyEvent, WaitFor, wait_list};
use crate::export::expose;
use crate::memory::{Held, PyMemory};
use crate::queue::PyQueue;
use crate::wrapper::ours;
use crate::wrapper::raw;

/// Mapped memory, unmapped by `release()`, at the end of a `with` block, or when dropped.
///
/// Arrays over it keep it, and it keeps the memory, even after it is released.
#[pyclass(name = "MemoryMap", module = "clkeep", frozen, weakref, dict)]
pub(crate) struct PyMemoryMap {
    mapping: Mutex<Option<Mapping>>,
    address: usize,
    size: usize,
    held: Held,
}

impl PyMemoryMap {
    /// The map and its event, once that has ended if `is_blocking`.
    pub(crate) fn wrap(
        mapping: Mapping,
        held: Held,
        is_blocking: bool,
    ) -> PyResult<(Self, PyEvent)> {
        let event = mapping.event().clone();
        if is_blocking {
            event.wait().raise()?;
        }
        let (address, size) = (mapping.as_ptr().expose_provenance(), mapping.size());
        Ok((Self { mapping: Mutex::new(Some(mapping)), address, size, held }, PyEvent::wrap(event)))
    }
}

#[pymethods]
impl PyMemoryMap {
    #[getter]
    fn _id(&self) -> u64 {
        self.mapping.lock().as_ref().map_or(self.held.memory.id(), Mapping::id)
    }

    /// Unmaps the memory, by default on the queue that mapped it. Arrays over it must not be used
    /// after this.
    #[pyo3(signature = (queue=None, wait_for=None))]
    fn release(
        &self,
        py: Python<'_>,
        #[pyo3(from_py_with = ours)] queue: Option<&PyQueue>,
        wait_for: WaitFor<'_, '_>,
    ) -> PyResult<PyEvent> {
        let (waits, queue) = (wait_list(wait_for)?, queue.map(PyQueue::handle).transpose()?);
        let taken = self.mapping.lock().take();
        let Some(mut mapping) = taken else {
            return Err(refusal(
                "MemoryMap.release",
                sys::CL_INVALID_VALUE,
                "it is already released",
            ));
        };
        let queue = queue.unwrap_or(mapping.queue()).clone();
        // SAFETY: as in PyOpenCL, ordering across queues is up to the user's wait lists.
        let command = unsafe { queue.command().unordered() }.after(&waits);
        let unmapped = self.held.pinned(py, command).unmap(&mut mapping);
        if unmapped.is_err() {
            *self.mapping.lock() = Some(mapping);
        }
        unmapped.raise().map(PyEvent::wrap)
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, py: Python<'_>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        let is_mapped = self.mapping.lock().is_some();
        if is_mapped { self.release(py, None, None).map(drop) } else { Ok(()) }
    }

    unsafe fn __getbuffer__(
        this: &Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let Self { address, size, .. } = *this.get();
        let is_read_only = this.get().held.memory.is_read_only();
        // SAFETY: Python passes its own arguments, and this object keeps the memory.
        unsafe { expose(this.as_any(), view, flags, (raw(address), size), is_read_only) }
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.held.host)
    }
}

/// Maps `size` bytes of a buffer or of SVM. If `is_ordered`, that waits for their uses on any
/// queue.
#[pyfunction]
#[pyo3(signature = (queue, memory, flags, offset, size, wait_for, is_blocking, is_ordered=false))]
#[allow(clippy::too_many_arguments, reason = "they are the Python function's")]
fn map_memory(
    #[pyo3(from_py_with = ours)] queue: &PyQueue,
    #[pyo3(from_py_with = ours)] memory: &Bound<'_, PyMemory>,
    flags: u64,
    offset: usize,
    size: usize,
    wait_for: WaitFor<'_, '_>,
    is_blocking: bool,
    is_ordered: bool,
) -> PyResult<(PyMemoryMap, PyEvent)> {
    let (py, waits) = (memory.py(), wait_list(wait_for)?);
    let held = memory.get().held(py, queue.handle()?.context())?;
    let command = if is_ordered { queue.handle()?.command() } else { queue.plain_command()? };
    let command = held.pinned(py, command.after(&waits));
    let flags = MapFlags::from_bits_retain(flags);
    let mapping = crate::gil::detached(py, || command.map(&held.memory, flags, offset, size));
    PyMemoryMap::wrap(mapping.raise()?, held, is_blocking)
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyMemoryMap>()?;
    module.add_function(wrap_pyfunction!(map_memory, module)?)
}
