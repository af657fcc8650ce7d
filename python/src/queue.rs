//! `CommandQueue`.

use std::sync::atomic::{AtomicBool, Ordering};

use clkeep::array::Workspace;
use clkeep::sync::Mutex;
use clkeep::{Command, Queue, QueueProperties};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PySequence, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use crate::context::PyContext;
use crate::error::Raise;
use crate::event::{PyEvent, WaitFor, wait_list};
use crate::platform::PyDevice;
use crate::wrapper::{SetOnce, import, ours, pairs, wrapper};

/// A queue of commands for one device. As a context manager, it finishes them at the end.
#[pyclass(name = "CommandQueue", module = "clkeep", frozen, subclass, weakref, dict)]
pub(crate) struct PyQueue {
    /// The queue, and the pool for arrays that were given no allocator.
    workspace: SetOnce<Workspace>,
    /// The wrapper that it was made from, whose attributes hold the context's Python caches.
    ///
    /// Python 3.11 can traverse an object whose fields are still zeros. This type then reads as
    /// empty, where a `SetOnce` would read as set.
    context: Mutex<Option<Py<PyContext>>>,
    exited: AtomicBool,
}

wrapper!(PyQueue);

impl PyQueue {
    pub(crate) fn wrap(py: Python<'_>, queue: Queue) -> PyResult<Self> {
        let context = Py::new(py, PyContext::wrap(queue.context().clone()))?;
        Ok(Self {
            workspace: SetOnce::new(Workspace::new(queue)),
            context: Mutex::new(Some(context)),
            exited: false.into(),
        })
    }

    #[inline]
    pub(crate) fn handle(&self) -> PyResult<&Queue> {
        self.workspace.get().map(Workspace::queue)
    }

    #[inline]
    pub(crate) fn workspace(&self) -> PyResult<&Workspace> {
        self.workspace.get()
    }

    /// A command as PyOpenCL makes them: ordered by its queue and its wait list, and nothing else.
    #[inline]
    pub(crate) fn plain_command(&self) -> PyResult<Command<'_>> {
        self.warn_if_exited()?;
        // Its event must cover the array operations that came before it.
        self.handle()?.start_deferred().raise()?;
        // SAFETY: as in PyOpenCL, ordering across queues is up to the user's wait lists.
        Ok(unsafe { self.handle()?.command().unordered() })
    }

    #[inline]
    fn warn_if_exited(&self) -> PyResult<()> {
        if !self.exited.load(Ordering::Relaxed) {
            return Ok(());
        }
        Python::attach(|py| {
            let category =
                py.import("clkeep._opencl.errors")?.getattr("CommandQueueUsedAfterExit")?;
            PyErr::warn(py, &category, c"this queue's `with` block has ended", 1)
        })
    }
}

#[pymethods]
impl PyQueue {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs), text_signature = "(context, device=None, properties=None)")]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> Self {
        Self { workspace: SetOnce::unset(), context: Mutex::default(), exited: false.into() }
    }

    #[pyo3(signature = (context, device=None, properties=None))]
    fn __init__(
        &self,
        #[pyo3(from_py_with = ours)] context: Bound<'_, PyContext>,
        #[pyo3(from_py_with = ours)] device: Option<&PyDevice>,
        properties: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let core = context.get().handle()?;
        let device = device.map_or(&core.devices()[0], |device| &device.0);
        let queue = match properties {
            Some(list) if list.cast::<PySequence>().is_ok() => {
                Queue::with_property_list(core, device, &pairs(list)?)
            }
            bits => {
                let bits = bits.map_or(Ok(0), |bits| bits.extract())?;
                Queue::with_properties(core, device, QueueProperties::from_bits_retain(bits))
            }
        }
        .raise()?;
        self.workspace.set(Workspace::new(queue))?;
        *self.context.lock() = Some(context.unbind());
        Ok(())
    }

    /// The queue behind a `cl_command_queue`. Without `retain`, it takes over the caller's
    /// reference.
    #[staticmethod]
    #[pyo3(signature = (int_ptr_value, retain=true))]
    fn from_int_ptr(py: Python<'_>, int_ptr_value: usize, retain: bool) -> PyResult<Self> {
        Self::wrap(py, import!(Queue, int_ptr_value, retain)?)
    }

    #[getter]
    fn context(&self, py: Python<'_>) -> PyResult<Option<Py<PyContext>>> {
        self.handle()?;
        Ok(self.context.lock().as_ref().map(|context| context.clone_ref(py)))
    }

    #[getter]
    fn device(&self) -> PyResult<PyDevice> {
        Ok(PyDevice(self.handle()?.device().clone()))
    }

    #[getter]
    fn properties(&self) -> PyResult<u64> {
        Ok(self.handle()?.properties().bits())
    }

    /// Hands the commands enqueued so far to the device, without waiting for them.
    fn flush(&self) -> PyResult<()> {
        self.warn_if_exited()?;
        self.handle()?.flush().raise()
    }

    /// Waits until the commands enqueued so far have ended, and raises if one failed or never ran
    /// and no call has said so. Ctrl-C interrupts this.
    fn finish(&self) -> PyResult<()> {
        self.handle()?.finish().raise()
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this.get().exited.store(false, Ordering::Relaxed);
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.exited.store(true, Ordering::Relaxed);
        self.finish()
    }

    fn __repr__(&self) -> PyResult<String> {
        let queue = self.handle()?;
        Ok(format!("<clkeep.Command{queue:?} on {}>", queue.device().name()))
    }

    // There is no `__clear__`: a cycle through the context passes through its attributes.
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.context.try_lock().map_or(Ok(()), |context| visit.call(&*context))
    }
}

/// An event that ends after `wait_for`, or after all earlier commands if that is empty.
#[pyfunction]
#[pyo3(signature = (queue, wait_for=None))]
fn enqueue_marker(
    #[pyo3(from_py_with = ours)] queue: &PyQueue,
    wait_for: WaitFor<'_, '_>,
) -> PyResult<PyEvent> {
    queue.handle()?.marker(&wait_list(wait_for)?).raise().map(PyEvent::wrap)
}

/// Like `enqueue_marker`, and later commands wait for it on an out-of-order queue too.
#[pyfunction]
#[pyo3(signature = (queue, wait_for=None))]
fn enqueue_barrier(
    #[pyo3(from_py_with = ours)] queue: &PyQueue,
    wait_for: WaitFor<'_, '_>,
) -> PyResult<PyEvent> {
    queue.handle()?.barrier(&wait_list(wait_for)?).raise().map(PyEvent::wrap)
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyQueue>()?;
    module.add_function(wrap_pyfunction!(enqueue_marker, module)?)?;
    module.add_function(wrap_pyfunction!(enqueue_barrier, module)?)
}
