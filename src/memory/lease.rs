//! How a pool's handles and its allocations keep it alive.

use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::Arc;

use super::block::Block;
use super::free_lists::Request;
use super::pool::Pool;
use crate::driver::is_forked;

/// What a pool's handles share. When it is dropped, the pool keeps itself alive until its last lease
/// has ended.
pub(super) struct PoolOwner(pub(super) Arc<Pool>);

/// An allocation's hold on its pool. It is counted under the pool's lock, which saves the two atomic
/// operations of an `Arc`. Dropping it does nothing: call [`end`](Self::end).
pub(super) struct Lease(NonNull<Pool>);

// SAFETY: a lease gives only shared access to a pool, which any thread may use.
unsafe impl Send for Lease {}
// SAFETY: as for `Send`.
unsafe impl Sync for Lease {}

impl Deref for PoolOwner {
    type Target = Pool;

    #[inline]
    fn deref(&self) -> &Pool {
        &self.0
    }
}

impl Drop for PoolOwner {
    fn drop(&mut self) {
        let keep_alive = Box::new(self.0.clone());
        if is_forked() {
            // The lock's holder may not exist here.
            std::mem::forget(keep_alive);
        } else {
            drop(self.free_lists.with(|state| state.keep_for_leases(keep_alive)));
        }
    }
}

impl Deref for Lease {
    type Target = Pool;

    #[inline]
    fn deref(&self) -> &Pool {
        // SAFETY: until the lease ends, the pool has either its `PoolOwner` or a `KeepAlive`.
        unsafe { self.0.as_ref() }
    }
}

impl Lease {
    /// # Safety
    /// The pool has just counted one more lease, for this one.
    #[inline]
    pub(super) unsafe fn new(pool: &Pool) -> Self {
        Self(pool.into())
    }

    /// Gives the block back. Another thread may free the pool as soon as it is unlocked.
    ///
    /// # Safety
    /// The lease is not used again.
    #[inline]
    pub(super) unsafe fn end(&mut self, mut block: Box<Block>, size: usize) {
        let usage = block.usage.get_mut();
        usage.pass_to_next_owner();
        let reusable = usage.is_reusable() && block.sub_buffers.is_empty();
        let (request, capacity) = (Request { class: block.class, size }, block.capacity);
        let mut state = self.free_lists.lock();
        if size > 0 {
            let evicted = state.put(request, capacity, block, reusable);
            self.token.set_bytes(state.stats.held_bytes);
            let is_over_share = state.is_over_share();
            if is_over_share || !evicted.is_empty() {
                drop(state);
                self.free(evicted);
                if is_over_share {
                    super::shared_cap::redistribute(self);
                }
                state = self.free_lists.lock();
            }
        }
        let keep_alive = state.end_lease();
        drop(state);
        drop(keep_alive);
    }
}
