//! `Event`, `UserEvent` and `NannyEvent`.

use std::sync::{Arc, OnceLock, Weak};

use clkeep::sync::Mutex;
use clkeep::{Error, Event, Queue, Receipt, SpinMutex, Status, sys};
use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{PyObject, PyObject_CallObject};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};
use smallvec::SmallVec;

use crate::array_bases::visit_with_bases;
use crate::context::PyContext;
use crate::error::Raise;
use crate::fork::attach_our_thread;
use crate::queue::PyQueue;
use crate::shutdown::is_exiting;
use crate::wrapper::{import, ours, wrapper};

/// The state of a command.
#[pyclass(name = "Event", module = "clkeep", frozen, subclass, weakref)]
pub(crate) struct PyEvent(Origin);

enum Origin {
    Made(Event),
    /// A kernel's launch, whose receipt gives way to an event at its first use.
    Launch(SpinMutex<Option<Arc<Receipt>>>, OnceLock<Event>),
}

wrapper!(PyEvent, info_of_command);

impl PyEvent {
    #[inline]
    pub(crate) fn wrap(event: Event) -> Self {
        Self(Origin::Made(event))
    }

    /// The event of a command, if that was enqueued.
    #[inline]
    pub(crate) fn of(enqueued: clkeep::Result<Event>) -> PyResult<Self> {
        enqueued.raise().map(Self::wrap)
    }

    #[inline]
    pub(crate) fn of_launch(receipt: Receipt) -> Self {
        Self(Origin::Launch(SpinMutex::new(Some(receipt.into())), OnceLock::new()))
    }

    fn handle(&self) -> PyResult<&Event> {
        let (receipt, event) = match &self.0 {
            Origin::Made(event) => return Ok(event),
            Origin::Launch(receipt, event) => (receipt, event),
        };
        let unused = receipt.lock().clone();
        if let Some(unused) = unused {
            let _ = event.set(unused.event().raise()?);
            receipt.lock().take();
        }
        Ok(event.get().expect("the receipt goes only once the event is there"))
    }

    /// The marker that stands for a launch answers as the launch's own event would.
    fn info_of_command(&self, param: u32) -> PyResult<Vec<u8>> {
        match (&self.0, param) {
            (Origin::Launch(..), sys::CL_EVENT_COMMAND_TYPE) => {
                Ok(sys::CL_COMMAND_NDRANGE_KERNEL.to_ne_bytes().into())
            }
            _ => self.handle()?.info(param).raise(),
        }
    }
}

#[pymethods]
impl PyEvent {
    /// The event behind a `cl_event`. Without `retain`, it takes over the caller's reference.
    #[staticmethod]
    #[pyo3(signature = (int_ptr_value, retain=true))]
    fn from_int_ptr(int_ptr_value: usize, retain: bool) -> PyResult<Self> {
        import!(Event, int_ptr_value, retain).map(Self::wrap)
    }

    /// Waits until the command has ended, and raises if it failed. Ctrl-C interrupts this.
    pub(crate) fn wait(&self) -> PyResult<()> {
        self.handle()?.wait().raise()
    }

    #[getter]
    fn command_queue(&self, py: Python<'_>) -> PyResult<Option<PyQueue>> {
        let queue = match self.handle()?.queue() {
            Some(queue) => queue.clone(),
            None => match self.handle()?.info(sys::CL_EVENT_COMMAND_QUEUE).raise()? {
                0 => return Ok(None),
                foreign => import!(Queue, foreign, true)?,
            },
        };
        PyQueue::wrap(py, queue).map(Some)
    }

    #[getter]
    fn command_execution_status(&self) -> PyResult<i32> {
        self.handle()?.status().raise().map(Status::code)
    }

    /// Calls `cb(status)` once the command has reached the status `type`, or has failed.
    ///
    /// It runs on a thread of clkeep's and may do anything. An exception goes to
    /// `sys.unraisablehook`.
    #[pyo3(signature = (r#type, cb))]
    fn set_callback(&self, r#type: i32, cb: Bound<'_, PyAny>) -> PyResult<()> {
        if !cb.is_callable() {
            return Err(PyTypeError::new_err(format!("the callback {cb:?} is not callable")));
        }
        let callback = cb.unbind();
        let run = move |status: Status| {
            attach_our_thread(|py| {
                let callback = callback.into_bound(py);
                if let Err(raised) = call_on_our_thread(&callback, status.code()) {
                    raised.write_unraisable(py, Some(&callback));
                }
            });
        };
        self.handle()?.on_status(Status::from_code(r#type), run).raise()
    }

    fn _profiling_info(&self, param: u32) -> PyResult<u64> {
        self.handle()?.profiling_info(param).raise()
    }

    fn __repr__(&self) -> String {
        self.handle().map_or("<clkeep.Event>".into(), |event| format!("<clkeep.{event:?}>"))
    }
}

/// Calls `callback(status)`. Before 3.14, an ending Python stops the threads that want the GIL by
/// unwinding them, which through Rust's frames aborts the process. Such a thread sleeps for ever
/// instead.
fn call_on_our_thread(callback: &Bound<'_, PyAny>, status: i32) -> PyResult<()> {
    struct SleepIfUnwound;

    impl Drop for SleepIfUnwound {
        fn drop(&mut self) {
            loop {
                std::thread::park();
            }
        }
    }

    type Call = unsafe extern "C-unwind" fn(*mut PyObject, *mut PyObject) -> *mut PyObject;
    let arguments = PyTuple::new(callback.py(), [status])?;
    // SAFETY: the signature is the function's, but for the unwinding, which the compiler must not
    // rule out. Both objects are alive, and the result is a new reference or null.
    unsafe {
        let call = std::mem::transmute::<*const (), Call>(PyObject_CallObject as *const ());
        let guard = SleepIfUnwound;
        let result = std::hint::black_box(call)(callback.as_ptr(), arguments.as_ptr());
        std::mem::forget(guard);
        Bound::from_owned_ptr_or_err(callback.py(), result).map(drop)
    }
}

/// A gate that holds back the commands which wait for it. Dropped unset, it fails them.
#[pyclass(name = "UserEvent", module = "clkeep", extends = PyEvent, frozen, subclass, dict)]
struct PyUserEvent;

#[pymethods]
impl PyUserEvent {
    #[new]
    fn new(#[pyo3(from_py_with = ours)] context: &PyContext) -> PyResult<PyClassInitializer<Self>> {
        let event = Event::user(context.handle()?).raise()?;
        Ok(PyClassInitializer::from(PyEvent::wrap(event)).add_subclass(Self))
    }

    /// Opens the gate with `COMPLETE`, or fails its commands with a negative status.
    fn set_status(this: &Bound<'_, Self>, status: i32) -> PyResult<()> {
        this.as_super().get().handle()?.set_status(Status::from_code(status)).raise()
    }
}

/// The event of a transfer that uses host memory.
///
/// Dropping it waits for the transfer, as in PyOpenCL, unless that could hang: behind an unset user
/// event, or at exit. The host memory is safe either way.
#[pyclass(name = "NannyEvent", module = "clkeep", extends = PyEvent, frozen, dict)]
pub(crate) struct PyNannyEvent(Option<Arc<Watched>>);

/// A transfer's event and its host object, until the transfer is known to have ended.
type Watched = Mutex<Option<(Event, Py<PyAny>)>>;

/// Lets go of the host object when dropped, so that events kept for a profile hold no memory.
struct ReleaseWard(Weak<Watched>);

impl Drop for ReleaseWard {
    fn drop(&mut self) {
        if let Some(watched) = self.0.upgrade() {
            Python::try_attach(|_| release_ward(&watched));
        }
    }
}

fn release_ward(watched: &Watched) {
    let taken = watched.lock().take();
    drop(taken);
}

impl PyNannyEvent {
    /// `ward` is the host object, if the transfer has yet to be waited for.
    pub(crate) fn wrap(
        py: Python<'_>,
        event: Event,
        ward: Option<Py<PyAny>>,
    ) -> PyResult<Py<Self>> {
        let watched = ward.map(|ward| Arc::new(Mutex::new(Some((event.clone(), ward)))));
        watched.iter().for_each(|it| event.keep_until_ended(ReleaseWard(Arc::downgrade(it))));
        Py::new(py, PyClassInitializer::from(PyEvent::wrap(event)).add_subclass(Self(watched)))
    }
}

#[pymethods]
impl PyNannyEvent {
    /// The host object, or `None` once a wait or another call has seen the transfer end.
    fn get_ward(&self, py: Python<'_>) -> Option<Py<PyAny>> {
        self.0.as_ref()?.lock().as_ref().map(|(_, ward)| ward.clone_ref(py))
    }

    /// Waits like any event, and lets go of the host object.
    fn wait(this: &Bound<'_, Self>) -> PyResult<()> {
        this.as_super().get().wait()?;
        this.get().__clear__();
        Ok(())
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        let watched = self.0.as_ref().and_then(|watched| watched.try_lock());
        let Some((_, ward)) = watched.as_deref().and_then(Option::as_ref) else { return Ok(()) };
        // SAFETY: an unfinished transfer holds `ward` too.
        unsafe { visit_with_bases(ward, &visit) }
    }

    fn __clear__(&self) {
        self.0.as_deref().into_iter().for_each(release_ward);
    }
}

impl Drop for PyNannyEvent {
    fn drop(&mut self) {
        let Some((event, _ward)) = self.0.as_ref().and_then(|it| it.lock().take()) else { return };
        if !is_exiting()
            && !event.context().is_gated()
            && matches!(event.wait_quietly(), Err(Error::External(_)))
        {
            // SAFETY: this only sets a flag. A destructor cannot raise, so the interrupt comes again.
            unsafe { pyo3::ffi::PyErr_SetInterrupt() };
        }
    }
}

/// A `wait_for` argument: any iterable of events, or `None`.
pub(crate) type WaitFor<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

#[inline]
pub(crate) fn wait_list(wait_for: WaitFor<'_, '_>) -> PyResult<SmallVec<[Event; 4]>> {
    let mut list = SmallVec::new();
    let Some(events) = wait_for.filter(|events| !events.is_none()) else { return Ok(list) };
    // `collect` would ask Python for a length, which takes longer than all the rest.
    for event in events.try_iter()? {
        list.push(ours::<&PyEvent, _>(&event?)?.handle()?.clone());
    }
    Ok(list)
}

/// Waits for every event, and raises if one failed. Ctrl-C interrupts this.
#[pyfunction]
fn wait_for_events(events: &Bound<'_, PyAny>) -> PyResult<()> {
    Event::wait_all(&wait_list(Some(events))?).raise()
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyEvent>()?;
    module.add_class::<PyUserEvent>()?;
    module.add_class::<PyNannyEvent>()?;
    module.add_function(wrap_pyfunction!(wait_for_events, module)?)
}
