//! Deferred arrays: their kernels in both styles, and what happens around them.

mod common;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use clkeep::array::{
    DType, Deferred, Executor, Fusion, Index, LazyArray, LazyExecutor, Op, Recorder, ReduceOptions,
    Reduction, Result,
};
use clkeep::{Allocator, Error, Memory, MemoryPool, Queue, audit};

fn recorder(queue: &Queue, cpu_kernels: Option<bool>) -> Result<Recorder> {
    let pool = Box::new(MemoryPool::for_queue(queue)?);
    Ok(Recorder::with_options(queue, pool, Fusion::Always, cpu_kernels))
}

fn counting(on: Executor, shape: &[usize]) -> Result<LazyArray> {
    let values: Vec<f32> =
        (0..shape.iter().product()).map(|n: usize| (n * 7 % 11) as f32).collect();
    Ok(on.from_slice(&values)?.reshape(shape)?.into())
}

fn values(on: LazyExecutor, array: &LazyArray) -> Result<Vec<f32>> {
    on.at_once().to_vec(&array.for_reading()?)
}

/// Requires the same results from `program` with and without fusion, on matrices of these shapes.
fn agrees(
    shapes: &'static [[usize; 2]],
    program: fn(LazyExecutor, &LazyArray) -> Result<Vec<LazyArray>>,
) {
    common::with_queue(move |queue| {
        for cpu_kernels in [true, false] {
            let recorder = recorder(&queue, Some(cpu_kernels))?;
            let on = recorder.executor();
            for shape in shapes {
                let x = counting(on.at_once(), shape)?;
                for (fused, plain) in program(on, &x)?.iter().zip(program(on.at_once().lazy(), &x)?)
                {
                    let (fused, plain) = (values(on, fused)?, values(on, &plain)?);
                    let is_close = |(a, b): (&f32, &f32)| (a - b).abs() <= 1e-5 * b.abs();
                    assert!(fused.iter().zip(&plain).all(is_close), "{shape:?}, {cpu_kernels}");
                }
            }
        }
        Ok(())
    });
}

#[test]
fn totals_over_rows_of_any_length() {
    agrees(&[[1, 16], [5, 17], [33, 255], [3, 4099], [2, 9001]], |on, x| {
        let rows = ReduceOptions { keep_dims: true, ..ReduceOptions::along(&[-1]) };
        let powers = on.eval((x - &on.reduce(Reduction::Max, x, rows)?).unary(Op::Exp))?;
        let mean = on.mean(&powers, rows)?;
        Ok(vec![on.eval(&powers / &mean)?, mean])
    });
}

#[test]
fn several_results_of_one_kernel() {
    agrees(&[[1, 1], [70, 70]], |on, x| {
        let shared = on.eval(x * 2 + &x.transpose()?)?;
        let count = on.eval(shared.expr().cast(DType::Int8).cast(DType::Float32))?;
        Ok(vec![on.eval(&shared * x)?, count])
    });
}

#[test]
fn steps_after_a_product() {
    agrees(&[[9, 200], [67, 11]], |on, x| {
        let (product, column) = (on.matmul(x, &x.transpose()?)?, x.narrow(1, 2..3)?);
        Ok(vec![on.eval(&product * 0.5 + &column)?])
    });
}

/// A pool that refuses one size while it is told to.
struct Refusing(MemoryPool, Arc<AtomicUsize>);

// SAFETY: all memory comes from the pool.
unsafe impl Allocator for Refusing {
    fn allocate_for(&self, queue: &Queue, size: usize) -> clkeep::Result<Memory> {
        if size == self.1.load(Relaxed) {
            return Err(Error::OutOfMemory {
                call: "the test",
                requested: size,
                cause: "no room".into(),
            });
        }
        self.0.allocate_for(queue, size)
    }
}

#[test]
fn a_result_with_no_room_spoils_no_other_and_is_never_computed_from_later_values() {
    common::with_queue(|queue| {
        let refused = Arc::new(AtomicUsize::new(8));
        let allocator = Box::new(Refusing(MemoryPool::for_queue(&queue)?, refused.clone()));
        let recorder = Recorder::with_options(&queue, allocator, Fusion::Always, None);
        let on = recorder.executor();
        let x = counting(on.at_once(), &[3])?;
        let (unlucky, healthy) = (on.eval(&x.narrow(0, 0..2)? + 1)?, on.eval(&x + 1)?);
        assert_eq!(values(on, &healthy)?, [1.0, 8.0, 4.0]);
        for error in [queue.finish().unwrap_err(), on.assign(&x, 9).unwrap_err()] {
            assert!(error.to_string().contains("no room"), "{error}");
        }
        refused.store(0, Relaxed);
        on.assign(&x, 9)?;
        assert_eq!(values(on, &unlucky)?, [1.0, 8.0]);

        // Lending cannot fail, so there the result is lost.
        let lost = on.eval(&x.narrow(0, 0..2)? + 1)?;
        refused.store(8, Relaxed);
        x.stored()?.memory().as_raw();
        refused.store(0, Relaxed);
        assert!(values(on, &lost).unwrap_err().to_string().contains("no room"));
        Ok(())
    });
}

#[test]
fn a_whole_array_takes_a_new_value_only_while_nobody_has_its_memory() {
    common::with_queue(|queue| {
        let recorder = recorder(&queue, None)?;
        let on = recorder.executor();
        let (memory, dtype, layout) = on.at_once().from_slice(&[1.0f32, 2.0])?.into_parts();
        let x = LazyArray::over(Deferred::taking_over(&memory), dtype, layout)?;
        drop(memory);
        let (last, old) = (x.index(&[Index::At(1)])?, on.eval(&x + 1)?);
        on.assign(&x, &x + 1)?;
        assert!(x.memory().is_pending());
        assert_eq!((values(on, &last)?, values(on, &old)?), (vec![3.0], vec![2.0, 3.0]));

        let stored = x.stored()?;
        on.assign(&x, &x + 1)?;
        assert_eq!(on.at_once().to_vec::<f32>(&stored)?, [3.0, 4.0]);
        Ok(())
    });
}

#[test]
fn pending_work_keeps_nothing_alive_once_its_result_is_dropped() {
    common::alone_with_queue(|_| {
        audit::no_leaks(|| {
            let recorder = recorder(&common::queue(), None).unwrap();
            let on = recorder.executor();
            let mut x = counting(on.at_once(), &[3]).unwrap();
            for _ in 0..20 {
                x = on.eval(&x + 1).unwrap();
            }
            assert!(x.memory().is_pending());
        });
        Ok(())
    });
}

#[test]
fn threads_that_write_each_others_operands_neither_deadlock_nor_tear() {
    common::with_queue(|queue| {
        let shared = recorder(&queue, None)?;
        let zeros =
            || shared.executor().at_once().zeros(&[64], DType::Float32).map(LazyArray::from);
        let (arrays, is_torn) = ([zeros()?, zeros()?], AtomicBool::new(false));
        let work = |index: usize| -> Result<()> {
            let own = recorder(&Queue::new(queue.context())?, None)?;
            let on = if index < 2 { shared.executor() } else { own.executor() };
            for _ in 0..300 {
                let next = on.eval(&arrays[index % 2] + 1)?;
                let (early, spread) = (on.eval(&next + 1)?, on.eval(&next - &next.flip(0)?)?);
                on.assign(&arrays[1 - index % 2], &next)?;
                let (next, early) = (values(on, &next)?, values(on, &early)?);
                let is_whole = values(on, &spread)? == [0.0; 64] && early[0] == next[0] + 1.0;
                is_torn.fetch_or(!is_whole, Relaxed);
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..4).map(|index| scope.spawn(move || work(index))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })?;
        assert!(!is_torn.load(Relaxed));
        Ok(())
    });
}
