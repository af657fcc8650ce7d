//! Chooses the moments at which the driver survives making and releasing a sub-buffer.
//!
//! A block owns its sub-buffers here, and releases them in [order](super::release_order). Any moment
//! will do until a command has waited for a gate. From then on a thread of the driver's may be at
//! work on the buffer: see [`Backlog`] and [`catch_up`].

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::backlog::{Backlog, WaitLists};
use super::catch_up::catch_up;
use super::release_order::{Region, ReleaseOrder};
use crate::blocking::{block, poll_until};
use crate::driver::{Borrowed, EnqueueArgs, Owned, RawHandle, enqueue, kind};
use crate::driver::{is_forked, refuse_if_forked};
use crate::error::Result;
use crate::lifetime::{After, BareEvent, Gates, QueueList, QueueState, Stamp, UsageLock, pending};
use crate::sync::{Mutex, RwLock, rank};

type Order = Mutex<ReleaseOrder<Owned<kind::Memory>>, rank::SubBuffers>;

/// The sub-buffers that one block owns: none, on other drivers. They change only under the lock of
/// the block's usage.
#[derive(Default)]
pub(crate) struct KeptSubBuffers(OnceLock<Box<Order>>);

impl KeptSubBuffers {
    /// Whether the block has ever had one.
    #[inline]
    pub(crate) fn is_in_use(&self) -> bool {
        self.0.get().is_some()
    }

    #[inline]
    pub(crate) fn is_empty(&mut self) -> bool {
        self.0.get_mut().is_none_or(|order| order.get_mut().is_empty())
    }
}

/// What the sub-buffers of one context need to know.
pub(in crate::quirks) struct SubBufferCare {
    /// Alive for as long as any of its memory is.
    context: Borrowed,
    has_one_device: bool,
    gates: Arc<Gates>,
    queues: Arc<QueueList>,
    wait_lists: WaitLists,
    /// Read while a gate is set, and written to keep a [`Backlog`] true.
    setting: RwLock<rank::SettingGate>,
}

impl SubBufferCare {
    pub(in crate::quirks) fn new(
        context: Borrowed,
        has_one_device: bool,
        gates: &Arc<Gates>,
        queues: &Arc<QueueList>,
    ) -> Self {
        let (gates, queues) = (gates.clone(), queues.clone());
        let (wait_lists, setting) = Default::default();
        Self { context, has_one_device, gates, queues, wait_lists, setting }
    }

    /// Keeps sub-buffers from being made until the result is dropped, so that a gate can be set.
    pub(in crate::quirks) fn pause(&self) -> impl Sized {
        self.setting.read()
    }

    /// Notes the wait list of a command that may be behind a gate.
    pub(in crate::quirks) fn note_waits(
        &self,
        queue: &Arc<QueueState>,
        number: u64,
        waits: &[Arc<BareEvent>],
    ) {
        self.wait_lists.add(queue, number, waits);
    }

    /// A sub-buffer that the block owns. If one must be made, this waits until the driver has
    /// submitted the block's commands, except those that are blocked.
    pub(in crate::quirks) fn get(
        &self,
        (usage, kept): (&UsageLock, &KeptSubBuffers),
        region: Region,
        new: impl Fn() -> Result<Owned<kind::Memory>>,
    ) -> Result<RawHandle> {
        /// How long to wait for a command that may never start.
        const PATIENCE: Duration = Duration::from_secs(1);
        refuse_if_forked()?;
        let start = Instant::now();
        poll_until(Duration::from_millis(1), || {
            let _no_gate_is_set = self.setting.write();
            let usage = usage.lock();
            let stamps = usage.stamps(After::All);
            let mut order = kept.0.get_or_init(Box::default).lock();
            if self.gates.has_had_any() && !stamps.is_empty() && order.dropped_for(region).is_none()
            {
                let backlog = Backlog::of(&self.gates, &self.queues, &self.wait_lists);
                let gives_up = backlog.may_be_incomplete() && start.elapsed() > PATIENCE;
                if !gives_up && !backlog.has_settled(&stamps)? {
                    return Ok(None);
                }
            }
            order.get(region, &new, |it| it.raw().addr()).map(|it| Some(it.raw()))
        })
    }

    /// Notes that one of the block's sub-buffers is dropped, and releases those that can go.
    pub(in crate::quirks) fn note_drop(
        &self,
        (usage, kept): (&UsageLock, &KeptSubBuffers),
        handle: RawHandle,
    ) {
        let Some(order) = kept.0.get() else { return };
        block(|| {
            let (usage, mut order) = (usage.lock(), order.lock());
            order.note_drop(handle.addr());
            if order.due().is_some() && self.gates.has_had_any() {
                if !usage.poll() {
                    return;
                }
                catch_up(self.context);
            }
            order.release_dropped();
        });
    }

    /// Moves a buffer to the device before a command uses one of its sub-buffers. It does not if
    /// several devices may each have a part, or if a gate could make the move fail.
    pub(in crate::quirks) fn move_to_device(
        &self,
        kept: &KeptSubBuffers,
        buffer: RawHandle,
        send: impl FnOnce(&dyn Fn(&EnqueueArgs) -> Result<()>) -> Result<Stamp>,
    ) -> Result<()> {
        let Some(mut order) = kept.0.get().map(|order| order.lock()) else { return Ok(()) };
        if order.is_on_device || !self.has_one_device || self.gates.may_abandon_commands() {
            return Ok(());
        }
        let list = vec![buffer.expose_provenance()];
        // SAFETY: the list is one live buffer.
        let stamp = send(&|args| unsafe {
            enqueue!(args, clEnqueueMigrateMemObjects(1, list.as_ptr().cast(), 0))
        })?;
        // The driver may read the list as late as the command starts.
        pending::keep_for_later(stamp, list);
        order.is_on_device = true;
        Ok(())
    }

    /// Takes the sub-buffers of a block that is being freed.
    pub(in crate::quirks) fn take(&self, kept: &mut KeptSubBuffers) -> Leftovers {
        let is_at_risk = self.gates.has_had_any() && !kept.is_empty();
        Leftovers { _kept: std::mem::take(kept), context: is_at_risk.then_some(self.context) }
    }
}

/// The sub-buffers of a block that is being freed. Its holder keeps the context alive.
#[derive(Default)]
pub(crate) struct Leftovers {
    _kept: KeptSubBuffers,
    /// There if the driver's thread may hold some of them.
    context: Option<Borrowed>,
}

impl Leftovers {
    /// Whether this may be dropped only after the block's commands have ended.
    pub(crate) fn must_wait(&self) -> bool {
        self.context.is_some()
    }
}

impl Drop for Leftovers {
    fn drop(&mut self) {
        if let Some(context) = self.context.filter(|_| !is_forked()) {
            block(|| catch_up(context));
        }
    }
}
