//! Random numbers. A [`Generator`] gives the same ones here as in Python.

use super::results::{Computed, operations, optional};
use super::{Dims, Float, Inexact, Number, Operand, Tensor};
use crate::array::{Distribution, Element, Generator, Input, Kind, Law, Recorder, Result, Scalar};

impl<T: Number + Into<Scalar>> Tensor<T> {
    /// Numbers from `range`, all equally likely. For halves, `cast` a tensor of `f32`.
    ///
    /// ```
    /// use clkeep::array::{Generator, Tensor, Workspace};
    ///
    /// let (gpu, mut generator) = (Workspace::preferred()?, Generator::seeded(7));
    /// let x = Tensor::random_uniform(&gpu, [2, 50], &mut generator, 1.0f32..2.0)?;
    /// assert!(x.to_vec()?.iter().all(|x| (1.0..2.0).contains(x)));
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    #[track_caller]
    pub fn random_uniform(
        on: &impl AsRef<Recorder>,
        shape: impl Dims,
        generator: &mut Generator,
        range: std::ops::Range<T>,
    ) -> Result<Self> {
        let distribution = Distribution::uniform(range.start, range.end, T::DTYPE)?;
        Self::create(on, |on| on.random(&shape.extents(), generator, &distribution))
    }
}

impl<T: Inexact> Tensor<T> {
    /// Normally distributed numbers.
    #[track_caller]
    pub fn random_normal(
        on: &impl AsRef<Recorder>,
        shape: impl Dims,
        generator: &mut Generator,
        mean: f64,
        deviation: f64,
    ) -> Result<Self> {
        let distribution = Distribution::normal(mean, deviation, T::DTYPE.computed())?;
        Self::create(on, |on| on.random(&shape.extents(), generator, &distribution))
    }
}

impl<T: Number> Tensor<T> {
    /// Numbers from any of NumPy's distributions. `T` is a floating-point type, or `i64` for a
    /// discrete one.
    #[track_caller]
    pub fn sample(
        on: &impl AsRef<Recorder>,
        shape: impl Dims,
        generator: &mut Generator,
        law: Law,
        parameters: &[f64],
    ) -> Result<Self> {
        let parameters: Vec<_> = parameters.iter().map(|&it| Input::Number(number(it))).collect();
        Self::create(on, |on| {
            let is_real = T::DTYPE.kind() == Kind::Float;
            let real = if is_real { T::DTYPE.computed() } else { on.default_float() };
            on.sample(&shape.extents(), generator, law, &parameters, real)
        })
    }
}

/// A law takes its counts as integers.
fn number(value: f64) -> Scalar {
    let whole = value as i64;
    if whole as f64 == value { whole.into() } else { value.into() }
}

impl Tensor<i64> {
    /// The numbers below `len` in a random order.
    #[track_caller]
    pub fn permutation(
        on: &impl AsRef<Recorder>,
        len: usize,
        generator: &mut Generator,
    ) -> Result<Self> {
        Self::create(on, |on| on.permutation(len, generator))
    }
}

operations! {
    impl<T: Element> {
        /// A copy with the entries along `axis` in a random order.
        fn shuffled(axis: isize, generator: &mut Generator) -> Self
            = at_once(|on, x| on.shuffled(x, axis, false, generator));
        /// `count` random entries along the first axis, each as likely as its entry of `chances`
        /// says, or else as any other. Unless `may_repeat`, none is chosen twice.
        fn choose(
            count: usize,
            chances: Option<&Tensor<f32>>,
            may_repeat: bool,
            generator: &mut Generator,
        ) -> Self
            = at_once(|on, x| {
                let (len, chances) = (x.shape().first().copied().unwrap_or(0), optional(chances)?);
                let chosen = on.choose(count, len, chances.as_ref(), may_repeat, generator)?;
                on.take(x, &chosen, Some(0))
            });
    }
    impl<T: Float> {
        /// For each position of `shape`, shares from the Dirichlet distribution with these
        /// parameters.
        fn dirichlet(shape: impl Dims, generator: &mut Generator) -> Self
            = at_once(|on, alpha| on.dirichlet(&shape.extents(), generator, alpha));
        /// For each position of `shape`, how many of `trials` fall in each category with these
        /// chances.
        fn multinomial(shape: impl Dims, generator: &mut Generator, trials: impl Operand<i64>)
            -> Tensor<i64> = at_once(|on, chances| {
                on.multinomial(&shape.extents(), generator, Computed::of(&trials)?.input(), chances)
            });
    }
}
