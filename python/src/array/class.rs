//! The base class of all arrays.

use std::sync::Arc;

use clkeep::array::{self, Array, DType, Deferred, Fusion, Layout, LazyArray, Order};
use clkeep::check::is_enabled;
use clkeep::{Memory, SpinMutex};
use numpy::PyArrayDescr;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{PyTraverseError, PyVisit, intern};

use super::call::Call;
use super::convert::shape_of;
use super::state::{Data, State, lost};
use super::unaligned::Unaligned;
use super::{Object, fusion, indexing};
use crate::check::{data_of, whole_of};
use crate::error::Raise;
use crate::memory::wrap_memory;
use crate::queue::PyQueue;
use crate::wrapper::ours;

/// Device memory with a type and a layout, with operators and indexing.
///
/// An instance is unusable until `array_setup` has been called on it.
#[pyclass(frozen, subclass, weakref, module = "clkeep._native")]
pub(crate) struct ArrayBase(SpinMutex<Option<Arc<State>>>);

impl ArrayBase {
    pub fn state(&self) -> PyResult<Arc<State>> {
        let state = self.0.lock().clone();
        state.ok_or_else(|| PyValueError::new_err("the array has not been initialised"))
    }

    /// The state, unless the elements are lost.
    pub fn usable_state(&self) -> PyResult<Arc<State>> {
        let state = self.state()?;
        if let Data::Lost(why) = &state.data { Err(lost(why)) } else { Ok(state) }
    }

    pub fn replace(&self, state: State) {
        let old = self.0.lock().replace(Arc::new(state));
        drop(old);
    }

    pub fn update(&self, py: Python<'_>, change: impl FnOnce(&mut State)) -> PyResult<()> {
        let mut state = self.state()?.clone_ref(py);
        change(&mut state);
        self.replace(state);
        Ok(())
    }

    /// The elements to read now. An unaligned array is copied.
    pub fn array(this: &Bound<'_, Self>) -> PyResult<Array> {
        this.get().state()?.array(this.py())
    }

    /// The elements to read, perhaps later.
    pub fn lazy(this: &Bound<'_, Self>) -> PyResult<LazyArray> {
        this.get().state()?.lazy(this.py())
    }

    /// What a transfer reads or writes: the elements, or the bytes of unaligned ones with no gaps.
    pub fn for_transfer(this: &Bound<'_, Self>) -> PyResult<Array> {
        let (place, misalignment) = (Self::place(this)?, this.get().state()?.misalignment);
        let is_dense = |order| place.layout().is_dense(order);
        if misalignment != 0 && (is_dense(Order::C) || is_dense(Order::F)) {
            return Unaligned { place, misalignment }.span().raise();
        }
        Ok(place)
    }

    /// The array's own memory and layout, ignoring any misalignment.
    pub fn place(this: &Bound<'_, Self>) -> PyResult<Array> {
        this.get().state()?.place(this.py())
    }

    /// The state of this array, after giving its memory a Python object that views and users can
    /// share.
    pub fn shared_state(this: &Bound<'_, Self>) -> PyResult<Arc<State>> {
        let state = this.get().state()?;
        if let Data::Private(_) | Data::Deferred(_) = state.data
            && let memory = state.memory(this.py())?
            && memory.size() > 0
        {
            let object = wrap_memory(this.py(), memory)?;
            this.get().update(this.py(), |state| state.data = Data::Object(object))?;
        }
        this.get().state()
    }

    /// The state of this array, with storage that views can share and that deferred writes can
    /// replace.
    pub fn deferrable_state(this: &Bound<'_, Self>) -> PyResult<Arc<State>> {
        let state = this.get().state()?;
        let Data::Private(memory) = &state.data else { return Ok(state) };
        let data = Data::Deferred(Deferred::taking_over(memory));
        this.get().update(this.py(), |state| state.data = data)?;
        this.get().state()
    }

    /// The state that views copy. Outside `fuse`, those of `clkeep.array` have its very
    /// `base_data`.
    pub fn state_for_views(this: &Bound<'_, Self>) -> PyResult<Arc<State>> {
        let is_eager =
            this.get().state()?.inherited.is_cl_array && fusion::present(true) == Fusion::Off;
        if is_eager { Self::shared_state(this) } else { Self::deferrable_state(this) }
    }

    /// Makes an array of bools one of int8 with the same bytes, as PyOpenCL's masks are.
    pub fn count_in_int8(this: &Bound<'_, Self>) -> PyResult<()> {
        if this.get().state()?.item.dtype != DType::Bool {
            return Ok(());
        }
        this.get().update(this.py(), |state| state.item.dtype = DType::Int8)
    }

    /// A new instance of the class of `like`, for which `__init__` has not run.
    pub fn blank<'py>(like: &Bound<'py, Self>) -> PyResult<Bound<'py, Self>> {
        // SAFETY: all-zero fields are an unlocked mutex that holds `None`, and no
        // native class derives from this one.
        unsafe { crate::blank::zeroed(&like.get_type()) }
    }

    /// A new array of the class of `like`.
    pub fn derive<'py>(like: &Bound<'py, Self>, state: State) -> PyResult<Bound<'py, PyAny>> {
        let (py, result, adopts) = (like.py(), Self::blank(like)?, state.inherited.adopts);
        result.get().replace(state);
        if !adopts {
            return Ok(result.into_any());
        }
        let adopted = like.call_method1(intern!(py, "_adopt"), (&result,))?;
        adopted.cast::<Self>()?.get().replace(result.get().state()?.clone_ref(py));
        Ok(adopted)
    }

    /// The state of the view of this array that `view` makes.
    pub fn view_state(
        this: &Bound<'_, Self>,
        view: impl FnOnce(&LazyArray) -> array::Result<LazyArray>,
    ) -> PyResult<State> {
        let mut state = Self::state_for_views(this)?.clone_ref(this.py());
        let (_, dtype, mut layout) = view(&state.lazy_place(this.py())?).raise()?.into_parts();
        if state.misalignment != 0 {
            // The view's items may be smaller.
            let offset = layout.offset() + state.misalignment / dtype.size();
            layout = Layout::new(layout.shape(), layout.strides(), offset).raise()?;
            state.misalignment =
                if layout.is_empty() { 0 } else { state.misalignment % dtype.size() };
        }
        (state.item, state.layout) = (state.item.changed_to(this.py(), dtype), layout);
        state.is_scalar = false;
        Ok(state)
    }

    /// The view of this array that `view` makes.
    pub fn view<'py>(
        this: &Bound<'py, Self>,
        view: impl FnOnce(&LazyArray) -> array::Result<LazyArray>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut state = Self::view_state(this, view)?;
        if this.get().is_scalar() {
            // Nothing that is made from a scalar may change it.
            if state.layout.rank() > 0 && !state.layout.repeats() {
                return Self::copy_of_view(this, &state, false);
            }
            state.is_scalar = state.layout.rank() == 0;
        }
        Self::derive(this, state)
    }

    /// A new array with the elements of a view of this one.
    pub fn copy_of_view<'py>(
        this: &Bound<'py, Self>,
        view: &State,
        is_scalar: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let elements = view.lazy(this.py())?;
        let copy = Call::new(this, None, None)?.run_lazily(|on| on.eval(&elements))?;
        if !is_scalar {
            copy.cast::<Self>()?.get().update(this.py(), |state| state.is_scalar = false)?;
        }
        Ok(copy)
    }
}

/// Memory, the type of its items and, if that is opaque, NumPy's description of it.
type TypedMemory<'py> = (Memory, array::DType, Option<Bound<'py, PyArrayDescr>>);

/// What stands for `object` as a kernel's pointer argument, if it is an array.
pub(crate) fn kernel_memory<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<TypedMemory<'py>>> {
    let Ok(this) = object.cast::<ArrayBase>() else { return Ok(None) };
    let state = this.get().state()?;
    let (memory, dtype, layout) = (state.memory(object.py())?, state.item.dtype, &state.layout);
    Array::check_fit(&memory, dtype, layout).raise()?;
    if state.byte_offset() != 0 || !(layout.is_dense(Order::C) || layout.is_dense(Order::F)) {
        return Err(PyValueError::new_err(
            "this array is a view with an offset or gaps, which a plain pointer cannot describe: pass a copy",
        ));
    }
    Ok(Some((memory, dtype, state.item.opaque.as_ref().map(|it| it.bind(object.py()).clone()))))
}

#[pymethods]
impl ArrayBase {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> Self {
        ArrayBase(SpinMutex::default())
    }

    fn __getitem__<'py>(this: &Bound<'py, Self>, key: &Object<'py>) -> PyResult<Object<'py>> {
        indexing::get(this, key)
    }

    fn __setitem__<'py>(
        this: &Bound<'py, Self>,
        key: &Object<'py>,
        value: &Object<'py>,
    ) -> PyResult<()> {
        indexing::array_assign(this, key, value, None, None)
    }

    /// The extent of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.state()?.layout.shape())
    }

    #[setter]
    fn set_shape(this: &Bound<'_, Self>, shape: &Object<'_>) -> PyResult<()> {
        let shape = shape_of(shape)?;
        this.get().replace(Self::view_state(this, |array| array.reshape(&shape))?);
        Ok(())
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self) -> PyResult<usize> {
        Ok(self.state()?.layout.rank())
    }

    /// The number of elements.
    #[getter]
    fn size(&self) -> PyResult<usize> {
        Ok(self.state()?.layout.len())
    }

    /// The NumPy type of the elements.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
        self.state()?.item.descr(py)
    }

    /// The step along each axis, in bytes.
    #[getter(_strides)]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let state = self.state()?;
        let size = state.item.dtype.size() as i128;
        PyTuple::new(py, state.layout.strides().iter().map(|&stride| stride as i128 * size))
    }

    /// The bytes of the memory that come before the first element.
    #[getter(_offset)]
    fn offset(&self) -> PyResult<usize> {
        self.state().map(|state| state.byte_offset())
    }

    /// Whether the elements have no gaps in C order, and in Fortran order.
    #[getter(_dense)]
    fn dense(&self) -> PyResult<(bool, bool)> {
        let state = self.state()?;
        let layout = &state.layout;
        Ok((layout.is_dense(Order::C), layout.is_dense(Order::F)))
    }

    /// Whether it stands for one of NumPy's scalars.
    #[getter(_is_scalar)]
    pub fn is_scalar(&self) -> bool {
        self.0.lock().as_ref().is_some_and(|state| state.is_scalar)
    }

    /// Whether writes are refused, because that was asked for or because elements repeat.
    #[getter(_is_read_only)]
    fn is_read_only(&self) -> PyResult<bool> {
        self.state().map(|state| state.is_read_only || state.layout.repeats())
    }

    #[setter(_is_read_only)]
    fn set_read_only(&self, py: Python<'_>, is_read_only: bool) -> PyResult<()> {
        self.update(py, |state| state.is_read_only = is_read_only)
    }

    /// Whether `Array.data` may be used: there is no offset, and along some axis there are no gaps.
    #[getter(_has_plain_data)]
    fn has_plain_data(&self) -> PyResult<bool> {
        let state = self.state()?;
        let layout = &state.layout;
        let steps = || {
            let axes = layout.shape().iter().zip(layout.strides());
            axes.filter(|&(&extent, &step)| extent > 1 && step != 0).map(|(_, &step)| step)
        };
        Ok(state.byte_offset() == 0
            && (layout.is_empty() || steps().min().is_none_or(|step| step == 1)))
    }

    /// The buffer or SVM allocation that holds the elements.
    #[getter(_memory)]
    fn memory(this: &Bound<'_, Self>) -> PyResult<Option<Py<PyAny>>> {
        Ok(match &Self::shared_state(this)?.data {
            Data::Object(object) if is_enabled() => Some(whole_of(object.bind(this.py()))),
            Data::Object(object) => Some(object.clone_ref(this.py())),
            Data::Lost(why) => return Err(lost(why)),
            _ => None,
        })
    }

    /// The same, as `Array.data` gives it.
    #[getter(_plain_data)]
    fn plain_data(this: &Bound<'_, Self>) -> PyResult<Option<Py<PyAny>>> {
        match Self::memory(this)? {
            Some(whole) if is_enabled() => data_of(this, whole).map(Some),
            memory => Ok(memory),
        }
    }

    #[setter(_memory)]
    fn set_memory(&self, py: Python<'_>, memory: Py<PyAny>) -> PyResult<()> {
        self.update(py, |state| state.data = Data::Object(memory))
    }

    /// The queue that operations run on by default.
    #[getter(_queue)]
    fn queue(&self, py: Python<'_>) -> PyResult<Option<Py<PyQueue>>> {
        Ok(self.usable_state()?.inherited.queue.as_ref().map(|queue| queue.clone_ref(py)))
    }

    #[setter(_queue)]
    fn set_queue(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = ours)] queue: Option<Py<PyQueue>>,
    ) -> PyResult<()> {
        Self::shared_state(this)?;
        this.get().update(this.py(), |state| state.inherited.queue = queue)
    }

    /// What results get their memory from, if not the queue's own pool.
    #[getter(_allocator)]
    fn allocator(&self, py: Python<'_>) -> PyResult<Option<Py<PyAny>>> {
        Ok(self.state()?.inherited.allocator.as_ref().map(|allocator| allocator.clone_ref(py)))
    }

    #[setter(_allocator)]
    fn set_allocator(&self, py: Python<'_>, allocator: Option<Py<PyAny>>) -> PyResult<()> {
        self.update(py, |state| state.inherited.allocator = allocator)
    }

    /// The audit's id of the memory.
    #[getter(_id)]
    fn id(this: &Bound<'_, Self>) -> PyResult<u64> {
        let state = this.get().state()?;
        match &state.data {
            // The search for holders asks, which must not compute anything. Zero is no object's id.
            Data::Deferred(storage) => Ok(storage.if_stored().map_or(0, |memory| memory.id())),
            _ => Ok(state.place(this.py())?.memory().id()),
        }
    }

    #[getter(_owner)]
    fn owner(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        Ok(self.usable_state()?.inherited.owner.clone_ref(py))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        // The lock is never held across a call into Python.
        self.0.lock().as_ref().map_or(Ok(()), |state| state.traverse(&visit))
    }

    fn __clear__(&self) {
        let state = self.0.lock().take();
        drop(state);
    }
}
