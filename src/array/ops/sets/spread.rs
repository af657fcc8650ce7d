//! Repeating each entry as often as an array of counts says.

use super::Side;
use crate::array::codegen::params::{In, Out, parameters};
use crate::array::{
    Array, DType, Error, Executor, Expr, Kind, Op, ReduceOptions, Reduction, Result, ScanOptions,
    Shape, resolve_axis,
};
use crate::census::PinnedCaller;

parameters! {
    struct Spread<'a> {
        output: Out<'a> = "item_t",
        length: usize,
        chunk_length: usize,
        ends: In<'a> = "long",
        entries: usize,
        source: Option<In<'a>> = "item_t",
        stride: isize,
    }
}

impl Executor<'_> {
    /// Repeats each entry along `axis` as often as `counts` says. There is an integer count for
    /// each entry, or one for all.
    #[track_caller]
    pub fn repeat(&self, input: &Array, counts: &Array, axis: isize) -> Result<Array> {
        let _caller = PinnedCaller::new();
        self.on_one_state(counts, |counts| self.repeat_by(input, counts, axis))
    }

    fn repeat_by(&self, input: &Array, counts: &Array, axis: isize) -> Result<Array> {
        let axis = resolve_axis(axis, input.rank())?;
        let extent = input.shape()[axis];
        if counts.dtype().kind() > Kind::Signed {
            return Err(Error::Type(format!("counts must be integers, not {}", counts.dtype())));
        }
        let counts = self.contiguous_as(counts, DType::Int64)?.broadcast_to(&[extent])?;
        if extent == 0 {
            return self.output(input.shape(), input.dtype());
        }
        // A sum that has wrapped is negative at the first entry where it does.
        let ends = self.cumulative_sum(&counts, 0, ScanOptions::default())?;
        let both = Expr::from(&counts).binary(Op::Minimum, &ends);
        if self.item::<i64>(&self.reduce(Reduction::Min, both, ReduceOptions::default())?)? < 0 {
            return Err(Error::Value("counts must not be negative, nor add up to 2**63".into()));
        }
        let mut shape = Shape::from_slice(input.shape());
        shape[axis] = self.item::<i64>(&ends.narrow(0, extent - 1..extent)?)? as usize;
        if shape.contains(&0) {
            return self.output(&shape, input.dtype());
        }
        let sources = match self.is_cpu() {
            true if input.len() == extent => {
                let vector = input.reshape(&[extent])?;
                return self.spread(Some(&vector), &ends, shape[axis])?.reshape(&shape);
            }
            true => self.spread(None, &ends, shape[axis])?,
            false => {
                let positions = self.arange(0, 1, shape[axis], DType::Int64)?;
                self.searchsorted(&ends.narrow(0, 0..extent - 1)?, &positions, Side::Right)?
            }
        };
        // SAFETY: a search among `extent - 1` ends gives at most `extent - 1`. A CPU's entries fill all
        // places, since the last end is their number.
        unsafe { self.take_unchecked(input, axis, &sources) }
    }

    /// A CPU's result for a `vector`, or without one the entry that each place comes from. `ends` is
    /// the running sum of the counts, which add up to `length`.
    fn spread(&self, vector: Option<&Array>, ends: &Array, length: usize) -> Result<Array> {
        let output = self.output(&[length], vector.map_or(DType::Int64, Array::dtype))?;
        let (item, selects) = (output.dtype().bits(), vector.is_some());
        let launcher = self.launcher("spread", &(item, selects), 1, |source, _| {
            source.element("item", item);
            source.define("SELECTS", selects);
            source.parameters::<Spread>();
            source.push(include_str!("spread.cl"));
            Ok(())
        })?;
        let chunk_length = self.tuning().elementwise_least_run;
        let parameters = Spread {
            output: Out(&output),
            length,
            chunk_length,
            ends: In(ends),
            entries: ends.len(),
            source: vector.map(In),
            stride: vector.map_or(0, |vector| vector.layout().strides()[0]),
        };
        // SAFETY: each work-item writes inside its chunk, and reads entries that the vector has.
        unsafe { self.launch_groups(&launcher, length.div_ceil(chunk_length), &parameters)? };
        Ok(output)
    }
}
