//! Products of Householder's reflectors `H = I - tau v v^H`, which are applied many at a time.

use std::ops::Range;

use super::Triangle;
use super::stacks::{block, extents};
use super::triangular::Divisors;
use crate::array::{Array, Executor, Result};

/// The unitary matrices `H_0 @ H_1 @ ...`.
pub struct Reflectors {
    /// A contiguous row for each `v`. Row `k` has `k` zeros, and then a one.
    pub vectors: Array,
    pub taus: Array,
}

impl Reflectors {
    /// The reflectors `range`, on the coordinates that they change.
    pub fn part(&self, range: Range<usize>) -> Result<Reflectors> {
        let vectors = block(&self.vectors, range.clone(), range.start..self.vectors.shape()[2])?;
        Ok(Reflectors { vectors, taus: self.taus.narrow(1, range)? })
    }
}

/// Whether a unitary matrix is applied, or its inverse.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Forward,
    Back,
}

impl Executor<'_> {
    /// Multiplies `target` from the left. Its rows or columns are contiguous, and it has no
    /// element of the reflectors.
    pub(super) fn reflect(&self, all: &Reflectors, way: Way, target: &Array) -> Result<()> {
        let ([count, reflectors, rows], step) =
            (extents(&all.vectors), self.tuning().linalg_reflectors);
        assert!(target.shape()[..2] == [count, rows] && target.dtype() == all.vectors.dtype());
        if target.is_empty() {
            return Ok(());
        }
        let mut starts: Vec<usize> = (0..reflectors).step_by(step).collect();
        if way == Way::Forward {
            starts.reverse();
        }
        starts.into_iter().try_for_each(|start| {
            let part = all.part(start..reflectors.min(start + step))?;
            self.reflect_at_once(&part, way, &target.narrow(1, start..rows)?)
        })
    }

    /// The product is `I - V T V^H`. The inverse of `T` is the part of `V^H V` above the diagonal,
    /// with the reciprocals of the taus on it.
    fn reflect_at_once(&self, part: &Reflectors, way: Way, target: &Array) -> Result<()> {
        let (v, adjoint) = (part.vectors.matrix_transpose()?, self.conjugates(&part.vectors)?);
        let overlaps = self.product_of_stacks(&adjoint, &v)?;
        let weights = self.product_of_stacks(&adjoint, target)?;
        let (triangle, taus) = match way {
            Way::Forward => (Triangle::Upper, part.taus.clone()),
            Way::Back => (Triangle::Lower, self.conjugates(&part.taus.insert_axis(2)?)?),
        };
        self.substitute(&overlaps, triangle, Divisors::ReciprocalsOf(&taus), &weights)?;
        // SAFETY: the weights are new, and the caller has kept the vectors apart from the target.
        unsafe { self.multiply_stacks(target, Some(-1.0), &v, &weights) }
    }
}
