//! Leaks that other GPU runtimes shipped, and that the test driver sees what the audit cannot.

use std::sync::mpsc;

use clkeep::{Buffer, Context, Device, Queue, RawHandle, Status};

use crate::harness::{Mix, allocators, common, driver};
use crate::{on_test_driver, with_each_allocator};

#[test]
fn no_buffer_or_event_is_lost_per_batch() {
    with_each_allocator(|queue, allocator| {
        let reader = Queue::new(queue.context())?;
        driver::set("reset");
        for batch in 0..200u32 {
            let memory = allocator.allocate_for(queue, 1024)?;
            drop(queue.command().write(&memory, 0, vec![batch; 256])?);
            assert_eq!(reader.read_vec::<u32>(&memory, 1020, 1)?, [batch]);
        }
        let report = driver::report();
        assert!(
            report.count("peak.bytes") <= 4096 && report.count("peak.event") <= 8,
            "{}",
            report.0
        );
        Ok(())
    });
}

#[test]
fn staged_transfers_share_one_buffer_that_can_be_reclaimed() {
    on_test_driver(|| {
        let queue = common::queue();
        let (buffer, mut back) = (Buffer::new(queue.context(), 3)?, [0; 3]);
        driver::set("reset");
        queue.write_staged(&buffer, 0, &[1, 2, 3])?;
        queue.read_staged(&buffer, 0, &mut back)?;
        assert_eq!((back, driver::count("calls.clCreateBuffer")), ([1, 2, 3], 1));
        queue.context().reclaim_memory()?;
        assert_eq!(driver::count("live.mem"), 1);
        // This one's buffer must go with the context.
        queue.write_staged(&buffer, 0, &back)
    });
}

#[test]
fn constant_tables_go_with_their_context() {
    on_test_driver(|| {
        let queue = common::queue();
        let pool = clkeep::MemoryPool::for_queue(&queue)?;
        let on = clkeep::array::Executor::new(&queue, &pool);
        driver::set("reset");
        for _ in 0..3 {
            let table = on.constant(&"primes", || vec![2u8, 3, 5]).unwrap();
            assert_eq!(on.to_vec::<u8>(&table).unwrap(), [2, 3, 5]);
        }
        assert_eq!([driver::count("calls.clCreateBuffer"), driver::count("live.mem")], [1, 1]);
        Ok(())
    });
}

#[test]
fn a_program_goes_with_its_last_kernel() {
    on_test_driver(|| {
        let queue = common::queue();
        let (mix, buffer) = (Mix::new(queue.context())?, Buffer::new(queue.context(), 4)?);
        mix.launch(queue.command(), &buffer, &buffer, 1)?;
        assert_eq!([driver::count("live.kernel"), driver::count("live.program")], [1, 1]);
        drop(mix);
        assert_eq!([driver::count("live.kernel"), driver::count("live.program")], [0, 0]);
        Ok(())
    });
}

#[test]
fn a_fresh_object_is_never_retained() {
    on_test_driver(|| {
        let queue = common::queue();
        let mix = Mix::new(queue.context())?;
        for allocator in allocators(&queue)? {
            let memory = allocator.allocate_for(&queue, 4)?;
            mix.launch(queue.command().with_event(), &memory, &memory.clone(), 1)?.wait()?;
        }
        for kind in ["Context", "CommandQueue", "MemObject", "Program", "Kernel", "Event"] {
            assert_eq!(driver::count(&format!("calls.clRetain{kind}")), 0, "{kind}");
        }
        Ok(())
    });
}

#[test]
fn the_last_handle_may_go_on_a_worker_thread_or_in_a_callback() {
    on_test_driver(|| {
        let devices = [Device::preferred()?];
        for round in 0..20 {
            let queue = Queue::new(&Context::new(&devices)?)?;
            let pools = allocators(&queue)?;
            let memories = pools
                .iter()
                .map(|pool| pool.allocate_for(&queue, 64))
                .collect::<clkeep::Result<Vec<_>>>()?;
            driver::set("hold=all");
            memories.iter().try_for_each(|memory| queue.fill(memory, 0, 64, 1u8))?;
            let (event, (done, ended)) = (queue.marker(&[])?, mpsc::channel::<()>());
            let everything = (event.clone(), queue, pools, memories, done);
            if round % 2 == 0 {
                event.on_status(Status::Complete, |_| drop(everything))?;
            } else {
                std::thread::spawn(|| drop(everything));
            }
            drop(event);
            driver::set("hold=no open");
            assert_eq!(ended.recv(), Err(mpsc::RecvError));
            clkeep::audit::settle(common::LIMIT)?;
            assert_eq!(driver::count("live.context"), 0);
        }
        Ok(())
    });
}

#[test]
fn a_leaked_driver_reference_shows_in_the_books_but_not_in_the_audit() {
    on_test_driver(|| {
        let context = Context::preferred()?;
        let buffer = Buffer::new(&context, 64)?;
        let raw = buffer.as_raw();
        // SAFETY: this is the function's signature, and the buffer is alive.
        unsafe {
            let retain: unsafe extern "C" fn(RawHandle) -> i32 =
                std::mem::transmute(driver::symbol(c"clRetainMemObject"));
            retain(raw);
        }
        drop(buffer);
        assert_eq!((clkeep::audit::snapshot().bytes(), driver::count("live.bytes")), (0, 64));
        // SAFETY: this is the reference that was leaked above.
        unsafe { Buffer::adopt_raw(raw) }.map(drop)
    });
}
