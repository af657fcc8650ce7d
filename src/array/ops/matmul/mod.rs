//! Matrix products.

mod kernel;
pub(in crate::array) mod products;
mod shapes;
mod tiles;

use super::destination::Destination;
use crate::Memory;
use crate::array::error::show;
use crate::array::{
    Array, DType, Deferred, Error, Executor, Expr, Kind, LazyArray, LazyExecutor, ReduceOptions,
    Reduction, Result, Scalar, Shape, Storage, broadcast_shapes,
};
use crate::census::PinnedCaller;
pub(crate) use shapes::Tile;
pub(crate) use tiles::Ending;
use tiles::matrix_strides;

/// Two operands that can be multiplied, each as a stack of matrices.
struct Product<M: Storage = Memory> {
    left: Array<M>,
    right: Array<M>,
    /// The type in which it is computed.
    dtype: DType,
    /// The type that it is then rounded to.
    result_type: DType,
    batch: Shape,
    /// The rows of the result, the summed extent, and the columns of the result.
    extents: [usize; 3],
    /// Whether each operand is a vector, whose axis the result lacks.
    is_vector: [bool; 2],
}

impl<M: Storage> Product<M> {
    fn of(a: &Array<M>, b: &Array<M>) -> Result<Self> {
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
        let is_vector = [a.rank() == 1, b.rank() == 1];
        let left = if is_vector[0] { a.insert_axis(0)? } else { a.clone() };
        let right = if is_vector[1] { b.insert_axis(1)? } else { b.clone() };
        let (left_batch, &[rows, depth]) =
            left.shape().split_last_chunk().expect("it has two axes");
        let (right_batch, &[other, columns]) =
            right.shape().split_last_chunk().expect("it has two axes");
        if depth != other {
            return Err(refuse("the summed axes differ"));
        }
        let batch = broadcast_shapes(left_batch, right_batch)
            .map_err(|_| refuse("the leading axes cannot be broadcast"))?;
        let (result_type, dtype, extents) = (dtype, dtype.computed(), [rows, depth, columns]);
        Ok(Product { left, right, dtype, result_type, batch, extents, is_vector })
    }

    fn shape(&self) -> Shape {
        let [rows, _, columns] = self.extents;
        let mut shape = self.batch.clone();
        shape.extend((!self.is_vector[0]).then_some(rows));
        shape.extend((!self.is_vector[1]).then_some(columns));
        shape
    }

    fn has_vector(&self) -> bool {
        self.is_vector.contains(&true)
    }

    fn stack_of(&self, matrix: [usize; 2]) -> Shape {
        self.batch.iter().copied().chain(matrix).collect()
    }

    /// Views whose product has the summed axis last but one, and the sum that they need.
    fn as_sum(&self) -> Result<(Array<M>, Array<M>, ReduceOptions<'static>)> {
        let Product { left, right, dtype, .. } = self;
        let options = ReduceOptions { dtype: Some(*dtype), ..ReduceOptions::along(&[-2]) };
        Ok((left.insert_axis(left.rank())?, right.insert_axis(right.rank() - 2)?, options))
    }
}

fn transpose_matrices(array: &Array) -> Result<Array> {
    array.move_axis(array.rank() - 1, array.rank() - 2)
}

impl LazyExecutor<'_> {
    /// As [`Executor::matmul`].
    #[track_caller]
    pub fn matmul(&self, a: &LazyArray, b: &LazyArray) -> Result<LazyArray> {
        let dtype = a.dtype();
        // Loops take many short dot products, and the general way costs the host twice as much.
        if a.rank() == 1
            && (a.shape(), [dtype; 2]) == (b.shape(), [b.dtype(), dtype.computed()])
            && dtype.kind() == Kind::Float
        {
            return self.reduce(Reduction::Sum, a * b, ReduceOptions::default());
        }
        let product = Product::of(a, b)?;
        // A stack of thin matrices times one matrix is one tall product.
        if let ([rows, depth, _], 3.., 2) = (product.extents, a.rank(), b.rank())
            && !self.at_once().is_tiled(&product)
            && let Some(tall) =
                a.try_reshape(&[product.batch.iter().product::<usize>() * rows, depth])?
        {
            return self.matmul(&tall, b)?.reshape(&product.shape());
        }
        self.converted(&self.unrounded_product(&product)?, product.result_type)
    }

    #[track_caller]
    fn unrounded_product(&self, product: &Product<Deferred>) -> Result<LazyArray> {
        if !self.at_once().is_tiled(product) {
            let (left, right, options) = product.as_sum()?;
            let terms = left.expr().cast(product.dtype) * &right;
            return self.reduce(Reduction::Sum, terms, options)?.reshape(&product.shape());
        }
        let _caller = PinnedCaller::new();
        let [rows, depth, columns] = product.extents;
        let dtype = self.at_once().tiled_type(product);
        let prepare = |operand: &LazyArray, matrix| {
            match operand.dtype() == dtype {
                true => operand.clone(),
                false => self.eval(operand.expr().cast(dtype))?,
            }
            .broadcast_to(&product.stack_of(matrix))
        };
        let (a, b) =
            (prepare(&product.left, [rows, depth])?, prepare(&product.right, [depth, columns])?);
        let whole = self.tiled_product(&a, &b, &product.stack_of([rows, columns]))?;
        if product.has_vector() { whole.reshape(&product.shape()) } else { Ok(whole) }
    }
}

impl Executor<'_> {
    /// The matrix product, as NumPy's `@`: leading axes are broadcast, and a vector acts as a row
    /// on the left and as a column on the right.
    #[track_caller]
    pub fn matmul(&self, a: &Array, b: &Array) -> Result<Array> {
        self.new_product(&Product::of(a, b)?)
    }

    /// Like [`matmul`](Self::matmul), into a view of the result's shape, converting to its type.
    ///
    /// A view of the operands' type whose rows or columns are contiguous is written directly.
    #[track_caller]
    pub fn matmul_into(&self, out: &Array, a: &Array, b: &Array) -> Result<()> {
        crate::profile::note_line();
        self.multiply_into(out, None, &Product::of(a, b)?)
    }

    /// Adds `scale` times the matrix product to `out`. The operands may be other parts of the same
    /// array, as in the update of a factorisation:
    ///
    /// ```
    /// # use clkeep::array::Executor;
    /// # use clkeep::{Context, MemoryPool, Queue};
    /// # let queue = Queue::new(&Context::preferred()?)?;
    /// # let pool = MemoryPool::for_queue(&queue)?;
    /// # let on = Executor::new(&queue, &pool);
    /// let m = on.from_slice(&[1.0f32, 2.0, 3.0, 10.0])?.reshape(&[2, 2])?;
    /// let block = |row, column| m.narrow(0, row..row + 1)?.narrow(1, column..column + 1);
    /// on.matmul_accumulate(&block(1, 1)?, -1, &block(1, 0)?, &block(0, 1)?)?;
    /// assert_eq!(on.to_vec::<f32>(&m)?, [1.0, 2.0, 3.0, 4.0]);
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    #[track_caller]
    pub fn matmul_accumulate(
        &self,
        out: &Array,
        scale: impl Into<Scalar>,
        a: &Array,
        b: &Array,
    ) -> Result<()> {
        crate::profile::note_line();
        self.multiply_into(out, Some(scale.into()), &Product::of(a, b)?)
    }

    #[track_caller]
    fn new_product(&self, product: &Product) -> Result<Array> {
        if self.is_tiled(product) {
            let [rows, _, columns] = product.extents;
            let output =
                self.output(&product.stack_of([rows, columns]), self.tiled_type(product))?;
            self.tile_into(&output, None, product)?;
            return self.contiguous_as(&output, product.result_type)?.reshape(&product.shape());
        }
        let (left, right, options) = product.as_sum()?;
        let sums =
            self.reduce(Reduction::Sum, left.expr().cast(product.dtype) * &right, options)?;
        self.contiguous_as(&sums, product.result_type)?.reshape(&product.shape())
    }

    #[track_caller]
    fn multiply_into(&self, out: &Array, scale: Option<Scalar>, product: &Product) -> Result<()> {
        Destination::View(out).check(&product.shape())?;
        let scaled_type = scale.map_or(Ok(product.dtype), |scale| scale.promote(product.dtype))?;
        if self.is_tiled(product)
            && !product.has_vector()
            && [product.dtype, product.result_type, scaled_type] == [out.dtype(); 3]
            && matrix_strides(out).contains(&1)
        {
            return self.tile_into(out, scale, product);
        }
        let result = self.new_product(product)?;
        match scale {
            Some(scale) => self.assign(out, out + &result * scale),
            None => self.assign(out, &result),
        }
    }

    fn is_tiled(&self, product: &Product<impl Storage>) -> bool {
        self.suits_tiles(product.dtype, product.batch.iter().product(), product.extents)
    }

    /// The type of the arrays that the tiles read and write. A work-group keeps a whole sum in
    /// registers, so it can take float16 as it is.
    fn tiled_type(&self, product: &Product<impl Storage>) -> DType {
        let has_groups = self.tiles(product.result_type).next().is_some();
        if has_groups { product.result_type } else { product.dtype }
    }

    /// `out` is a writable stack of the product's computed or [tiled](Self::tiled_type) type, whose
    /// rows or columns are contiguous.
    #[track_caller]
    fn tile_into(&self, out: &Array, scale: Option<Scalar>, product: &Product) -> Result<()> {
        let [rows, depth, columns] = product.extents;
        let prepare = |operand: &Array, matrix| {
            match operand.dtype() == out.dtype() && !operand.may_overlap(out) {
                true => operand.clone(),
                false => self.eval(operand.expr().cast(out.dtype()))?,
            }
            .broadcast_to(&product.stack_of(matrix))
        };
        let (a, b) =
            (prepare(&product.left, [rows, depth])?, prepare(&product.right, [depth, columns])?);
        // SAFETY: the operands were given the type and the leading axes of `out`, and are apart
        // from it.
        unsafe { self.multiply_apart(out, scale, &a, &b) }
    }

    /// Sets `out` to the product, or with a `scale` adds that multiple of it.
    ///
    /// # Safety
    /// As for [`multiply_tiles`](Self::multiply_tiles), but either the rows or the columns of `out`
    /// may be contiguous. None of the three is empty.
    pub(super) unsafe fn multiply_apart(
        &self,
        out: &Array,
        scale: Option<Scalar>,
        a: &Array,
        b: &Array,
    ) -> Result<()> {
        let ending = scale.map_or(Ending::Store, Ending::Accumulate);
        // SAFETY: the caller's promise. A product's transpose is that of the transposes, in the
        // other order.
        unsafe {
            match matrix_strides(out) {
                [_, 1] => self.multiply_tiles(out, ending, a, b),
                _ => {
                    let [c, a, b] = [out, b, a].map(transpose_matrices);
                    self.multiply_tiles(&c?, ending, &a?, &b?)
                }
            }
        }
    }
}
