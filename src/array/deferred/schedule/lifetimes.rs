//! When each piece of memory is read for the last time, and which result may then take it over.

use super::super::batch::{Batch, Fate, Operand};
use super::{Kernel, KernelKind, View};

/// Fills in `done_with` and, if it `reuses`, `may_reuse`. `stays` tells which entries stay pending.
/// Returns the most bytes by which the kernels raise the memory in use.
pub(super) fn settle(batch: &Batch, kernels: &mut [Kernel], stays: &[bool], reuses: bool) -> isize {
    let entries = batch.entries.len();
    let slot = |operand: Operand| match operand {
        Operand::Entry(at) => at,
        Operand::Input { input, .. } => entries + input,
    };
    // The bytes of each result and input that nothing needs after the last kernel that reads it.
    let results =
        batch.entries.iter().map(|it| (it.fate == Fate::Temporary).then(|| it.node.task.bytes));
    let inputs = batch.inputs.iter().map(|input| input.is_dead.then(|| input.memory.size()));
    let mut dying: Vec<Option<usize>> = results.chain(inputs).collect();
    for (entry, _) in batch.entries.iter().zip(stays).filter(|(_, stays)| **stays) {
        entry.operands.iter().for_each(|&operand| dying[slot(operand)] = None);
    }

    let mut is_read_later = vec![false; dying.len()];
    for kernel in kernels.iter_mut().rev() {
        let factors = match &kernel.kind {
            KernelKind::Product { factors, .. } => &factors[..],
            _ => &[],
        };
        let terms = match &kernel.kind {
            KernelKind::Ending { totals, .. } => &totals.views[..],
            _ => &[],
        };
        let read = kernel.views.iter().chain(terms).chain(factors.iter().map(|(view, _)| view));
        let made = kernel.outputs.iter().map(|output| Operand::Entry(output.entry));
        let is_last_use =
            |operand: &Operand| !std::mem::replace(&mut is_read_later[slot(*operand)], true);
        kernel.done_with = read.map(|view| view.source).chain(made).filter(is_last_use).collect();
    }

    let (mut in_use, mut peak) = (0, 0);
    for Kernel { kind, shape, views, outputs, done_with, .. } in kernels {
        let (mut taken, mut reused) = (Vec::new(), 0);
        for output in outputs.iter_mut() {
            let entry = &batch.entries[output.entry];
            if entry.fate == Fate::Assigned {
                continue;
            }
            let (task, bytes) = (&entry.node.task, entry.node.task.bytes);
            let is_free = |(at, view): &(usize, &View)| {
                let own = slot(view.source);
                let mut axes = shape.iter().zip(view.strides.iter().zip(&output.strides));
                dying[own] == Some(bytes)
                    && (view.dtype, view.offset) == (task.dtype, 0)
                    && axes.all(|(&extent, (a, b))| extent == 1 || a == b)
                    && done_with.iter().any(|&operand| slot(operand) == own)
                    && views.iter().filter(|other| slot(other.source) == own).count() == 1
                    && !taken.contains(at)
            };
            if reuses && matches!(kind, KernelKind::Map) {
                output.may_reuse = views.iter().enumerate().find(is_free).map(|(at, _)| at);
            }
            taken.extend(output.may_reuse);
            reused += output.may_reuse.map_or(0, |_| bytes as isize);
            in_use += bytes as isize;
        }
        peak = peak.max(in_use - reused);
        in_use -=
            done_with.iter().filter_map(|&operand| dying[slot(operand)]).sum::<usize>() as isize;
    }
    peak
}
