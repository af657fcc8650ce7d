//! Means, variances and counts, and reductions that start from a given value.

use super::Request;
use crate::array::{
    Array, DType, Executor, Expr, Input, Kind, LazyArray, LazyExecutor, LazyExpr, Op,
    ReduceOptions, Reduction, Result, Scalar,
};
use crate::census::PinnedCaller;

/// Which axes a variance removes, and what it divides by.
#[derive(Clone, Copy, Debug, Default)]
pub struct VarianceOptions<'a> {
    /// The axes to reduce, or all of them. Negative ones count from the end.
    pub axes: Option<&'a [isize]>,
    /// Whether reduced axes remain, with extent one.
    pub keep_dims: bool,
    /// What is taken from the number of elements to give the divisor: one for a sample's variance.
    pub correction: f64,
    /// Whether a divisor that is not positive gives NaN, as in the Python array API standard.
    /// Otherwise it counts as zero, as in NumPy.
    pub nan_if_undefined: bool,
}

/// How many elements of `input` went into each of `totals`.
fn count_per_total(input: &LazyExpr, totals: &LazyArray) -> Result<usize> {
    Ok(input.shape()?.iter().product::<usize>() / totals.len().max(1))
}

impl LazyExecutor<'_> {
    /// As [`Executor::mean`].
    #[track_caller]
    pub fn mean<'e>(
        &self,
        input: impl Into<LazyExpr<'e>>,
        options: ReduceOptions,
    ) -> Result<LazyArray> {
        let input: LazyExpr = input.into();
        let is_exact = input.dtype().kind() < Kind::Float;
        let dtype = options.dtype.or(is_exact.then(|| self.at_once().default_float()));
        if dtype.unwrap_or(input.dtype()) == DType::Float16 {
            let options = ReduceOptions { dtype: Some(DType::Float32), ..options };
            return self.eval(self.mean(input, options)?.expr().cast(DType::Float16));
        }
        let totals =
            self.reduce(Reduction::Sum, input.clone(), ReduceOptions { dtype, ..options })?;
        self.divide(&totals, Scalar::Int(count_per_total(&input, &totals)? as i128))
    }

    /// As [`Executor::var`].
    #[track_caller]
    pub fn var<'e>(
        &self,
        input: impl Into<LazyExpr<'e>>,
        options: VarianceOptions,
    ) -> Result<LazyArray> {
        self.spread(input.into(), options, false)
    }

    /// As [`Executor::std`].
    #[track_caller]
    pub fn std<'e>(
        &self,
        input: impl Into<LazyExpr<'e>>,
        options: VarianceOptions,
    ) -> Result<LazyArray> {
        self.spread(input.into(), options, true)
    }

    /// The variance, or its `root`.
    #[track_caller]
    fn spread(&self, input: LazyExpr, options: VarianceOptions, root: bool) -> Result<LazyArray> {
        let _caller = PinnedCaller::new();
        let VarianceOptions { axes, keep_dims, correction, nan_if_undefined } = options;
        if input.dtype() == DType::Float16 {
            // The variance may be too large for a half where its root is not.
            let wide = self.spread(input.cast(DType::Float32), options, root)?;
            return self.eval(wide.expr().cast(DType::Float16));
        }
        let totals =
            self.squared_deviations(&input, ReduceOptions { axes, keep_dims, dtype: None })?;
        let divisor = match count_per_total(&input, &totals)? as f64 - correction {
            ..=0.0 if nan_if_undefined => f64::NAN,
            ..=0.0 => 0.0,
            divisor => divisor,
        };
        match root {
            true => self.eval(totals.expr().binary(Op::Divide, divisor).unary(Op::Sqrt)),
            false => self.divide(&totals, divisor.into()),
        }
    }

    /// A GPU takes one pass over real numbers. On a CPU its divisions would cost more than a second pass.
    #[track_caller]
    fn squared_deviations(&self, input: &LazyExpr, options: ReduceOptions) -> Result<LazyArray> {
        let on = self.at_once();
        if !on.is_cpu() && input.dtype().kind() <= Kind::Float && !input.shape()?.contains(&0) {
            let options = ReduceOptions { dtype: Some(on.inexact(input.dtype())), ..options };
            return self.reduce(Reduction::SquaredDeviations, input.clone(), options);
        }
        self.on_one_state(input, |input| {
            let centre = self.mean(input.clone(), ReduceOptions { keep_dims: true, ..options })?;
            // Rebuilding the expression lets it borrow an array that lives less long.
            let deviation = input.with_arrays(input.arrays().iter().copied()) - &centre;
            let square = match deviation.dtype().kind() {
                Kind::Complex => (deviation.clone().unary(Op::Conj) * deviation).unary(Op::Real),
                _ => deviation.unary(Op::Square),
            };
            self.reduce(Reduction::Sum, square, options)
        })
    }

    /// As [`Executor::count_nonzero`].
    #[track_caller]
    pub fn count_nonzero<'e>(
        &self,
        input: impl Into<LazyExpr<'e>>,
        options: ReduceOptions,
    ) -> Result<LazyArray> {
        self.reduce(Reduction::Sum, input.into().cast(DType::Bool), options)
    }

    #[track_caller]
    fn divide(&self, totals: &LazyArray, divisor: Scalar) -> Result<LazyArray> {
        self.apply(Op::Divide, &[Input::Array(totals), Input::Number(divisor)])
    }

    /// [`Executor::on_one_state`] for a lazy array.
    pub(super) fn on_one_array_state<T>(
        &self,
        array: &LazyArray,
        work: impl Fn(&LazyArray) -> Result<T>,
    ) -> Result<T> {
        self.on_one_state(&array.expr(), |expr| work(expr.arrays()[0]))
    }

    /// [`Executor::on_one_state`] for all the arrays of an expression.
    fn on_one_state<T>(
        &self,
        input: &LazyExpr,
        work: impl Fn(&LazyExpr) -> Result<T>,
    ) -> Result<T> {
        crate::driver::refuse_if_forked()?;
        let versions = || input.arrays().iter().map(|array| array.memory().version());
        let before: smallvec::SmallVec<[_; 4]> = versions().collect();
        let result = work(input);
        if versions().eq(before) { result } else { work(&self.eval(input.clone())?.expr()) }
    }
}

impl Executor<'_> {
    /// The arithmetic mean. By default, integers and bools are summed in
    /// [`default_float`](Self::default_float).
    #[track_caller]
    pub fn mean<'e>(&self, input: impl Into<Expr<'e>>, options: ReduceOptions) -> Result<Array> {
        self.through_lazy([input.into()], |on, [input]| on.mean(input, options))
    }

    /// The variance, from the squared distances to the mean. That of complex numbers is real.
    #[track_caller]
    pub fn var<'e>(&self, input: impl Into<Expr<'e>>, options: VarianceOptions) -> Result<Array> {
        self.through_lazy([input.into()], |on, [input]| on.var(input, options))
    }

    /// The standard deviation: the square root of [`var`](Self::var).
    #[track_caller]
    pub fn std<'e>(&self, input: impl Into<Expr<'e>>, options: VarianceOptions) -> Result<Array> {
        self.through_lazy([input.into()], |on, [input]| on.std(input, options))
    }

    /// How many elements are not zero, by default in `Int64`.
    #[track_caller]
    pub fn count_nonzero<'e>(
        &self,
        input: impl Into<Expr<'e>>,
        options: ReduceOptions,
    ) -> Result<Array> {
        self.through_lazy([input.into()], |on, [input]| on.count_nonzero(input, options))
    }

    /// Like [`reduce`](Self::reduce), as if `initial` were one more element of each result. So the
    /// least or greatest of no elements is `initial`. Positions cannot be found in this way.
    #[track_caller]
    pub fn reduce_from<'e>(
        &self,
        initial: impl Into<Scalar>,
        reduction: Reduction,
        input: impl Into<Expr<'e>>,
        options: ReduceOptions,
    ) -> Result<Array> {
        let (initial, input): (Scalar, Expr) = (initial.into(), input.into());
        let merge = reduction.merging_op()?;
        if reduction.picks_element() && input.shape()?.contains(&0) {
            // Only a sum of nothing exists, and it has the right shape.
            let dtype = options.dtype.or(Some(input.dtype()));
            let result = self.reduce(Reduction::Sum, input, ReduceOptions { dtype, ..options })?;
            return self.assign(&result, initial).map(|()| result);
        }
        if reduction == Reduction::Prod && options.dtype.unwrap_or(input.dtype()).is_inexact() {
            let request = Request::new(reduction, &input, options)?;
            let factors = [input.cast(request.dtype)];
            return self
                .through_lazy(factors, |on, [it]| on.product_from(initial, it, &request, options));
        }
        let result = self.reduce(reduction, input, options)?;
        let initial = Expr::from(initial).cast(result.dtype());
        self.assign(&result, result.expr().binary(merge, initial))?;
        Ok(result)
    }
}
