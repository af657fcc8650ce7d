//! A user event of clkeep's own, which a callback sets.

use std::sync::Arc;

use super::{Event, Inner, Origin};
use crate::context::Context;
use crate::error::Result;
use crate::lifetime::{BareEvent, Cause};
use crate::quirks::ContextQuirks;

/// Sets one gate, or fails it if dropped unused. It holds no public handle, so a
/// callback's thread keeps nothing alive after the gate has woken others.
pub(crate) struct EventSetter {
    gate: Arc<BareEvent>,
    quirks: Arc<ContextQuirks>,
    failure: Option<Cause>,
}

impl EventSetter {
    /// A new user event, and its setter.
    pub(crate) fn new(context: &Context) -> Result<(Self, Event)> {
        // SAFETY: the context is alive.
        let gate = unsafe { BareEvent::user(context.raw()) }?;
        context.gates().add(gate.clone());
        // It counts as exported, so that dropping it does not fail the gate.
        let event = Event(Inner::new(gate.clone(), Origin::Standalone(context.clone()), true));
        Ok((
            Self { gate, quirks: context.quirks().clone(), failure: Some(Cause::GateDropped) },
            event,
        ))
    }

    /// Opens the gate, or fails it with a message that whatever depends on it will report.
    pub(crate) fn set(mut self, refusal: Option<String>) {
        self.failure = refusal.map(Cause::Refused);
    }
}

impl Drop for EventSetter {
    fn drop(&mut self) {
        // If the driver refuses, the audit tells of the commands that are left waiting.
        let _ = self.quirks.set_gate(&self.gate, self.failure.take());
    }
}
