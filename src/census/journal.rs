//! The history of allocations while a recording runs: totals by site, and the latest changes.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Kind, Site, settings};
use crate::sync::{GlobalMutex, rank};

/// How many changes a recording keeps unless it is told otherwise.
pub const DEFAULT_LIMIT: usize = 100_000;

#[derive(Clone, Copy)]
pub(crate) enum Change {
    /// The program got an allocation. `site` is an index into [`Journal::sites`].
    Allocate { id: u64, site: usize },
    /// The program dropped it.
    Free { id: u64, site: usize },
    /// A block came from the driver.
    Reserve,
    /// A block went back.
    Release,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(crate) time: Duration,
    pub(crate) change: Change,
    pub(crate) bytes: usize,
}

/// What one site has allocated in the whole recording, however few of its entries are kept.
#[derive(Clone, Default)]
pub(crate) struct Totals {
    pub(crate) site: Option<&'static Site>,
    pub(crate) allocations: u64,
    pub(crate) live_allocations: u64,
    pub(crate) live_bytes: usize,
    pub(crate) peak_bytes: usize,
}

#[derive(Clone)]
pub(crate) struct Journal {
    pub(crate) start: Instant,
    pub(crate) entries: VecDeque<Entry>,
    /// How many older entries have made room.
    pub(crate) dropped: u64,
    pub(crate) sites: Vec<Totals>,
    /// The bytes that all contexts have from the driver, and the most that they have had.
    pub(crate) reserved: usize,
    pub(crate) peak: usize,
    pub(crate) save_at_exit: Option<PathBuf>,
    limit: usize,
    /// By the address of the site.
    site_indices: HashMap<usize, usize>,
    /// The site and the bytes of each live allocation, by id.
    live: HashMap<u64, (usize, usize)>,
}

static JOURNAL: GlobalMutex<Option<Journal>, rank::Journal> = GlobalMutex::new(None);
static RESERVED: AtomicUsize = AtomicUsize::new(0);

impl Journal {
    fn push(&mut self, change: Change, bytes: usize) {
        self.entries.push_back(Entry { time: self.start.elapsed(), change, bytes });
        if self.entries.len() > self.limit {
            self.entries.pop_front();
            self.dropped += 1;
        }
    }

    /// Counts a live allocation and returns the index of its site, unless it is counted already.
    fn count(&mut self, id: u64, site: Option<&'static Site>, bytes: usize) -> Option<usize> {
        let address = site.map_or(0, |site| std::ptr::from_ref(site).addr());
        let index = *self.site_indices.entry(address).or_insert_with(|| {
            self.sites.push(Totals { site, ..Totals::default() });
            self.sites.len() - 1
        });
        if self.live.insert(id, (index, bytes)).is_some() {
            return None;
        }
        let totals = &mut self.sites[index];
        totals.allocations += 1;
        totals.live_allocations += 1;
        totals.live_bytes += bytes;
        totals.peak_bytes = totals.peak_bytes.max(totals.live_bytes);
        Some(index)
    }
}

/// Starts a journal with what is alive now, in place of any that is running.
pub(crate) fn start(limit: usize, save_at_exit: Option<PathBuf>) {
    let mut current = JOURNAL.lock();
    settings::set_recording(true);
    let reserved = RESERVED.load(Relaxed);
    let journal = current.insert(Journal {
        start: Instant::now(),
        entries: VecDeque::new(),
        dropped: 0,
        sites: Vec::new(),
        reserved,
        peak: reserved,
        save_at_exit,
        limit,
        site_indices: HashMap::new(),
        live: HashMap::new(),
    });
    for instance in super::instances().iter().filter(|instance| instance.allocated_bytes() > 0) {
        journal.count(instance.id, instance.site, instance.bytes);
    }
}

pub(crate) fn stop() -> Option<Journal> {
    let mut current = JOURNAL.lock();
    settings::set_recording(false);
    current.take()
}

pub(crate) fn copy() -> Option<Journal> {
    JOURNAL.lock().clone()
}

fn write(action: impl FnOnce(&mut Journal)) {
    if settings::is_recording() {
        JOURNAL.lock().as_mut().map(action);
    }
}

pub(super) fn made(id: u64, kind: Kind, site: Option<&'static Site>, bytes: usize) {
    if bytes > 0 && kind.is_allocation() {
        write(|journal| {
            if let Some(site) = journal.count(id, site, bytes) {
                journal.push(Change::Allocate { id, site }, bytes);
            }
        });
    }
}

#[cold]
pub(super) fn dropped(id: u64) {
    write(|journal| {
        if let Some((site, bytes)) = journal.live.remove(&id) {
            journal.sites[site].live_allocations -= 1;
            journal.sites[site].live_bytes -= bytes;
            journal.push(Change::Free { id, site }, bytes);
        }
    });
}

/// Notes that a block has come from the driver.
pub(crate) fn reserved(bytes: usize) {
    RESERVED.fetch_add(bytes, Relaxed);
    write(|journal| {
        journal.reserved += bytes;
        journal.peak = journal.peak.max(journal.reserved);
        journal.push(Change::Reserve, bytes);
    });
}

/// Notes that a block is on its way back to the driver.
pub(crate) fn released(bytes: usize) {
    RESERVED.fetch_sub(bytes, Relaxed);
    write(|journal| {
        journal.reserved = journal.reserved.saturating_sub(bytes);
        journal.push(Change::Release, bytes);
    });
}
