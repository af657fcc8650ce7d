//! Arrays that are made from nothing.

use super::every;
use crate::array::DType::{self, *};
use crate::array::Scalar::{self, Float, Int};
use crate::selftest::samples::{Draw, LENGTHS};
use crate::selftest::{Outcome, Trial, host};

pub fn check(trial: &Trial) -> Outcome {
    for dtype in DType::ALL.into_iter().filter(|&dtype| trial.can_compute(dtype)) {
        constants(trial, dtype)?;
    }
    for len in LENGTHS {
        arange(trial, Int(-7), Int(3), len, Int32)?;
        arange(trial, Int(u64::MAX.into()), Int(-(1 << 40) - 1), len, UInt64)?;
        arange(trial, Float(-2.5), Float(0.25), len, Float32)?;
        arange(trial, Scalar::Complex(1.0, 2.0), Scalar::Complex(0.5, -1.0), len, Complex64)?;
        if trial.can_compute(Float64) {
            arange(trial, Float(1e12), Float(0.125), len, Float64)?;
        }
        linspace(trial, -1.0, 3.0, len + 1, Float32)?;
    }
    // The results fit their types, but the steps towards them do not fit a float32.
    arange(trial, Float(16_777_217.0), Float(1.0), 100, Int32)?;
    linspace(trial, 1.0, 3_000_000_004.0, 4, Int64)?;
    linspace(trial, -3e38, 3e38, 9, Float32)?;

    trial.case("eye of 33 by 70");
    let expected: Vec<_> = (0..33 * 70).map(|at| (at % 70 == at / 70 + 2).into()).collect();
    trial.expect(&trial.on().eye(33, 70, 2, Float32)?, &expected)
}

fn constants(trial: &Trial, dtype: DType) -> Outcome {
    for len in [0, 1, 257, 20_001] {
        trial.case(format!("full and zeros of {dtype}[{len}]"));
        trial.expect(&trial.on().full(&[len], 77, dtype)?, &vec![Int(77); len])?;
        // This reuses the memory that was just filled.
        trial.expect(&trial.on().zeros(&[len], dtype)?, &vec![Int(0); len])?;
    }
    if matches!(dtype, UInt8 | Float32 | Complex64) {
        trial.case(format!("a fill of every third {dtype}"));
        let array = trial.sample(Draw::Wide, dtype, &[1000])?;
        let mut expected = trial.read(&array)?;
        expected.iter_mut().step_by(3).for_each(|value| *value = Int(77));
        trial.on().assign(&every(3, &array)?, 77)?;
        trial.expect(&array, &expected)?;
    }
    Ok(())
}

fn arange(trial: &Trial, start: Scalar, step: Scalar, len: usize, dtype: DType) -> Outcome {
    trial.case(format!("arange from {start} by {step}, {dtype}[{len}]"));
    let value = |at| host::add(start, host::multiply(step, host::index(at)));
    let expected: Vec<_> = (0..len).map(value).collect();
    trial.expect(&trial.on().arange(start, step, len, dtype)?, &expected)
}

fn linspace(trial: &Trial, start: f64, stop: f64, len: usize, dtype: DType) -> Outcome {
    trial.case(format!("linspace from {start:?} to {stop:?}, {dtype}[{len}]"));
    let step = (stop - start) / (len - 1) as f64;
    let expected: Vec<_> = (0..len).map(|at| Float(start + step * at as f64)).collect();
    let points = trial.on().linspace(start, stop, len, true, dtype)?;
    if dtype.is_integer() {
        return trial.expect(&points, &expected);
    }
    // Rounding errors go with the size of the ends, even at a point that is near zero.
    let slack = 8.0 * dtype.epsilon() * start.abs().max(stop.abs());
    let points = trial.read(&points)?;
    let excused = points.iter().zip(expected).map(|(&point, expected)| {
        if (host::real(point) - host::real(expected)).abs() <= slack { point } else { expected }
    });
    trial.compare(&points, &excused.collect::<Vec<_>>(), 0.0);
    Ok(())
}
