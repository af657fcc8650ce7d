//! Reductions that leave out NaNs, and whatever a mask does not pick.

use crate::array::{
    Array, DType, Error, Executor, Expr, Kind, LazyArray, LazyExecutor, LazyExpr, Op,
    ReduceOptions, Reduction, Result, Scalar, ScanOptions, Storage, VarianceOptions,
};
use crate::census::PinnedCaller;

/// Whether each element counts.
fn is_counted<'a>(array: &'a LazyArray, mask: Option<&'a LazyArray>) -> Result<LazyExpr<'a>> {
    let is_number = !array.expr().unary(Op::Isnan);
    let Some(mask) = mask else { return Ok(is_number) };
    if mask.dtype() != DType::Bool {
        return Err(Error::Type(format!("a mask holds bools, not {}", mask.dtype())));
    }
    mask.layout().broadcast_strides(array.shape())?;
    Ok(is_number & mask)
}

/// A number that changes no result of `reduction`.
fn neutral<'a, M: Storage>(reduction: Reduction, dtype: DType) -> Expr<'a, M> {
    let is_least = reduction.picks_greatest();
    let number: Scalar = match (reduction, dtype.integer_range()) {
        (Reduction::Sum | Reduction::Any, _) => false.into(),
        (Reduction::Prod | Reduction::All, _) => true.into(),
        (_, Some((low, high))) => Scalar::Int(if is_least { low } else { high }),
        _ if dtype == DType::Bool => (!is_least).into(),
        _ => if is_least { f64::NEG_INFINITY } else { f64::INFINITY }.into(),
    };
    number.into()
}

impl LazyExecutor<'_> {
    /// As [`Executor::nan_reduce`].
    #[track_caller]
    pub fn nan_reduce(
        &self,
        reduction: Reduction,
        array: &LazyArray,
        mask: Option<&LazyArray>,
        initial: Option<Scalar>,
        options: ReduceOptions,
    ) -> Result<LazyArray> {
        let _caller = PinnedCaller::new();
        if reduction == Reduction::SquaredDeviations {
            return Err(Error::Value(
                "no number stands for a NaN in a variance: use nan_var".into(),
            ));
        }
        let picks = reduction.picks_element();
        if picks && mask.is_some() && initial.is_none() {
            let name = reduction.name();
            return Err(Error::Value(format!("{name} under a mask needs an initial value")));
        }
        // As an element, a NaN would be left out.
        let initial = initial.filter(|initial| !(picks && initial.parts().0.is_nan()));
        if picks && !reduction.finds_position() && mask.is_none() && initial.is_none() {
            let pick =
                if reduction.picks_greatest() { Reduction::NanMax } else { Reduction::NanMin };
            return self.reduce(pick, array, options);
        }
        self.on_one_array_state(array, |array| {
            let counts = is_counted(array, mask)?;
            let terms = counts.clone().select(array, neutral(reduction, array.dtype()));
            if let Some(initial) = initial {
                let terms = self.eval(terms)?.for_reading()?;
                return Ok(self.at_once().reduce_from(initial, reduction, &terms, options)?.into());
            }
            let result = self.reduce(reduction, terms, options)?;
            if !picks || !array.dtype().is_inexact() {
                return Ok(result);
            }
            let has_any = self.reduce(Reduction::Any, counts, options)?;
            if !reduction.finds_position() {
                return self.eval(has_any.expr().select(&result, f64::NAN));
            }
            let has_any = has_any.for_reading()?;
            self.at_once().refuse_any(!&has_any, "a slice has only NaNs, and so no position")?;
            Ok(result)
        })
    }

    /// As [`Executor::nan_mean`].
    #[track_caller]
    pub fn nan_mean(
        &self,
        array: &LazyArray,
        mask: Option<&LazyArray>,
        options: ReduceOptions,
    ) -> Result<LazyArray> {
        let _caller = PinnedCaller::new();
        let dtype = options.dtype.unwrap_or(self.at_once().inexact(array.dtype()));
        if !dtype.is_inexact() && array.dtype().is_inexact() {
            return Err(Error::Type(format!("a mean that may be NaN cannot be of type {dtype}")));
        }
        self.on_one_array_state(array, |array| {
            let counts = is_counted(array, mask)?;
            let summed = ReduceOptions { dtype: Some(dtype.computed()), ..options };
            let total = self.reduce(Reduction::Sum, counts.clone().select(array, false), summed)?;
            let count = self.count_nonzero(counts, ReduceOptions { dtype: None, ..options })?;
            self.eval((&total / count.expr().cast(total.dtype().real())).cast(dtype))
        })
    }

    /// As [`Executor::nan_var`].
    #[track_caller]
    pub fn nan_var(
        &self,
        array: &LazyArray,
        mask: Option<&LazyArray>,
        mean: Option<&LazyArray>,
        options: VarianceOptions,
    ) -> Result<LazyArray> {
        let _caller = PinnedCaller::new();
        let VarianceOptions { axes, keep_dims, correction, nan_if_undefined } = options;
        let dtype = self.at_once().inexact(array.dtype());
        let (working, real) = (dtype.computed(), dtype.computed().real());
        self.on_one_array_state(array, |array| {
            let along = ReduceOptions { axes, keep_dims, dtype: None };
            let centred = ReduceOptions { axes, keep_dims: true, dtype: Some(working) };
            let mean =
                mean.map_or_else(|| self.nan_mean(array, mask, centred), |it| Ok(it.clone()))?;
            mean.layout().broadcast_strides(array.shape())?;
            let counts = is_counted(array, mask)?;
            let deviation = array.expr().cast(working) - mean.expr().cast(working);
            let square = match working.kind() {
                Kind::Complex => (deviation.clone().unary(Op::Conj) * deviation).unary(Op::Real),
                _ => deviation.unary(Op::Square),
            };
            let total = self.reduce(Reduction::Sum, counts.clone().select(square, 0), along)?;
            let count = self.count_nonzero(counts, along)?;
            let divisor = count.expr().cast(real) - correction;
            let if_undefined = if nan_if_undefined { f64::NAN } else { 0.0 };
            let divisor = divisor.clone().binary(Op::Greater, 0).select(divisor, if_undefined);
            self.eval((&total / divisor).cast(dtype.real()))
        })
    }
}

impl Executor<'_> {
    /// Like [`reduce`](Self::reduce), over the elements that are not NaN and that `mask` picks. If
    /// there is an `initial` value it is one more of them.
    ///
    /// The least or the greatest of none is NaN. Their position is an error, so finding positions
    /// among floats waits for the device.
    #[track_caller]
    pub fn nan_reduce(
        &self,
        reduction: Reduction,
        array: &Array,
        mask: Option<&Array>,
        initial: Option<Scalar>,
        options: ReduceOptions,
    ) -> Result<Array> {
        let mask = mask.map(LazyArray::from);
        self.lazy()
            .nan_reduce(reduction, &array.into(), mask.as_ref(), initial, options)?
            .into_stored()
    }

    /// The mean of the elements that are not NaN and that `mask` picks. That of none is NaN.
    #[track_caller]
    pub fn nan_mean(
        &self,
        array: &Array,
        mask: Option<&Array>,
        options: ReduceOptions,
    ) -> Result<Array> {
        self.lazy()
            .nan_mean(&array.into(), mask.map(LazyArray::from).as_ref(), options)?
            .into_stored()
    }

    /// Their variance. `mean` saves computing it, and must broadcast to the array's shape.
    #[track_caller]
    pub fn nan_var(
        &self,
        array: &Array,
        mask: Option<&Array>,
        mean: Option<&Array>,
        options: VarianceOptions,
    ) -> Result<Array> {
        let [mask, mean] = [mask, mean].map(|array| array.map(LazyArray::from));
        self.lazy().nan_var(&array.into(), mask.as_ref(), mean.as_ref(), options)?.into_stored()
    }

    /// The running [`Reduction::Sum`] or [`Reduction::Prod`] along `axis`, which NaNs leave as it is.
    #[track_caller]
    pub fn nan_cumulative(
        &self,
        reduction: Reduction,
        array: &Array,
        axis: isize,
        options: ScanOptions,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let terms = array.expr().unary(Op::Isnan).select(neutral(reduction, array.dtype()), array);
        match reduction {
            Reduction::Sum => self.cumulative_sum(&self.eval(terms)?, axis, options),
            Reduction::Prod => self.cumulative_prod(&self.eval(terms)?, axis, options),
            _ => Err(Error::Value(format!("there is no cumulative {}", reduction.name()))),
        }
    }
}
