//! Sharing a scan out among work-groups.

use crate::array::Executor;
use crate::array::codegen::launcher::items_that_fit;
use crate::array::codegen::source::Source;

/// Which of the kernels in `scan.cl` runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Style {
    /// A work-group scans a row, a tile at a time. Its values have this size in bytes.
    Tiles(usize),
    /// A work-group scans several whole rows, in one such tile.
    ShortRows(usize),
    /// A work-item walks down this many columns.
    Columns(usize),
    /// The same on a CPU, for a matrix of exactly that many, whose totals stay in registers.
    Narrow(usize),
}

/// A work-item's share of a tile of values of `size` bytes.
fn items(on: &Executor, size: usize, width: usize) -> usize {
    let room = on.limits().local_mem_size.saturating_sub(2 * width * size);
    let wanted = on.tuning().scan_tile_items.div_ceil(size.div_ceil(8));
    items_that_fit(wanted, room, width * size)
}

/// Whether a CPU is sooner done with an array of the shape (outer, length, inner) if it cuts no chunks,
/// which take a pass of their own for their totals. It is, if each core has a matrix or if one is small.
pub fn suits_one_pass(on: &Executor, [outer, length, inner]: [usize; 3]) -> bool {
    let (tuning, units) = (on.tuning(), on.limits().compute_units);
    on.is_cpu() && (outer >= units || length * inner * units <= tuning.scan_most_in_one_pass)
}

impl Style {
    /// Adds the kernel, once all else that it needs is defined.
    pub fn write(self, on: &Executor, source: &mut Source, width: usize) {
        match self {
            Style::Columns(columns) => source.define("COLUMNS", columns),
            Style::Narrow(columns) => {
                source.define("COLUMNS", columns);
                source.define("NARROW", true);
            }
            Style::Tiles(size) => {
                source.define("ITEMS", items(on, size, width));
                source.push(include_str!("scan_group.cl"));
            }
            Style::ShortRows(size) => {
                source.define("ITEMS", items(on, size, width));
                source.define("SHORT_ROWS", true);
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
            Style::ShortRows(_) => length,
            // A launch takes as long as a short walk.
            Style::Columns(_) if !on.is_cpu() && length <= 2 * tuning.scan_least_run => length,
            // Short walks, until there are enough of them to fill the device.
            Style::Columns(_) | Style::Narrow(_) => (elements
                / (tuning.scan_items_per_unit * on.limits().compute_units))
                .clamp(tuning.scan_least_run, tuning.scan_longest_run),
        }
    }

    /// How many rows of `length` a work-group can take at once in the style `ShortRows(size)`.
    pub fn rows_per_group(on: &Executor, size: usize, width: usize, length: usize) -> usize {
        width / length.div_ceil(items(on, size, width))
    }

    /// The most totals of earlier chunks that a chunk adds up by itself, which saves a launch.
    pub fn most_totals(self, on: &Executor, width: usize) -> usize {
        match self {
            Style::Tiles(_) => width * on.tuning().scan_totals_per_item / 8,
            _ => on.tuning().scan_totals_per_item,
        }
    }

    /// The work-groups that take `chunks` chunks in all, each of the shape (length, inner).
    pub fn groups(
        self,
        on: &Executor,
        width: usize,
        chunks: usize,
        [length, inner]: [usize; 2],
    ) -> usize {
        match self {
            Style::ShortRows(size) => {
                chunks.div_ceil(Self::rows_per_group(on, size, width, length))
            }
            Style::Tiles(_) => chunks,
            Style::Columns(columns) | Style::Narrow(columns) => {
                (chunks * inner.div_ceil(columns)).div_ceil(width)
            }
        }
    }
}
