//! Running sums and products.

use super::{axis_last, describe, lines};
use crate::array::DType::*;
use crate::array::{Array, Error, Scalar, ScanOptions};
use crate::selftest::samples::{Draw, LENGTHS, LONG};
use crate::selftest::{Outcome, Trial, host};

pub fn check(trial: &Trial) -> Outcome {
    for len in LENGTHS {
        for dtype in [Float32, Int8, Complex128].into_iter().filter(|&t| trial.can_compute(t)) {
            let draw = if dtype.is_inexact() { Draw::Small } else { Draw::Wide };
            scan(trial, Running::Sum, &trial.sample(draw, dtype, &[len])?, 0)?;
        }
        scan(trial, Running::Product, &trial.sample(Draw::Factors, UInt64, &[len])?, 0)?;
    }
    scan(trial, Running::Sum, &trial.sample(Draw::Small, Float32, &[LONG])?, 0)?;
    for shape in [[3, 67, 130], [2, 5503, 3], [3, 2, 9001]] {
        let input = trial.sample(Draw::Small, Float32, &shape)?;
        (0..3).try_for_each(|axis| scan(trial, Running::Sum, &input, axis))?;
    }
    for shape in [[130, 67], [9001, 3]] {
        let view = trial.sample(Draw::Small, Float32, &shape)?.transpose()?;
        (0..2).try_for_each(|axis| scan(trial, Running::Sum, &view, axis))?;
    }
    for (last, fits) in [(0, true), (1, false)] {
        trial.case(format!("a checked cumsum of int32 that ends at 2^31 - {}", 1 - last));
        let values = [vec![1; 20_000], vec![i32::MAX - 20_000, last]].concat();
        let (input, overflow) = (trial.on().from_slice(&values)?, Error::Overflow(String::new()));
        let has_fitted = match trial.on().checked_cumulative_sum(&input, 0, overflow) {
            Err(Error::Overflow(_)) => false,
            sums => sums.map(|_| true)?,
        };
        let fault = if fits { "it found an overflow" } else { "it missed the overflow" };
        trial.require(has_fitted == fits, fault);
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Running {
    Sum,
    Product,
}

fn scan(trial: &Trial, running: Running, input: &Array, axis: usize) -> Outcome {
    let (name, combine): (_, fn(Scalar, Scalar) -> Scalar) = match running {
        Running::Sum => ("cumsum", host::add),
        Running::Product => ("cumprod", host::multiply),
    };
    trial.case(format!("{name} of {} along axis {axis}", describe(input)));
    let mut expected = lines(trial, input, axis)?;
    for line in &mut expected {
        (1..line.len()).for_each(|at| line[at] = combine(line[at - 1], line[at]));
    }
    let result = match running {
        Running::Sum => trial.on().cumulative_sum(input, axis as isize, ScanOptions::default()),
        Running::Product => {
            trial.on().cumulative_prod(input, axis as isize, ScanOptions::default())
        }
    };
    trial.expect(&axis_last(&result?, axis)?, &expected.concat())
}
