//! Products and linear algebra. A matrix is the last two axes, and any before those make a stack.

use std::borrow::Borrow;

use super::create::first_of;
use super::results::operations;
use super::{Inexact, Number, Tensor};
use crate::array::{
    Contraction, Diagonal, EinsumOptions, Factors, LeastSquares, Lu, MatrixNorm, ReduceOptions,
    Result, Svd, Triangle,
};

impl<T: Number> Tensor<T> {
    /// NumPy's `einsum`, as in `Tensor::einsum("ij,jk->ik", &[&a, &b])`.
    #[track_caller]
    pub fn einsum(subscripts: &str, operands: &[&Self]) -> Result<Self> {
        first_of(operands)?;
        let arrays: Vec<_> = operands.iter().map(|it| it.lazy()).collect::<Result<_>>()?;
        operands[0].lazily(|on, _| on.einsum(subscripts, &arrays, EinsumOptions::default()))
    }
}

operations! {
    impl<T: Number> {
        /// The product of vectors, of matrices, or of one of each. Stacks of matrices broadcast.
        fn dot(other: impl Borrow<Self>) -> Self
            = lazily(|on, a| on.matmul(a, other.borrow().lazy()?));
        /// The dot products along `axis`, with this tensor conjugated.
        fn vecdot(other: impl Borrow<Self>, axis: isize) -> Self
            = lazily(|on, a| on.vecdot(a, other.borrow().lazy()?, axis));
        /// The sums of products over pairs of axes.
        fn tensordot(other: impl Borrow<Self>, over: Contraction) -> Self
            = lazily(|on, a| on.tensordot(a, other.borrow().lazy()?, over));
        /// The product of each element with each of `other`.
        fn outer(other: impl Borrow<Self>) -> Self
            = lazily(|on, a| on.outer(a, other.borrow().lazy()?));
        /// The cross products of the vectors of three elements along `axis`.
        fn cross(other: impl Borrow<Self>, axis: isize) -> Self
            = at_once(|on, a| on.cross(a, &other.borrow().computed()?, axis));
        /// The sum of the diagonal.
        fn trace() -> Tensor<T::Total> = at_once(|on, a| on.trace(a, 0, None));
        /// The matrix to a whole power. A negative one takes the inverse, and so floating point.
        fn matrix_power(exponent: i64) -> Self = at_once(|on, a| on.matrix_power(a, exponent));
    }
    impl<T: Inexact> {
        /// The square root of the sum of the squared sizes of all elements.
        fn norm() -> Tensor<T::Real>
            = lazily(|on, x| on.vector_norm(x, 2.0, ReduceOptions::default()));
        /// The norms of any order along any axes.
        fn vector_norm(order: f64, options: ReduceOptions) -> Tensor<T::Real>
            = lazily(|on, x| on.vector_norm(x, order, options));
        /// A norm of the matrix.
        fn matrix_norm(norm: MatrixNorm) -> Tensor<T::Real>
            = at_once(|on, a| on.matrix_norm(a, norm));
        /// The condition number.
        fn cond(norm: MatrixNorm) -> Tensor<T::Real> = at_once(|on, a| on.cond(a, norm));
        /// The determinant.
        fn det() -> Self = at_once(|on, a| on.det(a));
        /// The sign of the determinant, and the natural logarithm of its size.
        fn slogdet() -> (Self, Tensor<T::Real>)
            = at_once(|on, a| on.slogdet(a).map(<[_; 2]>::from));
        /// The inverse. It waits for the device, to refuse a singular matrix.
        fn inv() -> Self = at_once(|on, a| on.inv(a));
        /// The pseudo-inverse.
        fn pinv() -> Self = at_once(|on, a| on.pinv(a, None));
        /// How many singular values are more than rounding errors.
        fn matrix_rank() -> Tensor<i64> = at_once(|on, a| on.matrix_rank(a, None));
        /// The `x` for which `self.dot(x)` is `b`, a vector or a matrix. It waits for the device,
        /// to refuse a singular matrix.
        fn solve(b: impl Borrow<Self>) -> Self
            = at_once(|on, a| on.solve(a, &b.borrow().computed()?));
        /// The same for one triangle of the matrix.
        fn solve_triangular(b: impl Borrow<Self>, triangle: Triangle, diagonal: Diagonal) -> Self
            = at_once(|on, a| on.solve_triangular(a, &b.borrow().computed()?, triangle, diagonal));
        /// The fields of [`LeastSquares`]: the solution, its squared residuals, the rank and the
        /// singular values.
        fn lstsq(b: impl Borrow<Self>) -> (Self, Tensor<T::Real>, Tensor<i64>, Tensor<T::Real>)
            = at_once(|on, a| {
            let LeastSquares { solution, residuals, rank, singular_values } =
                on.lstsq(a, &b.borrow().computed()?, None)?;
            Ok([solution, residuals, rank, singular_values])
        });
        /// The fields of [`Lu`]: both factors in one matrix, and the pivots.
        fn lu() -> (Self, Tensor<i64>)
            = at_once(|on, a| on.lu_factor(a).map(|Lu { factors, pivots }| [factors, pivots]));
        /// [`solve`](Self::solve), for factors and their `pivots` from [`lu`](Self::lu).
        fn lu_solve(pivots: impl Borrow<Tensor<i64>>, b: impl Borrow<Self>) -> Self
            = at_once(|on, factors| {
            let lu = Lu { factors: factors.clone(), pivots: pivots.borrow().computed()? };
            on.lu_solve(&lu, &b.borrow().computed()?)
        });
        /// The Cholesky factor of a positive definite matrix.
        fn cholesky(triangle: Triangle) -> Self = at_once(|on, a| on.cholesky(a, triangle));
        /// `Q`, with orthonormal columns, and the upper triangular `R`.
        fn qr(factors: Factors) -> (Self, Self)
            = at_once(|on, a| on.qr(a, factors).map(<[_; 2]>::from));
        /// The fields of [`Svd`]: `U`, the singular values and `Vᴴ`.
        fn svd(factors: Factors) -> (Self, Tensor<T::Real>, Self)
            = at_once(|on, a| on.svd(a, factors).map(|Svd { u, s, vh }| [u, s, vh]));
        /// The singular values, descending.
        fn svdvals() -> Tensor<T::Real> = at_once(|on, a| on.svdvals(a));
        /// The eigenvalues of a symmetric or Hermitian matrix, and its eigenvectors as columns.
        fn eigh(triangle: Triangle) -> (Tensor<T::Real>, Self)
            = at_once(|on, a| on.eigh(a, triangle).map(|eigen| [eigen.values, eigen.vectors]));
        /// Those eigenvalues alone.
        fn eigvalsh(triangle: Triangle) -> Tensor<T::Real>
            = at_once(|on, a| on.eigvalsh(a, triangle));
        /// The eigenvalues and eigenvectors of any square matrix, computed on the host.
        fn eig() -> (Tensor<T::Complex>, Tensor<T::Complex>)
            = at_once(|on, a| on.eig(a).map(|eigen| [eigen.values, eigen.vectors]));
        /// Those eigenvalues alone.
        fn eigvals() -> Tensor<T::Complex> = at_once(|on, a| on.eigvals(a));
    }
}
