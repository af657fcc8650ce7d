//! Counting repeats by hashing, so that a CPU need not sort a row that has few distinct values.

use super::infinity_bits;
use crate::array::codegen::params::{In, Out, parameters};
use crate::array::{Array, DType, Executor, Kind, Result};

/// A chunk has at least this many elements for each entry, so that giving up wastes little.
const LEAST_REPEATS: usize = 16;
/// Up to this many slots cost next to nothing, so a small table is made sparser to save collisions.
const CHEAP_SLOTS: usize = 1 << 13;

parameters! {
    struct CountRepeats<'a> {
        /// The arrays of [`Repeats`], and how many entries each chunk has used.
        values: Out<'a> = "bits_t",
        weights: Out<'a> = "long",
        firsts: Out<'a> = "long",
        used: Out<'a> = "uint",
        /// Each chunk's hash table, of `1 << slot_bits` slots.
        slots: Out<'a> = "ushort",
        input: In<'a> = "bits_t",
        /// The elements and the chunks of a row.
        length: usize,
        chunks: usize,
        chunk_length: usize,
        room: usize,
        slot_bits: usize,
        /// Bits that are greater than these, without the top one, are those of a distinct NaN.
        greatest: usize,
    }
}

/// Entries that each stand for some elements with the same bits. In each row, their values first occur
/// in the same order as those of the elements.
pub(crate) struct Repeats {
    pub values: Array,
    /// How many elements each stands for, which may be none.
    pub weights: Array,
    /// Where in its row the first of those is.
    pub firsts: Array,
}

impl Executor<'_> {
    /// A much shorter vector of entries for all of `input`, unless a chunk has more than `room`
    /// distinct values. It may wait for the device, and still give none.
    pub(crate) fn without_most_repeats(
        &self,
        input: &Array,
        room: usize,
        equal_nan: bool,
    ) -> Result<Option<Repeats>> {
        if input.len() < self.tuning().unique_least_to_hash
            || room == 0
            || input.dtype().kind() > Kind::Float
        {
            return Ok(None);
        }
        let row = self.contiguous(input)?.reshape(&[1, input.len()])?;
        let chunks = self.limits().compute_units;
        let (entries, used) = self.count_repeats(&row, chunks, room, equal_nan)?;
        let most = self.to_vec::<u32>(&used)?.into_iter().max().unwrap_or(0) as usize;
        if most > entries.values.shape()[2] {
            return Ok(None);
        }
        let [values, weights, firsts] = [entries.values, entries.weights, entries.firsts]
            .map(|array| self.flatten(&array.narrow(2, 0..most)?));
        Ok(Some(Repeats { values: values?, weights: weights?, firsts: firsts? }))
    }

    /// Cuts each row of a contiguous matrix of real numbers into up to `chunks`, with up to `room`
    /// entries each. A row must have enough elements for one.
    ///
    /// It gives the entries in the shape (rows, chunks, room), and how many each chunk has used. That
    /// is more than it has room for if it gave up.
    pub(super) fn count_repeats(
        &self,
        matrix: &Array,
        chunks: usize,
        room: usize,
        equal_nan: bool,
    ) -> Result<(Repeats, Array)> {
        let (tuning, dtype) = (self.tuning(), matrix.dtype());
        let launcher = self.launcher("repeats", &dtype.bits(), 1, |source, _| {
            source.element("bits", dtype.bits());
            source.define("FEW", self.lanes(dtype.size()));
            source.parameters::<CountRepeats>();
            source.push(include_str!("repeats.cl"));
            Ok(())
        })?;
        let [rows, length] = [0, 1].map(|axis| matrix.shape()[axis]);
        let chunk_length = length.div_ceil(chunks).max(tuning.unique_least_to_hash).min(length);
        let (chunks, room) =
            (length.div_ceil(chunk_length), room.min(chunk_length / LEAST_REPEATS));
        let slot_bits = (4 * room).max(CHEAP_SLOTS.min(32 * room)).ilog2() as usize;
        let each_entry = |dtype| self.output(&[rows, chunks, room], dtype);
        let entries = Repeats {
            values: each_entry(dtype)?,
            weights: each_entry(DType::Int64)?,
            firsts: each_entry(DType::Int64)?,
        };
        let used = self.output(&[rows, chunks], DType::UInt32)?;
        let has_distinct_nans = dtype.is_inexact() && !equal_nan;
        let parameters = CountRepeats {
            values: Out(&entries.values),
            weights: Out(&entries.weights),
            firsts: Out(&entries.firsts),
            used: Out(&used),
            slots: Out(&self.output(&[used.len() << slot_bits], DType::UInt16)?),
            input: In(matrix),
            length,
            chunks,
            chunk_length,
            room,
            slot_bits,
            greatest: if has_distinct_nans { infinity_bits(dtype.size()) } else { u64::MAX }
                as usize,
        };
        // SAFETY: each work-item has its own part of every array. Its table never fills, since it
        // gives up when its entries do.
        unsafe { self.launch_groups(&launcher, used.len(), &parameters)? };
        Ok((entries, used))
    }
}
