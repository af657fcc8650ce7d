//! Merging with any operation: whole axes, runs, running totals and picked elements.

use super::{axis_last, describe, lines};
use crate::array::DType::*;
use crate::array::{Op, Scalar};
use crate::selftest::samples::Draw;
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
    trial.expect(&totals, &[0, 750, 0, 4500].map(Scalar::Int))
}
