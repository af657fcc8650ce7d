//! The tiles that a GPU's work-group can compute, and the choice among them.

use crate::array::codegen::element::accumulator;
use crate::array::{DType, Executor, Kind};
use crate::device::Warps;

/// What multiplies a tile's panels.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub(crate) enum Cores {
    Plain,
    /// NVIDIA's tensor cores, for doubles and for float16.
    Doubles,
    Halves,
}

/// The part of a product that one work-group computes.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Tile {
    pub cores: Cores,
    /// The work-items down and across.
    pub grid: [usize; 2],
    /// The rows and the columns of each work-item.
    pub part: [usize; 2],
    /// The terms of the sum that a panel holds.
    pub depth: usize,
    /// About how many terms a busy compute unit adds in a cycle. Only the ratios matter much.
    speed: usize,
    /// How many of them a compute unit has the registers for.
    resident: usize,
}

macro_rules! tiles {
    ($cores:ident: $($grid:expr, $part:expr, $depth:expr, $speed:expr, $resident:expr;)*) => {
        &[$(Tile {
            cores: Cores::$cores,
            grid: $grid,
            part: $part,
            depth: $depth,
            speed: $speed,
            resident: $resident,
        }),*]
    };
}

/// For sums of four bytes. Wider ones get shallower panels.
const PLAIN: &[Tile] = tiles! { Plain:
    [8, 16], [16, 8], 16, 98, 2;
    [16, 8], [8, 8], 16, 96, 3;
    [8, 16], [8, 4], 16, 84, 4;
    [8, 8], [4, 4], 16, 64, 8;
    [16, 16], [2, 2], 32, 40, 4;
    [8, 8], [2, 2], 32, 24, 8;
};
const DOUBLES: &[Tile] = tiles! { Doubles:
    [32, 8], [4, 8], 8, 100, 2;
    [16, 8], [4, 8], 8, 88, 3;
    [16, 8], [2, 4], 16, 44, 6;
};
const COMPLEX_DOUBLES: &[Tile] = tiles! { Doubles:
    [16, 8], [4, 4], 8, 24, 3;
    [16, 8], [2, 4], 8, 16, 4;
};
const HALVES: &[Tile] = tiles! { Halves:
    [16, 8], [8, 16], 32, 800, 2;
    [16, 8], [4, 8], 64, 400, 4;
};
/// The pairs of panels that `halves.cl` keeps.
pub(super) const HALF_STAGES: usize = 3;

/// The cycles that fetching a panel takes at the least, and that another command takes.
const LATENCY: f64 = 800.0;
const LAUNCH: f64 = 12_000.0;
/// The bytes that a compute unit moves through global memory in a cycle.
const BYTES_PER_CYCLE: f64 = 12.0;
/// Starting and storing a tile cost as much as this many more terms.
const TERMS_OF_ENDS: usize = 16;

impl Tile {
    pub fn is_plain(&self) -> bool {
        self.cores == Cores::Plain
    }

    pub fn width(&self) -> usize {
        self.grid[0] * self.grid[1]
    }

    /// Its rows and its columns.
    pub fn extents(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.grid[axis] * self.part[axis])
    }

    fn local_bytes(&self, sum: DType) -> usize {
        let [rows, columns] = self.extents();
        match self.cores {
            Cores::Halves => HALF_STAGES * self.depth * (rows + columns) * DType::Float16.size(),
            _ => 2 * self.depth * (rows + columns + 8) * sum.size(),
        }
    }

    /// A plain tile as it suits wider numbers, whose products take longer.
    fn widened(self, sum: DType) -> Tile {
        let words = sum.size() / 4;
        let cost = if sum.kind() == Kind::Complex { 3 * words / 2 } else { words };
        Tile { depth: (self.depth / words).max(8), speed: self.speed / cost, ..self }
    }
}

/// What the choice of a tile depends on.
#[derive(Clone, Copy)]
pub(super) struct Job {
    pub dtype: DType,
    pub matrices: usize,
    /// The rows, the summed extent and the columns.
    pub extents: [usize; 3],
    /// Whether the sum may be cut into pieces, for different work-groups.
    pub may_split: bool,
    /// The operands that [`Cores::Halves`] can read only from a copy.
    pub copies: usize,
}

impl Executor<'_> {
    /// The tiles for `dtype` that fit the device.
    pub(crate) fn tiles(&self, dtype: DType) -> impl Iterator<Item = Tile> {
        let (tuning, limits, sum) = (self.tuning(), self.limits(), accumulator(dtype));
        let special: &[Tile] = match (tuning.warps, dtype) {
            (Some(Warps::Ptx(80..)), DType::Float16) => HALVES,
            // The other chips have few double units, and no more in their tensor cores.
            (Some(Warps::Ptx(80 | 90 | 100)), DType::Float64) => DOUBLES,
            (Some(Warps::Ptx(80 | 90 | 100)), DType::Complex128) => COMPLEX_DOUBLES,
            _ => &[],
        };
        let fits_registers = move |&Tile { part: [rows, columns], .. }: &Tile| {
            (rows * columns + 2 * (rows + columns)) * sum.size() <= 4 * tuning.matmul_registers
        };
        let plain = PLAIN.iter().copied().filter(fits_registers).map(move |it| it.widened(sum));
        let widest = if tuning.is_cpu { 0 } else { self.group_size(tuning.group_width) };
        special.iter().copied().chain(plain).filter(move |tile| {
            tile.width() <= widest && tile.local_bytes(sum) <= limits.local_mem_size
        })
    }

    /// Of `tiles`, the one that should be fastest, and the pieces into which to cut the sum.
    pub(super) fn best_tile(
        &self,
        job: Job,
        tiles: impl Iterator<Item = Tile>,
    ) -> Option<(Tile, usize)> {
        let Job { dtype, matrices, extents: [rows, depth, columns], may_split, copies } = job;
        let units = self.limits().compute_units.max(1);
        let moving = |elements: usize, dtype: DType| {
            2.0 * elements as f64 * dtype.size() as f64 / (BYTES_PER_CYCLE * units as f64)
        };
        let mut best = None;
        for tile in tiles {
            let [height, breadth] = tile.extents();
            let groups = matrices * rows.div_ceil(height) * columns.div_ceil(breadth);
            let copying = match tile.cores {
                Cores::Halves => {
                    copies as f64
                        * (LAUNCH + moving(matrices * (rows + columns) / 2 * depth, dtype))
                }
                _ => 0.0,
            };
            let most_pieces = if may_split { depth / (4 * tile.depth) } else { 1 };
            for groups_per_unit in [0, 1, 2, 4, 8] {
                let pieces = (groups_per_unit * units / groups).min(most_pieces).max(1);
                // The tiles that the busiest unit gets. Those that start late are shared out unevenly.
                let mut most = (groups * pieces).div_ceil(units);
                if most > tile.resident {
                    most = most.midpoint(most.next_multiple_of(tile.resident));
                }
                // The cycles for one term of them all.
                let term = (most * height * breadth) as f64 / tile.speed as f64;
                let step = (term * tile.depth as f64).max(LATENCY) + LATENCY / 4.0;
                let adding = match pieces {
                    1 => 0.0,
                    _ => LAUNCH + moving(pieces * matrices * rows * columns, accumulator(dtype)),
                };
                let steps = depth.div_ceil(pieces * tile.depth) as f64;
                let cycles = steps * step + TERMS_OF_ENDS as f64 * term + adding + copying;
                if best.is_none_or(|(least, _)| cycles < least) {
                    best = Some((cycles, (tile, pieces)));
                }
            }
        }
        best.map(|(_, choice)| choice)
    }
}
