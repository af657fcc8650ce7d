//! Lists what is alive at any time, and reports what is left when the program ends.
//!
//! ```
//! fn main() -> clkeep::Result<()> {
//!     let _audit = clkeep::audit::guard(); // first, so that it is dropped last
//!     let context = clkeep::Context::preferred()?;
//!     assert_eq!(clkeep::audit::snapshot().count(clkeep::audit::Kind::Context), 1);
//!     Ok(())
//! }
//! ```

mod snapshot;

use std::io::Write;
use std::str::FromStr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub use crate::census::{Instance, Kind};
pub use snapshot::Snapshot;

use crate::context::Context;
use crate::driver::is_forked;
use crate::error::{Error, Result};
use crate::event::callback;
use crate::lifetime::pending;
use crate::{blocking, census};

/// What happens when objects are still alive at the end of the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Nothing.
    Off,
    /// They are listed on standard error.
    #[default]
    Warn,
    /// They are listed, and a program that would have succeeded exits with status 1.
    Fail,
}

impl Mode {
    /// The name that `CLKEEP_AUDIT` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Warn => "warn",
            Self::Fail => "fail",
        }
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let modes = [Self::Off, Self::Warn, Self::Fail];
        modes.into_iter().find(|mode| text.trim().eq_ignore_ascii_case(mode.name())).ok_or_else(
            || {
                let cause = format!("{text:?} is none of {}", modes.map(Self::name).join(", "));
                Error::refused("the audit mode", opencl_sys::CL_INVALID_VALUE, cause)
            },
        )
    }
}

static MODE: Mutex<Option<Mode>> = Mutex::new(None);

/// The mode from [`set_mode`], or else from `CLKEEP_AUDIT`. A value there that is no mode is
/// reported once, and counts as [`Mode::Warn`].
pub fn mode() -> Mode {
    *MODE.lock().get_or_insert_with(|| match std::env::var("CLKEEP_AUDIT") {
        Ok(text) if !text.is_empty() => text.parse().unwrap_or_else(|error| {
            print(format_args!("clkeep: ignoring CLKEEP_AUDIT: {error}"));
            Mode::default()
        }),
        _ => Mode::default(),
    })
}

/// Sets the mode, overriding `CLKEEP_AUDIT`.
pub fn set_mode(mode: Mode) {
    *MODE.lock() = Some(mode);
}

/// Lists every object that is alive, after freeing what finished commands have let go.
/// It does not wait for commands; [`settle`] does. In a forked child it is empty.
pub fn snapshot() -> Snapshot {
    if is_forked() {
        return Snapshot::default();
    }
    pending::sweep();
    Snapshot::new(census::instances())
}

/// Waits until the commands enqueued so far on all queues have ended, and frees what they held.
/// Returns whether they did within `limit`. Commands that may be behind an unset user event get
/// a quarter of a second at most.
pub fn settle(limit: Duration) -> Result<bool> {
    const BEHIND_A_GATE: Duration = Duration::from_millis(250);
    if is_forked() {
        return Ok(true);
    }
    let mut stamps = pending::stamps();
    stamps.extend(Context::all().iter().flat_map(|context| context.traffic().stamps()));
    let start = Instant::now();
    let settled = blocking::poll_until(Duration::ZERO, || {
        stamps.retain(|stamp| !stamp.poll());
        let hopeless = start.elapsed() > BEHIND_A_GATE && stamps.iter().all(|s| s.may_be_gated());
        Ok((stamps.is_empty() || hopeless || start.elapsed() > limit).then_some(stamps.is_empty()))
    });
    drop(stamps);
    pending::sweep();
    settled
}

/// The first half of the end of a program: lets commands and event callbacks finish, within a
/// time limit, and stops delivering callbacks. From here on, dropping an object in use waits.
///
/// [`guard`] calls this. It is public for language bindings, whose objects die between the halves.
pub fn begin_shutdown() {
    const FOR_COMMANDS: Duration = Duration::from_secs(10);
    const FOR_CALLBACKS: Duration = Duration::from_secs(2);
    if is_forked() {
        return;
    }
    let settled = settle(FOR_COMMANDS);
    callback::stop(FOR_CALLBACKS);
    // Callbacks may have enqueued more. If commands did not end in time, no drop waits for them.
    if matches!(settled, Ok(true)) && matches!(settle(FOR_COMMANDS), Ok(true)) {
        pending::wait_from_now_on();
    }
}

/// The second half: prints what is still alive, if the mode asks for it, and `notes` on why.
/// Returns whether the program should fail. It makes no OpenCL call.
pub fn report(notes: &[String]) -> bool {
    if is_forked() || mode() == Mode::Off {
        return false;
    }
    let alive = Snapshot::new(census::instances());
    if alive.is_empty() {
        return false;
    }
    let known = pending::explanation().into_iter().chain(callback::explanation());
    let notes: String = known
        .chain(notes.iter().map(String::as_str))
        .map(|note| format!("\nnote: {note}"))
        .collect();
    print(format_args!("clkeep audit: at exit, {alive}{notes}"));
    mode() == Mode::Fail
}

/// Unlike `eprintln!`, this does not panic when standard error is closed.
fn print(text: std::fmt::Arguments<'_>) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

/// Runs the shutdown audit when it is dropped. Make it the first variable of `main`.
pub fn guard() -> Guard {
    Guard(())
}

/// See [`guard`].
#[derive(Debug)]
#[must_use = "the audit runs when the guard is dropped: keep it in a variable"]
pub struct Guard(());

impl Drop for Guard {
    fn drop(&mut self) {
        begin_shutdown();
        if report(&[]) && !std::thread::panicking() {
            std::process::exit(1);
        }
    }
}
