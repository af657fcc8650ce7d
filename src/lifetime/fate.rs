//! What a [`Signal`](super::Signal) knows of its command, beyond what the driver tells.
//!
//! Drivers disagree on whether, when and with which status a failure spreads to later commands. So a
//! command that is enqueued while a failure is possible carries the gates that it depends on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::failure::{Cause, Failure};
use super::{Signal, Track};

/// The most gates that a set keeps. The driver still fails a command if another of them fails.
const MOST_GATES: usize = 8;

/// How a command has gone so far.
pub(crate) enum Fate {
    Open,
    Succeeded,
    Failed(Failure),
}

/// How a gate has ended. Commands share it, so that they need not keep the gate's event.
#[derive(Default)]
pub(crate) struct GateEnd {
    is_set: AtomicBool,
    cause: Mutex<Option<Arc<Cause>>>,
}

impl GateEnd {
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
    gates: SmallVec<[Arc<GateEnd>; 2]>,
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
                // One that has opened matters no more.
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
    /// The gates that it may be waiting for, be it only through its place in a queue.
    pub(super) holds: GateSet,
    /// Set if the command's input had failed, so that the driver only got a marker in its place.
    inherited: Option<Failure>,
}

impl Risks {
    pub(super) fn of_gate() -> Box<Self> {
        let gates = GateSet { gates: smallvec::smallvec![Arc::default()], has_more: false };
        Box::new(Self { command: None, holds: gates.clone(), gates, inherited: None })
    }

    /// The risks of the next command on `track`, which depends on `events`.
    pub(crate) fn of_command<'a>(
        (call, kernel): (&str, Option<&str>),
        track: &Track,
        events: impl Iterator<Item = &'a Arc<Signal>>,
        inherited: Option<Failure>,
    ) -> Box<Self> {
        let (mut gates, mut holds) = (GateSet::default(), track.holds.lock());
        for risks in events.filter_map(|event| event.open_risks()) {
            gates.add(&risks.gates);
            holds.add(&risks.holds);
        }
        holds.has_unset();
        let name = kernel.map_or_else(|| call.into(), |kernel| format!("kernel `{kernel}`").into());
        Box::new(Self { command: Some(name), gates, holds: holds.clone(), inherited })
    }

    pub(crate) fn is_skipped(&self) -> bool {
        self.inherited.is_some()
    }

    pub(super) fn own_gate(&self) -> Option<&GateEnd> {
        self.gates.gates.first().filter(|_| self.command.is_none()).map(Arc::as_ref)
    }

    /// The failure that is certain by now, whatever the driver makes of the command.
    pub(super) fn doom(&self) -> Option<Failure> {
        self.inherited.clone().or_else(|| {
            let cause = self.gates.gates.iter().find_map(|gate| gate.cause.lock().clone())?;
            Some(Failure { cause, command: self.command.clone(), is_bystander: false })
        })
    }
}
