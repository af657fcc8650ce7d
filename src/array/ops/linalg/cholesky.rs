//! Cholesky's factorisation.

use std::ops::Range;

use super::stacks::{Part, block, extents, square_side};
use super::team::Strided;
use super::triangular::Divisors;
use super::{LEAF, Triangle, middle};
use crate::array::codegen::launcher::Launcher;
use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::{Array, DType, Executor, Order, Result};
use crate::census::PinnedCaller;

/// The work-items of a team in `cholesky_step.cl`, and the side of its tile.
const STEP_TEAM: usize = 256;
const TILE: usize = 2 * LEAF;

/// The most rows for `cholesky_small.cl`, whose tile must fit in 32 KiB of local memory.
fn most_for_a_crew(dtype: DType) -> usize {
    match dtype.size() {
        4 => 64,
        8 => 56,
        _ => 32,
    }
}

parameters! {
    struct Step<'a> {
        work: Strided<InOut<'a>> = "value_t",
        factors: Strided<InOut<'a>> = "value_t",
        fault: InOut<'a> = "uint",
        size: usize,
        /// The first column of the last panel and of the new one. They are equal if there is no last.
        last: usize,
        first: usize,
        end: usize,
        /// The work-groups for each matrix, those of them for the panel, and those for a row of tiles.
        groups: usize,
        panel_groups: usize,
        across: usize,
    }
}

parameters! {
    struct Corner<'a> {
        corner: Strided<InOut<'a>> = "value_t",
        fault: InOut<'a> = "uint",
        count: usize,
        size: usize,
    }
}

parameters! {
    struct Small<'a> {
        factors: Strided<Out<'a>> = "value_t",
        fault: InOut<'a> = "uint",
        stack: Strided<In<'a>> = "value_t",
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
        square_side(a.shape())?;
        let (a, batch) = self.stack_of(a)?;
        if a.is_empty() {
            return batch.restore(&self.output(a.shape(), a.dtype())?);
        }
        let fault = self.new_fault()?;
        let factors = self.cholesky_factors(&a, triangle, &fault)?;
        self.refuse_if(&fault, "a matrix is not positive definite", &[&factors])?;
        batch.restore(&factors)
    }

    fn cholesky_factors(&self, a: &Array, triangle: Triangle, fault: &Array) -> Result<Array> {
        // The upper factor is the transpose of the lower factor of the transpose.
        let as_lower = |stack: &Array| match triangle {
            Triangle::Lower => Ok(stack.clone()),
            Triangle::Upper => stack.matrix_transpose(),
        };
        let ([count, size, _], dtype, given) = (extents(a), a.dtype(), as_lower(a)?);
        let text = concat!(include_str!("small.cl"), include_str!("cholesky_small.cl"));
        if size <= most_for_a_crew(dtype)
            && let Some((launcher, crew)) =
                self.small_launcher::<Small>(("cholesky_small", text), dtype, &[], size)?
        {
            let factors = self.output(a.shape(), dtype)?;
            let (lower, stack) = (as_lower(&factors)?, Strided(In(&given)));
            let parameters =
                Small { factors: Strided(Out(&lower)), fault: InOut(fault), stack, count, size };
            // SAFETY: the two stacks have one shape, which fits the kernel's tile.
            return unsafe { self.launch_items(&launcher, count * crew, &parameters) }
                .map(|()| factors);
        }
        let work = self.copy_part(&given, Part::Lower, Order::C)?;
        if let Some(launcher) = self.cholesky_steps(a)? {
            let factors = self.output(a.shape(), dtype)?;
            let steps = Some((&launcher, &as_lower(&factors)?));
            return self.factorise_columns(&work, steps, 0..size, fault).map(|()| factors);
        }
        self.factorise_columns(&work, None, 0..size, fault)?;
        // The updates have also written above the diagonal.
        match triangle {
            Triangle::Lower if size <= LEAF => Ok(work),
            Triangle::Lower => self.copy_part(&work, Part::Lower, Order::C),
            Triangle::Upper => self.copy_part(&as_lower(&work)?, Part::Upper, Order::C),
        }
    }

    /// The kernel that takes a whole step, if it suits these matrices and the device can run it.
    fn cholesky_steps(&self, a: &Array) -> Result<Option<Launcher>> {
        if self.is_cpu() || self.group_size(STEP_TEAM) < STEP_TEAM {
            return Ok(None);
        }
        let launcher = self.linalg_launcher::<Step>(
            "cholesky_step",
            (a.dtype(), &[("LEAF", LEAF), ("TILE", TILE)]),
            include_str!("cholesky_step.cl"),
            Some(STEP_TEAM),
        )?;
        Ok((launcher.width == STEP_TEAM).then_some(launcher))
    }

    /// Factorises `columns` with a launch for each panel.
    fn factorise_in_steps(
        &self,
        work: &Array,
        (launcher, factors): (&Launcher, &Array),
        columns: Range<usize>,
        fault: &Array,
    ) -> Result<()> {
        let ([count, size, _], end) = (extents(work), columns.end);
        columns.clone().step_by(LEAF).try_for_each(|first| {
            let last = first.saturating_sub(LEAF).max(columns.start);
            let [below, beside] = [size, end].map(|edge| edge.saturating_sub(first + LEAF));
            let (panel_groups, across) = (below.div_ceil(LEAF).max(1), beside.div_ceil(TILE));
            let tiles = if last < first { across * below.div_ceil(TILE) } else { 0 };
            let parameters = Step {
                work: Strided(InOut(work)),
                factors: Strided(InOut(factors)),
                fault: InOut(fault),
                size,
                last,
                first,
                end,
                groups: panel_groups + tiles,
                panel_groups,
                across: across.max(1),
            };
            // SAFETY: the two stacks have one shape, and the rows of `work` are contiguous. Only the
            // matrix's last panel is narrower than a leaf.
            unsafe { self.launch_groups(launcher, count * parameters.groups, &parameters) }
        })
    }

    /// Factorises `columns`, which have had the updates from all earlier ones: in place, or with the
    /// kernel of `steps` into its stack.
    fn factorise_columns(
        &self,
        a: &Array,
        steps: Option<(&Launcher, &Array)>,
        columns: Range<usize>,
        fault: &Array,
    ) -> Result<()> {
        let (size, factors) = (a.shape()[1], steps.map_or(a, |(_, factors)| factors));
        let below = |row, columns| block(a, row..size, columns);
        let is_narrow = columns.len() <= LEAF;
        let suits_steps = is_narrow || self.suits_steps(size - columns.start, columns.len(), LEAF);
        if let Some(steps) = steps.filter(|_| suits_steps) {
            return self.factorise_in_steps(a, steps, columns, fault);
        } else if is_narrow {
            let corner = block(a, columns.clone(), columns.clone())?;
            self.factorise_corner(&corner, fault)?;
            let rest = below(columns.end, columns)?.matrix_transpose()?;
            if rest.is_empty() {
                return Ok(());
            }
            let divisors = Divisors::Diagonal(fault);
            let conjugates = self.adjoint(&corner.matrix_transpose()?)?;
            return self.substitute(&conjugates, Triangle::Lower, divisors, &rest);
        }
        let (left, right) = (columns.start..middle(&columns), middle(&columns)..columns.end);
        self.factorise_columns(a, steps, left.clone(), fault)?;
        // In strips, so that little is computed above the diagonal.
        let strip = self.tuning().linalg_cholesky_strip;
        for start in right.clone().step_by(strip) {
            let own = start..right.end.min(start + strip);
            let adjoint = self.adjoint(&block(factors, own.clone(), left.clone())?)?;
            let (target, known) = (below(start, own)?, block(factors, start..size, left.clone())?);
            // SAFETY: the target is in other columns than the rest, and its rows are contiguous.
            unsafe { self.multiply_stacks(&target, Some(-1.0), &known, &adjoint) }?;
        }
        self.factorise_columns(a, steps, right, fault)
    }

    fn factorise_corner(&self, corner: &Array, fault: &Array) -> Result<()> {
        let ([count, size, _], form) = (extents(corner), (corner.dtype(), &[("EDGE", LEAF)][..]));
        let kernel =
            self.team_kernel::<Corner>("cholesky", form, include_str!("cholesky.cl"), LEAF)?;
        let parameters =
            Corner { corner: Strided(InOut(corner)), fault: InOut(fault), count, size };
        // SAFETY: the corner is no larger than the kernel's tile.
        unsafe { self.launch_teams(&kernel, count, &parameters) }
    }
}
