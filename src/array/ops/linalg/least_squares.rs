//! What follows from the singular values that are large enough to count.

use super::stacks::split;
use super::{Factors, Svd};
use crate::array::{Array, Executor, Expr, Op, ReduceOptions, Reduction, Result};
use crate::census::PinnedCaller;

/// The result of [`Executor::lstsq`].
#[derive(Clone, Debug)]
pub struct LeastSquares {
    /// The shortest `x` among those that bring `a @ x` nearest to `b`.
    pub solution: Array,
    /// The squared length of `b - a @ x`, for each column of `b`.
    pub residuals: Array,
    /// How many singular values counted.
    pub rank: Array,
    /// All singular values of `a`, descending.
    pub singular_values: Array,
}

impl Executor<'_> {
    /// How many singular values of each matrix are more than `tolerance` times its largest.
    ///
    /// The tolerance broadcasts with the leading axes. By default it is the type's epsilon times the
    /// longer side.
    #[track_caller]
    pub fn matrix_rank(&self, a: &Array, tolerance: Option<&Array>) -> Result<Array> {
        let _caller = PinnedCaller::new();
        self.count_rows(&self.significant(&self.svdvals(a)?, a, tolerance)?)
    }

    /// The pseudo-inverses. Singular values count as for [`matrix_rank`](Self::matrix_rank).
    #[track_caller]
    pub fn pinv(&self, a: &Array, tolerance: Option<&Array>) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let Svd { u, s, vh } = self.svd(a, Factors::Reduced)?;
        let scaled =
            self.divide_rows(&self.adjoint(&u)?, &s, &self.significant(&s, a, tolerance)?)?;
        self.matmul(&self.adjoint(&vh)?, &scaled)
    }

    /// Solves `a @ x = b` as nearly as can be, for matrices of any shape and rank. The operands are
    /// as for [`solve`](Self::solve), and the tolerance as for [`matrix_rank`](Self::matrix_rank).
    #[track_caller]
    pub fn lstsq(&self, a: &Array, b: &Array, tolerance: Option<&Array>) -> Result<LeastSquares> {
        let _caller = PinnedCaller::new();
        let (is_vector, b) = (b.rank() == 1, self.as_columns(a, b)?);
        let a = self.converted(a, b.dtype())?;
        let Svd { u, s, vh } = self.svd(&a, Factors::Reduced)?;
        let counts = self.significant(&s, &a, tolerance)?;
        let weights = self.divide_rows(&self.matmul(&self.adjoint(&u)?, &b)?, &s, &counts)?;
        let x = self.matmul(&self.adjoint(&vh)?, &weights)?;
        let fitted = self.matmul(&a, &x)?;
        let squares = (&b - &fitted).unary(Op::Abs).unary(Op::Square);
        let residuals = self.reduce(Reduction::Sum, squares, ReduceOptions::along(&[-2]))?;
        let solution = if is_vector { x.squeeze(Some(&[-1]))? } else { x };
        Ok(LeastSquares {
            solution,
            residuals,
            rank: self.count_rows(&counts)?,
            singular_values: s,
        })
    }

    /// Which of `s`, the singular values of `a`, count.
    fn significant(&self, s: &Array, a: &Array, tolerance: Option<&Array>) -> Result<Array> {
        let ((_, [rows, columns]), last) = (split(a.shape())?, s.rank() - 1);
        let column = tolerance.map(|it| it.insert_axis(it.rank())).transpose()?;
        let largest = s.narrow(last, 0..s.shape()[last].min(1))?;
        let tolerance: Expr = match &column {
            Some(column) => column.expr().cast(s.dtype()),
            None => (s.dtype().epsilon() * rows.max(columns) as f64).into(),
        };
        let least = (&largest * tolerance).binary(Op::Maximum, 0);
        self.eval(s.expr().binary(Op::Greater, least))
    }

    fn count_rows(&self, counts: &Array) -> Result<Array> {
        self.reduce(Reduction::Sum, counts, ReduceOptions::along(&[-1]))
    }

    /// Each row over its singular value, or zeros if that does not count.
    fn divide_rows(&self, matrices: &Array, s: &Array, counts: &Array) -> Result<Array> {
        let (s, counts) = (s.insert_axis(s.rank())?, counts.insert_axis(counts.rank())?);
        self.eval(counts.expr().select(matrices / &s, 0))
    }
}
