//! An event as memory may hold it: without owning its queue or its context.

use std::sync::Arc;

use super::{Event, Inner, Origin};
use crate::context::Context;
use crate::error::Result;
use crate::lifetime::{NotedWrite, RememberedEvent};

impl Event {
    pub(crate) fn remember(&self) -> RememberedEvent {
        RememberedEvent { handle: Arc::<Inner>::downgrade(&self.0), bare: self.bare().clone() }
    }

    /// The same event if it still has a handle, and otherwise a new one for the same command.
    pub(crate) fn revive(write: NotedWrite, context: &Context) -> Result<Self> {
        let RememberedEvent { handle, bare } = write.event;
        if let Some(alive) = handle.upgrade().and_then(|inner| inner.downcast().ok()) {
            return Ok(Self(alive));
        }
        // The new handle has no queue that a wait for it could flush.
        write.stamp.queue.timeline.flush()?;
        // Counts as exported, so that it is not taken for a user event that we made.
        Ok(Self(Inner::new(bare, Origin::Standalone(context.clone()), true)))
    }
}
