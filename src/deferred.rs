//! What the core knows of work that the array engine has put off: only how to start it.

use std::any::Any;

use crate::error::Result;

/// Which of a context's deferred work must be enqueued now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Due {
    All,
    /// That of the queue with this id.
    OnQueue(u64),
    /// Whatever will read the allocation with this id.
    ReadersOf(u64),
    /// The same, for a caller that cannot fail. A result that cannot be computed is lost.
    ReadersOrLose(u64),
    /// Whatever keeps much more memory alive than its results will take.
    Hoarding,
}

/// A context's deferred work. It must not own the context.
pub(crate) trait DeferredWork: Any + Send + Sync {
    /// Enqueues the work that is due. The caller holds no lock.
    fn start(&self, due: Due) -> Result<()>;
}
