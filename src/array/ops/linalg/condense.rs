//! Reducing a Hermitian matrix to a real tridiagonal one, and any square matrix to a real bidiagonal
//! one, by reflectors from both sides.
//!
//! Each step has two launches. `make_step` makes a reflector `v` from the first row that is left.
//! `sweep` then brings the other rows up to date with the two steps before, and multiplies them by
//! `v` on the same trip through memory, which gives the `w` of the update `-w v^H`. For a bidiagonal
//! matrix the steps alternate between the matrix and a copy of its adjoint, so that both kinds of
//! step run along rows.

use super::reflectors::Reflectors;
use super::stacks::extents;
use super::team::Strided;
use crate::array::codegen::params::{In, InOut, parameters};
use crate::array::{Array, Executor, Index, Result};

/// The `w` of the present step and of the two before.
const KEPT_PRODUCTS: usize = 3;

parameters! {
    struct Step<'a> {
        /// A contiguous row for each `v`, and then for the `w` that are kept.
        vectors: Strided<InOut<'a>> = "value_t",
        taus: Strided<InOut<'a>> = "value_t",
        count: usize,
        size: usize,
        step: usize,
        /// The reflector comes from this row, and starts at this column.
        row: usize,
        start: usize,
        /// Rows of `vectors`. The updates that the matrix lacks are `-older_w older_v^H` and
        /// `-last_v last_w^H`.
        older_v: usize,
        older_w: usize,
        last_v: usize,
        last_w: usize,
        new_w: usize,
    }
}

parameters! {
    struct MakeStep<'a> {
        step: Step<'a>,
        core: Strided<InOut<'a>> = "real_t",
        matrices: Strided<In<'a>> = "value_t",
        is_hermitian: bool,
    }
}

parameters! {
    struct Sweep<'a> {
        step: Step<'a>,
        matrices: Strided<InOut<'a>> = "value_t",
        /// The work-groups for each matrix, and the rows of each.
        groups: usize,
        run: usize,
    }
}

/// `left @ core @ right^H` is the matrix.
pub struct Condensed {
    /// For each matrix, the diagonal's elements alternating with those below it, and then a zero.
    pub core: Array,
    /// They leave the first coordinate alone, and so lack it.
    pub left: Reflectors,
    /// For a Hermitian matrix there are none: `left` is on both sides.
    pub right: Option<Reflectors>,
}

impl Executor<'_> {
    /// Overwrites `matrices`, which are square, contiguous and not empty. Unless they are
    /// Hermitian, `adjoints` are the same of their adjoints.
    pub(super) fn condense(&self, matrices: &Array, adjoints: Option<&Array>) -> Result<Condensed> {
        let ([count, size, _], dtype, tuning) =
            (extents(matrices), matrices.dtype(), self.tuning());
        assert!([matrices].into_iter().chain(adjoints).all(|stack| {
            stack.is_contiguous() && (stack.shape(), stack.dtype()) == (&[count, size, size], dtype)
        }));
        let (is_hermitian, steps) = adjoints.map_or((true, size), |_| (false, 2 * size - 1));
        let vectors = self.zeros(&[count, steps + KEPT_PRODUCTS, size], dtype)?;
        let (taus, core) =
            (self.zeros(&[count, steps], dtype)?, self.zeros(&[count, 2 * size], dtype.real())?);

        let text = concat!(include_str!("reflector.cl"), include_str!("make_step.cl"));
        let maker = self.team_kernel::<MakeStep>("make_step", (dtype, &[]), text, size)?;
        let sweeper = self.linalg_launcher::<Sweep>(
            "sweep",
            (dtype, &[("LARGEST_CREW", tuning.linalg_sweep_crew)]),
            include_str!("sweep.cl"),
            (!self.is_cpu()).then_some(tuning.group_width),
        )?;

        for number in 0..steps {
            let (stack, row, start) = match adjoints {
                None => (matrices, number, number + 1),
                Some(_) if number % 2 == 0 => (matrices, number / 2, number / 2),
                Some(adjoints) => (adjoints, number / 2, number / 2 + 1),
            };
            // Before the first step, a `w` that is still zero stands for both vectors.
            let w = |back: usize| steps + (number + KEPT_PRODUCTS - back) % KEPT_PRODUCTS;
            let v = |back: usize| number.checked_sub(back).unwrap_or(w(back));
            let older = if is_hermitian { 1 } else { 2 };
            let step = || Step {
                vectors: Strided(InOut(&vectors)),
                taus: Strided(InOut(&taus)),
                count,
                size,
                step: number,
                row,
                start,
                older_v: v(older),
                older_w: w(older),
                last_v: v(1),
                last_w: w(1),
                new_w: w(0),
            };
            let (core, matrices) = (Strided(InOut(&core)), Strided(In(stack)));
            let make = MakeStep { step: step(), core, matrices, is_hermitian };
            let rows = size - row - 1;
            let run = match self.is_cpu() {
                true => tuning.linalg_sweep_elements.div_ceil(size - row),
                false => sweeper.width.div_ceil(tuning.linalg_sweep_crew),
            };
            let groups = rows.div_ceil(run);
            let sweep = Sweep { step: step(), matrices: Strided(InOut(stack)), groups, run };
            // SAFETY: rows and vectors are contiguous, and `size` long. The rows that are named
            // exist, and the core has room for two numbers of each row.
            unsafe {
                self.launch_teams(&maker, count, &make)?;
                self.launch_groups(&sweeper, count * groups, &sweep)?;
            }
        }

        let reflectors = |first: isize, every: isize, skipped: usize| -> Result<Reflectors> {
            let stop = Some(first + every * (size - skipped) as isize);
            let own = [(..).into(), Index::Slice { start: Some(first), stop, step: every }];
            let vectors = vectors.narrow(1, 0..steps)?.index(&own)?.narrow(2, skipped..size)?;
            Ok(Reflectors { vectors, taus: taus.index(&own)? })
        };
        Ok(match is_hermitian {
            true => Condensed { core, left: reflectors(0, 1, 1)?, right: None },
            false => {
                Condensed { core, left: reflectors(1, 2, 1)?, right: Some(reflectors(0, 2, 0)?) }
            }
        })
    }
}
