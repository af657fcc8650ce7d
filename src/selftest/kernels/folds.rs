//! Merging with any operation: whole axes, runs, running totals and picked elements.

use std::cmp::max_by;

use super::{axis_last, describe, lines};
use crate::array::DType::*;
use crate::array::{Op, Scalar};
use crate::selftest::samples::{Draw, LONG, random};
use crate::selftest::{Outcome, Trial, host};

pub fn check(trial: &Trial) -> Outcome {
    let on = trial.on();
    for shape in [[1, 5, 1], [2, 5003, 3], [3, 64, 70]] {
        let input = trial.sample(Draw::Small, Int64, &shape)?;
        let mut running = lines(trial, &input, 1)?;
        for line in &mut running {
            (1..line.len()).for_each(|at| line[at] = host::add(line[at - 1], line[at]));
        }
        trial.case(format!("add.accumulate of {}", describe(&input)));
        trial.expect(&axis_last(&on.accumulate(Op::Add, &input, 1)?, 1)?, &running.concat())?;
        trial.case(format!("add.reduce of {}", describe(&input)));
        let totals: Vec<Scalar> = running.iter().map(|line| line[line.len() - 1]).collect();
        trial.expect(&on.fold(Op::Add, &input, 1)?, &totals)?;
    }
    trial.case("add.at with 3,000 picks of 3 elements");
    let (totals, picks) = (on.zeros(&[4], Int64)?, on.from_slice(&[3i64, 0, 3, 1].repeat(750))?);
    on.apply_at(Op::Add, &totals, &[(&picks).into()], Some(&picks))?;
    trial.expect(&totals, &[0, 750, 0, 4500].map(Scalar::Int))?;
    [3, 30_000].into_iter().try_for_each(|length| by_place(trial, length))
}

/// Half of the picks are of one element. Sums of either sign carry from one word of a GPU to the next.
fn by_place(trial: &Trial, length: usize) -> Outcome {
    let on = trial.on();
    let places = Vec::from_iter((0..LONG).map(|at| at % 2 * (random() as usize % length)));
    let picks = trial.upload(&Vec::from_iter(places.iter().copied().map(host::index)), Int32)?;
    let greater: fn(Scalar, Scalar) -> Scalar = |a, b| max_by(a, b, |&a, &b| host::order(a, b));
    for dtype in [Int64, Float32] {
        for (op, merge) in [(Op::Maximum, greater), (Op::Add, host::add)] {
            trial.case(format!("{}.at with {LONG} picks of {dtype}[{length}]", op.name()));
            let [totals, items] =
                [length, LONG].map(|len| trial.sample(Draw::Small, dtype, &[len]));
            let (totals, items) = (totals?, items?);
            let mut expected = trial.read(&totals)?;
            for (&place, item) in places.iter().zip(trial.read(&items)?) {
                expected[place] = merge(expected[place], item);
            }
            on.apply_at(op, &totals, &[(&picks).into()], Some(&items))?;
            trial.expect(&totals, &expected)?;
        }
    }
    Ok(())
}
