//! Reducing a Hermitian matrix to a real tridiagonal one, and any square matrix to a real bidiagonal
//! one, by reflectors from both sides.
//!
//! Each step has two launches. `make_step` makes a reflector `v` from the first row that is left.
//! `sweep` then brings the other rows up to date with the two steps before, and multiplies them by
//! `v` on the same trip through memory, which gives the `w` of the update `-w v^H`. For a bidiagonal
//! matrix the steps alternate between the matrix and a copy of its adjoint, so that both kinds of
//! step run along rows.
//!
//! On a GPU, `whole_steps` does both in one launch once a row fits in local memory, and all the last
//! steps in one.

use std::ops::Range;

use super::reflectors::Reflectors;
use super::stacks::extents;
use crate::array::codegen::launcher::{Launcher, WARP};
use crate::array::codegen::params::{InOut, parameters};
use crate::array::{Array, DType, Executor, Index, Result};

/// The text of a kernel, after what all steps share.
macro_rules! with_steps {
    ($file:literal) => {
        concat!(include_str!("reflector.cl"), include_str!("step.cl"), include_str!($file))
    };
}

/// The `w` of the present step and of the two before.
const KEPT_PRODUCTS: usize = 3;

/// The elements that a work-item of `whole_steps` fetches at once.
const FETCHED: usize = 16;

parameters! {
    /// All arrays are contiguous.
    struct Steps<'a> {
        /// A row for each `v`, and then for the `w` that are kept.
        vectors: InOut<'a> = "value_t",
        taus: InOut<'a> = "value_t",
        core: InOut<'a> = "real_t",
        matrices: InOut<'a> = "value_t",
        adjoints: Option<InOut<'a>> = "value_t",
        count: usize,
        size: usize,
        steps: usize,
        /// The steps of this launch.
        first_step: usize,
        end_step: usize,
        /// The work-groups for each matrix, and the rows of each in `sweep`.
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

        let launch_of = |own: Range<usize>, groups, run| Steps {
            vectors: InOut(&vectors),
            taus: InOut(&taus),
            core: InOut(&core),
            matrices: InOut(matrices),
            adjoints: adjoints.map(InOut),
            count,
            size,
            steps,
            first_step: own.start,
            end_step: own.end,
            groups,
            run,
        };
        let rows_left = |step: usize| size - if is_hermitian { step } else { step / 2 };
        let first_with = |rows| (0..steps).find(|&step| rows_left(step) <= rows).unwrap_or(steps);
        let room = (self.limits().local_mem_size * 3 / 8).min(tuning.linalg_condensed_row_bytes);
        let longest = if self.is_cpu() { 0 } else { room / dtype.size() };
        let for_many = count.saturating_mul(tuning.linalg_condensed_by_one_of_many).min(size);
        let shortest = tuning.linalg_condensed_by_one.max(for_many).min(longest);
        let (first_whole, first_by_one) = (first_with(longest), first_with(shortest));

        if first_whole > 0 {
            let (kept, crew) = (("KEPT_PRODUCTS", KEPT_PRODUCTS), tuning.linalg_sweep_crew);
            let text = with_steps!("make_step.cl");
            let maker = self.team_kernel::<Steps>("make_step", (dtype, &[kept]), text, size)?;
            let sweeper = self.linalg_launcher::<Steps>(
                "sweep",
                (dtype, &[kept, ("LARGEST_CREW", crew)]),
                with_steps!("sweep.cl"),
                (!self.is_cpu()).then_some(tuning.group_width),
            )?;
            for step in 0..first_whole {
                let run = match self.is_cpu() {
                    true => tuning.linalg_sweep_elements.div_ceil(rows_left(step)),
                    false => sweeper.width.div_ceil(crew),
                };
                let groups = (rows_left(step) - 1).div_ceil(run);
                let parameters = launch_of(step..step + 1, groups, run);
                // SAFETY: the arrays are contiguous, and have the shapes that `step.cl` expects.
                unsafe {
                    self.launch_teams(&maker, count, &parameters)?;
                    self.launch_groups(&sweeper, count * groups, &parameters)?;
                }
            }
        }
        if first_whole < first_by_one {
            let launcher = self.whole_steps(dtype, longest, 1)?;
            for step in first_whole..first_by_one {
                let groups = (rows_left(step) - 1).div_ceil(launcher.width.div_ceil(WARP)).max(1);
                let parameters = launch_of(step..step + 1, groups, 0);
                // SAFETY: as above, and the rows that are left fit in local memory.
                unsafe { self.launch_groups(&launcher, count * groups, &parameters) }?;
            }
        }
        if first_by_one < steps {
            let launcher = self.whole_steps(dtype, shortest.next_power_of_two().min(longest), 4)?;
            // SAFETY: as above. No other team has a part in a matrix's steps.
            unsafe { self.launch_groups(&launcher, count, &launch_of(first_by_one..steps, 1, 0)) }?;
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

    /// The kernel for rows of at most `longest` elements, of which a crew takes `rows` at once.
    fn whole_steps(&self, dtype: DType, longest: usize, rows: usize) -> Result<Launcher> {
        let defines = [
            ("KEPT_PRODUCTS", KEPT_PRODUCTS),
            ("LARGEST_CREW", WARP),
            ("LONGEST", longest),
            ("ROWS", rows),
            ("ALONG_ROW", FETCHED / rows),
        ];
        let (text, team) = (with_steps!("whole_steps.cl"), self.tuning().group_width);
        self.linalg_launcher::<Steps>("whole_steps", (dtype, &defines), text, Some(team))
    }
}
