//! Every interleaving of a few threads on one pool's free lists. Run by `make loom`.

use loom::sync::Arc;
use loom::thread;

use super::free_lists::{FreeLists, Request, State};

const REQUEST: Request = Request { class: 3, size: 60 };
const CAPACITY: usize = 64;

/// A block is its name. Each thread reports the blocks that it was told to free.
type Pool = Arc<FreeLists<u32>>;

/// Takes a held block, or else makes the block `new`, in the steps that a pool takes.
fn allocate(pool: &Pool, new: u32) -> u32 {
    pool.with(|state| state.take(REQUEST, |_| true, |_, _| true)).unwrap_or_else(|| {
        pool.with(|state| state.add_new(REQUEST, CAPACITY));
        new
    })
}

fn give_back(pool: &Pool, block: u32) -> Vec<u32> {
    pool.with(|state| {
        let evicted = state.put(REQUEST, CAPACITY, block, true);
        assert!(state.stats.held_bytes <= state.max_held_bytes);
        evicted
    })
}

fn holding_one_block(max_held_bytes: usize) -> Pool {
    let pool = Arc::new(FreeLists::new(max_held_bytes));
    assert!(give_back(&pool, allocate(&pool, 0)).is_empty());
    pool
}

fn spawn<T: 'static>(
    pool: &Pool,
    body: impl FnOnce(&Pool) -> T + 'static,
) -> thread::JoinHandle<T> {
    let pool = pool.clone();
    thread::spawn(move || body(&pool))
}

#[test]
fn a_held_block_goes_to_one_owner_or_is_freed() {
    loom::model(|| {
        let pool = holding_one_block(1024);
        let threads = [1, 2].map(|new| spawn(&pool, move |pool| allocate(pool, new)));
        let mut blocks = pool.with(State::evict_all);
        blocks.extend(threads.map(|thread| thread.join().unwrap()));
        assert_eq!(blocks.iter().filter(|block| **block == 0).count(), 1);
        let stats = pool.with(|state| state.stats);
        assert_eq!((stats.active_blocks, stats.requested_bytes, stats.held_bytes), (2, 120, 0));
        assert_eq!((stats.misses, stats.hits + stats.misses), (blocks.len() as u64, 3));
    });
}

#[test]
fn every_block_is_freed_once_while_the_cap_changes() {
    loom::model(|| {
        let pool = holding_one_block(128);
        let threads =
            [1, 2].map(|new| spawn(&pool, move |pool| give_back(pool, allocate(pool, new))));
        let mut freed = pool.with(|state| state.set_cap(64));
        freed.extend(threads.into_iter().flat_map(|thread| thread.join().unwrap()));
        let stats = pool.with(|state| state.stats);
        assert_eq!((stats.active_bytes, stats.held_blocks, stats.held_bytes), (0, 1, 64));
        freed.extend(pool.with(State::evict_all));
        assert_eq!(freed.len() as u64, stats.misses);
        assert_eq!(freed.len(), std::collections::BTreeSet::from_iter(&freed).len());
    });
}

#[test]
fn the_reference_to_itself_comes_back_once_and_after_the_last_lease() {
    loom::model(|| {
        let pool: Pool = Arc::new(FreeLists::new(1024));
        let end = |pool: &Pool| pool.with(|state| state.end_lease().map(|_| state.leases));
        let threads = [1, 2].map(|new| allocate(&pool, new)).map(|_| spawn(&pool, end));
        let refused = pool.with(|state| state.keep_for_leases(Box::new(())).map(|_| state.leases));
        let returned = threads.into_iter().filter_map(|thread| thread.join().unwrap());
        assert_eq!(returned.chain(refused).collect::<Vec<_>>(), [0]);
    });
}
