//! A pool's shared state: its held blocks by size class, and its statistics. No driver in here.

use std::collections::VecDeque;
use std::ops::DerefMut;

use crate::census::PoolStats;
use crate::sync::SpinMutex;

/// How many of a class's most recent blocks are looked at for one that needs no waiting.
const SEARCH_DEPTH: usize = 4;

/// One allocation as the free lists count it.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) class: usize,
    pub(super) size: usize,
}

struct Held<B> {
    block: B,
    capacity: usize,
    since: u64,
}

/// A pool's reference to itself. It is dropped outside the lock, since it may be the last.
pub(super) type KeepAlive = Box<dyn Send>;

pub(super) struct FreeLists<B>(SpinMutex<State<B>>);

pub(super) struct State<B> {
    /// By class, oldest first.
    held: Vec<VecDeque<Held<B>>>,
    clock: u64,
    /// The live allocations, empty ones too. Counted here, they cost no atomic operation.
    pub(super) leases: usize,
    /// What keeps the pool alive for the leases, once it has no handle.
    keep_alive: Option<KeepAlive>,
    pub(super) max_held_bytes: usize,
    /// Its part of the [shared cap](super::shared_cap), or `None` if the cap is its own.
    pub(super) share: Option<usize>,
    pub(super) stats: PoolStats,
}

impl<B> FreeLists<B> {
    pub(super) fn new(max_held_bytes: usize) -> Self {
        Self(SpinMutex::new(State {
            held: Vec::new(),
            clock: 0,
            leases: 0,
            keep_alive: None,
            max_held_bytes,
            share: Some(0),
            stats: PoolStats::default(),
        }))
    }

    /// Runs `action` under the lock. Blocks that it returns are dropped by the caller, outside.
    #[inline]
    pub(super) fn with<T>(&self, action: impl FnOnce(&mut State<B>) -> T) -> T {
        action(&mut self.lock())
    }

    #[inline]
    pub(super) fn lock(&self) -> impl DerefMut<Target = State<B>> {
        self.0.lock()
    }
}

impl<B> State<B> {
    /// Hands out a recent block that is `preferred`, or else the oldest if it is `acceptable`.
    /// `acceptable` is told how many the class holds.
    #[inline]
    pub(super) fn take(
        &mut self,
        request: Request,
        preferred: impl Fn(&mut B) -> bool,
        acceptable: impl FnOnce(&mut B, usize) -> bool,
    ) -> Option<B> {
        let list = self.held.get_mut(request.class)?;
        let held = match preferred(&mut list.back_mut()?.block) {
            true => list.pop_back(),
            false => search(list, preferred, acceptable),
        }?;
        self.stats.held_blocks -= 1;
        self.stats.held_bytes -= held.capacity;
        self.stats.hits += 1;
        self.activate(request, held.capacity);
        Some(held.block)
    }

    /// Counts a block that came from the driver.
    pub(super) fn add_new(&mut self, request: Request, capacity: usize) {
        self.stats.misses += 1;
        self.activate(request, capacity);
        let stats = &mut self.stats;
        stats.peak_bytes = stats.peak_bytes.max(stats.active_bytes + stats.held_bytes);
    }

    #[inline]
    fn activate(&mut self, request: Request, capacity: usize) {
        self.leases += 1;
        self.stats.active_blocks += 1;
        self.stats.active_bytes += capacity;
        self.stats.requested_bytes += request.size;
    }

    /// Keeps `keep_alive` until the last lease has ended, or gives it back if there is none.
    pub(super) fn keep_for_leases(&mut self, keep_alive: KeepAlive) -> Option<KeepAlive> {
        if self.leases == 0 { Some(keep_alive) } else { self.keep_alive.replace(keep_alive) }
    }

    #[inline]
    pub(super) fn end_lease(&mut self) -> Option<KeepAlive> {
        self.leases -= 1;
        if self.leases == 0 { self.keep_alive.take() } else { None }
    }

    /// Takes a block back, to hold it if it is `reusable`. Returns the blocks that must be freed.
    #[inline(always)]
    pub(super) fn put(
        &mut self,
        request: Request,
        capacity: usize,
        block: B,
        reusable: bool,
    ) -> Vec<B> {
        let Request { class, size } = request;
        self.stats.active_blocks -= 1;
        self.stats.active_bytes -= capacity;
        self.stats.requested_bytes -= size;
        if !reusable || capacity > self.max_held_bytes {
            return vec![block];
        }
        if self.held.len() <= class {
            self.held.resize_with(class + 1, VecDeque::new);
        }
        self.clock += 1;
        self.held[class].push_back(Held { block, capacity, since: self.clock });
        self.stats.held_blocks += 1;
        self.stats.held_bytes += capacity;
        if self.stats.held_bytes > self.max_held_bytes {
            self.evict_over(self.max_held_bytes)
        } else {
            Vec::new()
        }
    }

    #[inline]
    pub(super) fn is_over_share(&self) -> bool {
        self.share.is_some_and(|share| self.stats.held_bytes > share)
    }

    /// Returns the blocks that must be freed.
    pub(super) fn set_cap(&mut self, bytes: usize) -> Vec<B> {
        (self.max_held_bytes, self.share) = (bytes, None);
        self.evict_over(bytes)
    }

    /// Returns the blocks that must be freed.
    pub(super) fn set_share(&mut self, bytes: usize) -> Vec<B> {
        let Some(share) = &mut self.share else { return Vec::new() };
        *share = bytes;
        self.evict_over(bytes)
    }

    /// Removes the blocks held longest until the rest are within `cap`.
    #[cold]
    fn evict_over(&mut self, cap: usize) -> Vec<B> {
        let mut evicted = Vec::new();
        while self.stats.held_bytes > cap {
            let age =
                |list: &&mut VecDeque<Held<B>>| list.front().map_or(u64::MAX, |held| held.since);
            let Some(held) = self.held.iter_mut().min_by_key(age).and_then(VecDeque::pop_front)
            else {
                break;
            };
            self.stats.held_blocks -= 1;
            self.stats.held_bytes -= held.capacity;
            evicted.push(held.block);
        }
        evicted
    }

    pub(super) fn evict_all(&mut self) -> Vec<B> {
        (self.stats.held_blocks, self.stats.held_bytes) = (0, 0);
        self.held.drain(..).flatten().map(|held| held.block).collect()
    }
}

/// Looks further, after the newest block was not `preferred`.
#[cold]
fn search<B>(
    list: &mut VecDeque<Held<B>>,
    preferred: impl Fn(&mut B) -> bool,
    acceptable: impl FnOnce(&mut B, usize) -> bool,
) -> Option<Held<B>> {
    let count = list.len();
    let mut recent = (0..count).rev().take(SEARCH_DEPTH).skip(1);
    match recent.find(|&index| preferred(&mut list[index].block)) {
        Some(index) => list.remove(index),
        None => acceptable(&mut list.front_mut()?.block, count).then(|| list.pop_front())?,
    }
}
