//! The queues of one context.

use std::sync::{Arc, Weak};

use super::{QueueState, Stamps};
use crate::sync::Mutex;

/// Lists each queue for as long as it or one of its stamps exists.
#[derive(Default)]
pub(crate) struct QueueList(Mutex<Vec<Weak<QueueState>>>);

impl QueueList {
    pub(crate) fn add(&self, queue: &Arc<QueueState>) {
        let mut queues = self.0.lock();
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(queue));
    }

    pub(crate) fn all(&self) -> Vec<Arc<QueueState>> {
        self.0.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Stamps that cover all commands so far on all queues.
    pub(crate) fn stamps(&self) -> Stamps {
        let cover = |queue: &Arc<QueueState>| {
            // Foreign commands are covered where the driver allows. Ours are covered regardless.
            let _ = queue.mark_foreign_work();
            queue.stamps()
        };
        self.all().iter().flat_map(cover).collect()
    }
}
