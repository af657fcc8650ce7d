//! Launching the kernels of a batch.

use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::batch::{Batch, Entry, Fate, Operand};
use super::recorder::{Fusion, Recorder};
use super::registry::Turn;
use super::rhythm;
use super::schedule::{Kernel, KernelKind, Output, Plan, View};
use crate::Memory;
use crate::array::ops::{matmul, reduce};
use crate::array::{Array, Executor, Expr, Layout, ReduceOptions, Result, Scalar};
use crate::census::Site;
use crate::kernel_cache::Key;
use crate::profile::{self, Recorded};

/// A batch on its way to the device. It lets go of each thing as soon as it can.
struct Run<'a> {
    recorder: &'a Recorder,
    on: Executor<'a>,
    /// Those that have yet to be stored.
    entries: Vec<Option<Entry>>,
    /// The results of the entries, and then the inputs, while some kernel is still to read them.
    memories: Vec<Option<Memory>>,
    offsets: Vec<(usize, usize)>,
    numbers: Vec<Scalar>,
    target: Option<Array>,
}

impl Batch {
    /// Enqueues the batch. After a failure, what has been enqueued is stored and the rest is
    /// pending.
    pub fn run(self, recorder: &Recorder, _: &Turn, fusion: Fusion) -> Result<()> {
        if self.entries.iter().all(|entry| matches!(entry.fate, Fate::Kept | Fate::Temporary)) {
            return Ok(());
        }
        let on = recorder.at_once().late();
        let fuses = match fusion {
            Fusion::Auto if self.entries.len() > 1 => {
                let (pattern, saved) = self.pattern();
                rhythm::is_worth_fusing(pattern, self.entries.len(), saved)
            }
            _ => fusion == Fusion::Always,
        };
        let plan = self.plan(&on, fuses);
        if fuses || self.entries.len() == 1 {
            rhythm::note_outcome(plan.kernels.len() < self.entries.len());
        }
        let numbers = self.numbers();
        let Batch { entries, inputs, offsets, target, .. } = self;
        let mut memories = Vec::with_capacity(entries.len() + inputs.len());
        memories.resize(entries.len(), None);
        memories.extend(inputs.into_iter().map(|input| Some(input.memory)));
        plan.left_computed
            .iter()
            .for_each(|&at| entries[at].node.was_computed.store(true, Relaxed));
        let sites: Option<Vec<_>> =
            profile::is_on().then(|| entries.iter().map(|entry| entry.node.site).collect());
        let entries = entries.into_iter().zip(&plan.is_stored);
        let entries = entries.map(|(entry, &is_stored)| is_stored.then_some(entry)).collect();
        let mut run = Run { recorder, on, entries, memories, offsets, numbers, target };
        plan.kernels.iter().try_for_each(|kernel| {
            let _lines = sites.as_ref().map(|sites| {
                Recorded::at(&kernel.entries.iter().map(|&at| sites[at]).collect::<Vec<_>>())
            });
            run.launch(kernel)
        })
    }

    /// A loop finds its plans in the context's cache.
    fn plan(&self, on: &Executor, fuses: bool) -> Arc<Plan> {
        let (cache, mut key) = (on.queue().context().kernels(), Key::default());
        (u64::MAX, fuses, on.is_cpu(), on.queue().device().id()).hash(&mut key);
        self.describe(&mut key);
        cache.recall(&key).unwrap_or_else(|| cache.remember(&key, Plan::new(self, on, fuses)))
    }
}

impl Run<'_> {
    fn slot(&self, operand: Operand) -> usize {
        match operand {
            Operand::Entry(at) => at,
            Operand::Input { input, .. } => self.entries.len() + input,
        }
    }

    fn array(&self, view: &View, shape: &[usize]) -> Result<Array> {
        let memory = self.memories[self.slot(view.source)].clone();
        let base = match view.source {
            Operand::Input { offset, .. } => self.offsets[offset].1,
            Operand::Entry(_) => 0,
        };
        let layout = Layout::new(shape, &view.strides, base.wrapping_add_signed(view.offset))?;
        Array::over(memory.expect("a plan stores a result before it reads it"), view.dtype, layout)
    }

    fn arrays_of(&self, kernel: &Kernel) -> Result<Vec<Array>> {
        let mut arrays = Vec::with_capacity(kernel.views.len());
        for view in &kernel.views {
            arrays.push(self.array(view, &kernel.shape)?);
        }
        Ok(arrays)
    }

    fn expr_of<'e>(&self, kernel: &Kernel, arrays: &'e [Array]) -> Expr<'e> {
        Expr::of_formula(&kernel.formula, arrays, kernel.numbers.iter().map(|&at| self.numbers[at]))
    }

    fn reduce_and_end(&self, totals: &Kernel, ending: &reduce::Ending) -> Result<()> {
        let KernelKind::Reduce(reduction, axes) = &totals.kind else {
            unreachable!("only a reduction has an ending")
        };
        let arrays = self.arrays_of(totals)?;
        // SAFETY: the reduction was checked when it was recorded, its arrays have the kernel's
        // shape, and the plan gave it an ending with as many positions as it has totals.
        unsafe { self.on.reduce_and_end(*reduction, &self.expr_of(totals, &arrays), axes, ending) }
    }

    fn entry(&self, output: &Output) -> &Entry {
        self.entries[output.entry].as_ref().expect("a plan stores a result once")
    }

    /// The array for `output` to fill: a dead one of `arrays`, or a new one.
    fn room_for(&self, output: &Output, kernel: &Kernel, arrays: &[Array]) -> Result<Array> {
        let node = &self.entry(output).node;
        let dead = output.may_reuse.map(|at| &arrays[at]).filter(|dead| {
            dead.layout().offset() == 0 && self.recorder.allocator().has_pooled(dead.memory())
        });
        if let Some(dead) = dead {
            Site::as_if_at(node.site, || dead.memory().renew());
            return Ok(dead.clone());
        }
        let layout = Layout::new(&kernel.shape, &output.strides, 0)?;
        // SAFETY: the array is handed on only if the command that fills it is enqueued.
        Site::as_if_at(node.site, || unsafe { self.on.allocate_uninit(layout, node.task.dtype) })
    }

    fn launch(&mut self, kernel: &Kernel) -> Result<()> {
        let results = self.enqueue(kernel)?;
        for (output, result) in kernel.outputs.iter().zip(results) {
            let Some(Entry { node, cell, .. }) = self.entries[output.entry].take() else {
                continue;
            };
            node.store(&result);
            cell.iter().for_each(|cell| cell.fill(&node, result.clone()));
            self.memories[output.entry] = Some(result);
        }
        for &operand in &kernel.done_with {
            let slot = self.slot(operand);
            self.memories[slot] = None;
        }
        Ok(())
    }

    /// Gives the memory of each output, other than the batch's target.
    fn enqueue(&self, kernel: &Kernel) -> Result<SmallVec<[Memory; 2]>> {
        let (on, first) = (&self.on, self.entry(&kernel.outputs[0]));
        let (arrays, safe_operands);
        arrays = self.arrays_of(kernel)?;
        let mut expr = self.expr_of(kernel, &arrays);
        let only_assigns = first.fate == Fate::Assigned && matches!(kernel.kind, KernelKind::Map);
        if let Some(target) = self.target.as_ref().filter(|_| only_assigns) {
            return on.assign(target, expr).map(|()| SmallVec::new());
        } else if let KernelKind::Reduce(reduction, axes) = &kernel.kind {
            let options = ReduceOptions { dtype: Some(expr.dtype()), ..ReduceOptions::along(axes) };
            let result = Site::as_if_at(first.node.site, || on.reduce(*reduction, expr, options))?;
            return Ok([result.into_parts().0].into_iter().collect());
        }

        let mut outputs = SmallVec::<[Array; 2]>::new();
        let is_assigned = |output: &Output| self.entry(output).fate == Fate::Assigned;
        let target = self.target.as_ref().filter(|_| kernel.outputs.iter().any(is_assigned));
        for output in kernel.outputs.iter().filter(|output| !is_assigned(output)) {
            outputs.push(self.room_for(output, kernel, &arrays)?);
        }
        // An assignment leads its group, and so is the last output.
        let outs: SmallVec<[&Array; 4]> = outputs.iter().chain(target).collect();
        if let Some(target) = target
            && on.has_operand_in_the_way(target, &expr)?
        {
            safe_operands = on.operands_safe_from(target, &expr)?;
            expr = expr.with_arrays(&safe_operands);
        }
        match &kernel.kind {
            KernelKind::Ending { totals, value } => self.reduce_and_end(
                totals,
                &reduce::Ending::new(&expr, *value, &kernel.results, &outs),
            ),
            // SAFETY: the plan gave all arrays the kernel's shape, and the outputs are new.
            KernelKind::Rows => unsafe { on.sweep_rows(&outs, &kernel.results, &expr) },
            KernelKind::Product { factors, value } => {
                let [a, b] = &**factors;
                let (a, b) = (self.array(&a.0, &a.1)?, self.array(&b.0, &b.1)?);
                let ending =
                    value.map_or(matmul::Ending::Store, |at| matmul::Ending::Epilogue(&expr, at));
                // SAFETY: the factors were fitted when they were recorded, and the output is new
                // and in C order.
                unsafe { on.multiply_tiles(outs[0], ending, &a, &b) }
            }
            _ if outs.len() == 1 => on.store(outs[0], &expr),
            _ => on.generate_several(&outs, &kernel.results, &expr),
        }?;
        drop((outs, expr));
        Ok(outputs.into_iter().map(|output| output.into_parts().0).collect())
    }
}
