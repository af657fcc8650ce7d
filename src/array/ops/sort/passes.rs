//! Launching the sorting kernels on contiguous rows of real numbers.

use crate::array::codegen::launcher::items_that_fit;
use crate::array::codegen::params::{In, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::{Array, DType, Direction, Executor, Kind, Reduction, Result, ScanOptions};

/// The number of values of one digit.
const RADIX: usize = 256;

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

parameters! {
    #[derive(Clone, Copy)]
    struct RadixPass<'a> {
        rows: Rows<'a>,
        chunk_length: usize,
        chunks: usize,
        /// The lowest bit of this pass's digit.
        shift: usize,
    }
}

parameters! {
    struct Count<'a> {
        pass: RadixPass<'a>,
        /// In the shape (rows, RADIX, chunks).
        counts: Out<'a> = "long",
    }
}

parameters! {
    struct Scatter<'a> {
        pass: RadixPass<'a>,
        /// The counts, summed along each row from zero: the shape is (rows, 1 + RADIX * chunks).
        starts: In<'a> = "long",
        output: Out<'a> = "bits_t",
        positions: Option<Out<'a>> = "long",
        /// The positions that the pass before found.
        origins: Option<In<'a>> = "long",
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
        source.define("RADIX", RADIX);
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
}

impl SortJob<'_> {
    /// Asks for values and positions, in new arrays.
    pub fn with_positions(direction: Direction) -> Self {
        SortJob { direction, with_positions: true, out: None }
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
        let (length, tuning) = (job.rows(&input).length, self.tuning());
        let fitting = self.limits().local_mem_size / (keys.word_size() + 2);
        let slots = 1 << fitting.min(tuning.sort_short_row).ilog2();
        // On a CPU this kernel is slow, but compiles in a third of the time.
        if slots >= if self.is_cpu() { input.len() } else { length } {
            return self.sort_short(&input, keys, job, slots);
        }
        let has_few_digits = bytes <= tuning.sort_counted_bytes;
        let merged_below = if has_few_digits { tuning.sort_short_row } else { u32::MAX as usize };
        if self.is_cpu() && length < merged_below {
            return self.merge_sort(&input, keys, job);
        }
        // Positions are later trusted as indices, so they come from a copy that nobody can change
        // between counting and scattering.
        let values = if job.with_positions { self.copy(&input)? } else { input };
        let mut sorted = Sorted { values, positions: None };
        for byte in 0..bytes.max(1) {
            let out = job.out.filter(|_| byte + 1 >= bytes);
            sorted = self.radix_pass(&sorted, keys, SortJob { out, ..job }, 8 * byte)?;
        }
        Ok(sorted)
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

    /// Sorts by the digit at `shift`, keeping the order that earlier passes gave to equal digits.
    #[track_caller]
    fn radix_pass(&self, from: &Sorted, keys: Keys, job: SortJob, shift: usize) -> Result<Sorted> {
        let (input, tuning, with_positions) = (&from.values, self.tuning(), job.with_positions);
        let items = |width: usize| {
            // Beside the tile, the kernel keeps 20 bytes a digit and 38 a work-item.
            let room = self.limits().local_mem_size.saturating_sub(20 * RADIX + 38 * width + 128);
            let item_size = keys.word_size() + if with_positions { 2 } else { 0 };
            let wanted = tuning.sort_bytes_per_item / item_size + 2 * usize::from(item_size > 4);
            items_that_fit(wanted, room, width * item_size)
        };
        let count = self.launcher("sort_count", &keys, tuning.group_width, |source, _| {
            keys.declare(source);
            source.parameters::<Count>();
            source.push(include_str!("sort_count.cl"));
            Ok(())
        })?;
        let key = (keys, with_positions);
        let scatter =
            self.launcher("sort_scatter", &key, tuning.group_width, |source, width| {
                keys.declare(source);
                source.parameters::<Scatter>();
                if width > 1 && self.limits().is_cpu {
                    // PoCL 7.1 miscompiles the work-group form of this kernel when it is unrolled.
                    source.push("#undef UNROLL\n#define UNROLL");
                }
                source.define("POSITIONS", with_positions);
                source.define("ITEMS", items(width));
                Reduction::Sum.declare(source, DType::UInt32)?;
                source.push(include_str!("../scan/scan_group.cl"));
                source.push(include_str!("sort_scatter.cl"));
                Ok(())
            })?;
        let wanted_chunks = tuning.sort_chunks_per_unit * self.limits().compute_units;
        let chunk_length = if scatter.width == 1 {
            // The kernels count a chunk's elements in 32 bits.
            input.len().div_ceil(wanted_chunks).clamp(tuning.sort_least_run, 1 << 24)
        } else {
            let tile = items(scatter.width) * scatter.width;
            tile * (input.len() / (wanted_chunks * tile)).clamp(1, tuning.sort_tiles_per_chunk)
        };
        let rows = job.rows(input);
        let chunks = rows.length.div_ceil(chunk_length);
        let (pass, groups) = (RadixPass { rows, chunk_length, chunks, shift }, rows.rows * chunks);

        let counts = self.output(&[rows.rows, RADIX * chunks], DType::Int64)?;
        // SAFETY: each group reads one chunk and writes its RADIX counts.
        unsafe { self.launch_groups(&count, groups, &Count { pass, counts: Out(&counts) })? };
        let starts =
            self.cumulative_sum(&counts, 1, ScanOptions { dtype: None, include_initial: true })?;

        let sorted = self.sort_output(input, job)?;
        let parameters = Scatter {
            pass,
            starts: In(&starts),
            output: Out(&sorted.values),
            positions: sorted.positions.as_ref().map(Out),
            origins: from.positions.as_ref().map(In),
        };
        // SAFETY: the starts were counted from this input, so they deal out each row's places once.
        unsafe { self.launch_groups(&scatter, groups, &parameters)? };
        Ok(sorted)
    }
}
