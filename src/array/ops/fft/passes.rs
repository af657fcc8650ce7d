//! Launching `fft.cl`, once for each pass of a transform whose length has only small factors.
//!
//! The passes are Stockham's: each reads and writes in an order that leaves nothing to reorder at
//! the end. The first also does what is to be done to the input, and the last what is to be done to
//! the result, so that neither takes a trip through memory of its own.

use super::groups::Group;
use super::kernel::{COMMON_RADICES, Form, Pass, Settings, VECTOR_BYTES, WIDEST_UNROLLED};
use super::lengths::{self, Factors};
use super::tables::fine_bits;
use crate::array::codegen::args::IndexWidth;
use crate::array::codegen::params::{In, Number, Out};
use crate::array::codegen::walk::Walk;
use crate::array::{Array, DType, Executor, Kind, Result, Scalar, Shape, Strides};

/// What the second half of a sequence is, if only the first is given.
#[derive(Clone, Copy, PartialEq)]
pub enum Mirror {
    None,
    /// The first half again, backwards. The halves meet after this position.
    Same(usize),
    Conjugates,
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
    /// With one for each frequency, the sequence is then transformed, conjugated, and multiplied by
    /// these and by their [scale](super::kernel::filter_scale). See [`Executor::can_filter`].
    pub filter: Option<&'a Array>,
}

impl Reading<'_> {
    pub fn plain(period: usize) -> Self {
        Reading { period, mirror: Mirror::None, conjugates: false, factors: None, filter: None }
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
    /// Whether the input is real, and only the lower half of its transform is kept.
    is_symmetric: bool,
    /// The length of a first pass that this one does while it reads, or one.
    folded: usize,
}

/// Whether the lines along `axis` are rows of the result.
fn is_innermost(x: &Array, axis: usize) -> bool {
    x.shape()[axis + 1..].iter().all(|&extent| extent == 1)
}

impl Executor<'_> {
    /// The lengths of the passes of a transform along `axis` of `x`, and the bytes of their bursts.
    fn passes_for(
        &self,
        x: &Array,
        (axis, whole): (usize, usize),
        dtype: DType,
    ) -> (Factors, usize) {
        let (elements, tuning) = (x.len() / x.shape()[axis] * whole, self.tuning());
        let burst = self.fft_burst_for(elements, dtype);
        let capacity = self.fft_capacity(dtype, self.has_own_kernel(whole, elements));
        // Where a line's elements are far apart, a group needs several lines to use whole bursts.
        let longest = match burst / dtype.size() {
            _ if self.is_cpu() || (is_innermost(x, axis) && whole <= capacity) => capacity,
            _ if whole <= capacity * dtype.size() / tuning.fft_least_burst => whole,
            lines => capacity / lines,
        };
        (
            self.spread_passes(
                lengths::passes(whole, longest),
                elements,
                is_innermost(x, axis),
                dtype,
            ),
            burst,
        )
    }

    /// Whether a transform's [`Reading`] can have a filter. Its length has no prime factor above five,
    /// and takes several stages.
    pub(super) fn can_filter(
        &self,
        x: &Array,
        (axis, whole): (usize, usize),
        dtype: DType,
    ) -> bool {
        self.has_own_kernel(whole, x.len() / x.shape()[axis] * whole)
            && self.passes_for(x, (axis, whole), dtype).0.len() == 1
    }

    /// The transform of a smooth `length` along `axis` of `x`, which is not empty.
    pub(super) fn transform_in_passes(
        &self,
        x: &Array,
        (axis, whole): (usize, usize),
        reading: Reading,
        writing: Writing,
    ) -> Result<Array> {
        let dtype = x.dtype().promote(DType::Complex64)?;
        let (mut lengths, burst) = self.passes_for(x, (axis, whole), dtype);
        let job = [x.len() / x.shape()[axis], whole];
        let folded = match reading.filter {
            None => self.length_to_fold(job, lengths.len(), is_innermost(x, axis), dtype),
            Some(_) => 1,
        };
        if folded > 1 {
            lengths = [folded, whole / folded][..].into();
        }
        let first_length = lengths[0];
        let is_symmetric = x.dtype().kind() == Kind::Float
            && reading.factors.is_none()
            && (writing.symmetric_period, writing.kept) == (Some(whole), whole / 2 + 1);
        // Lines that are taken together stay neighbours.
        let together = match folded {
            1 if self.is_cpu() => 2 * VECTOR_BYTES / dtype.size(),
            1 => burst / dtype.size(),
            _ => 1,
        };
        let followed = match is_symmetric && lengths.len() > 1 {
            true => (first_length / 2 + 1).next_multiple_of(together).min(first_length),
            false => first_length,
        };
        let (mut x, mut done) = (x.clone(), folded);
        for &length in &lengths[usize::from(folded > 1)..] {
            let reading = if done == folded { reading } else { Reading::plain(whole) };
            let writing = if done * length == whole { writing } else { Writing::whole(whole) };
            let step =
                Step { axis, whole, done, length, first_length, followed, is_symmetric, folded };
            x = self.run_pass(&x, step, reading, writing)?;
            done *= length;
        }
        Ok(x)
    }

    fn run_pass(&self, x: &Array, step: Step, reading: Reading, writing: Writing) -> Result<Array> {
        let Step { axis, whole, done, length, first_length, followed, is_symmetric, folded } = step;
        let dtype = x.dtype().promote(DType::Complex64)?;
        let mut shape = Shape::from_slice(x.shape());
        shape[axis] = writing.kept;
        let result = self.output(&shape, writing.dtype(dtype)?)?;
        let parts = |it: &Array| if it.dtype() == dtype { it.real() } else { Ok(it.clone()) };
        let (input, output) = (parts(x)?, parts(&result)?);

        let strides = [&input, &output].map(|it| Strides::from_slice(it.layout().strides()));
        let mut batch = Walk::over(&shape, &strides, (0..shape.len()).filter(|&it| it != axis));
        let lines_taken =
            if done == 1 { whole / length } else { whole / length / first_length * followed };
        let (inner, lines) =
            (shape[axis + 1..].iter().product::<usize>(), batch.len() * lines_taken);
        let line_distance = batch.strides[0][batch.rank() - 1].unsigned_abs();
        let is_only = length * folded == whole;
        let reads_along = is_only
            && (strides[0][axis].unsigned_abs() < line_distance || (folded > 1 && inner == 1));
        let are_rows = is_only && inner == 1 && (reads_along || lines == 1);
        let Group { is_fixed, lines: taken, width, radices } =
            self.group_for([lines, length], are_rows, folded > 1, dtype);
        batch.pad_to(match batch.rank() {
            1 if is_fixed => 1,
            1 | 2 => 2,
            rank => rank.next_multiple_of(4),
        });
        let is_dense = |at: usize, array: &Array| {
            usize::from(strides[at][axis] == (array.dtype().size() / dtype.real().size()) as isize)
        };
        let available = x.shape()[axis].min(reading.period);
        let settings = Settings {
            length,
            line_bits: 0,
            reads_real: (x.dtype().kind() == Kind::Float).into(),
            prepares: (available < whole || reading.mirror != Mirror::None).into(),
            has_input_factors: reading.factors.is_some().into(),
            mirrors: (reading.mirror != Mirror::None).into(),
            mirrors_conjugates: (reading.mirror == Mirror::Conjugates).into(),
            turns_first: (done > 1).into(),
            reads_along: reads_along.into(),
            finishes: (writing.kept < whole
                || writing.is_real
                || writing.factors.is_some()
                || writing.symmetric_period.is_some())
            .into(),
            has_output_factors: writing.factors.is_some().into(),
            has_real_ends: writing.symmetric_period.is_some().into(),
            writes_real: writing.is_real.into(),
            writes_along: (done == 1 && inner == 1).into(),
            halved: (followed < first_length).into(),
            halves_within: (is_symmetric
                && is_fixed
                && length == whole
                && matches!(radices[..], [4..=WIDEST_UNROLLED, _, ..]))
            .into(),
            is_part: (length < whole).into(),
            has_outer: (batch.len() > inner).into(),
            has_inner: (inner > 1).into(),
            reads_dense: is_dense(0, x),
            writes_dense: is_dense(1, &result) & usize::from(!writing.is_real),
        };

        let with_lines = |width: usize| {
            let lines = if self.is_cpu() { taken } else { taken.min(width) };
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
            capacity: match is_fixed {
                true => {
                    (settings.live(&radices) << with_lines(width).line_bits).next_multiple_of(16)
                }
                false => self.fft_capacity(dtype, false),
            },
            // Neighbours in the last stage are a block of the first apart.
            scatters: !self.is_cpu()
                && (length.is_power_of_two()
                    || ((length / radices[0]) << with_lines(width).line_bits).is_multiple_of(8)),
            has_wide_stage: self.is_cpu() || !radices.iter().all(is_unrolled),
            folding: (folded > 1).then_some(settings.prepares == 1),
            convolves: reading.filter.is_some(),
            fixed: is_fixed.then(|| (with_lines(width), &radices[..])),
        };
        let launcher = self.wide_launcher("fft", &form(width), width, |source, width| {
            form(width).write(source, self, width);
            Ok(())
        })?;

        let period = (done > 1).then_some(done * length);
        let (twiddles, [places_start, turns_start, roots_start]) =
            self.tables(&radices, period, folded, dtype)?;
        let sign = |conjugates| if conjugates { -1.0 } else { 1.0 };
        let last = |factors: Option<&Array>| factors.map_or(0, |factors| factors.len() - 1);
        let (settings, scale) = (with_lines(launcher.width), writing.scale);
        let pass = Pass {
            output: Out(&result),
            input: In(x),
            twiddles: In(&twiddles),
            places_start,
            turns_start,
            roots_start,
            input_factors: In(reading.factors.unwrap_or(&twiddles)),
            output_factors: In(writing.factors.unwrap_or(&twiddles)),
            filter: In(reading.filter.unwrap_or(&twiddles)),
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
            middle: match reading.mirror {
                Mirror::None => reading.period,
                Mirror::Same(middle) => middle,
                Mirror::Conjugates => reading.period / 2,
            },
            last_input_factor: last(reading.factors),
            kept: writing.kept,
            last_output_factor: last(writing.factors),
            symmetric_period: writing.symmetric_period.unwrap_or(0),
        };
        // SAFETY: the walk stays among the sequences. Along the axis, reads stay below `available`
        // and each position below `kept` is written once. The lines fit the buffer, and the tables
        // are those of these radices and this period.
        unsafe { self.launch_groups(&launcher, lines.div_ceil(1 << settings.line_bits), &pass) }?;
        Ok(result)
    }
}
