//! The eigenvalues of general matrices, which are found on the host.

use super::Eigen;
use super::host::eigenvectors;
use super::spectral::NOT_FINITE;
use super::stacks::square_side;
use crate::array::{Array, Complex, DType, Error, Executor, Result};
use crate::census::PinnedCaller;

impl Executor<'_> {
    /// The complex eigenvalues of square matrices, in no set order, and their eigenvectors.
    ///
    /// This downloads `a`, and computes on one core of the host.
    ///
    /// # Errors
    /// [`Error::LinAlg`] if a matrix is not square or not finite, or the iteration does not converge.
    #[track_caller]
    pub fn eig(&self, a: &Array) -> Result<Eigen> {
        let _caller = PinnedCaller::new();
        let [values, vectors] = self.solve_on_host(a, true)?;
        Ok(Eigen { values, vectors: vectors.reshape(a.shape())? })
    }

    /// The values of [`eig`](Self::eig) alone.
    #[track_caller]
    pub fn eigvals(&self, a: &Array) -> Result<Array> {
        let _caller = PinnedCaller::new();
        self.solve_on_host(a, false).map(|[values, _]| values)
    }

    fn solve_on_host(&self, a: &Array, wants_vectors: bool) -> Result<[Array; 2]> {
        let (side, dtype) = (square_side(a.shape())?, self.solver_type(a.dtype())?);
        let elements = self.download_complex(&self.converted(a, dtype)?)?;
        if !elements.iter().all(|element| element.is_finite()) {
            return Err(Error::LinAlg(NOT_FINITE.into()));
        }
        let (mut values, mut vectors) = (Vec::new(), Vec::new());
        for matrix in elements.chunks((side * side).max(1)) {
            let solved =
                crate::blocking::block(|| eigenvectors::solve(side, matrix, wants_vectors));
            let solved =
                solved.ok_or_else(|| Error::LinAlg("the eigenvalues did not converge".into()))?;
            values.extend(solved.0);
            vectors.extend(solved.1);
        }
        let upload = |elements: &[Complex<f64>]| {
            let parts = self.upload_reals(bytemuck::cast_slice(elements), dtype.real())?;
            parts.reinterpret(dtype.promote(DType::Complex64)?)
        };
        Ok([upload(&values)?.reshape(&a.shape()[..a.rank() - 1])?, upload(&vectors)?])
    }
}
