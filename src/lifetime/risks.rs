//! The gates that can fail a command, or keep it waiting.
//!
//! Drivers disagree on whether, when and with which status a failure spreads to later commands. So a
//! command that is enqueued while a failure is possible carries the gates that it depends on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::SmallVec;

use super::failure::{Cause, Failure};
use crate::sync::Mutex;

/// The most gates that a set keeps. The driver still fails a command if another of them fails.
const MOST_GATES: usize = 8;

/// How a command has gone so far.
pub(crate) enum Progress {
    Undecided,
    Succeeded,
    Failed(Failure),
}

/// How a gate has ended. Commands share it, so that they need not keep the gate's event.
#[derive(Default)]
pub(crate) struct GateOutcome {
    is_set: AtomicBool,
    cause: Mutex<Option<Arc<Cause>>>,
}

impl GateOutcome {
    pub(super) fn note_set(&self) {
        self.is_set.store(true, Ordering::Release);
    }

    /// An earlier cause stays.
    pub(super) fn fail(&self, cause: Cause) -> Arc<Cause> {
        self.cause.lock().get_or_insert_with(|| cause.into()).clone()
    }

    pub(super) fn take_failure_back(&self) {
        *self.cause.lock() = None;
    }
}

/// Some gates, each once.
#[derive(Clone, Default)]
pub(crate) struct GateSet {
    gates: SmallVec<[Arc<GateOutcome>; 2]>,
    /// Whether there were too many to keep.
    has_more: bool,
}

impl GateSet {
    fn add(&mut self, other: &Self) {
        self.has_more |= other.has_more;
        for gate in &other.gates {
            if self.gates.iter().any(|known| Arc::ptr_eq(known, gate)) {
                continue;
            } else if self.gates.len() == MOST_GATES {
                // A gate that has succeeded can fail nothing.
                self.gates
                    .retain(|it| !it.is_set.load(Ordering::Acquire) || it.cause.lock().is_some());
            }
            match self.gates.len() {
                MOST_GATES => self.has_more = true,
                _ => self.gates.push(gate.clone()),
            }
        }
    }

    /// Forgets the gates that have been set, and says whether any may be left.
    pub(super) fn has_unset(&mut self) -> bool {
        self.gates.retain(|gate| !gate.is_set.load(Ordering::Acquire));
        self.has_more || !self.gates.is_empty()
    }
}

/// What can make an event fail, or wait.
pub(crate) struct Risks {
    /// `None` if the event is a gate itself, whose entry is then the only one in `gates`.
    pub(super) command: Option<Arc<str>>,
    /// The gates that it fails with.
    gates: GateSet,
    /// The gates that it may be waiting for, if only through earlier commands of its queue.
    pub(super) may_wait_for: GateSet,
    /// Set if the command's input had failed, so that the driver only got a marker in its place.
    inherited: Option<Failure>,
}

impl Risks {
    pub(super) fn of_gate() -> Box<Self> {
        let gates = GateSet { gates: smallvec::smallvec![Arc::default()], has_more: false };
        Box::new(Self { command: None, may_wait_for: gates.clone(), gates, inherited: None })
    }

    /// The risks of a command that depends on events with the risks `awaited`. `may_wait_for` is the
    /// set of the command's queue, which is brought up to date.
    pub(super) fn of_command<'a>(
        (call, kernel): (&str, Option<&str>),
        may_wait_for: &mut GateSet,
        awaited: impl Iterator<Item = &'a Self>,
        inherited: Option<Failure>,
    ) -> Box<Self> {
        let mut gates = GateSet::default();
        for risks in awaited {
            gates.add(&risks.gates);
            may_wait_for.add(&risks.may_wait_for);
        }
        may_wait_for.has_unset();
        let name = kernel.map_or_else(|| call.into(), |kernel| format!("kernel `{kernel}`").into());
        Box::new(Self { command: Some(name), gates, may_wait_for: may_wait_for.clone(), inherited })
    }

    pub(crate) fn is_skipped(&self) -> bool {
        self.inherited.is_some()
    }

    pub(super) fn own_gate(&self) -> Option<&GateOutcome> {
        self.gates.gates.first().filter(|_| self.command.is_none()).map(Arc::as_ref)
    }

    /// The failure that is certain by now, whatever the driver makes of the command.
    pub(super) fn certain_failure(&self) -> Option<Failure> {
        self.inherited.clone().or_else(|| {
            let cause = self.gates.gates.iter().find_map(|gate| gate.cause.lock().clone())?;
            Some(Failure { cause, command: self.command.clone(), is_side_effect: false })
        })
    }
}
