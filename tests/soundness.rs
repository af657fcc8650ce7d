//! Safe code that tries to crash the process, or to see bytes that are not its own.
#![forbid(unsafe_code)]

mod common;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use clkeep::array::{Array, DType, Direction, Element, Executor, Input, Layout, Op, Order};
use clkeep::{
    Buffer, Event, Memory, MemoryPool, Queue, SVMAllocation, Status, WaitHook, set_wait_hook,
};
use common::with_queue;

thread_local! {
    static CANCELS: Cell<bool> = const { Cell::new(false) };
}

/// Panics once on a thread that has asked for it.
struct Cancelling;

impl WaitHook for Cancelling {
    fn block(&self, work: &mut dyn FnMut()) {
        assert!(!CANCELS.replace(false), "cancelled");
        work()
    }

    fn can_interrupt(&self) -> bool {
        false
    }

    fn check_interrupt(&self) -> clkeep::Result<()> {
        Ok(())
    }
}

#[test]
fn a_panic_leaves_a_transfer_only_after_its_end() {
    set_wait_hook(&Cancelling);
    with_queue(|queue| {
        let (buffer, gate) =
            (Buffer::from_slice(queue.context(), &[9u8; 64])?, Event::user(queue.context())?);
        queue.barrier(std::slice::from_ref(&gate))?;
        let mut host = [0u8; 64];
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(Duration::from_millis(200));
                gate.set_status(Status::Complete).unwrap();
            });
            CANCELS.set(true);
            assert!(catch_unwind(AssertUnwindSafe(|| queue.read(&buffer, 0, &mut host))).is_err());
            assert_eq!(host, [9; 64], "the read is over");
        });
        Ok(())
    });
}

#[test]
fn memory_whose_handle_was_lent_reads_as_zeros() {
    with_queue(|queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        for is_gated in [false, true] {
            let (used, gate) = (pool.allocate(64)?, [Event::user(queue.context())?]);
            queue.command().after(&gate[..is_gated.into()]).fill(&used, 0, 64, 7u8)?;
            drop(used);
            let reused = clkeep::Allocator::allocate_for(&pool, &queue, 64)?;
            assert!(!reused.as_raw().is_null());
            gate[0].set_status(Status::Complete)?;
            assert_eq!(queue.read_vec::<u8>(&reused, 0, 64)?, [0; 64]);
        }
        assert_eq!(pool.stats().misses, 1);
        Ok(())
    });
}

#[test]
fn an_array_at_any_svm_address_computes_or_is_refused() {
    with_queue(|queue| {
        if !queue.context().has_svm() {
            assert!(SVMAllocation::new(queue.context(), 1).is_err());
            return Ok(());
        }
        let (pool, whole) =
            (MemoryPool::for_queue(&queue)?, SVMAllocation::new(queue.context(), 1 << 13)?);
        let on = Executor::new(&queue, &pool).with_cpu_kernels(false);
        let array_at = |offset, dtype| {
            let part = Memory::from(whole.slice(offset, 4096).unwrap());
            Array::from_memory(part, dtype, Layout::dense(&[256], Order::C)?)
        };
        // The aligned one comes first, so that its plan is there to be repeated wrongly.
        for offset in [0, 4, 8, 12] {
            let x = array_at(offset, DType::Int32)?;
            on.assign(&x, &on.arange(0, 1, 256, DType::Int32)? + 1)?;
            let squares = on.apply(Op::Multiply, &[Input::Array(&x), Input::Array(&x)])?;
            assert_eq!(on.to_vec::<i32>(&squares)?, Vec::from_iter((1..=256).map(|n| n * n)));
        }
        for (offset, dtype) in [(1, DType::Int16), (4, DType::Complex64), (8, DType::Complex128)] {
            assert!(array_at(offset, dtype).unwrap_err().to_string().contains("multiple of"));
        }
        Ok(())
    });
}

#[test]
fn any_buffer_that_is_made_read_only_can_be_mapped() {
    with_queue(|queue| {
        let buffer = Buffer::from_slice(queue.context(), &[1u8, 2, 3])?;
        buffer.set_read_only();
        assert_eq!(*queue.map::<u8>(&buffer, 1, 2)?, [2, 3]);
        assert!(queue.map_mut::<u8>(&buffer, 1, 2).is_err());
        Ok(())
    });
}

#[test]
fn a_view_that_overlaps_itself_does_not_mend_its_gaps() {
    with_queue(|queue| {
        let (pool, doomed) = (MemoryPool::for_queue(&queue)?, Queue::new(queue.context())?);
        let (on, gate) = (Executor::new(&queue, &pool), [Event::user(queue.context())?]);
        let x = Executor::new(&doomed, &pool).after(&gate).full(&[29], 1, DType::Int32)?;
        drop(gate);
        on.assign(&x.with_layout(Layout::new(&[8, 8], &[2, 2], 0)?)?, 2)?;
        assert!(on.to_vec::<i32>(&x).unwrap_err().to_string().contains("never computed"));
        Ok(())
    });
}

#[test]
fn an_element_must_be_stored_in_its_types_size() {
    #[derive(Clone, Copy, Debug)]
    struct Short;

    impl Element for Short {
        const DTYPE: DType = DType::Int64;
        type Stored = u8;
        fn as_stored(_: &[Self]) -> &[u8] {
            &[1]
        }
        fn from_stored(stored: Vec<u8>) -> Vec<Self> {
            vec![Short; stored.len()]
        }
    }

    with_queue(|queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        let on = Executor::new(&queue, &pool);
        assert!(on.from_slice(&[Short; 4]).unwrap_err().to_string().contains("1 bytes"));
        assert!(on.to_vec::<Short>(&on.from_slice(&[1i64])?).is_err());
        Ok(())
    });
}

#[test]
fn an_algorithm_beside_a_writer_sees_one_state_of_its_input() {
    const LEN: usize = 1 << 15;
    with_queue(|queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        let on = Executor::new(&queue, &pool);
        let (x, is_done) = (on.full(&[LEN], 0, DType::UInt8)?, AtomicBool::new(false));
        let look = || -> clkeep::array::Result<bool> {
            let sorted = on.to_vec::<u8>(&on.sort(&x, 0, Direction::Ascending)?)?;
            let found = on.to_vec::<i64>(&on.nonzero(&x)?[0])?;
            let sums = on.to_vec::<u64>(&on.cumulative_sum(&x, 0, Default::default())?)?;
            Ok([[0; LEN], [200; LEN]].iter().any(|state| *sorted == *state)
                && (found.is_empty() || found.into_iter().eq(0..LEN as i64))
                && sums.iter().zip(1..).all(|(sum, count)| *sum == count * sums[0]))
        };
        assert!(look()?);
        let looks = std::thread::scope(|scope| {
            scope.spawn(|| {
                for value in [200, 0].into_iter().cycle().take_while(|_| !is_done.load(Relaxed)) {
                    Executor::new(&queue, &pool).assign(&x, value).unwrap();
                    std::thread::sleep(Duration::from_micros(50));
                }
            });
            let looks: Vec<_> = (0..100).map(|_| look()).collect();
            is_done.store(true, Relaxed);
            looks
        });
        assert!(looks.into_iter().all(Result::unwrap));
        Ok(())
    });
}
