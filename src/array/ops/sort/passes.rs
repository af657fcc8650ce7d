//! Choosing among the sorting kernels for contiguous rows of real numbers.

use crate::array::codegen::params::{In, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::{Array, DType, Direction, Executor, Kind, Result};

parameters! {
    /// What every sorting kernel is told.
    #[derive(Clone, Copy)]
    pub(super) struct Rows<'a> {
        input: In<'a> = "bits_t",
        rows: usize,
        length: usize,
        /// Inverts the sign bit of signed integers, and every bit to descend.
        flip: usize,
    }
}

parameters! {
    struct SortShort<'a> {
        rows: Rows<'a>,
        output: Out<'a> = "bits_t",
        positions: Option<Out<'a>> = "long",
        /// A row is padded to `1 << padded_bits` slots.
        padded_bits: usize,
    }
}

/// What kernels need to know of the elements. Integers of one size share their kernels.
#[derive(Clone, Copy, Hash)]
pub(super) struct Keys {
    bits: DType,
    pub is_float: bool,
}

impl Keys {
    /// The size of an element in local memory.
    pub fn word_size(self) -> usize {
        self.bits.size().max(4)
    }

    pub fn declare(self, source: &mut Source) {
        let (bits, wide) = (source.ty(self.bits), self.word_size() == 8);
        let word = if wide { "ulong" } else { "uint" };
        source.push(&format!("typedef {bits} bits_t;\ntypedef {word} word_t;"));
        if self.is_float {
            let infinity = match self.bits.size() {
                2 => crate::half::bits_of(f64::INFINITY).into(),
                4 => f32::INFINITY.to_bits().into(),
                _ => f64::INFINITY.to_bits(),
            };
            source.push(&format!("#define INFINITY_BITS ((word_t){infinity}UL)"));
        }
        source.push(include_str!("sort_key.cl"));
    }
}

/// How to sort.
#[derive(Clone, Copy)]
pub(crate) struct SortJob<'a> {
    pub direction: Direction,
    pub with_positions: bool,
    /// A contiguous array, apart from the input, for the positions if they are asked for and
    /// otherwise for the values.
    pub out: Option<&'a Array>,
    /// Whether the input is a vector, and the caller will wait for the device anyway.
    pub may_wait: bool,
}

impl SortJob<'_> {
    /// Asks for values and positions, in new arrays.
    pub fn with_positions(direction: Direction) -> Self {
        SortJob { direction, with_positions: true, out: None, may_wait: false }
    }

    /// The same job for one of several launches, of which only the last may write to `out`.
    pub(super) fn with_out_if(self, is_last: bool) -> Self {
        SortJob { out: self.out.filter(|_| is_last), ..self }
    }

    pub(super) fn rows(self, input: &Array) -> Rows<'_> {
        let (dtype, length) = (input.dtype(), input.shape()[input.rank() - 1]);
        let sign = if dtype.kind() == Kind::Signed { 1 << (8 * dtype.size() - 1) } else { 0 };
        let flip = if self.direction == Direction::Descending { !sign } else { sign };
        Rows { input: In(input), rows: input.len() / length, length, flip }
    }
}

/// Sorted rows, and where in its row each element came from, if that was asked for.
pub(crate) struct Sorted {
    pub values: Array,
    pub positions: Option<Array>,
}

impl Sorted {
    /// The values and their positions, which must have been asked for.
    pub fn with_positions(self) -> (Array, Array) {
        (self.values, self.positions.expect("positions were asked for"))
    }
}

impl Executor<'_> {
    /// Sorts rows of real numbers. Only their `bytes` lowest bytes are sure to be looked at.
    #[track_caller]
    pub(crate) fn sort_low_bytes(
        &self,
        input: &Array,
        bytes: usize,
        job: SortJob,
    ) -> Result<Sorted> {
        if input.is_empty() {
            return self.sort_output(input, job);
        }
        let (input, dtype) = (self.contiguous(input)?, input.dtype());
        let keys = Keys { bits: dtype.bits(), is_float: dtype.is_inexact() };
        let (rows, tuning) = (job.rows(&input), self.tuning());
        let mut shifts: Vec<_> = (0..bytes.max(1)).map(|byte| 8 * byte).collect();
        if self.is_cpu() {
            let fitting = self.limits().local_mem_size / (keys.word_size() + 2);
            let slots = 1 << fitting.min(tuning.sort_short_row).ilog2();
            // This kernel is slow, but compiles in a third of the time.
            if slots >= input.len() {
                return self.sort_short(&input, keys, job, slots);
            }
            let has_few_digits = bytes <= tuning.sort_counted_bytes;
            if rows.length < if has_few_digits { tuning.sort_short_row } else { u32::MAX as usize }
            {
                return self.merge_sort(&input, keys, job);
            }
        } else if self.suits_tile_sort(rows, keys, shifts.len()) {
            return self.tile_sort(&input, keys, job);
        } else if job.may_wait && input.len() * (shifts.len() - 1) >= tuning.sort_least_to_inspect {
            shifts = self.varying_digits(rows, keys)?;
        }
        self.radix_sort(&input, keys, job, &shifts)
    }

    #[track_caller]
    pub(super) fn sort_output(&self, input: &Array, job: SortJob) -> Result<Sorted> {
        let (shape, dtype) = (input.shape(), input.dtype());
        Ok(match job.with_positions {
            true => Sorted {
                positions: Some(self.output_or(job.out, shape, DType::Int64)?),
                values: self.output(shape, dtype)?,
            },
            false => Sorted { values: self.output_or(job.out, shape, dtype)?, positions: None },
        })
    }

    #[track_caller]
    fn sort_short(&self, input: &Array, keys: Keys, job: SortJob, slots: usize) -> Result<Sorted> {
        let width = self.tuning().group_width;
        let launcher = self.launcher("sort_short", &(keys, slots), width, |source, _| {
            keys.declare(source);
            source.parameters::<SortShort>();
            source.define("SLOTS", slots);
            source.push(include_str!("sort_short.cl"));
            Ok(())
        })?;
        let (sorted, rows) = (self.sort_output(input, job)?, job.rows(input));
        let padded_bits = rows.length.next_power_of_two().ilog2() as usize;
        let (output, positions) = (Out(&sorted.values), sorted.positions.as_ref().map(Out));
        let groups = rows.rows.div_ceil(slots >> padded_bits);
        // SAFETY: all three arrays hold `rows` rows of `length`, and a padded row fits the slots.
        unsafe {
            self.launch_groups(
                &launcher,
                groups,
                &SortShort { rows, output, positions, padded_bits },
            )?
        };
        Ok(sorted)
    }
}
