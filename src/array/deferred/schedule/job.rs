//! A batch's nodes in the form that the scheduler works on, and views through them.

use std::cmp::Reverse;

use smallvec::smallvec;

use super::super::batch::{Batch, Entry, Fate, Operand};
use super::super::task::Action;
use crate::array::codegen::walk::Walk;
use crate::array::formula::{Formula, Step};
use crate::array::{DType, Kind, Layout, Op, Reduction, Shape, Strides, broadcast_shapes};

/// The longest axis whose reduction is written out as elementwise steps, such as a sum over x, y
/// and z.
const LONGEST_WRITTEN_OUT: usize = 4;
/// The fewest results for which that is worth a kernel that depends on the axis' extent.
const LEAST_WRITTEN_OUT: usize = 1 << 12;

/// Elements of a result or an input, at each position of some shape. An axis of extent one has
/// stride zero, so that equal views compare equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::array::deferred) struct View {
    pub source: Operand,
    pub dtype: DType,
    pub offset: isize,
    pub strides: Strides,
}

pub(super) struct Job {
    pub action: Action,
    pub fate: Fate,
    /// The positions at which the formula is computed. For a product, those of the result.
    pub shape: Shape,
    pub formula: Formula,
    /// Over `shape`, or for a product over `factor_shapes`.
    pub views: Vec<View>,
    pub factor_shapes: Vec<Shape>,
    /// Where its numbers are among those of the batch.
    pub numbers: Vec<usize>,
    pub dtype: DType,
    pub result: Layout,
}

/// `strides` with zero for each axis of extent one.
fn tidy(shape: &[usize], strides: &[isize]) -> Strides {
    shape.iter().zip(strides).map(|(&extent, &step)| if extent == 1 { 0 } else { step }).collect()
}

/// The strides over `shape` of a reduction's result, if the bits of `axes` are those that it
/// merges.
pub(in crate::array::deferred) fn strides_of_totals(shape: &[usize], axes: u32) -> Strides {
    let (mut strides, mut step): (Strides, _) = (smallvec![0; shape.len()], 1);
    for axis in (0..shape.len()).rev().filter(|axis| axes >> axis & 1 == 0) {
        strides[axis] = step;
        step *= shape[axis] as isize;
    }
    tidy(shape, &strides)
}

pub(super) fn jobs_of(batch: &Batch, fuses: bool) -> Vec<Job> {
    let mut next_number = 1;
    let job = |entry: &Entry| {
        let count = entry.node.numbers.len();
        next_number += count;
        let job = Job::new(entry, (next_number - count..next_number).collect());
        fuses.then(|| job.written_out()).flatten().unwrap_or(job)
    };
    batch.entries.iter().map(job).collect()
}

impl Job {
    fn new(entry: &Entry, numbers: Vec<usize>) -> Job {
        const CHECKED: &str = "shapes were checked when the node was recorded";
        let task = &entry.node.task;
        let shapes = task.views.iter().map(|(_, view)| Shape::from_slice(view.shape()));
        let (shape, factor_shapes) = match task.action {
            Action::Map => (task.layout.shape().into(), Vec::new()),
            Action::Product => (task.layout.shape().into(), shapes.collect()),
            Action::Reduce(..) => {
                let common = shapes.reduce(|a, b| broadcast_shapes(&a, &b).expect(CHECKED));
                (common.expect(CHECKED), Vec::new())
            }
        };
        let view = |(k, &source): (usize, &Operand)| {
            let (dtype, view) = &task.views[k];
            let offset =
                if let Operand::Entry(_) = source { entry.node.offsets[k] as isize } else { 0 };
            let strides = match task.action {
                Action::Product => view.strides().into(),
                _ => tidy(&shape, &view.broadcast_strides(&shape).expect(CHECKED)),
            };
            View { source, dtype: *dtype, offset, strides }
        };
        Job {
            action: task.action,
            fate: entry.fate,
            views: entry.operands.iter().enumerate().map(view).collect(),
            shape,
            factor_shapes,
            formula: task.formula.clone(),
            numbers,
            dtype: task.dtype,
            result: task.layout.clone(),
        }
    }

    pub fn len(&self) -> usize {
        self.result.len()
    }

    /// The view of its own result, which is entry `at`, over its own shape. That of a reduction has
    /// the same element all along the reduced axes.
    pub fn own_view(&self, at: usize) -> View {
        let strides = match self.action {
            Action::Reduce(_, axes) => strides_of_totals(&self.shape, axes),
            _ => tidy(&self.shape, self.result.strides()),
        };
        View { source: Operand::Entry(at), dtype: self.dtype, offset: 0, strides }
    }

    /// The reduction, if this is a total over the last axis that a kernel of rows can take.
    pub fn as_row_total(&self) -> Option<Reduction> {
        let Action::Reduce(reduction, axes) = self.action else { return None };
        let is_along_rows = |view: &View| view.strides.last().is_some_and(|step| step.abs() <= 1);
        let is_last_axis = !self.shape.is_empty() && axes == 1 << (self.shape.len() - 1);
        let suits = self.merges_plainly(reduction) || reduction == Reduction::SquaredDeviations;
        (is_last_axis && suits && self.views.iter().all(is_along_rows)).then_some(reduction)
    }

    /// How many totals a kernel of rows takes for it.
    pub fn totals(&self) -> usize {
        match self.action {
            Action::Reduce(Reduction::SquaredDeviations, _) => 2,
            Action::Reduce(..) => 1,
            Action::Map | Action::Product => 0,
        }
    }

    /// Whether it does no more than turn totals into means or standard deviations.
    pub fn is_averaging(&self) -> bool {
        let mut steps = self.formula.nodes().iter().map(|node| node.step);
        matches!(
            std::array::from_fn(|_| steps.next()),
            [
                Some(Step::Array(_)),
                Some(Step::Scalar(_)),
                Some(Step::Apply(Op::Divide, _)),
                None | Some(Step::Apply(Op::Sqrt, _)),
                None
            ]
        )
    }

    /// Whether merging is just an elementwise operation.
    fn merges_plainly(&self, reduction: Reduction) -> bool {
        !reduction.finds_position()
            && !matches!(reduction, Reduction::SquaredDeviations | Reduction::ScaledProd)
            && (reduction, self.dtype.kind()) != (Reduction::Prod, Kind::Complex)
    }

    /// The same result from elementwise steps, if this is a reduction of one very short axis.
    fn written_out(&self) -> Option<Job> {
        let Action::Reduce(reduction, axes) = self.action else { return None };
        let axis = axes.is_power_of_two().then(|| axes.ilog2() as usize)?;
        let extent = self.shape[axis];
        if extent > LONGEST_WRITTEN_OUT
            || self.len() < LEAST_WRITTEN_OUT
            || self.views.len() > 2
            || !self.merges_plainly(reduction)
        {
            return None;
        }
        let merge = reduction.merging_op().ok()?;
        let (mut formula, mut views, mut numbers) = (Formula::default(), Vec::new(), Vec::new());
        // A sum starts from zero, which decides its sign if all the terms are negative zeros.
        let mut total = (reduction == Reduction::Sum).then(|| {
            numbers.push(0);
            formula.push(Step::Scalar(0), self.dtype)
        });
        for index in 0..extent as isize {
            let mut moved = Vec::new();
            for node in self.formula.nodes() {
                let step = match node.step {
                    Step::Array(k) => {
                        let mut view = self.views[usize::from(k)].clone();
                        view.offset += index * std::mem::take(&mut view.strides[axis]);
                        if self.result.rank() < self.shape.len() {
                            view.strides.remove(axis);
                        }
                        views.push(view);
                        Step::Array(views.len() as u16 - 1)
                    }
                    Step::Scalar(k) => {
                        numbers.push(self.numbers[usize::from(k)]);
                        Step::Scalar(numbers.len() as u16 - 1)
                    }
                    step => step.renumbered(&moved),
                };
                moved.push(formula.push(step, node.dtype));
            }
            let term = formula.last();
            let with_term = |total| formula.push(Step::Apply(merge, [total, term, 0]), self.dtype);
            total = Some(total.map_or(term, with_term));
        }
        let (shape, result) = (self.result.shape().into(), self.result.clone());
        let factor_shapes = Vec::new();
        Some(Job {
            action: Action::Map,
            shape,
            formula,
            views,
            factor_shapes,
            numbers,
            result,
            ..*self
        })
    }

    /// The views of its operands that give `view` of its result, which is over `shape`. There are
    /// none if an axis of `view` runs across the ends of an operand's rows, as after some reshapes.
    pub fn operands_behind(&self, view: &View, shape: &[usize]) -> Option<Vec<View>> {
        if view.dtype != self.dtype {
            return None;
        }
        let mut axes: Shape = (0..self.shape.len()).collect();
        axes.sort_by_key(|&axis| Reverse(self.result.strides()[axis]));
        let behind = |operand: &View| {
            let both = [self.result.strides().into(), operand.strides.clone()];
            let walk = Walk::over(&self.shape, &both, axes.iter().copied());
            let (mut offset, mut strides): (_, Strides) =
                (operand.offset, smallvec![0; shape.len()]);
            // A position in the result has one digit for each loop. No digit may carry.
            for (at, &extent) in walk.shape.iter().enumerate() {
                let (unit, step) = (walk.strides[0][at].max(1), walk.strides[1][at]);
                let digit = |distance: isize| distance / unit % extent as isize;
                let (mut low, mut high) = (digit(view.offset), digit(view.offset));
                offset += low * step;
                for (axis, &distance) in view.strides.iter().enumerate() {
                    let reach = digit(distance) * (shape[axis] as isize - 1);
                    *(if reach < 0 { &mut low } else { &mut high }) += reach;
                    strides[axis] += digit(distance) * step;
                }
                if low < 0 || high >= extent as isize {
                    return None;
                }
            }
            Some(View { offset, strides, ..*operand })
        };
        self.views.iter().map(behind).collect()
    }
}
