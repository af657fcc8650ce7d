//! A state machine over allocations, commands, pools, queues and gates, checked against a model in
//! which every command runs at once and in program order.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Mutex;

use clkeep::{Allocator, Buffer, Context, Error, Event, MemFlags, Memory, MemoryPool, PoolStats};
use clkeep::{Queue, Result, SVMAllocation, SVMPool, Status, Transfer, audit};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::{Mix, common, driver, new_queue};

/// Few sizes, so that blocks are reused, and some that share a size class.
const SIZES_IN_WORDS: [usize; 6] = [1, 32, 250, 256, 256, 1024];
const MOST_HANDLES: usize = 12;
/// Statuses to inject: one that counts as running out of memory, and one that does not.
const FAULTS: [i32; 2] = [clkeep::sys::CL_OUT_OF_RESOURCES, clkeep::sys::CL_DEVICE_NOT_AVAILABLE];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Allocate,
    Clone,
    Part,
    Drop,
    Export,
    Launch,
    Fill,
    Copy,
    Write,
    Read,
    Map,
    Trim,
    Cap,
    Finish,
    Check,
    ReplaceQueue,
    ReplacePool,
    NewGate,
    OpenGate,
    FailGate,
    AbandonGate,
    FailCall,
}

/// Actions, each as often as it should be chosen.
pub const ORDINARY: &[Action] = {
    use Action::*;
    &[
        Allocate, Allocate, Allocate, Allocate, Allocate, Clone, Part, Drop, Drop, Drop, Drop,
        Export, Launch, Launch, Launch, Launch, Fill, Copy, Write, Read, Read, Map, Trim, Cap,
        Finish, Check,
    ]
};
pub const REPLACING: &[Action] = &[Action::ReplaceQueue, Action::ReplacePool];
pub const GATES: &[Action] = &[Action::NewGate, Action::OpenGate];
pub const FAILING_GATES: &[Action] = &[Action::NewGate, Action::FailGate, Action::AbandonGate];
pub const FAILING_CALLS: &[Action] = &[Action::FailCall; 4];

/// An action and its choices: a queue, two objects and a value. Each wraps around what there is.
#[derive(Clone, Copy, Debug)]
pub struct Step(Action, u8, u8, u8, u8);

pub fn steps(actions: &[&[Action]]) -> impl Strategy<Value = Step> + use<> {
    (prop::sample::select(actions.concat()), any::<[u8; 4]>())
        .prop_map(|(action, [q, a, b, v])| Step(action, q, a, b, v))
}

/// Runs `cases` seeded sequences, with `before` ahead of each and `after` given what each leaves.
/// `PROPTEST_RNG_SEED` and `PROPTEST_CASES` choose others.
pub fn explore(
    cases: u32,
    actions: &[&[Action]],
    before: impl Fn(),
    after: impl Fn(Machine),
) -> Result<()> {
    let rng_seed = RngSeed::Fixed(0);
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new(proptest::test_runner::contextualize_config(config));
    let mix = Mix::new(&Context::preferred()?)?;
    if driver::is_loaded() {
        // Its holds are the gates of other code, which clkeep expects only once a queue is lent.
        Queue::new(mix.0.context())?.as_raw();
    }
    let baseline = audit::snapshot();
    let outcome = runner.run(&prop::collection::vec(steps(actions), 1..120), |steps| {
        before();
        let mut machine = Machine::new(Stage::new(&mix)?);
        for step in steps {
            machine.step(step);
            machine.check_statistics();
        }
        machine.check_contents();
        machine.check_no_overlap();
        after(machine);
        prop_assert!(audit::settle(common::LIMIT)?);
        let alive = audit::snapshot();
        prop_assert_eq!(alive.instances(), baseline.instances());
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    Ok(())
}

#[derive(Clone)]
enum Pool {
    Buffers(MemoryPool),
    Svm(SVMPool),
}

macro_rules! either {
    ($pool:expr, $method:ident($($arg:expr),*)) => {
        match $pool {
            Pool::Buffers(pool) => pool.$method($($arg),*),
            Pool::Svm(pool) => pool.$method($($arg),*),
        }
    };
}

impl Pool {
    fn new(queue: &Queue, svm: bool) -> Result<Self> {
        if svm && queue.context().has_svm() {
            SVMPool::for_queue(queue).map(Self::Svm)
        } else {
            MemoryPool::for_queue(queue).map(Self::Buffers)
        }
    }
}

/// What machines work with. Those on different threads may share it.
#[derive(Clone)]
pub struct Stage {
    pub mix: Mix,
    /// Three in order, and one out of order if the device allows.
    pub queues: Vec<Queue>,
    pools: Vec<Pool>,
    /// Where a handle is left for the next machine to drop, if machines share the stage.
    pub handover: Option<std::sync::Arc<Mutex<Option<Memory>>>>,
}

impl Stage {
    pub fn new(mix: &Mix) -> Result<Self> {
        let queues = (0..4)
            .map(|index| new_queue(mix.0.context(), index == 3))
            .collect::<Result<Vec<_>>>()?;
        let pools = vec![Pool::new(&queues[0], false)?, Pool::new(&queues[0], true)?];
        Ok(Self { mix: mix.clone(), queues, pools, handover: None })
    }

    pub fn statistics(&self) -> Vec<PoolStats> {
        self.pools.iter().map(|pool| either!(pool, stats())).collect()
    }
}

/// The model of one allocation. A word is unknown if an unmap has failed.
type Words = RefCell<Vec<Option<u32>>>;

#[derive(Clone)]
pub struct Handle {
    pub memory: Memory,
    words: Rc<Words>,
    start: usize,
}

impl Handle {
    fn len(&self) -> usize {
        self.memory.size() / 4
    }

    fn get(&self) -> Vec<Option<u32>> {
        self.words.borrow()[self.start..][..self.len()].to_vec()
    }

    fn set(&self, words: impl IntoIterator<Item = Option<u32>>) {
        let mut all = self.words.borrow_mut();
        all[self.start..][..self.len()].iter_mut().zip(words).for_each(|(word, new)| *word = new);
    }
}

pub struct Machine {
    pub stage: Stage,
    pub handles: Vec<Handle>,
    /// For each pool, every allocation that it has made.
    pooled: [Vec<Weak<Words>>; 2],
    gates: Vec<Event>,
    reads: Vec<(Transfer<u32>, Vec<Option<u32>>)>,
    /// A gate has failed since the queues were last drained. Drivers differ in what else then fails.
    commands_may_fail: bool,
    calls_may_fail: bool,
}

fn pick(choice: u8, count: usize) -> usize {
    usize::from(choice) % count
}

fn assert_agrees(seen: &[u32], expected: &[Option<u32>]) {
    let wrong = seen
        .iter()
        .zip(expected)
        .position(|(seen, expected)| expected.is_some_and(|word| word != *seen));
    assert_eq!(
        wrong.map(|index| (index, seen[index], expected[index])),
        None,
        "(index, seen, expected)"
    );
}

impl Machine {
    pub fn new(stage: Stage) -> Self {
        let (handles, pooled, gates, reads) = Default::default();
        Self {
            stage,
            handles,
            pooled,
            gates,
            reads,
            commands_may_fail: false,
            calls_may_fail: false,
        }
    }

    /// Takes a step. One that fails, for a reason that the test gave it, must have had no effect.
    pub fn step(&mut self, step: Step) {
        match self.try_step(step) {
            Ok(()) => {}
            Err(Error::CommandFailed { .. }) if self.commands_may_fail => {}
            Err(error)
                if self.calls_may_fail
                    && (error.is_out_of_memory() || FAULTS.contains(&error.status())) => {}
            Err(error) => panic!("{step:?}: {error}"),
        }
    }

    fn try_step(&mut self, step @ Step(action, queue_choice, a, b, value): Step) -> Result<()> {
        let (queue_index, pool_index) = (pick(queue_choice, 4), pick(a, 2));
        let queue = self.stage.queues[queue_index].clone();
        match action {
            Action::Allocate | Action::Clone | Action::Part
                if self.handles.len() >= MOST_HANDLES => {}
            Action::Allocate => {
                self.allocate(&queue, a, SIZES_IN_WORDS[pick(b, SIZES_IN_WORDS.len())])?
            }
            Action::Trim => either!(&self.stage.pools[pool_index], free_held()),
            Action::Cap => {
                either!(&self.stage.pools[pool_index], set_max_held_bytes(usize::from(value) * 64))
            }
            Action::ReplaceQueue => {
                self.stage.queues[queue_index] =
                    Queue::with_properties(queue.context(), queue.device(), queue.properties())?
            }
            Action::ReplacePool => {
                self.stage.pools[pool_index] = Pool::new(&queue, pool_index == 1)?;
                self.pooled[pool_index].clear();
            }
            Action::Finish if self.gates.is_empty() => queue.finish()?,
            Action::Finish => queue.flush()?,
            Action::Check => self.check_contents(),
            Action::NewGate => self.gates.push(Event::user(queue.context())?),
            Action::OpenGate | Action::FailGate | Action::AbandonGate if self.gates.is_empty() => {}
            Action::OpenGate | Action::FailGate | Action::AbandonGate => {
                self.end_gate(action, pick(a, self.gates.len()))?
            }
            Action::FailCall => {
                self.calls_may_fail = true;
                driver::set(&format!(
                    "fail={} status={} times={}",
                    1 + a % 8,
                    FAULTS[pick(b, 2)],
                    1 + value % 3
                ));
            }
            _ if self.handles.is_empty() => {}
            Action::Drop => {
                let Handle { memory, .. } = self.handles.swap_remove(pick(a, self.handles.len()));
                drop(
                    self.stage.handover.as_ref().map(|place| place.lock().unwrap().replace(memory)),
                );
            }
            _ => self.use_memory(&queue, step)?,
        }
        Ok(())
    }

    fn allocate(&mut self, queue: &Queue, source: u8, len: usize) -> Result<()> {
        let (source, context) = (pick(source, 6), queue.context());
        let memory = match source {
            0 | 1 => either!(&self.stage.pools[source], allocate_for(queue, 4 * len))?,
            2 | 3 => match &self.stage.pools[source % 2] {
                Pool::Buffers(pool) => pool.allocate(4 * len)?.into(),
                Pool::Svm(pool) => pool.allocate(4 * len)?.into(),
            },
            4 if context.has_svm() => SVMAllocation::new(context, 4 * len)?.into(),
            _ => Buffer::new(context, 4 * len)?.into(),
        };
        let words = Rc::new(RefCell::new(vec![Some(0); len]));
        if source < 4 && self.stage.handover.is_none() {
            self.pooled[source % 2].push(Rc::downgrade(&words));
        }
        self.handles.push(Handle { memory, words, start: 0 });
        Ok(())
    }

    fn use_memory(&mut self, queue: &Queue, Step(action, _, a, b, value): Step) -> Result<()> {
        let [target, source] =
            [a, b].map(|choice| self.handles[pick(choice, self.handles.len())].clone());
        let (memory, word) = (&target.memory, u32::from(value) + 1);
        let gate = self.gates.get(pick(value, 2 * self.gates.len() + 1)).cloned();
        let command = queue.command().after(gate.as_slice());
        let are_apart = !memory.shares_block_with(&source.memory);
        match action {
            Action::Clone => self.handles.push(target.clone()),
            Action::Part => self.add_part(&target)?,
            Action::Launch => {
                let source = if are_apart { &source } else { &target };
                self.stage.mix.launch(command, memory, &source.memory, word)?;
                let pairs = target.get().into_iter().zip(source.get());
                target.set(pairs.map(|(old, other)| Some(Mix::model(old?, other?, word))));
            }
            Action::Copy if are_apart && memory.is_svm() == source.memory.is_svm() => {
                command.copy(
                    &source.memory,
                    0,
                    memory,
                    0,
                    memory.size().min(source.memory.size()),
                )?;
                target.set(source.get());
            }
            Action::Write => {
                let words: Vec<_> = (word..).take(target.len().div_ceil(1 + pick(b, 2))).collect();
                drop(command.write(memory, 0, words.clone())?);
                target.set(words.into_iter().map(Some));
            }
            Action::Read => self.reads.push((command.read(memory, 0, target.len())?, target.get())),
            Action::Map if self.gates.is_empty() && !self.commands_may_fail => {
                let mut mapped = queue.map_mut::<u32>(memory, 0, target.len())?;
                assert_agrees(&mapped, &target.get());
                mapped.fill(word);
                let unmapped = mapped.unmap();
                target.set(std::iter::repeat(unmapped.is_ok().then_some(word)));
                unmapped?;
            }
            _ => {
                command.fill(memory, 0, memory.size(), word)?;
                target.set(std::iter::repeat(Some(word)));
                if action == Action::Export {
                    address(memory);
                }
            }
        }
        Ok(())
    }

    /// Adds a handle for all but the first aligned stretch of `whole`.
    fn add_part(&mut self, whole: &Handle) -> Result<()> {
        let device = &whole.memory.context().devices()[0];
        let offset = device.limits().base_alignment;
        let Some(size @ 1..) = whole.memory.size().checked_sub(offset) else { return Ok(()) };
        let memory = match SVMAllocation::try_from(whole.memory.clone()) {
            Ok(svm) => svm.slice(offset, size)?.into(),
            Err(_) => Buffer::try_from(whole.memory.clone())?
                .sub_buffer(MemFlags::empty(), offset, size)?
                .into(),
        };
        self.handles.push(Handle {
            memory,
            words: whole.words.clone(),
            start: whole.start + offset / 4,
        });
        Ok(())
    }

    fn end_gate(&mut self, action: Action, index: usize) -> Result<()> {
        self.commands_may_fail |= action != Action::OpenGate;
        match action {
            Action::OpenGate => self.gates[index].set_status(Status::Complete)?,
            Action::FailGate => self.gates[index].set_status(Status::Failed(-1))?,
            // A drop has no way to report that the driver refused to fail the gate.
            _ => self.stop_failing_calls(),
        }
        self.gates.swap_remove(index);
        Ok(())
    }

    fn stop_failing_calls(&mut self) {
        if std::mem::take(&mut self.calls_may_fail) {
            driver::set("fail=no");
        }
    }

    /// Opens all gates, and compares every read so far and every live allocation with the model.
    pub fn check_contents(&mut self) {
        self.stop_failing_calls();
        self.gates.drain(..).for_each(|gate| gate.set_status(Status::Complete).unwrap());
        if std::mem::take(&mut self.commands_may_fail) {
            self.recover();
        }
        // Newest first: a driver that runs only what is awaited then starts from the end.
        for (handle, queue) in self.handles.iter().rev().zip(self.stage.queues.iter().cycle()) {
            assert_agrees(&queue.read_vec(&handle.memory, 0, handle.len()).unwrap(), &handle.get());
        }
        for (read, expected) in self.reads.drain(..).rev() {
            assert_agrees(&read.wait().unwrap(), &expected);
        }
    }

    /// Checks that each read either fails or is right, and overwrites the memory that has failed.
    fn recover(&mut self) {
        assert!(audit::settle(common::LIMIT).unwrap(), "a command never ended");
        let is_good = |read: Result<Vec<u32>>, expected: &[Option<u32>]| match read {
            Err(Error::CommandFailed { .. }) => false,
            seen => {
                assert_agrees(&seen.unwrap(), expected);
                true
            }
        };
        for (read, expected) in self.reads.drain(..) {
            is_good(read.wait(), &expected);
        }
        for queue in &mut self.stage.queues {
            assert!(matches!(queue.finish(), Ok(()) | Err(Error::CommandFailed { .. })));
            *queue = common::after_failure(queue).unwrap();
        }
        let queue = &self.stage.queues[0];
        for handle @ Handle { memory, .. } in &self.handles {
            if !is_good(queue.read_vec(memory, 0, handle.len()), &handle.get()) {
                queue.fill(memory, 0, memory.size(), 0u32).unwrap();
                handle.set(std::iter::repeat(Some(0)));
            }
        }
    }

    fn check_statistics(&self) {
        let alive = audit::snapshot();
        for (pool, made) in self.stage.pools.iter().zip(&self.pooled) {
            let sizes: Vec<_> = made
                .iter()
                .filter_map(Weak::upgrade)
                .map(|words| 4 * words.borrow().len())
                .collect();
            let (stats, classes) = (either!(pool, stats()), either!(pool, size_classes()));
            let rounded = sizes.iter().map(|size| classes.size_of(classes.class_of(*size)));
            assert_eq!(stats.active_blocks, sizes.len());
            assert_eq!(stats.requested_bytes, sizes.iter().sum::<usize>());
            assert_eq!(stats.active_bytes, rounded.sum::<usize>());
            assert_eq!(stats.hits + stats.misses, made.len() as u64);
            assert!(stats.held_bytes <= either!(pool, max_held_bytes()));
            assert!(stats.active_blocks + stats.held_blocks <= stats.misses as usize);
            assert!(stats.active_bytes + stats.held_bytes <= stats.peak_bytes);
            assert_eq!(alive.get(either!(pool, id())).unwrap().bytes, stats.held_bytes);
        }
    }

    fn check_no_overlap(&self) {
        for (index, Handle { memory, words, .. }) in self.handles.iter().enumerate() {
            for other in
                self.handles[..index].iter().filter(|other| !Rc::ptr_eq(&other.words, words))
            {
                let [first, second] = [memory, &other.memory].map(|memory| {
                    address(memory)
                        ..address(memory) + if memory.is_svm() { memory.size() } else { 1 }
                });
                assert!(
                    first.end <= second.start || second.end <= first.start,
                    "{first:x?} overlaps {second:x?}"
                );
            }
        }
    }
}

/// The SVM address or the `cl_mem`.
pub fn address(memory: &Memory) -> usize {
    match SVMAllocation::try_from(memory.clone()) {
        Ok(svm) => svm.as_ptr().addr(),
        Err(_) => Buffer::try_from(memory.clone()).unwrap().as_raw().addr(),
    }
}
