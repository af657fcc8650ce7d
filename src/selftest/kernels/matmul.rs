//! Matrix products, whose shapes end inside tiles and panels.

use super::{describe, lines};
use crate::array::DType::{Complex64, Complex128, Float16, Float32, Float64, Int8, Int64};
use crate::array::{Array, DType, Op, Scalar, Tile};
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
    let complex = |shape: &[usize]| trial.sample(Draw::Small, Complex64, shape);
    product(trial, "", &complex(&[1, 1, 203])?, &complex(&[1, 203, 523])?)?;
    product(trial, "", &complex(&[1, 67, 1603])?, &complex(&[1, 1603, 1])?)?;
    // A CPU's dot products, and its strips of one vector.
    for dtype in [Float32, Complex64] {
        let [a, b] = [9, 35].map(|lines| trial.sample(Draw::Small, dtype, &[1, lines, 3103]));
        product(trial, ", the second transposed", &a?, &b?.move_axis(1, 2)?)?;
    }
    product(trial, "", &new(&[1, 11, 6007])?, &new(&[1, 6007, 8])?)?;
    let halves = |shape: &[usize]| trial.sample(Draw::Small, Float16, shape);
    product(trial, "", &halves(&[2, 17, 33])?, &halves(&[2, 33, 9])?)?;
    [Float16, Float32, Float64, Complex128].into_iter().try_for_each(|it| each_tile(trial, it))
}

/// Checks the products of two stacks of matrices.
fn product(trial: &Trial, remark: &str, a: &Array, b: &Array) -> Outcome {
    trial.case(format!("{} @ {}{remark}", describe(a), describe(b)));
    trial.expect(&trial.on().matmul(a, b)?, &on_the_host(trial, a, b)?)
}

fn on_the_host(trial: &Trial, a: &Array, b: &Array) -> Outcome<Vec<Scalar>> {
    let (down, across) = (a.rank() - 2, a.rank() - 1);
    let (rows, columns) = (lines(trial, a, across)?, lines(trial, b, down)?);
    let mut expected = Vec::new();
    for (rows, columns) in rows.chunks(a.shape()[down]).zip(columns.chunks(b.shape()[across])) {
        for row in rows {
            expected.extend(columns.iter().map(|column| {
                let terms = row.iter().zip(column).map(|(&x, &y)| host::multiply(x, y));
                terms.fold(0.into(), host::add)
            }));
        }
    }
    Ok(expected)
}

/// A GPU chooses among its tiles by the size of the job, so small jobs have to name theirs. Each meets
/// operands that it can load as vectors, and transposed ones that it cannot, with the sum in pieces.
fn each_tile(trial: &Trial, dtype: DType) -> Outcome {
    // The plain tiles are the same for all types.
    let on = trial.on();
    let tiles = Vec::from_iter(on.tiles(dtype).filter(|it| dtype == Float32 || !it.is_plain()));
    if tiles.is_empty() || !trial.can_compute(dtype) {
        return Ok(());
    }
    let new = |shape: [usize; 2]| trial.sample(Draw::Small, dtype, &shape);
    let aligned = [new([136, 280])?, new([280, 136])?];
    let ragged = [new([277, 131])?.transpose()?, new([133, 277])?.transpose()?];
    for ([a, b], pieces) in [(aligned, 1), (ragged, 2)] {
        let expected = on_the_host(trial, &a, &b)?;
        for &tile in &tiles {
            trial.case(format!("{} @ {}, by {tile:?}", describe(&a), describe(&b)));
            match on.product_by_tile([&a, &b], tile, pieces)? {
                Some(product) => trial.expect(&product, &expected)?,
                None => trial.leave_out("tiles that the driver gives too few work-items"),
            }
        }
    }
    tiles.into_iter().filter(|it| it.is_pipelined()).try_for_each(|it| crowd(trial, dtype, it))
}

/// A tile whose panels the hardware copies must also be right while many work-groups contend for a
/// compute unit. Each row of `a` picks a row of `b`, the last terms of the sum among them.
fn crowd(trial: &Trial, dtype: DType, tile: Tile) -> Outcome {
    let (on, side, depth) = (trial.on(), 2000, 96);
    trial.case(format!("{side} rows of {dtype}, by {tile:?}"));
    let b = trial.sample(Draw::Small, dtype, &[depth, side])?;
    let picked = on.from_slice(&Vec::from_iter((0..side).map(|row| (row % depth) as i64)))?;
    let factor = if dtype == Complex128 { Scalar::Complex(1.0, 2.0) } else { 2.into() };
    let a = on.eval(&on.gather(&on.eye(depth, depth, 0, dtype)?, 0, &[&picked])? * factor)?;
    let Some(product) = on.product_by_tile([&a, &b], tile, 1)? else { return Ok(()) };
    let rows = on.gather(&b, 0, &[&picked])?;
    let differs = on.is_any(product.expr().binary(Op::NotEqual, &rows * factor))?;
    trial.require(!differs, "some elements are wrong");
    Ok(())
}
