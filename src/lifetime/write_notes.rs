//! The part of a block's record of use that only `Memory::recent_writes` reads.

use std::any::Any;
use std::sync::{Arc, Weak};

use super::{BareEvent, Stamp};

#[derive(Default)]
pub(crate) struct WriteNotes {
    /// The block's count of writes when they were last forgotten.
    pub(crate) forgotten: u64,
    pub(crate) latest: Option<NotedWrite>,
}

#[derive(Clone)]
pub(crate) struct NotedWrite {
    /// The block's count of writes, with this one.
    pub(crate) count: u64,
    pub(crate) stamp: Stamp,
    pub(crate) event: RememberedEvent,
}

/// An event, without owning its queue or its context.
#[derive(Clone)]
pub(crate) struct RememberedEvent {
    /// The inside of its public handle.
    pub(crate) handle: Weak<dyn Any + Send + Sync>,
    pub(crate) bare: Arc<BareEvent>,
}
