//! Oclgrind runs a queue's commands inside `clFlush`, and so never returns from it while one of them
//! waits for an unset user event. There, flushes are put off until the queue can get through.
//!
//! A flush starts from the last command. If an event in that one's wait list has failed, the earlier
//! commands stay in the queue, so the timeline flushes again for each that is left.

use std::sync::Arc;

use crate::error::Result;
use crate::lifetime::{BareEvent, Gates, QueueList, QueueState};
use crate::sync::{Mutex, rank};

/// An inlined function with a `restrict` parameter leaves an instruction that Oclgrind does not know.
pub(super) fn without_restrict(text: &str) -> String {
    format!("#define restrict\n{text}")
}

/// Whether pools pad and reuse blocks here too, which hides faults from Oclgrind. That is for tests
/// of the pools themselves.
pub(super) fn keeps_pools() -> bool {
    std::env::var_os("CLKEEP_OCLGRIND_POOLS").is_some_and(|value| value == "reuse")
}

/// The unfinished events that the commands of one queue wait for, while its context has gates.
#[derive(Default)]
pub(super) struct FlushBlockers(Mutex<Vec<Arc<BareEvent>>, rank::EventList>);

impl FlushBlockers {
    /// Notes the wait list of the queue's next command, which may be behind a gate.
    pub(super) fn add(&self, queue: &Arc<QueueState>, waits: &[Arc<BareEvent>]) {
        if !waits.is_empty() {
            // This runs the earlier commands, while that is still possible.
            queue.stamps().iter().for_each(|stamp| _ = stamp.poll());
            self.0.lock().extend_from_slice(waits);
        }
    }

    pub(super) fn allow_flush(&self, gates: &Gates) -> bool {
        let gated = gates.has_unset();
        let mut waits = self.0.lock();
        waits.retain(|event| gated && !event.has_ended());
        waits.is_empty()
    }
}

/// Makes the flushes that were put off and can be made.
pub(super) fn after_gate_is_set(queues: &QueueList) -> Result<()> {
    queues.all().iter().try_for_each(|queue| queue.timeline.flush())
}
