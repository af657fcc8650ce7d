//! The classes of shared virtual memory.

use std::ffi::{c_int, c_void};

use clkeep::{Memory, SVMAllocation, SVMAllocator, SVMFlags, sys};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{PyTraverseError, PyVisit, ffi};

use crate::context::PyContext;
use crate::error::{Raise, collecting_if_full, refusal};
use crate::event::{PyEvent, WaitFor, wait_list};
use crate::export::{Export, expose};
use crate::host::HostMemory;
use crate::memory::{PyMemory, base, byte_count, uninitialised, wrap_as};
use crate::queue::PyQueue;
use crate::wrapper::ours;

/// Anything that has an address in shared virtual memory.
#[pyclass(name = "SVMPointer", module = "clkeep", extends = PyMemory, frozen, subclass)]
struct PySVMPointer;

fn pointer(memory: PyMemory) -> PyClassInitializer<PySVMPointer> {
    PyClassInitializer::from(memory).add_subclass(PySVMPointer)
}

#[pymethods]
impl PySVMPointer {
    /// The address, valid for as long as this object is.
    #[getter]
    fn svm_ptr(this: &Bound<'_, Self>) -> PyResult<usize> {
        Ok(Self::buf(this)?.bytes().0.expose_provenance())
    }

    /// The bytes as a Python buffer, which keeps them alive. Coarse-grained memory must be mapped.
    #[getter]
    fn buf(this: &Bound<'_, Self>) -> PyResult<View> {
        if let Some(host) = base(this).host(this.py()) {
            return Ok(View(Viewed::Host(host)));
        }
        let memory = SVMAllocation::try_from(base(this).handle()?).raise()?;
        memory.wait_for_earlier_owners().raise()?;
        Ok(View(Viewed::Allocation(memory)))
    }
}

enum Viewed {
    Allocation(SVMAllocation),
    Host(Py<HostMemory>),
}

/// The bytes of SVM. It owns what it shows, even after the allocation's `release()`.
#[pyclass(name = "_SVMView", module = "clkeep", frozen)]
struct View(Viewed);

impl View {
    fn bytes(&self) -> (*mut c_void, usize) {
        match &self.0 {
            Viewed::Allocation(memory) => (memory.as_ptr(), memory.size()),
            Viewed::Host(host) => (host.get().export().as_ptr(), host.get().export().len()),
        }
    }
}

#[pymethods]
impl View {
    unsafe fn __getbuffer__(
        this: &Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        // SAFETY: Python passes its own arguments, and this object keeps the bytes.
        unsafe { expose(this.as_any(), view, flags, this.get().bytes(), false) }
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        if let Viewed::Host(host) = &self.0 { visit.call(host) } else { Ok(()) }
    }
}

/// Shared virtual memory. It may be dropped while commands use it, bound to a queue or not.
#[pyclass(name = "SVMAllocation", module = "clkeep", extends = PySVMPointer, frozen, subclass)]
struct PySVMAllocation;

#[pymethods]
impl PySVMAllocation {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs), text_signature = "(context, size, alignment, flags, queue=None)")]
    fn new(
        _args: &Bound<'_, PyTuple>,
        _kwargs: Option<&Bound<'_, PyDict>>,
    ) -> PyClassInitializer<Self> {
        pointer(PyMemory::default()).add_subclass(Self)
    }

    #[pyo3(signature = (context, size, alignment, flags, queue=None))]
    fn __init__(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = ours)] context: &PyContext,
        size: i128,
        alignment: u32,
        flags: u64,
        #[pyo3(from_py_with = ours)] queue: Option<&PyQueue>,
    ) -> PyResult<()> {
        let (context, flags) = (context.handle()?, SVMFlags::from_bits_retain(flags));
        let size = byte_count("clSVMAlloc", size)?;
        let memory = collecting_if_full(this.py(), || match size {
            // The driver has no empty allocations, but allocators do.
            0 => SVMAllocator::with_flags(context, flags, alignment, None)?.allocate(0),
            _ => SVMAllocation::with_flags(context, flags, size, alignment),
        })?;
        base(this).initialise(PyMemory::new(Some(uninitialised(memory)), None));
        base(this).bind(queue)
    }

    /// Lets go of the memory now. Commands that use it are safe, and any later use raises.
    fn release(this: &Bound<'_, Self>) -> PyResult<()> {
        base(this).release()
    }

    /// Lets go of the memory once `wait_for` and the commands that use it have ended, and returns an
    /// event for that moment. `queue` defaults to the one that the memory is bound to.
    #[pyo3(signature = (queue=None, wait_for=None))]
    fn enqueue_release(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = ours)] queue: Option<&PyQueue>,
        wait_for: WaitFor<'_, '_>,
    ) -> PyResult<PyEvent> {
        let memory = base(this).handle()?;
        let given = queue.map(PyQueue::handle).transpose()?.cloned();
        let Some(queue) = given.or_else(|| bound_queue(base(this), &memory)) else {
            let cause = "no queue is given, and the memory is bound to none";
            return Err(refusal("enqueue_release", sys::CL_INVALID_VALUE, cause));
        };
        let event =
            queue.command().after(&wait_list(wait_for)?).marker_after_uses_of(&memory).raise()?;
        base(this).release()?;
        Ok(PyEvent::wrap(event))
    }

    /// Sets the default queue of `enqueue_release`. The memory is safe on every queue without it.
    fn bind_to_queue(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = ours)] queue: &PyQueue,
    ) -> PyResult<()> {
        base(this).bind(Some(queue))
    }

    fn unbind_from_queue(this: &Bound<'_, Self>) -> PyResult<()> {
        base(this).bind(None)
    }

    #[getter]
    fn _queue(this: &Bound<'_, Self>) -> PyResult<Option<PyQueue>> {
        let queue = bound_queue(base(this), &base(this).handle()?);
        queue.map(|queue| PyQueue::wrap(this.py(), queue)).transpose()
    }
}

fn bound_queue(wrapper: &PyMemory, memory: &Memory) -> Option<clkeep::Queue> {
    wrapper.state.lock().bound.clone().unwrap_or_else(|| memory.allocator_queue().cloned())
}

/// Shared virtual memory from an `SVMPool`, to which it returns when dropped or released.
#[pyclass(name = "PooledSVM", module = "clkeep.tools", extends = PySVMAllocation, frozen)]
struct PyPooledSVM;

/// Marks a Python buffer, such as an array from `svm_empty`, as shared virtual memory.
///
/// Any other host memory needs a device with fine-grained system SVM.
#[pyclass(name = "SVM", module = "clkeep", extends = PySVMPointer, frozen, subclass)]
struct PySVM;

#[pymethods]
impl PySVM {
    #[new]
    fn new(mem: &Bound<'_, PyAny>) -> PyResult<PyClassInitializer<Self>> {
        let export = Export::new(mem, true)?;
        let ours = SVMAllocation::containing(export.as_ptr(), export.len()).raise()?;
        let host = Py::new(mem.py(), HostMemory::new(mem.py(), export))?;
        Ok(pointer(PyMemory::new(ours.map(Memory::from), Some(host))).add_subclass(Self))
    }

    /// The wrapped object.
    #[getter]
    fn mem(this: &Bound<'_, Self>) -> Option<Py<PyAny>> {
        base(this).host(this.py()).and_then(|host| host.get().object(this.py()))
    }

    #[classmethod]
    fn __class_getitem__(
        class: Py<pyo3::types::PyType>,
        _item: &Bound<'_, PyAny>,
    ) -> Py<pyo3::types::PyType> {
        class
    }
}

#[inline]
pub(crate) fn wrap(py: Python<'_>, memory: Memory) -> PyResult<Py<PyAny>> {
    // SAFETY: neither class adds a field.
    unsafe {
        if memory.is_pooled() {
            wrap_as::<PyPooledSVM>(py, memory)
        } else {
            wrap_as::<PySVMAllocation>(py, memory)
        }
    }
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PySVMPointer>()?;
    module.add_class::<PySVMAllocation>()?;
    module.add_class::<PyPooledSVM>()?;
    module.add_class::<PySVM>()
}
