//! Sorting tiles in a GPU's local memory, and merging them.

use super::passes::{Form, Results, Rows, SortJob, Sorted};
use crate::array::codegen::args::IndexWidth;
use crate::array::codegen::launcher::items_that_fit;
use crate::array::codegen::params::{In, parameters};
use crate::array::codegen::walk::Walk;
use crate::array::{Array, Executor, Result, Strides};

/// The runs that one launch merges.
const WAYS: usize = 8;
/// The axes of the walk from row to row.
const RANK: usize = 3;
/// The bytes that memory moves at once.
const BURST: usize = 32;

parameters! {
    /// Rows with any strides, and the results of sorting them.
    struct Lines<'a> {
        rows: Rows<'a>,
        results: Results<'a>,
        /// From row to row, in the input and in the results.
        walk: &'a Walk = "3",
        /// From element to element.
        input_step: isize,
        result_step: isize,
    }
}

parameters! {
    struct SortTiles<'a> {
        lines: Lines<'a>,
        /// The tiles of one row. Either this or the next is one.
        pieces: usize,
        rows_per_group: usize,
        /// Whether the results are in C order.
        is_dense: bool,
    }
}

parameters! {
    struct MergeRuns<'a> {
        /// The input is in C order.
        lines: Lines<'a>,
        /// The positions that the launch before found.
        origins: Option<In<'a>> = "origin_t",
        /// The length of the input's sorted runs.
        run: usize,
    }
}

/// The walk over the rows of two arrays of one shape. It has at least [`RANK`] axes.
fn walk_rows(arrays: [&Array; 2]) -> Walk {
    let strides = arrays.map(|array| Strides::from_slice(array.layout().strides()));
    let mut walk = Walk::over(arrays[0].shape(), &strides, 0..arrays[0].rank() - 1);
    walk.pad_to(RANK);
    walk
}

fn step(array: &Array) -> isize {
    array.layout().strides()[array.rank() - 1]
}

impl<'a> Lines<'a> {
    fn new(rows: Rows<'a>, results: Results<'a>, walk: &'a Walk) -> Self {
        let (input_step, result_step) = (step(rows.input.0), step(results.result.0));
        Lines { rows, results, walk, input_step, result_step }
    }
}

impl Executor<'_> {
    /// A work-item's share of a tile, for rows of `length`.
    fn tile_items(&self, form: Form, width: usize, length: usize) -> usize {
        let (tuning, size) =
            (self.tuning(), form.keys.word_size() + 2 * usize::from(form.with_positions));
        let wanted = tuning.sort_tile_item_bytes / size;
        let few = tuning.sort_tile_few_items.min(wanted);
        let wanted = if length <= few * width { few } else { wanted };
        items_that_fit(wanted, self.limits().local_mem_size, (width + 2) * size)
    }

    /// Whether [`tile_sort`](Self::tile_sort) beats this many radix passes.
    pub(super) fn suits_tile_sort(&self, rows: Rows, form: Form, passes: usize) -> bool {
        let (tuning, width) = (self.tuning(), self.group_size(self.tuning().group_width));
        let tiles = rows.length.div_ceil(width * self.tile_items(form, width, rows.length));
        let is_small = rows.rows * rows.length <= tuning.sort_merged_per_pass * (passes - 1);
        is_small || tiles <= (passes / tuning.sort_passes_per_tile).max(1)
    }

    /// Sorts the rows of an array that is not empty and [suits](Self::suits_tile_sort) this.
    #[track_caller]
    pub(super) fn tile_sort(&self, input: &Array, form: Form, job: SortJob) -> Result<Sorted> {
        let (tuning, size) = (self.tuning(), input.dtype().size());
        let index = IndexWidth::covering(input.len(), [input]);
        let Rows { rows, length, .. } = job.rows(input);
        let key = (form, index, self.tile_items(form, self.group_size(tuning.group_width), length));
        let launcher = self.launcher("sort_tiles", &key, tuning.group_width, |source, _| {
            form.declare(source);
            source.walks(2, index);
            source.parameters::<SortTiles>();
            source.define("ITEMS", key.2);
            source.define("KEY_SIZE", size);
            source.push(include_str!("sort_tiles.cl"));
            Ok(())
        })?;
        let (width, items) = (launcher.width, key.2);
        let mut run = width * items;
        let (pieces, rows_per_group) =
            (length.div_ceil(run), (width / length.div_ceil(items)).max(1));

        // Far-apart elements are better moved by a copy, unless a group takes their neighbours too.
        let takes_strides =
            input.len() <= tuning.sort_strided_array || rows_per_group * size >= BURST;
        let is_near = step(input).unsigned_abs() * size <= BURST / 2;
        let is_read = (takes_strides || is_near) && input.rank() <= RANK + 1;
        let input = if is_read { input.clone() } else { self.contiguous(input)? };
        let home_axis = job.home_axis.filter(|_| takes_strides && input.rank() <= RANK + 1);
        let output_for = |run| match home_axis {
            _ if run < length => self.interim_output(&input, form),
            None => self.sort_output(&input, job),
            Some(axis) => {
                let last = input.rank() - 1;
                let homed = self.sort_output(&input.move_axis(last, axis)?, job)?;
                let back =
                    |array: Option<Array>| array.map(|it| it.move_axis(axis, last)).transpose();
                Ok(Sorted { values: back(homed.values)?, positions: back(homed.positions)? })
            }
        };

        let mut sorted = output_for(run)?;
        let results = sorted.results();
        let (walk, is_dense) =
            (walk_rows([&input, results.result.0]), results.result.0.is_contiguous());
        let lines = Lines::new(job.rows(&input), results, &walk);
        let parameters = SortTiles { lines, pieces, rows_per_group, is_dense };
        // SAFETY: the walk and the steps are those of the arrays, and each group's share of the rows
        // fits its tile.
        unsafe {
            self.launch_groups(&launcher, rows.div_ceil(rows_per_group) * pieces, &parameters)?
        };

        while run < length {
            let merger = self.launcher("sort_runs", &(form, index), width, |source, _| {
                form.declare(source);
                source.walks(2, index);
                source.parameters::<MergeRuns>();
                source.define("WAYS", WAYS);
                source.push(include_str!("sort_runs.cl"));
                Ok(())
            })?;
            let merged = output_for(run * WAYS)?;
            let results = merged.results();
            let walk = walk_rows([sorted.values(), results.result.0]);
            let lines = Lines::new(job.rows(sorted.values()), results, &walk);
            let origins = sorted.positions.as_ref().map(In);
            let parameters = MergeRuns { lines, origins, run };
            // SAFETY: probes stay inside their row, which is short enough for 32 bits. The runs are
            // sorted, in memory that nothing else can change, so each place is found once.
            unsafe {
                self.launch_groups(&merger, rows * length.div_ceil(merger.width), &parameters)?
            };
            (sorted, run) = (merged, run * WAYS);
        }
        Ok(sorted)
    }
}
