//! Launching again what a loop has just launched, without planning it again.
//!
//! Planning a launch takes about a third as long as the launch. It depends on the operands' types,
//! layouts, alignments and numbers, and on no address, so a context keeps its latest plans under
//! those.

use std::cell::RefCell;
use std::hash::Hash;
use std::sync::Arc;

use smallvec::SmallVec;

use super::args::Args;
use crate::array::{Array, DType, Executor, Layout, Result};
use crate::driver::refuse_if_forked;
use crate::kernel_cache::{CachedKernel, Key};
use crate::memory::WIDEST_LOAD;
use crate::{Arg, NDRange};

/// A launch that names its memory by an `M`.
struct Launch<M> {
    kernel: Arc<CachedKernel>,
    range: NDRange,
    arguments: Vec<RecordedArg<M>>,
}

enum RecordedArg<M> {
    Output(M),
    Input(M),
    Value(SmallVec<[u8; 16]>),
}

/// A launch that fills a new array. It names memory by the position of an input.
struct Recording {
    launch: Launch<usize>,
    layout: Layout,
    dtype: DType,
}

/// The commands that an executor has enqueued.
#[derive(Default)]
pub(crate) struct Witness {
    commands: usize,
    /// It names memory by its id.
    last_launch: Option<Launch<u64>>,
}

impl Witness {
    pub fn note_command(&mut self) {
        self.commands += 1;
    }

    pub fn note_launch(&mut self, kernel: &Arc<CachedKernel>, range: &NDRange, args: &Args) {
        let arguments = args.iter().map(|arg| match arg {
            Arg::Write(memory) => Some(RecordedArg::Output(memory.id())),
            Arg::Read(memory) => Some(RecordedArg::Input(memory.id())),
            Arg::Value(bytes) | Arg::Number { bytes, .. } => {
                Some(RecordedArg::Value(SmallVec::from_slice(bytes)))
            }
            _ => None,
        });
        let launch = |arguments| Launch { kernel: kernel.clone(), range: range.clone(), arguments };
        self.last_launch = arguments.collect::<Option<_>>().map(launch);
    }

    /// There is one if the only command was a launch that made `out` from `inputs`.
    fn into_recording(self, out: &Array, inputs: &[&Array]) -> Option<Recording> {
        let Launch { kernel, range, arguments } =
            self.last_launch.filter(|_| self.commands == 1)?;
        let position = |id| inputs.iter().position(|input| input.memory().id() == id);
        let arguments = arguments.into_iter().map(|argument| match argument {
            RecordedArg::Output(id) => (id == out.memory().id()).then_some(RecordedArg::Output(0)),
            RecordedArg::Input(id) => position(id).map(RecordedArg::Input),
            RecordedArg::Value(bytes) => Some(RecordedArg::Value(bytes)),
        });
        let launch = Launch { kernel, range, arguments: arguments.collect::<Option<_>>()? };
        let (layout, dtype) = (out.layout().clone(), out.dtype());
        is_usual(out, inputs).then_some(Recording { launch, layout, dtype })
    }
}

impl Executor<'_> {
    /// Does `work`, which makes a new array from `inputs`. If that took one launch the last time,
    /// it only repeats the launch. `key` has all else that the plan depends on.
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
        if let Some(recording) = kept.recall::<Recording>(key) {
            // SAFETY: the array is returned only if the command that fills it is enqueued.
            let out = unsafe { self.allocate_uninit(recording.layout.clone(), recording.dtype) }?;
            if is_usual(&out, inputs) {
                // SAFETY: the key has the types and layouts that it was recorded with.
                return unsafe { self.replay(&recording.launch, &out, inputs) }.map(|()| out);
            }
        }
        let (witness, _caller) = (RefCell::default(), crate::census::PinnedCaller::new());
        let out = work(&self.witnessed(&witness))?;
        if let Some(recording) = witness.into_inner().into_recording(&out, inputs) {
            kept.remember(key, recording);
        }
        Ok(out)
    }

    /// # Safety
    /// `out` and `inputs` have the types and layouts of the recorded launch.
    unsafe fn replay(&self, launch: &Launch<usize>, out: &Array, inputs: &[&Array]) -> Result<()> {
        let mut args = SmallVec::<[Arg; 16]>::new();
        args.extend(launch.arguments.iter().map(|argument| match argument {
            RecordedArg::Output(_) => Arg::Write(out.memory()),
            RecordedArg::Input(index) => Arg::Read(inputs[*index].memory()),
            RecordedArg::Value(bytes) => Arg::Value(bytes),
        }));
        let spans = || inputs.iter().map(|it| it.span_read()).chain([out.span_written()]).collect();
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

/// Whether the output is aligned and in no input's block, as it is unless an allocator hands out
/// parts of one.
#[inline]
fn is_usual(out: &Array, inputs: &[&Array]) -> bool {
    out.memory().alignment() == WIDEST_LOAD
        && inputs.iter().all(|input| !input.memory().shares_block_with(out.memory()))
}
