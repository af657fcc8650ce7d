//! What steps cost to run and to compile, roughly.

use super::super::batch::{Fate, Operand};
use super::super::task::Action;
use super::job::Job;
use crate::array::formula::{Formula, Node, Step};
use crate::array::tuning::Tuning;
use crate::array::{Kind, Op};

/// The cost of loading an element that is in a cache. An addition costs one.
const LOAD: usize = 2;
/// That of a call of the maths library.
const COSTLY: usize = 20;

fn cost_of(node: &Node) -> usize {
    match node.step {
        Step::Array(_) | Step::Scalar(_) => 0,
        Step::Apply(Op::Divide | Op::Reciprocal | Op::Sqrt, _)
            if node.dtype.kind() == Kind::Float =>
        {
            6
        }
        Step::Apply(op, _) if op.is_costly() => COSTLY,
        _ if node.dtype.kind() == Kind::Complex => 4,
        _ => 1,
    }
}

/// How much a formula adds to the length of a kernel, in simple operations.
#[inline]
pub(in crate::array::deferred) fn weight_of(formula: &Formula) -> usize {
    formula.nodes().iter().map(|node| cost_of(node).div_ceil(5)).sum::<usize>().max(1)
}

/// For each job, the cost of an element, with the steps behind it that nothing else needs.
pub(super) fn costs_of(jobs: &[Job]) -> Vec<usize> {
    // For each job, the only job that reads it, or else `usize::MAX`.
    let mut readers = vec![None; jobs.len()];
    for (at, job) in jobs.iter().enumerate() {
        for view in &job.views {
            if let Operand::Entry(from) = view.source {
                readers[from] =
                    Some(if readers[from].is_none_or(|it| it == at) { at } else { usize::MAX });
            }
        }
    }
    let mut costs = Vec::<usize>::new();
    for (at, job) in jobs.iter().enumerate() {
        let mut cost: usize = job.formula.nodes().iter().map(cost_of).sum();
        for view in &job.views {
            let is_private = |from: usize| {
                let (earlier, is_shared) = (
                    &jobs[from],
                    job.views.iter().filter(|it| it.source == view.source).count() > 1,
                );
                earlier.action == Action::Map
                    && earlier.fate == Fate::Temporary
                    && readers[from] == Some(at)
                    // One that is stretched or shifted will be weighed by itself.
                    && earlier.len() >= job.len() * if is_shared { 2 } else { 1 }
            };
            cost = cost.saturating_add(match view.source {
                Operand::Entry(from) if is_private(from) => costs[from],
                _ => LOAD,
            });
        }
        costs.push(cost);
    }
    costs
}

/// Whether computing `job` at `visits` positions costs less than storing it first.
pub(super) fn is_worth_recomputing(job: &Job, cost: usize, visits: usize, tuning: &Tuning) -> bool {
    let recomputing = cost.saturating_sub(LOAD).saturating_mul(visits.saturating_sub(job.len()));
    let storing = job.len().saturating_mul(tuning.fusion_storing * job.dtype.size()) / 4;
    recomputing <= storing.saturating_add(tuning.fusion_launch)
}
