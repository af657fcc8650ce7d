//! Events: the state of one command, or a gate that the host opens.

mod future;
mod pending_value;
mod receipt;
mod remembered;
mod setter;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use opencl_sys as cl;

pub use future::Completion;
pub use pending_value::Pending;
pub use receipt::Receipt;
pub(crate) use setter::EventSetter;

use crate::census::settings::is_checking;
use crate::census::{Kind, Token};
use crate::context::Context;
use crate::deferred::Due;
use crate::driver::{Owned, RawHandle, checked, info, kind};
use crate::driver::{is_forked, refuse_if_forked};
use crate::error::{Error, Result};
use crate::handle::{Registry, handle, importable, queryable};
use crate::lifetime::{BareEvent, Cause, Patience, Stamp, Stamps, callback, pending};
use crate::profile::Stopwatch;
use crate::queue::Queue;

/// How far a command has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It is in its queue.
    Queued,
    /// The device has it. An unset user event is in this state too.
    Submitted,
    /// The device is running it.
    Running,
    /// It has succeeded.
    Complete,
    /// It has ended with this negative status.
    Failed(i32),
}

impl Status {
    /// The status that OpenCL's number stands for.
    pub fn from_code(code: i32) -> Self {
        match code {
            ..0 => Self::Failed(code),
            cl::CL_COMPLETE => Self::Complete,
            cl::CL_RUNNING => Self::Running,
            cl::CL_SUBMITTED => Self::Submitted,
            _ => Self::Queued,
        }
    }

    /// OpenCL's number for this status. It falls as a command gets on.
    pub fn code(self) -> i32 {
        match self {
            Self::Queued => cl::CL_QUEUED,
            Self::Submitted => cl::CL_SUBMITTED,
            Self::Running => cl::CL_RUNNING,
            Self::Complete => cl::CL_COMPLETE,
            Self::Failed(code) => code,
        }
    }
}

/// The state of a command, or a user event. It can be waited for, or awaited.
///
/// ```
/// use clkeep::{Buf, Context, Queue};
///
/// let queue = Queue::profiling(&Context::preferred()?)?;
/// let filled = Buf::zeros(&queue, 1024)?.fill(queue.with_event(), 1.0f32)?;
/// println!("the fill took {:?}", filled.duration()?);
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone)]
pub struct Event(Arc<Inner>);

struct Inner {
    bare: Arc<BareEvent>,
    origin: Origin,
    exported: AtomicBool,
    token: Token,
}

enum Origin {
    Command {
        queue: Queue,
        number: u64,
    },
    /// A user event, or an event of other code.
    Standalone(Context),
}

static REGISTRY: Registry<Inner> = Registry::new();

handle!(Event);
importable!(Event);
queryable!(Event, clGetEventInfo);

impl Event {
    /// A user event: a gate that holds back the commands that wait for it until
    /// [`set_status`](Self::set_status). Dropped unset, it fails them rather than leave them
    /// hanging.
    #[track_caller]
    pub fn user(context: &Context) -> Result<Self> {
        refuse_if_forked()?;
        // Work from before the gate must not land behind it. Whatever cannot start raises when
        // read.
        let _ = context.start_deferred(Due::All);
        // SAFETY: the context is alive.
        let bare = unsafe { BareEvent::user(context.raw()) }?;
        context.gates().add(bare.clone());
        Ok(Self(Inner::new(bare, Origin::Standalone(context.clone()), false)))
    }

    #[track_caller]
    pub(crate) fn of_command(queue: &Queue, number: u64, bare: Arc<BareEvent>) -> Self {
        Self(Inner::new(bare, Origin::Command { queue: queue.clone(), number }, false))
    }

    /// Events after which those commands have ended, which may be on queues that have been dropped.
    pub(crate) fn of_stamps(context: &Context, stamps: Stamps) -> Result<Vec<Self>> {
        let mut events = Vec::new();
        for Stamp { queue, number } in stamps {
            // Counts as exported, so that it is not taken for a user event that we made.
            let event = |fence| Self(Inner::new(fence, Origin::Standalone(context.clone()), true));
            events.extend(queue.timeline.blocker(number)?.map(event));
        }
        Ok(events)
    }

    fn import(handle: Owned<kind::Event>) -> Result<Self> {
        let raw = handle.raw();
        let make = || {
            // SAFETY: the event is alive. It keeps its context alive, and its queue until it ends.
            let (bare, context) = unsafe {
                let context =
                    Context::retain_raw(info!(clGetEventInfo(raw, cl::CL_EVENT_CONTEXT))?)?;
                let bare = BareEvent::gate(handle, context.driver().must_poll_foreign_events());
                if bare.poll()?.is_none() {
                    let queue: RawHandle = info!(clGetEventInfo(raw, cl::CL_EVENT_COMMAND_QUEUE))?;
                    if !queue.is_null() {
                        checked!(clFlush(queue))?;
                    }
                    // Whatever it waits for is invisible, so it counts as a gate.
                    context.gates().add(bare.clone());
                }
                (bare, context)
            };
            Ok(Inner::new(bare, Origin::Standalone(context), true))
        };
        let event = REGISTRY.find_or(raw, make).map(Self)?;
        if event.context().is_gated() {
            // As for a user event. No command of clkeep's waits for this one yet.
            let _ = event.context().start_deferred(Due::All);
        }
        Ok(event)
    }

    /// The driver's `cl_event`, borrowed from this handle.
    pub fn as_raw(&self) -> RawHandle {
        if !self.0.exported.swap(true, Ordering::Relaxed) {
            REGISTRY.insert(self.raw(), &self.0);
            self.note_awaited();
        }
        self.raw()
    }

    pub(crate) fn raw(&self) -> RawHandle {
        self.0.bare.raw()
    }

    pub(crate) fn bare(&self) -> &Arc<BareEvent> {
        &self.0.bare
    }

    pub(crate) fn stamp(&self) -> Stamp {
        match &self.0.origin {
            Origin::Command { queue, number } => queue.state().stamp(*number),
            Origin::Standalone(context) => {
                Stamp::of_standalone_event(context.gates(), self.bare().clone())
            }
        }
    }

    /// The event's context.
    pub fn context(&self) -> &Context {
        match &self.0.origin {
            Origin::Command { queue, .. } => queue.context(),
            Origin::Standalone(context) => context,
        }
    }

    /// The queue of the event's command, if clkeep enqueued it.
    pub fn queue(&self) -> Option<&Queue> {
        match &self.0.origin {
            Origin::Command { queue, .. } => Some(queue),
            Origin::Standalone(_) => None,
        }
    }

    /// False if this is known to be a user event, or that of another queue's command.
    pub(crate) fn may_be_on(&self, queue: &Queue) -> bool {
        self.queue().map_or_else(|| self.0.exported.load(Ordering::Relaxed), |own| own == queue)
    }

    /// Makes sure that the command gets to the device. A driver may otherwise hold it for ever.
    pub(crate) fn flush(&self) -> Result<()> {
        refuse_if_forked()?;
        self.queue().map_or(Ok(()), |queue| queue.state().timeline.flush())
    }

    /// How far the command has got. This flushes its queue, so that polling ends.
    pub fn status(&self) -> Result<Status> {
        self.flush()?;
        let code = self.0.bare.status()?;
        if let (Origin::Command { queue, number }, cl::CL_COMPLETE) = (&self.0.origin, code) {
            queue.state().timeline.note_success(*number);
            self.note_awaited();
            pending::reap();
        }
        Ok(Status::from_code(code))
    }

    /// Waits until the command has ended, and fails if it did, or if its input was never computed.
    #[track_caller]
    pub fn wait(&self) -> Result<()> {
        self.conclude(self.outcome()?)
    }

    /// Waits until the command has ended, for a caller that has no way to report a failure. That is
    /// left to [`Queue::finish`], and to reads of what the command should have written.
    #[track_caller]
    pub fn wait_quietly(&self) -> Result<()> {
        self.note_end(self.outcome()?);
        Ok(())
    }

    #[track_caller]
    fn outcome(&self) -> Result<i32> {
        let _timed = self.stopwatch();
        self.flush()?;
        self.0.bare.wait(self.queue().map_or(Patience::Naps, |queue| queue.state().patience))
    }

    /// Times a wait for the command.
    #[track_caller]
    fn stopwatch(&self) -> Stopwatch {
        Stopwatch::waiting(if self.queue().is_some() { "a command" } else { "an event" })
    }

    /// Waits for every event, and gives the first failure.
    #[track_caller]
    pub fn wait_all(events: &[Self]) -> Result<()> {
        events.iter().try_for_each(Self::flush)?;
        let mut first_failure = Ok(());
        for event in events {
            match event.wait() {
                failure @ Err(Error::CommandFailed { .. }) => {
                    first_failure = first_failure.and(failure)
                }
                other => other?,
            }
        }
        first_failure
    }

    /// Keeps `payload` until the command has ended. It is then dropped by a later clkeep call.
    pub fn keep_until_ended(&self, payload: impl Send + 'static) {
        if !is_forked() {
            pending::keep_for_later(self.stamp(), payload);
        }
    }

    /// Like [`wait`](Self::wait), but it never returns while the command may be running.
    #[track_caller]
    pub(crate) fn wait_to_the_end(&self) -> Result<()> {
        let _timed = self.stopwatch();
        self.conclude(self.0.bare.wait_to_the_end()?)
    }

    fn conclude(&self, outcome: i32) -> Result<()> {
        self.note_end(outcome);
        if outcome < 0 { Err(self.report(outcome, None)) } else { Ok(()) }
    }

    /// The error for this event's negative outcome. Neither its own queue nor `waiting`, a queue
    /// that wanted to wait for it, reports the same cause again.
    #[cold]
    pub(crate) fn report(&self, outcome: i32, waiting: Option<&Queue>) -> Error {
        let Stamp { queue: own, number } = self.stamp();
        let error = own.report(self.bare(), outcome, self.queue().map(|_| number));
        waiting.map_or(error, |queue| queue.state().report(self.bare(), outcome, None))
    }

    fn note_end(&self, outcome: i32) {
        if let (Origin::Command { queue, number }, cl::CL_COMPLETE) = (&self.0.origin, outcome) {
            queue.state().timeline.note_success(*number);
        }
        self.note_awaited();
        pending::sweep();
    }

    /// Tells the check of races that the program has seen the command end, or has a way to that
    /// clkeep cannot follow: a callback, or the driver's handle.
    #[inline]
    pub(crate) fn note_awaited(&self) {
        if is_checking()
            && !is_forked()
            && let Origin::Command { queue, number } = &self.0.origin
        {
            queue.state().order.clock_of(*number).note_awaited();
        }
    }

    /// Sets a user event to [`Status::Complete`] or [`Status::Failed`]. This works once.
    pub fn set_status(&self, status: Status) -> Result<()> {
        let refuse = |status, cause| Err(Error::refused("clSetUserEventStatus", status, cause));
        if status.code() > cl::CL_COMPLETE {
            return refuse(cl::CL_INVALID_VALUE, "the status must be complete, or negative");
        } else if self.queue().is_some() {
            return refuse(cl::CL_INVALID_EVENT, "this is a command's event, not a user event");
        } else if self.0.bare.poll()?.is_some() {
            // Not every driver refuses this.
            return refuse(cl::CL_INVALID_OPERATION, "the event's status is already set");
        }
        let failure = (status.code() < 0).then_some(Cause::GateFailed(status.code()));
        let quirks = self.context().quirks();
        crate::blocking::block(|| quirks.set_gate(self.bare(), failure))?;
        quirks.set_relays_at_exit();
        pending::reap();
        Ok(())
    }

    /// Waits until the command has ended, and gives the time for which it ran on the device.
    ///
    /// # Errors
    /// [`Error::Refused`] if its queue does not [profile](Queue::profiling), and
    /// [`Error::CommandFailed`] if the command failed.
    #[track_caller]
    pub fn duration(&self) -> Result<Duration> {
        if self.queue().is_some_and(|queue| !queue.is_profiling()) {
            let cause = "the command's queue does not profile: make it with `Queue::profiling`";
            return Err(Error::refused("duration", cl::CL_PROFILING_INFO_NOT_AVAILABLE, cause));
        }
        self.wait()?;
        let start = self.profiling_info(cl::CL_PROFILING_COMMAND_START)?;
        let end = self.profiling_info(cl::CL_PROFILING_COMMAND_END)?;
        Ok(Duration::from_nanos(end.saturating_sub(start)))
    }

    /// A time in nanoseconds on the device's clock, such as `sys::CL_PROFILING_COMMAND_START`.
    pub fn profiling_info(&self, parameter: u32) -> Result<u64> {
        let as_if_untimed = self.queue().and_then(Queue::time_as_if_untimed);
        as_if_untimed.unwrap_or_else(|| self.0.bare.profiling_info(parameter))
    }

    /// Calls `callback` once the command has reached `status`, or has failed.
    ///
    /// It runs on a thread of clkeep's, never the driver's, so it may do anything: wait, enqueue,
    /// or drop the last handle of any object. It runs on failure on every driver.
    pub fn on_status(
        &self,
        status: Status,
        callback: impl FnOnce(Status) + Send + 'static,
    ) -> Result<()> {
        self.flush()?;
        self.note_awaited();
        let callback = Box::new(|code| callback(Status::from_code(code)));
        callback::register(self.bare().clone(), status.code(), callback)
    }
}

impl Inner {
    #[track_caller]
    fn new(bare: Arc<BareEvent>, origin: Origin, exported: bool) -> Arc<Self> {
        let owner = match &origin {
            Origin::Command { queue, .. } => queue.id(),
            Origin::Standalone(context) => context.id(),
        };
        let token = Token::new(Kind::Event, 0, &[owner]);
        Arc::new(Self { bare, origin, exported: exported.into(), token })
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if *self.exported.get_mut() {
            REGISTRY.remove(self.bare.raw());
        } else if let Origin::Standalone(context) = &self.origin
            && !is_forked()
            && !self.bare.has_ended()
        {
            // Nobody can set this user event any more. If failing it fails, the audit tells.
            let _ = context.quirks().set_gate(&self.bare, Some(Cause::GateDropped));
            // Some drivers go on with the commands that come after the failed ones.
            pending::wait_if_shutting_down(&context.queues().stamps());
            pending::sweep();
        }
    }
}
