//! Reductions of an expression over any axes.
//!
//! The order of merging depends only on shapes, strides and the device, so results repeat exactly.

pub(super) mod custom;
mod division;
mod ending;
mod extremes;
mod pass;
mod product;
mod reduction;
pub(in crate::array) mod statistics;
mod vectors;
pub(in crate::array) mod weighted;
mod without_nan;

use std::hash::Hash;

use super::destination::Destination;
use crate::array::codegen::walk::Walk;
use crate::array::error::show;
use crate::array::{Array, DType, Error, Executor, Expr, Result, Shape, Storage, resolve_axes};
use crate::kernel_cache::Key;
use division::Loops;
pub(crate) use ending::Ending;
use pass::{Earlier, Sink};
pub use reduction::Reduction;

/// Which axes a reduction removes, and the type that it works in.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReduceOptions<'a> {
    /// The axes to reduce, or all of them. Negative ones count from the end.
    pub axes: Option<&'a [isize]>,
    /// Whether reduced axes remain, with extent one.
    pub keep_dims: bool,
    /// The type that elements are converted to first. By default, sums and products of integers
    /// and bools have 64 bits, and other types are kept.
    pub dtype: Option<DType>,
}

impl<'a> ReduceOptions<'a> {
    /// Reduces `axes`, in the default type.
    pub fn along(axes: &'a [isize]) -> Self {
        ReduceOptions { axes: Some(axes), ..Default::default() }
    }
}

/// A reduction whose arguments have been checked.
pub(crate) struct Request {
    /// The type in which elements are merged.
    pub dtype: DType,
    pub shape: Shape,
    pub axes: Shape,
    pub result_shape: Shape,
    pub result_type: DType,
}

impl Request {
    #[inline(always)]
    pub fn new(
        reduction: Reduction,
        input: &Expr<impl Storage>,
        options: ReduceOptions,
    ) -> Result<Self> {
        let shape = input.shape()?;
        let dtype = reduction.working_type(input.dtype(), options.dtype)?;
        let axes = match options.axes {
            Some(axes) => resolve_axes(axes, shape.len())?,
            None => (0..shape.len()).collect(),
        };
        if reduction.needs_elements() && axes.iter().any(|&axis| shape[axis] == 0) {
            let (name, shape) = (reduction.name(), show(&shape));
            return Err(Error::Value(format!(
                "{name} of no elements: an axis of {shape} is empty"
            )));
        }
        let result_shape: Shape = (0..shape.len())
            .filter(|axis| options.keep_dims || !axes.contains(axis))
            .map(|axis| if axes.contains(&axis) { 1 } else { shape[axis] })
            .collect();
        let result_type = if reduction.finds_position() { DType::Int64 } else { dtype };
        Ok(Request { dtype, shape, axes, result_shape, result_type })
    }
}

impl Executor<'_> {
    /// The sum of all elements, as an array of rank zero. Integers are summed in 64 bits.
    #[track_caller]
    pub fn sum<'e>(&self, input: impl Into<Expr<'e>>) -> Result<Array> {
        self.reduce(Reduction::Sum, input, ReduceOptions::default())
    }

    /// Merges the elements of `input` along some axes, without storing them first.
    ///
    /// ```
    /// # use clkeep::array::{Executor, ReduceOptions, Reduction};
    /// # use clkeep::{Context, Device, MemoryPool, Queue};
    /// # let queue = Queue::new(&Context::new(&[Device::preferred()?])?)?;
    /// # let pool = MemoryPool::for_queue(&queue)?;
    /// # let on = Executor::new(&queue, &pool);
    /// let m = on.from_slice(&[1.0f32, 2.0, 3.0, 4.0])?.reshape(&[2, 2])?;
    /// let squares = on.reduce(Reduction::Sum, &m * &m, ReduceOptions::along(&[0]))?;
    /// assert_eq!(on.to_vec::<f32>(&squares)?, [10.0, 20.0]);
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce<'e>(
        &self,
        reduction: Reduction,
        input: impl Into<Expr<'e>>,
        options: ReduceOptions,
    ) -> Result<Array> {
        let input: Expr = input.into();
        let Some(array) = input.as_array() else {
            return self.reduce_to(Destination::New, reduction, input, options);
        };
        let mut key = Key::default();
        (1u8, reduction, options.axes, options.keep_dims, options.dtype).hash(&mut key);
        self.replaying(&mut key, &[array], |on| {
            on.reduce_to(Destination::New, reduction, input, options)
        })
    }

    /// Like [`reduce`](Self::reduce), into a view of the result's shape, converting to its type.
    #[track_caller]
    pub fn reduce_into<'e>(
        &self,
        out: &Array,
        reduction: Reduction,
        input: impl Into<Expr<'e>>,
        options: ReduceOptions,
    ) -> Result<()> {
        self.deliver(
            &self.reduce_to(Destination::View(out), reduction, input.into(), options)?,
            out,
        )
    }

    #[track_caller]
    fn reduce_to(
        &self,
        to: Destination,
        reduction: Reduction,
        input: Expr,
        options: ReduceOptions,
    ) -> Result<Array> {
        crate::profile::note_line();
        if input.arrays().is_empty() {
            return self.reduce_to(to, reduction, self.eval(input)?.expr(), options);
        }
        let request = Request::new(reduction, &input, options)?;
        let (dtype, input) = (request.dtype, input.cast(request.dtype));
        to.check(&request.result_shape)?;
        if let Some(wider) = reduction.wider_type(dtype) {
            let options = ReduceOptions { dtype: Some(wider), ..options };
            let totals = self.reduce_to(Destination::New, reduction, input, options)?;
            return self.eval(totals.expr().cast(dtype));
        } else if request.multiplies_floats(reduction) && !request.is_plain_product(&input, self) {
            return self
                .through_lazy([input], |on, [it]| on.product_of_floats(it, &request, options));
        }
        let Request { shape, axes, result_shape, result_type, .. } = request;
        if result_shape.contains(&0) {
            return self.output(&result_shape, result_type);
        }

        let given = to.direct(result_type, input.arrays());
        if let Some(array) = input.as_array().filter(|_| reduction.finds_position())
            && let Some(matrix) = self.rows_for_extremes(array, &axes)?
        {
            let positions = self.output_or(given, &result_shape, result_type)?;
            self.find_extremes(&positions, &matrix, reduction == Reduction::ArgMax)?;
            return Ok(positions);
        }
        self.reduce_axes(reduction, &input, &shape, &axes, Sink::Totals(&result_shape, given))
    }

    #[track_caller]
    fn reduce_axes(
        &self,
        reduction: Reduction,
        input: &Expr,
        shape: &[usize],
        axes: &[usize],
        sink: Sink,
    ) -> Result<Array> {
        let loops = Loops::over(reduction, input, shape, axes.into())?;
        if let Some(order) = loops.better_order(input, shape, axes, self.tuning()) {
            return self.reduce_in_order(reduction, input, (shape, &order), loops, sink);
        }
        let is_worth_copying = |operand| loops.rereads_with_gaps(operand, self.tuning());
        if !(0..input.arrays().len()).any(is_worth_copying) {
            return self.reduce_loops(reduction, input, &loops, Earlier::Nothing, sink);
        }
        let mut arrays = Vec::new();
        for (operand, &array) in input.arrays().iter().enumerate() {
            arrays.push(match is_worth_copying(operand) {
                true => self.copy(&array.unrepeated(0..array.rank())?)?.broadcast_to(shape)?,
                false => array.clone(),
            });
        }
        let input = input.with_arrays(&arrays);
        let loops = Loops::over(reduction, &input, shape, axes.into())?;
        self.reduce_loops(reduction, &input, &loops, Earlier::Nothing, sink)
    }

    /// Visits the kept axes of `shape` in this `order`, and then puts the totals in their own.
    #[track_caller]
    fn reduce_in_order(
        &self,
        reduction: Reduction,
        input: &Expr,
        (shape, order): (&[usize], &[usize]),
        loops: Loops,
        sink: Sink,
    ) -> Result<Array> {
        let kept = Walk::over(shape, &input.strides(shape)?, order.iter().copied());
        let visited: Shape = order.iter().map(|&axis| shape[axis]).collect();
        let (loops, first) = (Loops { kept, ..loops }, Sink::Totals(&visited, None));
        let totals = self.reduce_loops(reduction, input, &loops, Earlier::Nothing, first)?;
        let totals = totals.sort_axes(order)?;
        let Sink::Totals(shape, given) = sink else {
            // Only a reduction's kernel has an ending, so this one merges each total with nothing.
            let again =
                if reduction == Reduction::SquaredDeviations { Reduction::Sum } else { reduction };
            let loops = Loops::over(again, &totals.expr(), totals.shape(), Shape::new())?;
            return self.reduce_loops(again, &totals.expr(), &loops, Earlier::Nothing, sink);
        };
        let result = self.output_or(given, shape, totals.dtype())?;
        self.assign(&result.reshape(totals.shape())?, &totals)?;
        Ok(result)
    }

    /// Reduces `input` in its own type, and hands each total to `ending`.
    ///
    /// # Safety
    /// The arrays of `input` have one shape, which is not empty. `axes` are distinct axes of it, and
    /// leave a total for each position of `ending`. The reduction finds no positions.
    pub(crate) unsafe fn reduce_and_end(
        &self,
        reduction: Reduction,
        input: &Expr,
        axes: &[isize],
        ending: &Ending,
    ) -> Result<()> {
        let axes: Shape = axes.iter().map(|&axis| axis as usize).collect();
        self.reduce_axes(reduction, input, input.arrays()[0].shape(), &axes, Sink::Ending(ending))
            .map(drop)
    }
}
