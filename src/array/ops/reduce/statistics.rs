//! Means, variances and counts, and reductions that start from a given value.

use crate::array::{
    Array, DType, Error, Executor, Expr, Input, Kind, Op, ReduceOptions, Reduction, Result, Scalar,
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
fn count_per_total(input: &Expr<'_>, totals: &Array) -> Result<usize> {
    Ok(input.shape()?.iter().product::<usize>() / totals.len().max(1))
}

impl Executor<'_> {
    /// The arithmetic mean. By default, integers and bools are summed in
    /// [`default_float`](Self::default_float).
    #[track_caller]
    pub fn mean<'e>(&self, input: impl Into<Expr<'e>>, options: ReduceOptions) -> Result<Array> {
        let input: Expr = input.into();
        let is_exact = input.dtype().kind() < Kind::Float;
        let dtype = options.dtype.or(is_exact.then(|| self.default_float()));
        let totals =
            self.reduce(Reduction::Sum, input.clone(), ReduceOptions { dtype, ..options })?;
        self.divide(&totals, Scalar::Int(count_per_total(&input, &totals)? as i128))
    }

    /// The variance, from the squared distances to the mean. That of complex numbers is real.
    #[track_caller]
    pub fn var<'e>(&self, input: impl Into<Expr<'e>>, options: VarianceOptions) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let VarianceOptions { axes, keep_dims, correction, nan_if_undefined } = options;
        let input: Expr = input.into();
        let totals = self.on_one_state_of(&input, |input| {
            let centre =
                self.mean(input.clone(), ReduceOptions { axes, keep_dims: true, dtype: None })?;
            // Rebuilding the expression lets it borrow an array that lives less long.
            let deviation = input.with_arrays(input.arrays().iter().copied()) - &centre;
            let square = match deviation.dtype().kind() {
                Kind::Complex => (deviation.clone().unary(Op::Conj) * deviation).unary(Op::Real),
                _ => deviation.unary(Op::Square),
            };
            self.reduce(Reduction::Sum, square, ReduceOptions { axes, keep_dims, dtype: None })
        })?;
        let divisor = match count_per_total(&input, &totals)? as f64 - correction {
            ..=0.0 if nan_if_undefined => f64::NAN,
            ..=0.0 => 0.0,
            divisor => divisor,
        };
        self.divide(&totals, divisor.into())
    }

    /// The standard deviation: the square root of [`var`](Self::var).
    #[track_caller]
    pub fn std<'e>(&self, input: impl Into<Expr<'e>>, options: VarianceOptions) -> Result<Array> {
        self.apply(Op::Sqrt, &[Input::Array(&self.var(input, options)?)])
    }

    /// How many elements are not zero, by default in `Int64`.
    #[track_caller]
    pub fn count_nonzero<'e>(
        &self,
        input: impl Into<Expr<'e>>,
        options: ReduceOptions,
    ) -> Result<Array> {
        self.reduce(Reduction::Sum, input.into().cast(DType::Bool), options)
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
        let merge = match reduction {
            Reduction::Sum => Op::Add,
            Reduction::Prod => Op::Multiply,
            Reduction::Min => Op::Minimum,
            Reduction::Max => Op::Maximum,
            Reduction::Any => Op::LogicalOr,
            Reduction::All => Op::LogicalAnd,
            Reduction::ArgMin | Reduction::ArgMax => {
                let name = reduction.name();
                return Err(Error::Value(format!("{name} takes no initial value")));
            }
        };
        if matches!(reduction, Reduction::Min | Reduction::Max) && input.shape()?.contains(&0) {
            // Only a sum of nothing exists, and it has the right shape.
            let dtype = options.dtype.or(Some(input.dtype()));
            let result = self.reduce(Reduction::Sum, input, ReduceOptions { dtype, ..options })?;
            return self.assign(&result, initial).map(|()| result);
        }
        let result = self.reduce(reduction, input, options)?;
        let initial = Expr::from(initial).cast(result.dtype());
        self.assign(&result, result.expr().binary(merge, initial))?;
        Ok(result)
    }

    #[track_caller]
    fn divide(&self, totals: &Array, divisor: Scalar) -> Result<Array> {
        self.apply(Op::Divide, &[Input::Array(totals), Input::Number(divisor)])
    }

    /// [`on_one_state`](Self::on_one_state) for all the arrays of an expression.
    fn on_one_state_of<T>(&self, input: &Expr, work: impl Fn(&Expr) -> Result<T>) -> Result<T> {
        crate::driver::refuse_if_forked()?;
        let writes = || input.arrays().iter().map(|array| array.memory().write_count());
        let before: smallvec::SmallVec<[_; 4]> = writes().collect();
        let result = work(input);
        if writes().eq(before) { result } else { work(&self.eval(input.clone())?.expr()) }
    }
}
