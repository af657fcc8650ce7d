//! What a lazy array's elements are in.

use std::fmt;
use std::sync::Arc;

use super::LazyArray;
use super::batch::Goal;
use super::node::{Node, Source};
use super::recorder::Recorder;
use crate::Memory;
use crate::array::handle::{lacks_fp64, sealed, too_small};
use crate::array::{Array, DType, Error, Layout, Result, Storage};
use crate::memory::Watch;
use crate::sync::SpinMutex;

/// The storage of a [`LazyArray`]: memory, or the recorded operation that will make it. Clones and
/// views share it.
#[derive(Clone)]
pub struct Deferred(Holder);

#[derive(Clone)]
enum Holder {
    /// Memory that others have too.
    Fixed(Memory),
    Cell(Arc<Cell>),
}

/// An array's identity. Until its memory has been handed out, overwriting all of it need not touch
/// any: the cell takes the node of the new value.
pub(super) struct Cell {
    bytes: usize,
    lacks_fp64: bool,
    contents: SpinMutex<Contents>,
}

struct Contents {
    value: Value,
    /// Whether someone may have the memory, and expect to find the array's later values there.
    is_shared: bool,
    /// How often the cell has taken a new node, or a write that waits.
    changes: u64,
    /// The recorder in whose [backlog](super::backlog) such writes wait.
    writer: Option<Recorder>,
}

enum Value {
    Pending(Arc<Node>, Recorder),
    Stored(Memory),
    /// It could not be computed before an operand went out of sight, for this reason.
    Lost(Arc<str>),
}

/// Why an array cannot be an operand of a node.
pub(super) enum Obstacle {
    /// It waits in another recorder.
    PendingElsewhere,
    MustBeReadNow,
}

impl Contents {
    fn memory_for_late_writes(&self, recorder: &Recorder) -> Option<&Memory> {
        let Value::Stored(memory) = &self.value else { return None };
        let has_no_other_writer = self.writer.as_ref().is_none_or(|own| own == recorder);
        (has_no_other_writer && memory.has_one_holder()).then_some(memory)
    }
}

impl Cell {
    fn new(bytes: usize, lacks_fp64: bool, value: Value) -> Arc<Cell> {
        let contents =
            SpinMutex::new(Contents { value, is_shared: false, changes: 0, writer: None });
        Arc::new(Cell { bytes, lacks_fp64, contents })
    }

    pub fn pending(node: Arc<Node>, recorder: &Recorder) -> Arc<Cell> {
        Cell::new(node.task.bytes, recorder.lacks_fp64(), Value::Pending(node, recorder.clone()))
    }

    /// Its node, if it waits in `recorder`.
    pub fn node_in(&self, recorder: &Recorder) -> Option<Arc<Node>> {
        match &self.contents.lock().value {
            Value::Pending(node, own) if own == recorder => Some(node.clone()),
            _ => None,
        }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.contents.lock().value, Value::Pending(..))
    }

    /// Gives it the result of `node`, unless it has moved on to another.
    pub fn fill(&self, node: &Arc<Node>, memory: Memory) {
        self.settle(Value::Stored(memory), |own| Arc::ptr_eq(own, node));
    }

    pub fn lose(&self, error: &Error) {
        self.settle(Value::Lost(error.to_string().into()), |_| true);
    }

    fn settle(&self, mut value: Value, is_for: impl FnOnce(&Arc<Node>) -> bool) {
        let mut contents = self.contents.lock();
        if matches!(&contents.value, Value::Pending(node, _) if is_for(node)) {
            std::mem::swap(&mut contents.value, &mut value);
        }
        drop((contents, value));
    }

    /// Whether writes to it may wait in `recorder`'s backlog.
    pub fn allows_late_writes(&self, recorder: &Recorder) -> bool {
        self.contents.lock().memory_for_late_writes(recorder).is_some()
    }

    /// Notes that such a write waits, if it may and the memory still has this id, and then says
    /// whether it is the first.
    pub fn expect_write(&self, recorder: &Recorder, id: u64) -> Option<bool> {
        let mut contents = self.contents.lock();
        contents.memory_for_late_writes(recorder).filter(|memory| memory.id() == id)?;
        // Later operations go as they would after a write that did not wait.
        (contents.changes, contents.is_shared) = (contents.changes + 1, true);
        let is_first = contents.writer.is_none();
        contents.writer.get_or_insert_with(|| recorder.clone());
        Some(is_first)
    }

    /// Notes that those writes have been enqueued, or with an `error` that they never will be.
    pub fn end_writes(&self, error: Option<&Error>) {
        let lost = error.map(|error| Value::Lost(error.to_string().into()));
        let mut contents = self.contents.lock();
        let old =
            (contents.writer.take(), lost.map(|it| std::mem::replace(&mut contents.value, it)));
        drop((contents, old));
    }

    /// How often it has taken a new node and whether it has memory, if it may take another.
    pub fn may_change(&self) -> Option<(u64, bool)> {
        let contents = self.contents.lock();
        (!contents.is_shared)
            .then(|| (contents.changes, matches!(contents.value, Value::Stored(_))))
    }

    /// Takes `node` as its value, unless it has changed or been shared since `changes` was read.
    pub fn change_to(self: &Arc<Cell>, node: Arc<Node>, recorder: &Recorder, changes: u64) -> bool {
        let small_type = node.small_type;
        let mut value = Value::Pending(node, recorder.clone());
        let mut contents = self.contents.lock();
        let may_change = !contents.is_shared && contents.changes == changes;
        if may_change {
            contents.changes += 1;
            std::mem::swap(&mut contents.value, &mut value);
        }
        drop(contents);
        if may_change {
            recorder.list(self, small_type);
        }
        // This comes last, since it may run the user's code.
        drop(value);
        may_change
    }

    fn memory(self: &Arc<Cell>, shares: bool) -> Result<Memory> {
        loop {
            let mut contents = self.contents.lock();
            if let Some(writer) = contents.writer.clone() {
                drop(contents);
                writer.start_backlog()?;
                continue;
            }
            let recorder = match &contents.value {
                Value::Pending(_, recorder) => recorder.clone(),
                Value::Stored(memory) => {
                    let memory = memory.clone();
                    contents.is_shared |= shares;
                    return Ok(memory);
                }
                Value::Lost(why) => {
                    return Err(Error::Value(format!("the array could not be computed: {why}")));
                }
            };
            drop(contents);
            recorder.start_for(Goal::Cell(self))?;
        }
    }
}

impl Deferred {
    /// Storage for an array that will be used in place of `memory`, which the caller then drops. If
    /// nothing else has that memory, writes to the whole array can be put off too.
    pub fn taking_over(memory: &Memory) -> Deferred {
        if !memory.is_private() {
            return memory.clone().into();
        }
        Cell::new(memory.size(), lacks_fp64(memory.context()), Value::Stored(memory.clone())).into()
    }

    /// The same storage, taken over if that can be done, and whether no other array has it.
    pub(crate) fn claimed(self) -> (Deferred, bool) {
        let storage = match &self.0 {
            Holder::Fixed(memory) => Deferred::taking_over(memory),
            Holder::Cell(_) => self,
        };
        let is_alone = storage.cell().is_some_and(|cell| Arc::strong_count(cell) == 1);
        (storage, is_alone)
    }

    /// Whether the elements have yet to be computed.
    pub fn is_pending(&self) -> bool {
        let waits = |it: &Contents| it.writer.is_some() || matches!(it.value, Value::Pending(..));
        self.cell().is_some_and(|cell| waits(&cell.contents.lock()))
    }

    /// Computes the elements if need be, and gives the memory in which they stay from now on.
    pub fn stored(&self) -> Result<Memory> {
        self.memory(true)
    }

    /// Computes the elements if need be, and gives memory to read them from. Later writes to the
    /// array may go elsewhere, so it must not be written.
    pub fn for_reading(&self) -> Result<Memory> {
        self.memory(false)
    }

    #[inline]
    fn memory(&self, shares: bool) -> Result<Memory> {
        match &self.0 {
            Holder::Fixed(memory) => Ok(memory.clone()),
            Holder::Cell(cell) => {
                crate::driver::refuse_if_forked()?;
                cell.memory(shares)
            }
        }
    }

    /// The memory, if the elements have been computed.
    pub fn if_stored(&self) -> Option<Memory> {
        (!self.is_pending()).then(|| self.for_reading().ok())?
    }

    pub(super) fn cell(&self) -> Option<&Arc<Cell>> {
        if let Holder::Cell(cell) = &self.0 { Some(cell) } else { None }
    }

    pub(super) fn bytes(&self) -> usize {
        match &self.0 {
            Holder::Fixed(memory) => memory.size(),
            Holder::Cell(cell) => cell.bytes,
        }
    }

    /// Numbers that change whenever the elements may have.
    pub(crate) fn version(&self) -> (u64, u64) {
        let (changes, shared) = match &self.0 {
            Holder::Fixed(memory) => return (0, memory.write_count()),
            Holder::Cell(cell) => match &*cell.contents.lock() {
                Contents { value: Value::Stored(memory), is_shared: true, changes, .. } => {
                    (*changes, Some(memory.clone()))
                }
                contents => (contents.changes, None),
            },
        };
        (changes, shared.map_or(0, |memory| memory.write_count()))
    }

    /// The present elements, as an operand of a node in `recorder`.
    #[inline]
    pub(super) fn as_source(&self, recorder: &Recorder) -> Result<Source, Obstacle> {
        let memory = match &self.0 {
            Holder::Fixed(memory) => memory.clone(),
            Holder::Cell(cell) => match &*cell.contents.lock() {
                Contents { writer: Some(writer), .. } if writer != recorder => {
                    return Err(Obstacle::PendingElsewhere);
                }
                Contents { value, .. } => match value {
                    Value::Pending(node, own) if own == recorder => {
                        return Ok(Source::Node(node.clone()));
                    }
                    Value::Pending(..) => return Err(Obstacle::PendingElsewhere),
                    Value::Stored(memory) => memory.clone(),
                    Value::Lost(_) => return Err(Obstacle::MustBeReadNow),
                },
            },
        };
        recorder.note_operand(memory.size());
        let is_here = memory.context() == recorder.queue().context();
        is_here
            .then(|| Watch::new(memory))
            .flatten()
            .map(Source::Stored)
            .ok_or(Obstacle::MustBeReadNow)
    }
}

impl LazyArray {
    /// Computes the array if need be, and gives the same elements as an ordinary array.
    pub fn stored(&self) -> Result<Array> {
        self.clone().into_stored()
    }

    #[inline]
    pub(crate) fn into_stored(self) -> Result<Array> {
        let (storage, dtype, layout) = self.into_parts();
        match storage.into_memory() {
            Ok(memory) => Ok(Array::within(memory, dtype, layout)),
            Err(cell) => Array::over(cell.stored()?, dtype, layout),
        }
    }

    /// Like [`stored`](Self::stored), for an array that will only be read, and only now.
    #[inline]
    pub fn for_reading(&self) -> Result<Array> {
        let (dtype, layout) = (self.dtype(), self.layout().clone());
        match &self.memory().0 {
            Holder::Fixed(memory) => Ok(Array::within(memory.clone(), dtype, layout)),
            // Only now is its alignment known.
            Holder::Cell(_) => Array::over(self.memory().for_reading()?, dtype, layout),
        }
    }
}

impl From<Memory> for Deferred {
    #[inline]
    fn from(memory: Memory) -> Self {
        Deferred(Holder::Fixed(memory))
    }
}

impl From<Arc<Cell>> for Deferred {
    fn from(cell: Arc<Cell>) -> Self {
        Deferred(Holder::Cell(cell))
    }
}

impl From<Array> for LazyArray {
    #[inline]
    fn from(array: Array) -> Self {
        let (memory, dtype, layout) = array.into_parts();
        Array::within(memory.into(), dtype, layout)
    }
}

impl From<&Array> for LazyArray {
    fn from(array: &Array) -> Self {
        array.clone().into()
    }
}

impl Deferred {
    /// The memory itself, if this is nothing more than that.
    #[inline]
    pub fn into_memory(self) -> Result<Memory, Deferred> {
        if let Holder::Fixed(memory) = self.0 { Ok(memory) } else { Err(self) }
    }
}

impl PartialEq for Deferred {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Holder::Fixed(a), Holder::Fixed(b)) => a == b,
            (Holder::Cell(a), Holder::Cell(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl fmt::Debug for Deferred {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.if_stored() {
            Some(memory) => memory.fmt(f),
            None => write!(f, "{} bytes that have not been computed", self.bytes()),
        }
    }
}

impl Storage for Deferred {}

impl sealed::Sealed for Deferred {
    #[inline]
    fn check_fit(&self, dtype: DType, layout: &Layout) -> Result<()> {
        let bytes = match &self.0 {
            Holder::Fixed(memory) => return Array::check_fit(memory, dtype, layout),
            Holder::Cell(cell) => cell.bytes,
        };
        let end = layout.span().end.checked_mul(dtype.size());
        let fits = dtype.size() > 0 && end.is_some_and(|end| end <= bytes);
        if fits { Ok(()) } else { Err(too_small(bytes, dtype, layout)) }
    }

    fn lacks_fp64(&self) -> bool {
        match &self.0 {
            Holder::Fixed(memory) => memory.lacks_fp64(),
            Holder::Cell(cell) => cell.lacks_fp64,
        }
    }
}
