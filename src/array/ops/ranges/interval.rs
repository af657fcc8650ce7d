//! Ranges that are given by their end, as NumPy's `arange` takes them.

use crate::array::{Array, DType, Error, Executor, Result, Scalar};

/// The numbers from a start up to, but not including, a stop, a step apart.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    start: Scalar,
    stop: Scalar,
    step: Scalar,
    is_single_precision: bool,
}

/// The value of an integer or a bool.
fn exact(number: Scalar) -> Option<i128> {
    match number {
        Scalar::Bool(value) => Some(value.into()),
        Scalar::Int(value) => Some(value),
        _ => None,
    }
}

impl Interval {
    /// From `start` towards `stop`. It is empty if `step` leads the other way.
    pub fn new(start: impl Into<Scalar>, stop: impl Into<Scalar>, step: impl Into<Scalar>) -> Self {
        let (start, stop, step) = (start.into(), stop.into(), step.into());
        Interval { start, stop, step, is_single_precision: false }
    }

    /// Counts the steps in single precision, as suits bounds that were rounded to it: `0.1f32` then
    /// goes three times into `0.3f32`, where double precision finds room for a fourth.
    pub fn in_single_precision(self) -> Self {
        Interval { is_single_precision: true, ..self }
    }

    /// How many numbers there are.
    pub fn count(&self) -> Result<usize> {
        let Interval { start, stop, step, .. } = *self;
        let message = || format!("cannot count from {start} to {stop} in steps of {step}");
        if [start, stop, step].iter().any(|number| matches!(number, Scalar::Complex(..))) {
            return Err(Error::Type(message()));
        } else if step.parts().0 == 0.0 {
            return Err(Error::Value("a range's step cannot be zero".into()));
        } else if let (Scalar::HugeInt(_), Scalar::HugeInt(_)) = (start, stop) {
            // Both have been rounded, which may have been all that told them apart.
            return Err(Error::Overflow(format!("{}: the bounds are far beyond int64", message())));
        }
        let distance = exact(stop).zip(exact(start)).and_then(|(to, from)| to.checked_sub(from));
        let count = match (distance, exact(step)) {
            (Some(distance), Some(step)) if (distance < 0) != (step < 0) => Some(0),
            (Some(distance), Some(step)) => {
                usize::try_from(distance.unsigned_abs().div_ceil(step.unsigned_abs())).ok()
            }
            _ => self.rounded_count(distance),
        };
        count.ok_or_else(|| Error::Value(message()))
    }

    /// The count in floating point, unless it is NaN or beyond any array.
    fn rounded_count(&self, exact_distance: Option<i128>) -> Option<usize> {
        let round = |x: f64| if self.is_single_precision { f64::from(x as f32) } else { x };
        let [start, stop, step] = [self.start, self.stop, self.step].map(|x| round(x.parts().0));
        let distance = round(exact_distance.map_or(stop - start, |distance| distance as f64));
        let steps = round(distance / step);
        // A quotient that underflows still leaves the start inside the interval.
        let has_start = distance != 0.0 && (distance > 0.0) == (step > 0.0);
        (steps < isize::MAX as f64).then(|| (steps.ceil() as usize).max(has_start.into()))
    }
}

impl Executor<'_> {
    /// The numbers of `interval`. By default they are `Int64` if its bounds and its step are all
    /// integers, and otherwise of [`default_float`](Self::default_float).
    #[track_caller]
    pub fn range(&self, interval: Interval, dtype: Option<DType>) -> Result<Array> {
        let Interval { start, stop, step, .. } = interval;
        let is_exact = [start, stop, step].iter().all(|number| !number.dtype().is_inexact());
        let dtype = dtype.unwrap_or(if is_exact { DType::Int64 } else { self.default_float() });
        let len = interval.count()?;
        let whole = |number| exact(number).map_or(number, Scalar::Int);
        // A step that is never taken may be infinite, or too large for the type.
        self.arange(whole(start), if len > 1 { whole(step) } else { Scalar::Int(0) }, len, dtype)
    }
}
