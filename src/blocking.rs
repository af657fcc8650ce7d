//! The one way in which clkeep blocks a thread, so that a language runtime can step in.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::sync::assert_no_lock_is_held;

/// Lets a language runtime give up its own lock while clkeep blocks, and interrupt waits.
///
/// clkeep holds none of its locks when it calls a hook.
pub trait WaitHook: Sync {
    /// Runs `work`, which may block, exactly once on this thread.
    fn block(&self, work: &mut dyn FnMut());

    /// Whether waits on this thread can be interrupted. Such waits poll the driver.
    fn can_interrupt(&self) -> bool;

    /// Called every few hundredths of a second during such a wait. An error ends the wait.
    fn check_interrupt(&self) -> Result<()>;
}

static HOOK: OnceLock<&'static dyn WaitHook> = OnceLock::new();

/// Installs the process's [`WaitHook`]. Only the first call counts.
pub fn set_wait_hook(hook: &'static dyn WaitHook) {
    HOOK.get_or_init(|| hook);
}

/// Runs work that may block. The caller holds no lock.
pub(crate) fn block<T>(work: impl FnOnce() -> T) -> T {
    assert_no_lock_is_held("a thread blocks");
    let Some(hook) = HOOK.get() else { return work() };
    let (mut work, mut result) = (Some(work), None);
    hook.block(&mut || result = work.take().map(|work| work()));
    result.expect("a WaitHook must run its work once")
}

pub(crate) fn has_hook() -> bool {
    HOOK.get().is_some()
}

pub(crate) fn can_interrupt() -> bool {
    HOOK.get().is_some_and(|hook| hook.can_interrupt())
}

/// Polls until `poll` gives a value, or the hook interrupts. It spins for `spin`, and then naps.
pub(crate) fn poll_until<T>(spin: Duration, poll: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    poll_with(|waited| pause(spin, waited), poll)
}

/// The same with other steps `between_polls`, which are told the time so far.
pub(crate) fn poll_with<T>(
    mut between_polls: impl FnMut(Duration),
    mut poll: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    const BETWEEN_CHECKS: Duration = Duration::from_millis(30);
    let start = Instant::now();
    loop {
        let next_check = start.elapsed() + BETWEEN_CHECKS;
        let found = block(|| {
            loop {
                let (found, waited) = (poll(), start.elapsed());
                if !matches!(found, Ok(None)) || waited >= next_check {
                    return found;
                }
                between_polls(waited);
            }
        })?;
        match (found, HOOK.get()) {
            (Some(value), _) => return Ok(value),
            (None, Some(hook)) => hook.check_interrupt()?,
            (None, None) => {}
        }
    }
}

/// Lets other threads run, and naps once the time `waited` is past `spin`.
pub(crate) fn pause(spin: Duration, waited: Duration) {
    if waited < spin { std::thread::yield_now() } else { nap(waited) }
}

/// Sleeps for a sixty-fourth of the time `waited` so far, which bounds both the delay that polling
/// adds and the processor time that it takes.
pub(crate) fn nap(waited: Duration) {
    std::thread::sleep(Duration::from_millis(2).min(waited / 64));
}

/// Tries a step up to a hundred times, where there is no caller to give its error to.
pub(crate) fn retry_quietly(step: impl Fn() -> Result<()>) {
    for _ in (0..100).take_while(|_| step().is_err()) {
        std::thread::sleep(Duration::from_millis(1));
    }
}
