//! Fourier transforms with each kind of butterfly, with several passes, and by a chirp.

use std::f64::consts::TAU;

use super::{axis_last, describe, lines};
use crate::array::DType::{Complex64, Complex128, Float32};
use crate::array::{Array, Complex, FftOptions, Kind, Scalar};
use crate::selftest::samples::Draw;
use crate::selftest::{Outcome, Trial, host};

/// The host sums this many entries of a transform, spread over all.
const CHECKED: usize = 40;

pub fn check(trial: &Trial) -> Outcome {
    for dtype in [Complex64, Complex128].into_iter().filter(|&dtype| trial.can_compute(dtype)) {
        for length in [1, 2, 60, 64, 77, 131, 1000, 4099, 15_000] {
            transform(trial, &trial.sample(Draw::Small, dtype, &[3, length])?, 1)?;
        }
    }
    transform(trial, &trial.sample(Draw::Small, Float32, &[90, 37])?, 0)?;
    transform(trial, &trial.sample(Draw::Small, Float32, &[3, 15_000])?, 1)?;
    // A GPU compiles a kernel for each pass of these.
    transform(trial, &trial.sample(Draw::Small, Complex64, &[270, 1000])?, 1)?;
    transform(trial, &trial.sample(Draw::Small, Complex64, &[1, 1 << 18])?, 1)?;
    // It shares these few lines out, and does both transforms of this chirp in one launch.
    transform(trial, &trial.sample(Draw::Small, Float32, &[1, 3000])?, 1)?;
    transform(trial, &trial.sample(Draw::Small, Complex64, &[700, 263])?, 1)?;
    // It packs pairs before this convolution.
    transform(trial, &trial.sample(Draw::Small, Float32, &[64, 2 * 8209])?, 1)?;
    // Hopper takes this in one pass, with more local memory than other GPUs have.
    transform(trial, &trial.sample(Draw::Small, Float32, &[3, 1 << 14])?, 1)?;
    transform(trial, &trial.sample(Draw::Small, Float32, &[9, 512])?, 1)
}

fn transform(trial: &Trial, x: &Array, axis: usize) -> Outcome {
    trial.case(format!("fft along axis {axis} of {}", describe(x)));
    let (inputs, length) = (lines(trial, x, axis)?, x.shape()[axis]);
    let axes = [axis as isize];
    let options = FftOptions::along(&axes);
    let result = match x.dtype().kind() {
        Kind::Float => trial.on().rfft(x, options)?,
        _ => trial.on().fft(x, options)?,
    };
    let kept = result.shape()[axis];
    let all = trial.read(&axis_last(&result, axis)?)?;
    let sum = |at: usize| -> Scalar {
        let terms = inputs[at / kept].iter().enumerate().map(|(j, &value)| {
            let turns = (j * (at % kept) % length) as f64 / length as f64;
            host::complex(value) * Complex::cis(-TAU * turns)
        });
        terms.sum::<Complex<f64>>().into()
    };
    let picks = (0..all.len()).rev().step_by((all.len() / CHECKED) | 1);
    let (values, expected): (Vec<_>, Vec<_>) = picks.map(|at| (all[at], sum(at))).unzip();
    trial.compare(&values, &expected, 300.0 * (length as f64).sqrt() * x.dtype().epsilon());
    Ok(())
}
