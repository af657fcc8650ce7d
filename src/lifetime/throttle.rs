//! Holds a thread back when it drops memory faster than the device gets through its commands.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::{QueueState, Stamp, pending};
use crate::blocking::poll_until;
use crate::error::Result;
use crate::sync::Mutex;

/// The most bytes that may be dropped but not yet free, besides the latest.
const MOST_BYTES: usize = 128 << 20;
/// The least that an allocation counts as, since the driver also keeps records of it and its command.
const LEAST_BYTES: usize = 16 << 10;
/// How long to wait for a lent queue, whose commands may be behind a user event of other code.
const PATIENCE_IF_LENT: Duration = Duration::from_secs(1);

/// A command, and the bytes that are free once it and the entries before it have ended.
#[derive(Clone)]
struct Entry {
    queue: Weak<QueueState>,
    number: u64,
    bytes: usize,
}

impl Entry {
    /// `None` if the command is known to have ended.
    fn unfinished(&self) -> Option<Stamp> {
        let queue = self.queue.upgrade()?;
        (!queue.timeline.is_known_complete(self.number)).then(|| queue.stamp(self.number))
    }
}

/// Counts the memory of one context that has been dropped under unfinished commands.
pub(crate) struct Throttle {
    /// Oldest first.
    entries: Mutex<VecDeque<Entry>>,
    /// The sum over the entries. Written only under their lock.
    bytes: AtomicUsize,
    /// The bytes of the entries that have gone since the pending list was last swept from here.
    unswept: AtomicUsize,
    bound: usize,
}

impl Throttle {
    pub(crate) fn new(device_memory: usize) -> Self {
        let (entries, bytes, unswept) = Default::default();
        Self { entries, bytes, unswept, bound: MOST_BYTES.min(device_memory / 8) }
    }

    /// Notes that `bytes` stay in use until these commands have ended.
    pub(crate) fn add(&self, stamps: &[Stamp], bytes: usize) {
        let Some(last) = stamps.len().checked_sub(1) else { return };
        let bytes = bytes.max(LEAST_BYTES);
        let mut entries = self.entries.lock();
        entries.extend(stamps.iter().enumerate().map(|(at, stamp)| Entry {
            queue: Arc::downgrade(&stamp.queue),
            number: stamp.number,
            bytes: if at == last { bytes } else { 0 },
        }));
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    /// Waits until the dropped bytes in use are within the bound, but for no command that may be
    /// behind a user event. The caller holds no lock.
    #[inline]
    pub(crate) fn wait_for_room(&self) -> Result<()> {
        // Polling starts at half the bound. That enqueues a marker early, so the device still has
        // work behind it when the wait comes.
        while self.bytes.load(Ordering::Relaxed) > self.bound / 2 {
            if !self.remove_oldest()? {
                break;
            }
        }
        Ok(())
    }

    /// Returns whether it removed an entry.
    #[cold]
    fn remove_oldest(&self) -> Result<bool> {
        let entries = self.entries.lock();
        let Some((oldest, latest)) = entries.front().cloned().zip(entries.back()) else {
            return Ok(false);
        };
        let is_over_bound = self.bytes.load(Ordering::Relaxed) - latest.bytes > self.bound;
        drop(entries);
        let mut is_stuck = false;
        if let Some(stamp) = oldest.unfinished().filter(|stamp| !stamp.poll()) {
            if !is_over_bound {
                return Ok(false);
            }
            is_stuck = !wait_unless_stuck(&stamp)?;
        }
        // An entry that may be stuck behind a gate is removed too, or it would block all later ones.
        let is_removed = |entry: &Entry| {
            entry.queue.ptr_eq(&oldest.queue) && (is_stuck || entry.number == oldest.number)
        };
        let mut entries = self.entries.lock();
        while let Some(entry) = entries.front().filter(|entry| is_removed(entry)) {
            self.bytes.fetch_sub(entry.bytes, Ordering::Relaxed);
            self.unswept.fetch_add(entry.bytes, Ordering::Relaxed);
            entries.pop_front();
        }
        drop(entries);
        // A sweep takes time in proportion to the list, so it waits until it frees enough.
        if self.unswept.load(Ordering::Relaxed) > self.bound / 8 {
            self.unswept.store(0, Ordering::Relaxed);
            pending::sweep();
        }
        Ok(true)
    }
}

/// Returns whether the command has ended.
fn wait_unless_stuck(stamp: &Stamp) -> Result<bool> {
    let _timed = crate::profile::Stopwatch::waiting("memory in use");
    let start = Instant::now();
    let is_stuck = || {
        stamp.may_be_gated()
            || (stamp.gates().has_lent_queue() && start.elapsed() > PATIENCE_IF_LENT)
    };
    poll_until(stamp.queue.patience.spin(), || {
        let has_ended = stamp.queue.timeline.blocker(stamp.number)?.is_none();
        Ok((has_ended || is_stuck()).then_some(has_ended))
    })
}
