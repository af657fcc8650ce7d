//! Stacks of matrices, which have three axes here: the matrices, their rows and their columns.

use std::ops::Range;

use super::team::Strided;
use crate::array::codegen::params::{In, Out, parameters};
use crate::array::error::show;
use crate::array::{Array, DType, Error, Executor, Kind, Layout, Order, Result, Scalar, Shape};

/// Kernels count along a row or a column in an `int`.
const LONGEST_SIDE: usize = 1 << 30;

/// The leading axes of an operand, which a stack has merged into one.
pub struct Batch(pub Shape);

impl Batch {
    /// Gives a new array these axes in place of its first.
    pub fn restore(&self, stack: &Array) -> Result<Array> {
        stack.reshape(&[&self.0, &stack.shape()[1..]].concat())
    }
}

/// The leading axes of `a`, and the rows and columns of its matrices.
pub fn split(a: &[usize]) -> Result<(&[usize], [usize; 2])> {
    match a.split_last_chunk() {
        Some((batch, &sides @ [rows, columns])) if rows.max(columns) <= LONGEST_SIDE => {
            Ok((batch, sides))
        }
        Some(_) => Err(Error::Shape(format!("shape {} has a side of more than 2^30", show(a)))),
        None => Err(Error::LinAlg(format!("shape {} is not that of matrices", show(a)))),
    }
}

/// The number of rows, if they are as many as the columns.
pub fn square_side(a: &[usize]) -> Result<usize> {
    match split(a)? {
        (_, [rows, columns]) if rows == columns => Ok(rows),
        _ => Err(Error::LinAlg(format!("shape {} is not that of square matrices", show(a)))),
    }
}

/// The matrices, rows and columns of a stack.
pub fn extents(stack: &Array) -> [usize; 3] {
    stack.shape().try_into().expect("a stack has three axes")
}

pub fn block(stack: &Array, rows: Range<usize>, columns: Range<usize>) -> Result<Array> {
    stack.narrow(1, rows)?.narrow(2, columns)
}

/// Which elements a copy takes from its source.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    All = 0,
    /// The diagonal and what is below. Zeros take the place of the rest.
    Lower = 1,
    Upper = 2,
    /// The Hermitian matrix that has the source's lower triangle.
    Hermitian = 3,
}

parameters! {
    struct Rearrange<'a> {
        to: Strided<Out<'a>> = "value_t",
        /// Without it, each matrix becomes the identity.
        from: Strided<Option<In<'a>>> = "value_t",
        count: usize,
        rows: usize,
        columns: usize,
        part: usize,
        conjugates: bool,
    }
}

impl Executor<'_> {
    /// `a` as a stack of floating-point matrices. It may be a view of `a`.
    pub(super) fn stack_of(&self, a: &Array) -> Result<(Array, Batch)> {
        self.stack_as(a, self.solver_type(a.dtype())?)
    }

    pub(super) fn stack_as(&self, a: &Array, dtype: DType) -> Result<(Array, Batch)> {
        let (batch, [rows, columns]) = split(a.shape())?;
        let shape = [batch.iter().product(), rows, columns];
        Ok((self.reshape(&self.converted(a, dtype)?, &shape)?, Batch(batch.into())))
    }

    /// A new stack for a kernel to fill. In Fortran order, the columns of a matrix are contiguous.
    pub(super) fn new_stack(&self, shape: [usize; 3], dtype: DType, order: Order) -> Result<Array> {
        let [count, rows, columns] = shape;
        match order {
            Order::C => self.output(&shape, dtype),
            Order::F => self.output(&[count, columns, rows], dtype)?.matrix_transpose(),
        }
    }

    pub(super) fn identities(&self, shape: [usize; 3], dtype: DType) -> Result<Array> {
        let stack = self.output(&shape, dtype)?;
        self.rearrange(&stack, None, Part::All, false).map(|()| stack)
    }

    pub(super) fn copy_part(&self, stack: &Array, part: Part, order: Order) -> Result<Array> {
        let copy = self.new_stack(extents(stack), stack.dtype(), order)?;
        self.rearrange(&copy, Some(stack), part, false).map(|()| copy)
    }

    /// The conjugate transposes of matrices with any leading axes. For real ones it is a view.
    pub(super) fn adjoint(&self, matrices: &Array) -> Result<Array> {
        if matrices.dtype().kind() != Kind::Complex {
            return matrices.matrix_transpose();
        }
        let (stack, batch) = self.stack_of(matrices)?;
        let order = if stack.layout().strides()[2] == 1 { Order::C } else { Order::F };
        let copy = self.new_stack(extents(&stack), stack.dtype(), order)?;
        self.rearrange(&copy, Some(&stack), Part::All, true)?;
        batch.restore(&copy)?.matrix_transpose()
    }

    pub(super) fn copy_to(&self, to: &Array, from: &Array) -> Result<()> {
        self.rearrange(to, Some(from), Part::All, false)
    }

    /// Fills `to` from a stack that is apart from it. One kernel serves for all strides, since the
    /// elementwise ones would take far longer to compile than most factorisations take to run.
    pub(super) fn rearrange(
        &self,
        to: &Array,
        from: Option<&Array>,
        part: Part,
        conjugates: bool,
    ) -> Result<()> {
        assert!(from.is_none_or(|from| (from.shape(), from.dtype()) == (to.shape(), to.dtype())));
        let [count, rows, columns] = extents(to);
        if to.is_empty() {
            return Ok(());
        } else if part == Part::All && to.layout().strides()[1] < to.layout().strides()[2] {
            let from = from.map(Array::matrix_transpose).transpose()?;
            return self.rearrange(&to.matrix_transpose()?, from.as_ref(), part, conjugates);
        }
        let (height, run) = (self.tuning().linalg_copy_rows, self.tuning().linalg_copy_columns);
        let launcher = self.solo_launcher::<Rearrange>(
            "rearrange",
            to.dtype(),
            &[("HEIGHT", height), ("RUN", run)],
            include_str!("rearrange.cl"),
        )?;
        let (to, from, part) = (Strided(Out(to)), Strided(from.map(In)), part as usize);
        let parameters = Rearrange { to, from, count, rows, columns, part, conjugates };
        let tiles = count * rows.div_ceil(height) * columns.div_ceil(run);
        // SAFETY: the two have one shape, at whose edges the tiles stop. Only a square matrix is
        // made Hermitian.
        unsafe { self.launch_items(&launcher, tiles, &parameters) }
    }

    /// Sets `out` to the product, or with a `scale` adds that multiple of it.
    ///
    /// # Safety
    /// The stacks have one type, and fit together. `out` has no element of the others, and its rows
    /// or its columns are contiguous.
    pub(super) unsafe fn multiply_stacks(
        &self,
        out: &Array,
        scale: Option<f64>,
        a: &Array,
        b: &Array,
    ) -> Result<()> {
        let ([count, rows, columns], tuning) = (extents(out), self.tuning());
        let wastes_tiles = count > tuning.linalg_most_wasted_tiles
            && rows * columns < tuning.linalg_least_tile_outputs;
        match scale {
            _ if out.is_empty() => Ok(()),
            // SAFETY: the caller's promise.
            _ if !wastes_tiles && !a.is_empty() => unsafe {
                self.multiply_apart(out, scale.map(Scalar::Float), a, b)
            },
            Some(scale) => self.matmul_accumulate(out, scale, a, b),
            None => self.matmul_into(out, a, b),
        }
    }

    /// The product of two stacks that have one type and fit together.
    pub(super) fn product_of_stacks(&self, a: &Array, b: &Array) -> Result<Array> {
        let ([count, rows, depth], columns) = (extents(a), b.shape()[2]);
        assert!(b.shape()[..2] == [count, depth] && a.dtype() == b.dtype());
        let product = self.output(&[count, rows, columns], a.dtype())?;
        // SAFETY: that was checked, and the product is new.
        unsafe { self.multiply_stacks(&product, None, a, b) }.map(|()| product)
    }

    /// A word that kernels set if they meet a matrix for which there is no answer.
    pub(super) fn new_fault(&self) -> Result<Array> {
        self.allocate(Layout::dense(&[1], Order::C)?, DType::UInt32)
    }

    /// Waits for `fault`, and refuses `results` if it is set. Behind an unset user event, they get
    /// the error when they are read.
    pub(super) fn refuse_if(&self, fault: &Array, cause: &str, results: &[&Array]) -> Result<()> {
        let flag = fault.reinterpret(DType::Bool)?.narrow(0, 0..1)?;
        if let Some(verdict) = self.check(&flag, Error::LinAlg(cause.into()))? {
            results.iter().try_for_each(|result| result.memory().add_event(&verdict))?;
        }
        Ok(())
    }
}
