//! Timelines on the real driver, the stamps that point into them, and what a context's queues share.

use std::collections::BTreeMap;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;

use super::timeline::{Stream, Timeline};
use super::{Holdback, Signal};
use crate::driver::{Owned, RawHandle, checked, kind};
use crate::error::{Error, Result};

/// What the queues of one context share.
#[derive(Default)]
pub(crate) struct Traffic {
    tracks: Mutex<Vec<Weak<Track>>>,
    /// User events and foreign events not known to have ended. Any command may be behind one.
    gates: Mutex<Vec<Arc<Signal>>>,
    has_gates: AtomicBool,
    /// The status of a failed command that no call has reported yet, or zero.
    unreported: AtomicI32,
    /// Written while a gate fails, and read while a command that may be behind it is enqueued.
    /// PoCL never ends a command whose wait list fails between the check and the enqueue.
    pub(crate) failing: RwLock<()>,
    /// The events of failed commands, by handle. PoCL goes on writing to one until all that it
    /// waited for has ended too, whether or not it has been released.
    failed: Mutex<BTreeMap<usize, Arc<Signal>>>,
}

impl Traffic {
    pub(crate) fn add_gate(&self, gate: Arc<Signal>) {
        let mut gates = self.gates.lock();
        gates.push(gate);
        self.has_gates.store(true, Ordering::Release);
    }

    pub(crate) fn remove_gate(&self, gate: &Arc<Signal>) {
        let mut gates = self.gates.lock();
        gates.retain(|other| !Arc::ptr_eq(other, gate));
        self.has_gates.store(!gates.is_empty(), Ordering::Release);
    }

    /// Whether some command could be waiting for the host.
    #[inline]
    pub(crate) fn is_gated(&self) -> bool {
        self.has_gates.load(Ordering::Acquire) && self.poll_gates()
    }

    /// Lets go of foreign events that have ended, which nothing tells us of.
    pub(crate) fn forget_open_gates(&self) {
        self.is_gated();
    }

    fn poll_gates(&self) -> bool {
        let mut gates = self.gates.lock();
        // A gate that is failing counts until the commands behind it have failed too.
        while gates.pop_if(|gate| gate.has_ended() && !self.failing.is_locked_exclusive()).is_some()
        {
        }
        self.has_gates.store(!gates.is_empty(), Ordering::Release);
        !gates.is_empty()
    }

    fn tracks(&self) -> Vec<Arc<Track>> {
        self.tracks.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Makes up for the flushes that were put off because of a gate which has now been set.
    pub(crate) fn flush_held_back(&self) -> Result<()> {
        let mut held = self.tracks().into_iter().filter(|track| track.holdback.is_some());
        held.try_for_each(|track| track.timeline.flush())
    }

    /// Stamps that cover all commands so far on all queues.
    pub(crate) fn stamps(&self) -> Stamps {
        let cover = |track: &Arc<Track>| {
            // Foreign commands are covered where the driver allows. Ours are covered regardless.
            let _ = track.mark_foreign_work();
            track.stamps()
        };
        self.tracks().iter().flat_map(cover).collect()
    }

    /// Lets the events of failed commands go, after whatever they may have waited for.
    /// The caller holds no lock.
    pub(crate) fn release_failed(&self) {
        let mut failed = std::mem::take(&mut *self.failed.lock());
        if self.is_gated() {
            self.failed.lock().append(&mut failed);
        } else if !failed.is_empty() {
            super::pending::keep(self.stamps(), failed);
        }
    }

    /// Fails, once, if a command has failed and nobody was told. Its results may be missing.
    pub(crate) fn report_failure(&self) -> Result<()> {
        match self.unreported.swap(0, Ordering::Relaxed) {
            0 => Ok(()),
            status => Err(Error::CommandFailed { status }),
        }
    }

    /// Turns a command's outcome into a result. A failure is then reported, with all before it.
    pub(crate) fn verdict(&self, outcome: i32) -> Result<()> {
        if outcome >= 0 {
            return Ok(());
        }
        // Looking at the queues makes them notice their failed commands now, not later.
        drop(self.stamps());
        self.unreported.store(0, Ordering::Relaxed);
        Err(Error::CommandFailed { status: outcome })
    }
}

/// A driver queue as its timeline sees it.
pub(crate) struct DriverQueue {
    /// `None` once the queue is released, and on the timeline of a lone event.
    handle: Option<Owned<kind::Queue>>,
    /// Where failures are noted. `None` for a lone event, which is no command of ours.
    traffic: Option<Arc<Traffic>>,
    holdback: Option<Arc<Holdback>>,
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
            Owned::adopt(event).map(Signal::new)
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
            traffic.unreported.store(outcome, Ordering::Relaxed);
            traffic.failed.lock().insert(fence.raw().addr(), fence.clone());
        }
        true
    }
}

/// A queue's timeline. Stamps share it, so that they need not keep the queue alive.
pub(crate) struct Track {
    pub(crate) timeline: Timeline<DriverQueue>,
    traffic: Arc<Traffic>,
    holdback: Option<Arc<Holdback>>,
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
    ) -> Arc<Self> {
        let stream = DriverQueue {
            handle: Some(queue),
            traffic: Some(traffic.clone()),
            holdback: holdback.clone(),
        };
        let timeline = Timeline::new(stream, in_order);
        let track = Arc::new(Self { holdback, spin, ..Self::over(timeline, traffic) });
        let mut tracks = traffic.tracks.lock();
        tracks.retain(|track| track.strong_count() > 0);
        tracks.push(Arc::downgrade(&track));
        track
    }

    fn over(timeline: Timeline<DriverQueue>, traffic: &Arc<Traffic>) -> Self {
        let (traffic, exported) = (traffic.clone(), false.into());
        Self { timeline, traffic, holdback: None, spin: Duration::ZERO, exported }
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
                .submit(self.traffic.is_gated(), true, |queue, _| queue.marker().map(Some))?;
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

pub(crate) type Stamps = SmallVec<[Stamp; 2]>;

impl Stamp {
    /// The stamp of an event that belongs to none of our queues.
    pub(crate) fn of_lone_event(traffic: &Arc<Traffic>, signal: Arc<Signal>) -> Self {
        let (timeline, number) =
            Timeline::of_one(DriverQueue { handle: None, traffic: None, holdback: None }, signal);
        Arc::new(Track::over(timeline, traffic)).stamp(number)
    }

    /// Asks the driver whether the command has ended. Asking again will in the end say yes.
    pub(crate) fn poll(&self) -> bool {
        matches!(self.track.timeline.blocker(self.number), Ok(None))
    }

    pub(crate) fn may_be_gated(&self) -> bool {
        self.track.traffic.is_gated()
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
