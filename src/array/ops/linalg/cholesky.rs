//! Cholesky's factorisation.

use std::ops::Range;

use super::stacks::{Part, block, extents, square_side};
use super::team::Strided;
use super::triangular::Divisors;
use super::{LEAF, Triangle, middle};
use crate::array::codegen::params::{InOut, parameters};
use crate::array::{Array, Executor, Order, Result};
use crate::census::PinnedCaller;

parameters! {
    struct Corner<'a> {
        corner: Strided<InOut<'a>> = "value_t",
        fault: InOut<'a> = "uint",
        count: usize,
        size: usize,
    }
}

impl Executor<'_> {
    /// The lower triangular `L` for which `L @ L^H` is the Hermitian matrix with that triangle of
    /// `a`, or the upper `U` for which `U^H @ U` is. This waits for the device.
    ///
    /// # Errors
    /// [`LinAlg`](crate::array::Error::LinAlg) if a matrix is not square, or not positive definite.
    #[track_caller]
    pub fn cholesky(&self, a: &Array, triangle: Triangle) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (size, (a, batch)) = (square_side(a.shape())?, self.stack_of(a)?);
        // The upper factor is the transpose of the lower factor of the transpose.
        let as_lower = |stack: &Array| match triangle {
            Triangle::Lower => Ok(stack.clone()),
            Triangle::Upper => stack.matrix_transpose(),
        };
        let mut factors = self.copy_part(&as_lower(&a)?, Part::Lower, Order::C)?;
        if factors.is_empty() {
            return batch.restore(&factors);
        }
        let fault = self.new_fault()?;
        self.factorise_columns(&factors, 0..size, &fault)?;
        // The updates have also written above the diagonal.
        if size > LEAF || triangle == Triangle::Upper {
            let part = if triangle == Triangle::Lower { Part::Lower } else { Part::Upper };
            factors = self.copy_part(&as_lower(&factors)?, part, Order::C)?;
        }
        self.refuse_if(&fault, "a matrix is not positive definite", &[&factors])?;
        batch.restore(&factors)
    }

    /// Factorises `columns`, which have had the updates from all earlier ones.
    fn factorise_columns(&self, a: &Array, columns: Range<usize>, fault: &Array) -> Result<()> {
        let below = |row, columns| block(a, row..a.shape()[1], columns);
        if columns.len() <= LEAF {
            let corner = block(a, columns.clone(), columns.clone())?;
            self.factorise_corner(&corner, a.shape()[1], fault)?;
            let rest = below(columns.end, columns)?.matrix_transpose()?;
            if rest.is_empty() {
                return Ok(());
            }
            let divisors = Divisors::Diagonal(fault);
            return self.substitute(&self.conjugates(&corner)?, Triangle::Lower, divisors, &rest);
        }
        let (left, right) = (columns.start..middle(&columns), middle(&columns)..columns.end);
        self.factorise_columns(a, left.clone(), fault)?;
        // In strips, so that little is computed above the diagonal.
        let strip = self.tuning().linalg_cholesky_strip;
        for start in right.clone().step_by(strip) {
            let own = start..right.end.min(start + strip);
            let adjoint = self.conjugates(&block(a, own.clone(), left.clone())?)?;
            let (target, known) = (below(start, own)?, below(start, left.clone())?);
            // SAFETY: the target is in other columns than the rest, and its rows are contiguous.
            unsafe {
                self.multiply_stacks(&target, Some(-1.0), &known, &adjoint.matrix_transpose()?)
            }?;
        }
        self.factorise_columns(a, right, fault)
    }

    /// `rows` is the side of the whole matrix, so that all its corners share a kernel.
    fn factorise_corner(&self, corner: &Array, rows: usize, fault: &Array) -> Result<()> {
        let ([count, size, _], rows) = (extents(corner), rows.min(LEAF));
        let is_tiny = !self.is_cpu() && self.works_alone(rows);
        let defines = &[("EDGE", if is_tiny { self.tuning().linalg_solo_rows } else { LEAF })];
        let text = include_str!("cholesky.cl");
        let kernel =
            self.team_kernel::<Corner>("cholesky", (corner.dtype(), defines), text, rows)?;
        let parameters =
            Corner { corner: Strided(InOut(corner)), fault: InOut(fault), count, size };
        // SAFETY: the corner is no larger than the kernel's tile.
        unsafe { self.launch_teams(&kernel, count, &parameters) }
    }
}
