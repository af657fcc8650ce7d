//! Timelines on the real driver, and the stamps that point into them.

use std::ops::RangeInclusive;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::fate::GateSet;
use super::timeline::{Stream, Timeline};
use super::{Failure, Holdback, Lanes, QueueFailures, Signal, Traffic, WaitLists};
use crate::driver::{Owned, RawHandle, checked, kind};
use crate::error::{Error, Result};

/// A driver queue as its timeline sees it.
pub(crate) struct DriverQueue {
    /// `None` once the queue is released, and on the timeline of a lone event.
    handle: Option<Owned<kind::Queue>>,
    /// Where failures are noted. `None` for a lone event, which is no command of ours.
    traffic: Option<Arc<Traffic>>,
    failures: Arc<QueueFailures>,
    holdback: Option<Arc<Holdback>>,
    must_poll: bool,
}

impl DriverQueue {
    fn raw(&self) -> Result<RawHandle> {
        self.handle.as_ref().map(Owned::raw).ok_or_else(|| {
            Error::refused("enqueue", opencl_sys::CL_INVALID_COMMAND_QUEUE, "the queue is released")
        })
    }
}

impl Stream for DriverQueue {
    type Fence = Arc<Signal>;

    fn marker(&self) -> Result<Arc<Signal>> {
        let (queue, mut event) = (self.raw()?, null_mut());
        // SAFETY: the queue is alive, and the call returns an event that is ours.
        unsafe {
            checked!(clEnqueueMarkerWithWaitList(queue, 0, null(), &raw mut event))?;
            Owned::adopt(event).map(|marker| Signal::new(marker, self.must_poll))
        }
    }

    fn flush(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        self.handle.as_ref().map_or(Ok(()), |queue| unsafe { checked!(clFlush(queue.raw())) })
    }

    fn can_flush(&self) -> bool {
        let held = self.holdback.as_ref().zip(self.traffic.as_ref());
        held.is_none_or(|(holdback, traffic)| holdback.allows_flush(traffic))
    }

    fn has_ended(&self, fence: &Arc<Signal>) -> bool {
        let Ok(Some(outcome)) = fence.poll() else { return false };
        if let Some(traffic) = self.traffic.as_ref().filter(|_| outcome < 0) {
            self.failures.note(fence.failure(outcome, traffic).0);
            traffic.keep_failed(fence);
        }
        true
    }

    fn is_doomed(&self, fence: &Arc<Signal>) -> bool {
        fence.doom().is_some()
    }

    #[inline]
    fn retire(&self, fence: &Arc<Signal>, since: RangeInclusive<u64>, is_alone: bool) {
        if let (Ok(Some(outcome @ ..0)), Some(traffic)) = (fence.poll(), &self.traffic) {
            let failure = fence.failure(outcome, traffic).0;
            // Memory knows by itself of a write that a gate may fail.
            let is_accounted_for = fence.doom().is_some()
                || (is_alone && fence.risks().is_some() && !failure.is_of_the_device());
            if !is_accounted_for {
                note_loss(traffic, &self.failures, since, failure);
            }
        }
    }
}

/// Takes these commands for failed: one of them has, and the later ones may have used its result.
#[cold]
fn note_loss(traffic: &Traffic, on: &QueueFailures, numbers: RangeInclusive<u64>, why: &Failure) {
    on.add_loss(numbers, why.clone());
    traffic.has_losses.store(true, Ordering::Release);
}

/// A queue's timeline. Stamps share it, so that they need not keep the queue alive.
pub(crate) struct Track {
    pub(crate) timeline: Timeline<DriverQueue>,
    traffic: Arc<Traffic>,
    pub(crate) failures: Arc<QueueFailures>,
    /// The gates that its commands may be waiting for.
    pub(super) holds: Mutex<GateSet>,
    holdback: Option<Arc<Holdback>>,
    /// Only an out-of-order queue on Intel's CPU runtime has these. No thread may wait for such a queue
    /// inside the driver either, which deadlocks when it gives one waiting thread the wait of another.
    pub(crate) lanes: Option<Lanes>,
    /// Empty, except on NVIDIA's driver.
    pub(crate) wait_lists: WaitLists,
    /// How long a polling wait spins before it sleeps.
    pub(crate) spin: Duration,
    /// Whether other code has the queue's handle, and may enqueue commands that we do not see.
    pub(crate) exported: AtomicBool,
}

impl Track {
    pub(crate) fn new(
        traffic: &Arc<Traffic>,
        queue: Owned<kind::Queue>,
        in_order: bool,
        spin: Duration,
        holdback: Option<Arc<Holdback>>,
        lanes: Option<Lanes>,
    ) -> Arc<Self> {
        let failures = Arc::<QueueFailures>::default();
        let stream = DriverQueue {
            handle: Some(queue),
            traffic: Some(traffic.clone()),
            failures: failures.clone(),
            holdback: holdback.clone(),
            must_poll: lanes.is_some(),
        };
        let timeline = Timeline::new(stream, in_order);
        let track = Self { holdback, lanes, spin, ..Self::over(timeline, traffic, failures) };
        let track = Arc::new(track);
        traffic.add_track(&track);
        track
    }

    fn over(
        timeline: Timeline<DriverQueue>,
        traffic: &Arc<Traffic>,
        failures: Arc<QueueFailures>,
    ) -> Self {
        let (holdback, lanes, wait_lists, spin, exported, holds) = Default::default();
        let traffic = traffic.clone();
        Self { timeline, traffic, failures, holds, holdback, lanes, wait_lists, spin, exported }
    }

    /// The error for a caller who has seen that an event failed. `number` is that of its command,
    /// if it is one of this queue's.
    #[cold]
    pub(crate) fn report(&self, event: &Signal, outcome: i32, number: Option<u64>) -> Error {
        let (failure, is_news) = event.failure(outcome, &self.traffic);
        if let Some(number) = number.filter(|_| is_news && event.risks().is_none()) {
            note_loss(&self.traffic, &self.failures, self.timeline.in_doubt_with(number), failure);
        }
        self.failures.tell(failure);
        event.error(failure)
    }

    /// Announces the wait list of the next command, which may be behind a gate.
    #[cold]
    pub(crate) fn expect_waits(self: &Arc<Self>, waits: &[Arc<Signal>]) {
        if let Some(holdback) = self.holdback.as_ref().filter(|_| !waits.is_empty()) {
            // This runs the earlier commands, while that is still possible.
            self.stamps().iter().for_each(|stamp| _ = stamp.poll());
            holdback.add(waits);
        }
    }

    /// Whether a flush may be owed after a gate has been set.
    pub(super) fn holds_flushes_back(&self) -> bool {
        self.holdback.is_some()
    }

    /// Whether a flush would return.
    pub(crate) fn can_flush(&self) -> bool {
        self.holdback.as_ref().is_none_or(|holdback| holdback.allows_flush(&self.traffic))
    }

    /// Stamps that cover all of our commands so far.
    pub(crate) fn stamps(self: &Arc<Self>) -> Stamps {
        self.timeline.outstanding().into_iter().map(|number| self.stamp(number)).collect()
    }

    pub(crate) fn stamp(self: &Arc<Self>, number: u64) -> Stamp {
        Stamp { track: self.clone(), number }
    }

    /// On an exported queue, enqueues a marker that stands for the commands of other code.
    pub(crate) fn mark_foreign_work(&self) -> Result<()> {
        if self.exported.load(Ordering::Relaxed) {
            self.timeline
                .submit(self.traffic.has_gates(), true, |queue, _| queue.marker().map(Some))?;
        }
        Ok(())
    }

    /// Releases the driver's queue: an out-of-order one only after its commands have ended.
    /// Existing stamps stay valid.
    pub(crate) fn close(&self) -> Result<()> {
        let is_shared = self.exported.swap(false, Ordering::Relaxed);
        let queue = self.timeline.close(|queue| queue.handle.take())?;
        // Some drivers finish the queue's commands first.
        crate::blocking::block(move || {
            self.lanes.iter().for_each(Lanes::close);
            if let Some(queue) = queue.filter(|_| !is_shared && !self.timeline.is_in_order()) {
                // The commands have ended, but Intel's CPU runtime deadlocks if one of its workers
                // has yet to let go of an out-of-order queue that is released.
                // SAFETY: the queue is alive.
                let _ = unsafe { checked!(clFinish(queue.raw())) };
            }
        });
        Ok(())
    }
}

/// One command: a timeline and a number on it.
#[derive(Clone)]
pub(crate) struct Stamp {
    pub(crate) track: Arc<Track>,
    pub(crate) number: u64,
}

impl PartialEq for Stamp {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.track, &other.track) && self.number == other.number
    }
}

pub(crate) type Stamps = SmallVec<[Stamp; 2]>;

impl Stamp {
    /// The stamp of an event that belongs to none of our queues.
    pub(crate) fn of_lone_event(traffic: &Arc<Traffic>, signal: Arc<Signal>) -> Self {
        let (handle, holdback, failures) = (None, None, Arc::default());
        let stream = DriverQueue { handle, traffic: None, failures, holdback, must_poll: false };
        let holds = signal.risks().map(|risks| risks.holds.clone()).unwrap_or_default().into();
        let (timeline, number) = Timeline::of_one(stream, signal);
        Arc::new(Track { holds, ..Track::over(timeline, traffic, Arc::default()) }).stamp(number)
    }

    /// Asks the driver whether the command has ended. Asking again will in the end say yes.
    pub(crate) fn poll(&self) -> bool {
        matches!(self.track.timeline.blocker(self.number), Ok(None))
    }

    /// Whether the command could be waiting for a user event, so that a wait for it could hang.
    pub(crate) fn may_be_gated(&self) -> bool {
        let mut holds = self.track.holds.lock();
        if !self.traffic().is_gated() {
            *holds = GateSet::default();
        }
        holds.has_unset()
    }

    pub(crate) fn traffic(&self) -> &Traffic {
        &self.track.traffic
    }

    /// Waits until the command has ended, and returns the worst outcome seen on the way.
    pub(crate) fn wait(&self) -> Result<i32> {
        let mut worst = 0;
        while let Some(fence) = self.track.timeline.blocker(self.number)? {
            worst = worst.min(fence.wait(self.track.spin)?);
        }
        Ok(worst)
    }
}
