//! What follows from the LU factorisation: solutions, inverses and determinants.

use super::eliminate::ROUNDS_PRODUCTS;
use super::stacks::{extents, square_side};
use super::team::Strided;
use super::triangular::Divisors;
use super::{LEAF, Triangle};
use crate::array::codegen::launcher::{Launcher, WARP};
use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::error::show;
use crate::array::{Array, DType, Error, Executor, Op, ReduceOptions, Reduction, Result};
use crate::census::PinnedCaller;

/// The most rows of a system that one work-item solves in its registers.
const TINY: usize = 8;

/// The most right-hand sides that a crew takes, after factorising a small matrix for itself.
const SMALL_RUN: usize = 128;

/// The longest row for which a crew's factors and solutions fit in local memory.
const SMALL_ROW_BYTES: usize = 384;

/// The most local memory through which a work-group's tiny inverses may pass.
const STAGED_BYTES: usize = 24 << 10;

/// The factors of square matrices, from [`Executor::lu_factor`], in the form that SciPy and LAPACK use.
#[derive(Clone, Debug)]
pub struct Lu {
    /// `U` on and above the diagonal, and `L` below it. The diagonal of `L` has ones.
    pub factors: Array,
    /// `L @ U` is the matrix after each row `k`, in turn, was swapped with row `pivots[k]`.
    pub pivots: Array,
}

parameters! {
    struct Determinant<'a> {
        determinants: Out<'a> = "value_t",
        signs: Out<'a> = "value_t",
        logarithms: Out<'a> = "real_t",
        factors: Strided<In<'a>> = "value_t",
        pivots: Strided<In<'a>> = "int",
        count: usize,
        size: usize,
    }
}

parameters! {
    struct SolveAtOnce<'a> {
        fault: InOut<'a> = "uint",
        solutions: Strided<Out<'a>> = "value_t",
        stack: Strided<In<'a>> = "value_t",
        /// Without them, the solutions are the inverses.
        sides: Strided<Option<In<'a>>> = "value_t",
        count: usize,
        size: usize,
        columns: usize,
    }
}

impl Executor<'_> {
    /// The `x` for which `a @ x = b`. `b` is one vector, or else matrices whose leading axes
    /// broadcast with those of `a`. This waits for the device.
    ///
    /// ```
    /// # let workspace = clkeep::array::Workspace::preferred()?;
    /// # let on = workspace.executor();
    /// let a = on.from_slice(&[0.0f32, 2.0, 4.0, 1.0])?.reshape(&[2, 2])?;
    /// let x = on.solve(&a, &on.from_slice(&[6.0f32, 11.0])?)?;
    /// assert_eq!(on.to_vec::<f32>(&x)?, [2.0, 3.0]);
    /// # Ok::<(), clkeep::array::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::LinAlg`] if a matrix is not square, or is singular: if a pivot is exactly zero.
    #[track_caller]
    pub fn solve(&self, a: &Array, b: &Array) -> Result<Array> {
        let _caller = PinnedCaller::new();
        square_side(a.shape())?;
        let system = self.system(a, b)?;
        let (a, _) = self.stack_as(a, system.sides.dtype())?;
        let solutions =
            self.unless_singular(|fault| self.solve_stack(&a, Some(&system.sides), fault))?;
        self.shaped_like_sides(&system, &solutions)
    }

    /// The inverses of square matrices. It waits and fails as [`solve`](Self::solve) does.
    #[track_caller]
    pub fn inv(&self, a: &Array) -> Result<Array> {
        let _caller = PinnedCaller::new();
        self.unless_singular(|fault| self.invert(a, fault))
    }

    /// Like [`inv`](Self::inv), but a singular matrix gives elements that are not finite.
    pub(super) fn inverses_or_not_finite(&self, a: &Array) -> Result<Array> {
        self.invert(a, &self.new_fault()?)
    }

    fn invert(&self, a: &Array, fault: &Array) -> Result<Array> {
        square_side(a.shape())?;
        let (a, batch) = self.stack_of(a)?;
        batch.restore(&self.solve_stack(&a, None, fault)?)
    }

    /// Runs `solve` with a new fault, and waits to refuse its result if that is set.
    pub(super) fn unless_singular(
        &self,
        solve: impl FnOnce(&Array) -> Result<Array>,
    ) -> Result<Array> {
        let fault = self.new_fault()?;
        let solutions = solve(&fault)?;
        self.refuse_if(&fault, "a matrix is singular", &[&solutions]).map(|()| solutions)
    }

    /// Factorises square matrices, for [`lu_solve`](Self::lu_solve). A singular one is no error here.
    #[track_caller]
    pub fn lu_factor(&self, a: &Array) -> Result<Lu> {
        let _caller = PinnedCaller::new();
        square_side(a.shape())?;
        let (a, batch) = self.stack_of(a)?;
        let Lu { factors, pivots } = self.eliminate(&a)?;
        let factors = self.contiguous(&factors)?;
        Ok(Lu { factors: batch.restore(&factors)?, pivots: batch.restore(&pivots)? })
    }

    /// As [`solve`](Self::solve), for matrices that have been factorised.
    #[track_caller]
    pub fn lu_solve(&self, Lu { factors, pivots }: &Lu, b: &Array) -> Result<Array> {
        let _caller = PinnedCaller::new();
        let (size, system) = (square_side(factors.shape())?, self.system(factors, b)?);
        if !pivots.dtype().is_integer() || pivots.shape() != &factors.shape()[..factors.rank() - 1]
        {
            let (own, factors) = (show(pivots.shape()), show(factors.shape()));
            return Err(Error::Value(format!(
                "{} of shape {own} cannot be the pivots of factors of shape {factors}",
                pivots.dtype()
            )));
        }
        let is_outside = pivots.expr().cast(DType::UInt64).binary(Op::GreaterEqual, size as u64);
        let any = self.reduce(Reduction::Any, is_outside, ReduceOptions::default())?;
        let verdict =
            self.check(&any, Error::Index(format!("a pivot is none of the {size} rows")))?;

        let pivots = self.contiguous_as(pivots, DType::Int32)?;
        let pivots = pivots.reshape(&system.sides.shape()[..2])?;
        let solutions = self.on_one_state(factors, |factors| {
            let (factors, _) = self.stack_as(factors, system.sides.dtype())?;
            let lu = Lu { factors, pivots: pivots.clone() };
            self.unless_singular(|fault| self.solve_factorised(&lu, Some(&system.sides), fault))
        })?;
        verdict.iter().try_for_each(|verdict| solutions.memory().add_event(verdict))?;
        self.shaped_like_sides(&system, &solutions)
    }

    /// The determinants of square matrices. One overflows only if its own value does.
    #[track_caller]
    pub fn det(&self, a: &Array) -> Result<Array> {
        self.determinants(a).map(|[determinants, ..]| determinants)
    }

    /// The signs of the determinants, and the natural logarithms of their sizes. A complex sign has
    /// size one. A singular matrix has the sign zero, and minus infinity.
    #[track_caller]
    pub fn slogdet(&self, a: &Array) -> Result<(Array, Array)> {
        self.determinants(a).map(|[_, signs, logarithms]| (signs, logarithms))
    }

    #[track_caller]
    fn determinants(&self, a: &Array) -> Result<[Array; 3]> {
        let _caller = PinnedCaller::new();
        let (size, (a, batch)) = (square_side(a.shape())?, self.stack_of(a)?);
        let (lu, count, dtype) = (self.eliminate(&a)?, a.shape()[0], a.dtype());
        let new = |dtype| self.output(&batch.0, dtype);
        let results = [new(dtype)?, new(dtype)?, new(dtype.real())?];
        let text = include_str!("determinant.cl");
        let launcher = self.solo_launcher::<Determinant>("determinant", dtype, &[], text)?;
        // An empty array has no memory to pass, and the kernel reads nothing of its stand-in.
        let stand_in = if size == 0 { Some(self.new_fault()?) } else { None };
        let parameters = Determinant {
            determinants: Out(&results[0]),
            signs: Out(&results[1]),
            logarithms: Out(&results[2]),
            factors: Strided(In(stand_in.as_ref().unwrap_or(&lu.factors))),
            pivots: Strided(In(stand_in.as_ref().unwrap_or(&lu.pivots))),
            count,
            size,
        };
        // SAFETY: each result has an element for each matrix, and each matrix has `size` pivots.
        unsafe { self.launch_items(&launcher, count, &parameters) }?;
        Ok(results)
    }

    /// Without `sides`, the solutions are the inverses.
    fn solve_stack(&self, stack: &Array, sides: Option<&Array>, fault: &Array) -> Result<Array> {
        let shape @ [count, size, columns] = extents(sides.unwrap_or(stack));
        if shape.contains(&0) {
            return self.output(&shape, stack.dtype());
        }
        let Some((launcher, items)) = self.solver_at_once(shape, stack.dtype(), sides.is_none())?
        else {
            return self.solve_factorised(&self.eliminate(stack)?, sides, fault);
        };
        let solutions = self.output(&shape, stack.dtype())?;
        let parameters = SolveAtOnce {
            fault: InOut(fault),
            solutions: Strided(Out(&solutions)),
            stack: Strided(In(stack)),
            sides: Strided(sides.map(In)),
            count,
            size,
            columns,
        };
        // SAFETY: the stacks have as many matrices as one another, each of `size` rows.
        unsafe { self.launch_items(&launcher, count * items, &parameters) }?;
        Ok(solutions)
    }

    /// The kernel that finds solutions of this shape in one launch, and the work-items for each
    /// matrix. Several share the columns of a wide system, and each factorises it anew.
    fn solver_at_once(
        &self,
        [count, size, columns]: [usize; 3],
        dtype: DType,
        inverts: bool,
    ) -> Result<Option<(Launcher, usize)>> {
        if size > WARP.min(SMALL_ROW_BYTES / dtype.size()) {
            return Ok(None);
        } else if size > TINY {
            let text = concat!(
                include_str!("small.cl"),
                include_str!("pivoting.cl"),
                include_str!("solve_small.cl")
            );
            let defines = &[("ROWS", 1), ("RUN", SMALL_RUN), ROUNDS_PRODUCTS];
            let found =
                self.small_launcher::<SolveAtOnce>(("solve_small", text), dtype, defines, size)?;
            return Ok(found.map(|(launcher, crew)| (launcher, crew * columns.div_ceil(SMALL_RUN))));
        }
        let (tuning, bytes) = (self.tuning(), ((size * size) | 1) * dtype.size());
        let team =
            [tuning.linalg_solo_width, WARP].into_iter().find(|it| it * bytes <= STAGED_BYTES);
        let is_many = !self.is_cpu() && count >= tuning.linalg_least_for_own_kernel;
        let launcher = self.linalg_launcher::<SolveAtOnce>(
            "solve_tiny",
            (dtype, &[("SIZE", size), ("RUN", LEAF), ROUNDS_PRODUCTS]),
            include_str!("solve_tiny.cl"),
            team.filter(|_| is_many && inverts),
        )?;
        Ok(Some((launcher, columns.div_ceil(LEAF))))
    }

    /// Without `sides`, the solutions are the inverses.
    fn solve_factorised(&self, lu: &Lu, sides: Option<&Array>, fault: &Array) -> Result<Array> {
        let sides = self.swapped(lu, sides)?;
        self.substitute(&lu.factors, Triangle::Lower, Divisors::Ones, &sides)?;
        self.substitute(&lu.factors, Triangle::Upper, Divisors::Diagonal(fault), &sides)?;
        Ok(sides)
    }
}
