//! Launching `matmul.cl`, which computes a product a tile at a time.

use crate::array::codegen::args::IndexWidth;
use crate::array::codegen::element::accumulator;
use crate::array::codegen::launcher::Launcher;
use crate::array::codegen::params::{In, InOut, Number, Out, parameters};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::tuning::Tuning;
use crate::array::{Array, DType, Executor, Kind, Result, Scalar, Strides};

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

/// All that the kernel's source depends on.
#[derive(Clone, Copy, Hash)]
struct Form {
    dtype: DType,
    accumulates: bool,
    batch_rank: usize,
    /// The rows and columns that one work-item keeps in registers.
    part: [usize; 2],
    style: Style,
}

#[derive(Clone, Copy, Hash)]
enum Style {
    /// A lone work-item computes strips, with this many columns in one vector.
    Serial { lanes: usize },
    /// A square work-group shares panels. It knows whether each operand's nearest elements lie along
    /// the summed axis.
    Shared { along_depth: [bool; 2] },
}

impl Form {
    /// The rows and columns that one work-group computes.
    fn tile(&self, tuning: &Tuning, width: usize) -> [usize; 2] {
        match self.style {
            Style::Shared { .. } => self.part.map(|extent| extent * width.isqrt()),
            Style::Serial { .. } => [tuning.matmul_strips * self.part[0], self.part[1]],
        }
    }

    fn write(&self, source: &mut Source, tuning: &Tuning, width: usize) {
        source.element("value", self.dtype);
        let sum = source.ty(accumulator(self.dtype));
        source.push(&format!("typedef {sum} sum_t;"));
        source.walks(3, IndexWidth::Wide);
        source.define("BATCH_RANK", self.batch_rank);
        source.define("ACCUMULATES", self.accumulates);
        if self.accumulates {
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

    /// Sets `c` to `a` times `b`, or with a `scale` adds that multiple of the product to it.
    ///
    /// # Safety
    /// The three have one type and the same leading axes, and their matrices fit together. `c` is
    /// writable and apart from the others, and the stride between its columns is one.
    pub(super) unsafe fn multiply_tiles(
        &self,
        c: &Array,
        scale: Option<Scalar>,
        a: &Array,
        b: &Array,
    ) -> Result<()> {
        let (batch, &[rows, columns]) = c.shape().split_last_chunk().expect("it has two axes");
        let strides = [a, b, c].map(|array| Strides::from_slice(array.layout().strides()));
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
        let (form, launcher) = self.choose_tiles(&factors, scale.is_some())?;
        let [tile_rows, tile_columns] = form.tile(self.tuning(), launcher.width);
        let groups = batch.len() * rows.div_ceil(tile_rows) * columns.div_ceil(tile_columns);
        // SAFETY: the kernel has the arrays' own strides, and tiles stop at the matrices' edges.
        unsafe {
            match scale.map(|scale| Number(scale, c.dtype())) {
                Some(scale) => self.launch_groups(
                    &launcher,
                    groups,
                    &Accumulate { factors, c: InOut(c), scale },
                ),
                None => self.launch_groups(&launcher, groups, &Multiply { factors, c: Out(c) }),
            }
        }
    }

    /// The kernel for the widest square work-group that the device can run, or else for none.
    fn choose_tiles(&self, factors: &Factors, accumulates: bool) -> Result<(Form, Launcher)> {
        let (tuning, limits, dtype) = (self.tuning(), self.limits(), factors.a.0.dtype());
        // Signed integers share the kernels of unsigned ones.
        let dtype = if dtype.is_integer() { dtype.bits() } else { dtype };
        let sum_size = accumulator(dtype).size();
        let form = |part, style| Form {
            dtype,
            accumulates,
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
                            shared.write(source, tuning, width);
                            Ok(())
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
        let launcher = self.launcher("matmul", &serial, 1, |source, width| {
            serial.write(source, tuning, width);
            Ok(())
        })?;
        Ok((serial, launcher))
    }
}
