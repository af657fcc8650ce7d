//! Launching again what a loop has just launched, without planning it again.
//!
//! Planning a launch takes a third as long as the launch, or more. It depends on the operands' types,
//! layouts, alignments and numbers, and on no address, so a context keeps its latest plans under
//! those. `recording.rs` writes them down.

use std::cell::RefCell;
use std::hash::Hash;

use smallvec::SmallVec;

use super::recording::{Argument, Launch, Origin, Recording, Slot, Witness};
use crate::Arg;
use crate::array::{Array, Executor, Result};
use crate::driver::refuse_if_forked;
use crate::kernel_cache::Key;
use crate::memory::WIDEST_LOAD;

/// The arrays that a recording names besides the inputs, each while it is needed.
type Own = SmallVec<[Option<Array>; 1]>;

impl Executor<'_> {
    /// Does `work`, which makes a new array from `inputs`. If that took nothing but a few launches the
    /// last time, it only repeats those. `key` has all else that the plan depends on.
    #[track_caller]
    #[inline]
    pub(crate) fn replaying(
        &self,
        key: &mut Key,
        inputs: &[&Array],
        work: impl FnOnce(&Executor) -> Result<Array>,
    ) -> Result<Array> {
        refuse_if_forked()?;
        (self.is_cpu(), self.queue().device().id()).hash(key);
        inputs.iter().for_each(|input| describe(input, inputs, key));
        let kept = self.queue().context().kernels();
        if let Some(recording) = kept.recall::<Recording>(key)
            // SAFETY: the key has the types and layouts that it was recorded with.
            && let Some(out) = unsafe { self.replay(&recording, inputs) }?
        {
            return Ok(out);
        }
        let _caller = crate::census::PinnedCaller::new();
        // Any outer work that is being recorded sees none of this, and so is not repeated either.
        self.tell_witness(Witness::note_other_work);
        let witness = RefCell::new(Witness::new(inputs));
        let out = work(&self.witnessed(&witness))?;
        if let Some(recording) = witness.into_inner().into_recording(&out) {
            kept.remember(key, recording);
        }
        Ok(out)
    }

    /// It gives up if a table has gone, or if new memory is not like the recorded one. By then it has
    /// written nothing but arrays of its own.
    ///
    /// # Safety
    /// `inputs` have the types and layouts of the recorded ones.
    #[track_caller]
    #[inline]
    unsafe fn replay(&self, recording: &Recording, inputs: &[&Array]) -> Result<Option<Array>> {
        let mut own = Own::new();
        for launch in &recording.launches {
            for origin in &launch.needs {
                let array = match origin {
                    Origin::Table(key, dtype) => self.table_under(key, *dtype)?,
                    Origin::New(layout, dtype) => {
                        // SAFETY: the launches fill it as they did then, and an error drops it.
                        let new = unsafe { self.allocate_uninit(layout.clone(), *dtype) }?;
                        Some(new).filter(|new| is_usual(new, inputs))
                    }
                };
                let Some(array) = array else { return Ok(None) };
                own.push(Some(array));
            }
            // SAFETY: all arrays are like the recorded ones.
            unsafe { self.launch_again(launch, inputs, &own) }?;
            launch.done_with.iter().for_each(|&at| own[at] = None);
        }
        Ok(own[recording.result].take())
    }

    /// # Safety
    /// The arrays have the types and layouts of the recorded ones.
    #[inline]
    unsafe fn launch_again(&self, launch: &Launch, inputs: &[&Array], own: &Own) -> Result<()> {
        let memory = |slot: Slot| match slot {
            Slot::Input(at) => inputs[at].memory(),
            Slot::Own(at) => own[at].as_ref().expect("it stays until its last launch").memory(),
        };
        let mut args = SmallVec::<[Arg; 16]>::new();
        args.extend(launch.arguments.iter().map(|argument| match argument {
            Argument::Read(slot) => Arg::Read(memory(*slot)),
            Argument::Written(at) => Arg::Write(memory(Slot::Own(*at))),
            Argument::Value(bytes) => Arg::Value(bytes),
        }));
        let spans = || launch.places.iter().map(|(slot, it)| it.span_in(memory(*slot))).collect();
        // SAFETY: the kernel visits the same positions as then, which are elements of these arrays.
        self.submit(|command| unsafe {
            launch.kernel.bare.launch(command.over(&spans), &launch.range, &args)
        })
    }
}

/// Adds all that a plan takes from an input, and which of `inputs` is the first with its memory.
#[inline]
fn describe(input: &Array, inputs: &[&Array], key: &mut Key) {
    let (layout, memory) = (input.layout(), input.memory());
    let first = inputs.iter().position(|other| other.memory() == memory).unwrap_or(0);
    (memory.alignment() as u8, input.dtype(), first, layout.offset(), layout.rank()).hash(key);
    layout.shape().iter().zip(layout.strides()).for_each(|axis| axis.hash(key));
}

/// Whether a `new` array is aligned and in no input's block, as it is unless an allocator hands out
/// parts of one.
#[inline]
fn is_usual(new: &Array, inputs: &[&Array]) -> bool {
    new.memory().alignment() == WIDEST_LOAD
        && inputs.iter().all(|input| !input.memory().shares_block_with(new.memory()))
}
