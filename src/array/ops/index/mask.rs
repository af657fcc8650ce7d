//! Finding, reading and writing the elements that a mask picks.
//!
//! The size of each result depends on the data, so these operations wait for the device.

use crate::array::codegen::params::{In, Out, parameters};
use crate::array::codegen::walk::Walk;
use crate::array::error::show;
use crate::array::ops::index::Picks;
use crate::array::{Array, DType, Error, Executor, Expr, Kind, Op, Result, ScanOptions, Strides};
use crate::census::PinnedCaller;

parameters! {
    struct Compact<'a> {
        /// What the true elements pick, or without `starts` their number in each chunk.
        output: Out<'a> = "item_t",
        /// The number of true elements before each chunk, and in all.
        starts: Option<In<'a>> = "long",
        mask: In<'a> = "uchar",
        length: usize,
        chunk_length: usize,
        /// The vector that they pick from, if not from the positions.
        source: Option<In<'a>> = "item_t",
        stride: isize,
    }
}

impl Executor<'_> {
    /// For each axis, the `Int64` indices of the non-zero elements of `input`, in C order.
    #[track_caller]
    pub fn nonzero(&self, input: &Array) -> Result<Vec<Array>> {
        let _caller = PinnedCaller::new();
        if input.rank() == 0 {
            return Err(Error::Shape("nonzero needs an array with at least one axis".into()));
        }
        let positions = self.true_positions(input)?;
        if input.rank() == 1 {
            return Ok(vec![positions]);
        }
        (0..input.rank())
            .map(|axis| self.eval(index_along(&positions, input.shape(), axis)))
            .collect()
    }

    /// NumPy's `array[mask]`. The mask has the shape of the leading axes, and one axis replaces
    /// them, with an entry for each of its non-zero elements.
    #[track_caller]
    pub fn mask_select(&self, array: &Array, mask: &Array) -> Result<Array> {
        check_mask(array, mask)?;
        // Elements that are evenly spaced need no list of their positions.
        if mask.shape() == array.shape()
            && let Some(vector) = array.try_reshape(&[array.len()])?
        {
            let _caller = PinnedCaller::new();
            return self.on_one_state(mask, |mask| self.count_and_compact(mask, Some(&vector)));
        }
        self.read_picks(&self.pick_masked(array, mask)?)
    }

    /// Assigns `values` to the elements that [`mask_select`](Self::mask_select) would read.
    #[track_caller]
    pub fn mask_assign<'e>(
        &self,
        array: &Array,
        mask: &Array,
        values: impl Into<Expr<'e>>,
    ) -> Result<()> {
        crate::profile::note_line();
        check_mask(array, mask)?;
        let values: Expr = values.into();
        if mask.shape() == array.shape()
            && values.shape()?.is_empty()
            && array.dtype().kind() != Kind::Opaque
            && (array.check_computed().is_ok() || self.queue().context().is_gated())
        {
            // One value needs no positions, and so no wait. But this way reads the array, and so
            // cannot mend a failure.
            let (mask, value) = (mask.expr().cast(DType::Bool), values.cast(array.dtype()));
            return self.assign(array, mask.select(&self.eval(value)?, array));
        }
        self.write_picks(&self.pick_masked(array, mask)?, values)
    }

    fn pick_masked<'a>(&self, array: &'a Array, mask: &Array) -> Result<Picks<'a>> {
        let positions = self.true_positions(mask)?;
        let strides = [Strides::from_slice(array.layout().strides())];
        let masked = Walk::over(array.shape(), &strides, 0..mask.rank());
        let step = |axis: usize| {
            index_along(&positions, &masked.shape, axis) * masked.strides[0][axis] as i64
        };
        let (offsets, scale) = match masked.rank() {
            1 => (positions.clone(), masked.strides[0][0]),
            rank => (self.eval((1..rank).fold(step(0), |sum, axis| sum + step(axis)))?, 1),
        };
        // SAFETY: positions are below the mask's length, which is that of the masked axes unless
        // there are no positions.
        unsafe { Picks::replacing(array, 0..mask.rank(), &offsets, scale) }
    }

    /// The positions, in C order, of the non-zero elements of `mask`.
    #[track_caller]
    pub(crate) fn true_positions(&self, mask: &Array) -> Result<Array> {
        let _caller = PinnedCaller::new();
        self.on_one_state(mask, |mask| self.count_and_compact(mask, None))
    }

    /// The positions of the non-zero elements of `mask`, or the elements at them of `vector`, which
    /// is as long.
    fn count_and_compact(&self, mask: &Array, vector: Option<&Array>) -> Result<Array> {
        let mask = self.contiguous_as(mask, DType::Bool)?;
        let dtype = vector.map_or(DType::Int64, Array::dtype);
        if mask.is_empty() {
            return self.output(&[0], dtype);
        }
        let chunk_length = self.tuning().mask_run;
        let chunks = mask.len().div_ceil(chunk_length);
        let compact = |output: &Array, starts: Option<&Array>, vector: Option<&Array>| {
            let (item, selects) = (output.dtype().bits(), vector.is_some());
            let width = self.tuning().group_width;
            let launcher = self.launcher("compact", &(item, selects), width, |source, _| {
                source.element("item", item);
                source.define("SELECTS", selects);
                source.parameters::<Compact>();
                source.push(include_str!("compact.cl"));
                Ok(())
            })?;
            let parameters = Compact {
                output: Out(output),
                starts: starts.map(In),
                mask: In(&mask),
                length: mask.len(),
                chunk_length,
                source: vector.map(In),
                stride: vector.map_or(0, |vector| vector.layout().strides()[0]),
            };
            // SAFETY: there is a tally for each chunk, and its picks end at the next chunk's. They
            // are below the mask's length, which is the vector's.
            unsafe { self.launch_items(&launcher, chunks, &parameters) }
        };

        let counts = self.output(&[chunks], DType::Int64)?;
        compact(&counts, None, None)?;
        let starts =
            self.cumulative_sum(&counts, 0, ScanOptions { dtype: None, include_initial: true })?;
        let total = self.item::<i64>(&starts.narrow(0, chunks..chunks + 1)?)? as usize;
        let picked = self.output(&[total], dtype)?;
        if total > 0 {
            compact(&picked, Some(&starts), vector)?;
        }
        Ok(picked)
    }
}

/// The index along `axis` of `shape` of the elements at `positions`.
fn index_along<'a>(positions: &'a Array, shape: &[usize], axis: usize) -> Expr<'a> {
    let inner: usize = shape[axis + 1..].iter().product();
    Expr::from(positions)
        .binary(Op::FloorDivide, inner as i64)
        .binary(Op::Remainder, shape[axis] as i64)
}

fn check_mask(array: &Array, mask: &Array) -> Result<()> {
    // The array API lets any axis of a mask be empty.
    let fits = |(&own, &masked): (&usize, &usize)| own == masked || own == 0;
    if mask.rank() > array.rank() || !mask.shape().iter().zip(array.shape()).all(fits) {
        let (mask, array) = (show(mask.shape()), show(array.shape()));
        return Err(Error::Index(format!("a mask of shape {mask} does not match shape {array}")));
    }
    Ok(())
}
