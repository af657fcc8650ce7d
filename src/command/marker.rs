//! Commands that do nothing but wait.

use super::{Access, Command, EnqueueArgs, enqueue};
use crate::census::PinnedCaller;
use crate::error::Result;
use crate::event::Event;
use crate::memory::Memory;
use crate::queue::Queue;

pub(super) const MARKER: &str = "clEnqueueMarkerWithWaitList";
pub(super) const BARRIER: &str = "clEnqueueBarrierWithWaitList";

impl Queue {
    /// An event that ends after `after`, or after all earlier commands if that is empty.
    #[track_caller]
    pub fn marker(&self, after: &[Event]) -> Result<Event> {
        self.command().after(after).marker()
    }

    /// Like [`marker`](Self::marker), and later commands wait for it on an out-of-order queue too.
    #[track_caller]
    pub fn barrier(&self, after: &[Event]) -> Result<Event> {
        self.start_deferred()?;
        let command = self.command().after(after);
        // SAFETY: a barrier has no arguments of its own.
        let enqueue =
            |args: &EnqueueArgs| unsafe { enqueue!(args, clEnqueueBarrierWithWaitList()) };
        // A closure would otherwise be the event's site.
        let _caller = PinnedCaller::new();
        self.quirks().barrier(|| command.gather(BARRIER, enqueue), Event::bare)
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
        enqueue: impl FnOnce(&EnqueueArgs) -> Result<()>,
    ) -> Result<Event> {
        self.queue.start_deferred()?;
        if !self.after.is_empty() || self.queue.quirks().driver_sees_all_commands() {
            return self.submit_for_event(call, &[], enqueue);
        }
        self.prepare()?;
        self.queue.state().mark_foreign_work()?;
        let after = &Event::of_stamps(self.queue.context(), self.queue.state().stamps())?;
        Command { after, ..self }.submit_for_event(call, &[], enqueue)
    }
}

pub(crate) fn enqueue_marker(args: &EnqueueArgs) -> Result<()> {
    // SAFETY: a marker has no arguments of its own.
    unsafe { enqueue!(args, clEnqueueMarkerWithWaitList()) }
}
