//! Sorting tiles in a GPU's local memory, and merging them.

use super::passes::{Keys, Rows, SortJob, Sorted};
use crate::array::codegen::launcher::{Launcher, items_that_fit};
use crate::array::codegen::params::{In, Out, parameters};
use crate::array::{Array, Executor, Result};

/// The runs that one launch merges in a small array, where launches take most of the time. A large
/// one has half as many.
const MOST_WAYS: usize = 8;

parameters! {
    struct SortTiles<'a> {
        rows: Rows<'a>,
        output: Out<'a> = "bits_t",
        positions: Option<Out<'a>> = "long",
        /// The tiles of one row. Either this or the next is one.
        pieces: usize,
        rows_per_group: usize,
    }
}

parameters! {
    struct MergeRuns<'a> {
        rows: Rows<'a>,
        output: Out<'a> = "bits_t",
        positions: Option<Out<'a>> = "long",
        /// The positions that the launch before found.
        origins: Option<In<'a>> = "long",
        /// The length of the input's sorted runs, and how many become one.
        run: usize,
        ways: usize,
    }
}

impl Executor<'_> {
    /// A work-item's share of a tile.
    fn tile_items(&self, keys: Keys, width: usize) -> usize {
        let bytes_per_item = (width + 2) * (keys.word_size() + 2);
        items_that_fit(self.tuning().sort_tile_items, self.limits().local_mem_size, bytes_per_item)
    }

    /// Whether [`tile_sort`](Self::tile_sort) beats this many radix passes.
    pub(super) fn suits_tile_sort(&self, rows: Rows, keys: Keys, passes: usize) -> bool {
        let (tuning, width) = (self.tuning(), self.group_size(self.tuning().group_width));
        let tiles = rows.length.div_ceil(width * self.tile_items(keys, width));
        let is_small = rows.rows * rows.length <= tuning.sort_merged_per_pass * (passes - 1);
        is_small || tiles <= (passes * passes * tuning.sort_tiles_for_two_passes / 4).max(1)
    }

    /// Sorts the rows of a contiguous array that is not empty and [suits](Self::suits_tile_sort) this.
    #[track_caller]
    pub(super) fn tile_sort(&self, input: &Array, keys: Keys, job: SortJob) -> Result<Sorted> {
        let width = self.tuning().group_width;
        let launcher = self.launcher("sort_tiles", &keys, width, |source, width| {
            keys.declare(source);
            source.parameters::<SortTiles>();
            source.define("ITEMS", self.tile_items(keys, width));
            source.push(include_str!("sort_tiles.cl"));
            Ok(())
        })?;
        let (rows, items) = (job.rows(input), self.tile_items(keys, launcher.width));
        let mut run = launcher.width * items;
        let pieces = rows.length.div_ceil(run);
        let rows_per_group = (launcher.width / rows.length.div_ceil(items)).max(1);
        let output_for = |run| self.sort_output(input, job.with_out_if(run >= rows.length));

        let mut sorted = output_for(run)?;
        let (output, positions) = (Out(&sorted.values), sorted.positions.as_ref().map(Out));
        let parameters = SortTiles { rows, output, positions, pieces, rows_per_group };
        let groups = rows.rows.div_ceil(rows_per_group) * pieces;
        // SAFETY: all three arrays have these rows, and each group's share of them fits its tile.
        unsafe { self.launch_groups(&launcher, groups, &parameters)? };

        let is_small = input.len() <= self.tuning().sort_small_array;
        let ways = if is_small { MOST_WAYS } else { MOST_WAYS / 2 };
        while run < rows.length {
            let merger = self.run_merger(keys, launcher.width)?;
            let longer = run * ways;
            let merged = output_for(longer)?;
            let parameters = MergeRuns {
                rows: job.rows(&sorted.values),
                output: Out(&merged.values),
                positions: merged.positions.as_ref().map(Out),
                origins: sorted.positions.as_ref().map(In),
                run,
                ways,
            };
            let groups = rows.rows * rows.length.div_ceil(merger.width);
            // SAFETY: probes stay inside their row, which is short enough for 32 bits. The runs are
            // sorted, in memory that nothing else can change, so each place is found once.
            unsafe { self.launch_groups(&merger, groups, &parameters)? };
            (sorted, run) = (merged, longer);
        }
        Ok(sorted)
    }

    fn run_merger(&self, keys: Keys, widest: usize) -> Result<Launcher> {
        self.launcher("sort_runs", &keys, widest, |source, _| {
            keys.declare(source);
            source.parameters::<MergeRuns>();
            source.define("MOST_WAYS", MOST_WAYS);
            source.push(include_str!("sort_runs.cl"));
            Ok(())
        })
    }
}
