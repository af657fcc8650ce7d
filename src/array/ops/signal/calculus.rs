//! Derivatives and integrals from samples.

use std::ops::Range;

use crate::Memory;
use crate::array::error::show;
use crate::array::{
    Array, DType, Deferred, Error, Executor, Expr, Input, Kind, LazyArray, LazyExecutor, Op,
    ReduceOptions, Reduction, Result, Storage, resolve_axis,
};
use crate::census::PinnedCaller;

/// Where samples lie along an axis.
#[derive(Clone, Debug)]
pub enum Spacing<'a, M: Storage = Memory> {
    /// This far apart.
    Step(Input<'a, M>),
    /// At these places.
    Coordinates(&'a Array<M>),
}

impl LazyExecutor<'_> {
    /// As [`Executor::trapezoid`].
    #[track_caller]
    pub fn trapezoid(
        &self,
        values: &LazyArray,
        spacing: Spacing<'_, Deferred>,
        axis: isize,
    ) -> Result<LazyArray> {
        let _caller = PinnedCaller::new();
        let own_axis = resolve_axis(axis, values.rank())?;
        let steps;
        let widths = match spacing {
            Spacing::Step(Input::Number(step)) => Expr::from(step),
            Spacing::Step(Input::Array(steps)) => steps.expr(),
            Spacing::Coordinates(places) => {
                // Differences of unsigned integers would wrap.
                let places = self.converted(places, self.at_once().inexact(places.dtype()))?;
                steps = match places.rank() {
                    1 => self.diff(&places, 0, 1)?.along_axis(own_axis, values.rank())?,
                    _ => self.diff(&places, axis, 1)?,
                };
                steps.expr()
            }
        };
        let count = values.shape()[own_axis];
        let earlier = values.narrow(own_axis, 0..count.saturating_sub(1))?;
        let later = values.narrow(own_axis, count.min(1)..count)?;
        let widths = widths.with_arrays(widths.arrays().iter().copied());
        let dtype = self.at_once().inexact(Expr::common_type(&[later.expr(), widths.clone()])?);
        let areas = widths.cast(dtype) * (later.expr().cast(dtype) + &earlier) / 2;
        self.reduce(Reduction::Sum, areas, ReduceOptions::along(&[axis]))
    }
}

impl Executor<'_> {
    /// The integral along `axis` by the trapezoidal rule. Coordinates are a vector, or like an
    /// array of steps they broadcast with the values.
    #[track_caller]
    pub fn trapezoid(&self, values: &Array, spacing: Spacing<'_>, axis: isize) -> Result<Array> {
        let (lazy, values) = (self.lazy(), &values.into());
        match spacing {
            Spacing::Step(Input::Number(step)) => {
                lazy.trapezoid(values, Spacing::Step(Input::Number(step)), axis)
            }
            Spacing::Step(Input::Array(steps)) => {
                lazy.trapezoid(values, Spacing::Step(Input::Array(&steps.into())), axis)
            }
            Spacing::Coordinates(places) => {
                lazy.trapezoid(values, Spacing::Coordinates(&places.into()), axis)
            }
        }?
        .into_stored()
    }

    /// The derivative along `axis`, from central differences. At the two ends they are one-sided,
    /// and of the order `edge_order`, which is 1 or 2. The spacing is one step, or a vector.
    #[track_caller]
    pub fn gradient(
        &self,
        values: &Array,
        spacing: Spacing<'_>,
        axis: isize,
        edge_order: usize,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let axis = resolve_axis(axis, values.rank())?;
        let (count, dtype) = (values.shape()[axis], self.inexact(values.dtype()));
        if !(1..=2).contains(&edge_order) {
            return Err(Error::Value(format!(
                "the order at the edges is 1 or 2, not {edge_order}"
            )));
        } else if count <= edge_order {
            return Err(Error::Shape(format!(
                "a gradient of order {edge_order} needs more than {count} samples along axis {axis}"
            )));
        }
        let steps = self.steps_between(&spacing, count, dtype)?.along_axis(axis, values.rank())?;
        self.on_one_state(values, |values| {
            let result = self.output(values.shape(), dtype)?;
            let samples = Samples { values, steps: &steps, axis, result: &result };
            self.central_differences(&samples, matches!(spacing, Spacing::Step(_)))?;
            self.one_sided_difference(&samples, edge_order, 1)?;
            self.one_sided_difference(&samples, edge_order, -1)?;
            Ok(result)
        })
    }

    /// The `count - 1` distances between samples of `dtype`.
    fn steps_between(&self, spacing: &Spacing, count: usize, dtype: DType) -> Result<Array> {
        let real = dtype.computed().real();
        let fits = |array: &Array, shape: &[usize]| {
            if array.shape() == shape && array.dtype().kind() <= Kind::Float {
                return Ok(());
            }
            let (own, dtype, shape) = (show(array.shape()), array.dtype(), show(shape));
            Err(Error::Shape(format!(
                "the spacing must be real and of shape {shape}, not {dtype} of shape {own}"
            )))
        };
        match *spacing {
            Spacing::Step(step) => {
                step.array().map_or(Ok(()), |step| fits(step, &[]))?;
                self.eval(step.expr().cast(real))?.broadcast_to(&[count - 1])
            }
            Spacing::Coordinates(places) => {
                fits(places, &[count])?;
                let (earlier, later) =
                    (places.narrow(0, 0..count - 1)?, places.narrow(0, 1..count)?);
                let own = self.inexact(places.dtype());
                self.eval((later.expr().cast(own) - earlier.expr().cast(own)).cast(real))
            }
        }
    }

    fn central_differences(&self, samples: &Samples, is_even: bool) -> Result<()> {
        let inner = samples.count() - 2;
        let [before, here, after] = [0, 1, 2].map(|at| samples.values_at(at..at + inner));
        let (before, here, after) = (before?, here?, after?);
        let (behind, ahead) = (samples.steps_at(0..inner)?, samples.steps_at(1..inner + 1)?);
        let out = samples.result.narrow(samples.axis, 1..inner + 1)?;
        let working = out.dtype().computed();
        if is_even {
            let rise = after.expr().cast(working) - before.expr().cast(working);
            return self.assign(&out, rise / (&behind * 2));
        }
        // Between equal steps the middle sample has no weight, and must not spread a NaN.
        let first = samples.steps_at(0..1)?;
        let differs = samples.steps.expr().binary(Op::NotEqual, &first);
        let is_uneven = self.reduce(Reduction::Any, differs, ReduceOptions::default())?;
        let [before, here, after] = [&before, &here, &after].map(|it| it.expr().cast(working));
        let (growth, shrinkage) = (&ahead / &behind, &behind / &ahead);
        let middle = is_uneven.expr().select(here * (growth.clone() - shrinkage.clone()), 0);
        self.assign(&out, (after * shrinkage - before * growth + middle) / (&behind + &ahead))
    }

    /// At the end from which the samples go on in the direction `inwards`, which is 1 or -1.
    fn one_sided_difference(&self, samples: &Samples, order: usize, inwards: i32) -> Result<()> {
        // The entry that is `depth` from the end, of `count`. Order 1 has no use for the deepest.
        let at = |depth: usize, count: usize| {
            let depth = depth.min(count - 1);
            if inwards > 0 { depth..depth + 1 } else { count - 1 - depth..count - depth }
        };
        let count = samples.count();
        let [end, next, third] = [0, 1, 2].map(|depth| samples.values_at(at(depth, count)));
        let (end, next, third) = (end?, next?, third?);
        let (near, far) =
            (samples.steps_at(at(0, count - 1))?, samples.steps_at(at(1, count - 1))?);
        let out = samples.result.narrow(samples.axis, at(0, count))?;
        let [end, next, third] =
            [&end, &next, &third].map(|it| it.expr().cast(out.dtype().computed()) * inwards);
        let (share, ratio) = (&near / (&near + &far), &near / &far);
        let rise = match order {
            1 => next - end,
            _ => next * (ratio.clone() + 1) - end * (share.clone() + 1) - third * (share * ratio),
        };
        self.assign(&out, rise / &near)
    }
}

/// What a gradient is made from, and where it goes.
struct Samples<'a> {
    values: &'a Array,
    /// The distances between the values, along the same axis.
    steps: &'a Array,
    axis: usize,
    result: &'a Array,
}

impl Samples<'_> {
    fn count(&self) -> usize {
        self.values.shape()[self.axis]
    }

    fn values_at(&self, range: Range<usize>) -> Result<Array> {
        self.values.narrow(self.axis, range)
    }

    fn steps_at(&self, range: Range<usize>) -> Result<Array> {
        self.steps.narrow(self.axis, range)
    }
}
