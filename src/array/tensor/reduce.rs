//! Totals and statistics. A total over all axes is a tensor with no axes, so that nothing waits for
//! it: [`item`](Tensor::item) does.

use std::borrow::Borrow;

use super::results::{operations, optional, with_all};
use super::{Float, Inexact, Integer, Number, Tensor};
use crate::array::{
    Bins, CovarianceOptions, Element, HistogramOptions, Op, QuantileMethod, QuantileOptions,
    ReduceOptions, Reduction, Result, ScanOptions, Side, VarianceOptions,
};

const ALL: ReduceOptions = ReduceOptions { axes: None, keep_dims: false, dtype: None };

macro_rules! reductions {
    ($($family:ident: $($name:ident $along:ident $reduction:ident -> $result:ty),*;)*) => {
        operations! {$(impl<T: $family> {$(
            #[doc = concat!("[`Reduction::", stringify!($reduction), "`] over all axes.")]
            fn $name() -> Tensor<$result>
                = lazily(|on, x| on.reduce(Reduction::$reduction, x, ALL));
            #[doc = concat!("[`Reduction::", stringify!($reduction), "`] over one axis.")]
            fn $along(axis: isize) -> Tensor<$result> = lazily(|on, x| {
                on.reduce(Reduction::$reduction, x, ReduceOptions::along(&[axis]))
            });
        )*})*}
    };
}

reductions! {
    Number: sum sum_axis Sum -> T::Total, product product_axis Prod -> T::Total;
    Element: min min_axis Min -> T, max max_axis Max -> T,
        argmin argmin_axis ArgMin -> i64, argmax argmax_axis ArgMax -> i64,
        any any_axis Any -> bool, all all_axis All -> bool;
}

fn variance(axes: Option<&[isize]>, correction: f64) -> VarianceOptions<'_> {
    VarianceOptions { axes, correction, ..Default::default() }
}

fn quantile(axes: Option<&[isize]>) -> QuantileOptions<'_> {
    QuantileOptions { axes, ..Default::default() }
}

impl<T: Element> Tensor<T> {
    /// Any reduction over any axes, which may be kept. `U` must be able to hold its results.
    #[track_caller]
    pub fn reduce<U: Element>(
        &self,
        reduction: Reduction,
        options: ReduceOptions,
    ) -> Result<Tensor<U>> {
        self.lazily(|on, x| on.reduce(reduction, x, options))
    }

    /// The same over the elements that are not NaN.
    #[track_caller]
    pub fn nan_reduce<U: Element>(
        &self,
        reduction: Reduction,
        options: ReduceOptions,
    ) -> Result<Tensor<U>> {
        self.lazily(|on, x| on.nan_reduce(reduction, x, None, None, options))
    }
}

operations! {
    impl<T: Element> {
        /// How many elements are true, or not zero.
        fn count_nonzero() -> Tensor<i64> = lazily(|on, x| on.count_nonzero(x, ALL));
        /// The same along one axis.
        fn count_nonzero_axis(axis: isize) -> Tensor<i64>
            = lazily(|on, x| on.count_nonzero(x, ReduceOptions::along(&[axis])));
        /// The elements along `axis` merged by `op` from left to right.
        fn fold_axis(op: Op, axis: isize) -> Self = at_once(|on, x| on.fold(op, x, axis));
        /// Every running total of a [`fold_axis`](Self::fold_axis).
        fn accumulate_axis(op: Op, axis: isize) -> Self
            = at_once(|on, x| on.accumulate(op, x, axis));
    }
    impl<T: Number> {
        /// The running sums along `axis`.
        fn cumsum(axis: isize) -> Tensor<T::Total>
            = at_once(|on, x| on.cumulative_sum(x, axis, ScanOptions::default()));
        /// The running products along `axis`.
        fn cumprod(axis: isize) -> Tensor<T::Total>
            = at_once(|on, x| on.cumulative_prod(x, axis, ScanOptions::default()));
        /// How many elements lie in each bin between the rising `edges`. A bin holds its lower
        /// edge, and the last its upper edge too.
        fn histogram(edges: impl Borrow<Self>) -> Tensor<i64> = at_once(|on, x| {
            let edges = edges.borrow().computed()?;
            on.check_bin_edges(&edges)?;
            on.histogram(&[x], &[&edges], HistogramOptions::default())
        });
        /// The number of the bin between `edges` that each element is in, with zero before the
        /// first.
        fn digitize(edges: impl Borrow<Self>, closed: Side) -> Tensor<i64>
            = at_once(|on, x| on.digitize(x, &edges.borrow().computed()?, closed));
    }
    impl<T: Integer> {
        /// How often each integer from zero up occurs, in at least `least_len` entries.
        fn bincount(least_len: usize) -> Tensor<i64>
            = at_once(|on, x| on.bincount(x, None, least_len));
    }
    impl<T: Inexact> {
        /// The mean of all elements.
        fn mean() -> Self = lazily(|on, x| on.mean(x, ALL));
        /// The means along one axis, which goes.
        fn mean_axis(axis: isize) -> Self
            = lazily(|on, x| on.mean(x, ReduceOptions::along(&[axis])));
        /// The variance of all elements. `ddof` is taken from their number to give the divisor.
        fn var(ddof: f64) -> Tensor<T::Real> = lazily(|on, x| on.var(x, variance(None, ddof)));
        /// The variances along one axis.
        fn var_axis(axis: isize, ddof: f64) -> Tensor<T::Real>
            = lazily(|on, x| on.var(x, variance(Some(&[axis]), ddof)));
        /// The square root of [`var`](Self::var).
        fn std(ddof: f64) -> Tensor<T::Real> = lazily(|on, x| on.std(x, variance(None, ddof)));
        /// The square roots of [`var_axis`](Self::var_axis).
        fn std_axis(axis: isize, ddof: f64) -> Tensor<T::Real>
            = lazily(|on, x| on.std(x, variance(Some(&[axis]), ddof)));
        /// The means of the elements that are not NaN.
        fn nan_mean(options: ReduceOptions) -> Self = lazily(|on, x| on.nan_mean(x, None, options));
        /// Their variances.
        fn nan_var(options: VarianceOptions) -> Tensor<T::Real>
            = lazily(|on, x| on.nan_var(x, None, None, options));
        /// Weighted means. The weights have this shape, or that of the reduced axes.
        fn average(weights: impl Borrow<Self>, options: ReduceOptions) -> Self = lazily(|on, x| {
            on.average(x, weights.borrow().lazy()?, options).map(|[mean, _]| mean)
        });
        /// The covariance of each row with each other. A column is one observation.
        fn covariance(ddof: f64) -> Self = at_once(|on, x| {
            on.covariance(x, CovarianceOptions { correction: ddof, ..Default::default() })
        });
        /// Pearson's correlation of each row with each other.
        fn correlation() -> Self = at_once(|on, x| on.correlation(x));
    }
    impl<T: Float> {
        /// The median of all elements.
        fn median() -> Self = at_once(|on, x| on.median(x, quantile(None)));
        /// The medians along one axis.
        fn median_axis(axis: isize) -> Self
            = at_once(|on, x| on.median(x, quantile(Some(&[axis]))));
        /// The quantiles at `fractions`, which are from 0 to 1, along a new first axis.
        fn quantiles(fractions: &[f64], method: QuantileMethod, options: QuantileOptions) -> Self
            = at_once(|on, x| on.quantiles(x, fractions, method, options));
        /// Quantiles in which each element counts as often as its weight says.
        fn weighted_quantiles(
            weights: impl Borrow<Self>,
            fractions: &[f64],
            options: QuantileOptions,
        ) -> Self = at_once(|on, x| {
            on.weighted_quantiles(x, &weights.borrow().computed()?, fractions, options)
        });
        /// The edges of equal bins over `range`, by default from the least element to the greatest.
        fn bin_edges(bins: Bins, range: Option<[f64; 2]>) -> Self
            = at_once(|on, x| on.bin_edges(x, bins, range, Some(T::DTYPE)));
    }
}

impl<T: Float> Tensor<T> {
    /// A [`histogram`](Self::histogram) over a grid, with coordinates and edges for each of its
    /// axes. A point adds its weight, or else one. For a `density`, the result integrates to one.
    #[track_caller]
    pub fn histogram_nd(
        coordinates: &[&Self],
        edges: &[&Self],
        weights: Option<&Self>,
        density: bool,
    ) -> Result<Self> {
        Self::create(super::create::first_of(coordinates)?, |on| {
            let weights = optional(weights)?;
            let options = HistogramOptions { weights: weights.as_ref(), density };
            let totals = with_all(edges, |edges| {
                edges.iter().try_for_each(|edges| on.check_bin_edges(edges))?;
                with_all(coordinates, |coordinates| on.histogram(coordinates, edges, options))
            });
            on.converted(&totals?, T::DTYPE)
        })
    }
}
