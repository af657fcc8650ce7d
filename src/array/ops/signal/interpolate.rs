//! Linear interpolation between samples.

use crate::array::codegen::params::{In, Out, parameters};
use crate::array::error::show;
use crate::array::{
    Array, DType, Direction, Error, Executor, Input, Kind, Order, PadMode, Result, Side,
};
use crate::census::PinnedCaller;

parameters! {
    /// All are contiguous, but that `results` and `values` are one of this many `parts`.
    struct Lines<'a> {
        results: Out<'a> = "real_t",
        points: In<'a> = "real_t",
        /// How many of the `places` each point has reached.
        passed: In<'a> = "long",
        count: usize,
        places: In<'a> = "real_t",
        values: In<'a> = "real_t",
        /// The position of the last sample.
        last: isize,
        parts: usize,
        is_imaginary: bool,
        /// The results beyond the samples.
        to_the_left: In<'a> = "real_t",
        to_the_right: In<'a> = "real_t",
    }
}

/// What [`Executor::interpolate`] gives beyond the samples.
#[derive(Clone, Copy, Debug)]
pub enum Beyond<'a> {
    /// These values before the first and after the last. By default, the nearest sample's.
    Values([Option<Input<'a>>; 2]),
    /// The function repeats with this period, and the samples may come in any order.
    Period(f64),
}

impl Executor<'_> {
    /// The values at `points` of the straight lines between samples, which have the `values` at
    /// the rising `places`. It computes in [`default_float`](Self::default_float).
    #[track_caller]
    pub fn interpolate(
        &self,
        points: &Array,
        places: &Array,
        values: &Array,
        beyond: Beyond<'_>,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        if places.rank() != 1 || places.shape() != values.shape() || places.is_empty() {
            let (places, values) = (show(places.shape()), show(values.shape()));
            return Err(Error::Shape(format!(
                "samples are two vectors of one length above zero, not shapes {places} and {values}"
            )));
        } else if points.dtype().kind().max(places.dtype().kind()) > Kind::Float {
            return Err(Error::Type("only real numbers can be interpolated at".into()));
        }
        let real = self.default_float();
        let is_complex = values.dtype().kind() == Kind::Complex;
        let dtype = if is_complex { real.promote(DType::Complex64)? } else { real };
        let (points, places) =
            (self.contiguous_as(points, real)?, self.contiguous_as(places, real)?);
        let values = self.contiguous_as(values, dtype)?;
        match beyond {
            Beyond::Values(outside) => self.on_one_state(&points, |points| {
                self.join_samples(points, &places, &values, outside)
            }),
            Beyond::Period(0.0) => Err(Error::Value("a period cannot be zero".into())),
            Beyond::Period(period) => {
                let [places, values] = self.one_period(&places, &values, period.abs())?;
                let points = self.eval_in(&points % period.abs(), Order::C)?;
                self.join_samples(&points, &places, &values, [None; 2])
            }
        }
    }

    /// The samples from zero up to `period` in order, with one more at each end.
    fn one_period(&self, places: &Array, values: &Array, period: f64) -> Result<[Array; 2]> {
        let (places, count) = (self.eval(places % period)?, places.len());
        let sorted = self.sort_by_keys(&[&places, values], &places, 0, Direction::Ascending)?;
        let wrap = |vector| self.pad(vector, &[[1, 1]], PadMode::Wrap);
        let (places, values) = (wrap(&sorted[0])?, wrap(&sorted[1])?);
        for (at, shift) in [(0, -period), (count + 1, period)] {
            let end = places.narrow(0, at..at + 1)?;
            self.assign(&end, &end + shift)?;
        }
        Ok([places, values])
    }

    fn join_samples(
        &self,
        points: &Array,
        places: &Array,
        values: &Array,
        outside: [Option<Input>; 2],
    ) -> Result<Array> {
        let passed = self.searchsorted(places, points, Side::Right)?;
        let ends = [0, values.len() - 1].map(|at| values.index(&[(at as isize).into()]));
        let mut beyond = Vec::new();
        for (given, end) in outside.into_iter().zip(ends) {
            let given = given.map(|given| self.eval(given.expr().cast(values.dtype())));
            beyond.push(given.unwrap_or(end)?.reshape(&[])?.parts()?);
        }
        let result = self.output(points.shape(), values.dtype())?;
        let real = points.dtype();
        let launcher =
            self.launcher("interpolate", &real, self.tuning().pointwise_width, |source, _| {
                source.element("real", real);
                source.parameters::<Lines>();
                source.push(include_str!("interpolate.cl"));
                Ok(())
            })?;
        let parts = values.parts()?;
        for (part, (values, out)) in parts.iter().zip(&result.parts()?).enumerate() {
            let lines = Lines {
                results: Out(out),
                points: In(points),
                passed: In(&passed),
                count: points.len(),
                places: In(places),
                values: In(values),
                last: places.len() as isize - 1,
                parts: parts.len(),
                is_imaginary: part == 1,
                to_the_left: In(&beyond[0][part]),
                to_the_right: In(&beyond[1][part]),
            };
            // SAFETY: each point has a place and a result, and the places are held to the samples.
            unsafe { self.launch_items(&launcher, points.len(), &lines) }?;
        }
        Ok(result)
    }
}
