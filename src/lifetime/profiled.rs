//! The commands that a profile has yet to time. They are looked at now and then, never waited for.

use std::sync::Once;

use super::Logged;
use crate::census::contain_panic;
use crate::profile;
use crate::sync::GlobalMutex;

/// How many commands are added, at the least, between two looks.
const BETWEEN_LOOKS: usize = 64;

struct Untimed {
    commands: Vec<Logged>,
    look_at: usize,
}

static UNTIMED: GlobalMutex<Untimed> =
    GlobalMutex::new(Untimed { commands: Vec::new(), look_at: BETWEEN_LOOKS });

pub(super) fn add(command: Logged) {
    if profile::is_on() {
        UNTIMED.lock().commands.push(command);
    }
}

/// Comes before each command. The caller holds no lock.
#[inline]
#[track_caller]
pub(crate) fn before_command() {
    #[cold]
    fn collect_if_due() {
        let untimed = UNTIMED.lock();
        let is_due = untimed.commands.len() >= untimed.look_at;
        drop(untimed);
        if is_due {
            collect();
        }
    }
    if profile::is_on() {
        profile::note_line();
        collect_if_due();
    }
}

/// Adds the commands that have ended to the profile, and lets go of their events.
pub(crate) fn collect() {
    // A poll would also record the outcome, and a profile must change nothing.
    collect_where(|command| !matches!(command.event.driver_status(), Ok(1..)));
}

fn collect_where(is_ready: impl FnMut(&Logged) -> bool) {
    if !profile::is_on() {
        return;
    }
    let commands = std::mem::take(&mut UNTIMED.lock().commands);
    let (ready, left): (Vec<_>, Vec<_>) = commands.into_iter().partition(is_ready);
    let steps: Vec<_> = ready.into_iter().map(Logged::timed).collect();
    profile::record(|tally| steps.into_iter().for_each(|add_to| add_to(tally)));
    let mut untimed = UNTIMED.lock();
    // With a long backlog, looks are rare enough to cost the same for each command.
    untimed.look_at = 2 * left.len() + BETWEEN_LOOKS;
    untimed.commands.splice(..0, left);
}

/// Ends the profile with the commands that have ended, and returns whether it printed a summary.
pub(crate) fn end() -> bool {
    collect_where(|_| true);
    profile::end()
}

/// Has the profile end with the process. Handlers run latest first, so once the driver has started,
/// this one comes before those that take it down.
pub(crate) fn end_at_exit() {
    extern "C" fn at_exit() {
        contain_panic(end);
    }
    static ONCE: Once = Once::new();
    // SAFETY: the handler does not unwind. If there is no room for it, no summary is printed.
    ONCE.call_once(|| _ = unsafe { libc::atexit(at_exit) });
}
