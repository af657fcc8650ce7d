//! What a [`Signal`](super::Signal) knows of its command, beyond what the driver tells.
//!
//! Drivers disagree on whether, when and with which status a failure spreads to later commands. So a
//! command that is enqueued while a failure is possible carries the gates that it depends on.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Signal;
use super::failure::{Failure, GateFailure};

/// The most gates that a command keeps. The driver still fails it if another of them fails.
const MOST_GATES: usize = 8;

/// How a command has gone so far.
pub(crate) enum Fate {
    Open,
    Succeeded,
    Failed(Failure),
}

/// What can make an event fail.
pub(crate) struct Risks {
    /// `None` if the event is a gate itself, whose entry is then the only one in `gates`.
    pub(super) command: Option<Arc<str>>,
    pub(super) gates: SmallVec<[Arc<GateFailure>; 2]>,
    /// Set if the command's input had failed, so that the driver only got a marker in its place.
    inherited: Option<Failure>,
}

impl Risks {
    pub(super) fn of_gate() -> Box<Self> {
        Box::new(Self {
            command: None,
            gates: [Arc::default()].into_iter().collect(),
            inherited: None,
        })
    }

    /// The risks of a command that depends on `events`.
    pub(crate) fn of_command<'a>(
        call: &str,
        kernel: Option<&str>,
        events: impl Iterator<Item = &'a Arc<Signal>>,
        inherited: Option<Failure>,
    ) -> Box<Self> {
        let mut gates = SmallVec::<[Arc<GateFailure>; 2]>::new();
        for gate in events.filter_map(|event| event.open_risks()).flat_map(|risks| &risks.gates) {
            if gates.len() < MOST_GATES && !gates.iter().any(|known| Arc::ptr_eq(known, gate)) {
                gates.push(gate.clone());
            }
        }
        let name = kernel.map_or_else(|| call.into(), |kernel| format!("kernel `{kernel}`").into());
        Box::new(Self { command: Some(name), gates, inherited })
    }

    pub(crate) fn is_skipped(&self) -> bool {
        self.inherited.is_some()
    }

    pub(super) fn own_gate(&self) -> Option<&GateFailure> {
        self.gates.first().filter(|_| self.command.is_none()).map(Arc::as_ref)
    }

    /// The failure that is certain by now, whatever the driver makes of the command.
    pub(super) fn doom(&self) -> Option<Failure> {
        self.inherited.clone().or_else(|| {
            let cause = self.gates.iter().find_map(|gate| gate.get())?;
            Some(Failure { cause, command: self.command.clone(), is_bystander: false })
        })
    }
}
