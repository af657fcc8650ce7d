//! Why a command gave no result, and whether a call has reported that.

use std::ops::RangeInclusive;
use std::sync::{Arc, Weak};

use crate::error::Error;
use crate::sync::Mutex;

const NEW_QUEUE: &str = "Some drivers abandon every later command on the queue: make a new one";

/// The first thing that went wrong. All the commands that failed because of it share one.
#[derive(Clone)]
pub(crate) enum Cause {
    /// A user event, or an event of other code, ended with this status.
    GateFailed(i32),
    /// A user event was dropped unset.
    GateDropped,
    /// A check of clkeep's own, which had to be put off, failed with this message.
    Refused(String),
    /// The driver ended a command with this status, and no user event accounts for that.
    Device(i32),
}

impl Cause {
    pub(super) fn status(&self) -> i32 {
        match *self {
            Self::GateFailed(status) | Self::Device(status) => status,
            Self::GateDropped | Self::Refused(_) => {
                opencl_sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            }
        }
    }
}

/// One failed command. Whatever is computed from its result inherits this.
#[derive(Clone)]
pub(crate) struct Failure {
    pub(super) cause: Arc<Cause>,
    /// What the command was, if that is known.
    pub(super) command: Option<Arc<str>>,
    /// Set if the command did not depend on the gate, and the driver gave it up all the same.
    pub(super) is_side_effect: bool,
}

impl Failure {
    /// The failure of a driver call that had no caller to return its error to.
    pub(crate) fn of_call(error: &Error) -> Self {
        let cause = Cause::Device(error.status()).into();
        Self { cause, command: Some(error.call().into()), is_side_effect: false }
    }

    pub(super) fn is_device_error(&self) -> bool {
        matches!(*self.cause, Cause::Device(_))
    }

    pub(crate) fn has_cause_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.cause, &other.cause)
    }

    pub(super) fn status(&self) -> i32 {
        self.cause.status()
    }

    /// The error for a wait on the command itself.
    pub(crate) fn error(&self) -> Error {
        Error::CommandFailed { status: self.status(), cause: self.message() }
    }

    /// The error for a read of what the command should have written.
    pub(crate) fn error_for_read(&self) -> Error {
        let cause = format!(
            "this data, or what it comes from, was never computed: {}. It stays unreadable until \
             it is filled or copied over",
            self.message()
        );
        Error::CommandFailed { status: self.status(), cause }
    }

    fn message(&self) -> String {
        let command = self.command.as_deref();
        let gate = match *self.cause {
            Cause::GateFailed(status) => format!("a user event was set to the status {status}"),
            Cause::GateDropped => "a user event was dropped without being set".into(),
            Cause::Refused(ref message) => message.clone(),
            Cause::Device(status) => {
                let status = crate::error::status_name(status);
                return format!(
                    "{} failed on the device: {status}. {NEW_QUEUE}",
                    command.unwrap_or("a command")
                );
            }
        };
        match (command, self.is_side_effect) {
            (None, false) => gate,
            (Some(command), false) => format!("{command} never ran, because {gate}"),
            (command, true) => format!(
                "the driver abandoned {} after {gate}. {NEW_QUEUE}",
                command.unwrap_or("a command")
            ),
        }
    }
}

/// The failures among the commands of one queue.
#[derive(Default)]
pub(crate) struct QueueFailures(Mutex<Lists>);

#[derive(Default)]
struct Lists {
    has_had_any: bool,
    /// At most one for each cause.
    noted: Vec<Failure>,
    /// The latest that came from the driver, and from no gate of the command's own.
    abandoned: Option<Failure>,
    /// The causes that a call on this queue has reported.
    reported: Vec<Weak<Cause>>,
    /// Commands, by number, that may have failed with no event of their own to say so.
    lost: Vec<(RangeInclusive<u64>, Failure)>,
}

impl Lists {
    fn is_reported(&self, failure: &Failure) -> bool {
        self.reported.iter().any(|cause| cause.as_ptr() == Arc::as_ptr(&failure.cause))
    }

    fn mark_reported(&mut self, failure: &Failure) {
        self.has_had_any = true;
        self.noted.retain(|noted| !noted.has_cause_of(failure));
        self.reported.retain(|cause| cause.strong_count() > 0);
        if !self.is_reported(failure) {
            self.reported.push(Arc::downgrade(&failure.cause));
        }
    }
}

impl QueueFailures {
    /// Keeps a failure for `finish` to report.
    pub(super) fn note(&self, failure: &Failure) {
        /// `finish` reports only the first, so more would only cost memory.
        const ENOUGH: usize = 64;
        let lists = &mut *self.0.lock();
        lists.has_had_any = true;
        if failure.is_side_effect || failure.is_device_error() {
            lists.abandoned = Some(failure.clone());
        }
        let is_known = lists.noted.iter().any(|noted| noted.has_cause_of(failure));
        if !is_known && !lists.is_reported(failure) && lists.noted.len() < ENOUGH {
            lists.noted.push(failure.clone());
        }
    }

    /// Notes that a call is about to report this cause, which `finish` then need not repeat.
    pub(crate) fn mark_reported(&self, failure: &Failure) {
        self.0.lock().mark_reported(failure);
    }

    /// The first failure that no call has reported. The others then count as reported too.
    pub(crate) fn take_unreported(&self) -> Option<Failure> {
        let lists = &mut *self.0.lock();
        let noted = std::mem::take(&mut lists.noted);
        noted.iter().for_each(|failure| lists.mark_reported(failure));
        noted.into_iter().next()
    }

    /// Whether a failure has ever been noted or reported.
    pub(crate) fn has_had_any(&self) -> bool {
        self.0.lock().has_had_any
    }

    /// A command that the driver has given up since the last call, even if its cause has been
    /// reported.
    pub(crate) fn take_abandoned(&self) -> Option<Failure> {
        self.0.lock().abandoned.take()
    }

    pub(super) fn add_loss(&self, numbers: RangeInclusive<u64>, failure: Failure) {
        let lost = &mut self.0.lock().lost;
        match lost.last_mut() {
            Some((last, _)) if (*last.start()..=last.end() + 1).contains(numbers.start()) => {
                *last = *last.start()..=*last.end().max(numbers.end())
            }
            _ => lost.push((numbers, failure)),
        }
    }

    pub(crate) fn loss_of(&self, number: u64) -> Option<Failure> {
        let lists = self.0.lock();
        lists.lost.iter().find(|(numbers, _)| numbers.contains(&number)).map(|lost| lost.1.clone())
    }
}
