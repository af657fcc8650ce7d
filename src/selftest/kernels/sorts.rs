//! Sorts of short rows and of long ones: in local memory, by radix, or by merging in vectors.
//! Medians and partitions of long rows, which need no sort.

use super::{axis_last, describe, lines};
use crate::array::DType::{self, *};
use crate::array::Direction::{self, Ascending, Descending};
use crate::array::{Array, QuantileMethod, QuantileOptions, Scalar};
use crate::selftest::samples::{Draw, LENGTHS, random_bytes};
use crate::selftest::{Outcome, Trial, host};

pub fn check_values(trial: &Trial) -> Outcome {
    inputs(trial, &[Float32, Int16, Float64], &|input, axis, direction| {
        trial.case(name("sort", input, axis, direction));
        let mut expected = Vec::new();
        for line in lines(trial, input, axis)? {
            expected.extend(positions(&line, direction).into_iter().map(|at| line[at]));
        }
        let sorted = trial.on().sort(input, axis as isize, direction)?;
        trial.expect(&axis_last(&sorted, axis)?, &expected)
    })?;
    for (dtype, shape) in [(Float32, [1, 150_001]), (Float32, [33, 4100]), (Float64, [2, 70_001])] {
        if trial.can_compute(dtype) {
            median(trial, &trial.sample(Draw::Wide, dtype, &shape)?)?;
        }
    }
    partition(trial, &trial.sample(Draw::Special, Float32, &[33, 700])?, 200)
}

/// Sorting each side of `place` must give the whole line in order.
fn partition(trial: &Trial, matrix: &Array, place: usize) -> Outcome {
    trial.case(format!("partition of {} along axis 1", describe(matrix)));
    let sort = |part: &mut [Scalar]| part.sort_by(|&a, &b| host::order(a, b));
    let mut found = lines(trial, &trial.on().partition(matrix, &[place as isize], 1)?, 1)?;
    for line in &mut found {
        sort(&mut line[..place]);
        sort(&mut line[place + 1..]);
    }
    let mut expected = lines(trial, matrix, 1)?;
    expected.iter_mut().for_each(|line| sort(line));
    let mut pairs = found.iter().flatten().zip(expected.iter().flatten());
    trial.require(
        pairs.all(|(&a, &b)| host::order(a, b).is_eq()),
        "an element is on the wrong side",
    );
    Ok(())
}

fn median(trial: &Trial, matrix: &Array) -> Outcome {
    trial.case(format!("the higher median of {} along axis 1", describe(matrix)));
    let middle = |mut line: Vec<Scalar>| {
        let place = line.len() / 2;
        *line.select_nth_unstable_by(place, |&a, &b| host::order(a, b)).1
    };
    let expected: Vec<_> = lines(trial, matrix, 1)?.into_iter().map(middle).collect();
    let options = QuantileOptions { axes: Some(&[1]), ..Default::default() };
    trial.expect(&trial.on().quantiles(matrix, &[0.5], QuantileMethod::Higher, options)?, &expected)
}

pub fn check_positions(trial: &Trial) -> Outcome {
    inputs(trial, &[Float32, UInt8, Int64], &|input, axis, direction| {
        trial.case(name("argsort", input, axis, direction));
        let lines = lines(trial, input, axis)?;
        let expected = lines.iter().flat_map(|line| positions(line, direction)).map(host::index);
        let order = trial.on().argsort(input, axis as isize, direction)?;
        trial.expect(&axis_last(&order, axis)?, &expected.collect::<Vec<_>>())
    })?;
    // So many that each work-group of a GPU counts several tiles.
    let bytes = random_bytes(trial.queue().device().limits().compute_units * 40_000);
    trial.case(format!("argsort of uint8[{}]", bytes.len()));
    let order = trial.on().argsort(&trial.on().from_slice(&bytes)?, 0, Ascending)?;
    let order = trial.on().to_vec::<i64>(&order)?;
    let keyed = order.iter().map(|&at| (bytes.get(at as usize), at));
    let ascends = keyed.is_sorted_by(|earlier, later| earlier.0.is_some() && earlier < later);
    trial.require(ascends, "the positions are not in order");
    Ok(())
}

fn inputs(
    trial: &Trial,
    dtypes: &[DType],
    check: &dyn Fn(&Array, usize, Direction) -> Outcome,
) -> Outcome {
    for &dtype in dtypes.iter().filter(|&&dtype| trial.can_compute(dtype)) {
        for len in LENGTHS {
            check(&trial.sample(Draw::Special, dtype, &[len])?, 0, Ascending)?;
            // Ties show whether the sort is stable.
            check(&trial.sample(Draw::Small, dtype, &[len])?, 0, Descending)?;
        }
    }
    check(&trial.sample(Draw::Special, Float32, &[170_001])?, 0, Descending)?;
    // A CPU counts these.
    check(&trial.sample(Draw::Small, Float32, &[70_001])?, 0, Ascending)?;
    if let Some(&wide) = dtypes.last().filter(|&&dtype| trial.can_compute(dtype)) {
        check(&trial.sample(Draw::Special, wide, &[70_001])?, 0, Ascending)?;
        check(&trial.sample(Draw::Special, wide, &[39, 10_001])?, 1, Descending)?;
    }
    for shape in [[67, 130], [3, 5003], [301, 13]] {
        let matrix = trial.sample(Draw::Special, Float32, &shape)?;
        (0..2).try_for_each(|axis| check(&matrix, axis, Ascending))?;
    }
    Ok(())
}

fn name(operation: &str, input: &Array, axis: usize, direction: Direction) -> String {
    let along = if input.rank() > 1 { format!(" along axis {axis}") } else { String::new() };
    let descending = if direction == Descending { ", descending" } else { "" };
    format!("{operation} of {}{along}{descending}", describe(input))
}

/// The positions that sort `line`, with equal elements in their own order.
pub(super) fn positions(line: &[Scalar], direction: Direction) -> Vec<usize> {
    let mut positions: Vec<_> = (0..line.len()).collect();
    positions.sort_by(|&a, &b| match direction {
        Ascending => host::order(line[a], line[b]),
        Descending => host::order(line[b], line[a]),
    });
    positions
}
