//! Chooses the moments at which NVIDIA's driver survives making and releasing a sub-buffer.
//!
//! Any will do until a command has waited for a gate. From then on a thread of the driver's may be at
//! work on the buffer: see [`Backlog`] and [`catch_up`].

use std::time::{Duration, Instant};

use super::Memory;
use super::sub_buffers::{Region, SubBuffers};
use super::usage::After;
use crate::blocking::{block, poll_until};
use crate::context::Context;
use crate::driver::{Owned, RawHandle, is_forked, kind, refuse_if_forked};
use crate::error::Result;
use crate::lifetime::{Backlog, catch_up};

type Kept = Box<SubBuffers<Owned<kind::Memory>>>;

impl Memory {
    /// A sub-buffer that the block owns. If one must be made, this waits until the driver has
    /// submitted the block's commands, except those that are blocked.
    pub(super) fn keep_sub_buffer(
        &self,
        region: Region,
        new: impl Fn() -> Result<Owned<kind::Memory>>,
    ) -> Result<RawHandle> {
        /// How long to wait for a command that may never start.
        const PATIENCE: Duration = Duration::from_secs(1);
        refuse_if_forked()?;
        let (context, start) = (self.context(), Instant::now());
        poll_until(Duration::from_millis(1), || {
            let _no_gate_is_set = context.traffic().setting.write();
            let mut usage = self.block().usage.lock();
            let stamps = usage.stamps(After::All);
            let kept = usage.sub_buffers.get_or_insert_default();
            if context.traffic().has_met_gates()
                && !stamps.is_empty()
                && kept.dropped_for(region).is_none()
            {
                let backlog = Backlog::of(context.traffic());
                let gives_up = backlog.may_be_incomplete() && start.elapsed() > PATIENCE;
                if !gives_up && !backlog.has_settled(&stamps)? {
                    return Ok(None);
                }
            }
            kept.get(region, &new, |it| it.raw().addr()).map(|it| Some(it.raw()))
        })
    }

    /// Notes that one of the block's own sub-buffers is dropped, and releases those that can go.
    pub(super) fn drop_kept_sub_buffer(&self, handle: RawHandle) {
        block(|| {
            let mut usage = self.block().usage.lock();
            let Some(kept) = &mut usage.sub_buffers else { return };
            kept.note_drop(handle.addr());
            if kept.due().is_some() && self.context().traffic().has_met_gates() {
                if !usage.poll() {
                    return;
                }
                catch_up(self.context());
            }
            usage.sub_buffers.iter_mut().for_each(|kept| kept.release_dropped());
        });
    }
}

/// The sub-buffers of a block that is being freed.
pub(super) struct Remains {
    _kept: Kept,
    /// There if the driver's thread may hold some of them.
    context: Option<Context>,
}

impl Remains {
    pub(super) fn new(kept: Kept, context: &Context) -> Self {
        let context =
            (context.traffic().has_met_gates() && !kept.is_empty()).then(|| context.clone());
        Self { _kept: kept, context }
    }

    /// Whether this may be dropped only after the block's commands have ended.
    pub(super) fn must_wait(&self) -> bool {
        self.context.is_some()
    }
}

impl Drop for Remains {
    fn drop(&mut self) {
        if let Some(context) = self.context.as_ref().filter(|_| !is_forked()) {
            block(|| catch_up(context));
        }
    }
}
