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

mod command_trace;
mod leaks;
mod profiles;
mod recording;
mod recording_format;
mod snapshot;
mod text;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

pub use crate::census::journal::DEFAULT_LIMIT as RECORDING_LIMIT;
pub use crate::census::notes::{mark_cached, set_label};
pub use crate::census::settings::{Mode, configure, is_tracing, mode, set_mode, set_tracing};
pub use crate::census::{Instance, Kind, Site, SiteHook, set_site_hook};
pub use crate::file::save_file;
pub use crate::profile::{Profile, start as start_profile};
pub use command_trace::CommandTrace;
pub use leaks::{Caching, LeakCheck, Leaks, caching, no_leaks};
pub use profiles::{end_profile, profile};
pub use recording::{Recording, recording, start_recording, stop_recording};
pub use snapshot::{Owners, SiteGroup, Snapshot};

use crate::blocking;
use crate::census::settings::print;
use crate::context::Context;
use crate::deferred::Due;
use crate::driver::is_forked;
use crate::error::Result;
use crate::lifetime::Stamp;
use crate::lifetime::callback;
use crate::lifetime::pending::{self, BEHIND_A_GATE};

/// How long the end of a program waits.
const FOR_COMMANDS: Duration = pending::LONGEST_WAIT_AT_EXIT;
const FOR_CALLBACKS: Duration = Duration::from_secs(2);

/// Lists every object that is alive, after freeing what finished commands have let go.
/// It does not wait for commands; [`settle`] does. In a forked child it is empty.
///
/// Another thread's call may hold a pool or a context for a moment after its last owner has gone.
/// [`no_leaks`] and [`Snapshot::outlasting`] wait for that.
pub fn snapshot() -> Snapshot {
    if is_forked() {
        return Snapshot::default();
    }
    start_deferred_work();
    pending::sweep();
    Snapshot::take()
}

/// Gives deferred arrays their memory, so that the audit finds it where the program made them.
pub(crate) fn start_deferred_work() {
    if !is_forked() && !pending::is_shutting_down() {
        // An array that cannot be computed raises when it is read.
        Context::all().iter().for_each(|context| _ = context.start_deferred(Due::All));
    }
}

/// The chains of owners that keep the object with this `id()` alive now.
pub fn why_alive(id: u64) -> Owners {
    snapshot().why_alive(id)
}

/// Waits until the commands enqueued so far on all queues have ended, and frees what they held.
/// Returns whether they did within `limit`. Commands that may be behind an unset user event get
/// a quarter of a second at most.
pub fn settle(limit: Duration) -> Result<bool> {
    if is_forked() {
        return Ok(true);
    }
    crate::command::note_all_awaited();
    let mut stamps = pending::stamps();
    stamps.extend(Context::all().iter().flat_map(|context| context.queues().stamps()));
    wait_for(stamps, limit)
}

fn wait_for(mut stamps: Vec<Stamp>, limit: Duration) -> Result<bool> {
    let start = Instant::now();
    let settled = blocking::poll_until(Duration::ZERO, || {
        stamps.retain(|stamp| !stamp.poll());
        let hopeless =
            start.elapsed() > BEHIND_A_GATE && stamps.iter().all(|s| s.gates().may_wait_for_user());
        Ok((stamps.is_empty() || hopeless || start.elapsed() > limit).then_some(stamps.is_empty()))
    });
    drop(stamps);
    pending::sweep();
    settled
}

/// The first of two steps at the end of a program: lets commands and event callbacks finish, within
/// a time limit, and stops delivering callbacks. From here on, dropping an object in use waits.
///
/// This is for language bindings, whose objects die between the steps. It cannot be undone. Rust
/// programs use [`guard`].
///
/// Returns how long it is worth waiting, before the process ends, for threads inside the driver.
pub fn begin_shutdown() -> Duration {
    if is_forked() {
        return Duration::ZERO;
    }
    let settled = settle(FOR_COMMANDS);
    callback::drain(FOR_CALLBACKS);
    callback::stop();
    // Callbacks may have enqueued more. If commands did not end in time, no drop waits for them.
    let is_gated = Context::all().iter().any(Context::is_gated);
    if is_gated || (matches!(settled, Ok(true)) && matches!(settle(FOR_COMMANDS), Ok(true))) {
        pending::wait_from_now_on();
    }
    crate::lifetime::profiled::end();
    recording::set_aside(stop_recording());
    if is_gated { BEHIND_A_GATE } else { FOR_COMMANDS }
}

/// The second step: prints what is still alive, if the mode asks for it, and `notes` on why.
/// Returns whether the program should fail. It makes no OpenCL call.
pub fn report(notes: &[String]) -> bool {
    if is_forked() {
        return false;
    }
    let alive = Snapshot::take();
    recording::save_at_exit(&alive);
    if alive.is_empty() || mode() == Mode::Off {
        return false;
    }
    let known = pending::explanation().into_iter().chain(callback::explanation());
    let is_traced = alive.instances().iter().any(|instance| instance.site.is_some());
    let notes: String = known
        .chain(notes.iter().map(String::as_str))
        .chain((!is_traced).then_some("CLKEEP_AUDIT=trace shows where each object was made"))
        .map(|note| format!("\nnote: {note}"))
        .collect();
    print(format_args!("clkeep audit: at exit, {alive}{notes}"));
    #[cfg(feature = "tracing")]
    tracing::warn!(target: "clkeep::audit", report = %alive, "alive at exit");
    mode() == Mode::Fail
}

/// How many guards are alive.
static GUARDS: AtomicUsize = AtomicUsize::new(0);

/// Runs the shutdown audit when it is dropped. Make it the first variable of `main`.
///
/// Where guards overlap, as in tests that run side by side, the last one does. The program may go
/// on afterwards, with its callbacks, futures and recording.
pub fn guard() -> Guard {
    GUARDS.fetch_add(1, Ordering::Relaxed);
    Guard(())
}

/// See [`guard`].
#[derive(Debug)]
#[must_use = "the audit runs when the guard is dropped: keep it in a variable"]
pub struct Guard(());

impl Drop for Guard {
    fn drop(&mut self) {
        if GUARDS.fetch_sub(1, Ordering::AcqRel) > 1 || is_forked() {
            return;
        }
        let settled = settle(FOR_COMMANDS);
        callback::drain(FOR_CALLBACKS);
        if matches!(settled, Ok(true)) {
            // Callbacks may have enqueued more.
            _ = settle(FOR_COMMANDS);
        }
        // What is alive now may belong to a guard that began during the wait.
        if GUARDS.load(Ordering::Acquire) > 0 {
            return;
        }
        recording::set_aside(recording());
        if report(&[]) && !std::thread::panicking() {
            std::process::exit(1);
        }
    }
}
