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
    /// The latest barrier. The driver cannot make it hold for commands on other lanes.
    barrier: Mutex<Option<Arc<Signal>>>,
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

    pub(crate) fn set_barrier(&self, barrier: &Arc<Signal>) {
        *self.barrier.lock() = Some(barrier.clone());
    }

    pub(crate) fn unfinished_barrier(&self) -> Option<Arc<Signal>> {
        let mut barrier = self.barrier.lock();
        barrier.take_if(|barrier| barrier.has_ended());
        barrier.clone()
    }

    /// Releases the lanes, whose commands have ended.
    pub(super) fn close(&self) {
        let lanes = std::mem::take(&mut *self.queues.lock());
        drop((lanes, self.barrier.lock().take()));
    }
}
