//! Enqueues commands: orders them after what they depend on, and stamps the memory that they use.

mod checked;
mod describe;
mod fill;
mod flow;
mod image;
mod inbox;
mod lending;
mod mapped;
mod mapping;
mod marker;
mod migration;
mod poison;
mod races;
mod rect;
mod reply;
mod send;
mod staging;
mod transfer;

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

pub(crate) use fill::widest_pattern;
pub(crate) use flow::{Flow, Place, Span, Spans};
pub use mapped::{Mapped, MappedMut};
use mapping::check_guards;
pub use mapping::{MapFlags, Mapping};
pub(crate) use marker::enqueue_marker;
pub(crate) use races::note_all_awaited;
pub use reply::{Enqueue, WithEvent};
pub use transfer::Transfer;

use crate::driver::{EnqueueArgs, enqueue, refuse_if_forked};
use crate::error::Result;
use crate::event::{Event, Receipt};
use crate::lifetime::{After, BareEvent, Guard, Stamp, Usage, Waits, pending};
use crate::memory::Memory;
use crate::queue::Queue;
pub(crate) use crate::quirks::LONGEST_FILL;

/// What a command does to a memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// The kernel's signature says that it only reads. It is ordered like a write, since C can cast
    /// `const` away, but its failure does not stick to the memory.
    Inspect,
    Write,
    /// Writes every byte of the whole allocation, and reads none.
    Replace,
}

/// A command that the driver has accepted: its number on the timeline, and its event if it has one.
pub(crate) type Issued = (u64, Option<Arc<BareEvent>>);

/// Whole allocations, each once, in the order in which they are locked.
type Blocks<'m> = SmallVec<[(&'m Memory, Access); 8]>;

/// The memory that a command would write before deferred work has read it.
pub(crate) struct InTheWay(Vec<Memory>);

impl InTheWay {
    #[cold]
    pub(crate) fn of(touches: &[(&Memory, Access)]) -> Self {
        let written = touches.iter().filter(|(_, access)| *access != Access::Read);
        Self(written.map(|&(memory, _)| memory.clone()).collect())
    }

    /// Starts that work. The caller holds no lock.
    pub(crate) fn start(self) -> Result<()> {
        self.0.iter().try_for_each(Memory::start_readers)
    }
}

/// The options for one command, from [`Queue::command`]. Its last method enqueues it.
///
/// By default a command waits for the earlier commands, on any queue, that write what it reads or
/// use what it writes, and has no event.
///
/// ```
/// use clkeep::{Buf, Event, Queue, Status};
///
/// let queue = Queue::preferred()?;
/// let (mut x, gate) = (Buf::<u32>::zeros(&queue, 2)?, [Event::user(queue.context())?]);
/// let filled = x.fill(queue.command().after(&gate).with_event(), 7)?;
/// gate[0].set_status(Status::Complete)?;
/// filled.wait()?;
/// assert_eq!(x.to_vec(&queue)?, [7, 7]);
/// # Ok::<(), clkeep::Error>(())
/// ```
#[must_use = "nothing is enqueued until a command such as `copy` or `fill` is called"]
pub struct Command<'a> {
    queue: &'a Queue,
    after: &'a [Event],
    wants_event: bool,
    receipt: Option<&'a Receipt>,
    ordered: bool,
    /// Whether it is deferred work: see [`late`](Self::late).
    is_late: bool,
    /// Whether even unordered commands follow it, since no event of the user's covers it.
    is_unseen: bool,
    /// The bytes of the block that it maps, if it starts a safe mapping.
    guards: Option<&'a Range<usize>>,
    /// Whether it ends a mapping, which no guard may keep it from.
    is_unmap: bool,
    /// Whether the [checks](crate::check) have seen it.
    is_checked: bool,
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
            receipt: None,
            ordered: true,
            is_late: false,
            is_unseen: false,
            guards: None,
            is_unmap: false,
            is_checked: false,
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

    /// Lets `receipt`, a new one for this queue, stand for the command's event.
    #[inline]
    pub fn with_receipt(self, receipt: &'a mut Receipt) -> Self {
        assert!(receipt.is_new_on(self.queue), "a receipt serves one command of its own queue");
        Self { receipt: Some(receipt), ..self }
    }

    /// Makes the `submit` methods give `Some` event.
    pub(crate) fn wanting_event(self) -> Self {
        Self { wants_event: true, ..self }
    }

    /// Options for a command that prepares for this one, and waits for the same events.
    pub(crate) fn preceding(&self) -> Command<'a> {
        Command { after: self.after, ordered: self.ordered, ..self.queue.command() }
    }

    pub(crate) fn is_ordered(&self) -> bool {
        self.ordered
    }

    /// Leaves ordering against other queues to the caller, as plain OpenCL does. The memory is
    /// still kept until the command has ended, and a pooled block still waits for its earlier
    /// owners.
    ///
    /// # Safety
    /// The caller sees to it that no two commands race on the same bytes.
    pub unsafe fn unordered(self) -> Self {
        Self { ordered: false, ..self }
    }

    /// Marks deferred work. It does not start the deferred readers of what it writes, since its
    /// caller has seen to them. Even unordered commands follow it, since no event of the user's
    /// covers it.
    pub(crate) fn late(self, is_late: bool) -> Self {
        Self { is_late, is_unseen: is_late, ..self }
    }

    /// Marks a command that completes an earlier one, whose event is all that the user has. Even
    /// unordered commands follow it.
    pub(crate) fn unseen(self) -> Self {
        Self { is_unseen: true, ..self }
    }

    /// Keeps `payload` until the command has ended. It is then dropped by a later clkeep call,
    /// never on a thread of the driver's. If the command is not enqueued, it is dropped at once.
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
        enqueue: impl FnOnce(&EnqueueArgs) -> Result<()>,
    ) -> Result<Option<Event>> {
        let mut enqueue = Some(enqueue);
        let mut once = |args: &EnqueueArgs| enqueue.take().map_or(Ok(()), |enqueue| enqueue(args));
        if self.needs_check() {
            return self.submit_checked(call, touches, &mut once);
        }
        self.submit_unchecked(call, touches, once)
    }

    /// `enqueue` is called once at most.
    #[inline]
    #[track_caller]
    fn submit_unchecked(
        self,
        call: &'static str,
        touches: &[(&Memory, Access)],
        mut enqueue: impl FnMut(&EnqueueArgs) -> Result<()>,
    ) -> Result<Option<Event>> {
        self.prepare()?;
        loop {
            match self.issue(call, None, touches, &mut enqueue)? {
                Some(issued) => return Ok(self.conclude(issued)),
                None => InTheWay::of(touches).start()?,
            }
        }
    }

    #[track_caller]
    pub(crate) fn submit_for_event(
        self,
        call: &'static str,
        touches: &[(&Memory, Access)],
        enqueue: impl FnOnce(&EnqueueArgs) -> Result<()>,
    ) -> Result<Event> {
        let event = self.wanting_event().submit(call, touches, enqueue)?;
        Ok(event.expect("a command that wants an event has one"))
    }

    /// The first step of [`submit`](Self::submit). The caller holds no lock.
    #[inline]
    #[track_caller]
    pub(crate) fn prepare(&self) -> Result<()> {
        refuse_if_forked()?;
        pending::reap();
        crate::lifetime::profiled::before_command();
        Ok(())
    }

    /// The second step, during which the caller may hold a kernel's lock. It gives `None`, and
    /// enqueues nothing, if deferred readers are [`InTheWay`].
    #[inline]
    pub(crate) fn issue(
        &self,
        call: &'static str,
        kernel: Option<&str>,
        touches: &[(&Memory, Access)],
        enqueue: impl FnOnce(&EnqueueArgs) -> Result<()>,
    ) -> Result<Option<Issued>> {
        let context = self.queue.context();
        let gated = context.quirks().may_be_behind_gate();
        let _no_gate_fails = gated.then(|| context.gates().keep_from_failing());
        // These lists are filled in place: returning or collecting one costs more than the locks.
        let (mut waits, mut blocks) = (Waits::new(), Blocks::new());
        for event in self.after {
            waits.push(self.explicit_wait(call, event)?);
        }
        for &(memory, access) in touches {
            self.queue.context().check_owns(call, "the memory", memory.context())?;
            add_block(&mut blocks, memory.root(), access);
        }
        blocks.sort_unstable_by_key(|(memory, _)| memory.lock_order());
        let (state, mut usages) = (self.queue.state(), SmallVec::<[_; 8]>::new());

        let mut is_plain = !gated;
        for &(memory, access) in &blocks {
            let mut usage = memory.block().usage.lock();
            // A reader that comes after this look takes the lock to read, and so follows the write.
            if access != Access::Read && memory.has_deferred_readers() && !self.is_late {
                return Ok(None);
            }
            if !usage.guards.is_empty() && !self.is_unmap {
                check_guards(call, memory, &usage.guards, self.guards, access)?;
            }
            if memory.is_blank() && access != Access::Replace {
                self.fill_with_zeros(memory, &mut usage, gated)?;
            }
            if memory.block().sub_buffers.is_in_use() {
                self.prepare_sub_buffers(memory, &mut usage, touches)?;
            }
            if !usage.is_all_on(state) {
                let after = match (self.ordered, access) {
                    (false, _) => After::Inherited,
                    (true, Access::Read) => After::Writes,
                    (true, _) => After::All,
                };
                self.add_fences(&mut waits, &usage, after)?;
            }
            is_plain &= usage.is_plain(access == Access::Read);
            usages.push(usage);
        }

        let (name, mut may_fail) = ((call, kernel), false);
        let (number, event) = if is_plain && !self.queue.context().gates().has_losses() {
            let answer = (self.wants_event, self.receipt);
            self.send(name, touches, &waits, false, answer, None, enqueue)?
        } else {
            let (mut enqueue, locked) = (Some(enqueue), (&blocks, &mut usages[..]));
            let once =
                &mut |args: &EnqueueArgs| enqueue.take().map_or(Ok(()), |enqueue| enqueue(args));
            let issued;
            (issued, may_fail) =
                self.send_tracking_failure(name, touches, locked, &mut waits, gated, once)?;
            issued
        };

        for (&(memory, access), usage) in blocks.iter().zip(&mut usages) {
            match access {
                Access::Read => usage.record(state, number, After::All),
                // Behind a gate a command can fail, and so end, before those that it waits for.
                _ if self.ordered && !may_fail && !usage.is_all_on(state) => {
                    usage.record_superseding(state, number)
                }
                _ => usage.record(state, number, After::Writes),
            }
            if self.is_unseen {
                usage.make_all_follow(state, number);
                memory.note_late_use();
            }
            if access == Access::Replace {
                memory.set_filled();
            }
            if let Some(bytes) = self.guards {
                usage.guards.push(Guard { bytes: bytes.clone(), writes: access != Access::Read });
            }
        }
        Ok(Some((number, event)))
    }

    /// The last step. The caller holds no lock.
    #[inline]
    #[track_caller]
    pub(crate) fn conclude(self, (number, event): Issued) -> Option<Event> {
        if let Some(payload) = self.payload {
            pending::keep(smallvec::smallvec![self.queue.state().stamp(number)], payload);
        }
        Some(Event::of_command(self.queue, number, event.filter(|_| self.wants_event)?))
    }

    fn explicit_wait(&self, call: &'static str, event: &Event) -> Result<Arc<BareEvent>> {
        let context = self.queue.context();
        context.check_owns(call, "an event in the wait list", event.context())?;
        match event.bare().poll()? {
            // Some drivers never start, and never fail, a command behind a failed event.
            Some(outcome @ ..0) => return Err(event.report(outcome, Some(self.queue))),
            None if event.queue() != Some(self.queue) => event.flush()?,
            _ => {}
        }
        Ok(event.bare().clone())
    }

    fn add_fences(&self, waits: &mut Waits, usage: &Usage, after: After) -> Result<()> {
        let own = self.queue.state();
        for (state, number) in usage.unfinished(after) {
            if own.timeline.is_in_order() && Arc::ptr_eq(state, own) {
                continue;
            }
            match state.timeline.fence_to_follow(number)? {
                Some(fence) if waits.iter().any(|other| Arc::ptr_eq(other, &fence)) => {}
                fence => waits.extend(fence),
            }
        }
        Ok(())
    }

    /// Lets the work-arounds enqueue a command on `whole` before this one uses a sub-buffer of it.
    #[cold]
    fn prepare_sub_buffers(
        &self,
        whole: &Memory,
        usage: &mut Usage,
        touches: &[(&Memory, Access)],
    ) -> Result<()> {
        if !touches.iter().any(|(memory, _)| *memory != whole && memory.root() == whole) {
            return Ok(());
        }
        let send = |enqueue: &dyn Fn(&EnqueueArgs) -> Result<()>| -> Result<Stamp> {
            let (name, mut waits) = (("moving a buffer to the device", None), Waits::new());
            self.add_fences(&mut waits, usage, After::All)?;
            let (number, _) = self.send(name, &[], &waits, false, (false, None), None, enqueue)?;
            usage.record(self.queue.state(), number, After::Inherited);
            Ok(self.queue.state().stamp(number))
        };
        let kept = &whole.block().sub_buffers;
        self.queue.context().quirks().before_use_of_sub_buffer(kept, whole.outer_raw(), send)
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
