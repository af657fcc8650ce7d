//! What is known of a queue's commands, and the stamps that point to them.

use std::ops::RangeInclusive;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::SmallVec;

use super::risks::GateSet;
use super::timeline::{Stream, Timeline};
use super::{BareEvent, Failure, Gates, Order, Patience, QueueFailures, Risks};
use crate::driver::{Owned, RawHandle, checked, kind, list_ptr};
use crate::error::{Error, Result};
use crate::sync::{Mutex, rank};

/// Where a queue's timeline lets the work-arounds for its driver step in.
pub(crate) trait QueueHooks: Send + Sync {
    /// Whether a flush would return. One that is put off stays owed.
    fn can_flush(&self) -> bool;

    /// Whether a flush that fails a command may leave the earlier ones for the next flush.
    fn flush_may_stop_short(&self) -> bool;

    /// Whether a wait for the queue's commands must poll, since one inside the driver could hang.
    fn must_poll(&self) -> bool;

    /// Whether a failed command may let later ones overtake earlier ones on an in-order queue.
    fn may_lose_order(&self) -> bool;

    /// Called when a command's event is seen to have failed, perhaps more than once.
    fn after_failure(&self, command: &Arc<BareEvent>);

    /// Called before the driver's queue is released, with no lock held.
    fn before_release(&self, queue: Option<&Owned<kind::Queue>>, is_lent: bool);
}

/// A driver queue as its timeline sees it.
pub(crate) struct DriverQueue {
    /// `None` once the queue is released, and for a standalone event.
    handle: Option<Owned<kind::Queue>>,
    /// `None` for a standalone event, which is no command of ours.
    hooks: Option<Arc<dyn QueueHooks>>,
    gates: Arc<Gates>,
    failures: Arc<QueueFailures>,
}

impl DriverQueue {
    fn raw(&self) -> Result<RawHandle> {
        self.handle.as_ref().map(Owned::raw).ok_or_else(|| {
            Error::refused("enqueue", opencl_sys::CL_INVALID_COMMAND_QUEUE, "the queue is released")
        })
    }

    fn marker_after(&self, wait: Option<&Arc<BareEvent>>) -> Result<Arc<BareEvent>> {
        let (queue, mut event, wait) = (self.raw()?, null_mut(), wait.map(|it| it.raw()));
        let (count, list) = (wait.as_slice().len() as u32, list_ptr(wait.as_slice()));
        let must_poll = self.hooks.as_ref().is_some_and(|hooks| hooks.must_poll());
        // SAFETY: the queue and the list are alive, and the call returns an event that is ours.
        unsafe {
            checked!(clEnqueueMarkerWithWaitList(queue, count, list, &raw mut event))?;
            Owned::adopt(event).map(|marker| BareEvent::new(marker, must_poll))
        }
    }
}

impl Stream for DriverQueue {
    type Fence = Arc<BareEvent>;

    fn marker(&self) -> Result<Arc<BareEvent>> {
        self.marker_after(None)
    }

    fn flush(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        self.handle.as_ref().map_or(Ok(()), |queue| unsafe { checked!(clFlush(queue.raw())) })
    }

    fn can_flush(&self) -> bool {
        self.hooks.as_ref().is_none_or(|hooks| hooks.can_flush())
    }

    fn flush_may_stop_short(&self) -> bool {
        self.hooks.as_ref().is_some_and(|hooks| hooks.flush_may_stop_short())
    }

    fn has_ended(&self, fence: &Arc<BareEvent>) -> bool {
        let Ok(Some(outcome)) = fence.poll() else { return false };
        if let Some(hooks) = self.hooks.as_ref().filter(|_| outcome < 0) {
            self.failures.note(self.gates.explain(fence, outcome).0);
            hooks.after_failure(fence);
        }
        true
    }

    fn is_sure_to_fail(&self, fence: &Arc<BareEvent>) -> bool {
        fence.certain_failure().is_some()
    }

    fn may_lose_order(&self) -> bool {
        self.hooks.as_ref().is_some_and(|hooks| hooks.may_lose_order())
    }

    #[inline]
    fn retire(&self, fence: &Arc<BareEvent>, since: RangeInclusive<u64>, is_alone: bool) {
        if let (Ok(Some(outcome @ ..0)), Some(_)) = (fence.poll(), &self.hooks) {
            let failure = self.gates.explain(fence, outcome).0;
            // Memory knows by itself of a write that a gate may fail.
            let is_accounted_for = fence.certain_failure().is_some()
                || (is_alone && fence.risks().is_some() && !failure.is_device_error());
            if !is_accounted_for {
                note_loss(&self.gates, &self.failures, since, failure);
            }
        }
    }
}

/// Takes these commands for failed: one of them has, and the later ones may have used its result.
#[cold]
fn note_loss(gates: &Gates, on: &QueueFailures, numbers: RangeInclusive<u64>, why: &Failure) {
    on.add_loss(numbers, why.clone());
    gates.note_loss();
}

/// A queue's timeline and failures. Stamps share this, so that they need not keep the queue alive.
pub(crate) struct QueueState {
    pub(crate) timeline: Timeline<DriverQueue>,
    gates: Arc<Gates>,
    pub(crate) failures: Arc<QueueFailures>,
    /// The gates that its commands may be waiting for.
    may_wait_for: Mutex<GateSet, rank::QueueGates>,
    pub(crate) patience: Patience,
    /// Whether other code has the queue's handle, and may enqueue commands that we do not see.
    pub(crate) exported: AtomicBool,
    pub(crate) order: Order,
}

impl QueueState {
    pub(crate) fn new(
        gates: &Arc<Gates>,
        queue: Owned<kind::Queue>,
        in_order: bool,
        patience: Patience,
        hooks: Arc<dyn QueueHooks>,
    ) -> Arc<Self> {
        let (gates, failures) = (gates.clone(), Arc::<QueueFailures>::default());
        let stream = DriverQueue {
            handle: Some(queue),
            hooks: Some(hooks),
            gates: gates.clone(),
            failures: failures.clone(),
        };
        let (timeline, (may_wait_for, exported, order)) =
            (Timeline::new(stream, in_order), Default::default());
        Arc::new(Self { timeline, gates, failures, may_wait_for, patience, exported, order })
    }

    /// The risks of the next command, which depends on `events`. `inherited` is the failure of its
    /// input, if that has failed already.
    pub(crate) fn risks_of_next<'a>(
        &self,
        name: (&str, Option<&str>),
        events: impl Iterator<Item = &'a Arc<BareEvent>>,
        inherited: Option<Failure>,
    ) -> Box<Risks> {
        let awaited = events.filter_map(|event| event.open_risks());
        Risks::of_command(name, &mut self.may_wait_for.lock(), awaited, inherited)
    }

    /// The error for a caller who has seen that an event failed. `number` is that of its command,
    /// if it is one of this queue's.
    #[cold]
    pub(crate) fn report(&self, event: &BareEvent, outcome: i32, number: Option<u64>) -> Error {
        let (failure, is_first) = self.gates.explain(event, outcome);
        if let Some(number) = number.filter(|_| is_first && event.risks().is_none()) {
            let numbers = self.timeline.may_have_failed_with(number);
            note_loss(&self.gates, &self.failures, numbers, failure);
        }
        self.failures.mark_reported(failure);
        event.error(failure)
    }

    /// Stamps that cover all of our commands so far.
    pub(crate) fn stamps(self: &Arc<Self>) -> Stamps {
        self.timeline.outstanding().into_iter().map(|number| self.stamp(number)).collect()
    }

    pub(crate) fn stamp(self: &Arc<Self>, number: u64) -> Stamp {
        Stamp { queue: self.clone(), number }
    }

    /// On an exported queue, enqueues a marker that stands for the commands of other code.
    pub(crate) fn mark_foreign_work(&self) -> Result<()> {
        if self.exported.load(Ordering::Relaxed) {
            self.timeline.submit(self.gates.has_unset(), true, None, |queue, _, overtaken| {
                queue.marker_after(overtaken).map(Some)
            })?;
        }
        Ok(())
    }

    /// Releases the driver's queue: an out-of-order one only after its commands have ended.
    /// Existing stamps stay valid.
    pub(crate) fn close(&self) -> Result<()> {
        let is_lent = self.exported.swap(false, Ordering::Relaxed);
        let (queue, hooks) =
            self.timeline.close(|queue| (queue.handle.take(), queue.hooks.clone()))?;
        // Some drivers finish the queue's commands first.
        crate::blocking::block(move || {
            hooks.iter().for_each(|hooks| hooks.before_release(queue.as_ref(), is_lent));
            drop(queue);
        });
        Ok(())
    }
}

/// One command: its queue, and its number on that queue's timeline.
#[derive(Clone)]
pub(crate) struct Stamp {
    pub(crate) queue: Arc<QueueState>,
    pub(crate) number: u64,
}

impl PartialEq for Stamp {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.queue, &other.queue) && self.number == other.number
    }
}

pub(crate) type Stamps = SmallVec<[Stamp; 2]>;

impl Stamp {
    /// The stamp of an event that belongs to none of our queues.
    pub(crate) fn of_standalone_event(gates: &Arc<Gates>, event: Arc<BareEvent>) -> Self {
        let (gates, failures) = (gates.clone(), Arc::<QueueFailures>::default());
        let may_wait_for = event.risks().map(|risks| risks.may_wait_for.clone());
        let may_wait_for = Mutex::new(may_wait_for.unwrap_or_default());
        let (handle, hooks, patience, exported, order) = Default::default();
        let stream =
            DriverQueue { handle, hooks, gates: gates.clone(), failures: failures.clone() };
        let (timeline, number) = Timeline::of_one(stream, event);
        let queue = Arc::new(QueueState {
            timeline,
            gates,
            failures,
            may_wait_for,
            patience,
            exported,
            order,
        });
        Self { queue, number }
    }

    /// Asks the driver whether the command has ended. Asking again will in the end say yes.
    pub(crate) fn poll(&self) -> bool {
        matches!(self.queue.timeline.blocker(self.number), Ok(None))
    }

    /// Whether the command could be waiting for a user event, so that a wait for it could hang.
    pub(crate) fn may_be_gated(&self) -> bool {
        let mut may_wait_for = self.queue.may_wait_for.lock();
        if !self.gates().may_wait_for_user() {
            *may_wait_for = GateSet::default();
        }
        may_wait_for.has_unset()
    }

    /// The gates of the command's context.
    pub(crate) fn gates(&self) -> &Gates {
        &self.queue.gates
    }

    /// Waits until the command has ended, and returns the worst outcome seen on the way.
    pub(crate) fn wait(&self) -> Result<i32> {
        let (mut worst, _timed) = (0, crate::profile::Stopwatch::waiting("memory in use"));
        while let Some(fence) = self.queue.timeline.blocker(self.number)? {
            worst = worst.min(fence.wait(self.queue.patience)?);
        }
        Ok(worst)
    }
}
