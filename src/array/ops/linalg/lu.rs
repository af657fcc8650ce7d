//! Gaussian elimination with partial pivoting, and what follows from it.

use std::ops::Range;

use super::stacks::{Part, block, extents, square_side};
use super::team::Strided;
use super::triangular::Divisors;
use super::{LEAF, Triangle, middle};
use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::error::show;
use crate::array::{Array, DType, Error, Executor, Op, Order, ReduceOptions, Reduction, Result};
use crate::census::PinnedCaller;

/// The most rows of a system that one work-item solves in its registers.
const TINY: usize = 8;

/// With fused products, few rows that are multiples of one another would cancel to exactly zero.
const ROUNDS_PRODUCTS: (&str, usize) = ("ROUNDS_PRODUCTS", 1);

/// The factors of square matrices, from [`Executor::lu_factor`], in the form that SciPy and LAPACK use.
#[derive(Clone, Debug)]
pub struct Lu {
    /// `U` on and above the diagonal, and `L` below it. The diagonal of `L` has ones.
    pub factors: Array,
    /// `L @ U` is the matrix after each row `k`, in turn, was swapped with row `pivots[k]`.
    pub pivots: Array,
}

parameters! {
    struct Panel<'a> {
        /// The rows from the panel's diagonal on.
        panel: Strided<InOut<'a>> = "value_t",
        pivots: Strided<Out<'a>> = "int",
        /// Contiguous, with room for the panel's transpose.
        scratch: Out<'a> = "value_t",
        count: usize,
        rows: usize,
        columns: usize,
        first_row: usize,
    }
}

parameters! {
    struct SwapRows<'a> {
        stack: Strided<InOut<'a>> = "value_t",
        /// For the rows from `first_row` on.
        pivots: Strided<In<'a>> = "int",
        count: usize,
        rows: usize,
        columns: usize,
        first_row: usize,
        swaps: usize,
        /// This many columns from `first_row` on are left as they are.
        skipped: usize,
    }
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
    struct SolveTiny<'a> {
        fault: InOut<'a> = "uint",
        solutions: Strided<Out<'a>> = "value_t",
        stack: Strided<In<'a>> = "value_t",
        /// Without them, the solutions are the inverses.
        sides: Strided<Option<In<'a>>> = "value_t",
        count: usize,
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
        let (size, system) = (square_side(a.shape())?, self.system(a, b)?);
        let (a, _) = self.stack_as(a, system.sides.dtype())?;
        let solutions = self.unless_singular(|fault| {
            if size <= TINY {
                return self.solve_tiny(&a, Some(&system.sides), fault);
            }
            let sides = self.copy_part(&system.sides, Part::All, Order::C)?;
            self.solve_in_place(&self.eliminate(&a)?, sides, fault)
        })?;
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
        let (size, (a, batch)) = (square_side(a.shape())?, self.stack_of(a)?);
        if size <= TINY {
            return batch.restore(&self.solve_tiny(&a, None, fault)?);
        }
        let (lu, inverses) = (self.eliminate(&a)?, self.identities(extents(&a), a.dtype())?);
        batch.restore(&self.solve_in_place(&lu, inverses, fault)?)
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
            let sides = self.copy_part(&system.sides, Part::All, Order::C)?;
            self.unless_singular(|fault| self.solve_in_place(&lu, sides, fault))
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

    fn solve_tiny(&self, stack: &Array, sides: Option<&Array>, fault: &Array) -> Result<Array> {
        let shape @ [count, size, columns] = extents(sides.unwrap_or(stack));
        let solutions = self.output(&shape, stack.dtype())?;
        if solutions.is_empty() {
            return Ok(solutions);
        }
        let text = include_str!("solve_tiny.cl");
        let launcher = self.solo_launcher::<SolveTiny>(
            "solve_tiny",
            stack.dtype(),
            &[("SIZE", size), ("RUN", LEAF), ROUNDS_PRODUCTS],
            text,
        )?;
        // Several work-items share the columns of a wide system, and each factorises it anew.
        let parameters = SolveTiny {
            fault: InOut(fault),
            solutions: Strided(Out(&solutions)),
            stack: Strided(In(stack)),
            sides: Strided(sides.map(In)),
            count,
            columns,
        };
        // SAFETY: the stacks have as many matrices as one another, each of `size` rows.
        unsafe { self.launch_items(&launcher, count * columns.div_ceil(LEAF), &parameters) }?;
        Ok(solutions)
    }

    fn solve_in_place(&self, lu: &Lu, sides: Array, fault: &Array) -> Result<Array> {
        self.swap_rows(&sides, &lu.pivots, 0, 0)?;
        self.substitute(&lu.factors, Triangle::Lower, Divisors::Ones, &sides)?;
        self.substitute(&lu.factors, Triangle::Upper, Divisors::Diagonal(fault), &sides)?;
        Ok(sides)
    }

    /// The factors of a stack of square matrices, as stacks.
    fn eliminate(&self, stack: &Array) -> Result<Lu> {
        let [count, size, _] = extents(stack);
        let factors = self.copy_part(stack, Part::All, Order::C)?;
        let lu = Lu { factors, pivots: self.output(&[count, size], DType::Int32)? };
        if !stack.is_empty() {
            let scratch = self.output(&[count, size.min(LEAF), size], stack.dtype())?;
            self.eliminate_columns(&lu, 0..size, &scratch)?;
        }
        Ok(lu)
    }

    /// Factorises `columns`, which have had the updates from all earlier ones.
    fn eliminate_columns(&self, lu: &Lu, columns: Range<usize>, scratch: &Array) -> Result<()> {
        if columns.len() <= LEAF {
            return self.eliminate_panel(lu, columns, scratch);
        }
        let (a, size) = (&lu.factors, lu.factors.shape()[1]);
        let (left, right) = (columns.start..middle(&columns), middle(&columns)..columns.end);
        self.eliminate_columns(lu, left.clone(), scratch)?;
        let upper = block(a, left.clone(), right.clone())?;
        let corner = block(a, left.clone(), left.clone())?;
        self.substitute(&corner, Triangle::Lower, Divisors::Ones, &upper)?;
        let below = |columns| block(a, right.start..size, columns);
        // SAFETY: the three blocks are apart, and their rows are contiguous.
        unsafe { self.multiply_stacks(&below(right.clone())?, Some(-1.0), &below(left)?, &upper) }?;
        self.eliminate_columns(lu, right, scratch)
    }

    fn eliminate_panel(&self, lu: &Lu, columns: Range<usize>, scratch: &Array) -> Result<()> {
        let ([count, size, _], first_row) = (extents(&lu.factors), columns.start);
        let panel = block(&lu.factors, first_row..size, columns.clone())?;
        let pivots = lu.pivots.narrow(1, columns.clone())?;
        let text = include_str!("lu_panel.cl");
        let kernel =
            self.team_kernel::<Panel>("lu_panel", (panel.dtype(), &[ROUNDS_PRODUCTS]), text, size)?;
        let parameters = Panel {
            panel: Strided(InOut(&panel)),
            pivots: Strided(Out(&pivots)),
            scratch: Out(scratch),
            count,
            rows: size - first_row,
            columns: columns.len(),
            first_row,
        };
        // SAFETY: the scratch array has room for the first panel, which is the largest.
        unsafe { self.launch_teams(&kernel, count, &parameters) }?;
        self.swap_rows(&lu.factors, &pivots, first_row, columns.len())
    }

    /// Swaps the rows from `first_row` on with their `pivots`, but in `skipped` columns from there.
    fn swap_rows(
        &self,
        stack: &Array,
        pivots: &Array,
        first_row: usize,
        skipped: usize,
    ) -> Result<()> {
        let ([count, rows, all], swaps) = (extents(stack), pivots.shape()[1]);
        let (columns, run) = (all - skipped, self.tuning().linalg_swap_run);
        if stack.is_empty() || columns == 0 {
            return Ok(());
        }
        let (defines, text) = (&[("RUN", run)], include_str!("swap_rows.cl"));
        let launcher = self.solo_launcher::<SwapRows>("swap_rows", stack.dtype(), defines, text)?;
        let (stack, pivots) = (Strided(InOut(stack)), Strided(In(pivots)));
        let parameters =
            SwapRows { stack, pivots, count, rows, columns, first_row, swaps, skipped };
        // SAFETY: each matrix has its row of pivots, and the kernel keeps those among its rows.
        unsafe { self.launch_items(&launcher, count * columns.div_ceil(run), &parameters) }
    }
}
