//! The hooks of one context.

use std::sync::Arc;

use super::identity::Driver;
use super::nvidia::{self, KeptSubBuffers, Leftovers, Region, SubBufferCare};
use super::{intel, mesa, oclgrind, pocl};
use crate::driver::{Borrowed, EnqueueArgs, Owned, RawHandle, kind};
use crate::error::{Error, Result};
use crate::lifetime::{BareEvent, Cause, Failure, Gates, QueueList, QueueState, Stamp};
use crate::lifetime::{UsageLock, pending};

/// What the work-arounds keep for one context. It does not keep the context alive.
pub(crate) struct ContextQuirks {
    pub(super) driver: Driver,
    pub(super) context: Borrowed,
    pub(super) gates: Arc<Gates>,
    queues: Arc<QueueList>,
    failed_events: Arc<pocl::FailedEvents>,
    pub(super) joins: Option<Arc<intel::Joins>>,
    pub(super) sub_buffers: Option<SubBufferCare>,
}

impl ContextQuirks {
    pub(crate) fn new(
        driver: Driver,
        context: Borrowed,
        device_count: usize,
        gates: &Arc<Gates>,
        queues: &Arc<QueueList>,
    ) -> Arc<Self> {
        let failed_events = Arc::<pocl::FailedEvents>::default();
        let joins = (driver == Driver::IntelCpu).then(|| {
            let own = (failed_events.clone(), gates.clone(), queues.clone());
            intel::Joins::new(context, gates, move || own.0.release(&own.1, &own.2))
        });
        let sub_buffers = (driver == Driver::Nvidia)
            .then(|| SubBufferCare::new(context, device_count == 1, gates, queues));
        let (gates, queues) = (gates.clone(), queues.clone());
        Arc::new(Self { driver, context, gates, queues, failed_events, joins, sub_buffers })
    }

    /// Whether a gate could hold up or fail the next command.
    #[inline]
    pub(crate) fn may_be_behind_gate(&self) -> bool {
        match self.driver {
            Driver::Rusticl => mesa::may_be_behind_gate(&self.gates),
            _ => self.gates.has_unset(),
        }
    }

    /// Completes a user event, or fails it. The caller holds no lock.
    pub(crate) fn set_gate(&self, gate: &Arc<BareEvent>, failure: Option<Cause>) -> Result<()> {
        if failure.is_some() && self.driver.is_pocl() {
            pocl::before_gate_fails(&self.queues);
        }
        let (fails, paused) = (failure.is_some(), self.sub_buffers.as_ref().map(|it| it.pause()));
        let set = self.gates.set(gate, failure);
        drop(paused);
        let result = set.and_then(|()| self.after_gate_is_set(fails));
        self.failed_events.release(&self.gates, &self.queues);
        result
    }

    fn after_gate_is_set(&self, has_failed: bool) -> Result<()> {
        match (self.driver, &self.joins) {
            (_, Some(joins)) => _ = joins.update_all(has_failed),
            (Driver::Rusticl, _) => mesa::after_gate_is_set(&self.gates, &self.queues),
            (Driver::Oclgrind, _) => oclgrind::after_gate_is_set(&self.queues)?,
            _ => {}
        }
        Ok(())
    }

    /// At the end of the program, sets the relays that a gate has decided. No callback is left to.
    pub(crate) fn set_relays_at_exit(&self) {
        if let Some(joins) = &self.joins {
            pending::wait_at_exit(|| joins.update_all(false), || self.gates.may_wait_for_user());
            self.failed_events.release(&self.gates, &self.queues);
        }
    }

    pub(super) fn after_failure(&self, command: &Arc<BareEvent>) {
        // Mesa's driver keeps the memory of a failed command for as long as its event lives.
        if self.driver != Driver::Rusticl {
            self.failed_events.keep(command);
        }
    }

    /// Whether a call may give `status` only because a command was abandoned behind a failed gate.
    pub(crate) fn may_be_due_to_gate(&self, status: i32) -> bool {
        status == opencl_sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            || (self.driver == Driver::Nvidia && nvidia::echoes_failed_gate(&self.gates, status))
    }

    /// Passes on an error of `clFinish`, unless it only stands for a failed command. In that case it
    /// waits for `stamps`, after which the queue knows of the failure.
    pub(crate) fn after_finish_error(
        &self,
        error: Error,
        queue: &QueueState,
        stamps: &[Stamp],
    ) -> Result<()> {
        if self.may_be_due_to_gate(error.status()) {
            stamps.iter().try_for_each(|stamp| stamp.wait().map(drop))
        } else if self.driver == Driver::Rusticl {
            mesa::after_finish_error(error, queue, stamps)
        } else {
            Err(error)
        }
    }

    /// A failure that `finish` must report even if its cause has been reported before.
    pub(crate) fn repeated_failure(&self, queue: &QueueState) -> Option<Failure> {
        (self.driver == Driver::Rusticl).then(|| mesa::repeated_failure(queue))?
    }

    /// A sub-buffer of a block, and its reference unless the block owns that. `new` makes one.
    pub(crate) fn sub_buffer(
        &self,
        block: (&UsageLock, &KeptSubBuffers),
        region: Region,
        new: impl Fn() -> Result<Owned<kind::Memory>>,
    ) -> Result<(RawHandle, Option<Owned<kind::Memory>>)> {
        match &self.sub_buffers {
            Some(care) => Ok((care.get(block, region, new)?, None)),
            None => new().map(|handle| (handle.raw(), Some(handle))),
        }
    }

    /// Comes before a command uses a sub-buffer of `buffer`, under the lock of its usage. `send`
    /// enqueues a command of the work-around's, which all later ones on the buffer wait for.
    pub(crate) fn before_use_of_sub_buffer(
        &self,
        kept: &KeptSubBuffers,
        buffer: RawHandle,
        send: impl FnOnce(&dyn Fn(&EnqueueArgs) -> Result<()>) -> Result<Stamp>,
    ) -> Result<()> {
        self.sub_buffers.as_ref().map_or(Ok(()), |care| care.move_to_device(kept, buffer, send))
    }

    /// Comes after the drop of a sub-buffer whose reference the block owns.
    pub(crate) fn drop_sub_buffer(&self, block: (&UsageLock, &KeptSubBuffers), handle: RawHandle) {
        self.sub_buffers.iter().for_each(|care| care.note_drop(block, handle));
    }

    /// What is left of the sub-buffers of a block that is being freed. It goes before the buffer.
    pub(crate) fn take_sub_buffers(&self, kept: &mut KeptSubBuffers) -> Leftovers {
        self.sub_buffers.as_ref().map(|care| care.take(kept)).unwrap_or_default()
    }

    /// Whether a sub-buffer or an image over a buffer may be released while commands use it.
    /// PoCL 7 aborts over that.
    pub(crate) fn can_release_part_in_use(&self) -> bool {
        self.driver != Driver::Pocl7
    }

    /// Whether a sub-buffer must be dropped after an image over it. The image holds it, and would
    /// otherwise upset the order in which NVIDIA's driver must delete them.
    pub(crate) fn must_drop_sub_buffer_after_image(&self) -> bool {
        self.sub_buffers.is_some()
    }
}
