//! Launching `sort_merge.cl`, which sorts contiguous rows of real numbers in a CPU's vectors.

use super::passes::{Keys, Rows, SortJob, Sorted, Wanted};
use super::survey::Survey;
use crate::array::codegen::launcher::Launcher;
use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::{Array, DType, Executor, Result};

parameters! {
    struct MergePass<'a> {
        rows: Rows<'a>,
        /// For each work-item, twice a piece and a tile.
        scratch: Out<'a> = "slot_t",
        /// The pieces of one row, and the slots from one piece to the next.
        pieces: usize,
        pitch: usize,
        pieces_per_item: usize,
        /// What the pass before left, in sorted runs of `run` slots, and a spare tile.
        runs: Option<In<'a>> = "slot_t",
        run: usize,
        /// Where each pass but the last leaves its runs.
        merged: Option<Out<'a>> = "slot_t",
        /// The results of the last pass.
        output: Option<Out<'a>> = "bits_t",
        positions: Option<Out<'a>> = "long",
        /// The order of 64-bit keys by their low half.
        origins: Option<In<'a>> = "long",
        /// The arrays of a [`Survey`], and how many chunks and entries each row has in them.
        needed: Option<In<'a>> = "uint",
        values: Option<In<'a>> = "bits_t",
        weights: Option<In<'a>> = "long",
        chunks: usize,
        entries: usize,
    }
}

parameters! {
    struct RestoreTies<'a> {
        rows: Rows<'a>,
        output: InOut<'a> = "bits_t",
    }
}

/// All that the kernel's source depends on.
#[derive(Clone, Copy, Hash)]
struct Form {
    keys: Keys,
    with_positions: bool,
    slot: DType,
    lanes: usize,
    /// The vectors of a tile.
    vectors: usize,
}

impl Form {
    fn write(self, source: &mut Source) {
        let (slot, lanes) = (source.ty(self.slot), self.lanes);
        self.keys.declare(source);
        source.push(&format!("typedef {slot} slot_t;\ntypedef u{slot} uslot_t;"));
        source.vectors(self.slot, lanes);
        source.define("VECTORS", self.vectors);
        source.define("POSITIONS", self.with_positions);
        for bits in [1, 2, 3, 4, 7, 8, 15] {
            let partners: String =
                (0..lanes).map(|i| format!("{:x}", (i ^ bits) % lanes)).collect();
            source.push(&format!("#define XOR_{bits}(v) (v).s{partners}"));
        }
        for half in 0..2 {
            let taken = half * lanes / 2..(half + 1) * lanes / 2;
            let pairs: Vec<_> = taken.map(|i| format!("(a).s{i:x}, (b).s{i:x}")).collect();
            source.push(&format!("#define ZIP_{half}(a, b) (vector_t)({})", pairs.join(", ")));
        }
        source.parameters::<MergePass>();
        if self.keys.is_float && !self.with_positions {
            source.push(include_str!("sort_ties.cl"));
        }
        source.push(include_str!("sort_slots.cl"));
        source.push(include_str!("sort_networks.cl"));
        source.push(include_str!("sort_survey.cl"));
        source.push(include_str!("sort_merge.cl"));
    }
}

/// What an earlier launch has found out about the rows.
#[derive(Clone, Copy)]
struct Known<'a> {
    /// The order of 64-bit keys by their low half.
    origins: Option<&'a Array>,
    survey: Option<&'a Survey>,
}

/// Where the last pass of a sort puts the values and their positions.
type Results<'a> = (Option<&'a Array>, Option<&'a Array>);

impl Executor<'_> {
    /// Sorts the rows of a contiguous array that is not empty. If positions are asked for, a row
    /// has fewer than `u32::MAX` elements.
    #[track_caller]
    pub(super) fn merge_sort(&self, input: &Array, keys: Keys, job: SortJob) -> Result<Sorted> {
        let (with_positions, is_wide) = (job.wanted != Wanted::Values, keys.word_size() == 8);
        let slot = if with_positions || is_wide { DType::Int64 } else { DType::Int32 };
        let (lanes, vectors) = (self.lanes(slot.size()), self.tuning().sort_tile_vectors);
        let form = Form { keys, with_positions, slot, lanes, vectors };
        let launcher = self.launcher("sort_merge", &form, 1, |source, _| {
            form.write(source);
            Ok(())
        })?;
        let (sorted, rows) = (self.sort_output(input, job)?, job.rows(input));
        let by_low_half = match with_positions && is_wide {
            true => Some(self.output(input.shape(), DType::Int64)?),
            false => None,
        };
        let survey = self.survey(rows, keys, with_positions)?;
        let mut known = Known { origins: None, survey: survey.as_ref() };
        if let Some(order) = &by_low_half {
            self.merge_passes(&launcher, form, rows, known, (None, Some(order)))?;
            known.origins = Some(order);
        }
        let results = (sorted.values.as_ref(), sorted.positions.as_ref());
        let passes = self.merge_passes(&launcher, form, rows, known, results)?;
        if passes > 1 && keys.is_float && !with_positions {
            self.restore_ties(keys, rows, sorted.values())?;
        }
        Ok(sorted)
    }

    /// Sorts the pieces, merges them until each row is one run, and tells how many passes it took.
    fn merge_passes(
        &self,
        launcher: &Launcher,
        form: Form,
        rows: Rows,
        Known { origins, survey }: Known,
        (output, positions): Results,
    ) -> Result<usize> {
        let (tuning, units) = (self.tuning(), self.limits().compute_units);
        let (tile, length) = (form.lanes * form.vectors, rows.length);
        let to_fit_a_cache = length.div_ceil(tuning.sort_piece_bytes / form.slot.size());
        let to_fill_the_units = units.div_ceil(rows.rows).min(length / tuning.sort_least_run);
        let pitch = match length.div_ceil(to_fit_a_cache.max(to_fill_the_units).next_power_of_two())
        {
            short if short < tile => short.next_power_of_two(),
            long => long.next_multiple_of(tile),
        };
        let pieces = length.div_ceil(pitch);
        let all = rows.rows * pieces;
        let pieces_per_item =
            all.div_ceil(tuning.sort_chunks_per_unit * units).max(tuning.sort_least_run / pitch);
        let items = all.div_ceil(pieces_per_item);
        let scratch = self.output(&[items, 2, pitch.max(tile) + tile], form.slot)?;

        let passes = 1 + pieces.next_power_of_two().ilog2() as usize;
        let repeats = survey.and_then(|survey| survey.entries.as_ref());
        let mut runs = None;
        for pass in 0..passes {
            let is_last = pass + 1 == passes;
            let merged = (!is_last).then(|| self.output(&[all * pitch + tile], form.slot));
            let merged = merged.transpose()?;
            let parameters = MergePass {
                rows,
                scratch: Out(&scratch),
                pieces,
                pitch,
                pieces_per_item,
                runs: runs.as_ref().map(In),
                run: (pitch << pass) / 2,
                merged: merged.as_ref().map(Out),
                output: output.filter(|_| is_last).map(Out),
                positions: positions.filter(|_| is_last).map(Out),
                origins: origins.map(In),
                needed: survey.map(|it| In(&it.needed)),
                values: repeats.map(|it| In(&it.values)),
                weights: repeats.map(|it| In(&it.weights)),
                chunks: survey.map_or(0, |it| it.needed.len() / rows.rows),
                entries: repeats.map_or(0, |it| it.values.len() / rows.rows),
            };
            // SAFETY: each work-item has its own scratch and pieces, and runs have the spare tile
            // that is read beyond them and ignored. Places and origins are permutations of a row,
            // since they are only ever moved, in memory that nothing else can change.
            unsafe { self.launch_groups(launcher, items, &parameters)? };
            runs = merged;
        }
        Ok(passes)
    }

    /// A row of several pieces needs a launch of its own for what `sort_ties.cl` describes.
    fn restore_ties(&self, keys: Keys, rows: Rows, sorted: &Array) -> Result<()> {
        let launcher = self.launcher("sort_ties", &keys, 1, |source, _| {
            keys.declare(source);
            source.parameters::<RestoreTies>();
            source.define("TIES_KERNEL", true);
            source.push(include_str!("sort_ties.cl"));
            Ok(())
        })?;
        let parameters = RestoreTies { rows, output: InOut(sorted) };
        // SAFETY: both arrays have these rows, and each work-item stays inside its own.
        unsafe { self.launch_groups(&launcher, rows.rows, &parameters) }
    }
}
