//! The deferred work of one queue.

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use super::backlog::Backlog;
use super::batch::{Batch, Goal};
use super::executor::LazyExecutor;
use super::registry::{Registry, Turn, this_thread};
use super::storage::Cell;
use super::task::Task;
use super::{MEMORY_BUDGET, rhythm};
use crate::array::handle::lacks_fp64;
use crate::array::{DType, Error, Executor, Result};
use crate::census::settings::print;
use crate::sync::SpinMutex;
use crate::{Allocator, Queue};

/// When operations are joined into one kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fusion {
    /// Never: each is enqueued at once.
    Off,
    /// When they are large, or have been repeated often enough to pay for compiling.
    #[default]
    Auto,
    /// Whatever their size.
    Always,
}

impl Fusion {
    /// What `CLKEEP_FUSION` said when this was first called.
    pub fn from_environment() -> Fusion {
        static CHOICE: OnceLock<Fusion> = OnceLock::new();
        *CHOICE.get_or_init(|| {
            let word = std::env::var("CLKEEP_FUSION").ok().filter(|word| !word.is_empty());
            let parsed = word.map_or(Ok(Fusion::Auto), |word| word.parse());
            let complain =
                |error: &Error| print(format_args!("clkeep: ignoring CLKEEP_FUSION: {error}"));
            parsed.inspect_err(complain).unwrap_or_default()
        })
    }
}

impl FromStr for Fusion {
    type Err = Error;

    fn from_str(word: &str) -> Result<Fusion> {
        match word.trim().to_ascii_lowercase().as_str() {
            "off" | "0" => Ok(Fusion::Off),
            "auto" | "1" => Ok(Fusion::Auto),
            "always" => Ok(Fusion::Always),
            _ => Err(Error::Value(format!("{word:?} is none of off, auto and always"))),
        }
    }
}

/// Records array operations for a queue, and runs them as few kernels when a result is needed.
///
/// Results are those of program order, and mistakes are reported by the call that makes them. Work
/// starts when a result is read, when anything is about to write an operand, and when the queue is
/// flushed or finished. A result that has been dropped by then is never stored.
///
/// ```
/// use clkeep::array::{LazyArray, Op, Recorder, ReduceOptions, Reduction};
/// use clkeep::{Context, MemoryPool, Queue};
///
/// let queue = Queue::new(&Context::preferred()?)?;
/// let recorder = Recorder::new(&queue, MemoryPool::for_queue(&queue)?);
/// let on = recorder.executor();
///
/// let x = LazyArray::from(on.at_once().from_slice(&[0.0f32; 4])?);
/// let softmax = {
///     let powers = on.eval(x.expr().unary(Op::Exp))?;
///     let total = on.reduce(Reduction::Sum, &powers, ReduceOptions::default())?;
///     on.eval(&powers / &total)?
/// };
/// assert_eq!(on.at_once().to_vec::<f32>(&softmax.stored()?)?, [0.25; 4]);
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone)]
pub struct Recorder(Arc<Inner>);

/// A reference to a [`Recorder`] that keeps neither it nor its queue alive.
#[derive(Clone, Debug)]
pub struct WeakRecorder(Weak<Inner>);

struct Inner {
    queue: Queue,
    allocator: Box<dyn Allocator + Send + Sync>,
    fusion: Fusion,
    is_cpu: bool,
    lacks_fp64: bool,
    waiting: SpinMutex<Waiting>,
    next_serial: AtomicU64,
    /// Since the last start: the weight of what has been recorded, and the bytes allocated past it.
    weight: AtomicUsize,
    allocated: AtomicUsize,
    /// The bytes of the stored operands since it was last idle, each as often as it was given.
    watched: AtomicUsize,
    /// The thread that recorded last.
    thread: AtomicUsize,
}

#[derive(Default)]
struct Waiting {
    /// Those that may be pending, some of them twice. One leaves only after its work is enqueued.
    cells: Vec<Weak<Cell>>,
    backlog: Backlog,
}

impl Recorder {
    /// A recorder that fuses as `CLKEEP_FUSION` says, with memory from `allocator`, which is best a
    /// pool.
    pub fn new(queue: &Queue, allocator: impl Allocator + Send + Sync + 'static) -> Recorder {
        Recorder::with_options(queue, Box::new(allocator), Fusion::from_environment(), None)
    }

    /// The same with a choice of when to fuse, and of [the kind of
    /// kernels](Executor::with_cpu_kernels).
    pub fn with_options(
        queue: &Queue,
        allocator: Box<dyn Allocator + Send + Sync>,
        fusion: Fusion,
        cpu_kernels: Option<bool>,
    ) -> Recorder {
        let context = queue.context();
        let recorder = Recorder(Arc::new(Inner {
            queue: queue.clone(),
            allocator,
            fusion,
            is_cpu: cpu_kernels.unwrap_or(queue.device().limits().is_cpu),
            lacks_fp64: lacks_fp64(context),
            waiting: SpinMutex::default(),
            next_serial: 0.into(),
            weight: 0.into(),
            allocated: 0.into(),
            watched: 0.into(),
            thread: 0.into(),
        }));
        if !crate::driver::is_forked() {
            Registry::of(context).add(&recorder);
        }
        recorder
    }

    /// The operations, which this records.
    pub fn executor(&self) -> LazyExecutor<'_> {
        self.at_once().lazy().recording_in(self)
    }

    /// The queue that its work runs on.
    #[inline]
    pub fn queue(&self) -> &Queue {
        &self.0.queue
    }

    /// When it joins operations.
    #[inline]
    pub fn fusion(&self) -> Fusion {
        self.0.fusion
    }

    /// Enqueues all its work whose results are alive.
    pub fn start(&self) -> Result<()> {
        self.start_for(Goal::Everything)
    }

    /// A reference that does not keep it alive.
    pub fn downgrade(&self) -> WeakRecorder {
        WeakRecorder(Arc::downgrade(&self.0))
    }

    pub(super) fn at_once(&self) -> Executor<'_> {
        Executor::new(&self.0.queue, self.allocator()).with_cpu_kernels(self.0.is_cpu)
    }

    pub(super) fn allocator(&self) -> &dyn Allocator {
        &*self.0.allocator
    }

    pub(super) fn lacks_fp64(&self) -> bool {
        self.0.lacks_fp64
    }

    pub(super) fn take_turn(&self) -> Result<Turn<'_>> {
        Registry::of(self.queue().context()).take_turn()
    }

    /// Makes room for a node of `task`, and says whether to record it. It always does if it `must`.
    #[inline]
    pub(super) fn admits(&self, task: &Task, must: bool) -> Result<bool> {
        let weight = self.0.weight.load(Relaxed);
        // Each pending cell has a reference to the recorder, as does each tensor.
        if rhythm::should_cut(task.signature, weight, Arc::strong_count(&self.0))
            || (weight >= rhythm::USUAL_WEIGHT && self.has_backlog())
        {
            self.start_for(Goal::Cut)?;
        } else if weight == 0 && !must && self.0.fusion == Fusion::Auto && rhythm::is_fruitless() {
            return Ok(false);
        }
        self.0.weight.fetch_add(task.weight, Relaxed);
        self.0.thread.store(this_thread(), Relaxed);
        Ok(true)
    }

    /// A number for a node, which is greater than those of the operands that it already has.
    #[inline]
    pub(super) fn next_serial(&self) -> u64 {
        self.0.next_serial.fetch_add(1, Relaxed)
    }

    /// Lists a cell that has a new node, of `small_type`.
    #[inline]
    pub(super) fn list(&self, cell: &Arc<Cell>, small_type: Option<DType>) {
        let mut waiting = self.0.waiting.lock();
        waiting.cells.push(Arc::downgrade(cell));
        waiting.backlog.note_node(small_type);
    }

    /// `work` runs under a lock.
    #[inline]
    pub(super) fn with_backlog<T>(&self, work: impl FnOnce(&mut Backlog) -> T) -> T {
        work(&mut self.0.waiting.lock().backlog)
    }

    pub(super) fn may_have_work(&self) -> bool {
        let waiting = self.0.waiting.lock();
        !(waiting.cells.is_empty() && waiting.backlog.is_empty())
    }

    /// Counts a stored operand that its work will read.
    #[inline]
    pub(super) fn note_operand(&self, bytes: usize) {
        self.0.watched.store(self.0.watched.load(Relaxed).saturating_add(bytes), Relaxed);
    }

    pub(super) fn may_hoard(&self) -> bool {
        self.0.watched.load(Relaxed) > MEMORY_BUDGET
    }

    pub(super) fn start_if_hoarding(&self) -> Result<()> {
        if self.may_hoard() { self.run(&self.take_turn()?, Goal::Hoard) } else { Ok(()) }
    }

    /// Counts memory that is allocated while its work waits. Another thread's does not count, since
    /// the cuts would be a matter of luck: it starts only work that hoards.
    pub(super) fn note_allocation(&self, bytes: usize) -> Result<()> {
        let started = if self.0.thread.load(Relaxed) != this_thread() {
            self.start_if_hoarding()
        } else if self.0.allocated.fetch_add(bytes, Relaxed).saturating_add(bytes) > MEMORY_BUDGET {
            self.start()
        } else {
            Ok(())
        };
        // What cannot be computed raises when it is read.
        started.or_else(|error| if is_interrupt(&error) { Err(error) } else { Ok(()) })
    }

    pub(super) fn start_for(&self, goal: Goal) -> Result<()> {
        let turn = self.take_turn()?;
        turn.make_room_for(self);
        self.run(&turn, goal)
    }

    /// The listed cells that are alive, and how long the list was.
    pub(super) fn living_cells(&self) -> (Vec<Arc<Cell>>, usize) {
        let listed = &self.0.waiting.lock().cells;
        (listed.iter().filter_map(Weak::upgrade).collect(), listed.len())
    }

    /// Enqueues what `goal` needs, and the other results that are worth storing now.
    pub(super) fn run(&self, turn: &Turn, goal: Goal) -> Result<()> {
        // At a cut, what follows the backlog is mostly the first half of a statement.
        if self.has_backlog_apart_from(goal)
            || (self.run_backlog(turn)? && matches!(goal, Goal::Cut))
        {
            return Ok(());
        }
        let (cells, listed) = self.living_cells();
        let mut kept = Vec::new();
        let Some(batch) = Batch::gather(self, cells, goal, &mut kept) else { return Ok(()) };
        let outcome = match batch.run(self, turn, self.0.fusion) {
            Err(error) if !is_interrupt(&error) => self.run_singly(turn, goal),
            outcome => outcome,
        };
        self.note_start(listed, kept);
        outcome
    }

    /// Puts those of `kept` that are still pending in the place of the first `listed` cells.
    pub(super) fn note_start(&self, listed: usize, mut kept: Vec<Weak<Cell>>) {
        kept.retain(|cell| cell.upgrade().is_some_and(|cell| cell.is_pending()));
        let mut waiting = self.0.waiting.lock();
        waiting.cells.splice(..listed, kept);
        let is_idle = waiting.cells.is_empty();
        drop(waiting);
        self.0.weight.store(0, Relaxed);
        if is_idle {
            self.0.allocated.store(0, Relaxed);
            self.0.watched.store(0, Relaxed);
        }
    }

    /// After a failure, tries each result that `goal` needs by itself and without fusion, so that
    /// one which cannot be computed does not take the others with it.
    #[cold]
    fn run_singly(&self, turn: &Turn, goal: Goal) -> Result<()> {
        let alone = |goal| {
            let batch = Batch::gather(self, self.living_cells().0, goal, &mut Vec::new());
            batch.map_or(Ok(()), |batch| batch.run(self, turn, Fusion::Off))
        };
        if let Goal::Assignment(assignment) = goal {
            return alone(Goal::AssignmentAlone(assignment));
        }
        let (needed, mut outcome) = (self.needed_for(goal), Ok(()));
        for cell in &needed {
            match alone(Goal::CellAlone(cell)) {
                Err(error) if is_interrupt(&error) => return Err(error),
                result => outcome = outcome.and(result),
            }
        }
        outcome
    }

    fn needed_for(&self, goal: Goal) -> Vec<Arc<Cell>> {
        let batch = Batch::gather(self, self.living_cells().0, goal, &mut Vec::new());
        batch.map_or_else(Vec::new, |batch| batch.cells_needed_for(goal))
    }

    /// Gives up the results that `goal` needs.
    #[cold]
    pub(super) fn lose(&self, goal: Goal, error: &Error) {
        // Without the turn, this thread is in the middle of running them.
        let _turn = self.take_turn();
        if self.has_backlog() {
            return self.lose_backlog(error);
        }
        self.needed_for(goal).iter().for_each(|cell| cell.lose(error));
    }
}

/// Whether a hook has ended a wait, which says nothing against the work.
fn is_interrupt(error: &Error) -> bool {
    matches!(error, Error::External(_))
}

impl WeakRecorder {
    /// The recorder, if a handle or a pending array still has it.
    #[inline]
    pub fn upgrade(&self) -> Option<Recorder> {
        self.0.upgrade().map(Recorder)
    }

    /// Whether [`upgrade`](Self::upgrade) would give it.
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl AsRef<Recorder> for Recorder {
    fn as_ref(&self) -> &Recorder {
        self
    }
}

impl PartialEq for Recorder {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recorder on {:?}", self.queue())
    }
}
