//! Checks that a piece of code leaves nothing behind.

use std::collections::BTreeSet;
use std::fmt;
use std::time::{Duration, Instant};

use super::{Snapshot, snapshot};
use crate::blocking;
use crate::census::{self, IdLog, Instance, Kind, Logging, notes};
use crate::context::Context;
use crate::driver::is_forked;
use crate::error::Result;

/// Runs `work`, and panics with the audit's report if an object that it made is still alive.
///
/// Only what this thread makes counts, so tests that run side by side do not disturb each other.
/// For work on several threads there is [`LeakCheck`]. What `work` returns is still alive.
///
/// ```
/// clkeep::audit::no_leaks(|| {
///     let context = clkeep::Context::preferred()?;
///     clkeep::Buffer::new(&context, 1024).map(drop)
/// })?;
/// # Ok::<(), clkeep::Error>(())
/// ```
#[track_caller]
pub fn no_leaks<T>(work: impl FnOnce() -> T) -> T {
    let check = LeakCheck::new();
    let result = check.watch(work);
    if let Err(leaks) = check.finish() {
        panic!("{leaks}");
    }
    result
}

/// Runs `work`, which fills a cache. What this thread makes in it is shown as cached, and is no
/// leak to a check. It is still reported if it is alive when the program ends.
pub fn caching<T>(work: impl FnOnce() -> T) -> T {
    let _caching = Caching::begin();
    work()
}

/// [`caching`] from [`begin`](Self::begin) until this is dropped, for language bindings.
#[derive(Debug)]
pub struct Caching(Logging);

impl Caching {
    /// Starts on this thread.
    pub fn begin() -> Self {
        Self(IdLog::default().join())
    }
}

impl Drop for Caching {
    fn drop(&mut self) {
        if !is_forked() {
            let made = census::ids().into_iter().filter(|&id| self.0.0.contains(id));
            made.for_each(notes::mark_cached);
        }
    }
}

/// [`no_leaks`] in steps, for work on several threads or for a result instead of a panic.
#[derive(Clone, Debug, Default)]
pub struct LeakCheck(IdLog);

/// What a [`LeakCheck`] found. Its text is the audit's report.
#[derive(Clone, thiserror::Error)]
#[error("clkeep audit: {0}")]
pub struct Leaks(pub Snapshot);

/// The report, since that is what `unwrap` and a failing test should show.
impl fmt::Debug for Leaks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl LeakCheck {
    /// A check that has watched nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs `work`, and counts what this thread makes meanwhile. Any thread may call this.
    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        super::start_deferred_work();
        let _joined = self.0.join();
        let result = work();
        super::start_deferred_work();
        result
    }

    /// Fails if a watched object is still alive once its commands have ended. The error also lists
    /// the objects that keep it alive, whoever made them.
    pub fn finish(self) -> Result<(), Leaks> {
        /// Any thread may be the one that drops what a command or a callback has held.
        const PATIENCE: Duration = Duration::from_secs(2);
        let suspects = snapshot().leaks().filter(|instance| self.0.contains(instance.id));
        let leaks = suspects.outlasting(PATIENCE).unwrap_or(suspects);
        if leaks.is_empty() {
            return Ok(());
        }
        let alive = snapshot();
        let involved = alive.owners_of(leaks.instances().iter().map(|leak| leak.id));
        Err(Leaks(alive.filter(|instance| involved.contains_key(&instance.id))))
    }
}

impl Snapshot {
    /// Without the objects that are never leaks: cached ones, dropped ones that wait for a command,
    /// and the platforms and whole devices that all code shares.
    pub fn leaks(&self) -> Self {
        let is_device = |id: &u64| self.get(*id).is_some_and(|kept| kept.kind == Kind::Device);
        self.filter(|instance| match instance.kind {
            Kind::PendingCommand | Kind::Platform => false,
            Kind::Device => instance.keeps.iter().any(is_device),
            _ => !instance.cached,
        })
    }

    /// Those of its objects that are still alive `patience` after the commands of their contexts
    /// have ended. It returns as soon as none is, and touches no other context.
    pub fn outlasting(&self, patience: Duration) -> Result<Self> {
        const FOR_COMMANDS: Duration = Duration::from_secs(60);
        if self.is_empty() || is_forked() {
            return Ok(Self::default());
        }
        let alive = census::instances();
        let context_of = |instance: &Instance| census::context_of(&alive, instance);
        let contexts: BTreeSet<_> = self.instances().iter().filter_map(context_of).collect();
        let stamps = Context::all()
            .iter()
            .filter(|context| contexts.contains(&context.id()))
            .flat_map(|context| context.queues().stamps())
            .collect();
        super::wait_for(stamps, FOR_COMMANDS)?;

        let start = Instant::now();
        loop {
            let left = snapshot().filter(|instance| self.get(instance.id).is_some());
            if left.is_empty() || start.elapsed() >= patience {
                return Ok(left);
            }
            blocking::block(|| std::thread::sleep(Duration::from_millis(5)));
        }
    }
}
