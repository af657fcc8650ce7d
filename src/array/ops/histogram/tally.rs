//! Totals by bin, with the same bits on every run.
//!
//! Counts are sums of integers. Weights are sorted by bin, and then summed in a tree
//! whose shape depends on the data alone.

use crate::array::codegen::params::{In, InOut, parameters};
use crate::array::ops::sort::SortJob;
use crate::array::{Array, DType, Direction, Executor, Op, ReduceOptions, Reduction, Result, Side};

/// The most bins that a work-group counts by itself, in 16 KiB.
const OWN_BINS: usize = 4096;
/// The most elements of one launch, whose counts have 32 bits.
const MOST_AT_ONCE: usize = 1 << 31;
/// A level of the tree has one sum for each 64 of the level below.
const BLOCK_BITS: usize = 6;

parameters! {
    struct Tally<'a> {
        counts: InOut<'a> = "uint",
        length: usize,
        bins: In<'a> = "uint",
        count: usize,
        chunk_length: usize,
    }
}

parameters! {
    struct Segments<'a> {
        totals: InOut<'a> = "stored_value_t",
        count: usize,
        /// Where each segment starts among the terms, and where the last ends.
        bounds: In<'a> = "long",
        values: In<'a> = "stored_value_t",
        /// The position of the last of the values.
        last: isize,
        shift: usize,
    }
}

impl Executor<'_> {
    /// For each bin below `length`, how often it is among `bins`, or the sum of its `weights`.
    /// `bins` is a new, contiguous `UInt32` vector with none above `length`.
    pub(super) fn tally(
        &self,
        bins: &Array,
        weights: Option<&Array>,
        length: usize,
    ) -> Result<Array> {
        match weights {
            _ if bins.is_empty() || length == 0 => {
                self.zeros(&[length], weights.map_or(DType::Int64, Array::dtype))
            }
            Some(weights) => self.weigh_bins(bins, weights, length),
            None => {
                let part = |start| bins.narrow(0, start..bins.len().min(start + MOST_AT_ONCE));
                let totals = self.count_bins(&part(0)?, length)?;
                for start in (MOST_AT_ONCE..bins.len()).step_by(MOST_AT_ONCE) {
                    self.assign(&totals, &totals + &self.count_bins(&part(start)?, length)?)?;
                }
                Ok(totals)
            }
        }
    }

    fn count_bins(&self, bins: &Array, length: usize) -> Result<Array> {
        let launcher = self.launcher("tally", &(), self.tuning().group_width, |source, _| {
            source.define("OWN_BINS", OWN_BINS);
            source.define("OWN_ROWS", self.is_cpu());
            source.parameters::<Tally>();
            source.push(include_str!("tally.cl"));
            Ok(())
        })?;
        let (count, run) = (bins.len(), self.tuning().tally_run * launcher.width);
        // A row of counts should not outweigh the elements that go into it.
        let most_rows = if self.is_cpu() { self.limits().compute_units } else { 1 };
        let rows = (count / run.max(length)).clamp(1, most_rows);
        let chunk_length = if self.is_cpu() { count.div_ceil(rows) } else { run };
        let counts = self.zeros(&[rows, length], DType::UInt32)?;
        let tally = Tally { counts: InOut(&counts), length, bins: In(bins), count, chunk_length };
        // SAFETY: the kernel reads `count` contiguous bins, and counts only those below `length`,
        // in the first row or in that of its chunk.
        unsafe { self.launch_groups(&launcher, count.div_ceil(chunk_length), &tally) }?;
        let options = ReduceOptions { dtype: Some(DType::Int64), ..ReduceOptions::along(&[0]) };
        match rows {
            1 => self.contiguous_as(&counts.reshape(&[length])?, DType::Int64),
            _ => self.reduce(Reduction::Sum, &counts, options),
        }
    }

    fn weigh_bins(&self, bins: &Array, weights: &Array, length: usize) -> Result<Array> {
        let (bytes, dtype) = (length.ilog2() as usize / 8 + 1, weights.dtype().computed());
        let sorted =
            self.sort_low_bytes(bins, bytes, SortJob::with_positions(Direction::Ascending))?;
        let (bins, order) = sorted.with_positions();
        let names = self.arange(0, 1, length + 1, DType::UInt32)?;
        let bounds = self.searchsorted(&bins, &names, Side::Left)?;
        let mut values = self.contiguous_as(&self.take_along_unchecked(weights, &order)?, dtype)?;
        let launcher =
            self.launcher("segments", &dtype, self.tuning().pointwise_width, |source, _| {
                let add = source.op(Op::Add, dtype)?;
                source.element("value", dtype);
                source.push(&format!("#define add {add}"));
                source.define("BLOCK_BITS", BLOCK_BITS);
                source.parameters::<Segments>();
                source.push(include_str!("segments.cl"));
                Ok(())
            })?;
        let totals = self.zeros(&[length], dtype)?;
        for shift in (0..).step_by(BLOCK_BITS) {
            let segments = Segments {
                totals: InOut(&totals),
                count: length,
                bounds: In(&bounds),
                values: In(&values),
                last: values.len() as isize - 1,
                shift,
            };
            // SAFETY: there is one more bound than totals, and positions are held to the values.
            unsafe { self.launch_items(&launcher, length, &segments) }?;
            let shape = [values.len() >> BLOCK_BITS, 1 << BLOCK_BITS];
            if shape[0] == 0 {
                break;
            }
            let blocks = values.narrow(0, 0..shape[0] * shape[1])?.reshape(&shape)?;
            let options = ReduceOptions { dtype: Some(dtype), ..ReduceOptions::along(&[1]) };
            values = self.reduce(Reduction::Sum, &blocks, options)?;
        }
        self.contiguous_as(&totals, weights.dtype())
    }
}
