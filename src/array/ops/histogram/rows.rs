//! Totals by bin on a CPU, where each thread keeps rows of its own.

use crate::array::codegen::params::{In, InOut, parameters};
use crate::array::{Array, DType, Executor, Kind, Op, ReduceOptions, Reduction, Result};

/// The bytes between rows, so that no two threads write to one line of a cache.
const GAP: usize = 128;
/// The most bins for which a thread takes several rows in turn, and how many.
const FEW_BINS: usize = 128;
const TURNS: usize = 4;

parameters! {
    struct TallyRows<'a> {
        totals: InOut<'a> = "total_t",
        length: usize,
        /// From one row to the next.
        pitch: usize,
        /// Vectors of `count` elements, each with its step.
        bins: In<'a> = "stored_bin_t",
        step: isize,
        weights: Option<In<'a>> = "stored_weight_t",
        weight_step: isize,
        count: usize,
        chunk_length: usize,
    }
}

impl Executor<'_> {
    /// The type in which a CPU can add up any number of weights of `dtype` in turn, if it has one.
    pub(super) fn type_for_adding_in_turn(&self, dtype: DType) -> Option<DType> {
        let wide = match dtype.kind() {
            Kind::Float => DType::Float64,
            Kind::Complex => DType::Complex128,
            _ => dtype,
        };
        (self.is_cpu() && (self.limits().has_fp64 || !wide.needs_fp64())).then_some(wide)
    }

    /// The totals of `length` bins, as [`tally`](Self::tally) gives them. They are added up in
    /// `adding`, and without weights must fit it. Neither `bins` nor the result is empty.
    pub(super) fn tally_in_rows(
        &self,
        bins: &Array,
        weights: Option<&Array>,
        length: usize,
        adding: DType,
    ) -> Result<Array> {
        // A row should not outweigh the elements that go into it.
        let (count, least) = (bins.len(), self.tuning().tally_run.max(length));
        let turns = if length <= FEW_BINS && count >= least { TURNS } else { 1 };
        let key = (bins.dtype(), weights.map(Array::dtype), adding, turns);
        let launcher = self.launcher("tally_rows", &key, 1, |source, _| {
            let term = key.1.map_or("1".into(), |from| source.cast("weight", from, adding));
            let add = source.op(Op::Add, adding)?;
            source.push(&format!("#define ADD(total, weight) {add}(total, {term})"));
            source.element("bin", key.0);
            source.element("weight", key.1.unwrap_or(adding));
            source.element("total", adding);
            source.define("TURNS", turns);
            source.parameters::<TallyRows>();
            source.push(include_str!("rows.cl"));
            Ok(())
        })?;
        let chunk_length = count.div_ceil((count / least).clamp(1, self.limits().compute_units));
        let chunks = count.div_ceil(chunk_length);
        let pitch = if chunks > 1 { length + GAP / adding.size() } else { length };
        let totals = self.zeros(&[chunks * turns, pitch], adding)?;
        let step = |vector: &Array| vector.layout().strides()[0];
        let parameters = TallyRows {
            totals: InOut(&totals),
            length,
            pitch,
            bins: In(bins),
            step: step(bins),
            weights: weights.map(In),
            weight_step: weights.map_or(0, step),
            count,
            chunk_length,
        };
        // SAFETY: the kernel reads `count` elements of each vector, and adds only to the bins below
        // `length` in the rows of its chunk.
        unsafe { self.launch_groups(&launcher, chunks, &parameters) }?;
        let options = ReduceOptions {
            dtype: Some(weights.map_or(DType::Int64, |_| adding)),
            ..ReduceOptions::along(&[0])
        };
        let sums = match chunks * turns {
            1 => totals.reshape(&[length])?,
            _ => self.reduce(Reduction::Sum, &totals.narrow(1, 0..length)?, options)?,
        };
        self.contiguous_as(&sums, weights.map_or(DType::Int64, Array::dtype))
    }
}
