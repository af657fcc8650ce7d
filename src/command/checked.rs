//! What the [checks](crate::check) do around every command. None of it runs unless they are on.

use std::panic::Location;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::flow::spans_of;
use super::marker::{BARRIER, MARKER};
use super::{Access, Command, EnqueueArgs, Span, enqueue_marker, poison, races};
use crate::blocking::poll_until;
use crate::census::settings::is_checking;
use crate::census::{Site, contain_panic};
use crate::error::Result;
use crate::event::Event;
use crate::lifetime::{Clock, Stamp};
use crate::memory::{Issuer, Memory};
use crate::queue::Queue;

/// What is known of a command before it is enqueued.
pub(crate) struct Step<'a> {
    pub(crate) issuer: Arc<Issuer>,
    pub(super) queue: &'a Queue,
    pub(super) touches: &'a [(&'a Memory, Access)],
    /// The bytes that it reads and writes.
    pub(super) spans: Vec<Span>,
    /// The commands of its wait list.
    pub(super) waits: Clock,
    pub(super) is_ordered: bool,
    pub(super) is_unseen: bool,
    pub(super) is_barrier: bool,
    wants_event: bool,
}

impl<'a> Command<'a> {
    /// Whether the checks are on, and have yet to see this command.
    #[inline(always)]
    pub(crate) fn needs_check(&self) -> bool {
        is_checking() && !self.is_checked
    }

    /// The same command, on its way from the checks to the driver. It gives its event.
    pub(crate) fn checked(self) -> Self {
        Self { is_checked: true, wants_event: true, ..self }
    }

    /// Whether it is deferred work.
    pub(crate) fn is_late(&self) -> bool {
        self.is_late
    }

    /// [`submit`](Self::submit), with the checks around it.
    #[cold]
    #[inline(never)]
    #[track_caller]
    pub(super) fn submit_checked(
        self,
        call: &'static str,
        touches: &[(&Memory, Access)],
        enqueue: &mut dyn FnMut(&EnqueueArgs) -> Result<()>,
    ) -> Result<Option<Event>> {
        self.prepare()?;
        let mut step = self.step(name_of(call, touches).into(), touches);
        step.is_barrier = call == BARRIER;
        if [MARKER, BARRIER].contains(&call)
            && touches.is_empty()
            && self.after.iter().all(|it| it.queue().is_none())
        {
            step.waits = self.queue.state().order.clock_of_all();
        }
        if matches!(touches, [(_, Access::Read)]) {
            poison::check_download(&step, call.contains("Map"))?;
        }
        let event = self.checked().submit_unchecked(call, touches, enqueue)?;
        Ok(step.conclude(event, None))
    }

    /// Starts the check of this command, which reports call `name`.
    #[track_caller]
    pub(crate) fn step<'s>(&self, name: String, touches: &'s [(&Memory, Access)]) -> Step<'s>
    where
        'a: 's,
    {
        let (caller, mut waits) = (Location::caller(), Clock::default());
        for event in self.after.iter().filter(|event| event.queue().is_some()) {
            let Stamp { queue, number } = event.stamp();
            waits.join(&queue.order.clock_of(number));
        }
        let site = contain_panic(|| Site::of(caller)).flatten();
        let step = Step {
            issuer: Arc::new(Issuer { name, site, queue: self.queue.id() }),
            queue: self.queue,
            touches,
            spans: self.spans.map_or_else(|| spans_of(touches), |spans| spans()),
            waits,
            is_ordered: self.ordered,
            is_unseen: self.is_unseen,
            is_barrier: false,
            wants_event: self.wants_event,
        };
        poison::skip_needless(&step);
        step
    }
}

impl Step<'_> {
    /// Notes the command, which has been enqueued with `event`, and gives that if it was wanted.
    /// `seen` are its spans as far as they have been seen, if that may be less than it was given.
    pub(crate) fn conclude(
        mut self,
        event: Option<Event>,
        seen: Option<Vec<Span>>,
    ) -> Option<Event> {
        if let Some(event) = &event {
            poison::follow(&self);
            self.spans = seen.unwrap_or(self.spans);
            races::check(&self, event.stamp().number);
        }
        event.filter(|_| self.wants_event)
    }

    /// The spans that are in the block of `memory`.
    pub(super) fn spans_in(&self, memory: &Memory) -> impl Iterator<Item = &Span> {
        let block = memory.root().lock_order();
        self.spans.iter().filter(move |span| span.block == block && !span.bytes.is_empty())
    }
}

fn name_of(call: &'static str, touches: &[(&Memory, Access)]) -> &'static str {
    match touches {
        _ if call.contains("Unmap") => "the end of a mapping",
        _ if call.contains("Map") => "a mapping",
        _ if call.contains("Fill") => "a fill",
        [(_, Access::Read)] => "a download",
        [_] => "an upload",
        _ => "a copy",
    }
}

impl Queue {
    /// Has the commands enqueued that come before the first use of `memory`, such as its zeroing.
    pub(crate) fn prepare_for_use(&self, memory: &Memory) -> Result<()> {
        let command = self.command().over(&Vec::new);
        command.submit_unchecked(MARKER, &[(memory, Access::Read)], enqueue_marker).map(drop)
    }

    /// Waits for commands that the program has not asked to wait for, and tells whether they have
    /// ended. They may themselves be waiting for the host: behind a user event, which ends the wait
    /// at once, or in ways that clkeep cannot see, on a lent queue or through lent SVM.
    pub(crate) fn wait_unasked(&self, stamps: &[Stamp], shares_svm: bool) -> Result<bool> {
        const PATIENCE: Duration = Duration::from_secs(1);
        let may_hang = shares_svm || self.context().gates().has_lent_queue();
        let start = Instant::now();
        let ask = || {
            let mut is_running = false;
            for Stamp { queue, number } in stamps {
                // Unlike a stamp's own poll, this tells when the driver has lost the device.
                if let Some(fence) = queue.timeline.blocker(*number)? {
                    is_running = true;
                    fence.poll()?;
                }
            }
            let is_hopeless = || {
                stamps.iter().any(Stamp::may_be_gated) || (may_hang && start.elapsed() > PATIENCE)
            };
            Ok((!is_running || is_hopeless()).then_some(!is_running))
        };
        ask()?.map_or_else(|| poll_until(self.state().patience.spin(), ask), Ok)
    }
}
