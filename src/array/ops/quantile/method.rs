//! Where a quantile lies among sorted values.

use crate::array::{Error, Result};

/// How a quantile is estimated. The first nine are those of Hyndman and Fan, "Sample Quantiles in
/// Statistical Packages" (1996), in their order. The others round the position of `Linear`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are NumPy's")]
pub enum QuantileMethod {
    InvertedCdf,
    AveragedInvertedCdf,
    ClosestObservation,
    InterpolatedInvertedCdf,
    Hazen,
    Weibull,
    #[default]
    Linear,
    MedianUnbiased,
    NormalUnbiased,
    Lower,
    Higher,
    Midpoint,
    Nearest,
}

use QuantileMethod::*;

const NAMES: [(QuantileMethod, &str); 13] = [
    (InvertedCdf, "inverted_cdf"),
    (AveragedInvertedCdf, "averaged_inverted_cdf"),
    (ClosestObservation, "closest_observation"),
    (InterpolatedInvertedCdf, "interpolated_inverted_cdf"),
    (Hazen, "hazen"),
    (Weibull, "weibull"),
    (Linear, "linear"),
    (MedianUnbiased, "median_unbiased"),
    (NormalUnbiased, "normal_unbiased"),
    (Lower, "lower"),
    (Higher, "higher"),
    (Midpoint, "midpoint"),
    (Nearest, "nearest"),
];

impl QuantileMethod {
    /// The method that NumPy calls `name`.
    pub fn named(name: &str) -> Result<Self> {
        NAMES.iter().find(|(_, known)| *known == name).map(|entry| entry.0).ok_or_else(|| {
            let names = NAMES.map(|entry| entry.1).join(", ");
            Error::Value(format!("the method {name:?} is not one of {names}"))
        })
    }

    /// Whether the result is always one of the values, and so has their type.
    pub fn picks_element(self) -> bool {
        matches!(self, InvertedCdf | ClosestObservation | Lower | Higher | Nearest)
    }

    /// The position of the quantile `q` among `count` values, from zero. It may lie between two.
    pub(super) fn position(self, q: f64, count: usize) -> f64 {
        let n = count as f64;
        let (stepped, spread) = (n * q - 1.0, (n - 1.0) * q);
        let plotted = |alpha: f64, beta: f64| n * q + (alpha + q * (1.0 - alpha - beta)) - 1.0;
        let position = match self {
            InvertedCdf => stepped.ceil(),
            AveragedInvertedCdf if stepped.fract() == 0.0 => stepped + 0.5,
            AveragedInvertedCdf => stepped.ceil(),
            // A tie goes to the even rank, and ranks count from one.
            ClosestObservation => (n * q).round_ties_even() - 1.0,
            InterpolatedInvertedCdf => plotted(0.0, 1.0),
            Hazen => plotted(0.5, 0.5),
            Weibull => plotted(0.0, 0.0),
            Linear => spread,
            MedianUnbiased => plotted(1.0 / 3.0, 1.0 / 3.0),
            NormalUnbiased => plotted(0.375, 0.375),
            Lower => spread.floor(),
            Higher => spread.ceil(),
            Midpoint => (spread.floor() + spread.ceil()) / 2.0,
            Nearest => spread.round_ties_even(),
        };
        position.min(n - 1.0).max(0.0)
    }
}
