//! Merging values into the elements that a key picks, as often as it picks them.

use super::{Merge, Runs};
use crate::array::codegen::params::{In, InOut, parameters};
use crate::array::ops::index::key::PickedRows;
use crate::array::{Array, DType, Direction, Executor, Expr, Key, Kind, Layout, Op, Order, Result};
use crate::census::PinnedCaller;

parameters! {
    struct InTurn<'a> {
        target: InOut<'a> = "stored_value_t",
        length: usize,
        /// Contiguous.
        starts: In<'a> = "long",
        gap: isize,
        items: Items<'a>,
    }
}

parameters! {
    /// A matrix of `count` elements.
    pub(super) struct Items<'a> {
        items: In<'a> = "stored_input_t",
        count: usize,
        columns: usize,
        row_step: isize,
        column_step: isize,
    }
}

impl<'a> Items<'a> {
    pub fn of(matrix: &'a Array) -> Self {
        let (count, columns, steps) = (matrix.len(), matrix.shape()[1], matrix.layout().strides());
        Items { items: In(matrix), count, columns, row_step: steps[0], column_step: steps[1] }
    }
}

/// A matrix of items, and their places in a vector. Each row has one of the vector `starts`, and goes
/// on from there in steps of `gap`.
#[derive(Clone)]
pub(super) struct Placed {
    pub items: Array,
    pub starts: Array,
    pub gap: isize,
}

impl Executor<'_> {
    /// `array[key] = op(array[key], values)`, once for each time that an element is picked and in
    /// that order: NumPy's `ufunc.at`. An operation with one operand takes no values.
    ///
    /// The result does not depend on the order in which work-items run. A GPU mostly rounds a sum of
    /// floats only once. This waits for the device.
    ///
    /// ```
    /// # use clkeep::array::{DType, Op, Workspace};
    /// # let workspace = Workspace::preferred()?;
    /// # let on = workspace.executor();
    /// let (counts, bins) = (on.zeros(&[3], DType::Int32)?, on.from_slice(&[2i64, 0, 2])?);
    /// on.apply_at(Op::Add, &counts, &[(&bins).into()], Some(&on.from_slice(&[1i32])?))?;
    /// assert_eq!(on.to_vec::<i32>(&counts)?, [1, 0, 2]);
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    #[track_caller]
    pub fn apply_at(
        &self,
        op: Op,
        array: &Array,
        key: &[Key<'_>],
        values: Option<&Array>,
    ) -> Result<()> {
        let _caller = PinnedCaller::new();
        array.check_writable()?;
        let operands: Vec<Expr> = [array].into_iter().chain(values).map(Expr::from).collect();
        Expr::apply(op, &operands).check()?;
        let common = Expr::common_type(&operands[op.promoted_operands()])?;
        let working = match op.working_type(common)? {
            dtype if self.limits().has_fp64 => dtype,
            dtype => dtype.single(),
        };

        let PickedRows { shape, starts, gap } = self.picked_rows(array, key)?;
        let item = op.operand_type(1, working);
        let values = match values {
            Some(values) if values.dtype() == item => values.broadcast_to(&shape)?,
            Some(values) => self.eval(values.expr().cast(item))?.broadcast_to(&shape)?,
            None => self.zeros(&[], item)?.broadcast_to(&shape)?,
        };
        if values.is_empty() {
            return Ok(());
        }
        let items = self.reshape(&values, &[starts.len(), values.len() / starts.len()])?;
        let span = array.layout().span();
        let spanned = array.with_layout(Layout::new(&[span.len()], &[1], span.start)?)?;
        let merge = Merge { op, total: array.dtype(), item: items.dtype(), working };
        let placed = Placed { items, starts, gap };
        // Sorting the picks costs a CPU more than using one core does, unless each step is slow.
        match self.is_cpu() && !op.is_costly() {
            true => self.apply_in_turn(merge, &spanned, &placed),
            false => self.apply_side_by_side(merge, &spanned, &placed),
        }
    }

    /// For each of `length` places, the sum of those `terms` whose element of `places` names it. Both
    /// are vectors with elements.
    pub(in crate::array) fn sum_by_place(
        &self,
        places: &Array,
        terms: &Array,
        length: usize,
    ) -> Result<Array> {
        let (dtype, items) = (terms.dtype(), terms.insert_axis(1)?);
        let (sums, placed) =
            (self.zeros(&[length], dtype)?, Placed { items, starts: places.clone(), gap: 0 });
        self.apply_side_by_side(Merge::within(Op::Add, dtype)?, &sums, &placed).map(|()| sums)
    }

    /// One work-item merges the items into the contiguous vector `target`.
    fn apply_in_turn(&self, merge: Merge, target: &Array, placed: &Placed) -> Result<()> {
        let items = self.apart_from(target, &placed.items)?;
        let has_rows = items.shape()[1] > 1;
        let launcher = self.launcher("apply_in_turn", &(merge, has_rows), 1, |source, _| {
            merge.declare(source)?;
            source.define("HAS_ROWS", has_rows);
            source.parameters::<InTurn>();
            source.push(include_str!("in_turn.cl"));
            Ok(())
        })?;
        let parameters = InTurn {
            target: InOut(target),
            length: target.len(),
            starts: In(&self.contiguous(&placed.starts)?),
            gap: placed.gap,
            items: Items::of(&items),
        };
        // SAFETY: each row has a start, and the kernel holds places inside the target.
        unsafe { self.launch_groups(&launcher, 1, &parameters) }
    }

    /// The same for many work-items, and any vector.
    fn apply_side_by_side(&self, merge: Merge, target: &Array, placed: &Placed) -> Result<()> {
        if merge.is_sum() && merge.total.kind() == Kind::Complex && !self.is_cpu() {
            let [total, item, working] = [merge.total, merge.item, merge.working].map(DType::real);
            let items = self.apart_from(target, &placed.items)?;
            return target.parts()?.iter().zip(items.parts()?).try_for_each(|(target, items)| {
                let placed = Placed { items, ..placed.clone() };
                self.apply_side_by_side(Merge { total, item, working, ..merge }, target, &placed)
            });
        }
        match !self.is_cpu() && self.merge_atomically(merge, target, placed)? {
            true => Ok(()),
            false => self.apply_in_runs(merge, target, placed),
        }
    }

    /// Sorts the items of each place into a run, in their first order.
    fn apply_in_runs(&self, merge: Merge, target: &Array, placed: &Placed) -> Result<()> {
        let Placed { items, starts, gap } = placed;
        let place = if u32::try_from(target.len()).is_ok() { DType::UInt32 } else { DType::Int64 };
        let columns = self.arange(0, 1, items.shape()[1], DType::Int64)?;
        let starts = starts.insert_axis(1)?;
        let picks = (starts.expr().cast(DType::Int64) + &columns * *gap as i64).cast(place);
        let picks = self.flatten(&self.eval_in(picks, Order::C)?)?;
        let (grouped, order) = self.sort_with_positions(&picks, Direction::Ascending)?;
        let starts = self.true_positions(&self.run_starts(&grouped)?)?;
        let places = self.take_along_unchecked(&grouped, &starts)?;
        let items = self.take_along_unchecked(&self.flatten(items)?, &order)?;
        let seeds = self.take(target, &places, None)?;
        let runs = Runs { starts: &starts, longest: items.len() + 1 - starts.len() };
        self.put(target, &places, &self.merge_runs(merge, &items, 0, runs, Some(&seeds))?)
    }

    /// `items`, or a copy that writing `target` leaves alone.
    fn apart_from(&self, target: &Array, items: &Array) -> Result<Array> {
        if items.may_overlap(target) { self.copy(items) } else { Ok(items.clone()) }
    }
}
