//! The device's maths library, and the complex functions that are built on it.

use num_complex::Complex64 as Complex;

use crate::array::DType::{self, Complex64, Complex128, Float32, Float64};
use crate::array::{Expr, Op, Scalar};
use crate::selftest::samples::Draw;
use crate::selftest::{Outcome, Trial, host};

/// In units of the last place: twice what OpenCL allows its least accurate function, `pow`.
const TOLERANCE: f64 = 32.0;

/// An operation and its reference. Those of one operand ignore the second.
type Function<T> = (Op, fn(T, T) -> T);

const REAL: [Function<f64>; 15] = [
    (Op::Divide, |a, b| a / b),
    (Op::Exp, |a, _| a.exp()),
    (Op::Log, |a, _| a.ln()),
    (Op::Sin, |a, _| a.sin()),
    (Op::Pow, f64::powf),
    (Op::Sqrt, |a, _| a.sqrt()),
    (Op::Cos, |a, _| a.cos()),
    (Op::Tan, |a, _| a.tan()),
    (Op::Acos, |a, _| a.acos()),
    (Op::Atan2, f64::atan2),
    (Op::Tanh, |a, _| a.tanh()),
    (Op::Log1p, |a, _| a.ln_1p()),
    (Op::Hypot, f64::hypot),
    (Op::Cbrt, |a, _| a.cbrt()),
    (Op::Fmod, |a, b| a % b),
];

const COMPLEX: [Function<Complex>; 4] = [
    (Op::Divide, |a, b| a / b),
    (Op::Exp, |a, _| a.exp()),
    (Op::Log, |a, _| a.ln()),
    (Op::Sqrt, |a, _| a.sqrt()),
];

pub fn check(trial: &Trial) -> Outcome {
    // Doubles get the first few functions, which halves the time.
    for (dtype, functions) in [(Float32, &REAL[..]), (Float64, &REAL[..5])] {
        for &(op, real) in functions {
            function(trial, op, dtype, &|a, b| real(host::real(a), host::real(b)).into())?;
        }
    }
    for (dtype, functions) in [(Complex64, &COMPLEX[..]), (Complex128, &COMPLEX[..1])] {
        for &(op, complex) in functions {
            function(trial, op, dtype, &|a, b| complex(host::complex(a), host::complex(b)).into())?;
        }
    }
    Ok(())
}

fn function(
    trial: &Trial,
    op: Op,
    dtype: DType,
    reference: &dyn Fn(Scalar, Scalar) -> Scalar,
) -> Outcome {
    if !trial.can_compute(dtype) {
        return Ok(());
    }
    for len in [3, 1003] {
        trial.case(format!("{} of {dtype}[{len}]", op.name()));
        let a = trial.sample(Draw::Fractions, dtype, &[len])?;
        let b = trial.sample(Draw::Fractions, dtype, &[len])?;
        let pairs = trial.read(&a)?.into_iter().zip(trial.read(&b)?);
        let expected: Vec<_> = pairs.map(|(a, b)| reference(a, b)).collect();
        let result = trial.on().eval(Expr::apply(op, &[a.expr(), b.expr()][..op.arity()]))?;
        trial.expect_close(&result, &expected, TOLERANCE * dtype.epsilon())?;
    }
    Ok(())
}
