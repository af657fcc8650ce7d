//! Launching `fft.cl`, once for each pass of a transform whose length has only small factors.
//!
//! The passes are Stockham's: each reads and writes in an order that leaves nothing to reorder at
//! the end. The first also does what is to be done to the input, and the last what is to be done to
//! the result, so that neither takes a trip through memory of its own.

use std::f64::consts::FRAC_PI_8;

use super::lengths::{self, LARGEST_RADIX};
use super::tables::fine_bits;
use crate::array::codegen::args::IndexWidth;
use crate::array::codegen::params::{In, Number, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::{Array, DType, Executor, Kind, Result, Scalar, Shape, Strides};

/// The radices that a kernel for any length has unrolled.
const COMMON_RADICES: [usize; 5] = [2, 3, 4, 5, 8];
/// The widest butterfly that is ever unrolled.
const WIDEST_UNROLLED: usize = 16;
const LOCAL_BYTES: usize = 32 << 10;
/// A lone work-item's vector, with a lane for each line.
const VECTOR_BYTES: usize = 64;

/// What the second half of a sequence is, if only the first is given.
#[derive(Clone, Copy, PartialEq)]
pub enum Mirror {
    None = 0,
    Same = 1,
    Conjugates = -1,
}

/// How a sequence is made from the input's elements. Beyond those it has zeros.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    /// The sequence has zeros from here on, too.
    pub period: usize,
    pub mirror: Mirror,
    pub conjugates: bool,
    /// Contiguous, with one for each position of the period. They come last.
    pub factors: Option<&'a Array>,
}

impl Reading<'_> {
    pub fn plain(period: usize) -> Self {
        Reading { period, mirror: Mirror::None, conjugates: false, factors: None }
    }
}

/// How the result is made from the transform, in this order.
#[derive(Clone, Copy)]
pub struct Writing<'a> {
    pub kept: usize,
    /// Contiguous, with one for each kept entry. They multiply the entries' conjugates.
    pub factors: Option<&'a Array>,
    pub scale: f64,
    pub conjugates: bool,
    /// If the input is real, its length. The entries at zero and at half of it are real.
    pub symmetric_period: Option<usize>,
    /// Whether only the real parts are kept.
    pub is_real: bool,
}

impl Writing<'_> {
    pub fn whole(kept: usize) -> Self {
        let (factors, conjugates, symmetric_period, is_real) = Default::default();
        Writing { kept, factors, scale: 1.0, conjugates, symmetric_period, is_real }
    }

    pub fn dtype(&self, input: DType) -> Result<DType> {
        if self.is_real { Ok(input.real()) } else { input.promote(DType::Complex64) }
    }
}

/// Declares the numbers that a kernel for one large job has as constants, and any other reads from
/// its plan. The kernel writes `SETTING(name)`.
macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Hash)]
        struct Settings {
            $($(#[$doc])* $name: usize,)*
        }

        const _: () = {
            use crate::array::codegen::args::Args;
            use crate::array::codegen::params::{Declarations, Parameter};

            impl Parameter<'_> for Settings {
                fn declare(_: &str, _: &str, to: &mut Declarations) {
                    $(usize::declare(stringify!($name), "", to);)*
                }

                fn pass(&self, args: &mut Args) -> Result<()> {
                    $(self.$name.pass(args)?;)*
                    Ok(())
                }
            }
        };

        impl Settings {
            fn define(&self, source: &mut Source) {
                $(source.define(concat!("FIXED_", stringify!($name)), self.$name);)*
            }
        }
    };
}

settings! {
    /// The length of a *line*: one of the short transforms that make up the pass.
    length,
    /// A work-group takes `1 << line_bits` lines.
    line_bits,
    reads_real,
    /// Whether the input has to be padded, mirrored or multiplied.
    prepares,
    /// Whether it is not the first pass.
    turns_first,
    /// Whether a line's elements are nearer one another in the input than neighbouring lines are.
    reads_along,
    /// Whether the result has to be cut, multiplied or made real.
    finishes,
    writes_along,
    /// Whether it leaves out what follows from the symmetry of a real transform.
    halved,
}

parameters! {
    /// Strides count real numbers, of which a complex element has two.
    struct Pass<'a> {
        output: Out<'a> = "real_t",
        input: In<'a> = "real_t",
        twiddles: In<'a> = "complex_t",
        places: In<'a> = "uint",
        turns: In<'a> = "complex_t",
        /// Without factors, these are any table, and the last positions in them are zero.
        input_factors: In<'a> = "complex_t",
        output_factors: In<'a> = "complex_t",
        /// For the imaginary parts.
        input_sign: Number = "real_t",
        /// For the real and the imaginary parts.
        output_scales: Number = "complex_t",
        settings: Settings,
        /// A byte for each stage, from the lowest.
        radices: usize,
        /// It steps through the sequences of `input` and `output`.
        batch: &'a Walk = "BATCH_RANK",
        /// The sequences that the axes after the transformed one hold.
        inner: usize,
        lines: usize,
        lines_per_sequence: usize,
        /// Those of them that it transforms.
        lines_taken: usize,
        first_length: usize,
        followed: usize,
        /// The product of the lengths of the earlier passes.
        done: usize,
        fine_bits: usize,
        input_stride: isize,
        output_stride: isize,
        available: usize,
        period: usize,
        mirror: isize,
        has_input_factors: bool,
        last_input_factor: usize,
        kept: usize,
        has_output_factors: bool,
        last_output_factor: usize,
        symmetric_period: usize,
        writes_real: bool,
    }
}

/// All that the kernel's source depends on.
#[derive(Hash)]
struct Form<'a> {
    dtype: DType,
    index: IndexWidth,
    batch_rank: usize,
    /// The positions that the buffer holds: of all lines on a GPU, and of each on a CPU.
    capacity: usize,
    /// Whether it can do a radix that it has not unrolled.
    has_wide_stage: bool,
    /// The settings and the radices, if they are constants.
    fixed: Option<(Settings, &'a [usize])>,
}

impl Form<'_> {
    fn write(&self, source: &mut Source, is_cpu: bool) {
        let (real, complex) = (source.ty(self.dtype.real()), source.ty(self.dtype));
        let lanes = (VECTOR_BYTES / self.dtype.real().size()).to_string();
        let lanes = if is_cpu { &lanes } else { "" };
        source.push(&format!("typedef {real} real_t;\ntypedef {complex} complex_t;"));
        source.push(&format!("typedef {real}{lanes} lanes_t;"));
        let suffix = if self.dtype.needs_fp64() { "" } else { "f" };
        for k in 1..4 {
            source.push(&format!("#define COS_{k} {}{suffix}", (k as f64 * FRAC_PI_8).cos()));
        }
        source.walks(2, self.index);
        source.define("BATCH_RANK", self.batch_rank);
        source.define("CAPACITY", self.capacity);
        source.define("SERIAL", is_cpu);
        source.define("LARGEST_RADIX", LARGEST_RADIX);
        source.define("HAS_WIDE_STAGE", self.has_wide_stage);
        source.parameters::<Pass>();
        source.push(include_str!("buffer.cl"));

        let mut unrolled = self.fixed.map_or(&COMMON_RADICES[..], |(_, radices)| radices).to_vec();
        unrolled.retain(|&radix| radix <= WIDEST_UNROLLED);
        unrolled.sort_unstable();
        unrolled.dedup();
        // Zero stands for any odd radix.
        for radix in unrolled.iter().chain(is_cpu.then_some(&0)) {
            source.push(&format!("#define UNROLLED {radix}\n#define STAGE stage_{radix}"));
            source.push(include_str!("stage.cl"));
        }
        if self.has_wide_stage && !is_cpu {
            source.push(include_str!("wide_stage.cl"));
        }
        if let Some((settings, radices)) = self.fixed {
            settings.define(source);
            let run = |radix| match unrolled.contains(radix) {
                true => format!("RUN({radix}, false, stage_{radix}(STAGE_ARGUMENTS)) "),
                false => format!("RUN({radix}, true, ) "),
            };
            source.push(&format!("#define STAGES {}", radices.iter().map(run).collect::<String>()));
        }
        source.push(include_str!("fft.cl"));
    }
}

/// One pass of a transform along an axis.
#[derive(Clone, Copy)]
struct Step {
    axis: usize,
    /// The length of the whole transform, the part of it that earlier passes did, and its own.
    whole: usize,
    done: usize,
    length: usize,
    /// The length of the first pass, and how many of its frequencies the later ones take.
    first_length: usize,
    followed: usize,
}

impl Executor<'_> {
    /// The transform of a smooth `length` along `axis` of `x`, which is not empty.
    pub(super) fn transform_in_passes(
        &self,
        x: &Array,
        (axis, whole): (usize, usize),
        reading: Reading,
        writing: Writing,
    ) -> Result<Array> {
        let (dtype, tuning) = (x.dtype().promote(DType::Complex64)?, self.tuning());
        let capacity = self.fft_capacity(dtype);
        let is_cached = x.len() / x.shape()[axis] * whole * dtype.size() <= tuning.fft_cached_bytes;
        let burst = if is_cached { tuning.fft_least_burst } else { tuning.fft_burst };
        let is_last_axis = x.shape()[axis + 1..].iter().all(|&extent| extent == 1);
        // Where a line's elements are far apart, a group needs several lines to use whole bursts.
        let longest = match burst / dtype.size() {
            _ if self.is_cpu() || (is_last_axis && whole <= capacity) => capacity,
            _ if whole <= capacity * dtype.size() / tuning.fft_least_burst => whole,
            lines => capacity / lines,
        };
        let lengths = lengths::passes(whole, longest);
        let first_length = lengths[0];
        let is_symmetric = x.dtype().kind() == Kind::Float
            && reading.factors.is_none()
            && (writing.symmetric_period, writing.kept) == (Some(whole), whole / 2 + 1);
        // Lines that are taken together stay neighbours.
        let together = if self.is_cpu() { 2 * VECTOR_BYTES } else { burst } / dtype.size();
        let followed = match is_symmetric && lengths.len() > 1 {
            true => (first_length / 2 + 1).next_multiple_of(together).min(first_length),
            false => first_length,
        };
        let (mut x, mut done) = (x.clone(), 1);
        for length in lengths {
            let reading = if done == 1 { reading } else { Reading::plain(whole) };
            let writing = if done * length == whole { writing } else { Writing::whole(whole) };
            let step = Step { axis, whole, done, length, first_length, followed };
            x = self.run_pass(&x, step, reading, writing)?;
            done *= length;
        }
        Ok(x)
    }

    fn fft_capacity(&self, dtype: DType) -> usize {
        match self.is_cpu() {
            true => self.tuning().fft_longest_line,
            false => 1 << (self.limits().local_mem_size.min(LOCAL_BYTES) / dtype.size()).ilog2(),
        }
    }

    fn run_pass(&self, x: &Array, step: Step, reading: Reading, writing: Writing) -> Result<Array> {
        let Step { axis, whole, done, length, first_length, followed } = step;
        let (dtype, tuning) = (x.dtype().promote(DType::Complex64)?, self.tuning());
        let mut shape = Shape::from_slice(x.shape());
        shape[axis] = writing.kept;
        let result = self.output(&shape, writing.dtype(dtype)?)?;
        let parts = |it: &Array| if it.dtype() == dtype { it.real() } else { Ok(it.clone()) };
        let (input, output) = (parts(x)?, parts(&result)?);

        let strides = [&input, &output].map(|it| Strides::from_slice(it.layout().strides()));
        let mut batch = Walk::over(&shape, &strides, (0..shape.len()).filter(|&it| it != axis));
        batch.pad_to(if batch.rank() <= 2 { 2 } else { batch.rank().next_multiple_of(4) });
        let lines_taken =
            if done == 1 { whole / length } else { whole / length / first_length * followed };
        let (inner, lines) = (shape[axis + 1..].iter().product(), batch.len() * lines_taken);
        let line_distance = batch.strides[0][batch.rank() - 1].unsigned_abs();
        let available = x.shape()[axis].min(reading.period);
        let settings = Settings {
            length,
            line_bits: 0,
            reads_real: (x.dtype().kind() == Kind::Float).into(),
            prepares: (available < whole || reading.mirror != Mirror::None).into(),
            turns_first: (done > 1).into(),
            reads_along: (length == whole && strides[0][axis].unsigned_abs() < line_distance)
                .into(),
            finishes: (writing.kept < whole
                || writing.is_real
                || writing.factors.is_some()
                || writing.symmetric_period.is_some())
            .into(),
            writes_along: (done == 1 && inner == 1).into(),
            halved: (followed < first_length).into(),
        };

        let least = match length.is_power_of_two() {
            true => tuning.fft_least_for_common_kernel,
            false => tuning.fft_least_for_own_kernel,
        };
        let is_fixed = !self.is_cpu() && lines * length >= least;
        let radices = lengths::stages(length, if is_fixed { WIDEST_UNROLLED } else { 8 });
        let (capacity, width) = (self.fft_capacity(dtype), self.group_size(tuning.group_width));
        // A small job is spread over all compute units, as far as each work-item still has work.
        let wanted = (lines / (tuning.fft_groups_per_unit * self.limits().compute_units).max(1))
            .max(if length == whole && inner == 1 {
                1
            } else {
                tuning.fft_least_burst / dtype.size()
            })
            .max(2 * width / length)
            .max(1);
        let with_lines = |width: usize| {
            let lines = match self.is_cpu() {
                true => VECTOR_BYTES / dtype.real().size(),
                false => (capacity / length).min(width).min(wanted.min(lines.next_power_of_two())),
            };
            Settings { line_bits: lines.ilog2() as usize, ..settings }
        };
        let index = IndexWidth::covering(batch.len() * whole, [&input, &output]);
        let is_unrolled = |radix: &usize| match is_fixed {
            true => *radix <= WIDEST_UNROLLED,
            false => COMMON_RADICES.contains(radix),
        };
        let form = |width: usize| Form {
            dtype,
            index,
            batch_rank: batch.rank(),
            capacity,
            has_wide_stage: self.is_cpu() || !radices.iter().all(is_unrolled),
            fixed: is_fixed.then(|| (with_lines(width), &radices[..])),
        };
        let launcher = self.launcher("fft", &form(width), width, |source, width| {
            form(width).write(source, self.is_cpu());
            Ok(())
        })?;

        let (twiddles, places) = (self.twiddles(&radices, dtype)?, self.places(&radices)?);
        let turns = if done > 1 { self.turns(done * length, dtype)? } else { twiddles.clone() };
        let sign = |conjugates| if conjugates { -1.0 } else { 1.0 };
        let last = |factors: Option<&Array>| factors.map_or(0, |factors| factors.len() - 1);
        let (settings, scale) = (with_lines(launcher.width), writing.scale);
        let pass = Pass {
            output: Out(&result),
            input: In(x),
            twiddles: In(&twiddles),
            places: In(&places),
            turns: In(&turns),
            input_factors: In(reading.factors.unwrap_or(&twiddles)),
            output_factors: In(writing.factors.unwrap_or(&twiddles)),
            input_sign: Number(Scalar::Float(sign(reading.conjugates)), dtype.real()),
            output_scales: Number(Scalar::Complex(scale, scale * sign(writing.conjugates)), dtype),
            settings,
            radices: radices.iter().rev().fold(0, |packed, radix| packed << 8 | radix),
            batch: &batch,
            inner,
            lines,
            lines_per_sequence: whole / length,
            lines_taken,
            first_length,
            followed,
            done,
            fine_bits: if done > 1 { fine_bits(done * length) } else { 0 },
            input_stride: strides[0][axis],
            output_stride: strides[1][axis],
            available,
            period: reading.period,
            mirror: reading.mirror as isize,
            has_input_factors: reading.factors.is_some(),
            last_input_factor: last(reading.factors),
            kept: writing.kept,
            has_output_factors: writing.factors.is_some(),
            last_output_factor: last(writing.factors),
            symmetric_period: writing.symmetric_period.unwrap_or(0),
            writes_real: writing.is_real,
        };
        // SAFETY: the walk stays among the sequences. Along the axis, reads stay below `available`
        // and each position below `kept` is written once. The lines fit the buffer, and the tables
        // are those of these radices and this period.
        unsafe { self.launch_groups(&launcher, lines.div_ceil(1 << settings.line_bits), &pass) }?;
        Ok(result)
    }
}
