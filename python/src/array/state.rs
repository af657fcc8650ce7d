//! What a Python array consists of.

use clkeep::array::{Array, Deferred, Layout, LazyArray};
use clkeep::{Memory, Queue};
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use super::conventions::Conventions;
use super::convert::ItemType;
use super::unaligned::Unaligned;
use crate::error::{Raise, collecting_if_full};
use crate::memory::PyMemory;
use crate::queue::PyQueue;
use crate::wrapper::refuse_pyopencls;

/// Where an array's elements are.
pub(crate) enum Data {
    /// In memory that Python has not seen, so that a temporary costs no second object.
    Private(Memory),
    /// In the memory of this Python object, which is looked up on each use: the user can release
    /// it.
    Object(Py<PyAny>),
    /// In storage that the engine may not have computed yet, and that views share.
    Deferred(Deferred),
    /// Unavailable, since computing or unpickling them failed. Each use raises with this reason.
    Lost(String),
}

/// What results and views inherit from an array.
pub(crate) struct Inherited {
    pub queue: Option<Py<PyQueue>>,
    pub allocator: Option<Py<PyAny>>,
    /// Whatever the array's class wants inherited, such as its context or its device.
    pub owner: Py<PyAny>,
    /// Whether the class is that of `clkeep.array`, which has PyOpenCL's interface.
    pub is_cl_array: bool,
    /// Whether results go through the method `_adopt`, for a subclass with state of its own.
    pub adopts: bool,
}

/// The memory behind an array's data object. Host memory wrapped as SVM needs a queue at first.
pub(crate) fn memory_in(object: &Bound<'_, PyAny>, queue: Option<&Queue>) -> PyResult<Memory> {
    let Ok(wrapper) = object.cast::<PyMemory>() else {
        refuse_pyopencls(object)?;
        let found = object.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "an array's memory is a buffer or SVM, not {found}"
        )));
    };
    match queue {
        Some(queue) => Ok(wrapper.get().held(object.py(), queue.context())?.memory),
        None => wrapper.get().handle(),
    }
}

#[cold]
pub(crate) fn lost(why: &str) -> PyErr {
    PyRuntimeError::new_err(format!("the array has no elements on a device: {why}"))
}

impl Inherited {
    pub fn conventions(&self) -> Conventions {
        if self.is_cl_array { Conventions::of_cl_array() } else { Conventions::ArrayApi }
    }

    pub fn queue(&self) -> Option<&Queue> {
        self.queue.as_ref()?.get().handle().ok()
    }

    pub fn clone_ref(&self, py: Python<'_>) -> Inherited {
        Inherited {
            queue: self.queue.as_ref().map(|queue| queue.clone_ref(py)),
            allocator: self.allocator.as_ref().map(|allocator| allocator.clone_ref(py)),
            owner: self.owner.clone_ref(py),
            ..*self
        }
    }
}

/// An array's state, which is replaced as a whole. One array owns it; others only borrow it for
/// the length of a call, so each Python reference in it is reported to the collector once.
pub(crate) struct State {
    pub data: Data,
    pub item: ItemType,
    pub layout: Layout,
    /// How many bytes after its place in `layout` each element lies. See [`Unaligned`].
    pub misalignment: usize,
    /// Whether it stands for one of NumPy's scalars: a number that is no view, and that `+=`
    /// replaces rather than changes.
    pub is_scalar: bool,
    /// Whether array operations refuse to write through it or its views.
    pub is_read_only: bool,
    pub inherited: Inherited,
}

impl State {
    pub fn clone_ref(&self, py: Python<'_>) -> State {
        State {
            data: match &self.data {
                Data::Private(memory) => Data::Private(memory.clone()),
                Data::Object(object) => Data::Object(object.clone_ref(py)),
                Data::Deferred(storage) => Data::Deferred(storage.clone()),
                Data::Lost(why) => Data::Lost(why.clone()),
            },
            item: self.item.changed_to(py, self.item.dtype),
            layout: self.layout.clone(),
            misalignment: self.misalignment,
            is_scalar: self.is_scalar,
            is_read_only: self.is_read_only,
            inherited: self.inherited.clone_ref(py),
        }
    }

    #[inline]
    pub fn check_writable(&self) -> PyResult<()> {
        match self.is_read_only {
            true => Err(PyValueError::new_err("the array is read-only: write to a copy")),
            false => Ok(()),
        }
    }

    /// The bytes of the memory that come before the first element.
    pub fn byte_offset(&self) -> usize {
        self.layout
            .offset()
            .saturating_mul(self.item.dtype.size())
            .saturating_add(self.misalignment)
    }

    /// The elements, to read now. Unaligned ones are copied.
    #[inline]
    pub fn array(&self, py: Python<'_>) -> PyResult<Array> {
        match &self.data {
            _ if self.misalignment != 0 => self.aligned_copy(py),
            Data::Deferred(storage) => {
                let memory = collecting_if_full(py, || storage.for_reading())?;
                Array::from_memory(memory, self.item.dtype, self.layout.clone()).raise()
            }
            _ => self.place(py),
        }
    }

    /// The elements, to read now or later.
    #[inline]
    pub fn lazy(&self, py: Python<'_>) -> PyResult<LazyArray> {
        if self.misalignment == 0 { self.lazy_place(py) } else { Ok(self.aligned_copy(py)?.into()) }
    }

    /// Like [`place`](Self::place), without computing the elements.
    #[inline]
    pub fn lazy_place(&self, py: Python<'_>) -> PyResult<LazyArray> {
        let storage = match &self.data {
            Data::Deferred(storage) => storage.clone(),
            _ => self.memory(py)?.into(),
        };
        Array::over(storage, self.item.dtype, self.layout.clone()).raise()
    }

    #[cold]
    fn aligned_copy(&self, py: Python<'_>) -> PyResult<Array> {
        let queue = self.inherited.queue.as_ref().map(Py::get).ok_or_else(|| {
            PyValueError::new_err(
                "an array whose offset is no whole number of items needs a queue of its own to be \
                 computed on: use array.with_queue(queue)",
            )
        })?;
        let on = queue.workspace()?.executor();
        Unaligned { place: self.place(py)?, misalignment: self.misalignment }
            .aligned_copy(on)
            .raise()
    }

    /// The memory and the layout, ignoring any misalignment.
    pub fn place(&self, py: Python<'_>) -> PyResult<Array> {
        Array::from_memory(self.memory(py)?, self.item.dtype, self.layout.clone()).raise()
    }

    #[inline]
    pub fn memory(&self, py: Python<'_>) -> PyResult<Memory> {
        match &self.data {
            Data::Private(memory) => Ok(memory.clone()),
            Data::Object(object) => memory_in(object.bind(py), self.inherited.queue()),
            Data::Deferred(storage) => collecting_if_full(py, || storage.stored()),
            Data::Lost(why) => Err(lost(why)),
        }
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        if let Data::Object(object) = &self.data {
            visit.call(object)?;
        }
        visit.call(&self.inherited.queue)?;
        visit.call(&self.inherited.allocator)?;
        visit.call(&self.inherited.owner)
    }
}
