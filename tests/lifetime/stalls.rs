//! A driver call that does not return holds up no other context, and no pool.

use std::sync::mpsc::channel;
use std::time::Duration;

use clkeep::{Allocator, Buffer, Event, MemoryPool, Queue, Result, Status, audit};

use crate::harness::{common, driver};
use crate::on_test_driver;

/// Runs `meanwhile` to its end while `slow`, on another thread, is stuck in its first call of
/// `function`.
fn while_stalled(
    function: &str,
    slow: impl FnOnce() -> Result<()> + Send + 'static,
    meanwhile: impl FnOnce() -> Result<()> + Send + 'static,
) -> Result<()> {
    driver::set(&format!("stall={function}"));
    let slow = std::thread::spawn(slow);
    while driver::count("stalled") == 0 {
        assert!(!slow.is_finished(), "{function} was never called");
        std::thread::sleep(Duration::from_millis(1));
    }
    let (done, outcome) = channel();
    let other = std::thread::spawn(move || _ = done.send(meanwhile()));
    let outcome = outcome.recv_timeout(Duration::from_secs(30));
    driver::set("stall=no hold=no open");
    other.join().unwrap();
    slow.join().unwrap()?;
    outcome.unwrap_or_else(|_| panic!("a stalled {function} held up other work"))
}

/// Goes through every process-wide list: those of contexts, pools, pending payloads and callbacks.
fn work_in_a_new_context() -> Result<()> {
    let queue = common::queue();
    let memory = MemoryPool::for_queue(&queue)?.allocate(4)?;
    drop(queue.command().write(&memory, 0, vec![7u32])?);
    let (called, status) = channel();
    queue.marker(&[])?.on_status(Status::Complete, move |status| _ = called.send(status))?;
    assert_eq!(queue.read_vec::<u32>(&memory, 0, 1)?, [7]);
    assert_eq!(status.recv(), Ok(Status::Complete));
    queue.finish()?;
    assert!(audit::snapshot().get(memory.id()).is_some());
    queue.context().reclaim_memory()
}

/// A buffer whose queue has an unfinished command, for which the pending list keeps something.
fn busy_buffer() -> Result<(Queue, Buffer)> {
    let queue = common::queue();
    let buffer = Buffer::new(queue.context(), 4)?;
    driver::set("hold=all");
    queue.command().keeping(()).fill(&buffer, 0, 4, 1u8)?;
    driver::set("hold=no");
    Ok((queue, buffer))
}

#[test]
fn a_stalled_transfer_leaves_another_context_running() {
    on_test_driver(|| {
        let (queue, buffer) = busy_buffer()?;
        // The other context reclaims memory in the end, which frees this block too.
        let pool = MemoryPool::for_queue(&queue)?;
        queue.fill(&*pool.allocate(4)?, 0, 4, 2u8)?;
        let write = move || queue.write(&buffer, 0, &[3u32]);
        while_stalled("clEnqueueWriteBuffer", write, work_in_a_new_context)?;
        assert_eq!(pool.stats().held_blocks, 0);
        Ok(())
    });
}

#[test]
fn a_stalled_look_at_the_pending_list_leaves_another_context_running() {
    on_test_driver(|| {
        let _busy = busy_buffer()?;
        let sweep = || {
            audit::snapshot();
            Ok(())
        };
        while_stalled("clGetEventInfo", sweep, work_in_a_new_context)
    });
}

#[test]
fn a_stalled_look_at_a_callback_lets_others_be_registered() {
    on_test_driver(|| {
        let gate = Event::user(common::queue().context())?;
        let (queue, (called, status)) = (common::queue(), channel());
        let (registering, registered) = channel::<()>();
        let watch = move || {
            gate.on_status(Status::Complete, move |status| _ = called.send(status))?;
            _ = registered.recv();
            gate.set_status(Status::Complete)
        };
        let register = move || {
            let _until_done = registering;
            queue.marker(&[])?.on_status(Status::Complete, drop)
        };
        while_stalled("clGetEventInfo", watch, register)?;
        assert_eq!(status.recv(), Ok(Status::Complete));
        Ok(())
    });
}

#[test]
fn a_stalled_look_at_a_held_block_leaves_its_pool_running() {
    on_test_driver(|| {
        let first = common::queue();
        let (second, pool) = (Queue::new(first.context())?, MemoryPool::for_queue(&first)?);
        drop(pool.allocate(64)?);
        driver::set("hold=all");
        first.fill(&*pool.allocate(4)?, 0, 4, 1u8)?;
        let same = pool.clone();
        let ask_about_it = move || same.allocate_for(&second, 4).map(drop);
        while_stalled("clFlush", ask_about_it, move || pool.allocate(64).map(drop))
    });
}
