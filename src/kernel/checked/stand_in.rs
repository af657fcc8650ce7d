//! A buffer that lives in the user's host memory, or that other code has made, has no guards. The
//! kernel gets a guarded copy of it, which is copied back afterwards.

use super::{Given, Pointer};
use crate::command::Access;
use crate::context::Context;
use crate::error::Result;
use crate::kernel::{Arg, BareKernel};
use crate::memory::{Buffer, Guards, Memory, Probe};
use crate::queue::Queue;

struct StandIn {
    original: Memory,
    copy: Memory,
    /// The arguments that it is given for.
    places: Vec<(usize, Access)>,
    is_written: bool,
}

/// Those of one launch, which must end before the program goes on.
#[derive(Default)]
pub(super) struct StandIns(Vec<StandIn>);

impl StandIns {
    /// Makes the copies, and points `pointers` at them. No command uses their memory.
    pub(super) fn new(queue: &Queue, given: &[Given], pointers: &mut [Pointer]) -> Result<Self> {
        let (context, mut all) = (queue.context(), Vec::<StandIn>::new());
        let gates = context.gates();
        let shares_svm = given.iter().any(|it| it.memory.is_svm() && it.memory.is_lent());
        // The launch may have to wait for the host, or to pass a failure on.
        if shares_svm
            || gates.has_lent_queue()
            || gates.may_abandon_commands()
            || gates.has_losses()
        {
            return Ok(Self::default());
        }
        for at in 0..pointers.len() {
            let original = pointers[at].memory.clone();
            let aliases = || given.iter().filter(|it| it.memory.shares_block_with(&original));
            if original.guards().is_some()
                || original.is_svm()
                || Guards::for_block(context, original.size()).is_none()
                || aliases().any(|it| it.memory != original)
                || !original.block().usage.lock().guards.is_empty()
            {
                continue;
            }
            // With no room for a copy, the launch goes ahead unguarded.
            let Ok(copy) = Buffer::new(context, original.size()).map(Memory::from) else {
                continue;
            };
            copy.set_filled();
            let (shift, mut is_written) = (original.extent().start, false);
            for pointer in pointers.iter_mut().filter(|pointer| pointer.memory == original) {
                pointer.extent = pointer.extent.start - shift..pointer.extent.end - shift;
                pointer.memory = copy.clone();
                is_written |= pointer.ban.is_none();
            }
            let places = aliases().filter_map(|it| Some((it.index?, it.access))).collect();
            all.push(StandIn { original, copy, places, is_written });
        }
        copy_all(queue, all.iter().map(|it| (&it.original, &it.copy)))?;
        Ok(Self(all))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn in_place_of<'a>(&'a self, arg: Arg<'a>) -> Arg<'a> {
        let copy_of =
            |memory: &Memory| self.0.iter().find(|it| it.original == *memory).map(|it| &it.copy);
        match arg {
            Arg::Read(memory) => Arg::Read(copy_of(memory).unwrap_or(memory)),
            Arg::Write(memory) => Arg::Write(copy_of(memory).unwrap_or(memory)),
            _ => arg,
        }
    }

    /// Sets the kernel's arguments to the copies.
    pub(super) fn bind(&self, kernel: &BareKernel, context: &Context) -> Result<()> {
        self.0.iter().try_for_each(|it| it.set(kernel, context, &it.copy))
    }

    /// Sets them back, for a later launch that uses them as they are.
    pub(super) fn unbind(&self, kernel: &BareKernel, context: &Context) -> Result<()> {
        self.0.iter().try_for_each(|it| it.set(kernel, context, &it.original))
    }

    pub(super) fn copy_back(&self, queue: &Queue) -> Result<()> {
        copy_all(queue, self.0.iter().filter(|it| it.is_written).map(|it| (&it.copy, &it.original)))
    }
}

impl StandIn {
    fn set(&self, kernel: &BareKernel, context: &Context, memory: &Memory) -> Result<()> {
        let arguments = &mut kernel.state.lock().arguments;
        self.places.iter().try_for_each(|&(index, access)| {
            let arg = if access == Access::Read { Arg::Read(memory) } else { Arg::Write(memory) };
            arguments.get_mut(index).map_or(Ok(()), |bound| kernel.bind(context, bound, index, arg))
        })
    }
}

fn copy_all<'m>(
    queue: &Queue,
    pairs: impl Iterator<Item = (&'m Memory, &'m Memory)>,
) -> Result<()> {
    let mut pairs = pairs.peekable();
    if pairs.peek().is_some() {
        let probe = Probe::of(queue.context(), queue.device())?;
        probe.run(|batch| pairs.try_for_each(|(source, target)| batch.copy(source, target)))?;
    }
    Ok(())
}
