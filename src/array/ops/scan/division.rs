//! Sharing a scan out among work-groups.

use crate::array::Executor;
use crate::array::codegen::launcher::items_that_fit;
use crate::array::codegen::source::Source;

/// Which of the kernels in `scan.cl` runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Style {
    /// A work-group scans a row, a tile at a time. Its values have this size in bytes.
    Tiles(usize),
    /// A work-item walks down this many columns.
    Columns(usize),
}

/// A work-item's share of a tile of values of `size` bytes.
fn items(on: &Executor, size: usize, width: usize) -> usize {
    let room = on.limits().local_mem_size.saturating_sub(2 * width * size);
    let wanted = on.tuning().scan_tile_items.div_ceil(size.div_ceil(8));
    items_that_fit(wanted, room, width * size)
}

impl Style {
    /// Adds the kernel, once all else that it needs is defined.
    pub fn write(self, on: &Executor, source: &mut Source, width: usize) {
        match self {
            Style::Columns(columns) => source.define("COLUMNS", columns),
            Style::Tiles(size) => {
                source.define("ITEMS", items(on, size, width));
                source.push(include_str!("scan_group.cl"));
            }
        }
        source.push(include_str!("scan.cl"));
    }

    /// The length of the chunks of an axis of `length`, in an array of `elements`.
    pub fn chunk_length(
        self,
        on: &Executor,
        width: usize,
        length: usize,
        elements: usize,
    ) -> usize {
        let tuning = on.tuning();
        match self {
            Style::Tiles(size) => {
                // A power of two, which reduces fastest, that nearly fills whole tiles.
                let tile = 1 << (items(on, size, width) * width).ilog2();
                tile * if length <= 4 * tile { 4 } else { 2 }
            }
            // Short walks, until there are enough of them to fill the device.
            Style::Columns(_) => (elements
                / (tuning.scan_items_per_unit * on.limits().compute_units))
                .clamp(tuning.scan_least_run, tuning.scan_longest_run),
        }
    }

    /// The work-groups that take `chunks` chunks of all rows, each with `inner` columns.
    pub fn groups(self, width: usize, chunks: usize, inner: usize) -> usize {
        match self {
            Style::Tiles(_) => chunks,
            Style::Columns(columns) => (chunks * inner.div_ceil(columns)).div_ceil(width),
        }
    }
}
