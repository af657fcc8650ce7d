//! A queue with a pool of its own, for those who do not want to choose an allocator.

use std::sync::OnceLock;

use super::Executor;
use crate::{Allocator, Context, Memory, MemoryPool, Queue, audit};

/// A queue, and the pool that its arrays draw on by default.
///
/// The pool is made at the first allocation. It goes with the workspace and the last of its arrays,
/// and until then leak checks take it for a cache. The queue itself cannot own it, because a pool
/// keeps its queue alive.
///
/// ```
/// use clkeep::array::{DType, Workspace};
///
/// let workspace = Workspace::preferred()?;
/// let on = workspace.executor();
/// assert_eq!(on.to_vec::<i32>(&on.arange(0, 2, 3, DType::Int32)?)?, [0, 2, 4]);
/// # Ok::<(), clkeep::array::Error>(())
/// ```
#[derive(Debug)]
pub struct Workspace {
    queue: Queue,
    pool: OnceLock<MemoryPool>,
}

impl Workspace {
    /// A workspace on `queue`.
    pub fn new(queue: Queue) -> Self {
        Workspace { queue, pool: OnceLock::new() }
    }

    /// A workspace on a new queue in [`Context::preferred`].
    #[track_caller]
    pub fn preferred() -> crate::Result<Self> {
        Ok(Self::new(Queue::new(&Context::preferred()?)?))
    }

    /// Runs array operations on the queue, with memory from the pool.
    pub fn executor(&self) -> Executor<'_> {
        Executor::new(&self.queue, self)
    }

    /// The queue that operations run on.
    #[inline]
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// The pool, to read its statistics or change its cap.
    #[inline]
    #[track_caller]
    pub fn pool(&self) -> crate::Result<&MemoryPool> {
        if let Some(pool) = self.pool.get() {
            return Ok(pool);
        }
        // Made outside the cell's lock, since the driver may block. A racing thread's is dropped.
        let caching = audit::Caching::begin();
        let pool = MemoryPool::for_queue(&self.queue)?;
        drop(caching);
        Ok(self.pool.get_or_init(|| pool))
    }
}

// SAFETY: all memory comes from one pool, which is an allocator itself.
unsafe impl Allocator for Workspace {
    #[inline]
    fn allocate_for(&self, queue: &Queue, size: usize) -> crate::Result<Memory> {
        self.pool()?.allocate_for(queue, size)
    }

    fn has_pooled(&self, memory: &Memory) -> bool {
        self.pool.get().is_some_and(|pool| pool.has_pooled(memory))
    }
}
