//! The memory statistics of a whole context, and what an out-of-memory error says about them.

use std::cmp::Reverse;
use std::sync::Arc;

use parking_lot::Mutex;

use super::PoolStats;
use crate::census::{self, Instance, journal};
use crate::context::Context;
use crate::driver::is_forked;

/// How many allocations an out-of-memory error lists.
const LARGEST: usize = 5;

/// What a context's pools cannot tell. It changes only when the driver is called.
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
    pub(super) fn reserve(&self, bytes: usize) {
        journal::reserved(bytes);
        let accounts = &mut *self.0.lock();
        accounts.reserved += bytes;
        accounts.rest.peak_bytes = accounts.rest.peak_bytes.max(accounts.reserved);
    }

    pub(super) fn release(&self, bytes: usize) {
        journal::released(bytes);
        self.0.lock().reserved -= bytes;
    }

    #[cold]
    pub(super) fn add_unpooled(&self, bytes: usize) {
        self.reserve(bytes);
        let rest = &mut self.0.lock().rest;
        rest.active_blocks += 1;
        rest.active_bytes += bytes;
        rest.requested_bytes += bytes;
    }

    pub(super) fn remove_unpooled(&self, bytes: usize) {
        self.release(bytes);
        let rest = &mut self.0.lock().rest;
        rest.active_blocks -= 1;
        rest.active_bytes -= bytes;
        rest.requested_bytes -= bytes;
    }

    /// Keeps the counts of an empty pool that is going.
    pub(super) fn inherit(&self, pool: PoolStats) {
        add(&mut self.0.lock().rest, pool);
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

impl Context {
    /// The memory of the whole context: that of its pools, and allocations made without one.
    /// Hits, misses and retries are those of all the pools that it has ever had.
    pub fn memory_stats(&self) -> PoolStats {
        if is_forked() {
            return PoolStats::default();
        }
        let pools = self.pools();
        let mut total = self.ledger().0.lock().rest;
        pools.iter().for_each(|pool| add(&mut total, pool.stats()));
        total
    }

    /// Lines on where the memory has gone: the statistics, and the largest live allocations.
    pub(super) fn memory_report(&self) -> String {
        let alive = census::instances();
        let name = |id| match census::find(&alive, id) {
            Some(Instance { kind, label: Some(label), .. }) => format!("{kind} #{id} {label:?}"),
            Some(Instance { kind, .. }) => format!("{kind} #{id}"),
            None => format!("#{id}"),
        };
        let pool_line = |pool: &Arc<dyn crate::context::Trim>| {
            format!("  {}: {}", name(pool.id()), pool.stats())
        };
        let mut lines = vec![format!("{}: {}", name(self.id()), self.memory_stats())];
        lines.extend(self.pools().iter().map(pool_line));

        let is_here = |instance: &&Instance| {
            instance.allocated_bytes() > 0
                && census::context_of(&alive, instance) == Some(self.id())
        };
        let mut allocations: Vec<_> = alive.iter().filter(is_here).collect();
        allocations.sort_by_key(|allocation| Reverse(allocation.bytes));
        let largest = &allocations[..allocations.len().min(LARGEST)];
        if !largest.is_empty() {
            lines.push(format!("The largest of {} live allocations:", allocations.len()));
            lines.extend(largest.iter().map(|allocation| format!("  {allocation}")));
        }
        if largest.iter().any(|allocation| allocation.site.is_none()) {
            lines.push("CLKEEP_AUDIT=trace shows where each was made".into());
        }
        lines.join("\n")
    }
}
