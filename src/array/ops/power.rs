//! Powers of integers, which NumPy refuses if an exponent is negative.

use crate::array::{
    Array, Error, Executor, Expr, Kind, LazyArray, LazyExecutor, LazyExpr, Op, ReduceOptions,
    Reduction, Result,
};

impl LazyExecutor<'_> {
    /// Refuses integers to a negative power, whose results are fractions. For an array of signed
    /// exponents this waits for the device. Behind a user event it cannot, and gives a copy of the
    /// exponents to use in their place, to which the refusal will stick.
    #[track_caller]
    pub fn check_exponents<'e>(
        &self,
        base: LazyExpr<'e>,
        exponent: LazyExpr<'e>,
    ) -> Result<Option<LazyArray>> {
        let number = exponent.as_constant().map(|(number, _)| number.parts().0);
        let is_signed =
            number.map_or(exponent.dtype().kind() == Kind::Signed, |number| number < 0.0);
        if !is_signed || !Expr::common_type(&[base, exponent.clone()])?.is_integer() {
            return Ok(None);
        }
        let refusal = Error::Value(
            "integers cannot be raised to a negative power: convert the base to floating point"
                .into(),
        );
        if number.is_some() {
            return Err(refusal);
        }
        let negatives = exponent.clone().binary(Op::Less, 0);
        let has_negatives = self.reduce(Reduction::Any, negatives, ReduceOptions::default())?;
        let Some(verdict) = self.at_once().check(&has_negatives.for_reading()?, refusal)? else {
            return Ok(None);
        };
        let copy = self.eval(exponent)?;
        copy.stored()?.memory().add_event(&verdict)?;
        Ok(Some(copy))
    }
}

impl Executor<'_> {
    /// `base` to the power of `exponent`. Unlike [`Op::Pow`], it refuses integers to a negative power,
    /// for which it may wait for the device.
    #[track_caller]
    pub fn power<'e>(
        &self,
        base: impl Into<Expr<'e>>,
        exponent: impl Into<Expr<'e>>,
    ) -> Result<Array> {
        self.through_lazy([base.into(), exponent.into()], |on, [base, exponent]| {
            match on.check_exponents(base.clone(), exponent.clone())? {
                Some(copy) => {
                    on.eval(base.with_arrays(base.arrays().iter().copied()).binary(Op::Pow, &copy))
                }
                None => on.eval(base.binary(Op::Pow, exponent)),
            }
        })
    }
}
