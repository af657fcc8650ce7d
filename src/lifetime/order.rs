//! What the program has put in order, for the [check](crate::check) of races.
//!
//! A timeline knows which commands happen to have ended. This knows which ones *must* have, by the
//! program's queues, wait lists and waits, and so gives the same answers on every run. It is a
//! vector clock. Where it has to forget, it assumes more order, and so never invents a race.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use crate::sync::Mutex;

/// The most chains of an out-of-order queue. An in-order queue is one chain.
const MOST_CHAINS: usize = 32;
/// The most commands of a queue that are told apart until the host waits for them.
const MOST_COMMANDS: usize = 4096;

/// A command's place in a *chain*: commands of one queue, each of which follows the one before.
#[derive(Clone)]
pub(crate) struct Tick {
    /// The number up to which the host has waited for the chain.
    chain: Arc<AtomicU64>,
    number: u64,
}

impl Tick {
    /// Whether the host has waited for the command, so that all later ones follow it.
    pub(crate) fn is_awaited(&self) -> bool {
        self.number <= self.chain.load(Ordering::Relaxed)
    }
}

/// A set of commands with all that they follow, as the latest of each chain.
#[derive(Clone, Default)]
pub(crate) struct Clock(SmallVec<[Tick; 2]>);

impl Clock {
    pub(crate) fn covers(&self, tick: &Tick) -> bool {
        let is_later =
            |own: &Tick| Arc::ptr_eq(&own.chain, &tick.chain) && own.number >= tick.number;
        tick.is_awaited() || self.0.iter().any(is_later)
    }

    pub(crate) fn join(&mut self, other: &Self) {
        other.0.iter().for_each(|tick| self.add(tick));
    }

    fn add(&mut self, tick: &Tick) {
        if !self.covers(tick) {
            self.0.retain(|own| !own.is_awaited() && !Arc::ptr_eq(&own.chain, &tick.chain));
            self.0.push(tick.clone());
        }
    }

    /// Notes that the host has waited for these commands.
    pub(crate) fn note_awaited(&self) {
        self.0.iter().for_each(|tick| _ = tick.chain.fetch_max(tick.number, Ordering::Relaxed));
    }
}

/// A command, and the clock of it and of all that it follows.
#[derive(Clone)]
pub(crate) struct Moment {
    pub(crate) tick: Tick,
    pub(crate) clock: Clock,
}

/// The order of one queue's commands. It stays empty unless the checks are on.
#[derive(Default)]
pub(crate) struct Order(Mutex<State>);

#[derive(Default)]
struct State {
    /// The last command of each chain.
    chains: Vec<Moment>,
    /// The barriers so far, which all later commands follow.
    barriers: Clock,
    commands: VecDeque<Moment>,
    /// The commands that have had to make room.
    forgotten: Clock,
}

impl Order {
    /// Notes command `number`, which waits for the commands of `clock`.
    pub(crate) fn add(&self, number: u64, is_in_order: bool, mut clock: Clock) -> Moment {
        let state = &mut *self.0.lock();
        clock.join(&state.barriers);
        let most = if is_in_order { 1 } else { MOST_CHAINS };
        let followed = state.chains.iter().position(|last| clock.covers(&last.tick));
        let at = followed.or((state.chains.len() == most).then_some(number as usize % most));
        let last = at.map(|at| state.chains.swap_remove(at));
        last.iter().for_each(|last| clock.join(&last.clock));
        let tick = Tick { chain: last.map(|last| last.tick.chain).unwrap_or_default(), number };
        clock.add(&tick);
        let moment = Moment { tick, clock };
        state.chains.push(moment.clone());

        while state.commands.len() >= MOST_COMMANDS
            || state.commands.front().is_some_and(|oldest| oldest.tick.is_awaited())
        {
            state.commands.pop_front().iter().for_each(|it| state.forgotten.join(&it.clock));
        }
        state.commands.push_back(moment.clone());
        moment
    }

    pub(crate) fn add_barrier(&self, barrier: &Moment) {
        self.0.lock().barriers.join(&barrier.clock);
    }

    /// Command `number`, unless the host has waited for it or it has been forgotten.
    pub(crate) fn moment(&self, number: u64) -> Option<Moment> {
        self.0.lock().commands.iter().rev().find(|it| it.tick.number == number).cloned()
    }

    /// A clock that covers command `number`.
    pub(crate) fn clock_of(&self, number: u64) -> Clock {
        self.moment(number).map_or_else(|| self.0.lock().forgotten.clone(), |moment| moment.clock)
    }

    /// The clock of all commands so far.
    pub(crate) fn clock_of_all(&self) -> Clock {
        let mut clock = Clock::default();
        self.0.lock().chains.iter().for_each(|last| clock.join(&last.clock));
        clock
    }
}
