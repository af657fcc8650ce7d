//! Holding values between bounds, either of which may be missing.

use smallvec::SmallVec;

use crate::array::{DType, Expr, Op, Scalar};

impl Op {
    /// The operation that holds values of `dtype` between `low` and `high`, and the bounds that it
    /// takes after the values. `as_number` tells a bound that is a bare number.
    ///
    /// An integer at or beyond the end of the type's range holds nothing back, and is left out.
    pub fn for_clipping<B>(
        dtype: DType,
        [low, high]: [Option<B>; 2],
        as_number: impl Fn(&B) -> Option<Scalar>,
    ) -> (Op, SmallVec<[B; 2]>) {
        let beside_range = |bound: &B| as_number(bound)?.as_int().zip(dtype.integer_range());
        let low = low.filter(|low| beside_range(low).is_none_or(|(low, range)| low > range.0));
        let high =
            high.filter(|high| beside_range(high).is_none_or(|(high, range)| high < range.1));
        let op = match (&low, &high) {
            (None, None) => Op::Positive,
            (Some(_), None) => Op::Maximum,
            (None, Some(_)) => Op::Minimum,
            (Some(_), Some(_)) => Op::Clip,
        };
        (op, low.into_iter().chain(high).collect())
    }
}

impl<'a> Expr<'a> {
    /// This expression held between `low` and `high`, as by NumPy's `clip`. NaN in any of the three
    /// gives NaN. A number may lie beyond the range of an integer type.
    pub fn clip(self, low: Option<Expr<'a>>, high: Option<Expr<'a>>) -> Self {
        let (op, bounds) = Op::for_clipping(self.dtype(), [low, high], Expr::as_number);
        Expr::apply(op, &std::iter::once(self).chain(bounds).collect::<SmallVec<[_; 3]>>())
    }
}
