//! The process-wide list of things that must outlive a command.
//!
//! There is no reaper thread, and no driver callback frees anything. Each enqueue and allocation
//! looks at a few entries; waits, allocation failures and the audit look at all of them.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Stamp, Stamps};
use crate::blocking::poll_until;
use crate::driver::is_forked;

pub(crate) const LONGEST_WAIT_AT_EXIT: Duration = Duration::from_secs(5);
/// How long to wait for what may be waiting for a user event.
pub(crate) const BEHIND_A_GATE: Duration = Duration::from_millis(250);

struct Entry {
    stamps: Stamps,
    /// Set by the driver once it has let go of the payload, where stamps cannot tell.
    released: Option<Arc<AtomicBool>>,
    /// Whether a user event was unset when this entry was last looked at.
    gated: bool,
    _payload: Box<dyn Send>,
}

impl Entry {
    fn is_due(&mut self) -> bool {
        while self.stamps.last().is_some_and(Stamp::poll) {
            self.stamps.pop();
        }
        self.gated = self.stamps.last().is_some_and(|stamp| stamp.traffic().is_gated());
        self.stamps.is_empty() && self.released.as_ref().is_none_or(|r| r.load(Ordering::Acquire))
    }
}

static ENTRIES: Mutex<VecDeque<Entry>> = Mutex::new(VecDeque::new());
static HAS_ENTRIES: AtomicBool = AtomicBool::new(false);
static SHUTTING_DOWN: AtomicBool = AtomicBool::new(false);

/// Drops `payload` once all of `stamps` have ended, which may be at once. The caller holds no lock.
pub(crate) fn keep(stamps: Stamps, payload: impl Send + 'static) {
    push(Entry { stamps, released: None, gated: false, _payload: Box::new(payload) });
}

/// Drops `payload` once `released` is set.
pub(crate) fn keep_until_set(released: Arc<AtomicBool>, payload: impl Send + 'static) {
    let (stamps, released) = (Stamps::new(), Some(released));
    push(Entry { stamps, released, gated: false, _payload: Box::new(payload) });
}

/// Like [`keep`], but only a later call drops `payload`, so the caller may hold usage locks.
pub(crate) fn keep_for_later(stamp: Stamp, payload: impl Send + 'static) {
    let stamps = smallvec::smallvec![stamp];
    append(Entry { stamps, released: None, gated: false, _payload: Box::new(payload) });
}

fn push(entry: Entry) {
    if is_forked() {
        return;
    }
    // If the wait hook panics, a leak is safer than a release under a command.
    let entry = ManuallyDrop::new(entry);
    wait_if_shutting_down(&entry.stamps);
    let mut entry = ManuallyDrop::into_inner(entry);
    if !entry.is_due() {
        append(entry);
    }
}

fn append(entry: Entry) {
    let mut entries = ENTRIES.lock();
    entries.push_back(entry);
    HAS_ENTRIES.store(true, Ordering::Relaxed);
}

/// At the end of the program no later call may come to reap, so it waits for the commands that are
/// behind no gate. After one wait in vain it gives up, and the audit lists what is left.
pub(crate) fn wait_if_shutting_down(stamps: &[Stamp]) {
    let is_over = || stamps.iter().all(|stamp| stamp.traffic().has_gates() || stamp.poll());
    if !wait_at_exit(is_over, || false) {
        SHUTTING_DOWN.store(false, Ordering::Relaxed);
    }
}

/// At the end of the program, waits for something within the limits that hold there. Returns false
/// if it waited in vain.
pub(crate) fn wait_at_exit(is_over: impl Fn() -> bool, may_be_gated: impl Fn() -> bool) -> bool {
    if !SHUTTING_DOWN.load(Ordering::Relaxed) || is_over() {
        return true;
    }
    let start = Instant::now();
    let limit = || if may_be_gated() { BEHIND_A_GATE } else { LONGEST_WAIT_AT_EXIT };
    let outcome = poll_until(Duration::ZERO, || {
        Ok(is_over().then_some(true).or((start.elapsed() > limit()).then_some(false)))
    });
    matches!(outcome, Ok(true))
}

/// Drops entries that are due, until two in all were not. Those go to the back of the list, so
/// that one stuck queue hides nothing. The caller holds no lock.
#[inline]
pub(crate) fn reap() {
    if SHUTTING_DOWN.load(Ordering::Relaxed) { sweep() } else { _ = drop_due(2) }
}

/// Drops every entry that is due. The caller holds no lock.
pub(crate) fn sweep() {
    // A dropped payload may leave new entries, or make others due.
    while drop_due(usize::MAX) {}
}

/// Returns whether it dropped any.
#[inline]
fn drop_due(patience: usize) -> bool {
    HAS_ENTRIES.load(Ordering::Relaxed) && !is_forked() && !take_due(patience).is_empty()
}

fn take_due(mut patience: usize) -> Vec<Entry> {
    let mut due = Vec::new();
    let mut entries = ENTRIES.lock();
    for _ in 0..entries.len() {
        let Some(mut entry) = entries.pop_front() else { break };
        if entry.is_due() {
            due.push(entry);
        } else {
            entries.push_back(entry);
            patience -= 1;
            if patience == 0 {
                break;
            }
        }
    }
    HAS_ENTRIES.store(!entries.is_empty(), Ordering::Relaxed);
    due
}

/// The commands that the list is waiting for.
pub(crate) fn stamps() -> Vec<Stamp> {
    ENTRIES.lock().iter().flat_map(|entry| entry.stamps.clone()).collect()
}

/// Makes [`keep`] wait for its commands, unless they may be behind a gate.
pub(crate) fn wait_from_now_on() {
    SHUTTING_DOWN.store(true, Ordering::Relaxed);
}

/// Why entries are left, for the audit's report.
pub(crate) fn explanation() -> Option<&'static str> {
    let entries = ENTRIES.lock();
    if entries.iter().any(|entry| entry.gated) {
        Some("a pending command waits for a user event that was never set")
    } else {
        let unfinished = entries.iter().any(|entry| !entry.stamps.is_empty());
        unfinished.then_some("a pending command had not ended")
    }
}
