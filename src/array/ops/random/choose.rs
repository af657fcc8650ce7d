//! Random orders, and random choices among positions.

use super::Generator;
use super::law::{CHANCE, Law};
use crate::array::error::show;
use crate::array::{
    Array, DType, Direction, Error, Executor, Input, Op, ReduceOptions, Result, Scalar,
    ScanOptions, Side, resolve_axis,
};
use crate::census::PinnedCaller;

/// Probabilities become integers that add up to about this, so that their sums are exact.
const CERTAINTY: f64 = (1u64 << 62) as f64;

impl Executor<'_> {
    /// The `Int64` numbers below `count` in a random order.
    #[track_caller]
    pub fn permutation(&self, count: usize, generator: &mut Generator) -> Result<Array> {
        let _caller = PinnedCaller::new();
        self.argsort(&self.random_keys(&[count], generator)?, 0, Direction::Ascending)
    }

    /// A copy with the entries along `axis` in a random order. If `each_line`, each line along
    /// that axis has an order of its own.
    #[track_caller]
    pub fn shuffled(
        &self,
        array: &Array,
        axis: isize,
        each_line: bool,
        generator: &mut Generator,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        if each_line {
            let keys = self.random_keys(array.shape(), generator)?;
            return self
                .contiguous(&self.sort_by_keys(&[array], &keys, axis, Direction::Ascending)?[0]);
        }
        let axis = resolve_axis(axis, array.rank())?;
        self.take_clamped(array, axis, self.permutation(array.shape()[axis], generator)?.expr())
    }

    /// `count` positions below `population`, as an `Int64` vector. Each is as likely as its entry
    /// of `chances` says, or else as any other. Unless `may_repeat`, all differ.
    ///
    /// Checking the chances waits for the device, as does a small choice without repeats.
    #[track_caller]
    pub fn choose(
        &self,
        count: usize,
        population: usize,
        chances: Option<&Array>,
        may_repeat: bool,
        generator: &mut Generator,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        if count > population && (population == 0 || !may_repeat) {
            return Err(Error::Value(format!("cannot choose {count} of {population} entries")));
        }
        let Some(chances) = chances else {
            return match may_repeat {
                true => self.positions_below(count, population, generator),
                false => self.distinct_positions(count, population, generator),
            };
        };
        let chances = self.checked_chances(chances, population)?;
        if may_repeat {
            let shares = self.eval((&chances * CERTAINTY).cast(DType::Int64))?;
            let ends = self.cumulative_sum(&shares, 0, ScanOptions::default())?;
            let total = self.item::<i64>(&ends.narrow(0, population - 1..population)?)?;
            let points = self.positions_below(count, total as usize, generator)?;
            return self.searchsorted(&ends, &points, Side::Right);
        }
        let possible =
            self.item::<i64>(&self.count_nonzero(&chances, ReduceOptions::default())?)?;
        if count > possible as usize {
            return Err(Error::Value(format!(
                "cannot choose {count}: only {possible} have a chance"
            )));
        }
        // Each entry waits for an exponential time at its own rate, and the earliest are chosen.
        let standard = [Input::Number(0.into()), Input::Number(1.into())];
        let noise =
            self.sample(&[population], generator, Law::Gumbel, &standard, chances.dtype())?;
        let earliness = self.eval(chances.expr().unary(Op::Log) + &noise)?;
        self.copy(&self.argsort(&earliness, 0, Direction::Descending)?.narrow(0, 0..count)?)
    }

    /// A copy of `chances` in the default float, if they are those of `population` entries.
    fn checked_chances(&self, chances: &Array, population: usize) -> Result<Array> {
        if chances.shape() != [population] {
            let shape = show(chances.shape());
            return Err(Error::Shape(format!(
                "{population} entries cannot have chances of shape {shape}"
            )));
        }
        self.check_parameter("each chance", Input::Array(chances), CHANCE)?;
        let copy = self.eval(chances.expr().cast(self.default_float()))?;
        let total = self.download_reals(&self.sum(&copy)?)?[0];
        match (total - 1.0).abs() <= self.slack_of(chances.dtype()) {
            true => Ok(copy),
            false => Err(Error::Value(format!("the chances add up to {total}, and not to 1"))),
        }
    }

    /// How far from one a sum of chances of this type may be.
    pub(super) fn slack_of(&self, dtype: DType) -> f64 {
        match self.inexact(dtype) {
            DType::Float16 => 1.0 / 32.0,
            DType::Float32 => f64::from(f32::EPSILON).sqrt(),
            _ => f64::EPSILON.sqrt(),
        }
    }

    fn distinct_positions(
        &self,
        count: usize,
        end: usize,
        generator: &mut Generator,
    ) -> Result<Array> {
        let draws = count.saturating_mul(2).saturating_add(16);
        if draws.saturating_mul(2) > end {
            return self.copy(&self.permutation(end, generator)?.narrow(0, 0..count)?);
        }
        // The first that differ among a few more, so that the cost does not grow with `end`.
        loop {
            let drawn = self.positions_below(draws, end, generator)?;
            let firsts = self.unique_all(&drawn)?.indices;
            if firsts.len() >= count {
                let earliest = self.sort(&firsts, 0, Direction::Ascending)?.narrow(0, 0..count)?;
                return self.take_clamped(&drawn, 0, earliest.expr());
            }
        }
    }

    fn positions_below(
        &self,
        count: usize,
        end: usize,
        generator: &mut Generator,
    ) -> Result<Array> {
        let bounds = [0, end as i128].map(|bound| Input::Number(Scalar::Int(bound)));
        self.sample_integers(&[count], generator, bounds, false, DType::Int64)
    }

    /// Keys of 64 bits, among which ties are too rare to favour an order.
    fn random_keys(&self, shape: &[usize], generator: &mut Generator) -> Result<Array> {
        let bounds = [i64::MIN, i64::MAX].map(|bound| Input::Number(bound.into()));
        self.sample_integers(shape, generator, bounds, true, DType::Int64)
    }
}
