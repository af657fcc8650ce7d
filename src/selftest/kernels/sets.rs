//! Searching, distinct values and repeats.

use std::collections::BTreeMap;

use super::sorts::positions;
use crate::array::DType::{self, Float32, Int16, UInt8};
use crate::array::{Direction, Scalar, Side};
use crate::selftest::samples::{Draw, LENGTHS, LONG, random};
use crate::selftest::{Outcome, Trial, host};

pub fn check(trial: &Trial) -> Outcome {
    for len in LENGTHS {
        search(trial, Float32, Draw::Special, len, 300)?;
        search(trial, Int16, Draw::Small, len, 300)?;
    }
    // For this many values, a GPU's work-groups keep all of the table, or samples of it.
    [255, 40_001]
        .into_iter()
        .try_for_each(|len| search(trial, Float32, Draw::Special, len, LONG))?;
    LENGTHS.into_iter().try_for_each(|len| repeat(trial, len))?;
    LENGTHS.into_iter().try_for_each(|len| isin(trial, Int16, Draw::Small, len, 17))?;
    [17, 255]
        .into_iter()
        .try_for_each(|members| isin(trial, Float32, Draw::Special, LONG, members))?;
    LENGTHS.into_iter().try_for_each(|len| unique(trial, len))?;
    few_distinct(trial)
}

/// A CPU hashes these, and a GPU skips the digits that they share.
fn few_distinct(trial: &Trial) -> Outcome {
    trial.case("unique values and counts of int64[160001]");
    let spread: Vec<_> = (0..160_001).map(|_| ((random() % 300) << 20) as i64).collect();
    let mut tally = BTreeMap::new();
    spread.iter().for_each(|&value| *tally.entry(value as usize).or_insert(0) += 1);
    let (values, counts) = trial.on().unique_counts(&trial.on().from_slice(&spread)?, false)?;
    trial.expect(&values, &tally.keys().copied().map(host::index).collect::<Vec<_>>())?;
    trial.expect(&counts, &tally.into_values().map(host::index).collect::<Vec<_>>())
}

fn sorted(values: &[Scalar]) -> Vec<Scalar> {
    positions(values, Direction::Ascending).into_iter().map(|at| values[at]).collect()
}

fn search(trial: &Trial, dtype: DType, draw: Draw, len: usize, count: usize) -> Outcome {
    let table = sorted(&trial.read(&trial.sample(draw, dtype, &[len])?)?);
    let (on_device, values) = (trial.upload(&table, dtype)?, trial.sample(draw, dtype, &[count])?);
    for (side, name) in [(Side::Left, "left"), (Side::Right, "right")] {
        trial.case(format!("searchsorted of {count} from the {name} in {dtype}[{len}]"));
        let place = |value| {
            host::index(table.partition_point(|&entry| match side {
                Side::Left => host::order(entry, value).is_lt(),
                Side::Right => host::order(entry, value).is_le(),
            }))
        };
        let expected: Vec<_> = trial.read(&values)?.into_iter().map(place).collect();
        trial.expect(&trial.on().searchsorted(&on_device, &values, side)?, &expected)?;
    }
    Ok(())
}

fn repeat(trial: &Trial, len: usize) -> Outcome {
    trial.case(format!("repeat of int16[{len}]"));
    let input = trial.sample(Draw::Wide, Int16, &[len])?;
    let counts = trial.sample(Draw::Small, UInt8, &[len])?;
    let mut expected = Vec::new();
    for (value, count) in trial.read(&input)?.into_iter().zip(trial.read(&counts)?) {
        expected.extend(std::iter::repeat_n(value, host::integer(count) as usize));
    }
    trial.expect(&trial.on().repeat(&input, &counts, 0)?, &expected)
}

fn isin(trial: &Trial, dtype: DType, draw: Draw, len: usize, members: usize) -> Outcome {
    trial.case(format!("isin of {dtype}[{len}] among {members}"));
    let elements = trial.sample(draw, dtype, &[len])?;
    let set = trial.sample(draw, dtype, &[members])?;
    let members = trial.read(&set)?;
    let expected: Vec<_> =
        trial.read(&elements)?.iter().map(|element| members.contains(element).into()).collect();
    trial.expect(&trial.on().isin(&elements, &set)?, &expected)
}

fn unique(trial: &Trial, len: usize) -> Outcome {
    let input = trial.sample(Draw::Wide, Int16, &[len])?;
    let values = trial.read(&input)?;
    let order = positions(&values, Direction::Ascending);
    let groups: Vec<_> = order.chunk_by(|&a, &b| values[a] == values[b]).collect();
    let mut inverse = values.clone();
    for (number, group) in groups.iter().enumerate() {
        group.iter().for_each(|&at| inverse[at] = host::index(number));
    }
    let of_groups = |pick: &dyn Fn(&[usize]) -> Scalar| -> Vec<_> {
        groups.iter().map(|group| pick(group)).collect()
    };
    trial.case(format!("unique values of int16[{len}]"));
    let unique = trial.on().unique_all(&input)?;
    trial.expect(&unique.values, &of_groups(&|group| values[group[0]]))?;
    trial.case(format!("unique's first positions in int16[{len}]"));
    trial.expect(&unique.indices, &of_groups(&|group| host::index(group[0])))?;
    trial.case(format!("unique's counts in int16[{len}]"));
    trial.expect(&unique.counts, &of_groups(&|group| host::index(group.len())))?;
    let counts = trial.on().unique_counts(&input, false)?.1;
    trial.expect(&counts, &of_groups(&|group| host::index(group.len())))?;
    trial.case(format!("unique's inverse of int16[{len}]"));
    trial.expect(&unique.inverse, &inverse)
}
