//! Launching `matmul.cl`, which computes a product a tile at a time.

use smallvec::SmallVec;

use crate::array::codegen::args::IndexWidth;
use crate::array::codegen::element::accumulator;
use crate::array::codegen::inputs::Inputs;
use crate::array::codegen::launcher::Launcher;
use crate::array::codegen::params::{In, InOut, Number, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::formula::Formula;
use crate::array::tuning::Tuning;
use crate::array::{Array, DType, Executor, Expr, Kind, Result, Scalar, Strides};

/// The batch axes that the kernel walks. Fewer are padded to this many, so that they share it.
const BATCH_RANK: usize = 4;

parameters! {
    struct Factors<'a> {
        a: In<'a> = "stored_value_t",
        b: In<'a> = "stored_value_t",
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
        /// It steps through the matrices of `a`, `b` and `c`.
        batch: &'a Walk = "BATCH_RANK",
    }
}

parameters! {
    struct Multiply<'a> {
        factors: Factors<'a>,
        c: Out<'a> = "stored_value_t",
    }
}

parameters! {
    struct Accumulate<'a> {
        factors: Factors<'a>,
        c: InOut<'a> = "stored_value_t",
        scale: Number = "value_t",
    }
}

parameters! {
    struct Continue<'a> {
        multiply: Multiply<'a>,
        /// The rows and the columns of each operand of `batch`.
        matrices: &'a Walk = "2",
        inputs: Inputs<'a>,
    }
}

/// What the kernel does with an element of the product.
#[derive(Clone, Copy)]
pub(crate) enum Ending<'a, 'e> {
    Store,
    /// Adds this multiple of it to what is there.
    Accumulate(Scalar),
    /// Stores the value of an expression, in which it takes the place of the number at this
    /// position. The arrays have the product's shape and the result has its type, which is
    /// floating-point.
    Epilogue(&'a Expr<'e>, usize),
}

/// All that the kernel's source depends on.
#[derive(Clone, Copy, Hash)]
struct Form<'a> {
    dtype: DType,
    accumulates: bool,
    epilogue: Option<(&'a Formula, usize)>,
    batch_rank: usize,
    /// The rows and columns that one work-item keeps in registers.
    part: [usize; 2],
    style: Style,
}

#[derive(Clone, Copy, Hash)]
enum Style {
    /// A lone work-item computes strips, with this many columns in one vector.
    Serial { lanes: usize },
    /// A square work-group shares panels. It knows whether each operand's nearest elements lie
    /// along the summed axis.
    Shared { along_depth: [bool; 2] },
}

impl Form<'_> {
    /// The rows and columns that one work-group computes.
    fn tile(&self, tuning: &Tuning, width: usize) -> [usize; 2] {
        match self.style {
            Style::Shared { .. } => self.part.map(|extent| extent * width.isqrt()),
            Style::Serial { .. } => [tuning.matmul_strips * self.part[0], self.part[1]],
        }
    }

    fn write(&self, source: &mut Source, tuning: &Tuning, width: usize) -> Result<()> {
        source.element("value", self.dtype);
        let sum = source.ty(accumulator(self.dtype));
        source.push(&format!("typedef {sum} sum_t;"));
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
        source.define("COMPLEX", self.dtype.kind() == Kind::Complex);
        source.define("ROWS", self.part[0]);
        source.define("COLUMNS", self.part[1]);
        match self.style {
            Style::Shared { along_depth: [a, b] } => {
                source.define("SIDE", width.isqrt());
                source.define("DEPTH", tuning.matmul_shared_depth);
                source.define("A_ALONG_DEPTH", a);
                source.define("B_ALONG_DEPTH", b);
            }
            Style::Serial { lanes } => {
                source.define("STRIPS", tuning.matmul_strips);
                source.define("DEPTH", tuning.matmul_serial_depth);
                source.define("LANES", lanes);
                source.push(&match lanes {
                    1 => "typedef sum_t vector_t;".into(),
                    lanes => format!("typedef {sum}{lanes} vector_t;"),
                });
            }
        }
        source.push(include_str!("matmul.cl"));
        Ok(())
    }
}

/// The strides between the rows and between the columns of a stack of matrices.
pub(super) fn matrix_strides(array: &Array) -> [isize; 2] {
    *array.layout().strides().last_chunk().expect("it has two axes")
}

impl Executor<'_> {
    /// Whether tiles beat a plain reduction, which is better for thin matrices and can split a
    /// long sum among work-groups.
    pub(super) fn suits_tiles(
        &self,
        dtype: DType,
        matrices: usize,
        [rows, depth, columns]: [usize; 3],
    ) -> bool {
        let (outputs, tuning) =
            (matrices.saturating_mul(rows).saturating_mul(columns), self.tuning());
        let leaves_units_idle = depth > tuning.matmul_long_depth
            && outputs < tuning.matmul_outputs_per_unit * self.limits().compute_units;
        dtype != DType::Bool
            && matrices > 0
            && rows.min(columns) >= tuning.matmul_least_side
            && (1..1 << 30).contains(&depth)
            && !leaves_units_idle
    }

    /// Multiplies `a` by `b`, into `c`.
    ///
    /// # Safety
    /// The three have one type and the same leading axes, and their matrices fit together. `c` is
    /// writable and apart from the others, and the stride between its columns is one.
    pub(crate) unsafe fn multiply_tiles(
        &self,
        c: &Array,
        ending: Ending,
        a: &Array,
        b: &Array,
    ) -> Result<()> {
        let (batch, &[rows, columns]) = c.shape().split_last_chunk().expect("it has two axes");
        let inputs = if let Ending::Epilogue(expr, _) = ending { expr.arrays() } else { &[] };
        let arrays = [a, b, c].into_iter().chain(inputs.iter().copied());
        let strides: SmallVec<[Strides; 4]> =
            arrays.map(|it| it.layout().strides().into()).collect();
        let mut batch = Walk::over(batch, &strides, 0..batch.len());
        batch.pad_to(batch.rank().next_multiple_of(BATCH_RANK));
        let ([a_stride, a_depth_stride], [b_depth_stride, b_stride]) =
            (matrix_strides(a), matrix_strides(b));
        let factors = Factors {
            a: In(a),
            b: In(b),
            rows,
            columns,
            depth: a.shape()[a.rank() - 1],
            a_stride,
            b_stride,
            a_depth_stride,
            b_depth_stride,
            c_stride: matrix_strides(c)[0],
            batch: &batch,
        };
        let (form, launcher) = self.choose_tiles(&factors, ending)?;
        let [tile_rows, tile_columns] = form.tile(self.tuning(), launcher.width);
        let groups = batch.len() * rows.div_ceil(tile_rows) * columns.div_ceil(tile_columns);
        // SAFETY: the kernel has the arrays' own strides, and tiles stop at the matrices' edges.
        unsafe {
            match ending {
                Ending::Store => {
                    self.launch_groups(&launcher, groups, &Multiply { factors, c: Out(c) })
                }
                Ending::Accumulate(scale) => {
                    let scale = Number(scale, c.dtype());
                    self.launch_groups(
                        &launcher,
                        groups,
                        &Accumulate { factors, c: InOut(c), scale },
                    )
                }
                Ending::Epilogue(expr, _) => {
                    let matrices = &Walk {
                        shape: [rows, columns][..].into(),
                        strides: strides.iter().map(|own| own[own.len() - 2..].into()).collect(),
                    };
                    let multiply = Multiply { factors, c: Out(c) };
                    let inputs = Inputs::of(expr, IndexWidth::Wide);
                    self.launch_groups(&launcher, groups, &Continue { multiply, matrices, inputs })
                }
            }
        }
    }

    /// The kernel for the widest square work-group that the device can run, or else for none.
    fn choose_tiles<'a>(
        &self,
        factors: &Factors,
        ending: Ending<'a, '_>,
    ) -> Result<(Form<'a>, Launcher)> {
        let (tuning, limits, dtype) = (self.tuning(), self.limits(), factors.a.0.dtype());
        // Signed integers share the kernels of unsigned ones.
        let dtype = if dtype.is_integer() { dtype.bits() } else { dtype };
        let sum_size = accumulator(dtype).size();
        let form = |part, style| Form {
            dtype,
            accumulates: matches!(ending, Ending::Accumulate(_)),
            epilogue: match ending {
                Ending::Epilogue(expr, product) => Some((expr.formula(), product)),
                _ => None,
            },
            batch_rank: factors.batch.rank(),
            part,
            style,
        };

        if !self.is_cpu() {
            let large_edge = tuning.matmul_large_part * tuning.group_width.isqrt();
            let large_tiles =
                factors.batch.len() * (factors.rows / large_edge) * (factors.columns / large_edge);
            let is_large = sum_size == 4 && large_tiles >= limits.compute_units;
            let part = tuning.matmul_large_part / if is_large { 1 } else { 2 };
            let along_depth = [
                factors.a_depth_stride.abs() < factors.a_stride.abs(),
                factors.b_depth_stride.abs() < factors.b_stride.abs(),
            ];
            let shared = form([part; 2], Style::Shared { along_depth });
            for width in [tuning.group_width, tuning.group_width / 4] {
                let panel =
                    tuning.matmul_shared_depth * (shared.tile(tuning, width)[0] + 4) * sum_size;
                if 4 * panel <= limits.local_mem_size
                    && let Some(launcher) =
                        self.launcher_of_width("matmul", &shared, width, |source| {
                            shared.write(source, tuning, width)
                        })?
                {
                    return Ok((shared, launcher));
                }
            }
        }
        let lanes = match dtype.kind() {
            Kind::Complex => 1,
            _ => 1 << (limits.vector_size / sum_size).clamp(2, 16).ilog2(),
        };
        let serial = form([tuning.matmul_strip_rows, 2 * lanes], Style::Serial { lanes });
        let launcher = self
            .launcher("matmul", &serial, 1, |source, width| serial.write(source, tuning, width))?;
        Ok((serial, launcher))
    }
}
