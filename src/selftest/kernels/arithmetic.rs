//! Operators and conversions, whose results are exact, in every type.

use crate::array::DType::{self, *};
use crate::array::Scalar::{self, Float, Int};
use crate::array::{Array, Expr, Op};
use crate::selftest::samples::Draw;
use crate::selftest::{Outcome, Trial, host};

const LEN: usize = 1003;

pub fn check(trial: &Trial) -> Outcome {
    for dtype in DType::ALL.into_iter().filter(|&dtype| trial.can_compute(dtype)) {
        fused(trial, dtype)?;
    }
    for dtype in [Int8, UInt16, Int32, Int64, UInt64] {
        integers(trial, dtype)?;
    }
    for dtype in [Float32, Float64].into_iter().filter(|&dtype| trial.can_compute(dtype)) {
        floats(trial, dtype)?;
    }
    let conversions =
        [(Float32, Int16), (Int32, Float32), (Int64, UInt8), (Int8, UInt64), (Float64, Float32)];
    for (from, to) in conversions.into_iter().filter(|&(from, _)| trial.can_compute(from)) {
        trial.case(format!("{from} to {to}"));
        let a = trial.sample(Draw::Wide, from, &[LEN])?;
        trial.expect(&trial.on().eval(a.expr().cast(to))?, &trial.read(&a)?)?;
    }
    Ok(())
}

fn pairs(
    trial: &Trial,
    name: &str,
    [a, b]: [&Array; 2],
    expr: Expr,
    reference: &dyn Fn(Scalar, Scalar) -> Scalar,
) -> Outcome {
    trial.case(format!("{name} of {}", a.dtype()));
    let pairs = trial.read(a)?.into_iter().zip(trial.read(b)?);
    let expected: Vec<_> = pairs.map(|(a, b)| reference(a, b)).collect();
    trial.expect(&trial.on().eval(expr)?, &expected)
}

fn fused(trial: &Trial, dtype: DType) -> Outcome {
    let draw = if dtype.is_inexact() { Draw::Small } else { Draw::Wide };
    let (a, b) = (&trial.sample(draw, dtype, &[LEN])?, &trial.sample(draw, dtype, &[LEN])?);
    let expr = a.expr().binary(Op::Less, b).select(a * b + b, a);
    pairs(trial, "where(a < b, a * b + b, a)", [a, b], expr, &|a, b| {
        if host::order(a, b).is_lt() { host::add(host::multiply(a, b), b) } else { a }
    })
}

/// Small second operands include zero, -1 and shifts by more than the width.
fn integers(trial: &Trial, dtype: DType) -> Outcome {
    let a = &trial.sample(Draw::Wide, dtype, &[LEN])?;
    let b = &trial.sample(Draw::Small, dtype, &[LEN])?;
    let expr = a.expr().binary(Op::FloorDivide, b) ^ (a % b);
    pairs(trial, "(a // b) ^ (a % b)", [a, b], expr, &|a, b| {
        let (a, b) = (host::integer(a), host::integer(b));
        let quotient = (a * b.signum()).checked_div_euclid(b.abs());
        Int(quotient.map_or(0, |quotient| quotient ^ (a - quotient * b)))
    })?;
    let bits = 8 * dtype.size() as i128;
    pairs(trial, "(a << b) ^ (a >> b)", [a, b], (a << b) ^ (a >> b), &|a, b| {
        let (a, b) = (host::integer(a), host::integer(b));
        let b = if (0..bits).contains(&b) { b } else { bits };
        Int((a << b) ^ (a >> b))
    })
}

/// A compiler that assumes finite numbers fails these.
fn floats(trial: &Trial, dtype: DType) -> Outcome {
    let a = &trial.sample(Draw::Special, dtype, &[LEN])?;
    let b = &trial.sample(Draw::Special, dtype, &[LEN])?;
    pairs(trial, "maximum(a, b)", [a, b], a.expr().binary(Op::Maximum, b), &|a, b| {
        std::cmp::max_by(a, b, |&a, &b| host::order(a, b))
    })?;
    let expr = a.expr().unary(Op::Isnan) | b.expr().unary(Op::Isinf);
    pairs(trial, "isnan(a) or isinf(b)", [a, b], expr, &|a, b| {
        (host::is_nan(a) || host::real(b).is_infinite()).into()
    })?;
    let expr = a.expr().unary(Op::Floor) * b.expr().unary(Op::Round);
    pairs(trial, "floor(a) * round(b)", [a, b], expr, &|a, b| {
        Float(host::real(a).floor() * host::real(b).round_ties_even())
    })
}
