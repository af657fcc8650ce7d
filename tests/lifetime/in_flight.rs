//! Memory that is dropped or reused while commands use it, and what tracking that costs.

use clkeep::{Buffer, Event, MemFlags, Queue, SVMAllocation, SVMPool, Status};

use crate::harness::{Mix, common, driver, new_queue};
use crate::{on_test_driver, with_each_allocator};

#[test]
fn a_steady_loop_on_one_queue_makes_no_event_and_no_allocation() {
    on_test_driver(|| {
        let queue = common::queue();
        let (pool, mix) = (SVMPool::for_queue(&queue)?, Mix::new(queue.context())?);
        let total = Buffer::new(queue.context(), 4)?;
        driver::set("reset");
        for round in 0..1000 {
            mix.launch(queue.command(), &total, &pool.allocate(4)?.into(), round)?;
        }
        queue.finish()?;
        let report = driver::report();
        assert_eq!(
            (report.count("created.event"), report.count("created.svm")),
            (0, 1),
            "{}",
            report.0
        );
        let expected = (0..1000).fold(0, |total, round| Mix::model(total, 0, round));
        assert_eq!(queue.read_vec::<u32>(&total, 0, 1)?, [expected]);
        Ok(())
    });
}

#[test]
fn a_blocks_next_owner_waits_for_its_last_from_any_queue_or_the_host() {
    on_test_driver(|| {
        let first = common::queue();
        for next in [first.clone(), Queue::new(first.context())?, new_queue(first.context(), true)?]
        {
            let pool = SVMPool::for_queue(&first)?;
            driver::set("hold=lazy");
            first.fill(&pool.allocate(64)?.into(), 0, 64, 1u8)?;
            let reused = pool.allocate(64)?;
            // SAFETY: the program has no other command on this allocation.
            unsafe { next.command().unordered() }.with_event().fill(&reused, 0, 64, 2u8)?.wait()?;
            first.finish()?;
            assert_eq!(next.read_vec::<u8>(&reused, 0, 64)?, [2; 64]);

            first.fill(&reused, 0, 64, 3u8)?;
            drop(reused);
            pool.allocate(64)?.wait_for_earlier_owners()?;
            assert_eq!((driver::count("unfinished"), pool.stats().misses), (0, 1));
        }
        Ok(())
    });
}

#[test]
fn the_event_of_a_noted_write_can_be_waited_for_after_its_handle_has_gone() {
    on_test_driver(|| {
        let queue = common::queue();
        let (other, buffer) = (Queue::new(queue.context())?, Buffer::new(queue.context(), 64)?);
        driver::set("hold=lazy");
        buffer.note_write(&queue.command().with_event().fill(&buffer, 0, 64, 1u8)?);
        let latest = buffer.recent_writes()?.latest.unwrap();
        other.marker(&[latest])?.wait()?;
        assert_eq!(driver::count("unflushed"), 0);
        Ok(())
    });
}

#[test]
fn a_block_behind_a_gate_does_not_hold_up_another_queue() {
    with_each_allocator(|queue, allocator| {
        let (other, gate) = (Queue::new(queue.context())?, [Event::user(queue.context())?]);
        for _ in 0..8 {
            let blocks = [(); 8].map(|()| allocator.allocate_for(queue, 64).unwrap());
            blocks.iter().try_for_each(|block| {
                queue.command().after(&gate).fill(block, 0, 64, 1u8).map(drop)
            })?;
        }
        assert_eq!(other.read_vec::<u8>(&allocator.allocate_for(&other, 64)?, 0, 64)?, [0; 64]);
        gate[0].set_status(Status::Complete)
    });
}

#[test]
fn waiting_for_a_command_does_not_wait_for_a_gated_one_after_it() {
    with_each_allocator(|queue, allocator| {
        let memory = allocator.allocate_for(queue, 4)?;
        queue.fill(&memory, 0, 4, 7u32)?;
        let gate = [Event::user(queue.context())?];
        queue.marker(&gate)?;
        assert_eq!(Queue::new(queue.context())?.read_vec::<u32>(&memory, 0, 1)?, [7]);
        gate[0].set_status(Status::Complete)
    });
}

#[test]
fn svm_that_a_kernel_may_reach_through_a_stored_pointer_outlives_it() {
    on_test_driver(|| {
        let queue = common::queue();
        let svm = SVMAllocation::new(queue.context(), 64)?;
        assert!(!svm.as_ptr().is_null());
        driver::set("hold=all");
        queue.fill(&Buffer::new(queue.context(), 4)?.into(), 0, 4, 0u8)?;
        drop(svm);
        assert_eq!(clkeep::audit::snapshot().bytes(), 64);
        assert_eq!(driver::count("live.svm"), 1);
        driver::set("open");
        queue.finish()?;
        assert_eq!(driver::count("live.svm"), 0);
        Ok(())
    });
}

#[test]
fn host_memory_stays_until_the_driver_has_deleted_its_buffer() {
    on_test_driver(|| {
        let queue = common::queue();
        let mut host = vec![0u8; 4096];
        // SAFETY: the vector is kept until the buffer's deletion.
        let buffer = unsafe {
            Buffer::from_host(
                queue.context(),
                MemFlags::USE_HOST_PTR,
                host.as_mut_ptr().cast(),
                4096,
            )
        }?;
        let (kept, dropped) = std::sync::mpsc::channel::<()>();
        buffer.deletion()?.keep((host, kept));
        driver::set("hold=all");
        queue.fill(&buffer, 0, 4096, 1u8)?;
        drop(buffer);
        let is_kept = || {
            clkeep::audit::snapshot();
            dropped.try_recv() == Err(std::sync::mpsc::TryRecvError::Empty)
        };
        assert!(is_kept());
        driver::set("open");
        queue.finish()?;
        while is_kept() {
            driver::report();
        }
        Ok(())
    });
}

#[test]
fn a_long_fill_is_one_short_fill_and_copies_that_wait_for_it() {
    const GIB: usize = 1 << 30;
    with_each_allocator(|queue, allocator| {
        let queue = new_queue(queue.context(), true)?;
        let len = (2 * GIB + 4096).min(queue.context().max_alloc_size());
        let memory = allocator.allocate_for(&queue, len)?;
        let word = |at| queue.read_vec::<u32>(&memory, at, 1).map(|words| words[0]);
        let inside = [4, GIB, GIB + 4, 2 * GIB + 4, len - 8].map(|at| at.min(len - 8));

        driver::set("reset hold=lazy");
        // SAFETY: the program has no other command on this allocation.
        let command = unsafe { queue.command().unordered() }.with_event();
        command.fill(&memory, 4, len - 8, 0x0102_0304_u32)?.wait()?;
        let report = driver::report();
        let calls = |names: [&str; 2]| -> usize {
            names.iter().map(|name| report.count(&format!("calls.clEnqueue{name}"))).sum()
        };
        // The memory is new, so it is filled with zeros first.
        assert_eq!(calls(["FillBuffer", "SVMMemFill"]), 2);
        assert_eq!(calls(["CopyBuffer", "SVMMemcpy"]), (len - 1) / GIB + (len - 9) / GIB);
        assert_eq!(report.count("unfinished"), 0);
        assert_eq!([word(0)?, word(len - 4)?], [0, 0]);
        inside.into_iter().try_for_each(|at| word(at).map(|word| assert_eq!(word, 0x0102_0304)))
    });
}
