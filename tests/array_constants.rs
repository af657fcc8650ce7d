//! The constant tables that a context keeps.

mod common;

use std::cell::Cell;

use clkeep::array::{Array, Error, Executor, Result};
use clkeep::{MemoryPool, Queue};

#[derive(Hash)]
struct Counting(usize);

/// The numbers below `len`. `made` counts how often they are computed.
fn counting(on: Executor, len: usize, made: &Cell<u32>) -> Result<Array> {
    on.constant(&Counting(len), || {
        made.set(made.get() + 1);
        (0..len as u32).collect()
    })
}

#[test]
fn a_table_is_made_once_for_all_queues_and_cannot_be_changed() {
    common::with_queue(|queue| {
        let (pool, made) = (MemoryPool::for_queue(&queue)?, Cell::new(0));
        let other = Queue::new(queue.context())?;
        for on in [&queue, &other, &queue].map(|queue| Executor::new(queue, &pool)) {
            let table = counting(on, 4, &made)?;
            assert!(
                matches!(on.assign(&table, 9), Err(Error::Value(text)) if text.contains("constant"))
            );
            assert!(on.queue().write(table.memory(), 0, &[9u32]).is_err());
            assert_eq!(on.to_vec::<u32>(&on.eval(&table + 1)?)?, [1, 2, 3, 4]);
        }
        assert_eq!(made.get(), 1);
        Ok(())
    });
}

#[test]
fn keys_and_elements_of_other_types_have_other_tables() {
    common::with_queue(|queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        let on = Executor::new(&queue, &pool);
        counting(on, 1, &Cell::new(0))?;
        assert_eq!(on.item::<u32>(&on.constant(&1usize, || vec![7u32])?)?, 7);
        assert_eq!(on.item::<f32>(&on.constant(&Counting(1), || vec![0.5f32])?)?, 0.5);
        Ok(())
    });
}

#[test]
fn old_tables_make_room_and_stay_whole_for_their_users() {
    common::with_queue(|queue| {
        let (pool, made) = (MemoryPool::for_queue(&queue)?, Cell::new(0));
        let on = Executor::new(&queue, &pool);
        // Two of these fit, and three do not.
        let room = (queue.context().max_alloc_size() / 32).max(64 << 20);
        let len = room / 4 * 3 / 8;
        let first = counting(on, len, &made)?;
        for (extra, made_so_far) in [(1, 2), (2, 3), (1, 3), (2, 3), (0, 4)] {
            counting(on, len + extra, &made)?;
            assert_eq!(made.get(), made_so_far);
        }
        queue.context().reclaim_memory()?;
        counting(on, len, &made)?;
        assert_eq!(made.get(), 5);
        assert_eq!(on.item::<u32>(&first.narrow(0, len - 1..len)?)?, len as u32 - 1);
        Ok(())
    });
}

#[test]
fn a_table_beyond_the_usual_room_stays_beside_a_smaller_one() {
    common::with_queue(|queue| {
        let (pool, made) = (MemoryPool::for_queue(&queue)?, Cell::new(0));
        let on = Executor::new(&queue, &pool);
        let room = (queue.context().max_alloc_size() / 32).max(64 << 20);
        let largest = (queue.device().limits().global_mem_size / 20).max(64 << 20);
        let len = largest.min(room + room / 4) / 4;
        for len in [len / 2, len, len / 2, len] {
            counting(on, len, &made)?;
        }
        assert_eq!(made.get(), 2);
        Ok(())
    });
}
