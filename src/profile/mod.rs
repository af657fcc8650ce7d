//! Where the time goes: on devices, in the compiler, and in waits.
//!
//! | File | Job |
//! |---|---|
//! | `activity.rs`, `line.rs` | What is being done, and for which line of the user's |
//! | `stopwatch.rs` | Times what the host does. `crate::lifetime` times commands, by their events |
//! | `tally.rs` | Totals of all that has ended, and the latest spans of time |
//! | `clock.rs` | Turns a device's ticks into the host's time |
//! | `tables.rs`, `timeline.rs` | The two views of a tally |
//! | `text.rs`, `chrome.rs`, `json.rs` | Those as a summary, as a trace, and as part of a recording |

mod activity;
mod chrome;
mod clock;
mod json;
mod line;
mod stopwatch;
mod tables;
mod tally;
mod text;
mod timeline;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Once};
use std::time::Instant;

pub(crate) use activity::{Activity, Work};
pub(crate) use clock::Reading;
pub(crate) use json::ProfileJson;
pub(crate) use line::{Recorded, note_line, noted_line};
pub(crate) use stopwatch::{Stopwatch, note_if_held_up};
pub(crate) use tally::{QueueTag, Span, Tally, Track};
pub(crate) use timeline::Timeline;

use crate::census::settings::{self, print};
use crate::driver::is_forked;
use crate::file::save_file;
use crate::sync::GlobalMutex;
use tables::Tables;

/// How many commands, builds and waits a profile keeps for its timeline.
const LATEST_SPANS: usize = 100_000;

const OFF: u8 = 0;
const ON: u8 = 1;
/// `CLKEEP_PROFILE` has yet to be read.
const UNREAD: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(UNREAD);
static RUN: GlobalMutex<Option<Run>> = GlobalMutex::new(None);
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// The process's latest profile.
#[derive(Clone)]
struct Run {
    tally: Tally,
    start: u64,
    end: Option<u64>,
    /// Where its trace goes at the end.
    trace: Option<PathBuf>,
}

/// The host's time, in nanoseconds.
pub(crate) fn now() -> u64 {
    EPOCH.elapsed().as_nanos() as u64
}

/// Whether a profile is being taken. If not, this is one load.
#[inline]
pub(crate) fn is_on() -> bool {
    #[cold]
    fn ask() -> bool {
        !is_forked() && {
            read_environment();
            STATE.load(Relaxed) == ON
        }
    }
    STATE.load(Relaxed) != OFF && ask()
}

fn read_environment() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let value = std::env::var_os("CLKEEP_PROFILE").unwrap_or_default();
        match value.to_string_lossy().to_ascii_lowercase().as_str() {
            "" | "0" | "off" => STATE.store(OFF, Relaxed),
            "1" | "on" => start_anew(None),
            name if name.ends_with(".json") => start_anew(trace_path(value.as_ref())),
            _ => {
                STATE.store(OFF, Relaxed);
                print(format_args!(
                    "clkeep: ignoring CLKEEP_PROFILE: {value:?} is neither 0, 1 nor the name of a \
                     .json file for the trace"
                ));
            }
        }
    });
}

/// The program may change its working directory, and may run for long before it saves anything.
fn trace_path(given: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(given).ok()?;
    if let Some(folder) = with_process_id(&path).parent().filter(|folder| !folder.is_dir()) {
        print(format_args!("clkeep: there is no folder {} for CLKEEP_PROFILE", folder.display()));
    }
    Some(path)
}

fn start_anew(trace: Option<PathBuf>) {
    *RUN.lock() = Some(Run { tally: Tally::new(LATEST_SPANS), start: now(), end: None, trace });
    settings::set_profiling(true);
    STATE.store(ON, Relaxed);
}

/// Starts a profile, as `CLKEEP_PROFILE=1` does, unless one is running. Only queues that are made
/// from now on are timed.
pub fn start() {
    if !is_on() && !is_forked() {
        start_anew(None);
    }
}

/// Adds to the running profile. `change` makes no driver call.
pub(crate) fn record(change: impl FnOnce(&mut Tally)) {
    if is_on()
        && let Some(run) = &mut *RUN.lock()
    {
        change(&mut run.tally);
    }
}

/// Ends the running profile. If there is anything in it, this prints its summary, saves its trace
/// if `CLKEEP_PROFILE` asks for that, and returns true.
pub(crate) fn end() -> bool {
    if !is_on() || STATE.swap(OFF, Relaxed) != ON {
        return false;
    }
    settings::set_profiling(false);
    let trace = RUN.lock().as_mut().and_then(|run| {
        run.end = Some(now());
        run.trace.take()
    });
    // A process that merely inherited the variable must not overwrite its parent's file.
    let Some(profile) = Profile::latest().filter(|profile| !profile.0.tally.is_empty()) else {
        return false;
    };
    print(format_args!("{profile}"));
    if let Some(path) = trace.as_deref().map(with_process_id)
        && let Err(error) = save_file(&path, profile.to_trace())
    {
        print(format_args!("clkeep: cannot save {}: {error}", path.display()));
    }
    true
}

fn with_process_id(path: &Path) -> PathBuf {
    let own = |name: &str| name.replace("%p", &std::process::id().to_string()).into();
    path.to_str().map_or_else(|| path.into(), own)
}

/// Where the time has gone, up to one moment. It prints as the summary.
pub struct Profile(Run);

impl Profile {
    /// A copy of the profile that is running, or that has ended.
    pub(crate) fn latest() -> Option<Self> {
        if is_forked() {
            return None;
        }
        let mut run = RUN.lock().clone()?;
        run.end.get_or_insert_with(now);
        Some(Self(run))
    }

    /// The latest commands, builds and waits, in the format that Perfetto and Chrome open.
    pub fn to_trace(&self) -> String {
        Timeline::of(&self.0.tally).to_trace(self.0.start as i64)
    }

    /// The profile as part of a recording that began at `origin`.
    pub(crate) fn to_json(&self, origin: Instant) -> ProfileJson {
        let later = origin.saturating_duration_since(*EPOCH).as_nanos() as i64;
        let earlier = EPOCH.saturating_duration_since(origin).as_nanos() as i64;
        ProfileJson::new(&Tables::of(&self.0.tally), &Timeline::of(&self.0.tally), later - earlier)
    }
}

impl std::fmt::Display for Profile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Run { tally, start, end, .. } = &self.0;
        text::write_summary(f, tally, end.unwrap_or(*start) - start)
    }
}
