//! Enqueues commands: orders them after what they depend on, and stamps the memory that they use.

mod detour;
mod fill;
mod flow;
mod image;
mod mapping;
mod marker;
mod migration;
mod rect;
mod staging;
mod transfer;

use std::ptr::null_mut;
use std::sync::Arc;

use opencl_sys as cl;
use smallvec::SmallVec;

pub(crate) use fill::{LONGEST_FILL, widest_pattern};
pub(crate) use flow::{Flow, Span, Spans};
pub use mapping::{MapFlags, Mapped, MappedMut, Mapping};
pub(crate) use marker::enqueue_marker;
pub use transfer::Transfer;

use crate::device::Driver;
use crate::driver::{Owned, RawHandle, kind, list_ptr, refuse_if_forked};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::lifetime::{Risks, Signal, pending};
use crate::memory::Memory;
use crate::memory::usage::{After, Guards, Usage};
use crate::queue::Queue;

/// What a command does to a memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// Is ordered like a write, but is declared only to read, and so leaves no failure behind.
    Inspect,
    Write,
    /// Writes every byte of the whole allocation, and reads none.
    Replace,
}

/// The arguments that every `clEnqueue*` call has.
pub(crate) struct Slot {
    pub(crate) queue: RawHandle,
    pub(crate) wait_count: u32,
    pub(crate) wait_list: *const RawHandle,
    pub(crate) event: *mut RawHandle,
}

/// Calls a `clEnqueue*` entry point, given a [`Slot`] and the arguments that are its own.
macro_rules! enqueue {
    ($slot:expr, $name:ident($($arg:expr),* $(,)?)) => {
        $crate::driver::checked!($name($slot.queue, $($arg,)* $slot.wait_count, $slot.wait_list, $slot.event))
    };
}
pub(crate) use enqueue;

/// A command that the driver has accepted: its number on the timeline, and its event if it has one.
pub(crate) type Issued = (u64, Option<Arc<Signal>>);

type Waits = SmallVec<[Arc<Signal>; 4]>;

/// Whole allocations, each once, in the order in which they are locked.
type Blocks<'m> = SmallVec<[(&'m Memory, Access); 8]>;

/// The options for one command, from [`Queue::command`]. Its last method enqueues it.
///
/// By default a command waits for the earlier commands, on any queue, that write what it reads or
/// use what it writes, and has no event.
#[must_use = "nothing is enqueued until a command such as `copy` or `fill` is called"]
pub struct Command<'a> {
    queue: &'a Queue,
    after: &'a [Event],
    wants_event: bool,
    ordered: bool,
    /// Whether the command starts (true) or ends (false) a safe mapping of its memory.
    guard: Option<bool>,
    payload: Option<Box<dyn Send>>,
    spans: Option<Spans<'a>>,
}

impl Queue {
    /// Starts a command with options.
    #[inline]
    pub fn command(&self) -> Command<'_> {
        Command {
            queue: self,
            after: &[],
            wants_event: false,
            ordered: true,
            guard: None,
            payload: None,
            spans: None,
        }
    }
}

impl<'a> Command<'a> {
    /// Makes the command wait for these events as well.
    pub fn after(self, events: &'a [Event]) -> Self {
        Self { after: events, ..self }
    }

    /// Makes the command return its event.
    pub fn with_event(self) -> Self {
        Self { wants_event: true, ..self }
    }

    /// Leaves ordering against other queues to the caller, as plain OpenCL does. The memory is still
    /// kept until the command has ended, and a pooled block still waits for its earlier owners.
    ///
    /// # Safety
    /// The caller sees to it that no two commands race on the same bytes.
    pub unsafe fn unordered(self) -> Self {
        Self { ordered: false, ..self }
    }

    /// Keeps `payload` until the command has ended. It is then dropped by a later clkeep call, never
    /// on a thread of the driver's. If the command is not enqueued, it is dropped at once.
    pub fn keeping(mut self, payload: impl Send + 'static) -> Self {
        self.payload = Some(match self.payload.take() {
            Some(earlier) => Box::new((earlier, payload)),
            None => Box::new(payload),
        });
        self
    }

    /// The queue that the command goes to.
    pub fn queue(&self) -> &'a Queue {
        self.queue
    }

    /// Enqueues a command. `enqueue` makes one non-blocking driver call, under locks.
    #[inline]
    #[track_caller]
    pub(crate) fn submit(
        self,
        call: &'static str,
        touches: &[(&Memory, Access)],
        enqueue: impl FnOnce(&Slot) -> Result<()>,
    ) -> Result<Option<Event>> {
        self.prepare()?;
        let issued = self.issue(call, None, touches, enqueue)?;
        Ok(self.conclude(issued))
    }

    #[track_caller]
    pub(crate) fn submit_for_event(
        self,
        call: &'static str,
        touches: &[(&Memory, Access)],
        enqueue: impl FnOnce(&Slot) -> Result<()>,
    ) -> Result<Event> {
        let event = self.with_event().submit(call, touches, enqueue)?;
        Ok(event.expect("a command that wants an event has one"))
    }

    /// The first step of [`submit`](Self::submit). The caller holds no lock.
    #[inline]
    pub(crate) fn prepare(&self) -> Result<()> {
        refuse_if_forked()?;
        pending::reap();
        Ok(())
    }

    /// The second step, during which the caller may hold a kernel's lock.
    #[inline]
    pub(crate) fn issue(
        &self,
        call: &'static str,
        kernel: Option<&str>,
        touches: &[(&Memory, Access)],
        enqueue: impl FnOnce(&Slot) -> Result<()>,
    ) -> Result<Issued> {
        let context = self.queue.context();
        // On Mesa's driver a gate that has failed goes on failing commands, for good.
        let gated = match context.driver() {
            Driver::Rusticl => context.traffic().may_abandon_commands(),
            _ => context.has_gates(),
        };
        let _no_gate_fails = gated.then(|| self.queue.context().traffic().failing.read());
        // These lists are filled in place: returning or collecting one costs more than the locks.
        let (mut waits, mut blocks) = (Waits::new(), Blocks::new());
        for event in self.after {
            waits.push(self.explicit_wait(call, event)?);
        }
        for &(memory, access) in touches {
            self.queue.context().check_owns(call, "the memory", memory.context())?;
            add_block(&mut blocks, memory.root(), access);
        }
        blocks.sort_unstable_by_key(|(memory, _)| memory.lock_rank());
        let (track, mut usages) = (self.queue.track(), SmallVec::<[_; 8]>::new());

        let mut is_ordinary = !gated;
        for &(memory, access) in &blocks {
            let mut usage = memory.block().usage.lock();
            if self.guard != Some(false) {
                check_guards(call, memory, usage.guards, access)?;
            }
            if memory.is_blank() && access != Access::Replace {
                self.fill_with_zeros(memory, &mut usage, gated)?;
            }
            if usage.sub_buffers.as_ref().is_some_and(|kept| !kept.is_on_device) {
                self.move_under_sub_buffers(memory, &mut usage, touches)?;
            }
            if !usage.is_all_on(track) {
                let after = match (self.ordered, access) {
                    (false, _) => After::Inherited,
                    (true, Access::Read) => After::Writes,
                    (true, _) => After::All,
                };
                self.add_fences(&mut waits, &usage, after)?;
            }
            is_ordinary &= usage.is_ordinary();
            usages.push(usage);
        }

        let (name, mut may_fail) = ((call, kernel), false);
        let (number, signal) = if is_ordinary && !self.queue.context().traffic().has_losses() {
            self.send(name, &waits, false, self.wants_event, None, enqueue)?
        } else {
            let (mut enqueue, locked) = (Some(enqueue), (&blocks, &mut usages[..]));
            let once = &mut |slot: &Slot| enqueue.take().map_or(Ok(()), |enqueue| enqueue(slot));
            let issued;
            (issued, may_fail) =
                self.send_watched(name, touches, locked, &mut waits, gated, once)?;
            issued
        };

        for (&(memory, access), usage) in blocks.iter().zip(&mut usages) {
            match access {
                Access::Read => usage.record(track, number, After::All),
                // Behind a gate a command can fail, and so end, before those that it waits for.
                _ if self.ordered && !may_fail && !usage.is_all_on(track) => {
                    usage.record_superseding(track, number)
                }
                _ => usage.record(track, number, After::Writes),
            }
            if access == Access::Replace {
                memory.set_filled();
            }
            if self.guard == Some(true) {
                usage.guards = usage.guards.with_one_more(access != Access::Read);
            }
        }
        Ok((number, signal))
    }

    /// The last step. The caller holds no lock.
    #[inline]
    #[track_caller]
    pub(crate) fn conclude(self, (number, signal): Issued) -> Option<Event> {
        if let Some(payload) = self.payload {
            pending::keep(smallvec::smallvec![self.queue.track().stamp(number)], payload);
        }
        Some(Event::of_command(self.queue, number, signal.filter(|_| self.wants_event)?))
    }

    fn explicit_wait(&self, call: &'static str, event: &Event) -> Result<Arc<Signal>> {
        let context = self.queue.context();
        context.check_owns(call, "an event in the wait list", event.context())?;
        match event.signal().poll()? {
            // Some drivers never start, and never fail, a command behind a failed event.
            Some(outcome @ ..0) => return Err(event.report(outcome, Some(self.queue))),
            None if event.queue() != Some(self.queue) => event.flush()?,
            _ => {}
        }
        Ok(event.signal().clone())
    }

    fn add_fences(&self, waits: &mut Waits, usage: &Usage, after: After) -> Result<()> {
        let own = self.queue.track();
        for (track, number) in usage.unfinished(after) {
            if own.timeline.is_in_order() && Arc::ptr_eq(track, own) {
                continue;
            }
            match track.timeline.fence_to_follow(number)? {
                Some(fence) if waits.iter().any(|other| Arc::ptr_eq(other, &fence)) => {}
                fence => waits.extend(fence),
            }
        }
        Ok(())
    }

    /// Hands a command to the driver. One that has `risks` gets an event.
    #[inline(always)]
    fn send(
        &self,
        (call, kernel): (&'static str, Option<&str>),
        waits: &Waits,
        gated: bool,
        wants_event: bool,
        risks: Option<Box<Risks>>,
        enqueue: impl FnOnce(&Slot) -> Result<()>,
    ) -> Result<Issued> {
        if gated {
            self.queue.track().expect_waits(waits);
        }
        let detour = self.detour(waits, gated)?;
        let waits = detour.as_ref().map_or(waits, |detour| &detour.waits);
        let lane = detour.as_ref().and_then(|detour| detour.lane.as_ref());
        let mut list = SmallVec::<[_; 4]>::new();
        waits.iter().for_each(|signal| list.push(signal.raw()));
        let log = self.queue.command_log().filter(|log| log.is_on());
        let polled = self.payload.is_some() || risks.is_some();
        // The event of a command that is expected to fail says nothing of those before it.
        let may_fail = gated || risks.is_some();
        let issued = self.queue.track().timeline.submit(may_fail, polled, |_, tracked| {
            let (mut event, has_event) = (null_mut(), tracked || wants_event || log.is_some());
            let slot = Slot {
                queue: lane.map_or(self.queue.raw(), Owned::raw),
                wait_count: list.len() as u32,
                wait_list: list_ptr(&list),
                event: if has_event { &raw mut event } else { null_mut() },
            };
            let is_skipped = risks.as_ref().is_some_and(|risks| risks.is_skipped());
            if is_skipped { enqueue_marker(&slot) } else { enqueue(&slot) }?;
            // SAFETY: the call succeeded, so it returned an event that is ours.
            let event = has_event.then(|| unsafe { Owned::<kind::Event>::adopt(event) });
            let must_poll = self.queue.lanes().is_some();
            Ok(event.transpose()?.map(|event| Signal::with_risks(event, must_poll, risks)))
        });
        let issued = issued.map_err(|error| self.blame_failed_wait(error, waits))?;
        if gated && self.queue.device().driver() == Driver::Nvidia {
            self.queue.track().wait_lists.add(issued.0, waits);
        }
        if let (Some(lane), Some(signal)) = (detour.and_then(|detour| detour.lane), &issued.1) {
            self.queue.leave_lane(lane, signal);
        }
        if let (Some(log), Some(signal)) = (log, &issued.1) {
            log.add(call, kernel, signal);
        }
        #[cfg(feature = "tracing")]
        crate::census::contain_panic(|| {
            let queue = self.queue.id();
            tracing::trace!(target: "clkeep::command", call, kernel, queue, "enqueued");
        });
        Ok(issued)
    }

    /// NVIDIA's driver refuses a command whose wait list has just failed, with the status of the gate.
    #[cold]
    fn blame_failed_wait(&self, error: Error, waits: &Waits) -> Error {
        let context = self.queue.context();
        let mut suspects = waits.iter().filter(|_| context.stands_for_failed_gate(error.status()));
        let failed =
            suspects.find_map(|event| Some((event, event.poll().ok()?.filter(|&it| it < 0)?)));
        failed.map_or(error, |(event, outcome)| self.queue.track().report(event, outcome, None))
    }
}

#[inline]
fn add_block<'m>(blocks: &mut Blocks<'m>, whole: &'m Memory, access: Access) {
    if let Some((_, known)) = blocks.iter_mut().find(|(known, _)| *known == whole) {
        *known = if *known == access { access } else { Access::Write };
    } else {
        blocks.push((whole, access));
    }
}

#[inline]
fn check_guards(call: &'static str, memory: &Memory, guards: Guards, access: Access) -> Result<()> {
    let purpose = match (guards, access) {
        (Guards::None, _) | (Guards::Readers(_), Access::Read) => return Ok(()),
        (Guards::Readers(_), _) => "reading",
        (Guards::Writer, _) => "writing",
    };
    let cause = format!("{memory:?} is mapped for {purpose}: drop the mapping first");
    Err(Error::refused(call, cl::CL_INVALID_OPERATION, cause))
}
