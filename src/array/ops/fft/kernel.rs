//! The parameters and the source of `fft.cl`.

use std::f64::consts::FRAC_PI_8;

use super::lengths::LARGEST_RADIX;
use crate::array::codegen::args::IndexWidth;
use crate::array::codegen::params::{In, Number, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::{DType, Executor, Result};

/// The radices that a kernel for any length has unrolled.
pub const COMMON_RADICES: [usize; 5] = [2, 3, 4, 5, 8];
/// The widest butterfly that is ever unrolled.
pub const WIDEST_UNROLLED: usize = 16;
/// The most that a kernel for any length, or for any GPU, keeps in local memory.
pub const LOCAL_BYTES: usize = 32 << 10;
/// A lone work-item's vector, with a lane for each line.
pub const VECTOR_BYTES: usize = 64;

/// The power of two that does most of a convolution's division by its `length`. It comes with the
/// filter, so that nothing overflows on the way.
pub fn filter_scale(length: usize) -> f64 {
    (length.next_power_of_two() as f64).recip()
}

/// Declares the numbers that a kernel for one large job has as constants, and any other reads from
/// its plan. The kernel writes `SETTING(name)`.
macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Hash)]
        pub struct Settings {
            $($(#[$doc])* pub $name: usize,)*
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
    has_input_factors,
    /// Whether a sequence ends with the mirror image of its start, and whether that is conjugated.
    mirrors,
    mirrors_conjugates,
    /// Whether it is not the first pass.
    turns_first,
    /// Whether a line's elements are nearer one another in the input than neighbouring lines are.
    reads_along,
    /// Whether the result has to be cut, multiplied or made real.
    finishes,
    has_output_factors,
    /// Whether the entries at zero and at half of `symmetric_period` are real, and whether all are.
    has_real_ends,
    writes_real,
    writes_along,
    /// Whether it leaves out what follows from the symmetry of a real transform.
    halved,
    /// Whether it does so after its first stage, being the only pass.
    halves_within,
    /// Whether there are other passes, and other sequences before and after the transformed axis.
    is_part,
    has_outer,
    has_inner,
    /// Whether the elements of a sequence are neighbours in the input, and in the output.
    reads_dense,
    writes_dense,
}

impl Settings {
    /// The places of a line that the stages after the first use.
    pub fn live(&self, radices: &[usize]) -> usize {
        match self.halves_within {
            0 => self.length,
            _ => self.length / radices[0] * (radices[0] / 2 + 1),
        }
    }
}

parameters! {
    /// Strides count real numbers, of which a complex element has two.
    pub(super) struct Pass<'a> {
        output: Out<'a> = "real_t",
        input: In<'a> = "real_t",
        /// The twiddles, and from these positions the places, the turns and a folded pass's roots.
        twiddles: In<'a> = "complex_t",
        places_start: usize,
        turns_start: usize,
        roots_start: usize,
        /// Without factors, these are any table, and the last positions in them are zero.
        input_factors: In<'a> = "complex_t",
        output_factors: In<'a> = "complex_t",
        filter: In<'a> = "complex_t",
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
        /// After this position, a sequence is the mirror image of its start.
        middle: usize,
        last_input_factor: usize,
        kept: usize,
        last_output_factor: usize,
        symmetric_period: usize,
    }
}

/// All that the kernel's source depends on.
#[derive(Hash)]
pub struct Form<'a> {
    pub dtype: DType,
    pub index: IndexWidth,
    pub batch_rank: usize,
    /// The positions that the buffer holds: of all lines on a GPU, and of each on a CPU.
    pub capacity: usize,
    /// Whether it can do a radix that it has not unrolled.
    pub has_wide_stage: bool,
    /// Whether a GPU has to spread the buffer's cells over its banks.
    pub scatters: bool,
    /// If it folds, whether it also prepares. Its loads can overlap only with no choice between them.
    pub folding: Option<bool>,
    /// Whether it filters the transform and transforms it again. It is then fixed.
    pub convolves: bool,
    /// The settings and the radices, if they are constants.
    pub fixed: Option<(Settings, &'a [usize])>,
}

impl Form<'_> {
    pub fn write(&self, source: &mut Source, on: &Executor, width: usize) {
        let is_cpu = on.is_cpu();
        let real = source.ty(self.dtype.real());
        let lanes = (VECTOR_BYTES / self.dtype.real().size()).to_string();
        let lanes = if is_cpu { &lanes } else { "" };
        on.write_tables(source, self.dtype);
        source.push(&format!("typedef {real}{lanes} lanes_t;"));
        let suffix = if self.dtype.needs_fp64() { "" } else { "f" };
        for k in 1..4 {
            source.push(&format!("#define COS_{k} {}{suffix}", (k as f64 * FRAC_PI_8).cos()));
        }
        source.walks(2, self.index);
        source.define("BATCH_RANK", self.batch_rank);
        source.define("CAPACITY", self.capacity);
        source.define("LARGEST_RADIX", LARGEST_RADIX);
        source.define("HAS_WIDE_STAGE", self.has_wide_stage);
        let length = self.fixed.map(|(settings, _)| settings.length);
        source.define("IS_FIXED", self.fixed.is_some());
        source.define("IS_POWER_OF_TWO", length.is_some_and(usize::is_power_of_two));
        source.define("SCATTERS", self.scatters);
        source.define("FOLDS", self.folding.is_some());
        source.define("CONVOLVES", self.convolves);
        self.folding.into_iter().for_each(|prepares| source.define("PREPARES", prepares));
        on.write_target(source, !is_cpu && self.capacity * self.dtype.size() > LOCAL_BYTES);
        source.parameters::<Pass>();
        source.push(include_str!("buffer.cl"));

        let mut unrolled = self.fixed.map_or(&COMMON_RADICES[..], |(_, radices)| radices).to_vec();
        unrolled.retain(|&radix| radix <= WIDEST_UNROLLED);
        unrolled.sort_unstable();
        unrolled.dedup();
        // Zero stands for any odd radix.
        for radix in unrolled.iter().chain(is_cpu.then_some(&0)) {
            source.define("UNROLLED", *radix);
            source.push(include_str!("stage.cl"));
        }
        if self.has_wide_stage && !is_cpu {
            self.write_wide_stage(source, width);
        }
        let (mut first, mut last) = (1, 1);
        if let Some((settings, mut radices)) = self.fixed {
            settings.define(source);
            source.define("LIVE", settings.live(radices));
            let reversed = radices.iter().fold(("0".to_string(), 1), |(place, done), radix| {
                (format!("({place}) * {radix} + (uint)(k) / {done} % {radix}"), done * radix)
            });
            source.push(&format!("#define PLACE_OF(k) {}", reversed.0));
            // A fold gives each work-item enough loads for one element.
            if let ([radix @ ..=WIDEST_UNROLLED, rest @ ..], false) =
                (radices, self.folding.is_some())
            {
                (first, radices) = (*radix, rest);
            }
            if let [rest @ .., radix @ ..=WIDEST_UNROLLED] = radices {
                (last, radices) = (*radix, rest);
            }
            let run = |radix| match unrolled.contains(radix) {
                true => format!("RUN({radix}, false, stage_{radix}(STAGE_ARGUMENTS)) "),
                false => format!("RUN({radix}, true, ) "),
            };
            source.push(&format!("#define STAGES {}", radices.iter().map(run).collect::<String>()));
            let back = radices.iter().rev().map(|radix| format!("RUN_BACK({radix}) "));
            source.push(&format!("#define STAGES_BACK {}", back.collect::<String>()));
            source
                .push(&format!("#define FILTER_SCALE {:e}{suffix}", filter_scale(settings.length)));
        }
        source.define("FIRST_RADIX", first);
        source.define("LAST_RADIX", last);
        source.define("FINAL_RADIX", if self.convolves { first } else { last });
        if self.convolves {
            source.push(include_str!("convolve.cl"));
        }
        source.push(concat!(include_str!("../../codegen/prefetch.cl"), include_str!("fft.cl")));
    }

    fn write_wide_stage(&self, source: &mut Source, width: usize) {
        // A kernel for any length has small jobs, which more tasks spread better.
        let pairs = if self.fixed.is_some() { 4 } else { 2 };
        let is_used = |radix: &usize| match self.fixed {
            Some((_, radices)) => *radix > WIDEST_UNROLLED && radices.contains(radix),
            None => (2..*radix).all(|divisor| !radix.is_multiple_of(divisor)),
        };
        let tasks = |radix: usize| self.capacity / radix * (radix / 2 / pairs + 1);
        let most = (7..=LARGEST_RADIX).filter(is_used).map(tasks).max().unwrap_or(1);
        source.define("PAIRS", pairs);
        source.define("MOST_TASKS", most.div_ceil(width));
        source.push(include_str!("wide_stage.cl"));
    }
}
