//! Oclgrind runs a queue's commands inside `clFlush`, and so never returns from it while one of them
//! waits for an unset user event. There, flushes are put off until the queue can get through.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Signal, Traffic};

/// The unfinished events that the commands of one queue wait for, while its context has gates.
#[derive(Default)]
pub(crate) struct Holdback(Mutex<Vec<Arc<Signal>>>);

impl Holdback {
    pub(crate) fn for_device(name: &str) -> Option<Arc<Self>> {
        name.starts_with("Oclgrind").then(Arc::default)
    }

    pub(super) fn add(&self, waits: &[Arc<Signal>]) {
        self.0.lock().extend_from_slice(waits);
    }

    pub(super) fn allows_flush(&self, traffic: &Traffic) -> bool {
        let gated = traffic.has_gates();
        let mut waits = self.0.lock();
        waits.retain(|signal| gated && !signal.has_ended());
        waits.is_empty()
    }
}
