//! The frequencies of a transform's entries, and their order.

use crate::array::{Array, DType, Error, Executor, Kind, Op, Result, resolve_axis};

impl Executor<'_> {
    /// The frequency of each entry of a transform of `length` samples that are `spacing` apart:
    /// zero, the positive ones, and then the negative ones.
    #[track_caller]
    pub fn fftfreq(&self, length: usize, spacing: f64, dtype: DType) -> Result<Array> {
        let step = frequency_step(length, spacing, dtype)?;
        let at = self.arange(0, 1, length, DType::Int64)?;
        let is_positive = at.expr().binary(Op::Less, length.div_ceil(2) as i64);
        self.eval(is_positive.select(&at, &at - length as i64).cast(dtype) * step)
    }

    /// The same for the entries that [`rfft`](Self::rfft) gives.
    #[track_caller]
    pub fn rfftfreq(&self, length: usize, spacing: f64, dtype: DType) -> Result<Array> {
        let step = frequency_step(length, spacing, dtype)?;
        self.eval(self.arange(0, 1, length / 2 + 1, DType::Int64)?.expr().cast(dtype) * step)
    }

    /// A copy with the zero frequency in the middle of `axes`, by default of all.
    #[track_caller]
    pub fn fftshift(&self, x: &Array, axes: Option<&[isize]>) -> Result<Array> {
        self.roll_by_halves(x, axes, 1)
    }

    /// The inverse of [`fftshift`](Self::fftshift).
    #[track_caller]
    pub fn ifftshift(&self, x: &Array, axes: Option<&[isize]>) -> Result<Array> {
        self.roll_by_halves(x, axes, -1)
    }

    #[track_caller]
    fn roll_by_halves(&self, x: &Array, axes: Option<&[isize]>, sign: isize) -> Result<Array> {
        let axes: Vec<isize> = axes.map_or_else(|| (0..x.rank() as isize).collect(), Vec::from);
        let half =
            |&axis: &isize| Ok(sign * (x.shape()[resolve_axis(axis, x.rank())?] / 2) as isize);
        self.roll(x, &axes.iter().map(half).collect::<Result<Vec<_>>>()?, Some(&axes))
    }
}

fn frequency_step(length: usize, spacing: f64, dtype: DType) -> Result<f64> {
    if dtype.kind() != Kind::Float {
        Err(Error::Type(format!("frequencies have a real floating-point type, not {dtype}")))
    } else if length == 0 || spacing == 0.0 {
        Err(Error::Value(format!("{length} samples that are {spacing} apart have no frequencies")))
    } else {
        Ok((length as f64 * spacing).recip())
    }
}
