//! A context's recorders, and the turn to run their work.

use std::any::Any;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use smallvec::SmallVec;

use super::batch::Goal;
use super::recorder::{Recorder, WeakRecorder};
use super::rhythm;
use crate::Context;
use crate::array::{Error, Result};
use crate::blocking::poll_until;
use crate::deferred::{DeferredWork, Due};
use crate::driver::refuse_if_forked;
use crate::lifetime::pending::NoReaping;
use crate::sync::SpinMutex;

#[derive(Default)]
pub(super) struct Registry {
    recorders: SpinMutex<Vec<WeakRecorder>>,
    /// The thread that has the turn, or zero.
    runner: AtomicUsize,
}

/// The right to run a context's deferred work, which one thread has at a time.
///
/// It is no lock: its holder compiles and waits, and others wait for it through the hook. Recording
/// does not need it.
pub(super) struct Turn<'a> {
    registry: &'a Registry,
    _no_users_code: NoReaping,
}

/// A number other than zero that no other living thread has.
#[inline]
pub(super) fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

impl Registry {
    pub fn of(context: &Context) -> &Registry {
        let work = context.deferred_work().get_or_init(|| Box::new(Registry::default()));
        (&**work as &dyn Any).downcast_ref().expect("only the array engine defers work")
    }

    pub fn add(&self, recorder: &Recorder) {
        let mut recorders = self.recorders.lock();
        recorders.retain(WeakRecorder::is_alive);
        recorders.push(recorder.downgrade());
    }

    /// Those that may have work.
    fn busy_recorders(&self) -> SmallVec<[Recorder; 2]> {
        let mut recorders: SmallVec<[_; 2]> =
            self.recorders.lock().iter().filter_map(WeakRecorder::upgrade).collect();
        recorders.retain(|recorder| recorder.may_have_work());
        recorders
    }

    pub fn take_turn(&self) -> Result<Turn<'_>> {
        refuse_if_forked()?;
        let own = this_thread();
        let take = || self.runner.compare_exchange(0, own, Ordering::Acquire, Ordering::Relaxed);
        match take() {
            Ok(_) => {}
            Err(runner) if runner == own => {
                return Err(Error::Value(
                    "this code has interrupted the start of deferred array operations, as a signal \
                     handler can, so it cannot use their operands or results"
                        .into(),
                ));
            }
            // The turn is taken only after the wait, from which a hook might not return.
            Err(_) => loop {
                let is_free = || Ok((self.runner.load(Ordering::Relaxed) == 0).then_some(()));
                poll_until(Duration::from_micros(200), is_free)?;
                if take().is_ok() {
                    break;
                }
            },
        }
        Ok(Turn { registry: self, _no_users_code: NoReaping::new() })
    }
}

impl Turn<'_> {
    /// Whether the context may have more than one.
    pub fn has_other_recorders(&self) -> bool {
        self.registry.recorders.lock().len() > 1
    }

    /// Makes the recorders other than `own` let go of what they hoard, before `own` allocates.
    pub fn make_room_for(&self, own: &Recorder) {
        if self.has_other_recorders() {
            let others = self.registry.busy_recorders().into_iter().filter(|other| other != own);
            // What cannot be computed raises when it is read.
            others.filter(Recorder::may_hoard).for_each(|other| _ = other.run(self, Goal::Hoard));
        }
    }

    /// Enqueues the work that will read the allocation with this id, but for that of `spared`.
    pub fn start_readers_of(&self, id: u64, spared: &Recorder) -> Result<()> {
        if !self.has_other_recorders() {
            return Ok(());
        }
        let recorders = self.registry.busy_recorders();
        let mut others = recorders.iter().filter(|&recorder| recorder != spared);
        others.try_for_each(|recorder| recorder.run(self, Goal::ReadersOf(id)))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.registry.runner.store(0, Ordering::Release);
    }
}

impl DeferredWork for Registry {
    fn start(&self, due: Due) -> crate::Result<()> {
        let mut outcome = Ok(());
        for recorder in self.busy_recorders() {
            let started = match due {
                Due::OnQueue(id) if recorder.queue().id() != id => continue,
                Due::All | Due::OnQueue(_) => recorder.start(),
                Due::Hoarding => recorder.start_if_hoarding(),
                Due::ReadersOf(id) => recorder.start_for(Goal::ReadersOf(id)),
                Due::ReadersOrLose(id) => {
                    let goal = Goal::ReadersOf(id);
                    recorder.start_for(goal).inspect_err(|error| recorder.lose(goal, error))
                }
            };
            outcome = outcome.and(started);
        }
        if let Due::OnQueue(_) = due {
            rhythm::end_run();
        }
        // The caller made no array operation, so the error has to say where it comes from.
        outcome.map_err(|mut error| match error.plain_message() {
            Some(message) => Error::refused(
                "starting deferred array operations",
                opencl_sys::CL_INVALID_OPERATION,
                std::mem::take(message),
            ),
            None => error,
        })
    }
}

/// Call it before an operation that is not deferred allocates. Waiting work keeps its operands
/// alive and has its temporaries still to come, so it is started once enough has been allocated
/// past it.
#[inline]
pub(crate) fn before_allocation(context: &Context, bytes: usize) -> Result<()> {
    if context.deferred_work().get().is_none() {
        return Ok(());
    }
    refuse_if_forked()?;
    let recorders = Registry::of(context).busy_recorders();
    recorders.iter().try_for_each(|recorder| recorder.note_allocation(bytes))
}
