//! Planning and launching a product that is computed a tile at a time.

use smallvec::SmallVec;

use super::kernel::{Accumulate, Continue, Factors, Form, MAP_BYTES, Multiply, Style};
use super::shapes::{Job, Tile};
use super::{Product, transpose_matrices};
use crate::array::codegen::args::IndexWidth;
use crate::array::codegen::element::accumulator;
use crate::array::codegen::inputs::Inputs;
use crate::array::codegen::params::{In, InOut, Number, Out};
use crate::array::codegen::walk::Walk;
use crate::array::{
    Array, DType, Error, Executor, Expr, Kind, MAX_RANK, Order, ReduceOptions, Reduction, Result,
    Scalar, Shape, Strides,
};
use crate::memory::WIDEST_LOAD;

/// The batch axes that the kernel walks. Fewer are padded to this many, so that they share it.
const BATCH_RANK: usize = 4;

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

/// The strides between the rows and between the columns of a stack of matrices.
pub(super) fn matrix_strides(array: &Array) -> [isize; 2] {
    *array.layout().strides().last_chunk().expect("it has two axes")
}

/// Which of its last two axes has a stack's nearest elements.
fn nearest_axis(array: &Array) -> usize {
    let [between_rows, between_columns] = matrix_strides(array);
    array.rank() - if between_columns.abs() <= between_rows.abs() { 1 } else { 2 }
}

/// Whether each line along `axis` is contiguous, and starts where `run` elements can be moved at once.
fn has_aligned_lines(array: &Array, axis: usize, run: usize) -> bool {
    let fits = |(at, (&stride, &extent)): (usize, (&isize, &usize))| match at == axis {
        true => stride == 1,
        false => (extent == 1 && at < array.rank() - 2) || stride % run as isize == 0,
    };
    array.memory().alignment() >= WIDEST_LOAD
        && array.layout().offset().is_multiple_of(run)
        && array.layout().strides().iter().zip(array.shape()).enumerate().all(fits)
}

/// Whether those lines also end with a whole run.
fn has_runs(array: &Array, axis: usize, run: usize) -> bool {
    array.shape()[axis].is_multiple_of(run) && has_aligned_lines(array, axis, run)
}

/// The float16 in one load of the tensor cores' kernel.
const HALF_CHUNK: usize = WIDEST_LOAD / 2;
/// Those in a line of NVIDIA's caches.
const CACHED_HALVES: usize = 64;

/// The copy engine also needs lines that ascend, and do not overlap.
fn suits_half_cores(operand: &Array) -> bool {
    let axis = nearest_axis(operand);
    let pitch = matrix_strides(operand)[operand.rank() - 1 - axis];
    has_aligned_lines(operand, axis, HALF_CHUNK) && pitch >= operand.shape()[axis] as isize
}

fn job_of(c: &Array, ending: Ending, a: &Array, b: &Array) -> Job {
    let (batch, &[rows, columns]) = c.shape().split_last_chunk().expect("it has two axes");
    let is_half = a.dtype() == DType::Float16;
    Job {
        dtype: a.dtype(),
        matrices: batch.iter().product(),
        extents: [rows, a.shape()[a.rank() - 1], columns],
        // The pieces need an axis of their own.
        may_split: c.rank() < MAX_RANK && !matches!(ending, Ending::Epilogue(..)),
        copies: [a, b].into_iter().filter(|it| is_half && !suits_half_cores(it)).count(),
    }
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
        let job = job_of(c, ending, a, b);
        // A driver may allow a kernel fewer work-items than the device has.
        let mut widest = usize::MAX;
        while let Some((tile, pieces)) =
            self.best_tile(job, self.tiles(job.dtype).filter(|tile| tile.width() <= widest))
        {
            // SAFETY: the caller's promise.
            if unsafe { self.multiply_in_groups(c, ending, [a, b], tile, pieces) }? {
                return Ok(());
            }
            widest = tile.width() - 1;
        }
        if job.dtype == DType::Float16 {
            let device = self.queue().device().name();
            return Err(Error::Type(format!("{device} cannot multiply float16: use float32")));
        }
        let ([rows, _, columns], is_complex) = (job.extents, job.dtype.kind() == Kind::Complex);
        let can_turn = matrix_strides(c)[0] == 1 && !matches!(ending, Ending::Epilogue(..));
        let style = if self.are_many_and_tiny(job.matrices, job.extents) {
            Style::Tiny(job.extents)
        } else if is_complex && rows == 1 {
            let along_depth = nearest_axis(b) != b.rank() - 1;
            let has_gaps = job.extents[1] > 1 && matrix_strides(a)[1] != 1;
            if along_depth && has_gaps && matrix_strides(b)[0] == 1 && columns > 1 {
                // Each column reads the row again, and can take it as vectors only from a copy.
                let row = self.eval_in(&a.unrepeated(0..a.rank() - 2)?, Order::C)?;
                // SAFETY: the copy has the shape and the type of `a`, and is new.
                return unsafe { self.multiply_tiles(c, ending, &row.broadcast_to(a.shape())?, b) };
            }
            let lanes = self.lanes(job.dtype.real().size()).clamp(2, 2 << columns.max(1).ilog2());
            let columns = self.tuning().matmul_row_bytes / job.dtype.size();
            match along_depth {
                // Whole sums need no room for totals, and fewer of them share out better.
                true => Style::Dots { part: [1, columns / 8], lines: 1 },
                false => Style::OneRow { columns, lanes },
            }
        } else if is_complex && columns == 1 && can_turn {
            let [c, a, b] = [c, b, a].map(transpose_matrices);
            // SAFETY: a product's transpose is that of the transposes, in the other order.
            return unsafe { self.multiply_tiles(&c?, ending, &a?, &b?) };
        } else if let Some(dots) = self.choose_dots(job, a, b) {
            dots
        } else {
            self.choose_strip(job, accumulator(job.dtype))
        };
        let pieces = self.pieces_for_strips(job, style);
        // SAFETY: the caller's promise.
        unsafe { self.multiply_in_pieces(c, ending, [a, b], style, pieces) }.map(drop)
    }

    /// For the self-test: the product of two matrices of one type by one of the device's
    /// [tiles](Self::tiles), unless it cannot run the kernel.
    pub(crate) fn product_by_tile(
        &self,
        [a, b]: [&Array; 2],
        tile: Tile,
        pieces: usize,
    ) -> Result<Option<Array>> {
        let product = Product::of(a, b)?;
        assert!(a.rank() == 2 && b.rank() == 2 && a.dtype() == b.dtype() && !a.is_empty());
        let c = self.output(&product.shape(), a.dtype())?;
        // SAFETY: the matrices fit together, and `c` is new.
        let has_run = unsafe { self.multiply_in_groups(&c, Ending::Store, [a, b], tile, pieces) }?;
        Ok(has_run.then_some(c))
    }

    /// Multiplies with one of the device's [tiles](Self::tiles), unless it cannot run the kernel.
    ///
    /// # Safety
    /// As for [`multiply_tiles`](Self::multiply_tiles). With an epilogue there is one piece.
    unsafe fn multiply_in_groups(
        &self,
        c: &Array,
        ending: Ending,
        [a, b]: [&Array; 2],
        tile: Tile,
        pieces: usize,
    ) -> Result<bool> {
        let is_for_halves = tile.takes_halves();
        let (tuning, &[rows, columns]) = (self.tuning(), c.shape().last_chunk().expect("two axes"));
        // The tiles read an operand again and again, and with it any gaps between its elements.
        let has_dear_gaps = |it: &Array, uses: usize| {
            it.layout().strides()[nearest_axis(it)].abs() > 1
                && uses >= tuning.matmul_least_uses_to_copy
                && it.len().saturating_mul(uses) >= tuning.matmul_least_work_to_copy
        };
        let realigned = |it, uses| {
            let needs_it = is_for_halves && !suits_half_cores(it);
            (needs_it || has_dear_gaps(it, uses)).then(|| self.realigned(it)).transpose()
        };
        let copies = [realigned(a, columns)?, realigned(b, rows)?];
        let (a, b) = (copies[0].as_ref().unwrap_or(a), copies[1].as_ref().unwrap_or(b));
        if is_for_halves && !(suits_half_cores(a) && suits_half_cores(b)) {
            // The allocator does not align the copies.
            return Ok(false);
        }

        let (last, size) = (c.rank() - 1, c.dtype().size());
        let (run, axes) = (WIDEST_LOAD / size, [a, b].map(nearest_axis));
        let along_depth = [axes[0] == last, axes[1] != last];
        // Small tiles gain too little for a second kernel.
        let moves_runs = run > 1 && size == accumulator(c.dtype()).size() && tile.part[1] >= 4;
        let loads_runs = match tile.is_pipelined() {
            _ if is_for_halves => [true; 2],
            // Plain cores have a row of their panels for each term, and a copy cannot turn a run.
            true => [(a, 0), (b, 1)].map(|(operand, at)| {
                moves_runs
                    && !(tile.is_plain() && along_depth[at])
                    && has_aligned_lines(operand, axes[at], run)
            }),
            false => [moves_runs && has_runs(a, axes[0], run) && has_runs(b, axes[1], run); 2],
        };
        let stores_runs = match is_for_halves {
            _ if pieces > 1 => false,
            true => has_runs(c, last, 2),
            false => moves_runs && (tile.is_pipelined() || loads_runs[0]) && has_runs(c, last, run),
        };
        let stores_chunks = is_for_halves && stores_runs && has_runs(c, last, HALF_CHUNK);
        let style = Style::Group { tile, along_depth, loads_runs, stores_runs, stores_chunks };
        // SAFETY: the caller's promise, and the style is true of the arrays.
        unsafe { self.multiply_in_pieces(c, ending, [a, b], style, pieces) }
    }

    /// A copy of a stack whose lines are dense, and suit the cores for float16. What is broadcast stays so.
    fn realigned(&self, operand: &Array) -> Result<Array> {
        let last = operand.rank() - 1;
        if nearest_axis(operand) != last {
            return transpose_matrices(&self.realigned(&transpose_matrices(operand)?)?);
        }
        let distinct = operand.unrepeated(0..last - 1)?;
        let mut padded = Shape::from_slice(distinct.shape());
        // Lines that start where the cache's do are read fastest. Short ones would waste too much.
        let unit = if padded[last] >= 4 * CACHED_HALVES { CACHED_HALVES } else { HALF_CHUNK };
        padded[last] = padded[last].next_multiple_of(unit);
        let copy = self.output(&padded, operand.dtype())?.narrow(last, 0..operand.shape()[last])?;
        self.assign(&copy, &distinct)?;
        copy.broadcast_to(operand.shape())
    }

    /// Cuts the sum into about `pieces`, for different work-groups, and adds their products up.
    ///
    /// # Safety
    /// As for [`multiply_in_groups`](Self::multiply_in_groups), and `style` is true of the arrays.
    unsafe fn multiply_in_pieces(
        &self,
        c: &Array,
        ending: Ending,
        [a, b]: [&Array; 2],
        style: Style,
        pieces: usize,
    ) -> Result<bool> {
        let depth = a.shape()[a.rank() - 1];
        // Whole panels keep runs aligned.
        let panel = if let Style::Group { tile, .. } = style { tile.depth } else { 1 };
        let piece_depth = depth.div_ceil(pieces).next_multiple_of(panel);
        if pieces == 1 {
            // SAFETY: the caller's promise.
            return unsafe { self.launch_product(c, ending, [a, b], style, piece_depth) };
        }
        let dtype = c.dtype().computed();
        let products = self.output(&[&[depth.div_ceil(piece_depth)], c.shape()].concat(), dtype)?;
        // SAFETY: the new array is contiguous and has a matrix for each piece.
        if !unsafe { self.launch_product(&products, Ending::Store, [a, b], style, piece_depth) }? {
            return Ok(false);
        }
        let options = ReduceOptions { dtype: Some(dtype), ..ReduceOptions::along(&[0]) };
        match ending {
            Ending::Accumulate(scale) => {
                self.assign(c, c + &self.reduce(Reduction::Sum, &products, options)? * scale)
            }
            _ => self.reduce_into(c, Reduction::Sum, &products, options),
        }?;
        Ok(true)
    }

    /// Whether the device could run the kernel.
    ///
    /// # Safety
    /// As for [`multiply_in_pieces`](Self::multiply_in_pieces). If the sum is deeper than
    /// `piece_depth`, `c` is contiguous and has a leading axis for the pieces.
    unsafe fn launch_product(
        &self,
        c: &Array,
        ending: Ending,
        [a, b]: [&Array; 2],
        style: Style,
        piece_depth: usize,
    ) -> Result<bool> {
        let (batch, &[rows, depth]) = a.shape().split_last_chunk().expect("it has two axes");
        let (columns, pieces) = (b.shape()[b.rank() - 1], depth.div_ceil(piece_depth));
        let inputs = if let Ending::Epilogue(expr, _) = ending { expr.arrays() } else { &[] };
        let arrays = [a, b, c].into_iter().chain(inputs.iter().copied());
        let strides: SmallVec<[Strides; 4]> =
            arrays.map(|it| it.layout().strides()[it.rank() - a.rank()..].into()).collect();
        let mut batch = Walk::over(batch, &strides, 0..batch.len());
        batch.pad_to(batch.rank().next_multiple_of(BATCH_RANK));

        // Signed integers share the kernels of unsigned ones.
        let [dtype, result_type] =
            [a, c].map(|it| if it.dtype().is_integer() { it.dtype().bits() } else { it.dtype() });
        let form = Form {
            dtype,
            result_type,
            accumulates: matches!(ending, Ending::Accumulate(_)),
            epilogue: match ending {
                Ending::Epilogue(expr, product) => Some((expr.formula(), product)),
                _ => None,
            },
            batch_rank: batch.rank(),
            style,
        };
        let width = if let Style::Group { tile, .. } = style { tile.width() } else { 1 };
        let Some(launcher) =
            self.launcher_of_width("matmul", &form, width, |source| form.write(source, self))?
        else {
            return Ok(false);
        };
        let groups = match style {
            Style::Tiny(_) => {
                let extent = batch.shape[batch.rank() - 1];
                batch.len() / extent * extent.div_ceil(self.tuning().matmul_tiny_run)
            }
            _ => pieces * batch.len() * self.tiles_of_matrix(style, [rows, columns]),
        };

        let maps = matches!(style, Style::Group { tile, .. } if tile.uses_copy_engine())
            .then(|| self.output(&[groups, 2, MAP_BYTES], DType::UInt8))
            .transpose()?;
        if maps.as_ref().is_some_and(|maps| !maps.memory().is_aligned_to(MAP_BYTES)) {
            return Ok(false);
        }
        let maps = maps.as_ref().map(Out);

        let ([a_stride, a_depth_stride], [b_depth_stride, b_stride]) =
            (matrix_strides(a), matrix_strides(b));
        let factors = Factors {
            a: In(a),
            b: In(b),
            rows,
            columns,
            depth,
            a_stride,
            b_stride,
            a_depth_stride,
            b_depth_stride,
            c_stride: matrix_strides(c)[0],
            pieces,
            piece_depth,
            piece_stride: c.len() / pieces,
            batch: &batch,
        };
        // SAFETY: the kernel has the arrays' own strides, and tiles stop at the matrices' edges.
        unsafe {
            match ending {
                Ending::Store => {
                    self.launch_groups(&launcher, groups, &Multiply { factors, c: Out(c), maps })
                }
                Ending::Accumulate(scale) => {
                    let scale = Number(scale, c.dtype());
                    self.launch_groups(
                        &launcher,
                        groups,
                        &Accumulate { factors, c: InOut(c), maps, scale },
                    )
                }
                Ending::Epilogue(expr, _) => {
                    let matrices = &Walk {
                        shape: [rows, columns][..].into(),
                        strides: strides.iter().map(|own| own[own.len() - 2..].into()).collect(),
                    };
                    let multiply = Multiply { factors, c: Out(c), maps };
                    let inputs = Inputs::of(expr, IndexWidth::Wide);
                    self.launch_groups(&launcher, groups, &Continue { multiply, matrices, inputs })
                }
            }
        }?;
        Ok(true)
    }

    fn tiles_of_matrix(&self, style: Style, [rows, columns]: [usize; 2]) -> usize {
        let [height, breadth] = match style {
            Style::Tiny(_) => [rows, columns],
            Style::OneRow { columns, .. } => [1, columns],
            Style::Dots { part, .. } => part,
            Style::Group { tile, .. } => tile.extents(),
            Style::Strips { part, .. } => [self.tuning().matmul_strips * part[0], part[1]],
        };
        rows.div_ceil(height) * columns.div_ceil(breadth)
    }

    /// Into how many pieces a sum should be cut, so that each compute unit gets some strips.
    fn pieces_for_strips(&self, job: Job, style: Style) -> usize {
        let (tuning, [rows, depth, columns]) = (self.tuning(), job.extents);
        let groups = job.matrices * self.tiles_of_matrix(style, [rows, columns]);
        let wanted = tuning.matmul_groups_per_unit * self.limits().compute_units;
        match job.may_split && depth > tuning.matmul_long_depth && (1..wanted / 2).contains(&groups)
        {
            true => (wanted / groups).min(depth / tuning.matmul_least_part),
            false => 1,
        }
    }

    /// Dot products, if both operands lie along a long sum, and a strip would use too little of what it
    /// copies. Such is `x @ x.T` for a few variables.
    fn choose_dots(&self, job: Job, a: &Array, b: &Array) -> Option<Style> {
        let (tuning, [rows, depth, columns]) = (self.tuning(), job.extents);
        let side = rows.min(columns);
        // However thin the product is, a factor should fill a few vectors.
        let least_bytes = side.max(8) * tuning.matmul_dot_bytes_per_line;
        let is_suited = matches!(job.dtype.kind(), Kind::Float | Kind::Complex)
            && (matrix_strides(a)[1], matrix_strides(b)[0]) == (1, 1)
            && side <= tuning.matmul_dots_side
            && depth * job.dtype.size() >= least_bytes;
        // With vectors of 64 bytes come 32 registers, half of which hold totals.
        let totals = if self.limits().vector_size >= 64 { 16 } else { 8 };
        let parts = job.dtype.size() / job.dtype.real().size();
        is_suited.then_some(Style::Dots {
            part: [tuning.matmul_dots_side; 2],
            lines: totals / (4 * parts),
        })
    }

    /// The style of a lone work-item that adds up numbers of the type `sum`.
    fn choose_strip(&self, job: Job, sum: DType) -> Style {
        let (tuning, [rows, depth, columns]) = (self.tuning(), job.extents);
        let (parts, mut lanes) = (sum.size() / sum.real().size(), self.lanes(sum.real().size()));
        // Moving an output costs about as much as eight of its terms.
        let work = (job.matrices * rows * columns).saturating_mul(depth.div_ceil(8));
        if work >= tuning.matmul_least_for_narrow_strip {
            // Columns that fill no vector are moved one at a time.
            lanes = lanes.min(1 << (columns * parts).max(4).ilog2());
            if columns * parts <= lanes {
                // One vector to a row leaves registers for more rows.
                let height = if rows <= 4 { 4 } else { 8 };
                return Style::Strips { part: [height, lanes / parts], lanes };
            }
        }
        // A wide strip may waste a quarter of its columns.
        let is_wide = self.limits().vector_size >= 64
            && columns >= 4 * tuning.matmul_wide_strip * lanes / parts
            && rows.min(depth) >= tuning.matmul_serial_depth / 2;
        let vectors = if is_wide { tuning.matmul_wide_strip } else { 2 };
        Style::Strips { part: [tuning.matmul_strip_rows, vectors * lanes / parts], lanes }
    }
}
