//! One formula over the layouts that lead to each style of elementwise kernel: runs for CPUs,
//! vectors and single elements for GPUs, and tiles for both.

use super::{describe, every};
use crate::array::DType::{Complex64, Float32, UInt8};
use crate::array::{Array, DType, Executor};
use crate::selftest::samples::{Draw, LENGTHS, LONG};
use crate::selftest::{Outcome, Trial, host};

pub fn check(trial: &Trial) -> Outcome {
    let is_cpu = trial.queue().device().limits().is_cpu;
    let own = Checker { trial, on: trial.on(), style: "" };
    for dtype in [Float32, UInt8, Complex64] {
        own.layouts(dtype)?;
    }
    own.sum("dense", &own.sample(Float32, &[LONG])?, &own.sample(Float32, &[LONG])?)?;
    let style = if is_cpu { " by GPU kernels" } else { " by CPU kernels" };
    Checker { trial, on: trial.on().with_cpu_kernels(!is_cpu), style }.layouts(Float32)
}

struct Checker<'a> {
    trial: &'a Trial,
    on: Executor<'a>,
    /// What a case's name says of the kernels, if they are not those that the device gets anyway.
    style: &'a str,
}

impl Checker<'_> {
    fn sample(&self, dtype: DType, shape: &[usize]) -> Outcome<Array> {
        self.trial.sample(Draw::Wide, dtype, shape)
    }

    fn layouts(&self, dtype: DType) -> Outcome {
        let new = |shape: &[usize]| self.sample(dtype, shape);
        for len in LENGTHS {
            self.sum("dense", &new(&[len])?, &new(&[len])?)?;
            self.sum("unaligned", &new(&[len + 1])?.narrow(0, 1..len + 1)?, &new(&[len])?)?;
            self.sum("strided", &every(-3, &new(&[3 * len + 3])?)?, &new(&[len + 1])?)?;
            self.in_place(&new(&[len + 2])?, &new(&[len])?)?;
        }
        for [rows, columns] in [[3, 5], [33, 64], [130, 67], [5501, 3]] {
            self.sum("broadcast", &new(&[rows, columns])?, &new(&[rows, 1])?)?;
            self.sum("transposed", &new(&[rows, columns])?, &new(&[columns, rows])?.transpose()?)?;
        }
        let permuted = new(&[7, 3, 2, 5, 4])?.permute(&[1, 3, 0, 4, 2])?.flip(1)?;
        self.sum("permuted", &new(permuted.shape())?, &permuted)
    }

    fn sum(&self, layout: &str, a: &Array, b: &Array) -> Outcome {
        self.trial.case(format!("a + b of {layout} {}{}", describe(a), self.style));
        let pairs =
            self.trial.read(a)?.into_iter().zip(self.trial.read(&b.broadcast_to(a.shape())?)?);
        let expected: Vec<_> = pairs.map(|(a, b)| host::add(a, b)).collect();
        self.trial.expect(&self.on.eval(a + b)?, &expected)
    }

    /// Adds `b` to the start of `whole`, whose other elements must stay as they are.
    fn in_place(&self, whole: &Array, b: &Array) -> Outcome {
        self.trial.case(format!("a += b of {}{}", describe(b), self.style));
        let mut expected = self.trial.read(whole)?;
        expected.iter_mut().zip(self.trial.read(b)?).for_each(|(a, b)| *a = host::add(*a, b));
        let a = whole.narrow(0, 0..b.len())?;
        self.on.assign(&a, &a + b)?;
        self.trial.expect(whole, &expected)
    }
}
