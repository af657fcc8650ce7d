//! One call of a kernel builder: where it runs, and the event that it ends with.

use std::cell::Cell;

use clkeep::array::custom::Argument;
use clkeep::array::{self, Array, Executor};
use clkeep::{Event, Memory, QueueProperties};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyTuple, PyType};

use super::Builder;
use super::arguments::Converted;
use crate::array::call::Call;
use crate::array::class::ArrayBase;
use crate::array::convert::{ItemType, array_exception};
use crate::error::Raise;
use crate::event::{PyEvent, WaitFor, wait_list};
use crate::queue::PyQueue;
use crate::wrapper::refuse_pyopencls;

pub struct Invocation<'a, 'py> {
    builder: &'a Builder,
    call: Call<'py>,
    queue: Bound<'py, PyQueue>,
    wait_for: Vec<Event>,
    arguments: Converted,
    /// The number of elements of the first array.
    size: Option<usize>,
}

impl<'a, 'py> Invocation<'a, 'py> {
    /// By default the queue is that of the first array that has one, and the allocator the first's.
    pub fn new(
        builder: &'a Builder,
        args: &Bound<'py, PyTuple>,
        queue: Option<&Bound<'py, PyQueue>>,
        allocator: Option<&Bound<'py, PyAny>>,
        wait_for: WaitFor<'_, 'py>,
    ) -> PyResult<Self> {
        let (py, parameters) = (args.py(), &builder.parameters);
        parameters.check_count(args)?;
        let arrays = || args.iter().filter_map(|object| object.cast_into::<ArrayBase>().ok());
        let own_queue = |array: Bound<'py, ArrayBase>| {
            Some(array.get().state().ok()?.inherited.queue.as_ref()?.bind(py).clone())
        };
        let Some(queue) = queue.cloned().or_else(|| arrays().find_map(own_queue)) else {
            args.iter().try_for_each(|object| refuse_pyopencls(&object))?;
            let name = parameters.operation();
            let text = format!("{name} needs queue=, as none of its arguments has a queue");
            return Err(PyValueError::new_err(text));
        };
        let (like, size) = match arrays().next() {
            Some(first) => (first.clone(), Some(first.get().state()?.layout.len())),
            None => (plain_array(&queue)?, None),
        };
        let (call, wait_for) =
            (Call::new(&like, Some(&queue), allocator)?, wait_list(wait_for)?.into_vec());
        let mut new =
            Invocation { builder, call, queue, wait_for, arguments: Converted::default(), size };
        parameters.convert(args, new.queue.get().handle()?, &mut new.arguments)?;
        Ok(new)
    }

    pub fn queue(&self) -> &Bound<'py, PyQueue> {
        &self.queue
    }

    pub fn size(&self) -> Option<usize> {
        self.size
    }

    /// Runs `work`, which changes arguments, and returns an event that ends with all of it.
    pub fn change(
        &mut self,
        work: impl FnOnce(Executor<'_>, &[Argument<'_>]) -> array::Result<()>,
    ) -> PyResult<PyEvent> {
        let ((), last) = self.execute(true, work)?;
        let event = self.conclusion(last)?;
        self.arguments.written_memory().for_each(|memory| memory.note_write(&event));
        Ok(PyEvent::wrap(event))
    }

    /// Runs `work`, which makes or fills an array. Its event is there at least if it is wanted.
    pub fn compute(
        &mut self,
        wants_event: bool,
        work: impl FnOnce(Executor<'_>, &[Argument<'_>]) -> array::Result<Array>,
    ) -> PyResult<(Array, Option<Event>)> {
        let records =
            wants_event || self.call.queue()?.is_profiling() || self.arguments.has_host_memory();
        let (result, last) = self.execute(records, work)?;
        let event = last.map(|last| self.conclusion(Some(last))).transpose()?;
        if let Some(event) = &event {
            let written = self.arguments.written_memory().chain([result.memory()]);
            written.for_each(|memory| memory.note_write(event));
        }
        Ok((result, event))
    }

    /// With `records`, this also gives the event of the last command, if there was one.
    fn execute<T>(
        &mut self,
        records: bool,
        work: impl FnOnce(Executor<'_>, &[Argument<'_>]) -> array::Result<T>,
    ) -> PyResult<(T, Option<Event>)> {
        let last = Cell::new(None);
        let on =
            self.builder.tune(Executor::new(self.call.queue()?, &self.call).after(&self.wait_for));
        let on = if records { on.recording(&last) } else { on };
        let result =
            self.arguments.with(on, |arguments| work(on, arguments)).map_err(array_exception)?;
        Ok((result, last.take()))
    }

    /// An event that ends after `last`, and after every write to the arguments.
    fn conclusion(&self, last: Option<Event>) -> PyResult<Event> {
        let queue = self.call.queue()?;
        let Some(mut event) = last else { return queue.marker(&self.wait_for).raise() };
        // Copies are written back side by side there.
        if queue.properties().contains(QueueProperties::OUT_OF_ORDER) {
            let others = |memory: &Memory| {
                memory.note_write(&event);
                memory.recent_writes().map(|writes| writes.others)
            };
            let others = self.arguments.written_memory().map(others);
            let mut all = others.collect::<Result<Vec<_>, _>>().raise()?.concat();
            if !all.is_empty() {
                all.push(event);
                event = queue.marker(&all).raise()?;
            }
        }
        self.arguments.pin(self.queue.py(), &event);
        Ok(event)
    }

    /// A Python array for the new `array`, of the first array's face if that has such items.
    pub fn wrap(self, array: Array, item: ItemType) -> PyResult<Bound<'py, PyAny>> {
        let (is_opaque, call) = (item.opaque.is_some(), self.call.of_type(item));
        let mut state = call.state_of(array);
        // The standard has no structs, and a subclass has state that means nothing for this result.
        if !state.inherited.adopts && (state.inherited.is_cl_array || !is_opaque) {
            return ArrayBase::derive(call.like(), state);
        }
        let like = plain_array(&self.queue)?;
        let allocator = state.inherited.allocator.take();
        state.inherited = like.get().state()?.inherited.clone_ref(like.py());
        state.inherited.allocator = allocator;
        ArrayBase::derive(&like, state)
    }
}

/// An empty `clkeep.array.Array`, for results to take after.
fn plain_array<'py>(queue: &Bound<'py, PyQueue>) -> PyResult<Bound<'py, ArrayBase>> {
    static ARRAY: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    Ok(ARRAY.import(queue.py(), "clkeep.array", "Array")?.call1((queue, 0, "u1"))?.cast_into()?)
}
