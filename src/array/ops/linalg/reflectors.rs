//! Products of Householder's reflectors `H = I - tau v v^H`, which are applied many at a time.

use std::ops::Range;

use super::stacks::{block, extents};
use super::team::{Holder, Strided};
use super::triangular::Divisors;
use super::{LEAF, Triangle};
use crate::array::codegen::launcher::WARP;
use crate::array::codegen::params::{InOut, parameters};
use crate::array::{Array, DType, Executor, Kind, Result};

/// The fewest columns that are worth holding in registers.
const LEAST_HELD: usize = 4;

parameters! {
    struct ReflectColumns<'a> {
        target: Strided<InOut<'a>> = "value_t",
        vectors: Strided<InOut<'a>> = "value_t",
        taus: Strided<InOut<'a>> = "value_t",
        rows: usize,
        columns: usize,
        /// How many of the reflectors are known. Any others are found.
        applied: usize,
        finds: bool,
        goes_back: bool,
        /// The work-groups for each matrix.
        groups: usize,
    }
}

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
        if target.is_empty() || reflectors == 0 {
            return Ok(());
        }
        let work = count.saturating_mul(rows).saturating_mul(target.shape()[2]);
        if (work <= self.tuning().linalg_reflected_in_turn || reflectors <= LEAF)
            && let Some(holder) = self.column_holder(target.dtype(), rows, rows)?
        {
            return self.reflect_in_turn(&holder, all, reflectors, way, target);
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

    /// The kernel that holds columns of `rows` in registers, which are part of columns of `height`.
    pub(super) fn column_holder(
        &self,
        dtype: DType,
        height: usize,
        rows: usize,
    ) -> Result<Option<Holder>> {
        let widest = if dtype.kind() == Kind::Complex { LEAST_HELD } else { 2 * LEAST_HELD };
        let text = concat!(include_str!("reflector.cl"), include_str!("reflect_columns.cl"));
        self.holder::<ReflectColumns>(
            ("reflect_columns", text),
            dtype,
            &[],
            [height, rows],
            LEAST_HELD..=widest,
        )
    }

    /// Applies the first `applied` of `all` in one launch. If there are more, it finds those from the
    /// first columns of `target`, as many as the kernel holds.
    pub(super) fn reflect_in_turn(
        &self,
        holder: &Holder,
        all: &Reflectors,
        applied: usize,
        way: Way,
        target: &Array,
    ) -> Result<()> {
        let ([count, rows, columns], reflectors) = (extents(target), all.taus.shape()[1]);
        let (finds, groups) = (applied < reflectors, columns.div_ceil(holder.columns));
        assert!(rows <= holder.rows && extents(&all.vectors) == [count, reflectors, rows]);
        assert!(
            !finds
                || (reflectors - applied == columns.min(holder.columns)
                    && reflectors <= rows.min(WARP))
        );
        let parameters = ReflectColumns {
            target: Strided(InOut(target)),
            vectors: Strided(InOut(&all.vectors)),
            taus: Strided(InOut(&all.taus)),
            rows,
            columns,
            applied,
            finds,
            goes_back: way == Way::Back,
            groups,
        };
        // SAFETY: the shapes were checked, and each vector is contiguous.
        unsafe { self.launch_groups(&holder.launcher, count * groups, &parameters) }
    }

    /// The product is `I - V T V^H`. The inverse of `T` is the part of `V^H V` above the diagonal,
    /// with the reciprocals of the taus on it.
    fn reflect_at_once(&self, part: &Reflectors, way: Way, target: &Array) -> Result<()> {
        let v = part.vectors.matrix_transpose()?;
        let adjoint = self.adjoint(&v)?;
        let overlaps = self.product_of_stacks(&adjoint, &v)?;
        let weights = self.product_of_stacks(&adjoint, target)?;
        let (triangle, taus) = match way {
            Way::Forward => (Triangle::Upper, part.taus.clone()),
            Way::Back => (Triangle::Lower, self.adjoint(&part.taus.insert_axis(1)?)?),
        };
        self.substitute(&overlaps, triangle, Divisors::ReciprocalsOf(&taus), &weights)?;
        // SAFETY: the weights are new, and the caller has kept the vectors apart from the target.
        unsafe { self.multiply_stacks(target, Some(-1.0), &v, &weights) }
    }
}
