//! Bluestein's algorithm. As `jk = (j² + k² - (k - j)²) / 2`, a transform is a convolution with a
//! chirp, between two products with it. The convolution can be padded to a fast length.

use super::kernel::filter_scale;
use super::lengths::{next_fast, quickest_padding};
use super::passes::{Mirror, Reading, Writing};
use super::tables::{Table, fine_bits};
use crate::array::codegen::params::{In, Out, parameters};
use crate::array::{Array, DType, Error, Executor, Result};

/// Up to here the host sums the filter in a few milliseconds.
const LONGEST_SUMMED_FILTER: usize = 1024;
/// The device computes a longer chirp sooner than the host.
const LONGEST_CHIRP_OF_HOST: usize = 1 << 19;

parameters! {
    struct Chirp<'a> {
        output: Out<'a> = "complex_t",
        turns: In<'a> = "complex_t",
        length: usize,
        fine_bits: usize,
    }
}

impl Executor<'_> {
    /// A transform of any length, which is the period of `reading`.
    pub(super) fn transform_by_chirp(
        &self,
        x: &Array,
        axis: usize,
        reading: Reading,
        writing: Writing,
    ) -> Result<Array> {
        let (length, dtype) = (reading.period, x.dtype().promote(DType::Complex64)?);
        // The convolution may wrap round beyond the entries that are kept.
        let reach = if length <= LONGEST_SUMMED_FILTER { length } else { writing.kept };
        let (least, sequences, tuning) =
            (length + reach - 1, x.len() / x.shape()[axis], self.tuning());
        let most = self.queue().context().max_alloc_size() / dtype.size();
        let mut padded = next_fast(least);
        if !self.is_cpu() && sequences * padded < tuning.fft_least_for_close_padding {
            // Many lengths then share their kernels.
            padded = padded.next_power_of_two();
        } else if !self.is_cpu() && padded >= tuning.fft_least_for_simple_padding {
            padded = quickest_padding(least, most / sequences);
        }
        if padded > most {
            return Err(Error::Shape(format!(
                "a transform of length {length} needs {padded} items of {dtype} in one allocation, \
                 which is more than the device allows"
            )));
        }
        let chirp = match length > LONGEST_CHIRP_OF_HOST && u32::try_from(length).is_ok() {
            true => {
                self.kept(&Table::Chirp(length), dtype, || self.computed_chirp(length, dtype))?
            }
            false => self.chirp(length, dtype)?,
        };
        let whole = Writing::whole(padded);
        let filter = if length <= LONGEST_SUMMED_FILTER {
            self.filter(length, padded, dtype)?
        } else {
            let mirrored = Reading { mirror: Mirror::Same(length - 1), ..Reading::plain(padded) };
            self.kept(&Table::Filter(length, padded), dtype, || {
                self.transform_in_passes(&chirp, (0, padded), mirrored, whole)
            })?
        };
        let (reading, early_scale) =
            (Reading { factors: Some(&chirp), ..reading }, filter_scale(padded));
        let scale = writing.scale / (padded as f64 * early_scale);
        let writing = Writing { factors: Some(&chirp), scale, ..writing };
        if self.can_filter(x, (axis, padded), dtype) {
            let reading = Reading { filter: Some(&filter), ..reading };
            return self.transform_in_passes(x, (axis, padded), reading, writing);
        }
        let filtering = Writing { factors: Some(&filter), scale: early_scale, ..whole };
        let filtered = self.transform_in_passes(x, (axis, padded), reading, filtering)?;
        self.transform_in_passes(&filtered, (axis, padded), Reading::plain(padded), writing)
    }

    /// As [`chirp`](Self::chirp), for a `length` whose square fits 64 bits.
    fn computed_chirp(&self, length: usize, dtype: DType) -> Result<Array> {
        let launcher =
            self.launcher("chirp", &dtype, self.tuning().pointwise_width, |source, _| {
                self.write_tables(source, dtype);
                source.parameters::<Chirp>();
                source.push(include_str!("chirp.cl"));
                Ok(())
            })?;
        let (chirp, turns) = (self.output(&[length], dtype)?, self.turns(2 * length, dtype)?);
        let fine_bits = fine_bits(2 * length);
        let job = Chirp { output: Out(&chirp), turns: In(&turns), length, fine_bits };
        // SAFETY: places stay below `length`, and powers below the period of the turns.
        unsafe { self.launch_items(&launcher, length, &job) }?;
        Ok(chirp)
    }
}
