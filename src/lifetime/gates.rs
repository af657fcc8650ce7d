//! The gates of one context, and whether any of its commands can have failed.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{BareEvent, Cause, Failure, Progress};
use crate::driver::checked;
use crate::error::Result;
use crate::sync::modelled::AtomicBool;
use crate::sync::{Mutex, RwLock, rank};

#[derive(Default)]
struct State {
    /// User events and foreign events not known to have ended.
    users: Vec<Arc<BareEvent>>,
    /// The number of unset *relays*: user events of clkeep's own that only pass on how other events
    /// end. They need nothing of the user once `users` is empty.
    relays: usize,
    /// Whether a gate has failed since there were none. The failure may still be spreading.
    has_failure: bool,
    /// Each status with which a gate has been failed.
    failures: BTreeSet<i32>,
}

impl State {
    fn has_unset(&self) -> bool {
        !self.users.is_empty() || self.relays > 0
    }
}

/// The events that any command of one context may be waiting for.
#[derive(Default)]
pub(crate) struct Gates {
    state: Mutex<State, rank::Gates>,
    /// A copy of [`State::has_unset`], so that the usual command takes no lock here.
    has_unset: AtomicBool,
    has_had_any: AtomicBool,
    /// Whether a queue has ever been lent. Other code's gates outlast our handle of it.
    has_lent_queue: AtomicBool,
    /// Whether any queue has [lost](super::QueueFailures::loss_of) commands.
    has_losses: AtomicBool,
    /// Why the latest of the user's gates to fail did.
    last_cause: Mutex<Option<Arc<Cause>>>,
    /// Written while a gate fails, and read while a command that may be behind it is enqueued.
    failing: RwLock<rank::FailingGate>,
}

impl Gates {
    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let state = &mut *self.state.lock();
        let result = change(state);
        state.has_failure &= state.has_unset();
        self.has_unset.store(state.has_unset(), Ordering::Release);
        result
    }

    pub(crate) fn add(&self, gate: Arc<BareEvent>) {
        self.has_had_any.store(true, Ordering::Relaxed);
        self.update(|state| state.users.push(gate));
    }

    /// Counts a [relay](State::relays) until [`set_relay`](Self::set_relay).
    pub(crate) fn add_relay(&self) {
        self.update(|state| state.relays += 1);
    }

    /// Completes a user event, or fails it. The caller holds no lock.
    pub(crate) fn set(&self, gate: &Arc<BareEvent>, failure: Option<Cause>) -> Result<()> {
        let status = failure.as_ref().map_or(opencl_sys::CL_COMPLETE, Cause::status);
        let forget = |state: &mut State| state.users.retain(|other| !Arc::ptr_eq(other, gate));
        self.set_status(gate, status, failure, forget)
    }

    pub(crate) fn set_relay(&self, relay: &BareEvent, status: i32) -> Result<()> {
        self.set_status(relay, status, None, |state| state.relays -= 1)
    }

    fn set_status(
        &self,
        gate: &BareEvent,
        status: i32,
        cause: Option<Cause>,
        forget: impl FnOnce(&mut State),
    ) -> Result<()> {
        let _failing = (status < 0).then(|| self.failing.write());
        if status < 0 {
            self.state.lock().failures.insert(status);
        }
        // The cause comes first, since a thread that waits for a command wakes during the call.
        let outcome = gate.risks().and_then(|risks| risks.own_gate()).filter(|_| cause.is_some());
        if let Some((outcome, cause)) = outcome.zip(cause) {
            let cause = outcome.fail(cause);
            *self.last_cause.lock() = Some(cause);
        }
        // SAFETY: the event is alive.
        unsafe { checked!(clSetUserEventStatus(gate.raw(), status)) }
            .inspect_err(|_| outcome.iter().for_each(|outcome| outcome.take_failure_back()))?;
        // Without this record, a later query that failed would make the gate pass for unset.
        gate.record(status);
        self.update(|state| {
            state.has_failure |= status < 0;
            forget(state);
        });
        Ok(())
    }

    /// Keeps every gate from failing until the result is dropped, so that a wait list which has been
    /// checked is still good when its command is enqueued.
    pub(crate) fn keep_from_failing(&self) -> impl Sized {
        self.failing.read()
    }

    /// Whether some command could be behind an unset event, if only a relay.
    #[inline]
    pub(crate) fn has_unset(&self) -> bool {
        self.ask(State::has_unset)
    }

    /// Whether some command could be waiting for the user.
    pub(crate) fn may_wait_for_user(&self) -> bool {
        self.ask(|state| !state.users.is_empty())
    }

    /// Whether a gate could yet fail some command.
    pub(crate) fn may_fail(&self) -> bool {
        self.ask(|state| !state.users.is_empty() || state.has_failure)
    }

    /// Whether a gate could fail a new command, or ever has. Nothing tells when a failure has spread.
    pub(crate) fn may_abandon_commands(&self) -> bool {
        self.has_unset() || !self.state.lock().failures.is_empty()
    }

    pub(crate) fn has_failed_with(&self, status: i32) -> bool {
        self.state.lock().failures.contains(&status)
    }

    /// Lets go of foreign events that have ended, which nothing tells us of.
    pub(crate) fn forget_ended(&self) {
        self.has_unset();
    }

    #[inline]
    fn ask(&self, question: fn(&State) -> bool) -> bool {
        self.has_unset.load(Ordering::Acquire) && self.poll(question)
    }

    fn poll(&self, question: fn(&State) -> bool) -> bool {
        self.update(|state| {
            // A gate that is failing counts until the commands behind it have failed too.
            let is_over =
                |gate: &mut Arc<BareEvent>| gate.has_ended() && !self.failing.has_writer();
            while let Some(gate) = state.users.pop_if(is_over) {
                state.has_failure |= state.relays > 0 && matches!(gate.poll(), Ok(Some(..0)));
            }
            question(state)
        })
    }

    pub(crate) fn unset(&self) -> Vec<Arc<BareEvent>> {
        self.state.lock().users.iter().filter(|gate| !gate.has_ended()).cloned().collect()
    }

    pub(crate) fn note_lent_queue(&self) {
        self.has_lent_queue.store(true, Ordering::Relaxed);
    }

    /// Whether a queue has ever been lent, on which other code may have gates of its own.
    #[inline]
    pub(crate) fn has_lent_queue(&self) -> bool {
        self.has_lent_queue.load(Ordering::Relaxed)
    }

    /// Whether a command may ever have waited for a gate: ours, or other code's on a lent queue.
    #[inline]
    pub(crate) fn has_had_any(&self) -> bool {
        self.has_had_any.load(Ordering::Relaxed) || self.has_lent_queue()
    }

    pub(super) fn note_loss(&self) {
        self.has_losses.store(true, Ordering::Release);
    }

    #[inline]
    pub(crate) fn has_losses(&self) -> bool {
        self.has_losses.load(Ordering::Acquire)
    }

    /// False if no memory can have failed, or be about to.
    #[inline]
    pub(crate) fn may_have_failures(&self) -> bool {
        self.has_had_any() || self.has_losses()
    }

    /// Why `event` ended with this negative outcome, and whether this call is the first to ask.
    pub(super) fn explain<'e>(&self, event: &'e BareEvent, outcome: i32) -> (&'e Failure, bool) {
        event.failure(outcome, || self.last_cause.lock().clone())
    }

    /// How a command has gone. It may be sure to fail before the driver has ended it.
    pub(super) fn progress_of(&self, event: &BareEvent) -> Progress {
        match event.poll() {
            Ok(Some(opencl_sys::CL_COMPLETE)) => Progress::Succeeded,
            Ok(Some(outcome)) => Progress::Failed(self.explain(event, outcome).0.clone()),
            _ => event.certain_failure().map_or(Progress::Undecided, Progress::Failed),
        }
    }
}
