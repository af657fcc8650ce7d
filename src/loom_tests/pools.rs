//! The recycled cells of `memory::shared`, and the leases of `memory::lease`.

use super::{driver, explore, spawn};
use crate::{Context, Memory, MemoryPool, Queue};

/// A pool with a cap of its own, since the shared one is under a lock that loom cannot see.
fn new_pool(queue: &Queue, max_held_bytes: usize) -> MemoryPool {
    let pool = MemoryPool::for_queue(queue).unwrap();
    pool.set_max_held_bytes(max_held_bytes);
    pool
}

fn pool(context: &Context) -> MemoryPool {
    new_pool(&Queue::new(context).unwrap(), 64)
}

fn cell_of(memory: &Memory) -> usize {
    let pointer = memory.clone().into_ptr();
    // SAFETY: it is turned back once.
    drop(unsafe { Memory::from_ptr(pointer) });
    pointer.addr()
}

#[test]
fn a_block_goes_back_once_and_only_after_its_last_handle() {
    explore(|context| {
        let pool = pool(&context);
        let first = pool.allocate(1).unwrap();
        let (same, id) = (first.clone(), first.id());
        let other = spawn(move || assert_eq!((same.id(), same.size()), (id, 1)));
        drop(first);
        let second = pool.allocate(1).unwrap();
        other.join().unwrap();
        let stats = pool.stats();
        assert_eq!((stats.active_blocks, stats.held_blocks as u64), (1, stats.misses - 1));
        assert_eq!(second.ref_count(), 1);
    });
}

#[test]
fn a_cell_is_recycled_unless_a_weak_pointer_has_been_made() {
    explore(|context| {
        let pool = pool(&context);
        let cell = cell_of(&pool.allocate(1).unwrap());
        let first = pool.allocate(1).unwrap();
        assert_eq!(cell_of(&first), cell);

        let (same, id) = (first.clone(), first.id());
        let other = spawn(move || {
            let weak = same.downgrade();
            drop(same);
            assert!(weak.upgrade().is_none_or(|memory| memory.id() == id));
            weak
        });
        drop(first);
        let second = pool.allocate(1).unwrap();
        let weak = other.join().unwrap();
        assert!(!weak.is(&second) && weak.upgrade().is_none());
    });
}

#[test]
fn a_cell_is_not_recycled_once_it_has_been_exported() {
    explore(|context| {
        let pool = pool(&context);
        let first = pool.allocate(1).unwrap();
        let (same, raw) = (first.clone(), first.raw());
        let other = spawn(move || same.mark_exported());
        drop(first);
        other.join().unwrap();
        let second = pool.allocate(1).unwrap();
        assert_eq!(second.raw(), raw);
        // SAFETY: the buffer is alive. The model answers no query, so only a known one is imported.
        assert!(unsafe { Memory::retain_raw(raw) }.is_err());
    });
}

#[test]
fn a_pool_lasts_until_its_handles_and_its_leases_have_gone() {
    // With no room the block is freed while the lease ends, which unlocks the pool in between.
    let tests: [fn(Context); 2] = [|it| drop_everything(it, 64), |it| drop_everything(it, 0)];
    tests.into_iter().for_each(explore);
}

fn drop_everything(context: Context, max_held_bytes: usize) {
    let (pool, raw) =
        (new_pool(&Queue::new(&context).unwrap(), max_held_bytes), context.raw().addr());
    // The pool is now the context's only owner.
    drop(context);
    let owners = [1, 0].map(|size| pool.allocate(size).unwrap()).map(|memory| {
        spawn(move || {
            let last = memory.clone();
            drop(memory);
            assert!(driver::is_alive(raw), "the pool went before its lease");
            drop(last);
        })
    });
    drop(pool);
    owners.into_iter().for_each(|owner| owner.join().unwrap());
    assert!(!driver::is_alive(raw), "the pool outlived its leases");
}

#[test]
fn the_next_owner_of_a_block_waits_for_the_last() {
    explore(|context| {
        let [first, second] = [(); 2].map(|()| Queue::new(&context).unwrap());
        let pool = new_pool(&first, 64);
        let (same, memory) = (pool.clone(), pool.allocate(1).unwrap());
        let other = spawn(move || {
            let memory = same.allocate(1).unwrap();
            // SAFETY: nothing else has the new allocation.
            unsafe { second.command().unordered() }.fill(&memory, 0, 1, 2u8).unwrap();
        });
        first.fill(&memory, 0, 1, 1u8).unwrap();
        drop(memory);
        other.join().unwrap();
    });
}
