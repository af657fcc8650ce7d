//! Sorting a digit at a time, from the least significant.
//!
//! A row is cut into *chunks* of *tiles*. A pass first makes each chunk's *table*: how many of its
//! elements have a digit below each value from 0 to `RADIX`. A second launch adds up from the tables
//! where each tile's elements go, and moves them. So that it has few to read, the first also sums the
//! tables of each *bundle* of neighbouring chunks. If a chunk has several tiles, a launch in between
//! does the adding once for them all.

use super::passes::{Form, Keys, Results, Rows, SortJob, Sorted, Wanted};
use crate::array::codegen::launcher::{Launcher, items_that_fit};
use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::{Array, DType, Executor, Kind, Reduction, Result};

/// The number of values of one digit.
const RADIX: usize = 256;
/// With these limits, the elements of a bundle can be counted in 32 bits.
const LONGEST_CHUNK: usize = 1 << 24;
const LARGEST_BUNDLE: usize = 64;

parameters! {
    #[derive(Clone, Copy)]
    struct RadixPass<'a> {
        rows: Rows<'a>,
        tile_length: usize,
        /// The tiles of a row, and those of a chunk.
        tiles: usize,
        tiles_per_chunk: usize,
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
        /// For each tile and digit, the elements that earlier tiles of its chunk have.
        earlier: Option<Out<'a>> = "uint",
        /// For the elements as they were counted, or for their ascending keys.
        copy: Option<Out<'a>> = "bits_t",
        copies_keys: bool,
    }
}

parameters! {
    #[derive(Clone, Copy)]
    struct Counted<'a> {
        pass: RadixPass<'a>,
        tables: In<'a> = "uint",
        sums: Option<In<'a>> = "uint",
    }
}

parameters! {
    struct FindStarts<'a> {
        /// In the shape (rows, chunks, RADIX).
        starts: Out<'a> = "origin_t",
        counted: Counted<'a>,
    }
}

parameters! {
    struct Scatter<'a> {
        results: Results<'a>,
        /// Takes the place of the values, on a GPU, once their low halves are done with.
        high_halves: Option<Out<'a>> = "uint",
        counted: Counted<'a>,
        /// These two are there if a chunk has several tiles.
        starts: Option<In<'a>> = "origin_t",
        earlier: Option<In<'a>> = "uint",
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
        mut form: Form,
        job: SortJob,
        shifts: &[usize],
    ) -> Result<Sorted> {
        // Positions are later trusted as indices, so they come from a copy that nobody can change
        // between counting and scattering. If the values are not wanted, it may have just their keys.
        let keeps_keys = job.wanted == Wanted::Positions && !self.is_cpu();
        let is_copied = keeps_keys && form.keys.is_float || form.with_positions && !is_own;
        let copy = is_copied.then(|| self.output(input.shape(), input.dtype())).transpose()?;
        let (copy, dtype) = (copy.map(|copy| (copy, form.keys)), input.dtype());
        let sorted = Sorted { values: Some(input), positions: None };
        form.keys.is_float &= !keeps_keys;
        if !keeps_keys || shifts != [0, 8, 16, 24, 32, 40, 48, 56] {
            return self.radix_passes(sorted, copy, form, job, shifts, None);
        }
        let half = if dtype.kind() == Kind::Signed { DType::Int32 } else { DType::UInt32 };
        let sorted = self.radix_passes(sorted, copy, form, job, &shifts[..4], Some(half))?;
        self.radix_passes(
            sorted,
            None,
            Form { keys: Keys::of(half), ..form },
            job,
            &shifts[..4],
            None,
        )
    }

    /// Sorts `sorted` further. With a `copy`, the first pass reads elements of that kind and copies them
    /// there as `form` has them. With a `half`, the last gives the values' high halves in that type, and
    /// positions that are fit for more passes.
    #[track_caller]
    fn radix_passes(
        &self,
        mut sorted: Sorted,
        mut copy: Option<(Array, Keys)>,
        form: Form,
        job: SortJob,
        shifts: &[usize],
        half: Option<DType>,
    ) -> Result<Sorted> {
        let (tuning, Rows { rows, length, .. }) = (self.tuning(), job.rows(sorted.values()));
        let scatter = self.digit_mover(form)?;
        let share =
            (rows * length).div_ceil(tuning.sort_chunks_per_unit * self.limits().compute_units);
        let items = self.radix_items(form, scatter.width);
        let (tile_length, tiles_per_chunk) = match scatter.width * items {
            _ if scatter.width == 1 => (share.clamp(tuning.sort_least_run, LONGEST_CHUNK), 1),
            tile => (tile, share.min(length).min(LONGEST_CHUNK).div_ceil(tile)),
        };
        let tiles = length.div_ceil(tile_length);
        let chunks = tiles.div_ceil(tiles_per_chunk);
        let bundle_size =
            if chunks <= LARGEST_BUNDLE { chunks } else { chunks.isqrt().min(LARGEST_BUNDLE) };
        let bundles = chunks.div_ceil(bundle_size);
        let tables = self.output(&[rows, chunks, RADIX + 1], DType::UInt32)?;
        let all_sums = (bundles > 1)
            .then(|| self.zeros(&[shifts.len(), rows, bundles, RADIX + 1], DType::UInt32))
            .transpose()?;
        let for_several_tiles = |count, dtype| {
            (tiles_per_chunk > 1).then(|| self.output(&[rows, count, RADIX], dtype)).transpose()
        };
        let starts = for_several_tiles(chunks, form.origin)?;
        let earlier = for_several_tiles(tiles, DType::UInt32)?;

        for (number, &shift) in shifts.iter().enumerate() {
            let (input, (copy, keys)) = (sorted.values(), copy.take().unzip());
            let keys = keys.unwrap_or(form.keys);
            let sums = all_sums.as_ref().map(|it| it.narrow(0, number..number + 1)).transpose()?;
            let pass = |rows| RadixPass {
                rows,
                tile_length,
                tiles,
                tiles_per_chunk,
                chunks,
                bundle_size,
                bundles,
                shift,
            };
            let counting = Count {
                pass: pass(job.rows(input)),
                tables: Out(&tables),
                sums: sums.as_ref().map(InOut),
                earlier: earlier.as_ref().map(Out),
                copy: copy.as_ref().map(Out),
                copies_keys: keys.is_float != form.keys.is_float,
            };
            // SAFETY: each group has one chunk, its table, and its part of the other arrays.
            unsafe {
                self.launch_groups(&self.digit_counter(keys, items)?, rows * chunks, &counting)?
            };

            let pass = pass(job.rows(copy.as_ref().unwrap_or(input)));
            let counted = Counted { pass, tables: In(&tables), sums: sums.as_ref().map(In) };
            if let Some(starts) = &starts {
                let finding = FindStarts { starts: Out(starts), counted };
                // SAFETY: each group reads tables of its row, and writes the starts of its chunk.
                unsafe { self.launch_groups(&self.start_finder(form)?, rows * chunks, &finding)? };
            }
            let is_last = number + 1 == shifts.len();
            let high_halves = half.filter(|_| is_last).map(|half| self.output(input.shape(), half));
            let high_halves = high_halves.transpose()?;
            let mut moved = match (is_last, half) {
                (false, _) => self.interim_output(input, form)?,
                (true, None) => self.sort_output(input, job)?,
                (true, Some(_)) => Sorted {
                    values: None,
                    positions: Some(self.output(input.shape(), form.origin)?),
                },
            };
            let moving = Scatter {
                results: moved.results(),
                high_halves: high_halves.as_ref().map(Out),
                counted,
                starts: starts.as_ref().map(In),
                earlier: earlier.as_ref().map(In),
                origins: sorted.positions.as_ref().map(In),
            };
            // SAFETY: each group has one tile. The tables are counted from this input, so they deal
            // out each row's places once.
            unsafe { self.launch_groups(&scatter, rows * tiles, &moving)? };
            moved.values = moved.values.or(high_halves);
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
        let origin_size = form.origin.size();
        let item_size = form.keys.word_size() + usize::from(form.with_positions) * origin_size;
        let tuning = self.tuning();
        let most = match item_size {
            4 => tuning.sort_radix_items,
            8 => tuning.sort_radix_wide_items,
            _ => tuning.sort_radix_widest_items,
        };
        // Ranking without warps takes more registers, and 38 bytes of local memory a work-item.
        let (wanted, ranking) = match width {
            1 => return most,
            _ if self.ranks_by_warps(width) => (most, 0),
            _ => (tuning.sort_radix_portable_bytes / item_size, 38 * width),
        };
        let beside = origin_size * RADIX + ranking + 128;
        items_that_fit(
            wanted,
            self.limits().local_mem_size.saturating_sub(beside),
            width * item_size,
        )
    }

    fn ranks_by_warps(&self, width: usize) -> bool {
        self.tuning().warps.is_some() && width == RADIX
    }

    fn radix_width(&self) -> usize {
        self.tuning().group_width.min(RADIX)
    }

    fn digit_counter(&self, keys: Keys, batch: usize) -> Result<Launcher> {
        self.launcher("sort_count", &(keys, batch), self.radix_width(), |source, _| {
            keys.declare(source);
            declare_digits(source)?;
            source.parameters::<Count>();
            source.define("BATCH", batch);
            source.push(include_str!("sort_count.cl"));
            Ok(())
        })
    }

    fn start_finder(&self, Form { origin, .. }: Form) -> Result<Launcher> {
        self.launcher("sort_starts", &origin, self.radix_width(), |source, _| {
            let origin = source.ty(origin);
            source.push(&format!("typedef {origin} origin_t;\ntypedef uchar bits_t;"));
            source.define("RADIX", RADIX);
            source.define("STARTS_KERNEL", true);
            source.parameters::<FindStarts>();
            source.push(include_str!("sort_starts.cl"));
            Ok(())
        })
    }

    fn digit_mover(&self, form: Form) -> Result<Launcher> {
        self.launcher("sort_scatter", &form, self.radix_width(), |source, width| {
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
            source.push(include_str!("sort_starts.cl"));
            if by_warps {
                source.push(include_str!("sort_rank_warps.cl"));
            } else if width > 1 {
                source.push(include_str!("sort_rank.cl"));
            }
            source.push(include_str!("sort_scatter.cl"));
            Ok(())
        })
    }
}

/// Defines what counting and scattering both need.
fn declare_digits(source: &mut Source) -> Result<()> {
    source.define("RADIX", RADIX);
    source.push("#define DIGIT(bits) ((uint)(sort_key(bits, flip) >> shift) % RADIX)");
    Reduction::Sum.declare(source, DType::UInt32)?;
    source.push(include_str!("../scan/scan_group.cl"));
    Ok(())
}
