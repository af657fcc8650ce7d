//! In-order driver queues that run some of an out-of-order queue's commands, each one at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::blocking::retry_quietly;
use crate::driver::{Borrowed, Owned, checked, create, kind};
use crate::error::Result;
use crate::lifetime::BareEvent;
use crate::sync::{Mutex, rank};

/// A driver queue, and its last command.
type Lane = (Owned<kind::Queue>, Arc<BareEvent>);

/// The lanes of one out-of-order queue.
pub(in crate::quirks) struct Lanes {
    /// The queue's own, which are alive whenever a command is enqueued.
    context_and_device: [Borrowed; 2],
    properties: u64,
    lanes: Mutex<VecDeque<Lane>, rank::EventList>,
    /// The barriers that no later one stands for. The driver cannot make them hold on other lanes.
    barriers: Mutex<Vec<Arc<BareEvent>>, rank::EventList>,
}

impl Lanes {
    /// `properties` are those of the out-of-order queue.
    pub(in crate::quirks) fn new(context_and_device: [Borrowed; 2], properties: u64) -> Self {
        let properties = properties & opencl_sys::CL_QUEUE_PROFILING_ENABLE;
        Self { context_and_device, properties, lanes: Mutex::default(), barriers: Mutex::default() }
    }

    /// The next lane in turn if it is idle, or else a new one, for a command that is being enqueued.
    pub(super) fn take(&self) -> Result<Owned<kind::Queue>> {
        let mut lanes = self.lanes.lock();
        match lanes.pop_front() {
            Some((lane, last)) if last.has_ended() => return Ok(lane),
            busy => lanes.extend(busy),
        }
        drop(lanes);
        let [Borrowed(context), Borrowed(device)] = self.context_and_device;
        // SAFETY: the command's queue keeps both alive, and the new queue is ours.
        unsafe { Owned::adopt(create!(clCreateCommandQueue(context, device, self.properties))?) }
    }

    /// Takes back a lane that has been given `command`.
    pub(in crate::quirks) fn put_back(&self, lane: Owned<kind::Queue>, command: &Arc<BareEvent>) {
        // SAFETY: the queue is alive.
        retry_quietly(|| unsafe { checked!(clFlush(lane.raw())) });
        self.lanes.lock().push_back((lane, command.clone()));
    }

    /// Notes a barrier that waits for the `earlier` ones. Another thread may have added one since.
    pub(in crate::quirks) fn add_barrier(
        &self,
        barrier: &Arc<BareEvent>,
        earlier: &[Arc<BareEvent>],
    ) {
        let mut barriers = self.barriers.lock();
        barriers.retain(|other| !earlier.iter().any(|it| Arc::ptr_eq(it, other)));
        barriers.push(barrier.clone());
    }

    pub(in crate::quirks) fn unfinished_barriers(&self) -> Vec<Arc<BareEvent>> {
        let mut barriers = self.barriers.lock();
        barriers.retain(|barrier| !barrier.has_ended());
        barriers.clone()
    }

    /// Releases the lanes, whose commands have ended.
    pub(in crate::quirks) fn close(&self) {
        self.barriers.lock().clear();
        let lanes = std::mem::take(&mut *self.lanes.lock());
        drop(lanes);
    }
}
