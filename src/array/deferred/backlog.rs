//! Small assignments that wait, so that a loop of them takes few launches.
//!
//! An assignment may wait only while all of its recorder's pending nodes are *small*: a
//! [`Sequence`] can take them in less time than a launch, and they have one type. Before anything
//! else of the recorder runs, the assignments run in such a sequence, in program order with the
//! nodes that came before the last of them. So each node finds in memory what was there when it was
//! recorded.
//!
//! Only its cell can reach a target's memory, and the cell starts the backlog before it hands that
//! out. It also keeps the recorder alive: a write that nobody could see is dropped.

use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::batch::{Batch, Entry, Fate, Goal, Operand};
use super::node::{Node, Source, release};
use super::registry::Turn;
use super::schedule::strides_of_totals;
use super::storage::Cell;
use super::task::{Action, Task};
use super::{Recorder, rhythm};
use crate::Memory;
use crate::array::ops::sequence::{MOST_ELEMENTS, Operation, Place, Sequence};
use crate::array::tuning::Tuning;
use crate::array::{DType, Error, Executor, Result};
use crate::census::Site;
use crate::profile::{self, Recorded};

/// An assignment. Its target is the node's last operand.
#[derive(Clone)]
struct Write {
    node: Arc<Node>,
    target: Weak<Cell>,
}

#[derive(Default)]
pub(super) struct Backlog {
    writes: Vec<Write>,
    /// The type of all the pending nodes, if they are known to be small.
    common_type: Option<DType>,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    /// Notes a new pending node, with its type if it is small.
    #[inline]
    pub fn note_node(&mut self, small_type: Option<DType>) {
        self.common_type.take_if(|common| Some(*common) != small_type);
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        release(self.writes.drain(..).map(|write| Source::Node(write.node)));
    }
}

impl Recorder {
    pub(super) fn has_backlog(&self) -> bool {
        self.with_backlog(|backlog| !backlog.is_empty())
    }

    /// Whether a small assignment to `dtype` looks as if it may wait, and that is worth a kernel.
    pub(super) fn wants_write(&self, dtype: DType) -> bool {
        let (common, is_empty) = self.with_backlog(|it| (it.common_type, it.is_empty()));
        common == Some(dtype)
            || (is_empty
                && self.has_only_small_nodes(dtype)
                && rhythm::is_worth_a_backlog(self.queue().id(), dtype))
    }

    fn has_only_small_nodes(&self, dtype: DType) -> bool {
        let cells = self.living_cells().0;
        cells.iter().filter_map(|cell| cell.node_in(self)).all(|it| it.small_type == Some(dtype))
    }

    /// Adds the assignment `node` to the backlog, unless it cannot wait after all.
    pub(super) fn add_write(&self, node: Arc<Node>, target: &Arc<Cell>) -> Result<bool> {
        let (Some(dtype), Some(id)) = (node.small_type, safe_target_of(&node)) else {
            return Ok(false);
        };
        let turn = self.take_turn()?;
        turn.start_readers_of(id, self)?;
        let (common, is_empty) = self.with_backlog(|it| (it.common_type, it.is_empty()));
        if common != Some(dtype) && is_empty {
            // If it does not compile, the assignment fails and its target stays readable.
            self.at_once().sequence_kernel(dtype)?;
            // This comes first, so that a node which another thread adds meanwhile undoes it.
            self.with_backlog(|backlog| backlog.common_type = Some(dtype));
            if !self.has_only_small_nodes(dtype) {
                self.with_backlog(|backlog| backlog.common_type = None);
                return Ok(false);
            }
        } else if common != Some(dtype) {
            return Ok(false);
        }
        let Some(is_first) = target.expect_write(self, id) else { return Ok(false) };
        // A reader that another thread is recording could run before the write and after it.
        if is_first && turn.has_other_recorders() && !self.all_work(Some(&node)).watches_alone(id) {
            target.end_writes(None);
            return Ok(false);
        }
        let write = Write { node, target: Arc::downgrade(target) };
        self.with_backlog(|backlog| backlog.writes.push(write));
        Ok(true)
    }

    /// All that waits, and one `more` assignment.
    fn all_work(&self, more: Option<&Arc<Node>>) -> Batch {
        let writes = self.with_backlog(|backlog| backlog.writes.clone());
        let nodes = writes.iter().map(|write| &write.node).chain(more);
        Batch::of_writes(self, self.living_cells().0, |_| true, nodes)
    }

    /// Whether there is a backlog, and `goal` needs neither that nor anything else. Other threads'
    /// work then leaves it alone, or else its cuts would be a matter of luck.
    pub(super) fn has_backlog_apart_from(&self, goal: Goal) -> bool {
        match goal {
            Goal::ReadersOf(id) => self.has_backlog() && !self.all_work(None).reads(id),
            Goal::Hoard => self.has_backlog() && !self.all_work(None).is_hoarding(),
            _ => false,
        }
    }

    pub(super) fn start_backlog(&self) -> Result<()> {
        self.run_backlog(&self.take_turn()?).map(drop)
    }

    /// Enqueues the backlog, and says whether there was one. After a failure it still waits, unless
    /// some of it has been enqueued: its targets are then lost.
    pub(super) fn run_backlog(&self, _: &Turn) -> Result<bool> {
        let writes = self.with_backlog(|backlog| backlog.writes.clone());
        let Some(last) = writes.iter().map(|write| &write.node).max_by_key(|node| node.serial)
        else {
            return Ok(false);
        };
        let (on, (cells, listed)) = (self.at_once().late(), self.living_cells());
        let pending = cells.iter().map(Arc::downgrade).collect();
        let is_due = |node: &Node| node.serial <= last.serial && node.small_type == last.small_type;
        let batch = Batch::of_writes(self, cells, is_due, writes.iter().map(|write| &write.node));
        let mut sequence = on.sequence(last.task.dtype)?;
        let outcome = batch.run_in_sequence(&on, &mut sequence, last.task.dtype);
        match &outcome {
            Err(_) if !sequence.has_launched() => return outcome.map(|()| false),
            Err(error) => self.lose_backlog(error),
            Ok(()) => {
                drop((batch, writes));
                self.end_backlog(None);
            }
        }
        self.note_start(listed, pending);
        rhythm::note_outcome(true);
        outcome.map(|()| true)
    }

    /// Gives up the backlog's targets, and the pending results, which may have read them.
    #[cold]
    pub(super) fn lose_backlog(&self, error: &Error) {
        let cells = self.living_cells().0;
        cells.iter().filter(|cell| cell.node_in(self).is_some()).for_each(|cell| cell.lose(error));
        self.end_backlog(Some(error));
    }

    fn end_backlog(&self, error: Option<&Error>) {
        let writes = self.with_backlog(|backlog| std::mem::take(&mut backlog.writes));
        for same in writes.chunk_by(|a, b| a.target.ptr_eq(&b.target)) {
            same[0].target.upgrade().inspect(|cell| cell.end_writes(error));
        }
        release(writes.into_iter().map(|write| Source::Node(write.node)));
    }
}

/// A new node's [`extra_positions`](Node::extra_positions), if it is small.
#[inline]
pub(super) fn extra_positions(task: &Task, sources: &[Source], tuning: &Tuning) -> Option<usize> {
    let (_, shape) = task.instruction.as_ref()?;
    let mut extra = shape.iter().product::<usize>().saturating_sub(tuning.sequence_free_positions);
    for source in sources {
        match source {
            Source::Stored(it)
                if it.memory().size() <= MOST_ELEMENTS.saturating_mul(task.dtype.size()) => {}
            Source::Node(earlier) if earlier.small_type == Some(task.dtype) => {
                extra += earlier.extra_positions
            }
            _ => return None,
        }
    }
    (extra <= tuning.sequence_launch).then_some(extra)
}

/// The id of an assignment's target, if that is stored and writable, and no operand is in its way.
fn safe_target_of(node: &Node) -> Option<u64> {
    let sources = node.sources.lock();
    let (Source::Stored(watch), operands) = sources.split_last()? else { return None };
    let (memory, last) = (watch.memory(), operands.len());
    let is_apart = |(k, source): (usize, &Source)| match source {
        Source::Stored(other) if other.memory() == memory => {
            let (view, target) = (node.view_in(k, memory), node.view_in(last, memory));
            view.is_same_view(&target) || !view.may_share_elements(&target)
        }
        _ => true,
    };
    (!memory.is_read_only() && operands.iter().enumerate().all(is_apart)).then(|| memory.id())
}

impl Batch {
    /// Enqueues the entries, which are small and of `dtype`, and then stores their results.
    fn run_in_sequence(&self, on: &Executor, sequence: &mut Sequence, dtype: DType) -> Result<()> {
        let allocate = |len: usize| on.output(&[len], dtype).map(|array| array.into_parts().0);
        // Each result's own memory, or else where it starts in memory that the temporaries share.
        let (mut homes, mut shared_len) = (Vec::with_capacity(self.entries.len()), 0);
        for Entry { node, fate, .. } in &self.entries {
            let len = node.task.layout.len();
            homes.push(match fate {
                Fate::Wanted => (Some(Site::as_if_at(node.site, || allocate(len))?), 0),
                _ => (None, shared_len),
            });
            shared_len += if *fate == Fate::Temporary { len } else { 0 };
        }
        let shared = allocate(shared_len)?;
        let home = |at: usize| (homes[at].0.as_ref().unwrap_or(&shared), homes[at].1);
        let _lines = profile::is_on()
            .then(|| Recorded::at(&Vec::from_iter(self.entries.iter().map(|it| it.node.site))));
        for at in 0..self.entries.len() {
            self.push_entry(at, sequence, home)?;
        }
        sequence.launch()?;
        for (Entry { node, cell, .. }, (memory, _)) in self.entries.iter().zip(&homes) {
            let Some(memory) = memory else { continue };
            node.store(memory);
            cell.iter().for_each(|cell| cell.fill(node, memory.clone()));
        }
        Ok(())
    }

    /// `home` gives the memory of an entry's result, and where in it that starts.
    fn push_entry<'a>(
        &'a self,
        at: usize,
        sequence: &mut Sequence,
        home: impl Fn(usize) -> (&'a Memory, usize),
    ) -> Result<()> {
        let Entry { node, operands, fate, .. } = &self.entries[at];
        let (task, mut arrays) = (&node.task, SmallVec::<[Place; 3]>::new());
        let (instruction, shape) = task.instruction.as_ref().expect("the node is small");
        for ((operand, offset), (_, view)) in operands.iter().zip(&node.offsets).zip(&task.views) {
            let (memory, start) = match *operand {
                Operand::Entry(from) => home(from),
                Operand::Input { input, .. } => (&self.inputs[input].memory, 0),
            };
            let strides = view.broadcast_strides(shape)?;
            arrays.push(Place { memory, offset: start + offset, strides });
        }
        let (reduced, strides) = match task.action {
            Action::Reduce(_, axes) => (axes, strides_of_totals(shape, axes)),
            _ => (0, task.layout.strides().into()),
        };
        let (memory, offset) = home(at);
        let own = Place { memory, offset, strides };
        let out = arrays.last().filter(|_| *fate == Fate::Assigned).unwrap_or(&own);
        let (instruction, number) = (*instruction, node.numbers.first().copied());
        // SAFETY: the views fitted their arrays when they were recorded, and the node is small. Its
        // result is new, or is a target that no operand is in the way of.
        unsafe {
            sequence.push(Operation { instruction, shape, reduced, out, arrays: &arrays, number })
        }
    }
}
