//! A user event of clkeep's own, which a callback decides.

use std::sync::Arc;

use super::{Event, Inner, Origin};
use crate::context::Context;
use crate::error::Result;
use crate::lifetime::{Cause, Signal, Traffic};

/// The right to set one gate, which fails if this is dropped unused. It holds no public handle, so a
/// callback's thread keeps nothing alive after the gate has woken others.
pub(crate) struct EventSetter {
    gate: Arc<Signal>,
    traffic: Arc<Traffic>,
    failure: Option<Cause>,
}

impl EventSetter {
    /// A new user event, and its setter.
    pub(crate) fn new(context: &Context) -> Result<(Self, Event)> {
        // SAFETY: the context is alive.
        let (gate, traffic) = (unsafe { Signal::user(context.raw()) }?, context.traffic().clone());
        traffic.add_gate(gate.clone());
        // It counts as exported, so that dropping it does not fail the gate.
        let event = Event(Inner::new(gate.clone(), Origin::Lone(context.clone()), true));
        Ok((Self { gate, traffic, failure: Some(Cause::GateDropped) }, event))
    }

    /// Opens the gate, or fails it with a message that whatever depends on it will report.
    pub(crate) fn set(mut self, refusal: Option<String>) {
        self.failure = refusal.map(Cause::Refused);
    }
}

impl Drop for EventSetter {
    fn drop(&mut self) {
        // If the driver refuses, the audit tells of the commands that are left waiting.
        let _ = self.traffic.set_gate(&self.gate, self.failure.take());
        self.traffic.release_failed();
    }
}
