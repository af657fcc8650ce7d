//! Stable sorting along an axis.
//!
//! Short rows are sorted in local memory by one launch, and long ones a byte at a time, from the
//! least significant. As in NumPy, NaN is greater than every number and the two zeros are equal.

use crate::Arg;
use crate::array::codegen::launcher::{items_that_fit, plan, read_or_stand_in};
use crate::array::codegen::source::Source;
use crate::array::{
    Array, DType, Error, Executor, Expr, Kind, Op, Reduction, Result, ScanOptions, resolve_axis,
};
use crate::census::PinnedCaller;

/// The number of values of one digit.
const RADIX: usize = 256;
/// The longest row that is sorted in local memory.
const SHORT_ROW: usize = 2048;

/// Which way to sort. Equal elements keep their order either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// The least first, and NaN last.
    #[default]
    Ascending,
    /// NaN first, and then the greatest.
    Descending,
}

/// What kernels need to know of the elements. Integers of one size share their kernels.
#[derive(Clone, Copy, Hash)]
struct Keys {
    bits: DType,
    is_float: bool,
}

impl Keys {
    /// The size of an element in local memory.
    fn word_size(self) -> usize {
        self.bits.size().max(4)
    }

    fn declare(self, source: &mut Source) {
        let (bits, wide) = (source.ty(self.bits), self.word_size() == 8);
        let word = if wide { "ulong" } else { "uint" };
        source.push(&format!("typedef {bits} bits_t;\ntypedef {word} word_t;"));
        if self.is_float {
            let infinity =
                if wide { f64::INFINITY.to_bits() } else { f32::INFINITY.to_bits().into() };
            source.push(&format!("#define INFINITY_BITS ((word_t){infinity}UL)"));
        }
        source.push(include_str!("sort_key.cl"));
    }
}

/// A request to sort the rows of a contiguous array.
#[derive(Clone, Copy)]
struct Job {
    keys: Keys,
    rows: usize,
    length: usize,
    flip: usize,
    with_positions: bool,
}

impl Job {
    /// The kernels' `plan_t`.
    fn plan(self, input: &Array, [chunk_length, chunks]: [usize; 2], shift: usize) -> [usize; 8] {
        let Job { rows, length, flip, with_positions, .. } = self;
        let offset = input.layout().offset();
        [offset, rows, length, chunk_length, chunks, flip, shift, with_positions.into()]
    }
}

/// Sorted rows, and where in its row each element came from, if that was asked for.
pub(crate) struct Sorted {
    values: Array,
    positions: Option<Array>,
}

impl Sorted {
    /// The values and their positions, which must have been asked for.
    pub fn with_positions(self) -> (Array, Array) {
        (self.values, self.positions.expect("positions were asked for"))
    }

    /// The values stand in for positions that were not asked for, which no kernel touches.
    fn outputs(&self) -> [&Array; 2] {
        [&self.values, self.positions.as_ref().unwrap_or(&self.values)]
    }
}

impl Executor<'_> {
    /// A copy of `input`, sorted along `axis`. Complex numbers are ordered by their real parts,
    /// and then by their imaginary parts.
    #[track_caller]
    pub fn sort(&self, input: &Array, axis: isize, direction: Direction) -> Result<Array> {
        self.along_last(input, axis, |rows| Ok(self.sort_rows(rows, direction, false)?.values))
    }

    /// The `Int64` positions along `axis` that put `input` in order.
    #[track_caller]
    pub fn argsort(&self, input: &Array, axis: isize, direction: Direction) -> Result<Array> {
        self.along_last(input, axis, |rows| Ok(self.sort_with_positions(rows, direction)?.1))
    }

    /// Applies `work`, which acts on the last axis, to `axis`.
    #[track_caller]
    fn along_last(
        &self,
        input: &Array,
        axis: isize,
        work: impl FnOnce(&Array) -> Result<Array>,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let axis = resolve_axis(axis, input.rank())?;
        let last = input.rank() - 1;
        self.contiguous(&work(&input.move_axis(axis, last)?)?.move_axis(last, axis)?)
    }

    /// The sorted rows of `input`, and the positions that they came from.
    #[track_caller]
    pub(crate) fn sort_with_positions(
        &self,
        input: &Array,
        direction: Direction,
    ) -> Result<(Array, Array)> {
        Ok(self.sort_rows(input, direction, true)?.with_positions())
    }

    #[track_caller]
    fn sort_rows(
        &self,
        input: &Array,
        direction: Direction,
        with_positions: bool,
    ) -> Result<Sorted> {
        match input.dtype().kind() {
            Kind::Opaque => Err(Error::Type(format!("cannot sort {}", input.dtype()))),
            Kind::Complex => self.on_one_state(input, |input| self.sort_complex(input, direction)),
            _ => self.on_one_state(input, |input| {
                self.sort_low_bytes(input, input.dtype().size(), direction, with_positions)
            }),
        }
    }

    /// Sorts by each part of the order in turn, the least significant first.
    #[track_caller]
    fn sort_complex(&self, input: &Array, direction: Direction) -> Result<Sorted> {
        let by = |values: &Array, op| {
            self.argsort(&self.eval(Expr::from(values).unary(op))?, -1, direction)
        };
        let mut positions = by(input, Op::Imag)?;
        let mut values = self.take_along_unchecked(input, &positions)?;
        for op in [Op::Real, Op::Isnan] {
            let order = by(&values, op)?;
            values = self.take_along_unchecked(&values, &order)?;
            positions = self.take_along_unchecked(&positions, &order)?;
        }
        Ok(Sorted { values, positions: Some(positions) })
    }

    /// Sorts rows of real numbers. Only their `bytes` lowest bytes are sure to be looked at.
    #[track_caller]
    pub(crate) fn sort_low_bytes(
        &self,
        input: &Array,
        bytes: usize,
        direction: Direction,
        with_positions: bool,
    ) -> Result<Sorted> {
        let dtype = input.dtype();
        if input.is_empty() {
            return self.sort_output(input, with_positions);
        }
        let length = input.shape()[input.rank() - 1];
        let sign = if dtype.kind() == Kind::Signed { 1 << (8 * dtype.size() - 1) } else { 0 };
        let job = Job {
            keys: Keys { bits: dtype.bits(), is_float: dtype.is_inexact() },
            rows: input.len() / length,
            length,
            flip: if direction == Direction::Descending { !sign } else { sign },
            with_positions,
        };
        let input = self.contiguous(input)?;
        let fitting = self.limits().local_mem_size / (job.keys.word_size() + 2);
        // A CPU does better by counting, as soon as a row outweighs the table of counts.
        let slots = 1 << fitting.min(if self.is_cpu() { RADIX } else { SHORT_ROW }).ilog2();
        if length <= slots {
            return self.sort_short(&input, job, slots);
        }
        // Positions are later trusted as indices, so they come from a copy that nobody can change
        // between counting and scattering.
        let values = if with_positions { self.copy(&input)? } else { input };
        let mut sorted = Sorted { values, positions: None };
        for byte in 0..bytes.max(1) {
            sorted = self.radix_pass(&sorted, job, 8 * byte)?;
        }
        Ok(sorted)
    }

    #[track_caller]
    fn sort_output(&self, input: &Array, with_positions: bool) -> Result<Sorted> {
        let positions = with_positions.then(|| self.output(input.shape(), DType::Int64));
        Ok(Sorted {
            values: self.output(input.shape(), input.dtype())?,
            positions: positions.transpose()?,
        })
    }

    #[track_caller]
    fn sort_short(&self, input: &Array, job: Job, slots: usize) -> Result<Sorted> {
        let width = self.cooperative_width();
        let launcher = self.launcher("sort_short", &(job.keys, slots), width, |source, _| {
            job.keys.declare(source);
            source.define("SLOTS", slots);
            source.push(include_str!("sort_short.cl"));
            Ok(())
        })?;
        let sorted = self.sort_output(input, job.with_positions)?;
        let shift = job.length.next_power_of_two().ilog2() as usize;
        let words = job.plan(input, [0, 0], shift);
        let [values, positions] = sorted.outputs().map(|output| Arg::Write(output.memory()));
        let args = [values, positions, Arg::Read(input.memory()), plan(&words)];
        // SAFETY: all three arrays hold `rows` rows of `length`, and a padded row fits the slots.
        unsafe { self.launch_groups(&launcher, job.rows.div_ceil(slots >> shift), &args)? };
        Ok(sorted)
    }

    /// Sorts by the digit at `shift`, keeping the order that earlier passes gave to equal digits.
    #[track_caller]
    fn radix_pass(&self, from: &Sorted, job: Job, shift: usize) -> Result<Sorted> {
        let Job { keys, rows, length, with_positions, .. } = job;
        let items = |width: usize| {
            // Beside the tile, the kernel keeps 20 bytes a digit and 38 a work-item.
            let room = self.limits().local_mem_size.saturating_sub(20 * RADIX + 38 * width + 128);
            let item_size = keys.word_size() + if with_positions { 2 } else { 0 };
            items_that_fit(76 / item_size + 2 * usize::from(item_size > 4), room, width * item_size)
        };
        let width = self.cooperative_width();
        let count = self.launcher("sort_count", &keys, width, |source, _| {
            keys.declare(source);
            source.push(include_str!("sort_count.cl"));
            Ok(())
        })?;
        let scatter =
            self.launcher("sort_scatter", &(keys, with_positions), width, |source, width| {
                keys.declare(source);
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
        let (input, units) = (&from.values, self.limits().compute_units);
        let chunk_length = if scatter.width == 1 {
            input.len().div_ceil(4 * units).clamp(1 << 14, 1 << 24)
        } else {
            let tile = items(scatter.width) * scatter.width;
            tile * (input.len() / (32 * units * tile)).clamp(1, 16)
        };
        let chunks = length.div_ceil(chunk_length);
        let words = job.plan(input, [chunk_length, chunks], shift);

        let counts = self.output(&[rows, RADIX * chunks], DType::Int64)?;
        let args = [Arg::Write(counts.memory()), Arg::Read(input.memory()), plan(&words)];
        // SAFETY: each group reads one chunk and writes its RADIX counts.
        unsafe { self.launch_groups(&count, rows * chunks, &args)? };
        let starts =
            self.cumulative_sum(&counts, 1, ScanOptions { dtype: None, include_initial: true })?;

        let sorted = self.sort_output(input, with_positions)?;
        let origins = read_or_stand_in(from.positions.as_ref(), sorted.outputs()[1]);
        let [values, positions] = sorted.outputs().map(|output| Arg::Write(output.memory()));
        let (input, starts) = (Arg::Read(input.memory()), Arg::Read(starts.memory()));
        // SAFETY: the starts were counted from this input, so they deal out each row's places once.
        unsafe {
            self.launch_groups(
                &scatter,
                rows * chunks,
                &[values, positions, input, origins, starts, plan(&words)],
            )?
        };
        Ok(sorted)
    }
}
