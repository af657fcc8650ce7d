//! Laws of vectors, whose entries lie along a new last axis.
//!
//! Counts are shared out between two halves of the categories, then between the halves of those,
//! and so on. So many categories take few steps.

use super::Generator;
use super::law::{CHANCE, COUNT, Domain, FROM_ZERO, Law};
use crate::array::{
    Array, DType, Error, Executor, Index, Input, Op, PadMode, ReduceOptions, Reduction, Result,
    Shape,
};
use crate::census::PinnedCaller;

const ALONG_LAST: ReduceOptions = ReduceOptions { axes: Some(&[-1]), keep_dims: true, dtype: None };

/// The number of categories, which lie along the last axis of `name`.
fn categories(name: &str, array: &Array) -> Result<usize> {
    let count = array.shape().last().copied().filter(|&count| count > 0);
    count.ok_or_else(|| Error::Shape(format!("{name} needs a last axis with at least one entry")))
}

fn with_last(shape: &[usize], extent: usize) -> Shape {
    shape.iter().copied().chain([extent]).collect()
}

/// The even and the odd entries of the last axis.
fn pairs(array: &Array) -> Result<[Array; 2]> {
    let from = |start| array.index(&[Index::Ellipsis, Index::Slice { start, stop: None, step: 2 }]);
    Ok([from(None)?, from(Some(1))?])
}

impl Executor<'_> {
    /// For each position of `shape`, shares that add up to one, from the Dirichlet distribution.
    #[track_caller]
    pub fn dirichlet(
        &self,
        shape: &[usize],
        generator: &mut Generator,
        alpha: &Array,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (shape, alpha) = (with_last(shape, categories("alpha", alpha)?), Input::Array(alpha));
        self.check_parameter("alpha", alpha, FROM_ZERO)?;
        let logs = self.sample_unchecked(
            &shape,
            generator,
            Law::LogGamma,
            &[alpha],
            self.default_float(),
        )?;
        let greatest = self.reduce(Reduction::Max, &logs, ALONG_LAST)?;
        let gammas = self.eval((&logs - &greatest).unary(Op::Exp))?;
        self.eval(&gammas / &self.reduce(Reduction::Sum, &gammas, ALONG_LAST)?)
    }

    /// For each position of `shape`, how many of `trials` fall in each category. The last has
    /// whatever chance the others leave.
    #[track_caller]
    pub fn multinomial(
        &self,
        shape: &[usize],
        generator: &mut Generator,
        trials: Input,
        chances: &Array,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (count, real) = (categories("pvals", chances)?, self.default_float());
        self.check_parameter("n", trials, COUNT)?;
        self.check_parameter("pvals", Input::Array(chances), CHANCE)?;
        let (weights, axis) = (self.eval(chances.expr().cast(real))?, chances.rank() - 1);
        let others =
            self.reduce(Reduction::Sum, &weights.narrow(axis, 0..count - 1)?, ALONG_LAST)?;
        let slack = self.slack_of(chances.dtype());
        let is_too_much = others.expr().binary(Op::Greater, 1.0 + slack);
        self.refuse_any(is_too_much, "pvals add up to more than 1")?;
        // What rounding leaves over is no chance: a last category that has none must stay empty.
        let last = weights.narrow(axis, count - 1..count)?;
        let adds_up = (&others + &last - 1).unary(Op::Abs).binary(Op::LessEqual, slack);
        self.assign(&last, adds_up.select(&last, (1 - &others).binary(Op::Maximum, 0)))?;
        self.share_out(shape, trials, &weights, |counts, [left, right]| {
            let share = right.expr().binary(Op::Equal, 0).select(1, left / (left + right));
            let share = self.eval(share.binary(Op::Minimum, 1))?;
            let parameters = [counts, &share].map(Input::Array);
            self.sample_unchecked(counts.shape(), generator, Law::Binomial, &parameters, real)
        })
    }

    /// For each position of `shape`, how many of each colour are among `taken` items that are drawn
    /// from an urn, which has `colours[k]` of colour `k`, and are not put back.
    #[track_caller]
    pub fn multivariate_hypergeometric(
        &self,
        shape: &[usize],
        generator: &mut Generator,
        colours: &Array,
        taken: u64,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        categories("colors", colours)?;
        self.check_parameter("colors", Input::Array(colours), COUNT)?;
        let (colours, real) = (self.eval(colours.expr().cast(DType::Int64))?, self.default_float());
        let roughly = self.reduce(Reduction::Sum, colours.expr().cast(real), ALONG_LAST)?;
        self.check_parameter(
            "the sum of colors",
            Input::Array(&roughly),
            Domain { is_whole: false, ..COUNT },
        )?;
        let all = self.reduce(Reduction::Sum, &colours, ALONG_LAST)?;
        self.refuse_any(all.expr().binary(Op::Less, taken), "the sample is larger than the urn")?;
        self.share_out(shape, Input::Number(taken.into()), &colours, |counts, [left, right]| {
            let parameters = [left, right, counts].map(Input::Array);
            self.sample_unchecked(counts.shape(), generator, Law::Hypergeometric, &parameters, real)
        })
    }

    /// Shares `total` among the categories of `weights`. From some counts and the weights of their
    /// two halves, `split` draws the counts of the first halves.
    fn share_out(
        &self,
        shape: &[usize],
        total: Input,
        weights: &Array,
        mut split: impl FnMut(&Array, [&Array; 2]) -> Result<Array>,
    ) -> Result<Array> {
        let (axis, count) = (weights.rank() - 1, categories("weights", weights)?);
        weights.layout().broadcast_strides(&with_last(shape, count))?;
        let mut widths = vec![[0, 0]; weights.rank()];
        widths[axis][1] = count.next_power_of_two() - count;
        let zeros = vec![[Input::Number(0.into()); 2]; weights.rank()];
        let (mut level, mut levels) =
            (self.pad(weights, &widths, PadMode::Constant(&zeros))?, Vec::new());
        while level.shape()[axis] > 1 {
            let halves = pairs(&level)?;
            level = self.eval(&halves[0] + &halves[1])?;
            levels.push(halves);
        }
        let counts = self.output(shape, DType::Int64)?;
        self.assign(&counts, total.expr())?;
        let mut counts = counts.insert_axis(shape.len())?;
        for [left, right] in levels.iter().rev() {
            let firsts = split(&counts, [left, right])?;
            let seconds = self.eval(&counts - &firsts)?;
            let finer = with_last(shape, 2 * counts.shape()[shape.len()]);
            counts = self.stack(&[&firsts, &seconds], -1)?.reshape(&finer)?;
        }
        self.contiguous(&counts.narrow(shape.len(), 0..count)?)
    }
}
