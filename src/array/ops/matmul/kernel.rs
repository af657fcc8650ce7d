//! The parameters and the source of the kernels that compute a product a tile at a time.

use super::shapes::{Cores, Tile};
use crate::array::codegen::args::IndexWidth;
use crate::array::codegen::element::accumulator;
use crate::array::codegen::inputs::Inputs;
use crate::array::codegen::params::{In, InOut, Number, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::formula::Formula;
use crate::array::{DType, Executor, Kind, Result};
use crate::memory::WIDEST_LOAD;

/// The size and the alignment of what describes an operand to Hopper's copy engine.
pub(super) const MAP_BYTES: usize = 128;

parameters! {
    pub(super) struct Factors<'a> {
        a: In<'a> = "stored_factor_t",
        b: In<'a> = "stored_factor_t",
        rows: usize,
        columns: usize,
        depth: usize,
        /// Between the rows of `a`, and between the columns of `b`.
        a_stride: isize,
        b_stride: isize,
        /// Along the summed axis.
        a_depth_stride: isize,
        b_depth_stride: isize,
        /// Between the rows of `c`, whose columns are neighbours.
        c_stride: isize,
        /// The sum is cut into pieces of this depth, whose products are this far apart in `c`.
        pieces: usize,
        piece_depth: usize,
        piece_stride: usize,
        /// It steps through the matrices of `a`, `b` and `c`.
        batch: &'a Walk = "BATCH_RANK",
    }
}

parameters! {
    pub(super) struct Multiply<'a> {
        factors: Factors<'a>,
        c: Out<'a> = "stored_value_t",
        /// Room for each work-group's maps, if it uses Hopper's copy engine.
        maps: Option<Out<'a>> = "uchar",
    }
}

parameters! {
    pub(super) struct Accumulate<'a> {
        factors: Factors<'a>,
        c: InOut<'a> = "stored_value_t",
        maps: Option<Out<'a>> = "uchar",
        scale: Number = "value_t",
    }
}

parameters! {
    pub(super) struct Continue<'a> {
        multiply: Multiply<'a>,
        /// The rows and the columns of each operand of `batch`.
        matrices: &'a Walk = "2",
        inputs: Inputs<'a>,
    }
}

/// All that the kernel's source depends on.
#[derive(Clone, Copy, Hash)]
pub(super) struct Form<'a> {
    /// The type of `a` and `b`.
    pub dtype: DType,
    /// That of `c`, which is wider for the pieces of a sum of float16.
    pub result_type: DType,
    pub accumulates: bool,
    pub epilogue: Option<(&'a Formula, usize)>,
    pub batch_rank: usize,
    pub style: Style,
}

#[derive(Clone, Copy, Hash)]
pub(super) enum Style {
    /// A lone work-item computes strips of these rows and columns, with this many real numbers in
    /// one vector.
    Strips { part: [usize; 2], lanes: usize },
    /// A lone work-item computes some columns of a complex product that has one row.
    OneRow { columns: usize, lanes: usize },
    /// A lone work-item computes these rows and columns as dot products, so many rows at a time.
    Dots { part: [usize; 2], lines: usize },
    /// A lone work-item multiplies whole matrices, of these rows, summed extent and columns.
    Tiny([usize; 3]),
    /// A work-group shares panels.
    Group {
        tile: Tile,
        /// Whether each operand's nearest elements lie along the summed axis.
        along_depth: [bool; 2],
        /// Whether the lines of each operand, and the rows of `c`, are moved as aligned vectors.
        loads_runs: [bool; 2],
        stores_runs: bool,
        /// Whether the rows of `c` are whole chunks of float16.
        stores_chunks: bool,
    },
}

impl Form<'_> {
    pub fn write(&self, source: &mut Source, on: &Executor) -> Result<()> {
        let (tuning, sum) = (on.tuning(), accumulator(self.dtype));
        source.element("factor", self.dtype);
        source.element("value", self.result_type);
        let (sum_type, rounded) = (source.ty(sum), source.cast("sum", sum, self.result_type));
        source.push(&format!("typedef {sum_type} sum_t;\n#define rounded(sum) {rounded}"));
        let inputs = self.epilogue.map_or(0, |(formula, _)| formula.array_types().count());
        source.walks(3 + inputs, IndexWidth::Wide);
        source.define("BATCH_RANK", self.batch_rank);
        source.define("ACCUMULATES", self.accumulates);
        if let Some((formula, product)) = self.epilogue {
            source.inputs(formula)?;
            source.push(&format!("#define PRODUCT s{product}"));
            source.parameters::<Continue>()
        } else if self.accumulates {
            source.parameters::<Accumulate>()
        } else {
            source.parameters::<Multiply>()
        }
        let is_complex = self.dtype.kind() == Kind::Complex;
        source.define("COMPLEX", is_complex);
        source.push(include_str!("matmul.cl"));

        let [rows, depth, columns] = match self.style {
            Style::Strips { part: [rows, columns], .. } => {
                [rows, tuning.matmul_serial_depth / (1 + usize::from(is_complex)), columns]
            }
            Style::OneRow { columns, .. } => [1, tuning.matmul_serial_depth, columns],
            Style::Dots { part: [rows, columns], .. } => {
                [rows, tuning.matmul_serial_depth, columns]
            }
            Style::Tiny(extents) => extents,
            Style::Group { tile, .. } => [tile.part[0], tile.depth, tile.part[1]],
        };
        source.define("ROWS", rows);
        source.define("DEPTH", depth);
        source.define("COLUMNS", columns);
        match self.style {
            Style::Strips { lanes, .. } => {
                source.define("STRIPS", tuning.matmul_strips);
                source.vectors(sum.real(), lanes);
                let is_plain = self.epilogue.is_none() && !(is_complex && self.accumulates);
                source.define("STORES_VECTORS", is_plain && sum == self.dtype);
                if is_complex {
                    source.push(include_str!("turned.cl"));
                }
                source.push(include_str!("strips.cl"));
            }
            Style::Dots { lines, .. } => {
                source.define("A_LINES", lines);
                source.vectors(sum.real(), on.lanes(sum.real().size()).max(2));
                if is_complex {
                    source.push(include_str!("turned.cl"));
                }
                source.push(include_str!("dots.cl"));
            }
            Style::OneRow { lanes, .. } => {
                source.vectors(sum.real(), lanes);
                source.push(concat!(include_str!("turned.cl"), include_str!("one_row.cl")));
            }
            Style::Tiny(_) => {
                source.define("MATRICES", tuning.matmul_tiny_run);
                source.push(include_str!("tiny.cl"));
            }
            Style::Group { tile, along_depth, loads_runs, stores_runs, stores_chunks } => {
                source.define("A_ALONG_DEPTH", along_depth[0]);
                source.define("B_ALONG_DEPTH", along_depth[1]);
                self.write_loads(source, tile, loads_runs);
                self.write_stores(source, tile, stores_runs);
                source.define("STORES_CHUNKS", stores_chunks);
                Self::write_group(source, on, tile, along_depth);
            }
        }
        Ok(())
    }

    fn write_loads(&self, source: &mut Source, tile: Tile, loads_runs: [bool; 2]) {
        let [a, b] = loads_runs.map(|it| if it { WIDEST_LOAD / self.dtype.size() } else { 1 });
        if tile.is_pipelined() {
            source.define("A_RUN", a);
            source.define("B_RUN", b);
        } else {
            source.define("RUN", a.min(b));
            source.push(if a.min(b) > 1 { "typedef uint4 run_t;" } else { "typedef sum_t run_t;" });
        }
    }

    fn write_stores(&self, source: &mut Source, tile: Tile, stores_runs: bool) {
        let longest = WIDEST_LOAD / accumulator(self.dtype).size();
        let own = if tile.is_plain() { longest.min(tile.part[1]) } else { 2 };
        source.define("OWN_RUN", own);
        if stores_runs {
            let (real, sums) =
                (self.result_type.real(), (0..own).map(|at| format!("(sums[{at}])")));
            let store = match (tile.takes_halves(), self.result_type.kind()) {
                (true, _) => "*(__global uint *)(to) = pair_of_halves(sums[0], sums[1])".into(),
                (_, Kind::Complex) => {
                    let parts = sums.flat_map(|sum| ["x", "y"].map(|part| format!("{sum}.{part}")));
                    source.store_vector(real, "(to)", &Vec::from_iter(parts))
                }
                _ => source.store_vector(real, "(to)", &Vec::from_iter(sums)),
            };
            source.push(&format!("#define store_run(to, sums) {store}"));
        }
    }

    fn write_group(source: &mut Source, on: &Executor, tile: Tile, along_depth: [bool; 2]) {
        source.define("DOWN", tile.grid[0]);
        source.define("ACROSS", tile.grid[1]);
        source.push(include_str!("group.cl"));
        if !tile.is_plain() {
            on.write_warps(source, tile.width());
            source.push(include_str!("tensor_cores.cl"));
        }
        source.push(match tile.cores {
            Cores::Plain => include_str!("plain_cores.cl"),
            Cores::Doubles => include_str!("double_cores.cl"),
            Cores::Halves => concat!(include_str!("halves.cl"), include_str!("half_cores.cl")),
            Cores::WarpGroups => include_str!("halves.cl"),
        });
        if !tile.is_pipelined() {
            return source.push(concat!(include_str!("panels.cl"), include_str!("shared.cl")));
        }
        source.define("STAGES", tile.stages);
        on.write_target(source, true);
        if tile.uses_copy_engine() {
            source.define("MAP_BYTES", MAP_BYTES);
            source.push(&warp_group_instruction(tile.part[1], along_depth));
            source.push(concat!(include_str!("copy_engine.cl"), include_str!("warp_groups.cl")));
        } else {
            source.push(concat!(include_str!("copies.cl"), include_str!("pipeline.cl")));
        }
    }
}

/// Defines `ADD_TERMS` for work-items that have two rows of `columns` sums. It names each of them.
fn warp_group_instruction(columns: usize, along_depth: [bool; 2]) -> String {
    let count = 2 * columns;
    let numbers = Vec::from_iter((0..count).map(|at| format!("%{at}"))).join(", ");
    let sum = |at| format!(r#""+f"(sums[{}][{}])"#, at / 2 % 2, at / 4 * 2 + at % 2);
    let sums = Vec::from_iter((0..count).map(sum)).join(", ");
    let [turns_a, turns_b] = along_depth.map(|it| usize::from(!it));
    let instruction = format!(
        "wgmma.mma_async.sync.aligned.m64n{}k16.f32.f16.f16 {{{numbers}}}, %{count}, %{}, \
         1, 1, 1, {turns_a}, {turns_b};",
        4 * columns,
        count + 1,
    );
    format!(r#"#define ADD_TERMS(a, b) asm volatile("{instruction}" : {sums} : "l"(a), "l"(b));"#)
}
