//! An event as memory may hold it: without owning its queue or its context.

use std::sync::Arc;

use super::{Event, Inner, Origin};
use crate::context::Context;
use crate::lifetime::RememberedEvent;

impl Event {
    pub(crate) fn remember(&self) -> RememberedEvent {
        RememberedEvent { handle: Arc::<Inner>::downgrade(&self.0), bare: self.bare().clone() }
    }

    /// The same event if it still has a handle, and otherwise a new one for the same command.
    pub(crate) fn revive(remembered: RememberedEvent, context: &Context) -> Self {
        let alive = remembered.handle.upgrade().and_then(|inner| inner.downcast().ok());
        // Counts as exported, so that it is not taken for a user event that we made.
        let new = || Inner::new(remembered.bare, Origin::Standalone(context.clone()), true);
        Self(alive.unwrap_or_else(new))
    }
}
