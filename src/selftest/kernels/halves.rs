//! float16: the driver's loads and stores of every half, and rounding between fused steps.

use crate::array::DType::{Float16, Float32, Float64};
use crate::array::Direction;
use crate::array::Scalar::{self, Float};
use crate::half;
use crate::selftest::samples::Draw;
use crate::selftest::{Outcome, Trial, host};

pub fn check(trial: &Trial) -> Outcome {
    let on = trial.on();
    trial.case("every float16 to float32");
    let all = on.from_slice(&Vec::from_iter(0..=u16::MAX))?.reinterpret(Float16)?;
    trial.expect(&on.eval(all.expr().cast(Float32))?, &trial.read(&all)?)?;

    for from in [Float32, Float64].into_iter().filter(|&from| trial.can_compute(from)) {
        trial.case(format!("{from} to float16, on each tie and beside it"));
        let values = trial.upload(&round_ties(from.epsilon()), from)?;
        trial.expect(&on.eval(values.expr().cast(Float16))?, &trial.read(&values)?)?;
    }

    trial.case("a * b + 0.1 of float16, rounded after each step");
    let a = trial.sample(Draw::Special, Float16, &[1003])?;
    let b = trial.sample(Draw::Fractions, Float16, &[1003])?;
    let rounded = |x| host::cast(x, Float16);
    let steps = |(a, b)| host::add(rounded(host::multiply(a, b)), rounded(Float(0.1)));
    let expected: Vec<_> = trial.read(&a)?.into_iter().zip(trial.read(&b)?).map(steps).collect();
    trial.expect(&on.eval(&a * &b + 0.1)?, &expected)?;

    trial.case("a sum of float16 that passes 2048");
    trial.expect(&on.sum(&on.full(&[20_001], 1, Float16)?)?, &[Float(20_001.0)])?;

    trial.case("sort of float16");
    let mut sorted = trial.read(&a)?;
    sorted.sort_by(|&a, &b| host::order(a, b));
    trial.expect(&on.sort(&a, 0, Direction::Ascending)?, &sorted)
}

/// The numbers halfway between neighbouring halves, and those `epsilon` of their size away.
fn round_ties(epsilon: f64) -> Vec<Scalar> {
    let ties = (0..0x7bff).map(|bits| (half::value_of(bits) + half::value_of(bits + 1)) / 2.0);
    let factors = [1.0, 1.0 + epsilon, 1.0 - epsilon, -1.0];
    ties.chain([65520.0, 1e30]).flat_map(|tie| factors.map(|factor| Float(tie * factor))).collect()
}
