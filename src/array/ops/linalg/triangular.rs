//! Solving triangular systems by substitution.

use super::stacks::{Part, block, extents, square_side};
use super::team::Strided;
use super::{LEAF, middle};
use crate::array::codegen::launcher::Launcher;
use crate::array::codegen::params::{In, InOut, parameters};
use crate::array::{Array, Executor, Kind, Order, Result};
use crate::census::PinnedCaller;

/// What a work-item that has a row keeps of the right-hand sides.
const SIDES_BYTES: usize = 32;

/// The rows that such a team solves for between two barriers.
const AHEAD: usize = 8;

/// The half of a square matrix, with its diagonal, that an operation reads or makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// On and below the diagonal.
    Lower,
    /// On and above it.
    Upper,
}

/// What a triangular matrix has on its diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diagonal {
    /// The elements that are there.
    Stored,
    /// Ones, whatever is there.
    Unit,
}

/// What each unknown is divided by.
#[derive(Clone, Copy)]
pub(super) enum Divisors<'a> {
    Ones,
    /// The diagonal. A zero there sets this fault.
    Diagonal(&'a Array),
    /// The reciprocals of these, of which each matrix has a row. They may be zero.
    ReciprocalsOf(&'a Array),
}

parameters! {
    struct Substitute<'a> {
        sides: Strided<InOut<'a>> = "value_t",
        fault: Option<InOut<'a>> = "uint",
        lower: Strided<In<'a>> = "value_t",
        multipliers: Strided<Option<In<'a>>> = "value_t",
        count: usize,
        size: usize,
        columns: usize,
        /// The work-groups for each matrix.
        groups: usize,
    }
}

impl Executor<'_> {
    /// The `x` for which `a @ x = b`, where `a` is taken to have zeros outside `triangle`. The
    /// operands are as for [`solve`](Self::solve).
    ///
    /// # Errors
    /// [`LinAlg`](crate::array::Error::LinAlg) if a diagonal has a zero.
    #[track_caller]
    pub fn solve_triangular(
        &self,
        a: &Array,
        b: &Array,
        triangle: Triangle,
        diagonal: Diagonal,
    ) -> Result<Array> {
        let _caller = PinnedCaller::new();
        square_side(a.shape())?;
        let system = self.system(a, b)?;
        let solutions = self.on_one_state(a, |a| {
            let (a, _) = self.stack_as(a, system.sides.dtype())?;
            let solutions = self.copy_part(&system.sides, Part::All, Order::C)?;
            let solve = |divisors: Divisors| {
                self.substitute(&a, triangle, divisors, &solutions).map(|()| solutions.clone())
            };
            match diagonal {
                Diagonal::Unit => solve(Divisors::Ones),
                Diagonal::Stored => self.unless_singular(|fault| solve(Divisors::Diagonal(fault))),
            }
        })?;
        self.shaped_like_sides(&system, &solutions)
    }

    /// Replaces `sides` by the solutions. Their rows or columns are contiguous, and they have no
    /// element of `a`.
    pub(super) fn substitute(
        &self,
        a: &Array,
        triangle: Triangle,
        divisors: Divisors,
        sides: &Array,
    ) -> Result<()> {
        let [count, size, _] = extents(sides);
        assert!(extents(a) == [count, size, size] && a.dtype() == sides.dtype());
        if sides.is_empty() {
            return Ok(());
        } else if let Some(kernel) = self.substitution_kernel(sides)? {
            return self.substitute_at_once(kernel, a, triangle, divisors, sides);
        }
        let halves = [0..middle(&(0..size)), middle(&(0..size))..size];
        let [first, second] = if triangle == Triangle::Lower { [0, 1] } else { [1, 0] };
        let [first, second] = [first, second].map(|half| halves[half].clone());
        let solve = |rows: &std::ops::Range<usize>| -> Result<Array> {
            let narrowed;
            let divisors = match divisors {
                Divisors::ReciprocalsOf(all) => {
                    narrowed = all.narrow(1, rows.clone())?;
                    Divisors::ReciprocalsOf(&narrowed)
                }
                other => other,
            };
            let own = sides.narrow(1, rows.clone())?;
            self.substitute(&block(a, rows.clone(), rows.clone())?, triangle, divisors, &own)?;
            Ok(own)
        };
        let (known, rest) = (solve(&first)?, sides.narrow(1, second.clone())?);
        let coupling = block(a, second.clone(), first)?;
        // SAFETY: the two halves of `sides` are apart, and the block is between those rows.
        unsafe { self.multiply_stacks(&rest, Some(-1.0), &coupling, &known) }?;
        solve(&second).map(drop)
    }

    /// The kernel that can solve for all rows of `sides`, and the columns that a work-group takes.
    fn substitution_kernel(&self, sides: &Array) -> Result<Option<(Launcher, usize)>> {
        let ([_, size, columns], dtype, tuning) = (extents(sides), sides.dtype(), self.tuning());
        let team = self.team_with_an_item_for_each(size);
        let is_flat = size <= LEAF && columns >= tuning.linalg_least_flat_sides * size;
        if !self.is_cpu() && !is_flat && size <= team {
            let run = (SIDES_BYTES / dtype.size()).max(4);
            let (form, text) = (
                (dtype, &[("RUN", run), ("AHEAD", AHEAD)][..]),
                include_str!("substitute_rows.cl"),
            );
            let launcher =
                self.linalg_launcher::<Substitute>("substitute_rows", form, text, Some(team))?;
            if size.max(AHEAD).max(run) <= launcher.width {
                return Ok(Some((launcher, run)));
            }
        }
        if size > LEAF {
            return Ok(None);
        }
        let launcher = self.linalg_launcher::<Substitute>(
            "substitute",
            (dtype, &[("LEAF", LEAF)]),
            include_str!("substitute.cl"),
            (!self.is_cpu()).then_some(tuning.linalg_small_team),
        )?;
        let lanes = if dtype.kind() == Kind::Complex { 8 } else { 16 };
        let at_once = if self.is_cpu() { lanes } else { launcher.width };
        Ok(Some((launcher, at_once * tuning.linalg_substitution_rounds)))
    }

    fn substitute_at_once(
        &self,
        (launcher, run): (Launcher, usize),
        a: &Array,
        triangle: Triangle,
        divisors: Divisors,
        sides: &Array,
    ) -> Result<()> {
        // Backwards, an upper triangle is a lower one.
        let forwards = |array: &Array, axes: &[isize]| match triangle {
            Triangle::Lower => Ok(array.clone()),
            Triangle::Upper => array.flip_axes(Some(axes)),
        };
        let (lower, sides) = (forwards(a, &[1, 2])?, forwards(sides, &[1])?);
        let (fault, multipliers) = match divisors {
            Divisors::Ones => (None, None),
            Divisors::Diagonal(fault) => (Some(fault), None),
            Divisors::ReciprocalsOf(multipliers) => (None, Some(forwards(multipliers, &[1])?)),
        };
        let [count, size, columns] = extents(&sides);
        let groups = columns.div_ceil(run);
        let parameters = Substitute {
            sides: Strided(InOut(&sides)),
            fault: fault.map(InOut),
            lower: Strided(In(&lower)),
            multipliers: Strided(multipliers.as_ref().map(In)),
            count,
            size,
            columns,
            groups,
        };
        // SAFETY: the stacks fit together, and are no larger than the kernel's tile.
        unsafe { self.launch_groups(&launcher, count * groups, &parameters) }
    }
}
