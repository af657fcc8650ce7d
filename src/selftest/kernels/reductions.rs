//! Reductions to values and to positions, of vectors and along axes.

use super::{describe, every, lines};
use crate::array::DType::*;
use crate::array::Reduction::{self, *};
use crate::array::{Array, ReduceOptions, Scalar};
use crate::selftest::samples::{Draw, LENGTHS, LONG};
use crate::selftest::{Outcome, Trial, host};

/// Many short lines and a few long ones, along either axis.
const MATRICES: [[usize; 2]; 3] = [[67, 130], [3, 5003], [5003, 3]];

pub fn check_values(trial: &Trial) -> Outcome {
    let kinds = [
        (Sum, Float32, Draw::Small),
        (Sum, Int8, Draw::Wide),
        (Sum, Float64, Draw::Small),
        (Sum, Complex64, Draw::Small),
        (Prod, UInt64, Draw::Factors),
        (Prod, Float32, Draw::Factors),
        (Prod, Complex64, Draw::Factors),
        (Min, Int16, Draw::Wide),
        (Max, Float32, Draw::Special),
        (NanMin, Float32, Draw::Special),
    ];
    for (reduction, dtype, draw) in kinds.into_iter().filter(|kind| trial.can_compute(kind.1)) {
        for len in LENGTHS {
            reduce(trial, reduction, &trial.sample(draw, dtype, &[len])?, 0)?;
        }
    }
    for len in LENGTHS {
        // One element decides, and it is the last.
        for (reduction, usual) in [(Any, false), (All, true)] {
            for last in [false, true] {
                let values = [vec![usual; len - 1], vec![last]].concat();
                reduce(trial, reduction, &trial.on().from_slice(&values)?, 0)?;
            }
        }
    }
    trial.case("sum of nothing");
    trial.expect(&trial.on().sum(&trial.on().zeros(&[0], Float32)?)?, &[0.into()])?;
    for shape in MATRICES {
        let matrix = trial.sample(Draw::Small, Float32, &shape)?;
        reduce(trial, SquaredDeviations, &matrix, 0)?;
        reduce(trial, SquaredDeviations, &matrix, 1)?;
    }
    reduce(trial, SquaredDeviations, &trial.sample(Draw::Small, Float32, &[LONG])?, 0)?;
    // A CPU spells out its vectors for as many floats as these.
    for dtype in [Float32, Float64].into_iter().filter(|&dtype| trial.can_compute(dtype)) {
        let matrix = trial.sample(Draw::Small, dtype, &[330, 101])?;
        reduce(trial, Sum, &matrix, 0)?;
        reduce(trial, Sum, &matrix, 1)?;
    }
    layouts(trial, Sum)
}

pub fn check_positions(trial: &Trial) -> Outcome {
    let kinds = [
        (ArgMax, Float32, Draw::Wide),
        (ArgMin, Float32, Draw::Wide),
        (ArgMin, Float32, Draw::Special),
        (ArgMax, UInt8, Draw::Small),
        (ArgMin, Int64, Draw::Wide),
        (ArgMax, Float64, Draw::Wide),
    ];
    for (reduction, dtype, draw) in kinds.into_iter().filter(|kind| trial.can_compute(kind.1)) {
        for len in LENGTHS {
            reduce(trial, reduction, &trial.sample(draw, dtype, &[len])?, 0)?;
        }
        reduce(trial, reduction, &trial.sample(draw, dtype, &[330, 101])?, 1)?;
    }
    layouts(trial, ArgMax)
}

fn layouts(trial: &Trial, reduction: Reduction) -> Outcome {
    let draw = if reduction == Sum { Draw::Small } else { Draw::Wide };
    let long = trial.sample(draw, Float32, &[LONG])?;
    reduce(trial, reduction, &long, 0)?;
    reduce(trial, reduction, &every(-7, &long)?, 0)?;
    for shape in MATRICES {
        let matrix = trial.sample(draw, Float32, &shape)?;
        reduce(trial, reduction, &matrix, 0)?;
        reduce(trial, reduction, &matrix, 1)?;
    }
    reduce(trial, reduction, &trial.sample(draw, Float32, &[5, 300, 7])?, 1)
}

fn reduce(trial: &Trial, reduction: Reduction, input: &Array, axis: usize) -> Outcome {
    let along = if input.rank() > 1 { format!(" along axis {axis}") } else { String::new() };
    trial.case(format!("{} of {}{along}", reduction.name(), describe(input)));
    let lines = lines(trial, input, axis)?;
    let expected: Vec<_> = lines.iter().map(|line| reference(reduction, line)).collect();
    let result = trial.on().reduce(reduction, input, ReduceOptions::along(&[axis as isize]))?;
    trial.expect_close(&result, &expected, if reduction == SquaredDeviations { 1e-5 } else { 0.0 })
}

fn reference(reduction: Reduction, line: &[Scalar]) -> Scalar {
    let mut values = line.iter().copied();
    // The first NaN, or else the first of the least or greatest.
    let extreme = || {
        let is_max = matches!(reduction, Max | ArgMax);
        let best = (0..line.len()).min_by(|&a, &b| {
            if is_max { host::order(line[b], line[a]) } else { host::order(line[a], line[b]) }
        });
        line.iter().position(|&x| host::is_nan(x)).or(best).unwrap_or(0)
    };
    match reduction {
        Sum => values.fold(0.into(), host::add),
        Prod | ScaledProd => values.fold(1.into(), host::multiply),
        Any => values.any(host::is_true).into(),
        All => values.all(host::is_true).into(),
        Min | Max => line[extreme()],
        NanMin | NanMax => {
            let numbers: Vec<_> = values.filter(|&x| !host::is_nan(x)).collect();
            let plain = if reduction == NanMin { Min } else { Max };
            if numbers.is_empty() { line[0] } else { reference(plain, &numbers) }
        }
        ArgMin | ArgMax => host::index(extreme()),
        SquaredDeviations => {
            let values = values.map(|value| value.parts().0);
            let mean = values.clone().sum::<f64>() / line.len() as f64;
            values.map(|value| (value - mean).powi(2)).sum::<f64>().into()
        }
    }
}
