//! `arange` and `linspace` give the bits of double precision, whether or not the device has it.

mod common;

use clkeep::MemoryPool;
use clkeep::array::{Complex, DType, Error, Executor, Result};

fn with_executor(test: fn(Executor) -> Result<()>) {
    common::with_queue(move |queue| {
        Ok(test(Executor::new(&queue, &MemoryPool::for_queue(&queue)?))?)
    });
}

/// Starts and steps of both signs and many sizes, the same in every run.
fn starts_and_steps() -> impl Iterator<Item = (f64, f64)> {
    let number = |seed: u64| {
        let bits = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let bits = (bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (bits as i64) as f64 * 2f64.powi((bits >> 20) as u8 as i32 % 80 - 93)
    };
    let awkward =
        [(0.0, 0.1), (-0.7, 0.1), (1.0, -1.0 / 3.0), (0.5, 0.0), (-2.5, 0.5), (0.1, 1e-300)];
    (1..150).map(move |seed| (number(2 * seed), number(2 * seed + 1))).chain(awkward)
}

fn on_the_host(start: f64, step: f64, len: usize) -> impl Iterator<Item = f64> {
    (0..len).map(move |at| start + step * at as f64)
}

#[test]
fn floats_are_rounded_once() {
    with_executor(|on| {
        let ties = [(16_777_216.0, 1.0), (16_777_217.0, 2f64.powi(-31)), (-33_554_440.0, 0.25)];
        let beyond_floats = [(-3e38, 1e36), (-4e38, 1e36), (-1e300, 1e298), (5e-324, 5e-324)];
        for (start, step) in starts_and_steps().chain(ties).chain(beyond_floats) {
            let found = on.to_vec::<f32>(&on.arange(start, step, 1001, DType::Float32)?)?;
            let expected: Vec<_> = on_the_host(start, step, 1001).map(|x| x as f32).collect();
            assert_eq!(found, expected, "from {start:e} by {step:e}");
        }
        let (start, step) = (Complex::new(-0.7, 1e9), Complex::new(0.1, -1e7 / 3.0));
        let found = on.to_vec::<Complex<f32>>(&on.arange(start, step, 301, DType::Complex64)?)?;
        let parts = on_the_host(start.re, step.re, 301).zip(on_the_host(start.im, step.im, 301));
        assert_eq!(found, Vec::from_iter(parts.map(|(re, im)| Complex::new(re as f32, im as f32))));
        Ok(())
    });
}

#[test]
fn integers_are_truncated_by_arange_and_rounded_down_by_linspace() {
    with_executor(|on| {
        for (start, step) in
            starts_and_steps().filter(|(a, b)| a.fract() != 0.0 || b.fract() != 0.0)
        {
            let found = on.to_vec::<i64>(&on.arange(start, step, 1001, DType::Int64)?)?;
            let expected: Vec<_> = on_the_host(start, step, 1001).map(|x| x as i64).collect();
            assert_eq!(found, expected, "from {start:e} by {step:e}");

            let stop = start + step * 997.0;
            let found = on.to_vec::<i64>(&on.linspace(start, stop, 1001, true, DType::Int64)?)?;
            let points = on_the_host(start, (stop - start) / 1000.0, 1000).chain([stop]);
            assert_eq!(
                found,
                Vec::from_iter(points.map(|x| x.floor() as i64)),
                "{start} to {stop}"
            );
        }
        let found = on.to_vec::<i8>(&on.linspace(-128, 127, 5, true, DType::Int8)?)?;
        assert_eq!(found, [-128, -65, -1, 63, 127]);
        Ok(())
    });
}

#[test]
fn whole_steps_are_exact_however_large() {
    with_executor(|on| {
        let odd = on.arange(2f64.powi(53), 1.0, 3, DType::Int64)?;
        assert_eq!(on.to_vec::<i64>(&odd)?, [0, 1, 2].map(|at| (1 << 53) + at));
        let thirds = on.linspace(0, u64::MAX, 4, true, DType::UInt64)?;
        assert_eq!(on.to_vec::<u64>(&thirds)?, [0, 1, 2, 3].map(|at| u64::MAX / 3 * at));
        let ends = on.linspace(i64::MIN + 1, i64::MAX, 2, true, DType::Int64)?;
        assert_eq!(on.to_vec::<i64>(&ends)?, [i64::MIN + 1, i64::MAX]);
        assert!(matches!(on.arange(250.0, 1.0, 7, DType::UInt8), Err(Error::Overflow(_))));
        Ok(())
    });
}

#[test]
fn a_range_goes_on_beyond_the_positions_that_a_float_can_count() {
    with_executor(|on| {
        let len = (1 << 24) + 9;
        let tail = on.arange(-16_777_216.0, 1.0, len, DType::Float32)?.narrow(0, len - 4..len)?;
        assert_eq!(on.to_vec::<f32>(&tail)?, [5.0, 6.0, 7.0, 8.0]);
        Ok(())
    });
}

#[test]
fn bounds_may_be_as_far_apart_as_floats_go() {
    with_executor(|on| {
        let points = |start: f32, stop: f32| {
            on.to_vec::<f32>(&on.linspace(start, stop, 3, true, DType::Float32)?)
        };
        assert_eq!(points(f32::MIN, f32::MAX)?, [f32::MIN, 0.0, f32::MAX]);
        assert_eq!(points(0.0, f32::INFINITY)?[1..], [f32::INFINITY; 2]);
        assert!(matches!(on.arange(Complex::<f32>::I, 1, 3, DType::Float32), Err(Error::Type(_))));
        Ok(())
    });
}
