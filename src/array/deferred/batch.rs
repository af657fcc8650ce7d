//! A recorder's nodes at the moment of a start, and which of them must be stored.

use std::cmp::Reverse;
use std::hash::{Hash, Hasher};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use rustc_hash::FxHasher;
use smallvec::SmallVec;

use super::MEMORY_BUDGET;
use super::node::{Node, Source};
use super::recorder::Recorder;
use super::rhythm::ELEMENTS_PER_LAUNCH;
use super::storage::Cell;
use super::task::Action;
use crate::Memory;
use crate::array::{Array, Layout, Scalar};
use crate::kernel_cache::Key;
use crate::memory::Watch;

/// A result with this many times the elements of anything that it reads, such as all the distances
/// between some points, is not stored just because it is alive.
const GREAT_EXPANSION: usize = 8;
/// The most nodes that may be left for later in that way.
const MOST_LEFT: usize = 48;

/// A batch's lists start with room for a long statement, since growing them takes longer than the rest.
const USUAL_LEN: usize = 16;

/// Why work is started.
#[derive(Clone, Copy)]
pub(super) enum Goal<'a> {
    Everything,
    /// Everything, if the batch keeps much more memory alive than its results will take.
    Hoard,
    /// The graph has grown long. No result is needed, but most will be stored.
    Cut,
    Cell(&'a Arc<Cell>),
    /// The allocation with this id is about to be written.
    ReadersOf(u64),
    Assignment(&'a Assignment),
    /// These two store nothing that they do not need.
    CellAlone(&'a Arc<Cell>),
    AssignmentAlone(&'a Assignment),
}

/// A node whose result goes into an existing array.
pub(super) struct Assignment {
    pub node: Arc<Node>,
    pub target: Array,
}

/// What may become of a node's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fate {
    /// It must be stored.
    Wanted,
    /// It is alive, but may stay pending.
    Kept,
    /// Only other nodes have it.
    Temporary,
    /// It goes into the batch's target.
    Assigned,
}

/// What an entry reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operand {
    Entry(usize),
    /// One of the batch's inputs, from one of its offsets on. A plan does not know the offset
    /// itself.
    Input {
        input: usize,
        offset: usize,
    },
}

pub(super) struct Entry {
    pub node: Arc<Node>,
    pub cell: Option<Arc<Cell>>,
    pub operands: SmallVec<[Operand; 3]>,
    pub fate: Fate,
}

/// Memory that the batch reads.
pub(super) struct Input {
    pub memory: Memory,
    /// Whether only the batch's nodes have it.
    pub is_dead: bool,
    watches: usize,
}

#[derive(Default)]
pub(super) struct Batch {
    /// In program order.
    pub entries: Vec<Entry>,
    pub inputs: Vec<Input>,
    /// Each with its input.
    pub offsets: Vec<(usize, usize)>,
    pub target: Option<Array>,
    /// Whether the kernel that writes the target may store other results too.
    pub may_share_assignment: bool,
}

impl Batch {
    /// The nodes behind `cells`, or `None` if `goal` needs none. Those cells that are pending are
    /// added to `pending`.
    pub fn gather(
        recorder: &Recorder,
        cells: Vec<Arc<Cell>>,
        goal: Goal,
        pending: &mut Vec<Weak<Cell>>,
    ) -> Option<Batch> {
        let mut batch = Batch::with_room(USUAL_LEN);
        pending.reserve(cells.len());
        for cell in cells {
            if let Some(node) = cell.node_in(recorder) {
                let at = batch.add(&node);
                if batch.entries[at].cell.is_none() {
                    pending.push(Arc::downgrade(&cell));
                    batch.entries[at].cell = Some(cell);
                }
            }
        }
        let mut assigned = None;
        if let Goal::Assignment(assignment) | Goal::AssignmentAlone(assignment) = goal {
            batch.add(&assignment.node);
            assigned = Some(Arc::as_ptr(&assignment.node));
            batch.target = Some(assignment.target.clone());
        }
        // An assignment goes last, so that nothing can fail after it.
        batch.complete(|node| Some(std::ptr::from_ref(node)) == assigned);
        batch.may_share_assignment =
            batch.target.as_ref().is_some_and(|it| batch.suits_sharing(it));
        batch.decide_fates(goal).then_some(batch)
    }

    /// The nodes behind a backlog's `writes` and behind `cells`, as far as each `is_due`.
    pub fn of_writes<'a>(
        recorder: &Recorder,
        cells: Vec<Arc<Cell>>,
        is_due: impl Fn(&Node) -> bool,
        writes: impl Iterator<Item = &'a Arc<Node>>,
    ) -> Batch {
        let mut batch = Batch::with_room(6 * USUAL_LEN);
        for node in writes {
            let at = batch.add(node);
            batch.entries[at].fate = Fate::Assigned;
        }
        for cell in cells {
            if let Some(node) = cell.node_in(recorder) {
                let at = batch.add(&node);
                (batch.entries[at].cell, batch.entries[at].fate) = (Some(cell), Fate::Wanted);
            }
        }
        batch.complete(|node| !is_due(node));
        batch.entries.truncate(batch.entries.partition_point(|entry| is_due(&entry.node)));
        let references = batch.references();
        for (entry, references) in batch.entries.iter_mut().zip(references) {
            // A later node has it.
            if entry.fate == Fate::Temporary && Arc::strong_count(&entry.node) > references {
                entry.fate = Fate::Wanted;
            }
        }
        batch
    }

    fn with_room(len: usize) -> Batch {
        let mut batch = Batch::default();
        batch.entries.reserve(len);
        batch.inputs.reserve(USUAL_LEN);
        batch.offsets.reserve(len);
        batch
    }

    /// Adds all that the entries read, and sorts them.
    fn complete(&mut self, goes_last: impl Fn(&Node) -> bool) {
        let mut next = 0;
        while next < self.entries.len() {
            self.find_operands(next);
            next += 1;
        }
        self.sort(goes_last);
    }

    /// How often the batch and its nodes refer to each entry's node.
    fn references(&self) -> SmallVec<[usize; 16]> {
        let mut references: SmallVec<_> = smallvec::smallvec![1; self.entries.len()];
        self.entries.iter().flat_map(Entry::producers).for_each(|at| references[at] += 1);
        references
    }

    /// The position of `node`'s entry.
    fn add(&mut self, node: &Arc<Node>) -> usize {
        let at = node.position.load(Relaxed) as usize;
        if self.entries.get(at).is_some_and(|entry| Arc::ptr_eq(&entry.node, node)) {
            return at;
        }
        node.position.store(self.entries.len() as u32, Relaxed);
        let operands = SmallVec::new();
        self.entries.push(Entry {
            node: node.clone(),
            cell: None,
            operands,
            fate: Fate::Temporary,
        });
        self.entries.len() - 1
    }

    fn find_operands(&mut self, at: usize) {
        let node = self.entries[at].node.clone();
        for (source, &offset) in node.sources.lock().iter_mut().zip(&node.offsets) {
            if let Source::Node(earlier) = source
                && let Some(result) = earlier.stored.get()
            {
                *source = Source::Stored(Watch::of_result(result.memory().clone()));
            }
            let operand = match source {
                Source::Node(earlier) => Operand::Entry(self.add(earlier)),
                Source::Stored(watch) => self.add_input(watch.memory(), offset),
            };
            self.entries[at].operands.push(operand);
        }
    }

    fn add_input(&mut self, memory: &Memory, offset: usize) -> Operand {
        let input =
            self.inputs.iter().position(|input| input.memory == *memory).unwrap_or_else(|| {
                self.inputs.push(Input { memory: memory.clone(), is_dead: false, watches: 0 });
                self.inputs.len() - 1
            });
        self.inputs[input].watches += 1;
        let offset =
            self.offsets.iter().position(|&it| it == (input, offset)).unwrap_or_else(|| {
                self.offsets.push((input, offset));
                self.offsets.len() - 1
            });
        Operand::Input { input, offset }
    }

    /// Puts the entries in program order, but for each that `goes_last`.
    fn sort(&mut self, goes_last: impl Fn(&Node) -> bool) {
        let place = |entry: &Entry| (goes_last(&entry.node), entry.node.serial);
        if self.entries.is_sorted_by_key(place) {
            return;
        }
        // Entries are large, and their places lie behind a pointer.
        self.entries.sort_by_cached_key(place);
        let mut moved: SmallVec<[usize; 16]> = smallvec::smallvec![0; self.entries.len()];
        for (at, entry) in self.entries.iter().enumerate() {
            moved[entry.node.position.load(Relaxed) as usize] = at;
        }
        for operand in self.entries.iter_mut().flat_map(|entry| &mut entry.operands) {
            if let Operand::Entry(at) = operand {
                *at = moved[*at];
            }
        }
    }

    /// Whether results would lose nothing by being computed where `target` is written. They would if
    /// what they read of it had to be copied first, if it runs across their order, or if they could
    /// have ended a product or a kernel of rows.
    fn suits_sharing(&self, target: &Array) -> bool {
        let layout = target.layout();
        let is_in_the_way = |node: &Node, k: usize, operand: Operand| {
            let Operand::Input { input, .. } = operand else { return false };
            let memory = &self.inputs[input].memory;
            let view = memory.shares_block_with(target.memory()).then(|| node.view_in(k, memory));
            view.is_some_and(|view| view.layout() != layout && view.may_share_elements(target))
        };
        let suits = |Entry { node, operands, .. }: &Entry| match node.task.action {
            Action::Product => false,
            Action::Reduce(..) if node.task.layout.len() != layout.len() => false,
            _ => !operands.iter().enumerate().any(|(k, &operand)| is_in_the_way(node, k, operand)),
        };
        let steps = layout.shape().iter().zip(layout.strides()).filter(|(extent, _)| **extent > 1);
        let is_in_order = steps.is_sorted_by_key(|(_, step)| Reverse(step.unsigned_abs()));
        layout.len() == 1
            || ((is_in_order || layout.len() < ELEMENTS_PER_LAUNCH)
                && self.entries.iter().all(suits))
    }

    /// For each entry, whether it `has` some property, given the answers for those before it.
    fn downstream(&self, has: impl Fn(usize, &[bool]) -> bool) -> SmallVec<[bool; 64]> {
        let mut found = SmallVec::new();
        (0..self.entries.len()).for_each(|at| found.push(has(at, &found)));
        found
    }

    /// Which entries read the allocation `id`, other than through one that `is_stored`.
    fn readers_of(&self, id: u64, is_stored: impl Fn(&Entry) -> bool) -> SmallVec<[bool; 64]> {
        self.downstream(|at, reads| {
            self.entries[at].operands.iter().any(|operand| match *operand {
                Operand::Input { input, .. } => self.inputs[input].memory.root().id() == id,
                Operand::Entry(from) => reads[from] && !is_stored(&self.entries[from]),
            })
        })
    }

    /// The cells without which `goal` is not met.
    pub fn cells_needed_for(&self, goal: Goal) -> Vec<Arc<Cell>> {
        let mut cells: Vec<_> = self.entries.iter().map(|entry| entry.cell.clone()).collect();
        match goal {
            Goal::Cell(cell) | Goal::CellAlone(cell) => return vec![cell.clone()],
            Goal::ReadersOf(id) => {
                let mut reads = self.readers_of(id, |_| false).into_iter();
                cells.retain(|_| reads.next() == Some(true));
            }
            _ => {}
        }
        cells.into_iter().flatten().collect()
    }

    /// Returns whether there is anything to do for `goal`.
    fn decide_fates(&mut self, goal: Goal) -> bool {
        let (references, is_expanding) = (self.references(), self.find_expanding());
        let is_alone = matches!(goal, Goal::CellAlone(_) | Goal::AssignmentAlone(_));
        for (at, entry) in self.entries.iter_mut().enumerate() {
            entry.fate = match (&entry.cell, goal) {
                (Some(own), Goal::Cell(cell) | Goal::CellAlone(cell)) if Arc::ptr_eq(own, cell) => {
                    Fate::Wanted
                }
                (Some(_), Goal::Everything | Goal::Hoard) => Fate::Wanted,
                (Some(_), _) if is_alone || is_expanding[at] => Fate::Kept,
                (Some(_), _) => Fate::Wanted,
                (None, Goal::Assignment(it) | Goal::AssignmentAlone(it))
                    if Arc::ptr_eq(&it.node, &entry.node) =>
                {
                    Fate::Assigned
                }
                // Another thread is recording on it.
                (None, _) if Arc::strong_count(&entry.node) > references[at] => Fate::Kept,
                (None, _) => Fate::Temporary,
            };
        }
        if !is_alone && is_expanding.contains(&true) && self.count_left() > MOST_LEFT {
            let held = self.entries.iter_mut().filter(|entry| entry.cell.is_some());
            held.for_each(|entry| entry.fate = Fate::Wanted);
        }
        match goal {
            Goal::ReadersOf(id) if !self.reads(id) => return false,
            Goal::ReadersOf(id) => self.want_readers_of(id),
            Goal::Cell(cell) | Goal::CellAlone(cell) if !cell.is_pending() => return false,
            Goal::Assignment(assignment) | Goal::AssignmentAlone(assignment) => {
                self.spare_assigned_values();
                // Another thread may have recorded some just now.
                self.want_readers_of(assignment.target.memory().root().id());
            }
            _ => {}
        }
        for input in &mut self.inputs {
            input.is_dead = input.is_unshared();
        }
        !matches!(goal, Goal::Hoard) || self.is_hoarding()
    }

    fn want_readers_of(&mut self, id: u64) {
        let reads = self.readers_of(id, |entry| entry.fate == Fate::Wanted);
        let readers = self.entries.iter_mut().zip(reads).filter(|(_, reads)| *reads);
        for (entry, _) in readers.filter(|(entry, _)| entry.cell.is_some()) {
            entry.fate = Fate::Wanted;
        }
    }

    /// Whether it reads the allocation with this id.
    pub fn reads(&self, id: u64) -> bool {
        self.inputs.iter().any(|input| input.memory.root().id() == id)
    }

    /// Whether nothing has that allocation but the batch and one cell.
    pub fn watches_alone(&self, id: u64) -> bool {
        self.inputs.iter().any(|it| it.memory.id() == id && it.memory.has_only(it.watches + 2))
    }

    /// Whether it keeps much more memory alive than its results will take.
    pub fn is_hoarding(&self) -> bool {
        let dead = self.inputs.iter().filter(|it| it.is_unshared()).map(|it| it.memory.size());
        let results = self.entries.iter().filter(|entry| entry.cell.is_some());
        dead.sum::<usize>()
            > results.map(|entry| entry.node.task.bytes).sum::<usize>() + MEMORY_BUDGET
    }

    fn find_expanding(&self) -> SmallVec<[bool; 64]> {
        let mut largest_read: SmallVec<[usize; 16]> = SmallVec::new();
        let mut is_expanding = SmallVec::new();
        for Entry { node, operands, .. } in &self.entries {
            let (task, len) = (&node.task, node.task.layout.len());
            let read = |(operand, (_, view)): (&Operand, &(_, Layout))| match *operand {
                Operand::Entry(at) => largest_read[at],
                Operand::Input { .. } => view.span().len().min(view.len()),
            };
            let is_large = len >= ELEMENTS_PER_LAUNCH && task.action != Action::Product;
            let largest = is_large.then(|| operands.iter().zip(&task.views).map(read).max());
            let largest = largest.flatten().map_or(len, |largest| largest.min(len));
            is_expanding.push(largest <= len / GREAT_EXPANSION);
            largest_read.push(largest);
        }
        is_expanding
    }

    /// How many nodes would stay pending if only the wanted ones were stored.
    fn count_left(&self) -> usize {
        let stays = self.staying(|at| self.entries[at].fate == Fate::Wanted);
        stays.iter().filter(|&&stays| stays).count()
    }

    /// Which nodes stay pending if those that `is_stored` are.
    pub fn staying(&self, is_stored: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut stays = vec![false; self.entries.len()];
        for (at, entry) in self.entries.iter().enumerate().rev() {
            stays[at] = (stays[at] || entry.fate == Fate::Kept) && !is_stored(at);
            if stays[at] {
                entry.producers().for_each(|from| stays[from] = true);
            }
        }
        stays
    }

    /// The caller of an assignment still has its value, but is likely to drop it. So it is not
    /// stored, unless that would leave a loop to compute the same steps again and again, or a
    /// reduction to run twice.
    fn spare_assigned_values(&mut self) {
        let is_repeat = self.downstream(|at, repeats| {
            let entry = &self.entries[at];
            entry.node.was_computed.load(Relaxed) || entry.producers().any(|from| repeats[from])
        });
        let is_total = self.downstream(|at, totals| {
            let (entry, len) =
                (&self.entries[at], |at: usize| self.entries[at].node.task.layout.len());
            matches!(entry.node.task.action, Action::Reduce(..))
                || entry.producers().any(|from| totals[from] && len(from) == len(at))
        });
        let Some(assigned) = self.entries.iter().find(|entry| entry.fate == Fate::Assigned) else {
            return;
        };
        let len = assigned.node.task.layout.len();
        for at in assigned.producers().collect::<SmallVec<[_; 2]>>() {
            let value = &mut self.entries[at];
            if value.fate == Fate::Wanted
                && !is_repeat[at]
                && !is_total[at]
                && value.node.task.layout.len() == len
            {
                value.fate = Fate::Kept;
            }
        }
    }

    /// The numbers of all entries in order, after a zero for plans to use.
    pub fn numbers(&self) -> Vec<Scalar> {
        let numbers = self.entries.iter().flat_map(|entry| &entry.node.numbers);
        [Scalar::Int(0)].into_iter().chain(numbers.copied()).collect()
    }

    /// A hash that leaves out sizes, and about how many launches fusing would save.
    pub fn pattern(&self) -> (u64, usize) {
        let (mut hasher, mut saved) = (FxHasher::default(), 0usize);
        for Entry { node, operands, fate, .. } in &self.entries {
            (node.task.signature, operands, fate).hash(&mut hasher);
        }
        for Entry { node, .. } in self.entries.iter().rev().skip(1) {
            saved = saved.saturating_add(1 + node.task.layout.len() / ELEMENTS_PER_LAUNCH);
        }
        (hasher.finish(), saved)
    }

    /// Adds all that a plan depends on: neither numbers, nor where in their memory inputs begin.
    pub fn describe(&self, key: &mut Key) {
        (self.entries.len(), self.may_share_assignment).hash(key);
        for Entry { node, operands, fate, .. } in &self.entries {
            key.extend(node.task.description());
            fate.hash(key);
            for (operand, offset) in operands.iter().zip(&node.offsets) {
                match *operand {
                    Operand::Entry(at) => (at, offset).hash(key),
                    Operand::Input { input, offset } => (!input, offset).hash(key),
                }
            }
        }
        self.inputs.iter().for_each(|input| input.is_dead.then(|| input.memory.size()).hash(key));
    }
}

impl Input {
    fn is_unshared(&self) -> bool {
        self.memory.has_only(self.watches + 1)
    }
}

impl Entry {
    /// The entries that it reads.
    pub fn producers(&self) -> impl Iterator<Item = usize> {
        self.operands.iter().filter_map(|operand| match *operand {
            Operand::Entry(at) => Some(at),
            Operand::Input { .. } => None,
        })
    }
}
