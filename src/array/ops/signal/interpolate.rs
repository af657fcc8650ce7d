//! Linear interpolation between samples.

use crate::array::error::show;
use crate::array::{
    Array, DType, Direction, Error, Executor, Expr, Input, Kind, Op, Order, PadMode, Result, Side,
};
use crate::census::PinnedCaller;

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
        let neighbours = |samples: &Array| -> Result<[Array; 2]> {
            let at = |back: i64| self.take_clamped(samples, 0, &passed - back);
            Ok([at(1)?, at(0)?])
        };
        let (x, [x0, x1]) = (points, &neighbours(places)?);
        let ends = [0, values.len() - 1].map(|at| values.index(&[(at as isize).into()]));
        let mut beyond = Vec::new();
        for (given, end) in outside.into_iter().zip(ends) {
            let given = given.map(|given| self.eval(given.expr().cast(values.dtype())));
            beyond.push(given.unwrap_or(end)?.reshape(&[])?.parts()?);
        }
        let result = self.output(points.shape(), values.dtype())?;
        for (part, (values, out)) in values.parts()?.iter().zip(&result.parts()?).enumerate() {
            let [y0, y1] = &neighbours(values)?;
            let is = |a, op, b| Expr::from(a).binary(op, Expr::from(b));
            let slope = (y1 - y0) / (x1 - x0);
            let (forwards, backwards) = (slope.clone() * (x - x0) + y0, slope * (x - x1) + y1);
            // Next to an infinite sample, a line may be defined from one of its ends only.
            let backwards = is(y0, Op::Equal, y1).select(y0, backwards);
            let line = forwards.clone().unary(Op::Isnan).select(backwards, forwards);
            let inside = is(x, Op::Equal, x0).select(y0, line);
            let inside = is(x, Op::Greater, x1).select(&beyond[1][part], inside);
            let mut value = is(x, Op::Less, x0).select(&beyond[0][part], inside);
            if places.len() > 1 {
                value =
                    x.expr().unary(Op::Isnan).select(if part == 0 { f64::NAN } else { 0.0 }, value);
            }
            self.assign(out, value)?;
        }
        Ok(result)
    }
}
