//! Weighted means, covariances and correlations.

use crate::array::error::show;
use crate::array::{
    Array, DType, Error, Executor, Expr, Kind, Layout, LazyArray, LazyExecutor, Op, ReduceOptions,
    Reduction, Result, Storage, resolve_axes,
};
use crate::census::PinnedCaller;

/// How [`Executor::covariance`] counts the observations.
#[derive(Clone, Copy, Debug, Default)]
pub struct CovarianceOptions<'a> {
    /// What is taken from their number to give the divisor: one for a sample's covariance.
    pub correction: f64,
    /// How often each was made, in whole numbers.
    pub frequencies: Option<&'a Array>,
    /// How much each is trusted.
    pub weights: Option<&'a Array>,
}

impl<M: Storage> Array<M> {
    /// These weights, which have the shape `shape` or the extents of its `axes`, as a view that
    /// broadcasts to it.
    pub(crate) fn as_weights_for(&self, shape: &[usize], axes: Option<&[isize]>) -> Result<Self> {
        let refusal = |what: &str| {
            let (own, shape) = (show(self.shape()), show(shape));
            format!("weights of shape {own} do not fit {what} of shape {shape}")
        };
        if self.shape() == shape {
            return Ok(self.clone());
        }
        let axes = axes.ok_or_else(|| Error::Type(refusal("all the axes")))?;
        let axes = resolve_axes(axes, shape.len())?;
        if !axes.iter().map(|&axis| &shape[axis]).eq(self.shape()) {
            return Err(Error::Shape(refusal(&format!("axes {}", show(&axes)))));
        }
        let others = (0..shape.len()).filter(|axis| !axes.contains(axis));
        self.sort_axes(&axes)?.expand_dims(&others.map(|axis| axis as isize).collect::<Vec<_>>())
    }
}

impl LazyExecutor<'_> {
    /// As [`Executor::average`].
    #[track_caller]
    pub fn average(
        &self,
        array: &LazyArray,
        weights: &LazyArray,
        options: ReduceOptions,
    ) -> Result<[LazyArray; 2]> {
        let _caller = PinnedCaller::new();
        let weights = weights.as_weights_for(array.shape(), options.axes)?;
        let values = array.expr().cast(self.at_once().inexact(array.dtype()));
        let dtype =
            options.dtype.map_or_else(|| Expr::common_type(&[values, weights.expr()]), Ok)?;
        let summed = ReduceOptions { dtype: Some(dtype.computed()), ..options };
        self.on_one_array_state(&weights, |weights| {
            let terms = array.expr().cast(dtype.computed()) * weights.expr().cast(dtype.computed());
            let total = self.reduce(Reduction::Sum, terms, summed)?;
            let weight = self.reduce(Reduction::Sum, weights, summed)?;
            let mean = self.eval((&total / &weight).cast(dtype))?;
            Ok([mean, self.eval(weight.broadcast_to(total.shape())?.expr().cast(dtype))?])
        })
    }
}

impl Executor<'_> {
    /// The weighted mean, and the sum of the weights that went into each. They have the shape of
    /// the array or of its reduced axes. Weights that add up to zero give NaN or an infinity.
    #[track_caller]
    pub fn average(
        &self,
        array: &Array,
        weights: &Array,
        options: ReduceOptions,
    ) -> Result<[Array; 2]> {
        let [mean, weight] = self.lazy().average(&array.into(), &weights.into(), options)?;
        Ok([mean.into_stored()?, weight.into_stored()?])
    }

    /// The covariance of each row of the matrix `variables` with each other. A column is one
    /// observation. Checking frequencies and weights waits for the device.
    #[track_caller]
    pub fn covariance(&self, variables: &Array, options: CovarianceOptions<'_>) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let dtype = self.inexact(variables.dtype());
        self.contiguous_as(&self.unrounded_covariance(variables, options)?, dtype)
    }

    /// Pearson's correlation of each row of the matrix `variables` with each other.
    #[track_caller]
    pub fn correlation(&self, variables: &Array) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let options = CovarianceOptions { correction: 1.0, ..Default::default() };
        let matrix = self.contiguous(&self.unrounded_covariance(variables, options)?)?;
        let (count, dtype) = (matrix.shape()[0], self.inexact(variables.dtype()));
        if count == 1 {
            // Exactly one, unless the variable is constant.
            return self.eval(matrix.expr().binary(Op::Divide, &matrix).cast(dtype));
        }
        let variances = matrix.with_layout(Layout::new(&[count], &[count as isize + 1], 0)?)?;
        let spread = self.eval(variances.expr().unary(Op::Real).unary(Op::Sqrt))?;
        let (down, result) = (spread.insert_axis(1)?, self.output(matrix.shape(), dtype)?);
        for (from, to) in matrix.parts()?.iter().zip(&result.parts()?) {
            // Rounding can carry a correlation past one.
            self.assign(to, (from / &down / &spread).clip(Some((-1).into()), Some(1.into())))?;
        }
        Ok(result)
    }

    fn unrounded_covariance(&self, variables: &Array, options: CovarianceOptions) -> Result<Array> {
        let &[_, count] = variables.shape() else {
            let shape = show(variables.shape());
            return Err(Error::Shape(format!("variables are the rows of a matrix, not {shape}")));
        };
        let dtype = self.inexact(variables.dtype()).computed();
        let weighing = self.weighing(count, dtype.real(), options)?;
        let along = ReduceOptions { axes: Some(&[1]), keep_dims: true, dtype: Some(dtype) };
        let deviations = self.on_one_state(variables, |variables| {
            let mean = match &weighing {
                Some((weights, _)) => self.average(variables, weights, along)?[0].clone(),
                None => self.mean(variables, along)?,
            };
            self.eval(variables.expr().cast(dtype) - &mean)
        })?;
        let mut others = deviations.clone();
        if let Some((weights, _)) = &weighing {
            others = self.eval((&deviations * weights).unary(Op::Conj))?;
        } else if dtype.kind() == Kind::Complex {
            others = self.eval(deviations.expr().unary(Op::Conj))?;
        }
        let sums = self.matmul(&deviations, &others.transpose()?)?;
        match &weighing {
            Some((_, divisor)) => self.eval(&sums / divisor),
            None => self.eval(&sums / (count as f64 - options.correction).max(0.0)),
        }
    }

    /// The weight of each of `count` observations and the divisor, unless all count once.
    fn weighing(
        &self,
        count: usize,
        real: DType,
        options: CovarianceOptions,
    ) -> Result<Option<(Array, Array)>> {
        let CovarianceOptions { correction, frequencies, weights } = options;
        for given in [frequencies, weights].into_iter().flatten() {
            if given.shape() != [count] || given.dtype().kind() > Kind::Float {
                let (dtype, shape) = (given.dtype(), show(given.shape()));
                return Err(Error::Shape(format!(
                    "{count} observations need as many real weights, not {dtype} of shape {shape}"
                )));
            }
            self.refuse_any(given.expr().binary(Op::Less, 0), "weights cannot be negative")?;
        }
        if let Some(given) = frequencies.filter(|given| given.dtype().is_inexact())
            && self.is_any(given.expr().unary(Op::Round).binary(Op::NotEqual, given))?
        {
            return Err(Error::Type("frequencies must be whole numbers".into()));
        }
        let factors = [frequencies, weights].into_iter().flatten().map(|it| it.expr().cast(real));
        let Some(product) = factors.reduce(|a, b| a * b) else { return Ok(None) };
        let each = self.eval(product)?;
        let total = self.sum(&each)?;
        let lost = match weights {
            Some(weights) => self.sum(&each * weights.expr().cast(real))?,
            None => total.clone(),
        };
        let divisor = self.eval((&total - &lost / &total * correction).binary(Op::Maximum, 0))?;
        Ok(Some((each, divisor)))
    }
}
