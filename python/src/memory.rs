//! The base of every class that stands for device memory, and the buffer classes.

use clkeep::{Buffer, Command, Context, MemFlags, Memory, Queue, SVMAllocation, SpinMutex, sys};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PySlice, PyTuple};
use pyo3::{PyClass, PyTraverseError, PyVisit};

use crate::context::PyContext;
use crate::error::{Raise, collecting_if_full, refusal};
use crate::export::Export;
use crate::host::HostMemory;
use crate::queue::PyQueue;
use crate::wrapper::{import, ours, pairs};

/// Device memory, with the host memory that it lives in, if any.
pub(crate) struct Held {
    pub(crate) memory: Memory,
    pub(crate) host: Option<Py<HostMemory>>,
}

impl Held {
    /// Makes `command` keep the host memory from the collector until it has ended.
    #[inline]
    pub(crate) fn pinned<'a>(&self, py: Python<'_>, command: Command<'a>) -> Command<'a> {
        match &self.host {
            Some(host) => command.keeping(host.clone_ref(py)),
            None => command,
        }
    }
}

impl From<Memory> for Held {
    fn from(memory: Memory) -> Self {
        Self { memory, host: None }
    }
}

#[derive(Default)]
pub(crate) struct State {
    /// `None` once released, and for host memory wrapped as SVM until a command names a context.
    memory: Option<Memory>,
    host: Option<Py<HostMemory>>,
    /// The memory's id. It stays after a release, so that the wrapper's hash does not change.
    id: u64,
    /// Set by `bind_to_queue` and `unbind_from_queue`. Until then the allocator's queue counts.
    pub(crate) bound: Option<Option<Queue>>,
}

impl Drop for State {
    #[inline]
    fn drop(&mut self) {
        // For host memory wrapped as SVM the driver reports no deletion, and array operations do not
        // keep it. So it is kept here until its commands have ended.
        if let (Some(memory), Some(_)) = (&self.memory, &self.host) {
            memory.keep_while_in_use(self.host.take());
        }
    }
}

/// Device memory of any kind.
#[pyclass(name = "_Memory", module = "clkeep", frozen, subclass, weakref, dict)]
#[derive(Default)]
pub(crate) struct PyMemory {
    /// Never locked during a call into Python or the core, nor while a state is dropped.
    pub(crate) state: SpinMutex<State>,
}

impl PyMemory {
    #[inline]
    pub(crate) fn new(memory: Option<Memory>, host: Option<Py<HostMemory>>) -> Self {
        let id = memory.as_ref().map_or(0, Memory::id);
        Self { state: SpinMutex::new(State { memory, host, id, bound: None }) }
    }

    /// Sets the state from `__init__`.
    pub(crate) fn initialise(&self, other: Self) {
        let old = std::mem::replace(&mut *self.state.lock(), other.state.into_inner());
        drop(old);
    }

    pub(crate) fn host(&self, py: Python<'_>) -> Option<Py<HostMemory>> {
        self.state.lock().host.as_ref().map(|host| host.clone_ref(py))
    }

    pub(crate) fn peek(&self) -> Option<Memory> {
        self.state.lock().memory.clone()
    }

    #[inline]
    pub(crate) fn handle(&self) -> PyResult<Memory> {
        self.peek().ok_or_else(released)
    }

    /// The memory, for a command in `context`.
    #[inline(always)]
    pub(crate) fn held(&self, py: Python<'_>, context: &Context) -> PyResult<Held> {
        let state = self.state.lock();
        let (memory, host) =
            (state.memory.clone(), state.host.as_ref().map(|host| host.clone_ref(py)));
        drop(state);
        let memory = match memory {
            Some(memory) => memory,
            None => self.wrap_as_svm(host.as_ref().ok_or_else(released)?.get(), context)?,
        };
        Ok(Held { memory, host })
    }

    /// Gives host memory that was declared to be SVM its context.
    #[cold]
    fn wrap_as_svm(&self, host: &HostMemory, context: &Context) -> PyResult<Memory> {
        let export = host.export();
        // SAFETY: the user has declared these bytes to be SVM, and `host` keeps them.
        let svm = unsafe { SVMAllocation::from_address(context, export.as_ptr(), export.len()) };
        let svm = Memory::from(svm.raise()?);
        Ok(self.state.lock().memory.get_or_insert_with(|| svm.clone()).clone())
    }

    pub(crate) fn release(&self) -> PyResult<()> {
        let mut state = self.state.lock();
        let emptied = State { memory: None, host: None, id: state.id, bound: None };
        let old = std::mem::replace(&mut *state, emptied);
        drop(state);
        old.memory.as_ref().map(drop).ok_or_else(released)
    }

    pub(crate) fn bind(&self, queue: Option<&PyQueue>) -> PyResult<()> {
        let (memory, queue) = (self.handle()?, queue.map(PyQueue::handle).transpose()?);
        if queue.is_some_and(|queue| queue.context() != memory.context()) {
            let cause = "the queue belongs to another context than the memory";
            return Err(refusal("bind_to_queue", sys::CL_INVALID_CONTEXT, cause));
        }
        let old = self.state.lock().bound.replace(queue.cloned());
        drop(old);
        Ok(())
    }

    pub(crate) fn buffer(&self) -> PyResult<Buffer> {
        Buffer::try_from(self.handle()?).raise()
    }
}

fn released() -> PyErr {
    refusal("this memory", sys::CL_INVALID_MEM_OBJECT, "it has been released")
}

#[pymethods]
impl PyMemory {
    /// The size in bytes.
    #[getter]
    fn size(&self, py: Python<'_>) -> PyResult<usize> {
        let of_host = || self.host(py).map(|host| host.get().export().len());
        self.peek().map(|memory| memory.size()).or_else(of_host).ok_or_else(released)
    }

    #[getter]
    fn _id(&self) -> u64 {
        self.state.lock().id
    }

    fn __eq__(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || (self._id() != 0 && self._id() == other._id())
    }

    fn __hash__(&self) -> u64 {
        Some(self._id()).filter(|&id| id != 0).unwrap_or(std::ptr::from_ref(self).addr() as u64)
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let size =
            this.get().size(this.py()).map_or("released".into(), |size| format!("{size} bytes"));
        Ok(format!("<clkeep.{} #{}, {size}>", this.get_type().name()?, this.get()._id()))
    }

    // There is no `__clear__`: a cycle through the host object passes through its attributes.
    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.state.try_lock().map_or(Ok(()), |state| visit.call(&state.host))
    }
}

/// The base of a wrapper of memory.
pub(crate) fn base<'a, T: PyClass>(this: &'a Bound<'_, T>) -> &'a PyMemory {
    this.as_any().cast::<PyMemory>().expect("the class derives from _Memory").get()
}

/// Anything that has a `cl_mem`.
#[pyclass(name = "MemoryObjectHolder", module = "clkeep", extends = PyMemory, frozen, subclass)]
pub(crate) struct PyHolder;

#[pymethods]
impl PyHolder {
    /// The driver's handle as an integer, valid for as long as this object is.
    #[getter]
    fn int_ptr(this: &Bound<'_, Self>) -> PyResult<usize> {
        let memory = base(this).handle()?;
        if !memory.context().is_gated() {
            // Other code cannot know of a pooled block's earlier commands.
            memory.wait_for_earlier_owners().raise()?;
        }
        Ok(memory.as_raw().expose_provenance())
    }

    fn _check_for_failure(this: &Bound<'_, Self>) -> PyResult<()> {
        base(this).handle()?.check_for_failure().raise()
    }

    fn _info(this: &Bound<'_, Self>, param: u32) -> PyResult<Vec<u8>> {
        base(this).handle()?.info(param).raise()
    }
}

/// A `cl_mem` that can be released.
#[pyclass(name = "MemoryObject", module = "clkeep", extends = PyHolder, frozen, subclass)]
pub(crate) struct PyMemoryObject;

pub(crate) fn memory_object(memory: PyMemory) -> PyClassInitializer<PyMemoryObject> {
    PyClassInitializer::from(memory).add_subclass(PyHolder).add_subclass(PyMemoryObject)
}

#[pymethods]
impl PyMemoryObject {
    /// The object behind a `cl_mem`. Without `retain`, it takes over the caller's reference.
    #[staticmethod]
    #[pyo3(signature = (int_ptr_value, retain=true))]
    fn from_int_ptr(py: Python<'_>, int_ptr_value: usize, retain: bool) -> PyResult<Py<PyAny>> {
        wrap_memory(py, import!(Memory, int_ptr_value, retain)?)
    }

    /// Lets go of the memory now. Commands that use it are safe, and any later use raises.
    fn release(this: &Bound<'_, Self>) -> PyResult<()> {
        base(this).release()
    }

    /// The host object that the memory lives in, if any.
    #[getter]
    fn hostbuf(this: &Bound<'_, Self>) -> Option<Py<PyAny>> {
        base(this).host(this.py()).and_then(|host| host.get().object(this.py()))
    }
}

/// Device memory. With `hostbuf`, `flags` say whether it is copied or used in place.
#[pyclass(name = "Buffer", module = "clkeep", extends = PyMemoryObject, frozen, subclass)]
pub(crate) struct PyBuffer;

#[pymethods]
impl PyBuffer {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs), text_signature = "(context, flags, size=0, hostbuf=None, *, properties=None)")]
    fn new(
        _args: &Bound<'_, PyTuple>,
        _kwargs: Option<&Bound<'_, PyDict>>,
    ) -> PyClassInitializer<Self> {
        memory_object(PyMemory::default()).add_subclass(Self)
    }

    #[pyo3(signature = (context, flags, size=0, hostbuf=None, *, properties=None))]
    fn __init__(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = ours)] context: &PyContext,
        flags: u64,
        size: i128,
        hostbuf: Option<&Bound<'_, PyAny>>,
        properties: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        const CALL: &str = "clCreateBuffer";
        let (py, context, flags) =
            (this.py(), context.handle()?, MemFlags::from_bits_retain(flags));
        let export = hostbuf.map(|object| Export::for_flags(object, flags)).transpose()?;
        let properties = properties.map(pairs).transpose()?.unwrap_or_default();
        let size = match (byte_count(CALL, size)?, &export) {
            (0, Some(export)) => export.len(),
            (size, Some(export)) if size > export.len() => {
                let cause = format!("{size} bytes are more than the {} of hostbuf", export.len());
                return Err(refusal(CALL, sys::CL_INVALID_VALUE, cause));
            }
            (size, _) => size,
        };
        let start = export.as_ref().map_or(std::ptr::null_mut(), Export::as_ptr);
        // SAFETY: the export holds `size` bytes, and if they are used in place it outlives the
        // buffer.
        let create =
            || unsafe { Buffer::with_property_list(context, flags, start, size, &properties) };
        let buffer = collecting_if_full(py, create)?;
        let host = HostMemory::under(py, &buffer, export, flags)?;
        base(this).initialise(PyMemory::new(Some(uninitialised(buffer)), host));
        Ok(())
    }

    /// A buffer over `size` bytes of this one, which it keeps alive.
    #[pyo3(signature = (origin, size, flags=0))]
    fn get_sub_region(
        this: &Bound<'_, Self>,
        origin: usize,
        size: usize,
        flags: u64,
    ) -> PyResult<Py<Self>> {
        let part = base(this).buffer()?.sub_buffer(MemFlags::from_bits_retain(flags), origin, size);
        let memory = PyMemory::new(Some(part.raise()?.into()), base(this).host(this.py()));
        Py::new(this.py(), memory_object(memory).add_subclass(Self))
    }

    fn __getitem__(this: &Bound<'_, Self>, slice: &Bound<'_, PySlice>) -> PyResult<Py<Self>> {
        let range = slice.indices(base(this).handle()?.size() as isize)?;
        if range.step != 1 {
            return Err(refusal("clCreateSubBuffer", sys::CL_INVALID_VALUE, "the step must be 1"));
        }
        Self::get_sub_region(this, range.start as usize, range.slicelength, 0)
    }
}

/// A buffer from a `MemoryPool`, to which it returns when dropped or released.
#[pyclass(name = "PooledBuffer", module = "clkeep.tools", extends = PyBuffer, frozen)]
struct PyPooledBuffer;

#[pymethods]
impl PyPooledBuffer {
    /// Accepted for compatibility. The block is safe on every queue without it.
    fn bind_to_queue(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = ours)] queue: &PyQueue,
    ) -> PyResult<()> {
        base(this).bind(Some(queue))
    }

    fn unbind_from_queue(this: &Bound<'_, Self>) -> PyResult<()> {
        base(this).bind(None)
    }
}

/// A size as Python gives it, refused with the library's error if no allocation can have it.
#[inline]
pub(crate) fn byte_count(call: &'static str, size: i128) -> PyResult<usize> {
    let impossible = |_| refusal(call, sys::CL_INVALID_BUFFER_SIZE, format!("{size} is no size"));
    size.try_into().map_err(impossible)
}

/// New memory as PyOpenCL gives it: with whatever it happens to hold.
#[inline]
pub(crate) fn uninitialised(memory: impl Into<Memory>) -> Memory {
    let memory = memory.into();
    // SAFETY: Python only ever sees these bytes as numbers.
    unsafe { memory.assume_init() };
    memory
}

/// The memory that `object` stands for, if it is a wrapper of memory.
#[inline(always)]
pub(crate) fn memory_of(object: &Bound<'_, PyAny>, context: &Context) -> PyResult<Option<Held>> {
    object
        .cast::<PyMemory>()
        .ok()
        .map(|wrapper| wrapper.get().held(object.py(), context))
        .transpose()
}

/// A new wrapper of the class that fits the memory.
#[inline]
pub(crate) fn wrap_memory(py: Python<'_>, memory: Memory) -> PyResult<Py<PyAny>> {
    if memory.is_svm() {
        return crate::svm::wrap(py, memory);
    } else if !memory.is_linear() {
        return crate::image::wrap(py, memory);
    }
    // SAFETY: neither class adds a field.
    unsafe {
        if memory.is_pooled() {
            wrap_as::<PyPooledBuffer>(py, memory)
        } else {
            wrap_as::<PyBuffer>(py, memory)
        }
    }
}

/// # Safety
/// `T` derives from [`PyMemory`], and has no other field.
#[inline]
pub(crate) unsafe fn wrap_as<T: PyClass>(py: Python<'_>, memory: Memory) -> PyResult<Py<PyAny>> {
    let state = PyMemory::new(Some(memory), None).state.into_inner();
    // SAFETY: zeros are an open lock. No other thread has the object, and the state is written
    // unread.
    unsafe {
        let wrapper = crate::blank::zeroed::<PyMemory>(&py.get_type::<T>())?;
        wrapper.get().state.data_ptr().write(state);
        Ok(wrapper.into_any().unbind())
    }
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyMemory>()?;
    module.add_class::<PyHolder>()?;
    module.add_class::<PyMemoryObject>()?;
    module.add_class::<PyBuffer>()?;
    module.add_class::<PyPooledBuffer>()
}
