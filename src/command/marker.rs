//! Commands that do nothing but wait.

use super::{Access, Command, Slot, enqueue};
use crate::driver::refuse_if_forked;
use crate::error::Result;
use crate::event::Event;
use crate::lifetime::Lanes;
use crate::memory::Memory;
use crate::queue::Queue;

const MARKER: &str = "clEnqueueMarkerWithWaitList";

impl Queue {
    /// An event that ends after `after`, or after all earlier commands if that is empty.
    #[track_caller]
    pub fn marker(&self, after: &[Event]) -> Result<Event> {
        self.command().after(after).marker()
    }

    /// Like [`marker`](Self::marker), and later commands wait for it on an out-of-order queue too.
    #[track_caller]
    pub fn barrier(&self, after: &[Event]) -> Result<Event> {
        refuse_if_forked()?;
        let earlier = self.lanes().map(Lanes::unfinished_barriers).unwrap_or_default();
        let barrier =
            self.command().after(after).gather("clEnqueueBarrierWithWaitList", |slot| {
                // SAFETY: the slot is all that a barrier has.
                unsafe { enqueue!(slot, clEnqueueBarrierWithWaitList()) }
            })?;
        if let Some(lanes) = self.lanes() {
            lanes.add_barrier(barrier.signal(), &earlier);
        }
        Ok(barrier)
    }
}

impl Command<'_> {
    /// Enqueues a command that does nothing.
    #[track_caller]
    pub fn marker(self) -> Result<Event> {
        self.gather(MARKER, enqueue_marker)
    }

    /// Enqueues a command that does nothing, after every command so far that uses `memory`.
    #[track_caller]
    pub fn marker_after_uses_of(self, memory: &Memory) -> Result<Event> {
        let command = Self { ordered: true, ..self }.over(&Vec::new);
        command.submit_for_event(MARKER, &[(memory, Access::Write)], enqueue_marker)
    }

    /// Enqueues a command for which an empty wait list stands for all earlier commands.
    #[track_caller]
    fn gather(
        self,
        call: &'static str,
        enqueue: impl FnOnce(&Slot) -> Result<()>,
    ) -> Result<Event> {
        if !self.after.is_empty() || self.queue.lanes().is_none() {
            return self.submit_for_event(call, &[], enqueue);
        }
        self.prepare()?;
        let after = &self.queue.unfinished_events()?;
        Command { after, ..self }.submit_for_event(call, &[], enqueue)
    }
}

pub(crate) fn enqueue_marker(slot: &Slot) -> Result<()> {
    // SAFETY: the slot is all that a marker has.
    unsafe { enqueue!(slot, clEnqueueMarkerWithWaitList()) }
}
