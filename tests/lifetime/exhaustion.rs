//! Running out of device memory.

use clkeep::{Allocator, Buffer, Error, Event, MemoryPool, SVMAllocation, SVMPool, Status};

use crate::harness::{common, driver};
use crate::{on_test_driver, with_each_allocator};

const KIB: usize = 1 << 10;

#[test]
fn memory_dropped_while_in_use_is_reclaimed_before_giving_up() {
    with_each_allocator(|queue, allocator| {
        driver::set(&format!("cap={} hold=lazy", 8 * KIB));
        for size in [5 * KIB, 6 * KIB, 7 * KIB, 8 * KIB] {
            queue.fill(&allocator.allocate_for(queue, size)?, 0, size, 1u8)?;
        }
        Ok(())
    });
}

#[test]
fn exhaustion_is_a_clear_error_and_passes() {
    with_each_allocator(|queue, allocator| {
        driver::set(&format!("cap={}", 8 * KIB));
        let first = allocator.allocate_for(queue, 5 * KIB)?;
        queue.fill(&first, 0, 4, 7u8)?;
        let error = allocator.allocate_for(queue, 5 * KIB).unwrap_err();
        assert!(matches!(error, Error::OutOfMemory { requested: 5120, .. }), "{error}");
        assert_eq!(queue.read_vec::<u8>(&first, 0, 5)?, [7, 7, 7, 7, 0]);
        drop(first);
        allocator.allocate_for(queue, 8 * KIB).map(drop)
    });
}

#[test]
fn the_error_says_where_the_memory_has_gone() {
    on_test_driver(|| {
        let (queue, elsewhere) = (common::queue(), common::queue());
        let pool = MemoryPool::for_queue(&queue)?;
        let _others = Buffer::new(elsewhere.context(), 8 * KIB)?;
        let _small = Buffer::new(queue.context(), KIB)?;
        clkeep::audit::set_tracing(true);
        let (large, line) = (pool.allocate(4000), line!());
        clkeep::audit::set_tracing(false);
        let large = large?;
        large.set_label("weights");
        driver::set(&format!("cap={}", 14 * KIB));

        let error = pool.allocate(4 * KIB).unwrap_err().to_string();
        let lines: Vec<_> = error.lines().skip(1).collect();
        let context = format!("{:?}: 2 active blocks (5120 bytes, 5024 requested)", pool.context());
        assert!(lines[0].starts_with(&context), "{error}");
        assert!(lines[1].starts_with(&format!("  {pool:?}: 1 active")), "{error}");
        assert_eq!(lines[2], "The largest of 2 live allocations:");
        let largest = format!("  {large:?} \"weights\", 4000 bytes, made at {}:{line}", file!());
        assert_eq!(lines[3], largest);
        Ok(())
    });
}

#[test]
fn every_pool_of_the_context_makes_room() {
    on_test_driver(|| {
        let queue = common::queue();
        let (buffers, svm) = (MemoryPool::for_queue(&queue)?, SVMPool::for_queue(&queue)?);
        driver::set(&format!("cap={}", 8 * KIB));
        drop((buffers.allocate(4 * KIB)?, svm.allocate(4 * KIB)?));
        drop(svm.allocate(6 * KIB)?);
        assert_eq!((buffers.stats().held_blocks, svm.stats().held_blocks), (0, 1));
        assert_eq!((svm.stats().retries, driver::count("capped")), (1, 1));
        Buffer::new(queue.context(), 8 * KIB)?;
        assert_eq!(svm.stats().held_blocks, 0);
        Ok(())
    });
}

#[test]
fn exhaustion_behind_a_gate_fails_rather_than_waits() {
    on_test_driver(|| {
        let queue = common::queue();
        let (pool, gate) = (SVMPool::for_queue(&queue)?, [Event::user(queue.context())?]);
        driver::set(&format!("cap={}", 8 * KIB));
        queue.command().after(&gate).fill(&pool.allocate_for(&queue, 4 * KIB)?, 0, 4 * KIB, 1u8)?;
        let error = pool.allocate(8 * KIB).unwrap_err();
        assert!(error.to_string().contains("user event"), "{error}");
        gate[0].set_status(Status::Complete)?;
        pool.allocate(8 * KIB).map(drop)
    });
}

#[test]
fn a_null_from_svm_alloc_is_retried_once_and_then_an_error() {
    on_test_driver(|| {
        let queue = common::queue();
        driver::set("fail=1 function=clSVMAlloc");
        SVMAllocation::new(queue.context(), 64)?;
        driver::set("fail=1 function=clSVMAlloc times=2");
        let error = SVMAllocation::new(queue.context(), 64).unwrap_err();
        assert!(error.is_out_of_memory() && error.call() == "clSVMAlloc", "{error}");
        Ok(())
    });
}

#[test]
fn an_impossible_size_never_reaches_the_driver() {
    with_each_allocator(|queue, allocator| {
        driver::set("reset");
        for size in [queue.context().max_alloc_size() + 1, usize::MAX / 2 + 1, usize::MAX] {
            assert!(matches!(allocator.allocate_for(queue, size), Err(Error::Refused { .. })));
        }
        assert_eq!(driver::count("calls"), 0);
        Ok(())
    });
}
