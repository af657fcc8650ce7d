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
use crate::array::{
    Array, DType, Executor, Expr, Kind, MAX_RANK, ReduceOptions, Reduction, Result, Scalar, Strides,
};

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
    /// A lone work-item computes strips, with this many real numbers in one vector.
    Serial { lanes: usize },
    /// A lone work-item multiplies whole matrices, whose summed axis has this extent.
    Tiny { depth: usize },
    /// A square work-group shares panels. It knows whether each operand's nearest elements lie
    /// along the summed axis.
    Shared { along_depth: [bool; 2] },
}

impl Form<'_> {
    /// The work-groups that compute the product of `factors`.
    fn groups(&self, tuning: &Tuning, width: usize, factors: &Factors) -> usize {
        let Factors { batch, rows, columns, .. } = *factors;
        if let Style::Tiny { .. } = self.style {
            let extent = batch.shape[batch.rank() - 1];
            return batch.len() / extent * extent.div_ceil(tuning.matmul_tiny_run);
        }
        let [tile_rows, tile_columns] = self.tile(tuning, width);
        batch.len() * rows.div_ceil(tile_rows) * columns.div_ceil(tile_columns)
    }

    /// The rows and columns of a matrix that one work-group computes.
    fn tile(&self, tuning: &Tuning, width: usize) -> [usize; 2] {
        match self.style {
            Style::Tiny { .. } => self.part,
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
        let is_complex = self.dtype.kind() == Kind::Complex;
        source.define("COMPLEX", is_complex);
        source.define("ROWS", self.part[0]);
        source.define("COLUMNS", self.part[1]);
        match self.style {
            Style::Shared { along_depth: [a, b] } => {
                source.define("SIDE", width.isqrt());
                source.define("DEPTH", tuning.matmul_shared_depth);
                source.define("A_ALONG_DEPTH", a);
                source.define("B_ALONG_DEPTH", b);
            }
            Style::Tiny { depth } => {
                source.define("MATRICES", tuning.matmul_tiny_run);
                source.define("DEPTH", depth);
            }
            Style::Serial { lanes } => {
                source.define("STRIPS", tuning.matmul_strips);
                source.define("DEPTH", tuning.matmul_serial_depth / (1 + usize::from(is_complex)));
                source.vectors(accumulator(self.dtype).real(), lanes);
                let is_plain = self.epilogue.is_none() && !(is_complex && self.accumulates);
                source.define("STORES_VECTORS", is_plain && accumulator(self.dtype) == self.dtype);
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
    /// Whether tiles beat a plain reduction, which is better for thin matrices and for small ones
    /// with a long sum.
    pub(super) fn suits_tiles(
        &self,
        dtype: DType,
        matrices: usize,
        [rows, depth, columns]: [usize; 3],
    ) -> bool {
        let (outputs, tuning) =
            (matrices.saturating_mul(rows).saturating_mul(columns), self.tuning());
        let leaves_units_idle = depth > tuning.matmul_long_depth
            && rows.saturating_mul(columns) < tuning.matmul_least_split_outputs
            && outputs < tuning.matmul_outputs_per_unit * self.limits().compute_units;
        // A CPU's reductions find no vectors in complex numbers, nor in a few columns.
        let thinnest = if dtype.kind() == Kind::Complex { 1 } else { 2 };
        let is_worth_it_if_thin = self.is_cpu()
            && rows.min(columns) >= thinnest
            && rows.max(columns) >= tuning.matmul_least_thin_side
            && rows.saturating_mul(columns).saturating_mul(depth)
                >= tuning.matmul_least_thin_matrix
            && outputs.saturating_mul(depth) >= tuning.matmul_least_thin_work;
        dtype != DType::Bool
            && outputs > 0
            && (rows.min(columns) >= tuning.matmul_least_side
                || is_worth_it_if_thin
                || self.are_many_and_tiny(matrices, [rows, depth, columns]))
            && (1..1 << 30).contains(&depth)
            && !leaves_units_idle
    }

    /// Whether a stack of products is worth a kernel for its extents. Dot products are not.
    fn are_many_and_tiny(&self, matrices: usize, [rows, depth, columns]: [usize; 3]) -> bool {
        let tuning = self.tuning();
        self.is_cpu()
            && matrices >= tuning.linalg_least_for_own_kernel
            && (2..=tuning.matmul_least_side).contains(&rows.max(columns))
            && (1..=tuning.matmul_least_side).contains(&depth)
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
        let groups = form.groups(self.tuning(), launcher.width, &factors);
        let parts = self.parts_of_sum(factors.depth, groups);
        // The parts need an axis of their own.
        if parts > 1 && c.rank() < MAX_RANK && !matches!(ending, Ending::Epilogue(..)) {
            // SAFETY: the caller's promise.
            return unsafe { self.multiply_in_parts(c, ending, [a, b], parts) };
        }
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

    /// Into how many parts a sum should be cut, if whole it gives work to this many work-groups.
    fn parts_of_sum(&self, depth: usize, groups: usize) -> usize {
        let tuning = self.tuning();
        let wanted = tuning.matmul_groups_per_unit * self.limits().compute_units;
        match depth > tuning.matmul_long_depth && (1..wanted / 2).contains(&groups) {
            true => (wanted / groups).min(depth / tuning.matmul_least_part),
            false => 1,
        }
    }

    /// Cuts a long sum into `parts`, multiplies those as one stack, and adds the products up.
    ///
    /// # Safety
    /// As for [`multiply_tiles`](Self::multiply_tiles). There is no epilogue.
    unsafe fn multiply_in_parts(
        &self,
        c: &Array,
        ending: Ending,
        [a, b]: [&Array; 2],
        parts: usize,
    ) -> Result<()> {
        let (last, depth) = (a.rank() - 1, a.shape()[a.rank() - 1]);
        let (length, rest) = (depth / parts, depth % parts);
        let count = parts + usize::from(rest > 0);
        let products = self.output(&[&[count], c.shape()].concat(), c.dtype())?;
        for (places, length) in [(0..parts, length), (parts..count, rest)] {
            let start = places.start * (depth / parts);
            let cut = |operand: &Array, axis: usize| {
                let (before, after) = (&operand.shape()[..axis], &operand.shape()[axis + 1..]);
                let shape = [before, &[places.len(), length], after].concat();
                let terms = operand.narrow(axis, start..start + places.len() * length)?;
                terms.reshape(&shape)?.move_axis(axis, 0)
            };
            if length > 0 {
                let out = products.narrow(0, places.clone())?;
                // SAFETY: the three got the same new leading axis, and `out` is new and contiguous.
                unsafe {
                    self.multiply_tiles(&out, Ending::Store, &cut(a, last)?, &cut(b, last - 1)?)?
                };
            }
        }
        let options = ReduceOptions { dtype: Some(c.dtype()), ..ReduceOptions::along(&[0]) };
        match ending {
            Ending::Accumulate(scale) => {
                self.assign(c, c + &self.reduce(Reduction::Sum, &products, options)? * scale)
            }
            _ => self.reduce_into(c, Reduction::Sum, &products, options),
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
        let Factors { batch, rows, depth, columns, .. } = *factors;
        let (part, style) = match self.are_many_and_tiny(batch.len(), [rows, depth, columns]) {
            true => ([rows, columns], Style::Tiny { depth }),
            false => self.choose_strip(factors, accumulator(dtype)),
        };
        let serial = form(part, style);
        let launcher = self
            .launcher("matmul", &serial, 1, |source, width| serial.write(source, tuning, width))?;
        Ok((serial, launcher))
    }

    /// The part and the style of a lone work-item that adds up numbers of the type `sum`.
    fn choose_strip(&self, factors: &Factors, sum: DType) -> ([usize; 2], Style) {
        let (tuning, &Factors { batch, rows, depth, columns, .. }) = (self.tuning(), factors);
        let (parts, mut lanes) = (sum.size() / sum.real().size(), self.lanes(sum.real().size()));
        if batch.len() * rows * columns >= tuning.matmul_least_for_narrow_strip {
            // Columns that fill no vector are moved one at a time.
            lanes = lanes.min(1 << (columns * parts).max(4).ilog2());
        }
        // A wide strip may waste a quarter of its columns.
        let is_wide = self.limits().vector_size >= 64
            && columns >= 4 * tuning.matmul_wide_strip * lanes / parts
            && rows.min(depth) >= tuning.matmul_serial_depth / 2;
        let vectors = if is_wide { tuning.matmul_wide_strip } else { 2 };
        ([tuning.matmul_strip_rows, vectors * lanes / parts], Style::Serial { lanes })
    }
}
