//! A context's memory as a whole: where it has gone, and getting it back.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::census::{self, Instance, PoolStats};
use crate::context::Context;
use crate::deferred::Due;
use crate::driver::{is_forked, refuse_if_forked};
use crate::error::Result;
use crate::lifetime::pending;

/// How many allocations an out-of-memory error lists.
const LARGEST: usize = 5;

impl Context {
    /// Gives back all the memory that can be given back: the held blocks of its device's pools, its
    /// constant tables, and whatever was dropped while in use. It waits for running commands,
    /// unless the context [is gated].
    ///
    /// [is gated]: Self::is_gated
    pub fn reclaim_memory(&self) -> Result<()> {
        refuse_if_forked()?;
        // Deferred work may hold the last of an operand. If it cannot start, there is less to gain.
        let _ = self.start_deferred(Due::All);
        if !self.is_gated() {
            self.queues().stamps().iter().try_for_each(|stamp| stamp.wait().map(drop))?;
        }
        pending::sweep();
        super::shared_cap::trim_device_of(self);
        drop(self.swap_staging(None));
        self.drop_constant_tables();
        Ok(())
    }

    /// Enqueues all [deferred](crate::array::Recorder) array operations whose results are alive.
    pub fn start_all_deferred(&self) -> Result<()> {
        refuse_if_forked()?;
        self.start_deferred(Due::All)
    }

    /// The memory of the whole context: that of its pools, and allocations made without one.
    /// Hits, misses and retries are those of all the pools that it has ever had.
    pub fn memory_stats(&self) -> PoolStats {
        if is_forked() {
            return PoolStats::default();
        }
        let pools = self.pools();
        self.ledger().total(pools.iter().map(|pool| pool.stats()))
    }

    /// Lines on where the memory has gone: the statistics, and the largest live allocations.
    pub(super) fn memory_report(&self) -> String {
        let alive = census::instances();
        let name = |id| match census::find(&alive, id) {
            Some(Instance { kind, label: Some(label), .. }) => format!("{kind} #{id} {label:?}"),
            Some(Instance { kind, .. }) => format!("{kind} #{id}"),
            None => format!("#{id}"),
        };
        let pool_line = |pool: &Arc<dyn crate::context::AnyPool>| {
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
