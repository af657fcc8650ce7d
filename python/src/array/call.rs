//! Running an engine operation on behalf of a Python array.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use clkeep::array::{self, Array, Executor, Fusion, LazyArray, LazyExecutor, Recorder};
use clkeep::{Allocator, Event, Memory, Queue};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::class::ArrayBase;
use super::conventions::Conventions;
use super::convert::{ItemType, array_exception};
use super::fusion;
use super::state::{Data, Inherited, State, memory_in};
use super::unaligned::Unaligned;
use crate::error::{Raise, collecting_if_full, retrying_if_full};
use crate::pool::native_allocator;
use crate::queue::PyQueue;

/// One operation: the array whose class its results take, and where it runs.
pub(crate) struct Call<'py> {
    like: Bound<'py, ArrayBase>,
    state: Arc<State>,
    queue: Bound<'py, PyQueue>,
    allocator: Option<Bound<'py, PyAny>>,
    wait_for: Vec<Event>,
    item: Option<ItemType>,
    /// What a Python allocator returned. It is kept alive, since dropping it may recycle its
    /// memory.
    allocated: RefCell<Vec<(Memory, Bound<'py, PyAny>)>>,
    /// Whether commands get events even if the queue does not profile.
    needs_event: bool,
    /// The event of the last command, if commands get events.
    last_event: Cell<Option<Event>>,
}

// SAFETY: the allocations of one operation are checked to be apart. As in PyOpenCL, the user
// vouches that nothing else has the memory of an allocator that is written in Python.
unsafe impl Allocator for Call<'_> {
    fn allocate_for(&self, queue: &Queue, size: usize) -> clkeep::Result<Memory> {
        let external = |error: PyErr| clkeep::Error::External(Box::new(error));
        self.allocate(queue, size).map_err(external)
    }
}

impl<'py> Call<'py> {
    fn allocate(&self, queue: &Queue, size: usize) -> PyResult<Memory> {
        let native = |source: &dyn Allocator| {
            collecting_if_full(self.like.py(), || source.allocate_for(queue, size))
        };
        let Some(allocator) = self.allocator.as_ref().filter(|_| size > 0) else {
            return native(self.queue.get().workspace()?);
        };
        if let Some(source) = native_allocator(allocator) {
            return native(source);
        }
        let object = allocator.call1((size,))?;
        let memory = memory_in(&object, Some(queue))?;
        let bytes = |it: &Memory| it.offset_in_block()..it.offset_in_block() + it.size();
        let overlaps = |(other, _): &(Memory, _)| {
            let (new, old) = (bytes(&memory), bytes(other));
            other.shares_block_with(&memory) && new.start < old.end && old.start < new.end
        };
        if self.allocated.borrow().iter().any(overlaps) {
            return Err(PyValueError::new_err(
                "the allocator returned memory that is still in use",
            ));
        }
        self.allocated.borrow_mut().push((memory.clone(), object));
        Ok(memory)
    }

    /// An operation on `queue` with memory from `allocator`, by default those of `like`.
    pub fn new(
        like: &Bound<'py, ArrayBase>,
        queue: Option<&Bound<'py, PyQueue>>,
        allocator: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Self> {
        let (py, state) = (like.py(), like.get().usable_state()?);
        let queue = queue
            .or(state.inherited.queue.as_ref().map(|queue| queue.bind(py)))
            .ok_or_else(|| {
                PyValueError::new_err(
                    "the array has no queue: pass one, or use array.with_queue(queue)",
                )
            })?;
        let allocator =
            allocator.or(state.inherited.allocator.as_ref().map(|allocator| allocator.bind(py)));
        Ok(Call {
            like: like.clone(),
            queue: queue.clone(),
            allocator: allocator.cloned(),
            state,
            wait_for: Vec::new(),
            item: None,
            allocated: RefCell::default(),
            needs_event: false,
            last_event: Cell::default(),
        })
    }

    /// Like [`new`](Self::new). If `like` has no queue, the first of `others` that has one lends
    /// it.
    pub fn with_any_queue<'a>(
        like: &Bound<'py, ArrayBase>,
        others: impl IntoIterator<Item = &'a Bound<'py, ArrayBase>>,
        queue: Option<&Bound<'py, PyQueue>>,
        allocator: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Self>
    where
        'py: 'a,
    {
        Self::new(like, queue, allocator).or_else(|error| {
            let lender = others.into_iter().find_map(|other| Self::new(other, None, None).ok());
            Self::new(like, Some(&lender.ok_or(error)?.queue), allocator)
        })
    }

    /// Makes the operation wait for `events` too.
    pub fn after(self, events: Vec<Event>) -> Self {
        Call { wait_for: events, ..self }
    }

    /// Describes opaque results, which are otherwise taken to be like the array's items.
    pub fn of_type(self, item: ItemType) -> Self {
        Call { item: Some(item), ..self }
    }

    /// Runs `work`, and returns its result as it is.
    pub fn execute<T>(&self, work: impl FnOnce(Executor<'_>) -> array::Result<T>) -> PyResult<T> {
        let queue = self.queue()?;
        let executor = Executor::new(queue, self).after(&self.wait_for);
        let records = self.needs_event || queue.is_profiling();
        work(if records { executor.recording(&self.last_event) } else { executor })
            .map_err(array_exception)
    }

    /// Runs `work`, which makes a new array.
    pub fn run(
        &self,
        work: impl FnOnce(Executor<'_>) -> array::Result<Array>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let state = self.state_of(self.execute(work)?);
        ArrayBase::derive(&self.like, state)
    }

    fn fusion(&self) -> Fusion {
        let must_run_now = !self.wait_for.is_empty() || self.needs_event;
        if must_run_now { Fusion::Off } else { fusion::present(self.state.inherited.is_cl_array) }
    }

    #[inline]
    pub fn may_defer(&self) -> bool {
        self.fusion() != Fusion::Off
    }

    /// The recorder that takes this operation, if it may be deferred.
    #[inline]
    fn recorder(&self) -> PyResult<Option<Recorder>> {
        match self.fusion() {
            Fusion::Off => Ok(None),
            when => fusion::recorder(self.queue.get(), self.allocator.as_ref(), when),
        }
    }

    /// Like [`execute`](Self::execute), for operations that `recorder` may put off.
    #[inline]
    fn execute_lazily<T>(
        &self,
        recorder: Option<&Recorder>,
        work: impl Fn(LazyExecutor<'_>) -> array::Result<T>,
    ) -> PyResult<T> {
        match recorder {
            Some(recorder) => retrying_if_full(self.like.py(), || work(recorder.executor()))?
                .map_err(array_exception),
            None => self.execute(|on| work(on.lazy())),
        }
    }

    /// Runs `work`, which makes a new array and may be put off.
    pub fn run_lazily(
        &self,
        work: impl Fn(LazyExecutor<'_>) -> array::Result<LazyArray>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.finish_lazy(self.execute_lazily(self.recorder()?.as_ref(), work)?)
    }

    /// The only element of `array`, which may be pending.
    pub fn number(&self, array: &LazyArray) -> PyResult<array::Scalar> {
        self.execute_lazily(self.recorder()?.as_ref(), |on| on.number(array))
    }

    /// The Python array for the new `array`.
    #[inline]
    fn finish_lazy(&self, array: LazyArray) -> PyResult<Bound<'py, PyAny>> {
        let (storage, dtype, layout) = array.into_parts();
        let state = match storage.into_memory() {
            Ok(memory) => self.state_of_parts((memory, dtype, layout)),
            Err(storage) => self.describe(Data::Deferred(storage), dtype, layout),
        };
        ArrayBase::derive(&self.like, state)
    }

    /// Runs `work`, which makes several new arrays.
    pub fn run_many(
        &self,
        work: impl FnOnce(Executor<'_>) -> array::Result<Vec<Array>>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let results = self.execute(work)?.into_iter();
        results.map(|array| ArrayBase::derive(&self.like, self.state_of(array))).collect()
    }

    /// Runs `work`, which changes the elements of `target`.
    pub fn write(
        &self,
        target: &Bound<'py, ArrayBase>,
        work: impl FnOnce(Executor<'_>, &Array) -> array::Result<()>,
    ) -> PyResult<()> {
        self.change(target, work).map(drop)
    }

    /// Like [`write`](Self::write), for an assignment that may be put off or fused with its
    /// operands.
    pub fn write_lazily(
        &self,
        target: &Bound<'py, ArrayBase>,
        work: impl Fn(LazyExecutor<'_>, &LazyArray) -> array::Result<()>,
    ) -> PyResult<()> {
        let state = target.get().state()?;
        state.check_writable()?;
        let is_aligned = state.misalignment == 0;
        drop(state);
        match self.recorder()? {
            Some(recorder) if is_aligned => {
                let place = ArrayBase::deferrable_state(target)?.lazy_place(target.py())?;
                self.execute_lazily(Some(&recorder), |on| work(on, &place))
            }
            _ => self.write(target, |on, place| work(on.lazy(), &place.into())),
        }
    }

    /// Like [`write`](Self::write), and gives an event that ends with the work.
    pub fn write_with_event(
        self,
        target: &Bound<'py, ArrayBase>,
        work: impl FnOnce(Executor<'_>, &Array) -> array::Result<()>,
    ) -> PyResult<Event> {
        let call = Call { needs_event: true, ..self };
        call.change(target, work)?.map_or_else(|| call.queue()?.marker(&call.wait_for).raise(), Ok)
    }

    fn change(
        &self,
        target: &Bound<'py, ArrayBase>,
        work: impl FnOnce(Executor<'_>, &Array) -> array::Result<()>,
    ) -> PyResult<Option<Event>> {
        let (place, state) = (ArrayBase::place(target)?, target.get().state()?);
        state.check_writable()?;
        self.execute(|executor| match state.misalignment {
            0 => work(executor, &place),
            misalignment => Unaligned { place: place.clone(), misalignment }.change(executor, work),
        })?;
        Ok(self.note_write(place.memory()))
    }

    /// Lets `Array.events` show the last command's event, if it has one, as a write to `memory`.
    fn note_write(&self, memory: &Memory) -> Option<Event> {
        self.last_event.take().inspect(|event| memory.note_write(event))
    }

    /// The state of a Python array for the new `array`.
    pub fn state_of(&self, array: Array) -> State {
        self.state_of_parts(array.into_parts())
    }

    fn state_of_parts(
        &self,
        (memory, dtype, layout): (Memory, array::DType, array::Layout),
    ) -> State {
        self.note_write(&memory);
        let allocated = self.allocated.borrow();
        let data = match allocated.iter().find(|(known, _)| *known == memory) {
            Some((_, object)) => Data::Object(object.clone().unbind()),
            None => Data::Private(memory),
        };
        self.describe(data, dtype, layout)
    }

    /// The state of a result of this operation.
    pub fn describe(&self, data: Data, dtype: array::DType, layout: array::Layout) -> State {
        let (py, inherited) = (self.like.py(), &self.state.inherited);
        State {
            data,
            item: self.item.as_ref().unwrap_or(&self.state.item).changed_to(py, dtype),
            is_scalar: layout.rank() == 0 && !inherited.is_cl_array,
            is_read_only: false,
            layout,
            misalignment: 0,
            inherited: Inherited {
                queue: Some(self.queue.clone().unbind()),
                allocator: self.allocator.clone().map(Bound::unbind),
                owner: inherited.owner.clone_ref(py),
                ..*inherited
            },
        }
    }

    pub fn queue(&self) -> PyResult<&Queue> {
        self.queue.get().handle()
    }

    pub fn python_queue(&self) -> &Bound<'py, PyQueue> {
        &self.queue
    }

    pub fn conventions(&self) -> Conventions {
        self.state.inherited.conventions()
    }

    pub fn like(&self) -> &Bound<'py, ArrayBase> {
        &self.like
    }
}
