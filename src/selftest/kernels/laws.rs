//! The kernels that draw from laws of chance, by the means and variances of large samples.

use crate::array::Law::{self, *};
use crate::array::{Generator, Input};
use crate::selftest::{Outcome, Trial, host};

const LEN: usize = 100_003;

/// Parameters, with the mean and the variance that they give.
const CASES: [(Law, &[f64], f64, f64); 11] = [
    (Exponential, &[2.0], 2.0, 4.0),
    (Wald, &[1.0, 4.0], 1.0, 0.25),
    (Gamma, &[0.5, 2.0], 1.0, 2.0),
    (Beta, &[2.0, 2.0], 0.5, 0.05),
    (NoncentralChiSquare, &[3.0, 5.0], 8.0, 26.0),
    (Poisson, &[0.7], 0.7, 0.7),
    (Poisson, &[12.5], 12.5, 12.5),
    (Poisson, &[24.5], 24.5, 24.5),
    (Poisson, &[1e9], 1e9, 1e9),
    (Binomial, &[100.0, 0.75], 75.0, 18.75),
    (Hypergeometric, &[10.0, 11.0, 7.0], 10.0 / 3.0, 11.0 / 9.0),
];

pub fn check(trial: &Trial) -> Outcome {
    let (on, mut generator) = (trial.on(), Generator::seeded(1));
    for (law, parameters, mean, variance) in CASES {
        trial.case(format!("{} with {parameters:?}", law.name()));
        let parameters: Vec<_> = parameters.iter().map(|&it| Input::Number(it.into())).collect();
        let sample = on.sample(&[LEN], &mut generator, law, &parameters, on.default_float())?;
        let scores =
            trial.read(&sample)?.into_iter().map(|x| (host::real(x) - mean) / variance.sqrt());
        let (sum, squares) =
            scores.fold((0.0, 0.0), |(sum, squares), z| (sum + z, squares + z * z));
        // Each bound is at least five standard errors.
        trial.compare(&[(sum / LEN as f64).into()], &[0.0.into()], 0.016);
        trial.compare(&[(squares / LEN as f64).into()], &[1.0.into()], 0.06);
    }
    // A GPU compiles a kernel for one law if it has many numbers to draw.
    for law in [Exponential, Poisson] {
        trial.case(format!("the first of many numbers of {}", law.name()));
        let draw = |len| {
            let mean = [Input::Number(12.5.into())];
            on.sample(&[len], &mut Generator::seeded(2), law, &mean, on.default_float())
        };
        trial.expect(&draw(1 << 20)?.narrow(0, 0..LEN)?, &trial.read(&draw(LEN)?)?)?;
    }
    Ok(())
}
