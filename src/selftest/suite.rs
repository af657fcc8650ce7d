//! The parts of a self-test, and how they are to be run.

use std::ffi::OsString;
use std::time::Duration;

use super::{Outcome, Report, Trial, registry, runner};
use crate::Device;

pub(super) const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(300);

/// Why a self-test could not run. A part that fails is no error: it is in the [`Report`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A name that no part has.
    #[error("there is no part '{name}'. The parts are: {}", known.join(", "))]
    UnknownPart {
        /// What was asked for.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// The system would not start a process.
    #[error("cannot start {}: {cause}", program.display())]
    Process {
        /// What was to be started.
        program: OsString,
        /// The system's reason.
        cause: std::io::Error,
    },
    /// There is no device, or the driver crashed or hung when it was asked for one.
    #[error("found no device to test: {0}")]
    NoDevice(String),
    /// The [`WaitHook`](crate::WaitHook) ended the run.
    #[error(transparent)]
    Interrupted(crate::Error),
}

/// Checks that share a process, and a row of the report.
pub struct Part {
    pub(super) name: String,
    pub(super) check: Box<dyn Fn(&Trial) -> Outcome>,
}

impl Part {
    /// A part that runs `check`. It fails if that returns an error, panics, finds a wrong value,
    /// leaves an object alive, or has no [case](Trial::case).
    pub fn new(name: impl Into<String>, check: impl Fn(&Trial) -> Outcome + 'static) -> Self {
        Part { name: name.into(), check: Box::new(check) }
    }
}

/// A self-test that is ready to run.
pub struct Suite {
    pub(super) parts: Vec<Part>,
    pub(super) time_limit: Duration,
    pub(super) shows_progress: bool,
    pub(super) choose_device: Box<dyn Fn() -> Outcome<Device>>,
    pub(super) command: Option<(OsString, Vec<OsString>)>,
    pub(super) facts: Vec<(String, String)>,
}

impl Default for Suite {
    fn default() -> Self {
        Self::new()
    }
}

impl Suite {
    /// All of clkeep's parts, on [`Device::preferred`].
    pub fn new() -> Self {
        Suite {
            parts: registry::parts(),
            time_limit: DEFAULT_TIME_LIMIT,
            shows_progress: false,
            choose_device: Box::new(|| Ok(Device::preferred()?)),
            command: None,
            facts: Vec::new(),
        }
    }

    /// Adds a part at the end, and drops any other of the same name.
    pub fn with_part(mut self, part: Part) -> Self {
        self.parts.retain(|other| other.name != part.name);
        self.parts.push(part);
        self
    }

    /// Keeps only the parts with these names.
    pub fn only(mut self, names: &[&str]) -> Result<Self, Error> {
        if let Some(name) = names.iter().find(|name| self.names().all(|known| known != **name)) {
            let known = self.names().map(String::from).collect();
            return Err(Error::UnknownPart { name: name.to_string(), known });
        }
        self.parts.retain(|part| names.contains(&part.name.as_str()));
        Ok(self)
    }

    /// Sets how long one part may take. The default is five minutes.
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Suite { time_limit, ..self }
    }

    /// Shows progress on standard error: a bar on a terminal, and otherwise a line for each part.
    pub fn with_progress(self) -> Self {
        Suite { shows_progress: true, ..self }
    }

    /// Tests the device that `choose` gives. It is called in each part's process.
    pub fn with_device(self, choose: impl Fn() -> Outcome<Device> + 'static) -> Self {
        Suite { choose_device: Box::new(choose), ..self }
    }

    /// Starts each part's process with this command, which must come to [`serve`](Self::serve) on
    /// a suite that has the part. The default is this program with its own arguments.
    pub fn with_command(self, program: OsString, arguments: Vec<OsString>) -> Self {
        Suite { command: Some((program, arguments)), ..self }
    }

    /// Adds a line to the head of the report.
    pub fn with_fact(mut self, name: &str, value: &str) -> Self {
        self.facts.push((name.into(), value.into()));
        self
    }

    /// The names of the parts, in the order in which they run.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|part| part.name.as_str())
    }

    /// In a process that [`run`](Self::run) started, runs its part and exits. In any other it
    /// returns at once.
    pub fn serve(&self) {
        runner::serve(self);
    }

    /// [Serves](Self::serve), or else runs the parts one after another. This process makes no
    /// OpenCL call.
    pub fn run(&self) -> Result<Report, Error> {
        self.serve();
        runner::run(self)
    }
}
