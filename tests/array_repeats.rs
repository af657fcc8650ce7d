//! Operations of several launches that a loop repeats, and that are then not planned again.

mod common;

use clkeep::array::{Array, Complex, Executor, FftNorm, FftOptions, Index, Result};
use clkeep::{MemoryPool, Queue};

const SHAPE: [usize; 2] = [10_240, 3];

/// Ones and then zeros, so that the sum of all is `ones`.
fn step(on: Executor, ones: usize) -> Result<Array> {
    let values = Vec::from_iter((0..SHAPE[0] * SHAPE[1]).map(|at| f32::from(at < ones)));
    on.from_slice(&values)?.reshape(&SHAPE)
}

fn first_entry(on: Executor, spectrum: &Array) -> Result<f32> {
    Ok(on.item::<Complex<f32>>(&spectrum.index(&[Index::At(0), Index::At(0)])?)?.re)
}

fn with_both_shapes(test: impl Fn(Executor, &Queue, &MemoryPool) -> Result<()> + Send + 'static) {
    common::with_queue(move |queue| {
        for is_cpu in [true, false] {
            let pool = MemoryPool::for_queue(&queue)?;
            test(Executor::new(&queue, &pool).with_cpu_kernels(is_cpu), &queue, &pool)?;
        }
        Ok(())
    });
}

#[test]
fn each_run_follows_its_input_and_its_options() {
    with_both_shapes(|on, queue, _| {
        for (run, ones) in [3, 30, 300, 3_000, 30_000, 6, 60].into_iter().enumerate() {
            let (x, ones) = (step(on, ones)?, ones as f32);
            let scaled = FftOptions { norm: FftNorm::Forward, ..Default::default() };
            for (options, expected) in [
                (FftOptions::default(), ones),
                (FftOptions::along(&[0]), ones / 3.0),
                (scaled, ones / x.len() as f32),
            ] {
                let found = first_entry(on, &on.fft(&x, options)?)?;
                assert!((found / expected - 1.0).abs() < 1e-5, "run {run}: {found} for {expected}");
            }
            assert_eq!(on.item::<f32>(&on.sum(&x)?)?, ones);
            if run == 3 {
                // This takes the transforms' tables away.
                queue.context().reclaim_memory()?;
            }
        }
        Ok(())
    });
}

#[test]
fn a_repeat_takes_no_more_memory_than_the_first_run() {
    with_both_shapes(|on, _, pool| {
        let x = step(on, 3)?;
        let mut peaks = Vec::new();
        for _ in 0..4 {
            on.fft(&x, FftOptions::along(&[1, 0, 1, 1]))?;
            peaks.push(pool.stats().active_bytes + pool.stats().held_bytes);
        }
        assert_eq!(peaks, [peaks[0]; 4]);
        Ok(())
    });
}
