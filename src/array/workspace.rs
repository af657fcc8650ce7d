//! A queue with a pool of its own, for those who do not want to choose an allocator.

use std::sync::{Arc, OnceLock};

use super::{Executor, Recorder};
use crate::{Allocator, Memory, MemoryPool, Queue, audit};

/// A queue, and the pool that its arrays draw on by default. Clones share both, on any thread.
///
/// The pool is made at the first allocation. It goes with the workspace and the last of its arrays,
/// and until then leak checks take it for a cache. The queue itself cannot own it, because a pool
/// keeps its queue alive.
///
/// ```
/// use clkeep::array::{Tensor, Workspace};
///
/// let gpu = Workspace::preferred()?;
/// let task = std::thread::spawn(move || Tensor::<i32>::zeros(&gpu, [2, 3]));
/// assert_eq!(task.join().unwrap()?.shape(), [2, 3]);
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Workspace {
    /// Apart from the recorder, which owns it too.
    pool: Arc<DefaultPool>,
    /// Made for the first tensor.
    recorder: Arc<OnceLock<Recorder>>,
}

#[derive(Debug)]
struct DefaultPool {
    queue: Queue,
    pool: OnceLock<MemoryPool>,
}

impl Workspace {
    /// A workspace on `queue`.
    pub fn new(queue: Queue) -> Self {
        let pool = Arc::new(DefaultPool { queue, pool: OnceLock::new() });
        Workspace { pool, recorder: Arc::default() }
    }

    /// A workspace on a new [`Queue::preferred`]. It fails as that does.
    #[track_caller]
    pub fn preferred() -> crate::Result<Self> {
        Queue::preferred().map(Self::new)
    }

    /// Runs array operations on the queue, with memory from the pool.
    pub fn executor(&self) -> Executor<'_> {
        Executor::new(self.queue(), self)
    }

    /// The queue that operations run on.
    #[inline]
    pub fn queue(&self) -> &Queue {
        &self.pool.queue
    }

    /// The pool, to read its statistics or change its cap.
    #[inline]
    #[track_caller]
    pub fn pool(&self) -> crate::Result<&MemoryPool> {
        self.pool.get()
    }
}

/// The recorder of its tensors.
impl AsRef<Recorder> for Workspace {
    fn as_ref(&self) -> &Recorder {
        self.recorder.get().unwrap_or_else(|| {
            let recorder = Recorder::new(self.queue(), self.pool.clone());
            self.recorder.get_or_init(|| recorder)
        })
    }
}

impl DefaultPool {
    #[inline]
    #[track_caller]
    fn get(&self) -> crate::Result<&MemoryPool> {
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
unsafe impl Allocator for Arc<DefaultPool> {
    #[inline]
    fn allocate_for(&self, queue: &Queue, size: usize) -> crate::Result<Memory> {
        self.get()?.allocate_for(queue, size)
    }

    fn has_pooled(&self, memory: &Memory) -> bool {
        self.pool.get().is_some_and(|pool| pool.has_pooled(memory))
    }
}

// SAFETY: as above.
unsafe impl Allocator for Workspace {
    #[inline]
    fn allocate_for(&self, queue: &Queue, size: usize) -> crate::Result<Memory> {
        self.pool.allocate_for(queue, size)
    }

    fn has_pooled(&self, memory: &Memory) -> bool {
        self.pool.has_pooled(memory)
    }
}
