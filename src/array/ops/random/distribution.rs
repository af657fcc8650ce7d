//! What random numbers are drawn from, checked and put as the kernel takes it.

use crate::array::{DType, Error, Kind, Result, Scalar};

/// How random bits become numbers. `random.cl` knows each by its position here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Transform {
    UniformReal,
    Normal,
    UniformInteger,
}

/// A distribution of numbers of one type. Each part of a complex number is drawn by itself.
#[derive(Clone, Copy, Debug)]
pub struct Distribution {
    pub(super) transform: Transform,
    pub(super) dtype: DType,
    /// The lower bound or the mean.
    pub(super) origin: Scalar,
    /// The deviation, the number of integers, or half the width of a real range.
    pub(super) scale: Scalar,
    /// The greatest number of a real range.
    pub(super) highest: Scalar,
}

fn real(number: Scalar) -> Result<f64> {
    match number {
        Scalar::Complex(..) => {
            Err(Error::Type(format!("a distribution takes real numbers, not {number}")))
        }
        _ => Ok(number.parts().0),
    }
}

/// Halves are not: rounding would put numbers on the upper bound of a range.
fn is_drawn_as_real(dtype: DType) -> bool {
    dtype.is_inexact() && dtype != DType::Float16
}

impl Distribution {
    /// Numbers from `low` up to but not including `high`, all equally likely. For an integer type,
    /// `high` may be one past the largest value. Real bounds may come in either order.
    pub fn uniform(low: impl Into<Scalar>, high: impl Into<Scalar>, dtype: DType) -> Result<Self> {
        let (low, high) = (low.into(), high.into());
        match dtype.integer_range() {
            Some(range) => Self::integers(low, high, range, dtype),
            None if is_drawn_as_real(dtype) => Self::reals(low, high, dtype),
            None => Err(Error::Type(format!("cannot generate random numbers of type {dtype}"))),
        }
    }

    /// Normally distributed numbers of a floating-point type.
    pub fn normal(
        mean: impl Into<Scalar>,
        deviation: impl Into<Scalar>,
        dtype: DType,
    ) -> Result<Self> {
        if !is_drawn_as_real(dtype) {
            return Err(Error::Type(format!(
                "normally distributed numbers cannot be of type {dtype}"
            )));
        }
        let (origin, scale) = (real(mean.into())?.into(), real(deviation.into())?.into());
        Ok(Distribution { transform: Transform::Normal, dtype, origin, scale, highest: 0.into() })
    }

    fn integers(low: Scalar, high: Scalar, range: (i128, i128), dtype: DType) -> Result<Self> {
        let refuse = || {
            Error::Value(format!("[{low}, {high}) is not a range of {dtype} with something in it"))
        };
        let round_up = |bound: Scalar| match (bound.as_int(), real(bound)?) {
            (Some(whole), _) => Ok(whole),
            (None, value) if value.is_nan() => Err(refuse()),
            (None, value) => Ok(value.ceil() as i128),
        };
        let (first, end) = (round_up(low)?, round_up(high)?);
        if first < range.0 || end <= first || end > range.1 + 1 {
            return Err(refuse());
        }
        let [origin, scale] = [first, end - first].map(|wrapping| (wrapping as u64).into());
        Ok(Distribution {
            transform: Transform::UniformInteger,
            dtype,
            origin,
            scale,
            highest: 0.into(),
        })
    }

    fn reals(low: Scalar, high: Scalar, dtype: DType) -> Result<Self> {
        let (a, b) = (real(low)?, real(high)?);
        let largest = if dtype.needs_fp64() { f64::MAX } else { f32::MAX.into() };
        if !(a.abs() <= largest && b.abs() <= largest) {
            let dtype = dtype.real();
            return Err(Error::Value(format!(
                "the bounds {low} and {high} must be finite in {dtype}"
            )));
        }
        // Rounded and computed in the numbers' own precision.
        macro_rules! numbers_in {
            ($float:ty) => {{
                let (low, high) = (a.min(b) as $float, a.max(b) as $float);
                [low, high / 2.0 - low / 2.0, high.next_down().max(low)].map(Scalar::from)
            }};
        }
        let [origin, scale, highest] =
            if dtype.needs_fp64() { numbers_in!(f64) } else { numbers_in!(f32) };
        Ok(Distribution { transform: Transform::UniformReal, dtype, origin, scale, highest })
    }

    /// The type of the numbers.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The words of 32 bits that go into one real number or integer.
    pub(super) fn words_per_number(&self) -> usize {
        let part = self.dtype.real();
        usize::from(part.kind() != Kind::Float) + if part.size() == 8 { 2 } else { 1 }
    }
}
