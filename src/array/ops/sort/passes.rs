//! Choosing among the sorting kernels for rows of real numbers.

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
    /// Where a kernel that has [`Form::declare`] puts what it has sorted.
    pub(super) struct Results<'a> {
        /// The positions if they are asked for, and otherwise the values.
        result: Out<'a> = "result_t",
        /// Whether the positions are an `origin_t` each, as they are between launches.
        is_interim: bool,
        /// The values, if they go with positions.
        values: Option<Out<'a>> = "bits_t",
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

/// The bits of infinity, for floats of `size` bytes.
pub(crate) fn infinity_bits(size: usize) -> u64 {
    match size {
        2 => crate::half::bits_of(f64::INFINITY).into(),
        4 => f32::INFINITY.to_bits().into(),
        _ => f64::INFINITY.to_bits(),
    }
}

/// What kernels need to know of the elements. Integers of one size share their kernels.
#[derive(Clone, Copy, Hash)]
pub(super) struct Keys {
    bits: DType,
    pub is_float: bool,
}

impl Keys {
    pub fn of(dtype: DType) -> Self {
        Keys { bits: dtype.bits(), is_float: dtype.is_inexact() }
    }

    /// The size of an element in local memory.
    pub fn word_size(self) -> usize {
        self.bits.size().max(4)
    }

    pub fn declare(self, source: &mut Source) {
        let (bits, wide) = (source.ty(self.bits), self.word_size() == 8);
        let word = if wide { "ulong" } else { "uint" };
        source.push(&format!("typedef {bits} bits_t;\ntypedef {word} word_t;"));
        if self.is_float {
            let infinity = infinity_bits(self.bits.size());
            source.push(&format!("#define INFINITY_BITS ((word_t){infinity}UL)"));
        }
        source.push(include_str!("sort_key.cl"));
    }
}

/// What the source of a kernel that moves elements depends on.
#[derive(Clone, Copy, Hash)]
pub(super) struct Form {
    pub keys: Keys,
    pub with_positions: bool,
    /// The unsigned type that holds a position in a row.
    pub origin: DType,
}

impl Form {
    pub fn declare(self, source: &mut Source) {
        self.keys.declare(source);
        let origin = source.ty(self.origin);
        source.push(&format!("typedef {origin} origin_t;"));
        source.define("POSITIONS", self.with_positions);
        source.push(include_str!("sort_results.cl"));
    }
}

/// What a sort is to give.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    Values,
    Positions,
    Both,
}

/// How to sort.
#[derive(Clone, Copy)]
pub(crate) struct SortJob<'a> {
    pub direction: Direction,
    pub wanted: Wanted,
    /// A contiguous array, apart from the input, for the positions if they are asked for and
    /// otherwise for the values.
    pub out: Option<&'a Array>,
    /// Where the caller will move the last axis to, if it then wants C order. Unless a kernel can
    /// write that order cheaply, the results are in C order as they are.
    pub home_axis: Option<usize>,
    /// Whether the input is a vector, and the caller will wait for the device anyway.
    pub may_wait: bool,
}

impl SortJob<'_> {
    /// Asks for results in new arrays.
    pub fn new(direction: Direction, wanted: Wanted) -> Self {
        SortJob { direction, wanted, out: None, home_axis: None, may_wait: false }
    }

    /// Asks for values and positions, in new arrays.
    pub fn with_positions(direction: Direction) -> Self {
        Self::new(direction, Wanted::Both)
    }

    pub(super) fn rows(self, input: &Array) -> Rows<'_> {
        let (dtype, length) = (input.dtype(), input.shape()[input.rank() - 1]);
        let sign = if dtype.kind() == Kind::Signed { 1 << (8 * dtype.size() - 1) } else { 0 };
        let flip = if self.direction == Direction::Descending { !sign } else { sign };
        Rows { input: In(input), rows: input.len() / length, length, flip }
    }
}

/// Sorted rows, and where in its row each element came from. Each is there if it was wanted.
pub(crate) struct Sorted {
    pub(super) values: Option<Array>,
    pub(super) positions: Option<Array>,
}

impl Sorted {
    /// The values, which must have been asked for.
    pub fn values(&self) -> &Array {
        self.values.as_ref().expect("values were asked for")
    }

    /// The values and their positions, which must have been asked for.
    pub fn with_positions(self) -> (Array, Array) {
        self.values.zip(self.positions).expect("both were asked for")
    }

    pub(super) fn results(&self) -> Results<'_> {
        let result = self.positions.as_ref().unwrap_or_else(|| self.values());
        let values = self.positions.as_ref().and(self.values.as_ref()).map(Out);
        Results { result: Out(result), is_interim: result.dtype() != DType::Int64, values }
    }
}

impl Executor<'_> {
    /// Sorts rows of real numbers.
    #[track_caller]
    pub(super) fn sort_reals(&self, input: &Array, job: SortJob) -> Result<Sorted> {
        if input.is_empty() {
            return self.sort_output(input, job);
        }
        let (dtype, rows, tuning) = (input.dtype(), job.rows(input), self.tuning());
        let keys = Keys::of(dtype);
        let origin = if u32::try_from(rows.length).is_ok() { DType::UInt32 } else { DType::UInt64 };
        let form = Form { keys, with_positions: job.wanted != Wanted::Values, origin };
        let mut shifts: Vec<_> = (0..dtype.size()).map(|byte| 8 * byte).collect();
        // Floats seldom share a digit in their high half.
        let skippable = if keys.is_float { (shifts.len() - 1) / 2 } else { shifts.len() - 1 };
        let inspects = job.may_wait && input.len() * skippable >= tuning.sort_least_to_inspect;
        let suits_tiles = |passes| !self.is_cpu() && self.suits_tile_sort(rows, form, passes);
        if !inspects && suits_tiles(shifts.len()) {
            return self.tile_sort(input, form, job);
        }
        let (is_own, input) = (!input.is_contiguous(), self.contiguous(input)?);
        if self.is_cpu() {
            let fitting = self.limits().local_mem_size / (keys.word_size() + 2);
            let slots = 1 << fitting.min(tuning.sort_short_row).ilog2();
            // This kernel is slow, but compiles in a third of the time.
            if slots >= input.len() {
                return self.sort_short(&input, keys, job, slots);
            }
            let has_few_digits = dtype.size() <= tuning.sort_counted_bytes;
            if rows.length < if has_few_digits { tuning.sort_short_row } else { u32::MAX as usize }
            {
                return self.merge_sort(&input, keys, job);
            }
        } else if inspects {
            shifts = self.varying_digits(job.rows(&input), keys)?;
            if suits_tiles(shifts.len()) {
                return self.tile_sort(&input, form, job);
            }
        }
        self.radix_sort(input, is_own, form, job, &shifts)
    }

    /// The arrays for the results of `job`, in C order.
    #[track_caller]
    pub(super) fn sort_output(&self, input: &Array, job: SortJob) -> Result<Sorted> {
        let make = |out, dtype| self.output_or(out, input.shape(), dtype).map(Some);
        let (values, positions) = match job.wanted {
            Wanted::Values => (make(job.out, input.dtype())?, None),
            Wanted::Positions => (None, make(job.out, DType::Int64)?),
            Wanted::Both => (make(None, input.dtype())?, make(job.out, DType::Int64)?),
        };
        Ok(Sorted { values, positions })
    }

    /// The arrays that one launch fills for the next.
    #[track_caller]
    pub(super) fn interim_output(&self, input: &Array, form: Form) -> Result<Sorted> {
        let positions = form.with_positions.then(|| self.output(input.shape(), form.origin));
        let values = Some(self.output(input.shape(), input.dtype())?);
        Ok(Sorted { values, positions: positions.transpose()? })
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
        let wanted = if job.wanted == Wanted::Values { job.wanted } else { Wanted::Both };
        let (sorted, rows) = (self.sort_output(input, SortJob { wanted, ..job })?, job.rows(input));
        let padded_bits = rows.length.next_power_of_two().ilog2() as usize;
        let (output, positions) = (Out(sorted.values()), sorted.positions.as_ref().map(Out));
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
