//! Dropping repeats by hashing, so that a CPU need not sort an array that has few distinct values.

use crate::array::codegen::params::{In, Out, parameters};
use crate::array::ops::sort::infinity_bits;
use crate::array::{Array, DType, Executor, Kind, Result};

/// A chunk has at least this many elements for each entry, so that giving up wastes little.
const LEAST_REPEATS: usize = 16;

parameters! {
    struct DropRepeats<'a> {
        /// Each chunk's entries, in the order of their first elements: `room` values and their counts.
        values: Out<'a> = "bits_t",
        weights: Out<'a> = "long",
        /// The entries that each chunk has used, or more than `room` if it gave up.
        used: Out<'a> = "uint",
        /// Each chunk's hash table, of `1 << slot_bits` slots.
        slots: Out<'a> = "ushort",
        input: In<'a> = "bits_t",
        length: usize,
        chunk_length: usize,
        room: usize,
        slot_bits: usize,
        /// Bits that are greater than these, without the top one, are those of a distinct NaN.
        greatest: usize,
    }
}

impl Executor<'_> {
    /// A much shorter vector in which the values of `input` first occur in the same order, and how
    /// many elements each entry stands for. It may wait for the device, and still give none.
    pub(super) fn without_most_repeats(
        &self,
        input: &Array,
        equal_nan: bool,
    ) -> Result<Option<(Array, Array)>> {
        let (tuning, dtype, length) = (self.tuning(), input.dtype(), input.len());
        if length < tuning.unique_least_to_hash || dtype.kind() > Kind::Float {
            return Ok(None);
        }
        let launcher = self.launcher("repeats", &dtype.bits(), 1, |source, _| {
            source.element("bits", dtype.bits());
            source.parameters::<DropRepeats>();
            source.push(include_str!("repeats.cl"));
            Ok(())
        })?;
        let chunk_length =
            length.div_ceil(self.limits().compute_units).max(tuning.unique_least_to_hash);
        let chunks = length.div_ceil(chunk_length);
        let room = (chunk_length / LEAST_REPEATS).min(tuning.unique_most_hashed);
        let slot_bits = room.ilog2() as usize + 2;
        let values = self.output(&[chunks, room], dtype)?;
        let weights = self.output(&[chunks, room], DType::Int64)?;
        let used = self.output(&[chunks], DType::UInt32)?;
        let has_distinct_nans = dtype.is_inexact() && !equal_nan;
        let parameters = DropRepeats {
            values: Out(&values),
            weights: Out(&weights),
            used: Out(&used),
            slots: Out(&self.output(&[chunks << slot_bits], DType::UInt16)?),
            input: In(&self.contiguous(input)?),
            length,
            chunk_length,
            room,
            slot_bits,
            greatest: if has_distinct_nans { infinity_bits(dtype.size()) } else { u64::MAX }
                as usize,
        };
        // SAFETY: each work-item has its own part of every array. Its table never fills, since it
        // gives up when its entries do.
        unsafe { self.launch_groups(&launcher, chunks, &parameters)? };
        let most = self.to_vec::<u32>(&used)?.into_iter().max().unwrap_or(0) as usize;
        let joined = |array: &Array| self.flatten(&array.narrow(1, 0..most)?);
        (most <= room).then(|| Ok((joined(&values)?, joined(&weights)?))).transpose()
    }
}
