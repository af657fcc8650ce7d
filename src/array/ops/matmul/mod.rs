//! Matrix products.

pub(in crate::array) mod products;

use crate::Arg;
use crate::array::codegen::launcher::{FULL_WIDTH, plan};
use crate::array::codegen::source::Source;
use crate::array::codegen::walk::Walk;
use crate::array::error::show;
use crate::array::{
    Array, DType, Error, Executor, Expr, Kind, ReduceOptions, Reduction, Result, Shape, Strides,
    broadcast_shapes,
};

/// The most batch axes that the kernel walks, after merging.
const BATCH_RANK: usize = 4;
/// The extent along the summed axis of the panels that a work-group keeps in local memory.
const PANEL_DEPTH: usize = 8;
/// The strips that one CPU work-item computes.
const CPU_STRIPS: usize = 32;

/// All that the kernel's source depends on.
#[derive(Clone, Copy, Hash)]
struct Form {
    dtype: DType,
    /// The rows and columns that one work-item keeps in registers.
    part: [usize; 2],
    /// For work-groups: whether each operand's nearest elements lie along the summed axis.
    along_depth: Option<[bool; 2]>,
    /// For CPUs: the columns in one vector.
    lanes: usize,
}

impl Form {
    /// The form for CPUs. Its sums take 12 vector registers, and there are at least 16.
    fn serial(dtype: DType, vector_size: usize) -> Self {
        let lanes = match dtype.kind() {
            Kind::Complex => 1,
            _ => 1 << (vector_size / dtype.size().max(4)).clamp(2, 16).ilog2(),
        };
        Form { dtype, part: [6, 2 * lanes], along_depth: None, lanes }
    }

    /// The side of a square work-group of `width`, if that can share out the panels evenly.
    fn side(&self, width: usize) -> Option<usize> {
        let side = width.isqrt();
        (self.along_depth.is_some() && side * side == width && side >= 8).then_some(side)
    }

    /// The rows and columns that one work-group computes.
    fn tile(&self, width: usize) -> [usize; 2] {
        match self.side(width) {
            Some(side) => self.part.map(|extent| extent * side),
            None => [CPU_STRIPS * self.part[0], self.part[1]],
        }
    }

    fn write(&self, source: &mut Source, width: usize) {
        let value = source.ty(self.dtype);
        let sum = if self.dtype.size() < 4 { "uint" } else { &value };
        source.push(&format!("typedef {value} value_t;\ntypedef {sum} sum_t;"));
        source.push("#pragma OPENCL FP_CONTRACT ON");
        source.push(if self.dtype.kind() == Kind::Complex {
            "#define multiply_add(a, b, c) ((a).xx * (b) + ((a).yy * (sum_t)(-(b).y, (b).x) + (c)))"
        } else {
            "#define multiply_add(a, b, c) ((a) * (b) + (c))"
        });
        source.define("ROWS", self.part[0]);
        source.define("COLUMNS", self.part[1]);
        match self.side(width).zip(self.along_depth) {
            Some((side, [a, b])) => {
                source.define("SIDE", side);
                source.define("DEPTH", PANEL_DEPTH);
                source.define("A_ALONG_DEPTH", a);
                source.define("B_ALONG_DEPTH", b);
            }
            None => {
                source.define("STRIPS", CPU_STRIPS);
                source.define("LANES", self.lanes);
                source.push(&match self.lanes {
                    1 => "typedef sum_t vector_t;".into(),
                    lanes => format!("typedef {sum}{lanes} vector_t;"),
                });
            }
        }
        source.push(include_str!("matmul.cl"));
    }
}

/// The stride of the axis that is `back`-th from the end.
fn stride_from_end(array: &Array, back: usize) -> isize {
    array.layout().strides()[array.rank() - back]
}

impl Executor<'_> {
    /// The matrix product, as NumPy's `@`: leading axes are broadcast, and a vector acts as a row
    /// on the left and as a column on the right.
    #[track_caller]
    pub fn matmul(&self, a: &Array, b: &Array) -> Result<Array> {
        let refuse = |why: &str| {
            let (a, b) = (show(a.shape()), show(b.shape()));
            Error::Shape(format!("cannot multiply matrices of shapes {a} and {b}: {why}"))
        };
        if a.rank() == 0 || b.rank() == 0 {
            return Err(refuse("each needs at least one axis"));
        }
        let dtype = Expr::common_type(&[a.into(), b.into()])?;
        if dtype.kind() == Kind::Opaque {
            return Err(Error::Type(format!("matmul is not defined for {dtype}")));
        }
        let left = if a.rank() == 1 { a.insert_axis(0)? } else { a.clone() };
        let right = if b.rank() == 1 { b.insert_axis(1)? } else { b.clone() };
        let (left_batch, &[rows, depth]) =
            left.shape().split_last_chunk().expect("it has two axes");
        let (right_batch, &[other, columns]) =
            right.shape().split_last_chunk().expect("it has two axes");
        if depth != other {
            return Err(refuse("the summed axes differ"));
        }
        let batch = broadcast_shapes(left_batch, right_batch)
            .map_err(|_| refuse("the leading axes cannot be broadcast"))?;

        let product = if self.suits_tiles(dtype, batch.iter().product(), [rows, depth, columns]) {
            let convert = |operand: &Array| match operand.dtype() == dtype {
                true => Ok(operand.clone()),
                false => self.eval(Expr::from(operand).cast(dtype)),
            };
            self.multiply_tiles(
                &convert(&left)?,
                &convert(&right)?,
                &batch,
                [rows, depth, columns],
            )?
        } else {
            let (left, right) =
                (left.insert_axis(left.rank())?, right.insert_axis(right.rank() - 2)?);
            let options = ReduceOptions { dtype: Some(dtype), ..ReduceOptions::along(&[-2]) };
            self.reduce(Reduction::Sum, &left * &right, options)?
        };
        let mut shape = batch;
        shape.extend((a.rank() > 1).then_some(rows));
        shape.extend((b.rank() > 1).then_some(columns));
        product.reshape(&shape)
    }

    /// Whether tiles beat a plain reduction, which is better for thin matrices and can split a
    /// long sum among work-groups.
    fn suits_tiles(
        &self,
        dtype: DType,
        matrices: usize,
        [rows, depth, columns]: [usize; 3],
    ) -> bool {
        let outputs = matrices.saturating_mul(rows).saturating_mul(columns);
        let leaves_units_idle = depth > 4096 && outputs < 64 * self.limits().compute_units;
        dtype != DType::Bool
            && matrices > 0
            && rows.min(columns) >= 8
            && (1..1 << 30).contains(&depth)
            && !leaves_units_idle
    }

    fn multiply_tiles(
        &self,
        a: &Array,
        b: &Array,
        batch: &[usize],
        extents: [usize; 3],
    ) -> Result<Array> {
        let [rows, depth, columns] = extents;
        let with_batch =
            |matrix: [usize; 2]| -> Shape { batch.iter().copied().chain(matrix).collect() };
        let (a, b) = (
            a.broadcast_to(&with_batch([rows, depth]))?,
            b.broadcast_to(&with_batch([depth, columns]))?,
        );
        let strides = [&a, &b].map(|operand| Strides::from_slice(operand.layout().strides()));
        let mut matrices = Walk::over(batch, &strides, 0..batch.len());
        if matrices.rank() > BATCH_RANK {
            return self.multiply_tiles(
                &self.contiguous(&a)?,
                &self.contiguous(&b)?,
                batch,
                extents,
            );
        }
        matrices.pad_to(BATCH_RANK);
        let output = self.output(&with_batch([rows, columns]), a.dtype())?;
        // Each operand's stride between rows or columns of the result, and along the sum.
        let steps = [
            [2, 1].map(|back| stride_from_end(&a, back)),
            [1, 2].map(|back| stride_from_end(&b, back)),
        ];

        // Signed integers wrap as unsigned ones do.
        let dtype = if a.dtype().is_integer() { a.dtype().bits() } else { a.dtype() };
        let item_size = dtype.size().max(4);
        let serial = Form::serial(dtype, self.limits().vector_size);
        let large_tiles = matrices.len() * (rows / 128) * (columns / 128);
        let extent =
            if item_size == 4 && large_tiles >= self.limits().compute_units { 8 } else { 4 };
        let along_depth = Some(steps.map(|[across, along]| along.abs() < across.abs()));
        let shared = Form { dtype, part: [extent; 2], along_depth, lanes: 1 };
        let panels_fit = |width: &usize| {
            4 * PANEL_DEPTH * (shared.tile(*width)[0] + 4) * item_size
                <= self.limits().local_mem_size
        };
        let build = |form: Form, width| {
            self.launcher("matmul", &form, width, |source, width| {
                form.write(source, width);
                Ok(())
            })
        };
        let mut chosen = None;
        for width in [FULL_WIDTH, FULL_WIDTH / 4].into_iter().filter(panels_fit) {
            if chosen.is_none() && !self.is_cpu() && self.group_size(width) == width {
                chosen = Some(build(shared, width)?).filter(|launcher| launcher.width == width);
            }
        }
        let (form, launcher) = match chosen {
            Some(launcher) => (shared, launcher),
            None => (serial, build(serial, 1)?),
        };

        let mut words = vec![rows, columns, depth];
        words.extend(&matrices.shape);
        for ((operand, steps), batch_strides) in [&a, &b].iter().zip(steps).zip(&matrices.strides) {
            words.push(operand.layout().offset());
            words.extend(steps.iter().chain(batch_strides).map(|&stride| stride as usize));
        }
        let [tile_rows, tile_columns] = form.tile(launcher.width);
        let groups = matrices.len() * rows.div_ceil(tile_rows) * columns.div_ceil(tile_columns);
        let args = [
            Arg::Write(output.memory()),
            Arg::Read(a.memory()),
            Arg::Read(b.memory()),
            plan(&words),
        ];
        // SAFETY: the plan has the operands' own strides, and tiles stop at the matrices' edges.
        unsafe { self.launch_groups(&launcher, groups, &args)? };
        Ok(output)
    }
}
