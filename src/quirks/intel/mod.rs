//! Intel's CPU runtime.
//!
//! It crashes when a command on an out-of-order queue fails, or when two events of one wait list do.
//! It also overlooks a failed event of the command's own queue. So while a user event may fail, a
//! wait list becomes one [join](Joins), and a command that has one leaves its out-of-order queue
//! for a [lane](Lanes).
//!
//! It also deadlocks when several threads wait inside it for one out-of-order queue, so those poll.

mod join;
mod lanes;

use std::sync::Arc;

use opencl_sys as cl;

pub(super) use join::Joins;
pub(super) use lanes::Lanes;

use crate::driver::{Owned, checked, kind};
use crate::error::Result;
use crate::lifetime::{Gates, Waits};

/// What a command gets in place of its wait list and its queue.
pub(super) struct Detour {
    pub(super) waits: Waits,
    pub(super) lane: Option<Owned<kind::Queue>>,
}

impl Detour {
    /// `may_be_own` is whether one of the events may be of the command's own queue.
    pub(super) fn plan(
        (gates, joins): (&Gates, &Arc<Joins>),
        lanes: Option<&Lanes>,
        mut waits: Waits,
        may_be_own: bool,
    ) -> Result<Self> {
        let mut lane = None;
        waits.extend(lanes.into_iter().flat_map(Lanes::unfinished_barriers));
        if gates.may_fail() {
            waits.retain(|event| !matches!(event.poll(), Ok(Some(cl::CL_COMPLETE))));
            lane = lanes.filter(|_| !waits.is_empty()).map(Lanes::take).transpose()?;
            if waits.len() > 1 || (may_be_own && !waits.is_empty()) {
                waits = smallvec::smallvec![joins.join(&waits)?];
            }
        }
        Ok(Self { waits, lane })
    }
}

/// Comes before an out-of-order queue is released. Its commands have ended, but the driver deadlocks
/// if one of its workers has yet to let go of the queue.
pub(super) fn let_workers_leave(queue: &Owned<kind::Queue>) {
    // SAFETY: the queue is alive.
    let _ = unsafe { checked!(clFinish(queue.raw())) };
}
