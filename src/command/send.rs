//! A command's last step: the call of the driver's.

use std::ptr::null_mut;

use smallvec::SmallVec;

use super::{Access, Command, Issued, enqueue_marker};
use crate::driver::{EnqueueArgs, Owned, kind, list_ptr};
use crate::error::{Error, Result};
use crate::event::Receipt;
use crate::lifetime::{BareEvent, QueueHooks, Risks, Waits};
use crate::memory::Memory;

impl Command<'_> {
    /// Hands a command to the driver. One that has `risks` gets an event. A helper that goes before
    /// the caller's command must not take its receipt.
    #[inline(always)]
    #[allow(clippy::too_many_arguments, reason = "it is inlined, and they share no purpose")]
    pub(super) fn send(
        &self,
        (call, kernel): (&'static str, Option<&str>),
        touches: &[(&Memory, Access)],
        waits: &Waits,
        gated: bool,
        (wants_event, receipt): (bool, Option<&Receipt>),
        risks: Option<Box<Risks>>,
        enqueue: impl FnOnce(&EnqueueArgs) -> Result<()>,
    ) -> Result<Issued> {
        let (state, quirks) = (self.queue.state(), self.queue.quirks());
        let may_wait_for_own = || self.after.iter().any(|event| event.may_be_on(self.queue));
        let route = quirks.before_enqueue(state, waits, gated, may_wait_for_own)?;
        let mut list = SmallVec::<[_; 4]>::new();
        route.waits(waits).iter().for_each(|event| list.push(event.raw()));
        let log = self.queue.command_log().filter(|log| log.is_on());
        let log = log.map(|log| (log, crate::profile::now()));
        let polled = self.payload.is_some() || risks.is_some();
        // A command that may fail can end before those ahead of it, so they need a fence of their
        // own.
        let may_fail = gated || risks.is_some();
        let slot = receipt.map(|receipt| &receipt.slot);
        let issued = state.timeline.submit(may_fail, polled, slot, |_, tracked, overtaken| {
            list.extend(overtaken.map(|event| event.raw()));
            let (mut event, has_event) = (null_mut(), tracked || wants_event || log.is_some());
            let args = EnqueueArgs {
                queue: route.queue(self.queue.raw()),
                wait_count: list.len() as u32,
                wait_list: list_ptr(&list),
                event: if has_event { &raw mut event } else { null_mut() },
            };
            let is_skipped = risks.as_ref().is_some_and(|risks| risks.is_skipped());
            if is_skipped { enqueue_marker(&args) } else { enqueue(&args) }?;
            // SAFETY: the call succeeded, so it returned an event that is ours.
            let event = has_event.then(|| unsafe { Owned::<kind::Event>::adopt(event) });
            let must_poll = quirks.must_poll();
            Ok(event.transpose()?.map(|event| BareEvent::with_risks(event, must_poll, risks)))
        });
        let issued = issued.map_err(|error| self.blame_failed_wait(error, route.waits(waits)))?;
        quirks.after_enqueue(route, state, waits, gated, &issued);
        if let (Some(log), Some(event)) = (log, &issued.1) {
            self.add_to_log(log, (call, kernel), touches, event);
        }
        #[cfg(feature = "tracing")]
        crate::census::contain_panic(|| {
            let queue = self.queue.id();
            tracing::trace!(target: "clkeep::command", call, kernel, queue, "enqueued");
        });
        Ok(issued)
    }

    /// A driver may refuse a command whose wait list has just failed. The error is then that
    /// failure.
    #[cold]
    fn blame_failed_wait(&self, error: Error, waits: &Waits) -> Error {
        let context = self.queue.context();
        let mut suspects =
            waits.iter().filter(|_| context.quirks().may_be_due_to_gate(error.status()));
        let failed =
            suspects.find_map(|event| Some((event, event.poll().ok()?.filter(|&it| it < 0)?)));
        failed.map_or(error, |(event, outcome)| self.queue.state().report(event, outcome, None))
    }
}
