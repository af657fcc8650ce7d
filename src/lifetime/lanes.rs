//! In-order driver queues that run some of an out-of-order queue's commands, each one at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Signal;
use crate::driver::{Owned, kind};

#[derive(Default)]
pub(crate) struct Lanes {
    /// Each with its last command.
    queues: Mutex<VecDeque<(Owned<kind::Queue>, Arc<Signal>)>>,
    /// The barriers that no later one stands for. The driver cannot make them hold on other lanes.
    barriers: Mutex<Vec<Arc<Signal>>>,
}

impl Lanes {
    /// An idle lane, if the next in turn is one.
    pub(crate) fn take(&self) -> Option<Owned<kind::Queue>> {
        let mut queues = self.queues.lock();
        if queues.front()?.1.has_ended() {
            return queues.pop_front().map(|(lane, _)| lane);
        }
        queues.rotate_left(1);
        None
    }

    pub(crate) fn put_back(&self, lane: Owned<kind::Queue>, command: &Arc<Signal>) {
        self.queues.lock().push_back((lane, command.clone()));
    }

    /// Notes a barrier that waits for the `earlier` ones. Another thread may have added one since.
    pub(crate) fn add_barrier(&self, barrier: &Arc<Signal>, earlier: &[Arc<Signal>]) {
        let mut barriers = self.barriers.lock();
        barriers.retain(|other| !earlier.iter().any(|it| Arc::ptr_eq(it, other)));
        barriers.push(barrier.clone());
    }

    pub(crate) fn unfinished_barriers(&self) -> Vec<Arc<Signal>> {
        let mut barriers = self.barriers.lock();
        barriers.retain(|barrier| !barrier.has_ended());
        barriers.clone()
    }

    /// Releases the lanes, whose commands have ended.
    pub(super) fn close(&self) {
        self.barriers.lock().clear();
        let lanes = std::mem::take(&mut *self.queues.lock());
        drop(lanes);
    }
}
