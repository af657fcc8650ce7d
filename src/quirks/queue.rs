//! The hooks of one queue.

use std::sync::Arc;

use super::intel::{self, Detour, Lanes};
use super::oclgrind::FlushBlockers;
use super::{ContextQuirks, Driver};
use crate::driver::{Borrowed, Owned, RawHandle, kind};
use crate::error::Result;
use crate::lifetime::{BareEvent, QueueHooks, QueueState, Waits};

/// What the work-arounds keep for one queue.
pub(crate) struct QueueQuirks {
    context: Arc<ContextQuirks>,
    is_in_order: bool,
    lanes: Option<Lanes>,
    flush_blockers: Option<FlushBlockers>,
}

/// The way of one command to the driver, from [`QueueQuirks::before_enqueue`].
pub(crate) struct Route(Option<Box<Detour>>);

impl Route {
    /// The wait list to give the driver in place of `own`.
    #[inline]
    pub(crate) fn waits<'a>(&'a self, own: &'a Waits) -> &'a Waits {
        self.0.as_ref().map_or(own, |detour| &detour.waits)
    }

    /// The queue to give the driver in place of `own`.
    #[inline]
    pub(crate) fn queue(&self, own: RawHandle) -> RawHandle {
        self.0.as_ref().and_then(|detour| detour.lane.as_ref()).map_or(own, Owned::raw)
    }
}

impl QueueQuirks {
    pub(crate) fn new(
        context: &Arc<ContextQuirks>,
        device: Borrowed,
        properties: u64,
    ) -> Arc<Self> {
        let is_in_order = properties & opencl_sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let lanes = (context.driver == Driver::IntelCpu && !is_in_order)
            .then(|| Lanes::new([context.context, device], properties));
        let flush_blockers = (context.driver == Driver::Oclgrind).then(FlushBlockers::default);
        Arc::new(Self { context: context.clone(), is_in_order, lanes, flush_blockers })
    }

    /// Comes before each command, which is `gated` if it may be behind a gate. `may_wait_for_own`
    /// tells whether the user's wait list may have an event of this queue.
    #[inline]
    pub(crate) fn before_enqueue(
        &self,
        queue: &Arc<QueueState>,
        waits: &Waits,
        gated: bool,
        may_wait_for_own: impl FnOnce() -> bool,
    ) -> Result<Route> {
        if !gated && self.lanes.is_none() {
            return Ok(Route(None));
        }
        self.plan_route(queue, waits, may_wait_for_own())
    }

    #[cold]
    fn plan_route(&self, queue: &Arc<QueueState>, waits: &Waits, own: bool) -> Result<Route> {
        self.flush_blockers.iter().for_each(|blockers| blockers.add(queue, waits));
        let Some(joins) = &self.context.joins else { return Ok(Route(None)) };
        let context = (&*self.context.gates, joins);
        Ok(Route(Some(Detour::plan(context, self.lanes.as_ref(), waits.clone(), own)?.into())))
    }

    /// Comes after the driver has accepted a command, with its number and its event.
    #[inline]
    pub(crate) fn after_enqueue(
        &self,
        route: Route,
        queue: &Arc<QueueState>,
        waits: &Waits,
        gated: bool,
        (number, event): &(u64, Option<Arc<BareEvent>>),
    ) {
        if gated && let Some(sub_buffers) = &self.context.sub_buffers {
            sub_buffers.note_waits(queue, *number, waits);
        }
        if let Some(detour) = route.0
            && let (Some(lanes), Some(lane), Some(event)) = (&self.lanes, detour.lane, event)
        {
            lanes.put_back(lane, event);
        }
    }

    /// Whether the driver's queue has all of this queue's commands, so that `clFinish` and a marker
    /// with no wait list cover them.
    pub(crate) fn driver_sees_all_commands(&self) -> bool {
        self.lanes.is_none()
    }

    /// Enqueues a barrier by way of `enqueue`. `bare` gives the event of what that returns.
    pub(crate) fn barrier<E>(
        &self,
        enqueue: impl FnOnce() -> Result<E>,
        bare: fn(&E) -> &Arc<BareEvent>,
    ) -> Result<E> {
        let Some(lanes) = &self.lanes else { return enqueue() };
        let earlier = lanes.unfinished_barriers();
        enqueue().inspect(|barrier| lanes.add_barrier(bare(barrier), &earlier))
    }
}

impl QueueHooks for QueueQuirks {
    fn can_flush(&self) -> bool {
        self.flush_blockers.as_ref().is_none_or(|it| it.allow_flush(&self.context.gates))
    }

    fn flush_may_stop_short(&self) -> bool {
        self.context.driver == Driver::Oclgrind
    }

    #[inline]
    fn must_poll(&self) -> bool {
        self.lanes.is_some()
    }

    fn may_lose_order(&self) -> bool {
        // Intel's runtime must get no event beside the one that joins a wait list.
        self.context.gates.has_had_any() && self.context.joins.is_none()
    }

    fn after_failure(&self, command: &Arc<BareEvent>) {
        self.context.after_failure(command);
    }

    fn before_release(&self, queue: Option<&Owned<kind::Queue>>, is_lent: bool) {
        self.lanes.iter().for_each(Lanes::close);
        if let Some(queue) = queue.filter(|_| !is_lent && !self.is_in_order) {
            intel::let_workers_leave(queue);
        }
    }
}
