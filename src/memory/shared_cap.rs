//! One cap on held bytes for all the pools of a device that were given none of their own.
//!
//! Each has a *share* of the cap, within which it needs no other lock. One that outgrows its share
//! has the cap redistributed.

use std::sync::{Arc, Weak};

use super::pool::Pool;
use crate::context::Context;
use crate::sync::{GlobalMutex, rank};

/// With the id of each one's first device.
static POOLS: GlobalMutex<Vec<(u64, Weak<Pool>)>> = GlobalMutex::new(Vec::new());

fn device_of(context: &Context) -> u64 {
    context.devices()[0].id()
}

pub(super) fn join(pool: &Arc<Pool>) {
    let mut pools = POOLS.lock();
    pools.retain(|(_, pool)| pool.strong_count() > 0);
    pools.push((device_of(&pool.allocator.context), Arc::downgrade(pool)));
}

fn pools_on_device_of(context: &Context) -> Vec<Arc<Pool>> {
    let pools = POOLS.lock();
    let here = pools.iter().filter(|(device, _)| *device == device_of(context));
    here.filter_map(|(_, pool)| pool.upgrade()).collect()
}

/// Frees what the pools of this context's device hold, in any context.
pub(super) fn trim_device_of(context: &Context) {
    pools_on_device_of(context).iter().for_each(|pool| pool.trim());
}

/// Makes room for what `growing` holds. The other pools give way, the fullest first. The caller
/// holds no lock.
#[cold]
pub(super) fn redistribute(growing: &Pool) {
    /// Two threads at once could each give the same spare bytes away.
    static ONE_AT_A_TIME: GlobalMutex<(), rank::SharedCap> = GlobalMutex::new(());
    let pools = pools_on_device_of(&growing.allocator.context);
    let alone = ONE_AT_A_TIME.lock();
    let held_if_sharing =
        |pool: &Pool| pool.free_lists.with(|it| it.share.map(|_| it.stats.held_bytes));
    let mut sharing: Vec<(&Pool, usize)> =
        pools.iter().filter_map(|pool| Some((&**pool, held_if_sharing(pool)?))).collect();
    sharing.sort_by_key(|&(pool, held)| (!std::ptr::eq(pool, growing), held));

    let mut spare = growing.free_lists.with(|state| state.max_held_bytes);
    for (_, kept) in &mut sharing {
        *kept = spare.min(*kept);
        spare -= *kept;
    }
    let extra = spare / sharing.len().max(1);
    let evicted: Vec<_> = sharing
        .into_iter()
        .map(|(pool, kept)| (pool, pool.update(|state| state.set_share(kept + extra))))
        .collect();
    drop(alone);
    evicted.into_iter().for_each(|(pool, blocks)| pool.free(blocks));
}
