//! What the queues of one context share: its gates, and its failed commands.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};

use super::{Join, Signal, Stamps, Track};
use crate::driver::{Owned, RawHandle, checked, create};
use crate::error::{Error, Result};

#[derive(Default)]
pub(crate) struct Traffic {
    tracks: Mutex<Vec<Weak<Track>>>,
    /// User events and foreign events not known to have ended. Any command may be behind one.
    gates: Mutex<Vec<Arc<Signal>>>,
    has_gates: AtomicBool,
    has_had_gates: AtomicBool,
    /// The gates that clkeep sets itself, oldest first.
    joins: Mutex<Vec<Arc<Join>>>,
    /// The status of a failed command that no call has reported yet, or zero.
    unreported: AtomicI32,
    /// Written while a gate fails, and read while a command that may be behind it is enqueued.
    /// PoCL never ends a command whose wait list fails between the check and the enqueue.
    pub(crate) failing: RwLock<()>,
    /// The events of failed commands, by handle. PoCL goes on writing to one until all that it
    /// waited for has ended too, whether or not it has been released.
    failed: Mutex<BTreeMap<usize, Arc<Signal>>>,
}

impl Traffic {
    pub(super) fn add_track(&self, track: &Arc<Track>) {
        let mut tracks = self.tracks.lock();
        tracks.retain(|track| track.strong_count() > 0);
        tracks.push(Arc::downgrade(track));
    }

    /// A new user event.
    ///
    /// # Safety
    /// `context` is the live driver context that this belongs to.
    pub(crate) unsafe fn new_gate(&self, context: RawHandle) -> Result<Arc<Signal>> {
        // SAFETY: the context is alive, and the new event is ours.
        let gate =
            Signal::new(unsafe { Owned::adopt(create!(clCreateUserEvent(context))?) }?, false);
        self.add_gate(gate.clone());
        Ok(gate)
    }

    pub(crate) fn add_gate(&self, gate: Arc<Signal>) {
        let mut gates = self.gates.lock();
        gates.push(gate);
        self.has_had_gates.store(true, Ordering::Relaxed);
        self.has_gates.store(true, Ordering::Release);
    }

    pub(crate) fn has_had_gates(&self) -> bool {
        self.has_had_gates.load(Ordering::Relaxed)
    }

    pub(super) fn add_join(&self, join: &Arc<Join>) {
        let mut joins = self.joins.lock();
        if joins.len() == joins.capacity() {
            joins.retain(|join| !join.is_set());
        }
        joins.push(join.clone());
    }

    /// Sets a user event, and then the joins that this decides. The caller holds no lock.
    pub(crate) fn set_gate(&self, gate: &Arc<Signal>, status: i32) -> Result<()> {
        self.set_one_gate(gate, status)?;
        let joins = self.joins.lock().clone();
        // Their callbacks would do this too, but later, and not at the end of the program.
        joins.iter().for_each(|join| _ = join.review(self, status < 0));
        let mut held = self.tracks().into_iter().filter(|track| track.holds_flushes_back());
        held.try_for_each(|track| track.timeline.flush())
    }

    pub(super) fn set_one_gate(&self, gate: &Arc<Signal>, status: i32) -> Result<()> {
        let _failing = (status < 0).then(|| self.failing.write());
        // SAFETY: the event is alive.
        unsafe { checked!(clSetUserEventStatus(gate.raw(), status)) }?;
        let mut gates = self.gates.lock();
        gates.retain(|other| !Arc::ptr_eq(other, gate));
        self.has_gates.store(!gates.is_empty(), Ordering::Release);
        Ok(())
    }

    /// Whether some command could be waiting for the host.
    #[inline]
    pub(crate) fn is_gated(&self) -> bool {
        self.has_gates.load(Ordering::Acquire) && self.poll_gates()
    }

    /// Lets go of foreign events that have ended, which nothing tells us of.
    pub(crate) fn forget_open_gates(&self) {
        self.is_gated();
    }

    fn poll_gates(&self) -> bool {
        let mut gates = self.gates.lock();
        // A gate that is failing counts until the commands behind it have failed too.
        while gates.pop_if(|gate| gate.has_ended() && !self.failing.is_locked_exclusive()).is_some()
        {
        }
        self.has_gates.store(!gates.is_empty(), Ordering::Release);
        !gates.is_empty()
    }

    fn tracks(&self) -> Vec<Arc<Track>> {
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

    pub(super) fn note_failure(&self, command: &Arc<Signal>, outcome: i32) {
        self.unreported.store(outcome, Ordering::Relaxed);
        self.failed.lock().insert(command.raw().addr(), command.clone());
    }

    /// Lets the events of failed commands go, after whatever they may have waited for.
    /// The caller holds no lock.
    pub(crate) fn release_failed(&self) {
        let mut failed = std::mem::take(&mut *self.failed.lock());
        if self.is_gated() {
            self.failed.lock().append(&mut failed);
        } else if !failed.is_empty() {
            super::pending::keep(self.stamps(), failed);
        }
    }

    /// Fails, once, if a command has failed and nobody was told. Its results may be missing.
    pub(crate) fn report_failure(&self) -> Result<()> {
        match self.unreported.swap(0, Ordering::Relaxed) {
            0 => Ok(()),
            status => Err(Error::CommandFailed { status }),
        }
    }

    /// Turns a command's outcome into a result. A failure is then reported, with all before it.
    pub(crate) fn verdict(&self, outcome: i32) -> Result<()> {
        if outcome >= 0 {
            return Ok(());
        }
        // Looking at the queues makes them notice their failed commands now, not later.
        drop(self.stamps());
        self.unreported.store(0, Ordering::Relaxed);
        Err(Error::CommandFailed { status: outcome })
    }
}
