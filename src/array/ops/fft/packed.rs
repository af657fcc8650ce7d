//! Real transforms of long rows. Each pair of elements is packed into one complex number, which halves
//! the length and keeps a CPU's passes in vectors.

use super::lengths::is_smooth;
use super::passes::{Reading, Writing};
use super::tables::fine_bits;
use crate::array::codegen::params::{In, Number, Out, parameters};
use crate::array::{Array, DType, Executor, Order, Result, Scalar, Shape};

parameters! {
    struct Unpack<'a> {
        /// Both are contiguous. A row of the input has `pairs` elements, and one of the output one more.
        output: Out<'a> = "complex_t",
        input: In<'a> = "complex_t",
        turns: In<'a> = "complex_t",
        rows: usize,
        pairs: usize,
        fine_bits: usize,
        chunk_length: usize,
        halved_scale: Number = "real_t",
        /// For the imaginary parts.
        sign: Number = "real_t",
    }
}

impl Executor<'_> {
    /// Whether a real transform of this `length` along `axis` of `x` gains from packing. One that
    /// takes a single pass does not. A GPU's passes leave out half by themselves, except in a convolution.
    pub(super) fn suits_packing(&self, x: &Array, (axis, length): (usize, usize)) -> bool {
        let tuning = self.tuning();
        (self.is_cpu() || (!is_smooth(length) && x.len() >= tuning.fft_least_for_packing))
            && axis + 1 == x.rank()
            && !x.is_empty()
            && length.is_multiple_of(2)
            && (tuning.fft_longest_unpacked + 1..=x.shape()[axis]).contains(&length)
    }

    /// The first half of the transform of each row's first `length` elements.
    pub(super) fn transform_packed(
        &self,
        x: &Array,
        length: usize,
        writing: Writing,
    ) -> Result<Array> {
        let (axis, pairs, dtype) = (x.rank() - 1, length / 2, x.dtype().promote(DType::Complex64)?);
        let rows = x.narrow(axis, 0..length)?;
        let packed = match rows.reinterpret(dtype) {
            Ok(view) => view,
            Err(_) => self.eval_in(&rows, Order::C)?.reinterpret(dtype)?,
        };
        let input = self.transform_axis(
            &packed,
            (axis, pairs),
            Reading::plain(pairs),
            Writing::whole(pairs),
        )?;

        let (width, chunk_length) = match self.is_cpu() {
            true => (1, self.tuning().elementwise_least_run),
            false => (self.tuning().pointwise_width, 1),
        };
        let launcher = self.launcher("unpack", &dtype, width, |source, _| {
            self.write_tables(source, dtype);
            source.parameters::<Unpack>();
            source.push(include_str!("packed.cl"));
            Ok(())
        })?;
        let mut shape = Shape::from_slice(x.shape());
        shape[axis] = pairs + 1;
        let (output, turns) = (self.output(&shape, dtype)?, self.turns(length, dtype)?);
        let rows = input.len() / pairs;
        let real = |number| Number(Scalar::Float(number), dtype.real());
        let unpack = Unpack {
            output: Out(&output),
            input: In(&input),
            turns: In(&turns),
            rows,
            pairs,
            fine_bits: fine_bits(length),
            chunk_length,
            halved_scale: real(writing.scale / 2.0),
            sign: real(if writing.conjugates { -1.0 } else { 1.0 }),
        };
        // SAFETY: the chunks cover the frequencies up to `pairs / 2` of these rows, whose turns exist.
        unsafe {
            self.launch_items(&launcher, (rows * (pairs / 2 + 1)).div_ceil(chunk_length), &unpack)
        }?;
        Ok(output)
    }
}
