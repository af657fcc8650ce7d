//! Memory stays bounded in a loop that never waits, and across the pools of a device.

use clkeep::{Buffer, Context, Event, Memory, MemoryPool, Queue, Result, SVMAllocation, Status};

use crate::harness::{common, driver};
use crate::on_test_driver;

const BLOCK: usize = 16 << 20;
/// Three times the bound on what is dropped and still in use.
const ROUNDS: usize = 24;

type Round = fn(&Queue, &Memory) -> Result<()>;

/// Each drops a block of memory under a command.
const LOOPS: [Round; 3] = [
    |queue, _| queue.fill(&*Buffer::new(queue.context(), BLOCK)?, 0, BLOCK, 1u8),
    |queue, _| queue.fill(&*SVMAllocation::new(queue.context(), BLOCK)?, 0, BLOCK, 1u8),
    |queue, target| queue.command().write(target, 0, vec![0u8; BLOCK]).map(drop),
];

/// The most commands that a driver which runs only what is waited for has had to hold.
fn longest_backlog(queue: &Queue, round: Round) -> Result<usize> {
    let (target, mut longest) = (Buffer::new(queue.context(), BLOCK)?, 0);
    driver::set("hold=lazy");
    for _ in 0..ROUNDS {
        round(queue, &target)?;
        longest = longest.max(driver::count("unfinished"));
    }
    driver::set("hold=no open");
    queue.finish().map(|()| longest)
}

#[test]
fn a_loop_is_held_back_even_while_an_unrelated_user_event_is_unset() {
    on_test_driver(|| {
        let queue = common::queue();
        for gates in [0, 1] {
            let _gates = Vec::from_iter((0..gates).map(|_| Event::user(queue.context())));
            for round in LOOPS {
                // A round may enqueue a marker too.
                assert!((4..=20).contains(&longest_backlog(&queue, round)?));
            }
        }
        Ok(())
    });
}

#[test]
fn a_loop_over_two_queues_is_held_back_once_its_own_user_event_is_set() {
    on_test_driver(|| {
        let queue = common::queue();
        let (_unrelated, own) = (Event::user(queue.context())?, [Event::user(queue.context())?]);
        queue.marker(&own)?;
        own[0].set_status(Status::Complete)?;
        let round: Round = |queue, _| {
            let block = Buffer::new(queue.context(), BLOCK)?;
            Queue::new(queue.context())?.fill(&block, 0, BLOCK, 1u8)?;
            queue.fill(&block, 0, BLOCK, 2u8)
        };
        assert!(longest_backlog(&queue, round)? <= 24);
        Ok(())
    });
}

#[test]
fn a_pool_reuses_busy_blocks_while_an_unrelated_user_event_is_unset() {
    on_test_driver(|| {
        let queue = common::queue();
        let (pool, _unrelated) = (MemoryPool::for_queue(&queue)?, Event::user(queue.context())?);
        driver::set("hold=all");
        (0..ROUNDS).try_for_each(|_| queue.fill(&*pool.allocate(64)?, 0, 64, 1u8))?;
        assert_eq!(pool.stats().misses, 4);
        Ok(())
    });
}

#[test]
fn a_loop_behind_a_user_event_is_not_held_back() {
    on_test_driver(|| {
        let (first, gate) = (common::queue(), |queue: &Queue| Event::user(queue.context()));
        let second = Queue::new(first.context())?;
        for round in LOOPS {
            let gate = [gate(&first)?];
            first.marker(&gate)?;
            second.barrier(&[first.marker(&[])?])?;
            let target = Buffer::new(first.context(), BLOCK)?;
            (0..ROUNDS).try_for_each(|_| round(&second, &target))?;
            assert!(driver::count("unfinished") >= ROUNDS);
            gate[0].set_status(Status::Complete)?;
            second.finish()?;
        }
        Ok(())
    });
}

#[test]
fn the_pools_of_a_device_share_one_cap() {
    on_test_driver(|| {
        let pool = || MemoryPool::for_queue(&Queue::new(&Context::preferred()?)?);
        let pools = [pool()?, pool()?, pool()?, pool()?];
        let cap = pools[0].max_held_bytes();
        pools[3].set_max_held_bytes(cap);
        let size = (cap / 5).min(pools[0].context().max_alloc_size());
        for pool in pools.iter().rev() {
            // The blocks are never touched, and so take no memory.
            drop((0..3).map(|_| pool.allocate(size)).collect::<Result<Vec<_>>>()?);
            let held = pools[..3].iter().map(|pool| pool.stats().held_bytes);
            assert!(held.sum::<usize>() <= cap);
            assert_eq!(pool.stats().held_blocks, 3);
        }
        assert_eq!(pools[3].stats().held_blocks, 3, "a cap of its own keeps a pool apart");
        Ok(())
    });
}
