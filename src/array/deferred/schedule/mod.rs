//! Deciding which nodes share a kernel, which are stored, and whose memory each result takes.
//!
//! A plan depends only on what [`Batch::describe`] says, and on the kind of device.

mod cost;
mod emit;
mod group;
mod job;
mod lifetimes;

use smallvec::SmallVec;

pub(super) use cost::weight_of;
pub(super) use job::{View, strides_of_totals};

use super::MEMORY_BUDGET;
use super::batch::{Batch, Operand};
use crate::array::formula::Formula;
use crate::array::{Executor, Reduction, Shape, Strides};

/// The kernels for a batch, in order. It holds no handle.
pub(super) struct Plan {
    pub kernels: Vec<Kernel>,
    /// For each entry.
    pub is_stored: Vec<bool>,
    /// The entries that are computed but stay pending.
    pub left_computed: Vec<usize>,
}

pub(super) struct Kernel {
    pub kind: KernelKind,
    /// The positions that it visits.
    pub shape: Shape,
    pub formula: Formula,
    /// The formula's arrays, and where its numbers are among those of the batch.
    pub views: Vec<View>,
    pub numbers: Vec<usize>,
    pub outputs: Vec<Output>,
    /// The entries that it computes, in program order.
    pub entries: Vec<usize>,
    /// The step that each output gets.
    pub results: Vec<u16>,
    /// What no later kernel reads.
    pub done_with: Vec<Operand>,
}

pub(super) enum KernelKind {
    Map,
    Reduce(Reduction, SmallVec<[isize; 4]>),
    /// The kernel `totals` gives each of its totals to the formula, in the place of the number
    /// `value`.
    Ending {
        totals: Box<Kernel>,
        value: usize,
    },
    /// The formula has totals over the last axis.
    Rows,
    /// If there is a formula, the product takes the place of its number `value`.
    Product {
        factors: Box<[(View, Shape); 2]>,
        value: Option<usize>,
    },
}

pub(super) struct Output {
    pub entry: usize,
    /// Along the kernel's axes.
    pub strides: Strides,
    /// One of the kernel's views, whose memory dies here and has the same elements in the same
    /// places.
    pub may_reuse: Option<usize>,
}

impl Plan {
    /// Unless it `fuses`, each node gets the kernel that it would have had at once, other than the
    /// division that ends a mean.
    pub fn new(batch: &Batch, on: &Executor, fuses: bool) -> Plan {
        let (plan, peak) = Plan::with_peak(batch, on, fuses);
        if !fuses || peak <= MEMORY_BUDGET as isize {
            return plan;
        }
        // A long kernel needs all its operands at once, where separate ones take turns.
        let (plain, plain_peak) = Plan::with_peak(batch, on, false);
        if peak <= plain_peak + MEMORY_BUDGET as isize { plan } else { plain }
    }

    /// A plan, and the most bytes by which it raises the memory in use.
    fn with_peak(batch: &Batch, on: &Executor, fuses: bool) -> (Plan, isize) {
        let jobs = job::jobs_of(batch, fuses);
        let grouping = group::Grouping::of(&jobs, on, fuses, batch.may_share_assignment);
        let mut kernels = grouping.kernels();
        let is_stored: Vec<bool> = grouping.places.iter().map(|place| place.is_stored).collect();
        let stays = batch.staying(|at| is_stored[at]);
        let left_computed =
            (0..jobs.len()).filter(|&at| stays[at] && grouping.places[at].is_computed).collect();
        let peak = lifetimes::settle(batch, &mut kernels, &stays, fuses);
        (Plan { kernels, is_stored, left_computed }, peak)
    }
}
