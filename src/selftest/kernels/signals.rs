//! Convolutions, and lines between samples.

use crate::array::DType::{Float32, Int16};
use crate::array::Scalar::Int;
use crate::array::{Beyond, Overlap};
use crate::selftest::samples::{Draw, LENGTHS};
use crate::selftest::{Outcome, Trial, host};

pub fn check(trial: &Trial) -> Outcome {
    // Work-items take whole windows, unless those are few and long.
    for (len, width) in [(100, 7), (128, 1), (300, 290), (1027, 4), (20_001, 70)] {
        for dtype in [Float32, Int16] {
            trial.case(format!("convolution of {dtype}[{len}] and {width} taps"));
            let [a, b] = [len, width].map(|len| trial.sample(Draw::Small, dtype, &[len]));
            let (a, b, mut sums) = (a?, b?, vec![Int(0); len + width - 1]);
            let taps = trial.read(&b)?;
            for (at, element) in trial.read(&a)?.into_iter().enumerate() {
                for (sum, &tap) in sums[at..].iter_mut().zip(&taps) {
                    *sum = host::add(*sum, host::multiply(element, tap));
                }
            }
            trial.expect(&trial.on().convolve(&a, &b, Overlap::Full)?, &sums)?;
        }
    }
    LENGTHS.into_iter().try_for_each(|len| lines(trial, len))
}

/// The samples are twice the squares of 0 to 7, at twice those numbers. Some points lie beyond them.
fn lines(trial: &Trial, len: usize) -> Outcome {
    trial.case(format!("interpolation at {len} points"));
    let (on, samples) = (trial.on(), Vec::from_iter((0..8u8).map(f32::from)));
    let (samples, points) = (on.from_slice(&samples)?, trial.sample(Draw::Small, Int16, &[len])?);
    let (places, values) = (on.eval(&samples * 2)?, on.eval(&samples * &samples * 2)?);
    let on_the_line = |point| {
        let point = host::integer(point).clamp(0, 14);
        Int((point / 2).pow(2) + ((point + 1) / 2).pow(2))
    };
    let expected = Vec::from_iter(trial.read(&points)?.into_iter().map(on_the_line));
    trial.expect(&on.interpolate(&points, &places, &values, Beyond::Values([None; 2]))?, &expected)
}
