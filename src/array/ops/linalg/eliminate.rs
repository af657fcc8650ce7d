//! Gaussian elimination with partial pivoting, a panel of columns at a time.

use std::ops::Range;

use super::stacks::{Part, block, extents};
use super::team::{Holder, Strided};
use super::triangular::Divisors;
use super::{LEAF, Lu, Triangle, middle};
use crate::array::codegen::params::{In, InOut, Out, parameters};
use crate::array::{Array, DType, Executor, Order, Result};

/// With fused products, few rows that are multiples of one another would cancel to exactly zero.
pub const ROUNDS_PRODUCTS: (&str, usize) = ("ROUNDS_PRODUCTS", 1);

/// The columns that a team brings up to date with a panel.
const FOLLOWING: usize = 8;

parameters! {
    struct Panel<'a> {
        /// The rows from the panel's diagonal on.
        panel: Strided<InOut<'a>> = "value_t",
        pivots: Strided<Out<'a>> = "int",
        count: usize,
        rows: usize,
        columns: usize,
        first_row: usize,
    }
}

parameters! {
    struct CopiedPanel<'a> {
        panel: Panel<'a>,
        /// Contiguous, with room for the panel's transpose.
        scratch: Out<'a> = "value_t",
    }
}

parameters! {
    struct FollowPanel<'a> {
        stack: Strided<InOut<'a>> = "value_t",
        /// The panel's own.
        pivots: Strided<In<'a>> = "int",
        size: usize,
        first_row: usize,
        width: usize,
        solved: usize,
        /// The work-groups for each matrix.
        groups: usize,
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
    struct GatherRows<'a> {
        to: Strided<Out<'a>> = "value_t",
        /// Without it, the rows are the identity's.
        from: Strided<Option<In<'a>>> = "value_t",
        pivots: Strided<In<'a>> = "int",
        count: usize,
        rows: usize,
        columns: usize,
        parts: usize,
    }
}

impl Executor<'_> {
    /// The factors of a stack of square matrices, as stacks. Teams leave them in Fortran order.
    pub(super) fn eliminate(&self, stack: &Array) -> Result<Lu> {
        let [count, size, _] = extents(stack);
        let order = if self.works_alone(size) { Order::C } else { Order::F };
        let factors = self.copy_part(stack, Part::All, order)?;
        let lu = Lu { factors, pivots: self.output(&[count, size], DType::Int32)? };
        if !stack.is_empty() {
            self.eliminate_columns(&lu, 0..size)?;
        }
        Ok(lu)
    }

    /// Factorises `columns`, which have had the updates from all earlier ones.
    fn eliminate_columns(&self, lu: &Lu, columns: Range<usize>) -> Result<()> {
        let (a, size) = (&lu.factors, lu.factors.shape()[1]);
        let (mut rest, mut held) = (columns.clone(), self.panel_in_registers(a, columns.start)?);
        let width = held.as_ref().map_or(LEAF, |held| held.columns);
        if columns.len() > LEAF && !self.suits_steps(size - columns.start, columns.len(), width) {
            let (left, right) = (columns.start..middle(&columns), middle(&columns)..columns.end);
            self.eliminate_columns(lu, left.clone())?;
            let [corner, upper] = [&left, &right].map(|it| block(a, left.clone(), it.clone()));
            self.substitute(&corner?, Triangle::Lower, Divisors::Ones, &upper?)?;
            self.update_below(a, left, right.clone())?;
            return self.eliminate_columns(lu, right);
        }
        loop {
            let panel = self.eliminate_panel(lu, rest.clone(), held)?;
            rest.start = panel.end;
            self.follow_panel(lu, panel.clone(), rest.len())?;
            if rest.is_empty() {
                return Ok(());
            }
            self.update_below(a, panel, rest.clone())?;
            held = self.panel_in_registers(a, rest.start)?;
        }
    }

    /// Subtracts the part of the finished columns `left` from the columns `right`, which follow.
    fn update_below(&self, a: &Array, left: Range<usize>, right: Range<usize>) -> Result<()> {
        let below = |columns| block(a, left.end..a.shape()[1], columns);
        let (target, upper) = (below(right.clone())?, block(a, left.clone(), right)?);
        // SAFETY: the three blocks are apart, and their rows or columns are contiguous.
        unsafe { self.multiply_stacks(&target, Some(-1.0), &below(left.clone())?, &upper) }
    }

    /// The kernel that holds a panel from `first_row` on in registers.
    fn panel_in_registers(&self, a: &Array, first_row: usize) -> Result<Option<Holder>> {
        let text = concat!(include_str!("pivoting.cl"), include_str!("lu_registers.cl"));
        let (size, kernel) = (a.shape()[1], ("lu_registers", text));
        // Beyond a leaf, matrix products fuse theirs anyway.
        let defines: &[_] = if size <= LEAF { &[ROUNDS_PRODUCTS] } else { &[] };
        let widths = 2..=size.next_power_of_two().min(LEAF);
        self.holder::<Panel>(kernel, a.dtype(), defines, [size, size - first_row], widths)
    }

    /// Factorises as many of the first of `columns` as one kernel can, and gives those.
    fn eliminate_panel(
        &self,
        lu: &Lu,
        columns: Range<usize>,
        held: Option<Holder>,
    ) -> Result<Range<usize>> {
        let ([count, size, _], first_row) = (extents(&lu.factors), columns.start);
        let width = held.as_ref().map_or(LEAF, |held| held.columns).min(columns.len());
        let (own, dtype) = (first_row..first_row + width, lu.factors.dtype());
        let panel = block(&lu.factors, first_row..size, own.clone())?;
        let pivots = lu.pivots.narrow(1, own.clone())?;
        let panel = Panel {
            panel: Strided(InOut(&panel)),
            pivots: Strided(Out(&pivots)),
            count,
            rows: size - first_row,
            columns: width,
            first_row,
        };
        if let Some(Holder { launcher, .. }) = held {
            // SAFETY: the panel's columns are contiguous, and the kernel has room for them.
            return unsafe { self.launch_groups(&launcher, count, &panel) }.map(|()| own);
        }
        let (defines, text) = (&[ROUNDS_PRODUCTS], include_str!("lu_panel.cl"));
        let kernel = self.team_kernel::<CopiedPanel>("lu_panel", (dtype, defines), text, size)?;
        let scratch = self.output(&[count, size.min(LEAF), size], dtype)?;
        let parameters = CopiedPanel { panel, scratch: Out(&scratch) };
        // SAFETY: the scratch array has room for the first panel, which is the largest.
        unsafe { self.launch_teams(&kernel, count, &parameters) }.map(|()| own)
    }

    /// Swaps the rows of all other columns as those of `panel` were, and finds the panel's rows of
    /// `U` in the next `solved` columns. Only teams are given any of those.
    fn follow_panel(&self, lu: &Lu, panel: Range<usize>, solved: usize) -> Result<()> {
        let ([count, size, _], pivots) =
            (extents(&lu.factors), lu.pivots.narrow(1, panel.clone())?);
        let (first_row, width) = (panel.start, panel.len());
        if width == size {
            return Ok(());
        } else if self.is_cpu() {
            return self.swap_rows(&lu.factors, &pivots, first_row, width);
        }
        let launcher = self.linalg_launcher::<FollowPanel>(
            "follow_panel",
            (lu.factors.dtype(), &[("LEAF", LEAF), ("RUN", FOLLOWING)]),
            include_str!("follow_panel.cl"),
            Some(self.tuning().group_width),
        )?;
        let (stack, pivots) = (Strided(InOut(&lu.factors)), Strided(In(&pivots)));
        let groups = (size - width).div_ceil(FOLLOWING);
        let parameters = FollowPanel { stack, pivots, size, first_row, width, solved, groups };
        // SAFETY: the panel is no wider than a leaf, and its kernel has chosen rows that exist.
        unsafe { self.launch_groups(&launcher, count * groups, &parameters) }
    }

    /// A copy of `sides`, or else of identities, in which each row was swapped with its pivot.
    pub(super) fn swapped(&self, lu: &Lu, sides: Option<&Array>) -> Result<Array> {
        let shape @ [count, rows, columns] = extents(sides.unwrap_or(&lu.factors));
        let copy = self.output(&shape, lu.factors.dtype())?;
        if copy.is_empty() {
            return Ok(copy);
        } else if self.is_cpu() {
            self.rearrange(&copy, sides, Part::All, false)?;
            return self.swap_rows(&copy, &lu.pivots, 0, 0).map(|()| copy);
        }
        let text = include_str!("gather_rows.cl");
        let launcher = self.solo_launcher::<GatherRows>("gather_rows", copy.dtype(), &[], text)?;
        // A work-item copies about as many elements as it follows swaps.
        let parts = columns.div_ceil(rows).max(columns.min(FOLLOWING));
        let (to, from) = (Strided(Out(&copy)), Strided(sides.map(In)));
        let pivots = Strided(In(&lu.pivots));
        let parameters = GatherRows { to, from, pivots, count, rows, columns, parts };
        // SAFETY: each matrix has its row of pivots, and the kernel keeps those among its rows.
        unsafe { self.launch_items(&launcher, count * rows * parts, &parameters) }.map(|()| copy)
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
        let (defines, text) = (&[("RUN", run)], include_str!("swap_rows.cl"));
        let launcher = self.solo_launcher::<SwapRows>("swap_rows", stack.dtype(), defines, text)?;
        let (stack, pivots) = (Strided(InOut(stack)), Strided(In(pivots)));
        let parameters =
            SwapRows { stack, pivots, count, rows, columns, first_row, swaps, skipped };
        // SAFETY: each matrix has its row of pivots, and the kernel keeps those among its rows.
        unsafe { self.launch_items(&launcher, count * columns.div_ceil(run), &parameters) }
    }
}
