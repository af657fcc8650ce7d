//! An event as memory may hold it: without owning its queue or its context.

use std::sync::{Arc, Weak};

use super::{Event, Inner, Origin};
use crate::context::Context;
use crate::lifetime::Signal;

#[derive(Clone)]
pub(crate) struct RememberedEvent {
    handle: Weak<Inner>,
    signal: Arc<Signal>,
}

impl Event {
    pub(crate) fn remember(&self) -> RememberedEvent {
        RememberedEvent { handle: Arc::downgrade(&self.0), signal: self.signal().clone() }
    }
}

impl RememberedEvent {
    /// The same event if it still has a handle, and otherwise a new one for the same command.
    pub(crate) fn revive(self, context: &Context) -> Event {
        // Counts as exported, so that it is not taken for a user event that we made.
        let new = || Inner::new(self.signal, Origin::Lone(context.clone()), true);
        Event(self.handle.upgrade().unwrap_or_else(new))
    }
}
