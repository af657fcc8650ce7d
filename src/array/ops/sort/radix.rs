//! Sorting a digit at a time, from the least significant.
//!
//! A row is cut into *chunks*, one for each work-group. A pass has two launches. The first makes each
//! chunk's *table*: how many of its elements have a digit below each value from 0 to `RADIX`. The
//! second adds up from the tables where its chunk's elements go, and moves them. So that it has few
//! to read, the first also sums the tables of each *bundle* of neighbouring chunks.

use super::passes::{Form, Keys, Results, Rows, SortJob, Sorted};
use crate::array::codegen::launcher::{Launcher, items_that_fit};
use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::{Array, DType, Executor, Reduction, Result};

/// The number of values of one digit.
const RADIX: usize = 256;
/// With these limits, the elements of a bundle can be counted in 32 bits.
const LONGEST_CHUNK: usize = 1 << 24;
const LARGEST_BUNDLE: usize = 64;

parameters! {
    #[derive(Clone, Copy)]
    struct RadixPass<'a> {
        rows: Rows<'a>,
        chunk_length: usize,
        /// The chunks of a row, those of a bundle, and the bundles of a row.
        chunks: usize,
        bundle_size: usize,
        bundles: usize,
        /// The lowest bit of this pass's digit.
        shift: usize,
    }
}

parameters! {
    struct Count<'a> {
        pass: RadixPass<'a>,
        /// In the shape (rows, chunks, RADIX + 1).
        tables: Out<'a> = "uint",
        /// Zeros in the shape (rows, bundles, RADIX + 1), if a row has several bundles.
        sums: Option<InOut<'a>> = "uint",
        /// For the elements, as they were counted.
        copy: Option<Out<'a>> = "bits_t",
    }
}

parameters! {
    struct Scatter<'a> {
        pass: RadixPass<'a>,
        results: Results<'a>,
        tables: In<'a> = "uint",
        sums: Option<In<'a>> = "uint",
        /// Where each element began, as the pass before found.
        origins: Option<In<'a>> = "origin_t",
    }
}

parameters! {
    struct FindVarying<'a> {
        rows: Rows<'a>,
        varying: Out<'a> = "ulong",
    }
}

impl Executor<'_> {
    /// Sorts the rows of a contiguous array that is not empty, by the digits of their keys at each of
    /// `shifts` in turn. There is at least one. Nobody else can change an input that `is_own`.
    #[track_caller]
    pub(super) fn radix_sort(
        &self,
        input: Array,
        is_own: bool,
        form: Form,
        job: SortJob,
        shifts: &[usize],
    ) -> Result<Sorted> {
        let Rows { rows, length, .. } = job.rows(&input);
        let (count, scatter) = (self.digit_counter(form.keys)?, self.digit_mover(form)?);

        let tuning = self.tuning();
        let share = input.len().div_ceil(tuning.sort_chunks_per_unit * self.limits().compute_units);
        let chunk_length = match scatter.width {
            1 => share.max(tuning.sort_least_run),
            width => share.next_multiple_of(width * self.radix_items(form, width)),
        };
        let chunk_length = chunk_length.min(LONGEST_CHUNK);
        let chunks = length.div_ceil(chunk_length);
        let bundle_size =
            if chunks <= LARGEST_BUNDLE { chunks } else { chunks.isqrt().min(LARGEST_BUNDLE) };
        let bundles = chunks.div_ceil(bundle_size);
        let tables = self.output(&[rows, chunks, RADIX + 1], DType::UInt32)?;
        let all_sums = (bundles > 1)
            .then(|| self.zeros(&[shifts.len(), rows, bundles, RADIX + 1], DType::UInt32))
            .transpose()?;

        // Positions are later trusted as indices, so they come from a copy that nobody can change
        // between counting and scattering.
        let needs_copy = form.with_positions && !is_own;
        let mut copy = needs_copy.then(|| self.output(input.shape(), input.dtype())).transpose()?;
        let mut sorted = Sorted { values: Some(input), positions: None };
        for (number, &shift) in shifts.iter().enumerate() {
            let (input, copy) = (sorted.values(), copy.take());
            let sums = all_sums.as_ref().map(|it| it.narrow(0, number..number + 1)).transpose()?;
            let moved = match number + 1 == shifts.len() {
                true => self.sort_output(input, job)?,
                false => self.interim_output(input, form)?,
            };
            let pass = |rows| RadixPass { rows, chunk_length, chunks, bundle_size, bundles, shift };
            let counting = Count {
                pass: pass(job.rows(input)),
                tables: Out(&tables),
                sums: sums.as_ref().map(InOut),
                copy: copy.as_ref().map(Out),
            };
            let moving = Scatter {
                pass: pass(job.rows(copy.as_ref().unwrap_or(input))),
                results: moved.results(),
                tables: In(&tables),
                sums: sums.as_ref().map(In),
                origins: sorted.positions.as_ref().map(In),
            };
            // SAFETY: each group has one chunk and its table. The tables are counted from this
            // input, so they deal out each row's places once.
            unsafe {
                self.launch_groups(&count, rows * chunks, &counting)?;
                self.launch_groups(&scatter, rows * chunks, &moving)?;
            }
            sorted = moved;
        }
        Ok(sorted)
    }

    /// The shifts of the fewest digits that tell the keys of a vector apart. This waits for the
    /// device.
    #[track_caller]
    pub(super) fn varying_digits(&self, rows: Rows, keys: Keys) -> Result<Vec<usize>> {
        let tuning = self.tuning();
        let launcher = self.launcher("sort_varying", &keys, tuning.group_width, |source, _| {
            keys.declare(source);
            source.parameters::<FindVarying>();
            source.push(include_str!("sort_varying.cl"));
            Ok(())
        })?;
        let most = tuning.sort_chunks_per_unit * self.limits().compute_units;
        let groups = rows.length.div_ceil(tuning.sort_least_run).min(most);
        let varying = self.output(&[groups], DType::UInt64)?;
        let parameters = FindVarying { rows, varying: Out(&varying) };
        // SAFETY: the kernel reads inside one row, and each group writes one number.
        unsafe { self.launch_groups(&launcher, groups, &parameters)? };
        let mut bits = self.to_vec::<u64>(&varying)?.iter().fold(0, |all, some| all | some).max(1);
        let mut shifts = Vec::new();
        while bits != 0 {
            let shift = bits.trailing_zeros() as usize;
            bits &= !((RADIX as u64 - 1) << shift);
            shifts.push(shift);
        }
        Ok(shifts)
    }

    /// A work-item's share of a tile.
    fn radix_items(&self, form: Form, width: usize) -> usize {
        let (tuning, word_size) = (self.tuning(), form.keys.word_size());
        let origin_size = if form.with_positions { form.origin.size() } else { 0 };
        // Beside the tile, the kernel keeps 20 bytes a digit and 38 a work-item.
        let room = self.limits().local_mem_size.saturating_sub(20 * RADIX + 38 * width + 128);
        if self.ranks_by_warps(width) {
            let wanted = [tuning.sort_radix_items, tuning.sort_radix_wide_items][word_size / 8];
            return items_that_fit(wanted, room, width * word_size.max(origin_size));
        }
        let item_size = word_size + origin_size;
        let wanted = tuning.sort_bytes_per_item / item_size + 2 * usize::from(item_size > 4);
        items_that_fit(wanted, room, width * item_size)
    }

    fn ranks_by_warps(&self, width: usize) -> bool {
        self.tuning().warps.is_some() && width == RADIX
    }

    fn digit_counter(&self, keys: Keys) -> Result<Launcher> {
        self.launcher("sort_count", &keys, self.tuning().group_width.min(RADIX), |source, _| {
            keys.declare(source);
            declare_digits(source)?;
            source.parameters::<Count>();
            source.push(include_str!("sort_count.cl"));
            Ok(())
        })
    }

    fn digit_mover(&self, form: Form) -> Result<Launcher> {
        let widest = self.tuning().group_width.min(RADIX);
        self.launcher("sort_scatter", &form, widest, |source, width| {
            let by_warps = self.ranks_by_warps(width) && self.write_warps(source, width);
            if !by_warps && width > 1 && self.limits().is_cpu {
                // PoCL 7.1 miscompiles the work-group form of this kernel when it is unrolled.
                source.push("#undef UNROLL\n#define UNROLL");
            }
            form.declare(source);
            declare_digits(source)?;
            source.parameters::<Scatter>();
            source.define("BY_WARPS", by_warps);
            source.define("ITEMS", self.radix_items(form, width));
            source.push(include_str!("sort_scatter.cl"));
            Ok(())
        })
    }
}

/// Defines what both kernels of a pass need.
fn declare_digits(source: &mut Source) -> Result<()> {
    source.define("RADIX", RADIX);
    source.push("#define DIGIT(bits) ((uint)(sort_key(bits, 0) >> shift ^ flip >> shift) % RADIX)");
    Reduction::Sum.declare(source, DType::UInt32)?;
    source.push(include_str!("../scan/scan_group.cl"));
    Ok(())
}
