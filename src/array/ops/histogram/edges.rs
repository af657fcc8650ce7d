//! Choosing the edges of a histogram's bins, from a few statistics that the host waits for.

use super::MOST_BINS;
use crate::array::{
    Array, DType, Direction, Error, Executor, Kind, Op, QuantileMethod, ReduceOptions, Reduction,
    Result, Scalar, Side, VarianceOptions,
};
use crate::census::PinnedCaller;

/// How many bins of equal width [`Executor::bin_edges`] makes: a given number, or as many as one of
/// the usual rules suggests for the values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bins {
    /// This many.
    Count(usize),
    /// The finer of `Sturges` and `FreedmanDiaconis`, the latter held to twice the bins of `Sqrt`.
    Auto,
    /// From the range between the quartiles.
    FreedmanDiaconis,
    /// `Sturges`, with more bins for skewed values.
    Doane,
    /// From the standard deviation.
    Scott,
    /// The count with the least error in cross-validation.
    Stone,
    /// Twice the cube root of the number of values.
    Rice,
    /// One more than its binary logarithm.
    Sturges,
    /// Its square root.
    Sqrt,
}

impl Bins {
    /// The rule that NumPy calls `name`.
    pub fn named(name: &str) -> Result<Bins> {
        use Bins::*;
        let names = ["auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt"];
        let rules = [Auto, FreedmanDiaconis, Doane, Scott, Stone, Rice, Sturges, Sqrt];
        names.iter().position(|known| *known == name).map(|at| rules[at]).ok_or_else(|| {
            Error::Value(format!("the rule {name:?} for bins is not one of {}", names.join(", ")))
        })
    }
}

/// The outer edges, and how those between them are rounded.
#[derive(Clone, Copy)]
struct Span {
    first: f64,
    last: f64,
    /// The type of each step of the arithmetic.
    working: DType,
    dtype: DType,
}

fn round(value: f64, to: DType) -> f64 {
    // Each edge takes several of these, so the usual types come first.
    match to {
        DType::Float64 => value,
        DType::Float32 => f64::from(value as f32),
        _ => Scalar::Float(value).rounded_to(to).parts().0,
    }
}

impl Span {
    /// The width of each of `count` bins.
    fn step(self, count: usize) -> f64 {
        let Span { first, last, working, .. } = self;
        round(round(last - first, working) / round(count as f64, working), working)
    }

    /// Whether such bins are so wide that no rounding can make two edges meet, on any device.
    fn has_room_to_spare(self, count: usize) -> bool {
        let epsilon = match self.dtype {
            DType::Float64 => f64::EPSILON,
            DType::Float32 => f32::EPSILON.into(),
            _ => return false,
        };
        let reach = self.first.abs().max(self.last.abs());
        count <= MOST_BINS && reach < 1e30 && self.step(count) > 16.0 * epsilon * reach.max(1e-20)
    }

    fn edges(self, count: usize) -> Result<Vec<f64>> {
        let (Span { first, last, working, dtype }, step) = (self, self.step(count));
        let edge = |at| round(round(round(at as f64, working) * step, working) + first, working);
        let mut edges: Vec<f64> = Vec::new();
        let mut is_rising = count <= MOST_BINS && edges.try_reserve_exact(count + 1).is_ok();
        for value in (0..count).map(edge).chain([last]).map(|value| round(value, dtype)) {
            is_rising &= value.is_finite() && edges.last().is_none_or(|&before| before < value);
            if !is_rising {
                return Err(Error::Value(format!(
                    "there is no room for {count} bins of {dtype} from {first:?} to {last:?}"
                )));
            }
            edges.push(value);
        }
        Ok(edges)
    }
}

impl Executor<'_> {
    /// The edges of equal bins over `range`, by default from the least of `values` to the greatest.
    /// They have the type `dtype`, by default that of the values or else the default float.
    ///
    /// It waits for the device.
    #[track_caller]
    pub fn bin_edges(
        &self,
        values: &Array,
        bins: Bins,
        range: Option<[f64; 2]>,
        dtype: Option<DType>,
    ) -> Result<Array> {
        self.equal_bins(values, bins, range, dtype).map(|(edges, _)| edges)
    }

    /// Those edges, and whether their roundings are small beside a bin.
    #[track_caller]
    pub(super) fn equal_bins(
        &self,
        values: &Array,
        bins: Bins,
        range: Option<[f64; 2]>,
        dtype: Option<DType>,
    ) -> Result<(Array, bool)> {
        let _caller = PinnedCaller::new();
        let dtype = self.inexact(dtype.unwrap_or(values.dtype()));
        if values.dtype().kind().max(dtype.kind()) > Kind::Float {
            return Err(Error::Type(format!("bins hold real numbers, not {}", values.dtype())));
        } else if bins == Bins::Count(0) {
            return Err(Error::Value("a histogram has at least one bin".into()));
        }
        let (span, count) = self.on_one_state(values, |values| {
            let span = self.span_of(values, range, dtype)?;
            let count = match (bins, range) {
                (Bins::Count(count), _) => count,
                (rule, None) => self.suggested_count(rule, values, span)?,
                (rule, Some(_)) => {
                    let is_inside = values.expr().binary(Op::GreaterEqual, span.first)
                        & values.expr().binary(Op::LessEqual, span.last);
                    let inside = self.mask_select(values, &self.eval(is_inside)?)?;
                    self.suggested_count(rule, &inside, span)?
                }
            };
            Ok((span, count))
        })?;
        let is_worth_a_launch = count >= self.tuning().tally_least_computed_edges;
        let are_even = span.working.size() >= dtype.size() && span.has_room_to_spare(count);
        if !is_worth_a_launch || span.working != DType::Float64 || !are_even {
            return Ok((self.upload_reals(&span.edges(count)?, dtype)?, are_even));
        }
        let step = span.step(count);
        let edges = self.arange(span.first, step, count + 1, dtype)?;
        if round(count as f64 * step + span.first, dtype) != round(span.last, dtype) {
            self.assign(&edges.narrow(0, count..count + 1)?, span.last)?;
        }
        Ok((edges, true))
    }

    fn span_of(&self, values: &Array, range: Option<[f64; 2]>, dtype: DType) -> Result<Span> {
        let ([first, last], working) = match range {
            Some(range) => (range, DType::Float64),
            None if values.is_empty() => ([0.0, 1.0], DType::Float64),
            None if values.dtype().is_inexact() => (self.extremes(values)?, dtype),
            None => (self.extremes(values)?, DType::Float64),
        };
        if !(first.is_finite() && last.is_finite() && first <= last) {
            return Err(Error::Value(format!(
                "bins need a finite range that rises, not one from {first:?} to {last:?}"
            )));
        }
        let margin = if first == last { 0.5 } else { 0.0 };
        let [first, last] = [first - margin, last + margin].map(|edge| round(edge, working));
        Ok(Span { first, last, working, dtype })
    }

    /// Waits for the least and the greatest of some real values.
    pub(super) fn extremes(&self, values: &Array) -> Result<[f64; 2]> {
        let both = self.output(&[2], values.dtype())?;
        for (at, reduction) in [Reduction::Min, Reduction::Max].into_iter().enumerate() {
            let place = both.narrow(0, at..at + 1)?.reshape(&[])?;
            self.reduce_into(&place, reduction, values, ReduceOptions::default())?;
        }
        let both = self.download_reals(&both)?;
        Ok([both[0], both[1]])
    }

    fn suggested_count(&self, rule: Bins, values: &Array, span: Span) -> Result<usize> {
        if values.is_empty() {
            return Ok(1);
        }
        let [least, greatest] = self.extremes(values)?;
        let width = self.suggested_width(rule, values, greatest - least, span)?;
        let width =
            if values.dtype().is_inexact() || width == 0.0 { width } else { width.max(1.0) };
        let length = span.last - span.first;
        Ok(if width > 0.0 { ((length / width).ceil() as usize).max(1) } else { 1 })
    }

    /// `spread` is the distance from the least value to the greatest.
    fn suggested_width(&self, rule: Bins, values: &Array, spread: f64, span: Span) -> Result<f64> {
        let (n, real) = (values.len() as f64, self.inexact(values.dtype()).computed());
        let by = |rule| self.suggested_width(rule, values, spread, span);
        let number = |array: Array| Ok::<_, Error>(self.download_reals(&array)?[0]);
        let deviation = || number(self.std(values.expr().cast(real), VarianceOptions::default())?);
        Ok(match rule {
            _ if spread == 0.0 => 0.0,
            Bins::Count(count) => spread / count as f64,
            Bins::Sqrt => spread / n.sqrt(),
            Bins::Sturges => spread / (n.log2() + 1.0),
            Bins::Rice => spread / (2.0 * n.powf(1.0 / 3.0)),
            Bins::Scott => (24.0 * std::f64::consts::PI.sqrt() / n).powf(1.0 / 3.0) * deviation()?,
            Bins::FreedmanDiaconis => {
                let (fractions, method) = ([0.25, 0.75], QuantileMethod::Linear);
                let ends = self.quantiles(values, &fractions, method, Default::default())?;
                let ends = self.download_reals(&ends)?;
                2.0 * (ends[1] - ends[0]) * n.powf(-1.0 / 3.0)
            }
            Bins::Auto => {
                by(Bins::FreedmanDiaconis)?.max(by(Bins::Sqrt)? / 2.0).min(by(Bins::Sturges)?)
            }
            Bins::Doane if n <= 2.0 => 0.0,
            Bins::Doane => {
                let mean = number(self.mean(values.expr().cast(real), ReduceOptions::default())?)?;
                let score = (values.expr().cast(real) - mean) / deviation()?;
                let cubes = score.clone().unary(Op::Square) * score;
                let skew = number(self.mean(cubes, ReduceOptions::default())?)?;
                let chance_skew = (6.0 * (n - 2.0) / ((n + 1.0) * (n + 3.0))).sqrt();
                spread / (1.0 + n.log2() + (1.0 + skew.abs() / chance_skew).log2())
            }
            Bins::Stone => by(Bins::Count(self.cross_validated_count(values, span)?))?,
        })
    }

    /// All counts up to 100, or up to the root of the number of values, share one search.
    fn cross_validated_count(&self, values: &Array, span: Span) -> Result<usize> {
        let (len, counts) = (values.len() as i64, 1..=values.len().isqrt().max(100));
        let mut starts = Vec::new();
        for count in counts.clone() {
            starts.extend_from_slice(&span.edges(count)?[..count]);
        }
        let sorted = self.sort(&self.flatten(values)?, 0, Direction::Ascending)?;
        let places =
            self.searchsorted(&sorted, &self.upload_reals(&starts, span.dtype)?, Side::Left)?;
        let (mut places, n) = (self.to_vec::<i64>(&places)?.into_iter(), len as f64);
        let risk = |count: usize| {
            let bounds: Vec<i64> = places.by_ref().take(count).chain([len]).collect();
            let shares = bounds.windows(2).map(|pair| ((pair[1] - pair[0]) as f64 / n).powi(2));
            ((2.0 - (n + 1.0) * shares.sum::<f64>()) * count as f64, count)
        };
        Ok(counts.map(risk).min_by(|a, b| a.0.total_cmp(&b.0)).map_or(1, |best| best.1))
    }
}
