//! Merging values into the elements that a key picks, as often as it picks them.

use super::Merge;
use crate::array::codegen::params::{In, InOut, parameters};
use crate::array::{Array, DType, Direction, Executor, Expr, Key, Layout, Op, Order, Result};
use crate::census::PinnedCaller;

parameters! {
    struct InTurn<'a> {
        target: InOut<'a> = "stored_value_t",
        length: usize,
        /// Contiguous positions in the target.
        picks: In<'a> = "long",
        count: usize,
        /// One for each pick, `step` apart.
        items: In<'a> = "stored_input_t",
        step: isize,
    }
}

impl Executor<'_> {
    /// `array[key] = op(array[key], values)`, once for each time that an element is picked and in
    /// that order: NumPy's `ufunc.at`. An operation with one operand takes no values.
    ///
    /// The result does not depend on the order in which work-items run. This waits for the device.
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

        let picks = self.picked_offsets(array, key)?;
        let values = values.map(|values| values.broadcast_to(picks.shape())).transpose()?;
        if picks.is_empty() {
            return Ok(());
        }
        let picks = self.flatten(&picks)?;
        let items = match values {
            Some(values) => self.items_apart_from(array, &values, op.operand_type(1, working))?,
            None => picks.clone(),
        };
        let merge = Merge { op, total: array.dtype(), item: items.dtype(), working };
        let span = array.layout().span();
        let spanned = array.with_layout(Layout::new(&[span.len()], &[1], span.start)?)?;
        // Sorting the picks costs a CPU more than using one core does, unless each step is slow.
        match self.is_cpu() && !op.is_costly() {
            true => self.apply_in_turn(merge, &spanned, &picks, &items),
            false => self.apply_in_runs(merge, &spanned, &picks, &items),
        }
    }

    /// `values` as a vector of `dtype` that writing `target` leaves alone.
    fn items_apart_from(&self, target: &Array, values: &Array, dtype: DType) -> Result<Array> {
        match values.dtype() == dtype && !values.may_overlap(target) {
            true => self.flatten(values),
            false => self.flatten(&self.eval_in(values.expr().cast(dtype), Order::C)?),
        }
    }

    /// The contiguous vector `target` takes in each of `items` at its place among `picks`.
    fn apply_in_turn(
        &self,
        merge: Merge,
        target: &Array,
        picks: &Array,
        items: &Array,
    ) -> Result<()> {
        let launcher = self.launcher("apply_in_turn", &merge, 1, |source, _| {
            merge.declare(source)?;
            source.parameters::<InTurn>();
            source.push(include_str!("in_turn.cl"));
            Ok(())
        })?;
        let parameters = InTurn {
            target: InOut(target),
            length: target.len(),
            picks: In(&self.contiguous(picks)?),
            count: picks.len(),
            items: In(items),
            step: items.layout().strides()[0],
        };
        // SAFETY: there is an item for each pick, and the kernel holds picks inside the target.
        unsafe { self.launch_groups(&launcher, 1, &parameters) }
    }

    /// The same for many work-items. The picks of each element become a run, in their first order.
    fn apply_in_runs(
        &self,
        merge: Merge,
        target: &Array,
        picks: &Array,
        items: &Array,
    ) -> Result<()> {
        let (grouped, order) = self.sort_with_positions(picks, Direction::Ascending)?;
        let starts = self.true_positions(&self.run_starts(&grouped)?)?;
        let places = self.take_along_unchecked(&grouped, &starts)?;
        let items = self.take_along_unchecked(items, &order)?;
        let seeds = self.take(target, &places, None)?;
        self.put(target, &places, &self.merge_runs(merge, &items, 0, &starts, Some(&seeds))?)
    }
}
