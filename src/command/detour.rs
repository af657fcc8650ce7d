//! Keeps failing user events away from where they crash Intel's CPU runtime.
//!
//! That driver crashes when a command on an out-of-order queue fails, or when two events of one wait
//! list do. It also overlooks a failed event of the command's own queue. So while a user event may fail,
//! a wait list becomes one [`Join`], and a command that has one leaves its out-of-order queue for a lane.

use std::slice;
use std::sync::Arc;

use opencl_sys as cl;

use super::{Command, Waits};
use crate::blocking::stubbornly;
use crate::device::Driver;
use crate::driver::{Owned, checked, create, kind};
use crate::error::Result;
use crate::event::{Event, callback};
use crate::lifetime::{Join, Lanes, Signal, Traffic};
use crate::queue::{Queue, QueueProperties};

/// What a command gets in place of its wait list and its queue.
pub(super) struct Detour {
    pub(super) waits: Waits,
    pub(super) lane: Option<Owned<kind::Queue>>,
}

impl Queue {
    #[inline]
    pub(super) fn lanes(&self) -> Option<&Lanes> {
        self.track().lanes.as_ref()
    }

    /// What an empty wait list means to a marker, spelt out, if the driver would overlook the lanes.
    pub(super) fn unfinished_events(&self) -> Result<Vec<Event>> {
        self.track().mark_foreign_work()?;
        Event::of_stamps(self.context(), self.track().stamps())
    }

    fn idle_lane(&self, lanes: &Lanes) -> Result<Owned<kind::Queue>> {
        let (context, device) = (self.context().raw(), self.device().raw());
        let properties = (self.properties() & QueueProperties::PROFILING).bits();
        // SAFETY: the context and its device are alive, and the new queue is ours.
        let new =
            || unsafe { Owned::adopt(create!(clCreateCommandQueue(context, device, properties))?) };
        lanes.take().map_or_else(new, Ok)
    }

    /// Gives back a lane that has been given `command`.
    #[cold]
    pub(super) fn leave_lane(&self, lane: Owned<kind::Queue>, command: &Arc<Signal>) {
        // SAFETY: the queue is alive.
        stubbornly(|| unsafe { checked!(clFlush(lane.raw())) });
        if let Some(lanes) = self.lanes() {
            lanes.put_back(lane, command);
        }
    }
}

impl Command<'_> {
    #[inline]
    pub(super) fn detour(&self, waits: &Waits, gated: bool) -> Result<Option<Box<Detour>>> {
        let is_needed = self.queue.lanes().is_some()
            || (gated && self.queue.device().driver() == Driver::IntelCpu);
        is_needed.then(|| self.plan_detour(waits.clone())).transpose()
    }

    #[cold]
    fn plan_detour(&self, mut waits: Waits) -> Result<Box<Detour>> {
        let (lanes, mut lane) = (self.queue.lanes(), None);
        waits.extend(lanes.into_iter().flat_map(Lanes::unfinished_barriers));
        if self.queue.context().traffic().may_fail() {
            waits.retain(|event| !matches!(event.poll(), Ok(Some(cl::CL_COMPLETE))));
            if let Some(lanes) = lanes.filter(|_| !waits.is_empty()) {
                lane = Some(self.queue.idle_lane(lanes)?);
            }
            let may_be_own = self.after.iter().any(|event| event.may_be_on(self.queue));
            if waits.len() > 1 || (may_be_own && !waits.is_empty()) {
                waits = slice::from_ref(&self.join(&waits)?).into();
            }
        }
        Ok(Box::new(Detour { waits, lane }))
    }

    fn join(&self, events: &[Arc<Signal>]) -> Result<Arc<Signal>> {
        let (context, traffic) = (self.queue.context(), self.queue.context().traffic());
        // SAFETY: the context is alive.
        let gate = unsafe { Signal::user(context.raw()) }?;
        let join = Join::new(traffic, &gate, events);
        watch(&join, traffic).inspect_err(|_| _ = join.set(traffic, cl::CL_COMPLETE))?;
        Ok(gate)
    }
}

/// Reviews a join until it is set. It watches one event at a time, since many joins share many events.
fn watch(join: &Arc<Join>, traffic: &Arc<Traffic>) -> Result<()> {
    let Some(event) = join.awaited() else { return Ok(()) };
    let (join, traffic) = (join.clone(), traffic.clone());
    let review = move |status| {
        stubbornly(|| join.review(&traffic, status < 0).and_then(|()| watch(&join, &traffic)));
        traffic.release_failed();
    };
    callback::register(event, cl::CL_COMPLETE, Box::new(review))
}
