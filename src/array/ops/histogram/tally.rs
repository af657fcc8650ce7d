//! Totals by bin, with the same bits on every run.
//!
//! Counts are sums of integers. Unless a CPU adds weights [in turn](super::rows), they are sorted by
//! bin, and then summed in a tree whose shape depends on the data alone.

use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::ops::sort::SortJob;
use crate::array::{
    Array, DType, Direction, Executor, Kind, Op, ReduceOptions, Reduction, Result, Side,
};

/// The most bins that a work-group counts by itself, for each of its work-items.
const OWN_BINS_PER_ITEM: usize = 16;
/// The most elements of one launch, whose counts have 32 bits.
const MOST_AT_ONCE: usize = 1 << 31;
/// A level of the tree has one sum for each 64 of the level below.
const BLOCK_BITS: usize = 6;

parameters! {
    struct Tally<'a> {
        counts: InOut<'a> = "uint",
        values: Values<'a>,
    }
}

parameters! {
    /// The same in C, for a lone work-group that writes every total.
    struct LoneTally<'a> {
        counts: Out<'a> = "uint",
        values: Values<'a>,
    }
}

parameters! {
    struct Values<'a> {
        is_alone: bool,
        length: usize,
        /// A vector of `count` elements, `step` apart.
        values: In<'a> = "stored_value_t",
        step: isize,
        count: usize,
        chunk_length: usize,
        /// One more than `length`, and contiguous.
        edges: Option<In<'a>> = "stored_edge_t",
        are_even: bool,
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
    /// For each bin below `length`, how often it is among the unsigned vector `bins`, or the sum of
    /// its `weights`. No bin is above `length`.
    pub(super) fn tally(
        &self,
        bins: &Array,
        weights: Option<&Array>,
        length: usize,
    ) -> Result<Array> {
        match weights {
            Some(weights) if bins.is_empty() || length == 0 => {
                self.zeros(&[length], weights.dtype())
            }
            Some(weights) => match self.type_for_adding_in_turn(weights.dtype()) {
                Some(adding) => self.tally_in_rows(bins, Some(weights), length, adding),
                None => self.weigh_bins(&self.contiguous_as(bins, DType::UInt32)?, weights, length),
            },
            None => self.count_bins(bins, None, length),
        }
    }

    /// How many of the vector `values` are in each of `length` bins. They are the numbers of their
    /// bins, unless a GPU is given contiguous `edges` of a type that holds them, and is told whether
    /// they are even.
    pub(super) fn count_bins(
        &self,
        values: &Array,
        edges: Option<(&Array, bool)>,
        length: usize,
    ) -> Result<Array> {
        if values.is_empty() || length == 0 {
            return self.zeros(&[length], DType::Int64);
        }
        let count_from = |start| {
            let part = values.narrow(0, start..values.len().min(start + MOST_AT_ONCE))?;
            match self.is_cpu() {
                true => self.tally_in_rows(&part, None, length, DType::UInt32),
                false => self.count_in_groups(&part, edges, length),
            }
        };
        let totals = count_from(0)?;
        for start in (MOST_AT_ONCE..values.len()).step_by(MOST_AT_ONCE) {
            self.assign(&totals, &totals + &count_from(start)?)?;
        }
        Ok(totals)
    }

    fn count_in_groups(
        &self,
        values: &Array,
        edges: Option<(&Array, bool)>,
        length: usize,
    ) -> Result<Array> {
        let (edges, are_even) = edges.unzip();
        let (tuning, dtypes) = (self.tuning(), (values.dtype(), edges.map(Array::dtype)));
        // A driver may need some local memory too.
        let room = self.limits().local_mem_size.saturating_sub(256) / 4;
        let most_own_bins = |width| room.min(width * OWN_BINS_PER_ITEM);
        let launcher =
            self.wide_launcher("tally", &dtypes, tuning.tally_width, |source, width| {
                let edge = dtypes.1.unwrap_or(DType::UInt32);
                let real =
                    if edge.kind() == Kind::Float { edge.computed() } else { DType::Float32 };
                let real = source.ty(real);
                source.push(&format!("typedef {real} real_t;"));
                source.element("value", dtypes.0);
                source.element("edge", edge);
                source.define("HAS_EDGES", edges.is_some());
                source.define("BATCH", tuning.tally_batch);
                source.define("OWN_BINS", most_own_bins(width));
                source.parameters::<Tally>();
                source.push(include_str!("tally.cl"));
                Ok(())
            })?;
        // A work-group's own counts should not outweigh the elements that go into them.
        let has_own_bins = length <= most_own_bins(launcher.width);
        let least = if has_own_bins { tuning.tally_run.max(length) } else { launcher.width };
        let groups_per_unit = tuning.tally_items_per_unit.div_ceil(launcher.width);
        let (count, most) = (values.len(), self.limits().compute_units * groups_per_unit);
        let is_alone = has_own_bins && count <= launcher.width * tuning.tally_lone_run;
        let chunks = if is_alone { 1 } else { (count / least).clamp(1, most) };
        let chunk_length = count.div_ceil(chunks).next_multiple_of(launcher.width);
        let totals = match is_alone {
            true => self.output(&[length], DType::Int64)?,
            false => self.zeros(&[length], DType::Int64)?,
        };
        let (counts, groups) = (totals.reinterpret(DType::UInt32)?, count.div_ceil(chunk_length));
        let values = Values {
            is_alone,
            length,
            values: In(values),
            step: values.layout().strides()[0],
            count,
            chunk_length,
            edges: edges.map(In),
            are_even: are_even == Some(true),
        };
        // SAFETY: the kernel reads `count` values and the edges up to `length`. It counts only the
        // bins below that.
        unsafe {
            match is_alone {
                true => {
                    self.launch_groups(&launcher, 1, &LoneTally { counts: Out(&counts), values })
                }
                false => {
                    self.launch_groups(&launcher, groups, &Tally { counts: InOut(&counts), values })
                }
            }
        }?;
        Ok(totals)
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
