//! Eigenvalues and singular values of small square matrices, wholly on the device.
//!
//! Jacobi's rotations find either. A GPU's crew finds eigenvalues sooner by the QR iteration.

use super::stacks::extents;
use super::team::Strided;
use crate::array::codegen::launcher::WARP;
use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::{Array, DType, Executor, Result};

/// The most rows of a matrix that fits in registers, given a kernel of its own.
const MOST_IN_REGISTERS: usize = 4;

parameters! {
    struct Diagonalise<'a> {
        fault: InOut<'a> = "uint",
        /// Contiguous.
        values: Out<'a> = "real_t",
        /// The vectors, as columns. Eigenvectors are `right`.
        left: Strided<Option<Out<'a>>> = "value_t",
        right: Strided<Option<Out<'a>>> = "value_t",
        stack: Strided<In<'a>> = "value_t",
        count: usize,
        size: usize,
        conjugates: bool,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Problem {
    /// The eigenvalues, ascending, of the Hermitian matrix with this lower triangle or, if it is
    /// conjugated, with the conjugates of that.
    Hermitian { is_conjugated: bool },
    /// The singular values, descending.
    Singular,
}

impl Executor<'_> {
    /// The most rows for [`diagonalise`](Self::diagonalise). Three such tiles fit in local memory.
    pub(super) fn most_diagonalised(&self, dtype: DType) -> usize {
        self.tuning().linalg_diagonalised_rows.min(if dtype.size() > 8 { 24 } else { 32 })
    }

    /// The values of a stack that is not empty. It fills those of `vectors`, left and right, that
    /// are given, and sets `fault` if an element is not finite.
    pub(super) fn diagonalise(
        &self,
        stack: &Array,
        problem: Problem,
        vectors: [Option<&Array>; 2],
        fault: &Array,
    ) -> Result<Array> {
        let ([count, size, _], dtype, tuning) = (extents(stack), stack.dtype(), self.tuning());
        let is_fixed = size <= MOST_IN_REGISTERS && count >= tuning.linalg_least_for_own_kernel;
        assert!(size <= self.most_diagonalised(dtype));
        assert!(vectors.iter().flatten().all(|it| it.shape() == stack.shape()));
        let values = self.output(&[count, size], dtype.real())?;
        let [left, right] = vectors.map(|given| Strided(given.map(Out)));
        let parameters = Diagonalise {
            fault: InOut(fault),
            values: Out(&values),
            left,
            right,
            stack: Strided(In(stack)),
            count,
            size,
            conjugates: problem == Problem::Hermitian { is_conjugated: true },
        };
        let is_singular = problem == Problem::Singular;
        let text = concat!(include_str!("reflector.cl"), include_str!("eigh_small.cl"));
        if !is_singular
            && !is_fixed
            && let Some((launcher, crew)) =
                self.small_launcher::<Diagonalise>(("eigh_small", text), dtype, &[], size)?
        {
            // SAFETY: the stacks have one shape, which fits the kernel's tiles.
            unsafe { self.launch_items(&launcher, count * crew, &parameters) }?;
            return Ok(values);
        }

        let (edge, team) = match size {
            _ if is_fixed => (size, None),
            _ if self.is_cpu() => (self.most_diagonalised(dtype), None),
            // A crew for each pair of rows, with a work-item for each column or two.
            ..=8 => (8, Some(WARP)),
            9..=16 => (16, Some(4 * WARP)),
            _ => (self.most_diagonalised(dtype), Some(tuning.group_width)),
        };
        let defines = &[
            ("EDGE", edge),
            ("LARGEST_CREW", edge.next_power_of_two().min(16)),
            ("IS_FIXED", is_fixed.into()),
            ("SINGULAR", is_singular.into()),
        ];
        let text = include_str!("jacobi.cl");
        let kernel =
            self.kernel_for_teams::<Diagonalise>("jacobi", (dtype, defines), text, team)?;
        // SAFETY: as above.
        unsafe { self.launch_teams(&kernel, count, &parameters) }?;
        Ok(values)
    }
}
