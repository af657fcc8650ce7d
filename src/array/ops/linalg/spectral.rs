//! The eigenvalues of Hermitian matrices, and the singular values of any.

use super::condense::Condensed;
use super::diagonalise::Problem;
use super::reflectors::Way;
use super::stacks::{Part, block, extents, square_side};
use super::{Factors, Triangle};
use crate::array::{Array, Executor, Op, Order, ReduceOptions, Reduction, Result};
use crate::census::PinnedCaller;

pub(super) const NOT_FINITE: &str =
    "the iteration cannot converge: a matrix has NaN or an infinity";

/// The result of [`Executor::eigh`] and [`Executor::eig`].
#[derive(Clone, Debug)]
pub struct Eigen {
    /// The eigenvalues, along the last axis.
    pub values: Array,
    /// The eigenvector of each, as a column of length one.
    pub vectors: Array,
}

/// The result of [`Executor::svd`]. The matrix is `u @ diag(s) @ vh`.
#[derive(Clone, Debug)]
pub struct Svd {
    /// The left singular vectors, as orthonormal columns.
    pub u: Array,
    /// The singular values, descending.
    pub s: Array,
    /// The conjugates of the right singular vectors, as orthonormal rows.
    pub vh: Array,
}

impl Executor<'_> {
    /// The real eigenvalues, ascending, and the orthonormal eigenvectors of the Hermitian matrices
    /// that have this triangle of `a`. This waits for the device.
    ///
    /// ```
    /// # use clkeep::array::{Triangle, Workspace};
    /// # let workspace = Workspace::preferred()?;
    /// # let on = workspace.executor();
    /// let a = on.from_slice(&[2.0f32, 1.0, 1.0, 2.0])?.reshape(&[2, 2])?;
    /// let values = on.to_vec::<f32>(&on.eigh(&a, Triangle::Lower)?.values)?;
    /// assert!((values[0] - 1.0).abs() < 1e-6 && (values[1] - 3.0).abs() < 1e-6);
    /// # Ok::<(), clkeep::array::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`LinAlg`](crate::array::Error::LinAlg) if a matrix is not square, or is not finite.
    #[track_caller]
    pub fn eigh(&self, a: &Array, triangle: Triangle) -> Result<Eigen> {
        let _caller = PinnedCaller::new();
        square_side(a.shape())?;
        let (a, batch) = self.stack_of(a)?;
        let vectors = self.output(a.shape(), a.dtype())?;
        let values = self.hermitian_values(&a, triangle, Some(&vectors))?;
        Ok(Eigen { values: batch.restore(&values)?, vectors: batch.restore(&vectors)? })
    }

    /// The values of [`eigh`](Self::eigh) alone.
    #[track_caller]
    pub fn eigvalsh(&self, a: &Array, triangle: Triangle) -> Result<Array> {
        let _caller = PinnedCaller::new();
        square_side(a.shape())?;
        let (a, batch) = self.stack_of(a)?;
        batch.restore(&self.hermitian_values(&a, triangle, None)?)
    }

    /// The singular value decomposition. This waits for the device.
    ///
    /// # Errors
    /// [`LinAlg`](crate::array::Error::LinAlg) if a matrix is not finite.
    #[track_caller]
    pub fn svd(&self, a: &Array, factors: Factors) -> Result<Svd> {
        let _caller = PinnedCaller::new();
        let (a, batch) = self.stack_of(a)?;
        let (tall, is_wide) = upright(&a)?;
        let ([count, rows, columns], dtype) = (extents(&tall), a.dtype());
        let inner = if factors == Factors::Complete { rows } else { columns };
        let left = self.identities([count, rows, inner], dtype)?;
        let right = self.output(&[count, columns, columns], dtype)?;
        let s = self.singular_values(&tall, Some([&left, &right]))?;
        let in_c_order = |stack: &Array, conjugates| -> Result<Array> {
            let copy = self.output(stack.shape(), dtype)?;
            self.rearrange(&copy, Some(stack), Part::All, conjugates).map(|()| copy)
        };
        let (u, vh) = match is_wide {
            true => (in_c_order(&right, true)?, in_c_order(&left.matrix_transpose()?, false)?),
            false => (left, in_c_order(&right.matrix_transpose()?, true)?),
        };
        Ok(Svd { u: batch.restore(&u)?, s: batch.restore(&s)?, vh: batch.restore(&vh)? })
    }

    /// The values of [`svd`](Self::svd) alone.
    #[track_caller]
    pub fn svdvals(&self, a: &Array) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (a, batch) = self.stack_of(a)?;
        batch.restore(&self.singular_values(&upright(&a)?.0, None)?)
    }

    fn hermitian_values(
        &self,
        a: &Array,
        triangle: Triangle,
        vectors: Option<&Array>,
    ) -> Result<Array> {
        let ([count, size, _], dtype) = (extents(a), a.dtype());
        let is_conjugated = triangle == Triangle::Upper;
        let lower = if is_conjugated { a.matrix_transpose()? } else { a.clone() };
        if a.is_empty() {
            return self.output(&[count, size], dtype.real());
        } else if size <= self.most_diagonalised(dtype) {
            return self.in_one_launch(
                &lower,
                Problem::Hermitian { is_conjugated },
                [None, vectors],
            );
        }
        let work = self.output(a.shape(), dtype)?;
        self.rearrange(&work, Some(&lower), Part::Hermitian, is_conjugated)?;
        let powers = self.bring_near_one(&work)?;
        let Condensed { core, left, .. } = self.condense(&work, None)?;
        drop(work);
        let values = self.solve_tridiagonal(&core, vectors)?;
        if let Some(vectors) = vectors {
            self.reflect(&left, Way::Forward, &vectors.narrow(1, 1..size)?)?;
        }
        self.eval(values.expr().binary(Op::Ldexp, &powers))
    }

    /// The values of a stack with no more columns than rows. `vectors` are the left ones, which
    /// start as identities, and the right ones.
    fn singular_values(&self, a: &Array, vectors: Option<[&Array; 2]>) -> Result<Array> {
        let ([count, rows, size], dtype) = (extents(a), a.dtype());
        if a.is_empty() {
            return self.output(&[count, size], dtype.real());
        } else if rows == size && size <= self.most_diagonalised(dtype) {
            return self.in_one_launch(
                a,
                Problem::Singular,
                vectors.map_or([None; 2], |it| it.map(Some)),
            );
        }
        let work = self.copy_part(a, Part::All, Order::C)?;
        let powers = self.bring_near_one(&work)?;
        let values = if rows == size {
            self.by_bidiagonal(&work, vectors)?
        } else {
            let (unitary, r) = self.triangulate(&work)?;
            drop(work);
            let corner = vectors.map(|[left, _]| block(left, 0..size, 0..size)).transpose()?;
            let inner = corner.as_ref().zip(vectors).map(|(left, [_, right])| [left, right]);
            let values = match size <= self.most_diagonalised(dtype) {
                true => self.singular_values(&r, inner)?,
                false => self.by_bidiagonal(&r, inner)?,
            };
            vectors.iter().try_for_each(|[left, _]| self.apply_unitary(&unitary, left))?;
            values
        };
        self.eval(values.expr().binary(Op::Ldexp, &powers))
    }

    fn in_one_launch(
        &self,
        a: &Array,
        problem: Problem,
        vectors: [Option<&Array>; 2],
    ) -> Result<Array> {
        let fault = self.new_fault()?;
        let values = self.diagonalise(a, problem, vectors, &fault)?;
        let results: Vec<&Array> = vectors.into_iter().flatten().chain([&values]).collect();
        self.refuse_if(&fault, NOT_FINITE, &results)?;
        Ok(values)
    }

    /// Overwrites `work`, which is square and contiguous.
    fn by_bidiagonal(&self, work: &Array, vectors: Option<[&Array; 2]>) -> Result<Array> {
        let adjoints = self.output(work.shape(), work.dtype())?;
        self.rearrange(&adjoints, Some(&work.matrix_transpose()?), Part::All, true)?;
        let condensed = self.condense(work, Some(&adjoints))?;
        drop(adjoints);
        let values = self.solve_bidiagonal(&condensed.core, vectors)?;
        if let Some(([left, right], reflectors)) = vectors.zip(condensed.right) {
            self.reflect(&condensed.left, Way::Forward, &left.narrow(1, 1..work.shape()[1])?)?;
            self.reflect(&reflectors, Way::Forward, right)?;
        }
        Ok(values)
    }

    /// Divides each matrix of a contiguous stack by a power of two, so that nothing computed from
    /// it overflows or vanishes. Gives a column of those powers.
    fn bring_near_one(&self, stack: &Array) -> Result<Array> {
        let flat = stack.reshape(&[stack.shape()[0], stack.len() / stack.shape()[0]])?;
        let parts = flat.reinterpret(stack.dtype().real())?;
        let each_row = ReduceOptions { keep_dims: true, ..ReduceOptions::along(&[1]) };
        let largest = self.reduce(Reduction::Max, parts.expr().unary(Op::Abs), each_row)?;
        let powers = self.eval(largest.expr().unary(Op::Exponent))?;
        self.assign(&parts, parts.expr().binary(Op::Ldexp, -&powers))?;
        Ok(powers)
    }
}

/// The matrices, or their transposes if they are wide, and whether they are.
fn upright(stack: &Array) -> Result<(Array, bool)> {
    let is_wide = stack.shape()[1] < stack.shape()[2];
    Ok((if is_wide { stack.matrix_transpose()? } else { stack.clone() }, is_wide))
}
