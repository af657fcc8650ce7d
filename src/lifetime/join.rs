//! One user event that stands for a whole wait list, for drivers that survive only one failure in it.

use std::sync::Arc;

use opencl_sys as cl;
use parking_lot::Mutex;

use super::{Signal, Traffic};
use crate::error::Result;

/// A gate that opens once all of some events have succeeded, and fails with the first that fails.
pub(crate) struct Join(Mutex<Option<Unset>>);

struct Unset {
    gate: Arc<Signal>,
    /// Those not yet seen to have succeeded.
    events: Vec<Arc<Signal>>,
}

impl Join {
    /// The caller has it [reviewed](Self::review) after the end of each [awaited](Self::awaited) event.
    pub(crate) fn new(traffic: &Traffic, gate: &Arc<Signal>, events: &[Arc<Signal>]) -> Arc<Self> {
        let unset = Unset { gate: gate.clone(), events: events.to_vec() };
        let join = Arc::new(Self(Mutex::new(Some(unset))));
        traffic.add_join(&join);
        join
    }

    pub(super) fn is_set(&self) -> bool {
        self.0.lock().is_none()
    }

    /// An event that must end before the gate opens, unless that is set.
    pub(crate) fn awaited(&self) -> Option<Arc<Signal>> {
        self.0.lock().as_ref()?.events.last().cloned()
    }

    /// Sets the gate if that is due. It looks at every event only `after_failure`, so that a long list
    /// costs little. The caller holds no lock.
    pub(crate) fn review(&self, traffic: &Traffic, after_failure: bool) -> Result<()> {
        let outcome = self.0.lock().as_mut().map(|unset| unset.outcome(after_failure));
        outcome.transpose()?.flatten().map_or(Ok(()), |outcome| self.set(traffic, outcome))
    }

    /// Sets the gate, unless that has been done. To fail it, the caller holds no lock.
    pub(crate) fn set(&self, traffic: &Traffic, outcome: i32) -> Result<()> {
        let Some(unset) = self.0.lock().take() else { return Ok(()) };
        traffic.set_join(&unset.gate, outcome).inspect_err(|_| *self.0.lock() = Some(unset))
    }
}

impl Unset {
    fn outcome(&mut self, after_failure: bool) -> Result<Option<i32>> {
        for event in self.events.iter().take_while(|_| after_failure) {
            if let failure @ Some(..0) = event.poll()? {
                return Ok(failure);
            }
        }
        while let Some(last) = self.events.last() {
            match last.poll()? {
                Some(cl::CL_COMPLETE) => self.events.pop(),
                other => return Ok(other),
            };
        }
        Ok(Some(cl::CL_COMPLETE))
    }
}
