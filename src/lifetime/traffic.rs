//! What the queues of one context share: its gates, and its failed commands.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

use super::{Cause, Join, Signal, Stamps, Track};
use crate::device::Driver;
use crate::driver::checked;
use crate::error::Result;

/// The events that any command may be behind.
#[derive(Default)]
struct Gates {
    /// User events and foreign events not known to have ended.
    users: Vec<Arc<Signal>>,
    /// The number of unset [`Join`]s. They need nothing of the user once `users` is empty.
    joins: usize,
    /// Whether a gate has failed since there were none. The failure may still be spreading.
    has_failure: bool,
    /// Each status with which one has been failed.
    failures: BTreeSet<i32>,
}

#[derive(Default)]
pub(crate) struct Traffic {
    is_rusticl: bool,
    tracks: Mutex<Vec<Weak<Track>>>,
    gates: Mutex<Gates>,
    has_gates: AtomicBool,
    has_had_gates: AtomicBool,
    /// Whether a queue has ever been lent. Other code's gates outlast our handle of it.
    pub(crate) has_lent_queue: AtomicBool,
    /// The gates that clkeep sets itself, oldest first.
    joins: Mutex<Vec<Arc<Join>>>,
    /// Why the latest of the user's gates to fail did.
    last_failed_gate: Mutex<Option<Arc<Cause>>>,
    /// Whether any queue has [lost](super::QueueFailures::loss_of) commands.
    pub(super) has_losses: AtomicBool,
    /// Written while a gate fails, and read while a command that may be behind it is enqueued.
    /// PoCL never ends a command whose wait list fails between the check and the enqueue.
    pub(crate) failing: RwLock<()>,
    /// Read while a gate is set, and written to keep a [`Backlog`](super::Backlog) true.
    pub(crate) setting: RwLock<()>,
    /// The events of failed commands, by handle. PoCL goes on writing to one until all that it
    /// waited for has ended too, whether or not it has been released.
    failed: Mutex<BTreeMap<usize, Arc<Signal>>>,
}

impl Traffic {
    pub(crate) fn new(driver: Driver) -> Self {
        Self { is_rusticl: driver == Driver::Rusticl, ..Self::default() }
    }

    pub(super) fn add_track(&self, track: &Arc<Track>) {
        let mut tracks = self.tracks.lock();
        tracks.retain(|track| track.strong_count() > 0);
        tracks.push(Arc::downgrade(track));
    }

    fn with_gates<T>(&self, change: impl FnOnce(&mut Gates) -> T) -> T {
        let gates = &mut *self.gates.lock();
        let result = change(gates);
        let has_gates = !gates.users.is_empty() || gates.joins > 0;
        gates.has_failure &= has_gates;
        self.has_gates.store(has_gates, Ordering::Release);
        result
    }

    pub(crate) fn add_gate(&self, gate: Arc<Signal>) {
        self.has_had_gates.store(true, Ordering::Relaxed);
        self.with_gates(|gates| gates.users.push(gate));
    }

    /// Whether a command may ever have waited for a gate: ours, or other code's on a lent queue.
    pub(crate) fn has_met_gates(&self) -> bool {
        self.has_had_gates.load(Ordering::Relaxed) || self.has_lent_queue.load(Ordering::Relaxed)
    }

    /// Whether a gate could fail a new command, or ever has. Nothing tells when a failure has spread.
    pub(crate) fn may_abandon_commands(&self) -> bool {
        self.has_gates() || !self.gates.lock().failures.is_empty()
    }

    pub(crate) fn has_failed_a_gate_with(&self, status: i32) -> bool {
        self.gates.lock().failures.contains(&status)
    }

    pub(super) fn add_join(&self, join: &Arc<Join>) {
        self.with_gates(|gates| gates.joins += 1);
        let mut joins = self.joins.lock();
        if joins.len() == joins.capacity() {
            joins.retain(|join| !join.is_set());
        }
        joins.push(join.clone());
    }

    /// Opens a user event or fails it, and then the joins that this decides. The caller holds no lock.
    pub(crate) fn set_gate(&self, gate: &Arc<Signal>, failure: Option<Cause>) -> Result<()> {
        let status = failure.as_ref().map_or(opencl_sys::CL_COMPLETE, Cause::status);
        let forget = |gates: &mut Gates| gates.users.retain(|other| !Arc::ptr_eq(other, gate));
        self.set(gate, status, failure, forget)?;
        self.review_joins(status < 0);
        if self.is_rusticl && !self.is_gated() {
            self.let_doomed_commands_end();
        }
        let mut held = self.tracks().into_iter().filter(|track| track.holds_flushes_back());
        held.try_for_each(|track| track.timeline.flush())
    }

    /// Mesa's driver fails commands on a thread of its own, once they are flushed. A command that
    /// was made to wait for one meanwhile, only because they share memory, would end its queue too.
    fn let_doomed_commands_end(&self) {
        /// They may be behind a long kernel.
        const PATIENCE: Duration = Duration::from_secs(1);
        let start = Instant::now();
        for track in self.tracks() {
            if track.timeline.fences_from(0).iter().any(|fence| fence.doom().is_some()) {
                while !track.stamps().iter().all(|it| it.poll()) && start.elapsed() < PATIENCE {
                    crate::blocking::nap(start.elapsed());
                }
            }
        }
    }

    pub(super) fn set_join(&self, gate: &Signal, status: i32) -> Result<()> {
        self.set(gate, status, None, |gates| gates.joins -= 1)
    }

    fn set(
        &self,
        gate: &Signal,
        status: i32,
        cause: Option<Cause>,
        forget: impl FnOnce(&mut Gates),
    ) -> Result<()> {
        let _failing = (status < 0).then(|| self.failing.write());
        if status < 0 {
            self.gates.lock().failures.insert(status);
        }
        let _setting = self.setting.read_recursive();
        // The cause comes first, since a thread that waits for a command wakes during the call.
        let end = gate.risks().and_then(|risks| risks.own_gate()).filter(|_| cause.is_some());
        if let Some((end, cause)) = end.zip(cause) {
            *self.last_failed_gate.lock() = Some(end.fail(cause));
        }
        // SAFETY: the event is alive.
        unsafe { checked!(clSetUserEventStatus(gate.raw(), status)) }
            .inspect_err(|_| end.iter().for_each(|end| end.take_failure_back()))?;
        // If a later query failed, the gate would pass for unset. NVIDIA's driver takes a second status.
        gate.record(status);
        self.with_gates(|gates| {
            gates.has_failure |= status < 0;
            forget(gates);
        });
        Ok(())
    }

    /// Sets the joins that are due, and returns whether that was all. The caller holds no lock.
    pub(crate) fn review_joins(&self, after_failure: bool) -> bool {
        let joins = self.joins.lock().clone();
        joins.iter().for_each(|join| _ = join.review(self, after_failure));
        joins.iter().all(|join| join.is_set())
    }

    /// Whether some command could be behind an unset event, be it only a join.
    #[inline]
    pub(crate) fn has_gates(&self) -> bool {
        self.ask_gates(|gates| !gates.users.is_empty() || gates.joins > 0)
    }

    /// Whether some command could be waiting for the user.
    pub(crate) fn is_gated(&self) -> bool {
        self.ask_gates(|gates| !gates.users.is_empty())
    }

    /// Whether a gate could yet fail some command.
    pub(crate) fn may_fail(&self) -> bool {
        self.ask_gates(|gates| !gates.users.is_empty() || gates.has_failure)
    }

    /// Lets go of foreign events that have ended, which nothing tells us of.
    pub(crate) fn forget_open_gates(&self) {
        self.has_gates();
    }

    #[inline]
    fn ask_gates(&self, question: fn(&Gates) -> bool) -> bool {
        self.has_gates.load(Ordering::Acquire) && self.poll_gates(question)
    }

    fn poll_gates(&self, question: fn(&Gates) -> bool) -> bool {
        self.with_gates(|gates| {
            // A gate that is failing counts until the commands behind it have failed too.
            let is_over =
                |gate: &mut Arc<Signal>| gate.has_ended() && !self.failing.is_locked_exclusive();
            while let Some(gate) = gates.users.pop_if(is_over) {
                gates.has_failure |= gates.joins > 0 && matches!(gate.poll(), Ok(Some(..0)));
            }
            question(gates)
        })
    }

    pub(super) fn unset_gates(&self) -> Vec<Arc<Signal>> {
        self.gates.lock().users.iter().filter(|gate| !gate.has_ended()).cloned().collect()
    }

    pub(super) fn tracks(&self) -> Vec<Arc<Track>> {
        self.tracks.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Stamps that cover all commands so far on all queues.
    pub(crate) fn stamps(&self) -> Stamps {
        let cover = |track: &Arc<Track>| {
            // Foreign commands are covered where the driver allows. Ours are covered regardless.
            let _ = track.mark_foreign_work();
            track.stamps()
        };
        self.tracks().iter().flat_map(cover).collect()
    }

    #[inline]
    pub(crate) fn has_losses(&self) -> bool {
        self.has_losses.load(Ordering::Acquire)
    }

    /// False if no memory can have failed, or be about to.
    #[inline]
    pub(crate) fn may_have_failures(&self) -> bool {
        self.has_met_gates() || self.has_losses()
    }

    pub(super) fn last_failed_gate(&self) -> Option<Arc<Cause>> {
        self.last_failed_gate.lock().clone()
    }

    pub(super) fn keep_failed(&self, command: &Arc<Signal>) {
        // Mesa's driver keeps the memory of a failed command for as long as its event lives.
        if !self.is_rusticl {
            self.failed.lock().insert(command.raw().addr(), command.clone());
        }
    }

    /// Lets the events of failed commands go, after whatever they may have waited for.
    /// The caller holds no lock.
    pub(crate) fn release_failed(&self) {
        let mut failed = std::mem::take(&mut *self.failed.lock());
        if self.has_gates() {
            self.failed.lock().append(&mut failed);
        } else if !failed.is_empty() {
            super::pending::keep(self.stamps(), failed);
        }
    }
}
