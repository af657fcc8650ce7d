//! Totals by bin, with the same bits on every run.
//!
//! Counts are sums of integers. Unless a CPU adds weights [in turn](super::rows), they are summed
//! as [`Executor::apply_at`] would.

use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::{Array, DType, Executor, Kind, Result};

/// The most elements of one launch, whose counts have 32 bits.
const MOST_AT_ONCE: usize = 1 << 31;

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
                None => self.sum_by_place(bins, weights, length + 1)?.narrow(0, 0..length),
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
                source.define("OWN_BINS", self.own_words(width));
                source.parameters::<Tally>();
                source.push(include_str!("tally.cl"));
                Ok(())
            })?;
        // A work-group's own counts should not outweigh the elements that go into them.
        let has_own_bins = length <= self.own_words(launcher.width);
        let least = if has_own_bins { tuning.tally_run.max(length) } else { launcher.width };
        let (count, most) = (values.len(), self.most_tallying_groups(launcher.width));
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
}
