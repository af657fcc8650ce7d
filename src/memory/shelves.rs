//! A pool's shared state: its held blocks by size class, and its statistics. No driver in here.

use std::collections::VecDeque;

use crate::census::PoolStats;
use crate::sync::BriefMutex;

/// How many of a class's most recent blocks are looked at for one that needs no waiting.
const SEARCH_DEPTH: usize = 4;

/// One allocation as the shelves count it.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) class: usize,
    pub(super) capacity: usize,
    pub(super) size: usize,
}

struct Held<B> {
    block: B,
    capacity: usize,
    since: u64,
}

pub(super) struct Shelves<B>(BriefMutex<State<B>>);

pub(super) struct State<B> {
    /// By class, oldest first.
    held: Vec<VecDeque<Held<B>>>,
    clock: u64,
    pub(super) max_held_bytes: usize,
    pub(super) stats: PoolStats,
}

impl<B> Shelves<B> {
    pub(super) fn new(max_held_bytes: usize) -> Self {
        Self(BriefMutex::new(State {
            held: Vec::new(),
            clock: 0,
            max_held_bytes,
            stats: PoolStats::default(),
        }))
    }

    /// Runs `action` under the lock. Blocks that it returns are dropped by the caller, outside.
    #[inline]
    pub(super) fn with<T>(&self, action: impl FnOnce(&mut State<B>) -> T) -> T {
        action(&mut self.0.lock())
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
        let shelf = self.held.get_mut(request.class)?;
        let count = shelf.len();
        let depth =
            shelf.iter_mut().rev().take(SEARCH_DEPTH).position(|held| preferred(&mut held.block));
        let held = match depth {
            Some(0) => shelf.pop_back(),
            Some(depth) => shelf.remove(count - 1 - depth),
            None => acceptable(&mut shelf.front_mut()?.block, count).then(|| shelf.pop_front())?,
        }?;
        self.stats.held_blocks -= 1;
        self.stats.held_bytes -= held.capacity;
        self.stats.hits += 1;
        self.activate(request);
        Some(held.block)
    }

    /// Counts a block that came from the driver.
    pub(super) fn add_new(&mut self, request: Request) {
        self.stats.misses += 1;
        self.activate(request);
        let stats = &mut self.stats;
        stats.peak_bytes = stats.peak_bytes.max(stats.active_bytes + stats.held_bytes);
    }

    #[inline]
    fn activate(&mut self, request: Request) {
        self.stats.active_blocks += 1;
        self.stats.active_bytes += request.capacity;
        self.stats.requested_bytes += request.size;
    }

    /// Takes a block back, to hold it if it is `reusable`. Returns the blocks that must be freed.
    #[inline]
    pub(super) fn put(&mut self, request: Request, block: B, reusable: bool) -> Vec<B> {
        let Request { class, capacity, size } = request;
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
        self.evict_over_cap()
    }

    /// Removes the blocks held longest until the rest are within the cap.
    #[inline]
    pub(super) fn evict_over_cap(&mut self) -> Vec<B> {
        let mut evicted = Vec::new();
        while self.stats.held_bytes > self.max_held_bytes {
            let age =
                |shelf: &&mut VecDeque<Held<B>>| shelf.front().map_or(u64::MAX, |held| held.since);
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
