//! The tiles that a GPU's work-group can compute, and the choice among them.

use crate::array::codegen::element::accumulator;
use crate::array::codegen::launcher::HOPPERS_LOCAL_BYTES;
use crate::array::{DType, Executor, Kind};
use crate::device::Warps;

/// What multiplies a tile's panels.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub(crate) enum Cores {
    Plain,
    /// NVIDIA's tensor cores, for doubles and for float16.
    Doubles,
    Halves,
    /// Those for float16, as Hopper's groups of four warps drive them.
    WarpGroups,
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
    /// The pairs of panels that NVIDIA's hardware copies in turn. With none, work-items fetch them.
    pub stages: usize,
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
            stages: 0,
            speed: $speed,
            resident: $resident,
        }),*]
    };
}

/// For sums of four bytes. Wider ones get shallower panels.
const PLAIN: &[Tile] = tiles! { Plain:
    [16, 16], [8, 16], 8, 104, 1;
    [8, 16], [8, 8], 16, 100, 3;
    [8, 16], [8, 4], 16, 87, 4;
    [8, 8], [4, 4], 16, 70, 8;
    [16, 16], [2, 2], 32, 40, 4;
    [8, 8], [2, 2], 32, 28, 8;
};
const DOUBLES: &[Tile] = tiles! { Doubles:
    [16, 16], [8, 8], 16, 117, 1;
    [32, 8], [4, 8], 8, 105, 2;
    [16, 8], [4, 8], 16, 106, 3;
    [16, 8], [4, 4], 16, 75, 3;
    [16, 8], [2, 4], 16, 65, 4;
};
const COMPLEX_DOUBLES: &[Tile] = tiles! { Doubles:
    [32, 8], [4, 4], 8, 29, 2;
    [16, 8], [4, 4], 8, 28, 3;
    [16, 8], [2, 4], 8, 25, 4;
    [8, 8], [2, 2], 16, 19, 5;
};
const HALVES: &[Tile] = tiles! { Halves:
    [16, 8], [8, 16], 32, 900, 2;
    [16, 8], [4, 8], 64, 760, 4;
};
const WARP_GROUPS: &[Tile] = tiles! { WarpGroups:
    [64, 4], [2, 64], 64, 1900, 1;
    [64, 4], [2, 32], 64, 1500, 2;
};
/// The speed of a plain tile that would do nothing but multiply.
const PEAK_SPEED: usize = 110;
/// More stages gain nothing.
const MOST_STAGES: usize = 4;

/// The cycles that fetching a panel takes at the least, and that another command takes.
const LATENCY: f64 = 400.0;
const LAUNCH: f64 = 15_000.0;
/// The bytes that a compute unit moves through global memory in a cycle.
const BYTES_PER_CYCLE: f64 = 24.0;

impl Tile {
    pub fn is_plain(&self) -> bool {
        self.cores == Cores::Plain
    }

    pub fn takes_halves(&self) -> bool {
        matches!(self.cores, Cores::Halves | Cores::WarpGroups)
    }

    pub fn uses_copy_engine(&self) -> bool {
        self.cores == Cores::WarpGroups
    }

    pub fn is_pipelined(&self) -> bool {
        self.stages > 0
    }

    pub fn width(&self) -> usize {
        self.grid[0] * self.grid[1]
    }

    /// Its rows and its columns.
    pub fn extents(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.grid[axis] * self.part[axis])
    }

    /// Starting and storing it cost as much as this many more terms.
    fn terms_of_ends(&self) -> usize {
        match self.cores {
            Cores::Plain | Cores::Doubles => 48,
            Cores::Halves => 180,
            // Another tile on its compute unit can run meanwhile.
            Cores::WarpGroups => 80 + 360 / self.resident,
        }
    }

    /// The most bytes that a pair of panels takes, with their padding.
    fn stage_bytes(&self, sum: DType) -> usize {
        let lines: usize = self.extents().iter().sum();
        match self.cores {
            Cores::Plain => self.depth * (lines + 8) * sum.size(),
            Cores::Doubles => (self.depth + 4) * lines * sum.size(),
            Cores::Halves | Cores::WarpGroups => self.depth * lines * DType::Float16.size(),
        }
    }

    /// A plain tile as it suits wider numbers, whose products take longer.
    fn widened(self, sum: DType) -> Tile {
        let words = sum.size() / 4;
        let speed = match sum.kind() {
            // Each pair of factors that it has read takes four multiplications.
            Kind::Complex => self.speed * PEAK_SPEED / (words * (self.speed + PEAK_SPEED)),
            _ => self.speed / words,
        };
        Tile { depth: (self.depth / words).max(8), speed, ..self }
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
    /// The operands that the cores for float16 can read only from a copy.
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
        let newest = if tuning.is_hopper && dtype == DType::Float16 { WARP_GROUPS } else { &[] };
        let widest = if tuning.is_cpu { 0 } else { self.group_size(tuning.group_width) };
        // A copy cannot widen numbers.
        let can_copy = matches!(tuning.warps, Some(Warps::Ptx(80..))) && dtype.size() == sum.size();
        newest.iter().chain(special).copied().chain(plain).filter_map(move |tile| {
            let is_pipelined = can_copy || !tile.is_plain();
            let bytes = match is_pipelined && tuning.is_hopper {
                true => HOPPERS_LOCAL_BYTES / tile.resident,
                false => limits.local_mem_size,
            };
            let fitting = bytes / tile.stage_bytes(sum);
            let stages = if is_pipelined { fitting.min(MOST_STAGES) } else { 0 };
            (tile.width() <= widest && fitting >= 2).then_some(Tile { stages, ..tile })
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
        // Pieces are added up by one launch, and rounded to float16 by another.
        let launches = if dtype == DType::Float16 { 2.0 } else { 1.0 };
        let mut best = None;
        for tile in tiles {
            let [height, breadth] = tile.extents();
            let groups = matrices * rows.div_ceil(height) * columns.div_ceil(breadth);
            let copying = match tile.takes_halves() {
                true => {
                    copies as f64
                        * (LAUNCH + moving(matrices * (rows + columns) / 2 * depth, dtype))
                }
                false => 0.0,
            };
            let most_pieces = if may_split { depth / (4 * tile.depth) } else { 1 };
            for groups_per_unit in [0, 1, 2, 3, 4, 6, 8] {
                let pieces = (groups_per_unit * units / groups).min(most_pieces).max(1);
                // The tiles that the busiest unit gets.
                let most = (groups * pieces).div_ceil(units);
                // The cycles for one term of them all.
                let term = (most * height * breadth) as f64 / tile.speed as f64;
                let step = (term * tile.depth as f64).max(LATENCY) + LATENCY / 2.0;
                let adding = match pieces {
                    1 => 0.0,
                    _ => {
                        launches * LAUNCH
                            + moving(pieces * matrices * rows * columns, accumulator(dtype))
                    }
                };
                let steps = depth.div_ceil(pieces * tile.depth) as f64;
                let cycles = steps * step + tile.terms_of_ends() as f64 * term + adding + copying;
                if best.is_none_or(|(least, _)| cycles < least) {
                    best = Some((cycles, (tile, pieces)));
                }
            }
        }
        best.map(|(_, choice)| choice)
    }
}
