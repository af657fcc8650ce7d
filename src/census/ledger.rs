//! The statistics of memory, for a pool and for a whole context.

use super::journal;
use crate::sync::Mutex;

/// What a pool, or a whole context, has handed out and what it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// The bytes that the live allocations asked for.
    pub requested_bytes: usize,
    /// The bytes in their blocks.
    pub active_bytes: usize,
    /// The number of live allocations.
    pub active_blocks: usize,
    /// The bytes kept for reuse.
    pub held_bytes: usize,
    /// The blocks kept for reuse.
    pub held_blocks: usize,
    /// The most that active and held bytes have been together.
    pub peak_bytes: usize,
    /// Allocations that got a held block.
    pub hits: u64,
    /// Allocations that got a new block.
    pub misses: u64,
    /// Times that memory ran out, and the pool trimmed and tried again.
    pub retries: u64,
}

impl std::fmt::Display for PoolStats {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { active_blocks, active_bytes, held_blocks, held_bytes, .. } = self;
        let Self { requested_bytes, peak_bytes, hits, misses, retries, .. } = self;
        write!(
            f,
            "{active_blocks} active blocks ({active_bytes} bytes, {requested_bytes} requested), \
             {held_blocks} held ({held_bytes} bytes), peak {peak_bytes} bytes, {hits} hits, \
             {misses} misses, {retries} retries"
        )
    }
}

/// A context's statistics, other than those of its live pools. They change only when memory comes
/// from the driver or goes back.
#[derive(Default)]
pub(crate) struct Ledger(Mutex<Accounts>);

#[derive(Default)]
struct Accounts {
    /// The bytes that have come from the driver, for pools or not.
    reserved: usize,
    /// The allocations of no pool, the counts of pools that are gone, and the peak of `reserved`.
    rest: PoolStats,
}

impl Ledger {
    pub(crate) fn reserve(&self, bytes: usize) {
        journal::reserved(bytes);
        let accounts = &mut *self.0.lock();
        accounts.reserved += bytes;
        accounts.rest.peak_bytes = accounts.rest.peak_bytes.max(accounts.reserved);
    }

    pub(crate) fn release(&self, bytes: usize) {
        journal::released(bytes);
        self.0.lock().reserved -= bytes;
    }

    #[cold]
    pub(crate) fn add_unpooled(&self, bytes: usize) {
        self.reserve(bytes);
        let rest = &mut self.0.lock().rest;
        rest.active_blocks += 1;
        rest.active_bytes += bytes;
        rest.requested_bytes += bytes;
    }

    pub(crate) fn remove_unpooled(&self, bytes: usize) {
        self.release(bytes);
        let rest = &mut self.0.lock().rest;
        rest.active_blocks -= 1;
        rest.active_bytes -= bytes;
        rest.requested_bytes -= bytes;
    }

    /// Keeps the hits, misses and retries of a pool that is being dropped.
    pub(crate) fn add_dropped_pool(&self, pool: PoolStats) {
        add(&mut self.0.lock().rest, pool);
    }

    /// The context's statistics, given those of its live pools.
    pub(crate) fn total(&self, pools: impl Iterator<Item = PoolStats>) -> PoolStats {
        let mut total = self.0.lock().rest;
        pools.for_each(|pool| add(&mut total, pool));
        total
    }
}

/// Adds all but the peak, since two peaks need not have come at once.
fn add(total: &mut PoolStats, part: PoolStats) {
    total.requested_bytes += part.requested_bytes;
    total.active_bytes += part.active_bytes;
    total.active_blocks += part.active_blocks;
    total.held_bytes += part.held_bytes;
    total.held_blocks += part.held_blocks;
    total.hits += part.hits;
    total.misses += part.misses;
    total.retries += part.retries;
}
