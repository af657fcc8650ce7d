//! The table of the laws that [`Executor::sample`](crate::array::Executor::sample) draws from.

use crate::array::{Error, Result};

/// Laws that share a kernel. `laws.cl` knows each by its position here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Family {
    /// A formula of a few uniform numbers.
    Direct,
    /// Real numbers that take a loop of rejections.
    Rejecting,
    /// The same, after a Poisson count.
    Noncentral,
    /// Integers.
    Counting,
}

/// The values that a parameter can have.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Domain {
    /// Each bound, and whether it is left out.
    pub low: (f64, bool),
    pub high: (f64, bool),
    /// Whether the kernel takes it as an integer.
    pub is_whole: bool,
    pub text: &'static str,
}

const fn between(low: (f64, bool), high: (f64, bool), text: &'static str) -> Domain {
    Domain { low, high, is_whole: false, text }
}

/// The greatest mean of a count, which leaves its spread room in 63 bits.
pub(super) const GREATEST_MEAN: f64 = 9e18;
const NO_END: (f64, bool) = (f64::INFINITY, false);
/// This one lets NaN pass too.
pub(super) const ANY: Domain = between((f64::NEG_INFINITY, false), NO_END, "real");
pub(super) const FROM_ZERO: Domain = between((0.0, false), NO_END, "at least 0");
const ABOVE_ZERO: Domain = between((0.0, true), NO_END, "above 0");
const ABOVE_ONE: Domain = between((1.0, true), NO_END, "above 1");
pub(super) const CHANCE: Domain = between((0.0, false), (1.0, false), "from 0 to 1");
const POSSIBLE: Domain = between((0.0, true), (1.0, false), "above 0 and at most 1");
const UNCERTAIN: Domain = between((0.0, false), (1.0, true), "at least 0 and below 1");
const MEAN: Domain = between((0.0, false), (GREATEST_MEAN, false), "from 0 to 9e18");
pub(super) const COUNT: Domain =
    Domain { is_whole: true, ..between((0.0, false), (4e18, false), "from 0 to 4e18") };

impl Domain {
    pub fn holds(self, value: f64) -> bool {
        let ((low, is_above), (high, is_below)) = (self.low, self.high);
        let is_left_out = (is_above && value == low) || (is_below && value == high);
        self == ANY || ((low..=high).contains(&value) && !is_left_out)
    }
}

macro_rules! laws {
    ($($(#[$doc:meta])* $law:ident $name:literal $family:ident ($($parameter:ident: $domain:expr),*);)*) => {
        /// A law of chance. The names and the parameters are those of NumPy's `Generator`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Law {
            $(#[doc = concat!("`", $name, "(", stringify!($($parameter),*), ")`.")] $(#[$doc])* $law,)*
        }

        impl Law {
            /// Every law.
            pub const ALL: &[Law] = &[$(Law::$law),*];

            /// The name in snake case.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            pub(super) fn family(self) -> Family {
                [$(Family::$family),*][self as usize]
            }

            pub(super) fn parameters(self) -> &'static [(&'static str, Domain)] {
                match self {
                    $(Law::$law => &[$((stringify!($parameter), $domain)),*],)*
                }
            }
        }
    };
}

laws! {
    Uniform "uniform" Direct (low: ANY, high: ANY);
    Normal "normal" Direct (loc: ANY, scale: FROM_ZERO);
    LogNormal "lognormal" Direct (mean: ANY, sigma: FROM_ZERO);
    Exponential "exponential" Direct (scale: FROM_ZERO);
    Laplace "laplace" Direct (loc: ANY, scale: FROM_ZERO);
    Logistic "logistic" Direct (loc: ANY, scale: FROM_ZERO);
    Gumbel "gumbel" Direct (loc: ANY, scale: FROM_ZERO);
    Pareto "pareto" Direct (a: ABOVE_ZERO);
    Weibull "weibull" Direct (a: FROM_ZERO);
    Power "power" Direct (a: ABOVE_ZERO);
    Rayleigh "rayleigh" Direct (scale: FROM_ZERO);
    Triangular "triangular" Direct (left: ANY, mode: ANY, right: ANY);
    Cauchy "standard_cauchy" Direct ();
    Wald "wald" Direct (mean: ABOVE_ZERO, scale: ABOVE_ZERO);
    VonMises "vonmises" Rejecting (mu: ANY, kappa: FROM_ZERO);
    Gamma "gamma" Rejecting (shape: FROM_ZERO, scale: FROM_ZERO);
    /// The logarithm of a standard gamma number, which a small shape does not round to zero.
    LogGamma "log_gamma" Rejecting (shape: FROM_ZERO);
    Beta "beta" Rejecting (a: ABOVE_ZERO, b: ABOVE_ZERO);
    ChiSquare "chisquare" Rejecting (df: ABOVE_ZERO);
    F "f" Rejecting (dfnum: ABOVE_ZERO, dfden: ABOVE_ZERO);
    StudentT "standard_t" Rejecting (df: ABOVE_ZERO);
    NoncentralChiSquare "noncentral_chisquare" Noncentral (df: ABOVE_ZERO, nonc: MEAN);
    NoncentralF "noncentral_f" Noncentral (dfnum: ABOVE_ZERO, dfden: ABOVE_ZERO, nonc: MEAN);
    Poisson "poisson" Counting (lam: MEAN);
    Binomial "binomial" Counting (n: COUNT, p: CHANCE);
    NegativeBinomial "negative_binomial" Counting (n: ABOVE_ZERO, p: POSSIBLE);
    Hypergeometric "hypergeometric" Counting (ngood: COUNT, nbad: COUNT, nsample: COUNT);
    Geometric "geometric" Counting (p: POSSIBLE);
    Zipf "zipf" Counting (a: ABOVE_ONE);
    LogSeries "logseries" Counting (p: UNCERTAIN);
}

impl Law {
    /// The law that [`name`](Self::name) calls `name`.
    pub fn named(name: &str) -> Result<Law> {
        let found = Law::ALL.iter().copied().find(|law| law.name() == name);
        found.ok_or_else(|| Error::Value(format!("no law of chance is named {name:?}")))
    }

    /// Whether its numbers are integers.
    pub fn is_discrete(self) -> bool {
        self.family() == Family::Counting
    }
}
