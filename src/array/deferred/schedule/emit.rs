//! Joining the formulas of a group's jobs into that of its kernel.

use rustc_hash::FxHashMap;

use super::super::batch::Operand;
use super::super::task::Action;
use super::group::Grouping;
use super::job::{Job, View};
use super::{Kernel, KernelKind, Output};
use crate::array::formula::{Formula, Step};
use crate::array::{DType, Op, Reduction};

struct Emitter<'a> {
    grouping: &'a Grouping<'a>,
    group: usize,
    kernel: Kernel,
    /// The step that holds each view so far.
    steps: FxHashMap<View, u16>,
}

impl Grouping<'_> {
    /// In the order in which they run, with nothing yet said about memory.
    pub fn kernels(&self) -> Vec<Kernel> {
        let indices = (0..self.groups.len()).rev().filter(|&index| !self.groups[index].has_ending);
        indices.map(|index| self.kernel(index)).collect()
    }

    fn kernel(&self, index: usize) -> Kernel {
        let group = &self.groups[index];
        let leader = &self.jobs[group.leader];
        let kind = match (group.product.map(|at| &self.jobs[at]), leader.action) {
            (Some(product), _) => {
                let factor =
                    |k: usize| (product.views[k].clone(), product.factor_shapes[k].clone());
                KernelKind::Product { factors: Box::new([factor(0), factor(1)]), value: None }
            }
            _ if group.has_rows => KernelKind::Rows,
            (_, Action::Map) => group.ends.map_or(KernelKind::Map, |totals| KernelKind::Ending {
                totals: Box::new(self.kernel(totals)),
                value: 0,
            }),
            (_, Action::Reduce(reduction, axes)) => KernelKind::Reduce(
                reduction,
                (0..32).filter(|axis| axes >> axis & 1 == 1).collect(),
            ),
            _ => KernelKind::Map,
        };
        let (views, numbers, outputs, entries, results, done_with) = Default::default();
        let (shape, formula) = (group.shape.clone(), Formula::default());
        let kernel =
            Kernel { kind, shape, formula, views, numbers, outputs, entries, results, done_with };
        let mut emitter =
            Emitter { grouping: self, group: index, kernel, steps: Default::default() };
        for &(entry, ref own) in group.outputs.iter().rev() {
            if self.jobs[entry].action != Action::Product {
                let step = emitter.value_of(own);
                emitter.kernel.results.push(step);
            }
            let strides = own.strides.clone();
            emitter.kernel.outputs.push(Output { entry, strides, may_reuse: None });
            emitter.kernel.entries.push(entry);
        }
        emitter.kernel.entries.sort_unstable();
        emitter.kernel.entries.dedup();
        emitter.kernel
    }
}

impl Emitter<'_> {
    /// The step that has the elements of `view`.
    fn value_of(&mut self, view: &View) -> u16 {
        if let Some(&step) = self.steps.get(view) {
            return step;
        }
        let Grouping { jobs, places, groups, .. } = self.grouping;
        let ended = groups[self.group].ends.map(|index| groups[index].leader);
        let step = match view.source {
            Operand::Entry(at) if Some(at) == ended => self.total(view.dtype),
            Operand::Entry(at) if places[at].home.is_none_or(|home| home == self.group) => {
                self.kernel.entries.push(at);
                self.compute(&jobs[at], view)
            }
            _ => {
                self.kernel.views.push(view.clone());
                self.kernel
                    .formula
                    .push(Step::Array(self.kernel.views.len() as u16 - 1), view.dtype)
            }
        };
        self.steps.insert(view.clone(), step);
        step
    }

    fn compute(&mut self, job: &Job, view: &View) -> u16 {
        match (job.action, &mut self.kernel.kind) {
            (Action::Product, KernelKind::Product { value, .. }) => {
                *value = Some(self.kernel.numbers.len());
                let step = self.number(0);
                self.kernel.formula.push(step, job.dtype)
            }
            (Action::Reduce(Reduction::SquaredDeviations, _), KernelKind::Rows) => {
                self.squared_deviations(job)
            }
            (Action::Reduce(reduction, _), KernelKind::Rows) => {
                let terms = self.splice(job, &job.views);
                self.kernel.formula.push(Step::Total(reduction, terms), job.dtype)
            }
            (Action::Map, _) => {
                let operands = job.operands_behind(view, &self.kernel.shape);
                self.splice(job, &operands.expect("the job was grouped by these views"))
            }
            _ => self.splice(job, &job.views),
        }
    }

    /// The step that stands for the total in an ending.
    fn total(&mut self, dtype: DType) -> u16 {
        if let KernelKind::Ending { totals, value } = &mut self.kernel.kind {
            *value = self.kernel.numbers.len();
            self.kernel.entries.extend(&totals.entries);
        }
        let step = self.number(0);
        self.kernel.formula.push(step, dtype)
    }

    /// A kernel of rows finds a row in the cache again, so it sweeps once for the mean and once for
    /// the squares. The job's last number is the length of a row.
    fn squared_deviations(&mut self, job: &Job) -> u16 {
        let terms = self.splice(job, &job.views);
        let length = self.number(job.numbers[job.numbers.len() - 1]);
        let mut push = |step| self.kernel.formula.push(step, job.dtype);
        let (sum, length) = (push(Step::Total(Reduction::Sum, terms)), push(length));
        let mean = push(Step::Apply(Op::Divide, [sum, length, 0]));
        let deviation = push(Step::Apply(Op::Subtract, [terms, mean, 0]));
        let square = push(Step::Apply(Op::Square, [deviation, 0, 0]));
        push(Step::Total(Reduction::Sum, square))
    }

    fn number(&mut self, in_batch: usize) -> Step {
        self.kernel.numbers.push(in_batch);
        Step::Scalar(self.kernel.numbers.len() as u16 - 1)
    }

    /// Adds the steps of `job` on `operands`, and gives the last.
    fn splice(&mut self, job: &Job, operands: &[View]) -> u16 {
        let mut moved = Vec::new();
        for node in job.formula.nodes() {
            let step = match node.step {
                Step::Array(k) => {
                    moved.push(self.value_of(&operands[usize::from(k)]));
                    continue;
                }
                Step::Scalar(k) => self.number(job.numbers[usize::from(k)]),
                step => step.renumbered(&moved),
            };
            moved.push(self.kernel.formula.push(step, node.dtype));
        }
        moved[moved.len() - 1]
    }
}
