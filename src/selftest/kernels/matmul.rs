//! Matrix products, whose shapes end inside tiles and panels.

use super::{describe, lines};
use crate::array::Array;
use crate::array::DType::{Complex64, Float32, Float64, Int8, Int64};
use crate::selftest::samples::Draw;
use crate::selftest::{Outcome, Trial, host};

pub fn check(trial: &Trial) -> Outcome {
    for dtype in [Float32, Int8, Int64, Float64, Complex64] {
        if !trial.can_compute(dtype) {
            continue;
        }
        let draw = if dtype.is_inexact() { Draw::Small } else { Draw::Wide };
        for [rows, depth, columns] in [[2, 3, 5], [17, 33, 9], [64, 8, 64], [65, 19, 131]] {
            let a = trial.sample(draw, dtype, &[1, rows, depth])?;
            product(trial, "", &a, &trial.sample(draw, dtype, &[1, depth, columns])?)?;
        }
    }
    let new = |shape: &[usize]| trial.sample(Draw::Small, Float32, shape);
    product(trial, "", &new(&[1, 1, 1003])?, &new(&[1, 1003, 1])?)?;
    product(trial, "", &new(&[1, 130, 257])?, &new(&[1, 257, 1])?)?;
    product(trial, "", &new(&[5, 33, 17])?, &new(&[5, 17, 35])?)?;
    product(trial, "", &new(&[4099, 3, 2])?, &new(&[4099, 2, 5])?)?;
    // A CPU's wide and narrow strips, and a long sum that is split.
    for [rows, depth, columns] in [[97, 97, 277], [13_109, 3, 5], [46, 4099, 46]] {
        product(trial, "", &new(&[1, rows, depth])?, &new(&[1, depth, columns])?)?;
    }
    let [a, b] = [new(&[1, 33, 70])?.move_axis(1, 2)?, new(&[1, 67, 33])?.move_axis(1, 2)?];
    product(trial, ", both transposed", &a, &b)?;
    large(trial)
}

/// Checks the products of two stacks of matrices.
fn product(trial: &Trial, remark: &str, a: &Array, b: &Array) -> Outcome {
    trial.case(format!("{} @ {}{remark}", describe(a), describe(b)));
    let (rows, columns) = (lines(trial, a, 2)?, lines(trial, b, 1)?);
    let mut expected = Vec::new();
    for (rows, columns) in rows.chunks(a.shape()[1]).zip(columns.chunks(b.shape()[2])) {
        for row in rows {
            expected.extend(columns.iter().map(|column| {
                let terms = row.iter().zip(column).map(|(&x, &y)| host::multiply(x, y));
                terms.fold(0.into(), host::add)
            }));
        }
    }
    trial.expect(&trial.on().matmul(a, b)?, &expected)
}

/// A GPU takes larger tiles, of 128 by 128, once there is one for each compute unit.
fn large(trial: &Trial) -> Outcome {
    let tiles = trial.queue().device().limits().compute_units.min(256);
    let a = trial.sample(Draw::Small, Float32, &[1, 128 * tiles + 3, 9])?;
    product(trial, "", &a, &trial.sample(Draw::Small, Float32, &[1, 9, 131])?)
}
