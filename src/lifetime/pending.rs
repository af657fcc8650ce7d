//! The process-wide list of things that must outlive a command.
//!
//! There is no reaper thread, and no driver callback frees anything. Each enqueue and allocation
//! looks at a few entries; waits, allocation failures and the audit look at all of them.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::{Stamp, Stamps};
use crate::blocking::poll_until;
use crate::driver::is_forked;
use crate::sync::{GlobalMutex, assert_no_lock_is_held};

pub(crate) const LONGEST_WAIT_AT_EXIT: Duration = Duration::from_secs(5);
/// How long to wait for what may be waiting for a user event.
pub(crate) const BEHIND_A_GATE: Duration = Duration::from_millis(250);

/// What a payload waits for. Threads share it, so that they can ask the driver outside the list's
/// lock.
struct Condition {
    stamps: Stamps,
    /// How many of the stamps, counted from the first, have not been seen to end.
    unfinished: AtomicUsize,
    /// Set by the driver once it has let go of the payload, where stamps cannot tell.
    released: Option<Arc<AtomicBool>>,
    /// Whether a user event was unset when this was last looked at.
    gated: AtomicBool,
}

impl Condition {
    fn new(stamps: Stamps, released: Option<Arc<AtomicBool>>) -> Self {
        Self { unfinished: stamps.len().into(), stamps, released, gated: false.into() }
    }

    fn unfinished(&self) -> &[Stamp] {
        &self.stamps[..self.unfinished.load(Ordering::Acquire)]
    }

    /// A queue that another thread is using counts as unfinished. The queue may be another
    /// context's, and that thread may be in a slow transfer.
    fn is_met(&self) -> bool {
        while let [earlier @ .., last] = self.unfinished() {
            match last.queue.timeline.has_ended_unless_busy(last.number) {
                Some(true) => _ = self.unfinished.fetch_min(earlier.len(), Ordering::Release),
                Some(false) => {
                    self.gated.store(last.gates().may_wait_for_user(), Ordering::Relaxed);
                    return false;
                }
                None => return false,
            }
        }
        self.released.as_ref().is_none_or(|released| released.load(Ordering::Acquire))
    }
}

struct Entry {
    condition: Arc<Condition>,
    _payload: Box<dyn Send>,
}

struct List {
    /// By a key that rises with each new entry.
    entries: BTreeMap<u64, Entry>,
    next_key: u64,
    /// The key at which [`reap`] goes on.
    cursor: u64,
}

/// Copies of some entries' keys and conditions.
type Candidates = SmallVec<[(u64, Arc<Condition>); 2]>;

static LIST: GlobalMutex<List> =
    GlobalMutex::new(List { entries: BTreeMap::new(), next_key: 0, cursor: 0 });
static HAS_ENTRIES: AtomicBool = AtomicBool::new(false);
static SHUTTING_DOWN: AtomicBool = AtomicBool::new(false);

thread_local! {
    static MUST_NOT_REAP: Cell<bool> = const { Cell::new(false) };
}

/// Drops `payload` once all of `stamps` have ended, which may be at once. The caller holds no lock.
pub(crate) fn keep(stamps: Stamps, payload: impl Send + 'static) {
    push(Condition::new(stamps, None), Box::new(payload));
}

/// Drops `payload` once `released` is set.
pub(crate) fn keep_until_set(released: Arc<AtomicBool>, payload: impl Send + 'static) {
    push(Condition::new(Stamps::new(), Some(released)), Box::new(payload));
}

/// Like [`keep`], but only a later call drops `payload`, so the caller may hold usage locks.
pub(crate) fn keep_for_later(stamp: Stamp, payload: impl Send + 'static) {
    append(Condition::new(smallvec::smallvec![stamp], None), Box::new(payload));
}

fn push(condition: Condition, payload: Box<dyn Send>) {
    if is_forked() {
        return;
    }
    // If the wait hook panics, a leak is safer than a release under a command.
    let payload = ManuallyDrop::new(payload);
    assert_no_lock_is_held("a payload may be dropped");
    wait_if_shutting_down(&condition.stamps);
    let payload = ManuallyDrop::into_inner(payload);
    if condition.is_met() {
        drop((condition, payload));
    } else {
        append(condition, payload);
    }
}

fn append(condition: Condition, _payload: Box<dyn Send>) {
    let entry = Entry { condition: Arc::new(condition), _payload };
    let list = &mut *LIST.lock();
    list.entries.insert(list.next_key, entry);
    list.next_key += 1;
    HAS_ENTRIES.store(true, Ordering::Relaxed);
}

/// At the end of the program no later call may come to reap, so it waits for the commands that are
/// behind no gate. After one wait has timed out it gives up, and the audit lists what is left.
pub(crate) fn wait_if_shutting_down(stamps: &[Stamp]) {
    let is_over = || stamps.iter().all(|stamp| stamp.gates().has_unset() || stamp.poll());
    if !wait_at_exit(is_over, || false) {
        SHUTTING_DOWN.store(false, Ordering::Relaxed);
    }
}

/// At the end of the program, waits for something within the limits that hold there. Returns false
/// if the wait timed out.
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

/// Drops entries that are due, until two in all were not. The next call goes on after those, so
/// that one stuck queue hides nothing. The caller holds no lock.
#[inline]
pub(crate) fn reap() {
    if has_entries() {
        if SHUTTING_DOWN.load(Ordering::Relaxed) { sweep() } else { reap_some() }
    }
}

/// While it lives, [`reap`] does nothing on this thread, so that no payload runs the user's code.
pub(crate) struct NoReaping(bool);

impl NoReaping {
    pub(crate) fn new() -> Self {
        Self(MUST_NOT_REAP.replace(true))
    }
}

impl Drop for NoReaping {
    fn drop(&mut self) {
        MUST_NOT_REAP.set(self.0);
    }
}

fn reap_some() {
    let mut patience = if MUST_NOT_REAP.get() { 0 } else { 2 };
    while patience > 0 && has_entries() {
        let (candidates, is_all) = LIST.lock().next_candidates(patience);
        patience -= candidates.len();
        patience += drop_due(candidates);
        if is_all {
            return;
        }
    }
}

/// Drops every entry that is due. The caller holds no lock.
pub(crate) fn sweep() {
    let all = || LIST.lock().entries.iter().map(candidate).collect();
    // A dropped payload may leave new entries, or make others due.
    while has_entries() && drop_due(all()) > 0 {}
}

#[inline]
fn has_entries() -> bool {
    HAS_ENTRIES.load(Ordering::Relaxed) && !is_forked()
}

fn candidate((key, entry): (&u64, &Entry)) -> (u64, Arc<Condition>) {
    (*key, entry.condition.clone())
}

impl List {
    /// Up to `count` entries from the cursor on, going round, and whether those are all.
    fn next_candidates(&mut self, count: usize) -> (Candidates, bool) {
        let in_turn = self.entries.range(self.cursor..).chain(self.entries.range(..self.cursor));
        let candidates: Candidates = in_turn.take(count).map(candidate).collect();
        self.cursor = candidates.last().map_or(0, |(key, _)| key + 1);
        (candidates, self.entries.len() <= count)
    }
}

/// Drops those of the entries that are due, unless another thread is first. Returns how many were
/// due.
fn drop_due(mut candidates: Candidates) -> usize {
    assert_no_lock_is_held("a payload may be dropped");
    candidates.retain(|(_, condition)| condition.is_met());
    if candidates.is_empty() {
        return 0;
    }
    let mut list = LIST.lock();
    let due: SmallVec<[Entry; 2]> =
        candidates.iter().filter_map(|(key, _)| list.entries.remove(key)).collect();
    HAS_ENTRIES.store(!list.entries.is_empty(), Ordering::Relaxed);
    let count = candidates.len();
    drop((list, candidates, due));
    count
}

/// The commands that the list is waiting for.
pub(crate) fn stamps() -> Vec<Stamp> {
    LIST.lock().entries.values().flat_map(|entry| entry.condition.unfinished()).cloned().collect()
}

/// Makes [`keep`] wait for its commands, unless they may be behind a gate.
pub(crate) fn wait_from_now_on() {
    SHUTTING_DOWN.store(true, Ordering::Relaxed);
}

pub(crate) fn is_shutting_down() -> bool {
    SHUTTING_DOWN.load(Ordering::Relaxed)
}

/// Why entries are left, for the audit's report.
pub(crate) fn explanation() -> Option<&'static str> {
    let list = LIST.lock();
    let waiting = || list.entries.values().filter(|it| !it.condition.unfinished().is_empty());
    if waiting().any(|entry| entry.condition.gated.load(Ordering::Relaxed)) {
        Some("a pending command waits for a user event that was never set")
    } else {
        waiting().next().map(|_| "a pending command had not ended")
    }
}
