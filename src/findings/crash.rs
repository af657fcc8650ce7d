//! Names the running launches when the process crashes. On a CPU, a kernel's wild access does that.

use std::ffi::{c_int, c_void};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::SeqCst;

use super::supervisor;
use crate::driver::is_forked;

/// `SIGFPE` is left alone: PoCL handles it, to let kernels divide by zero.
const SIGNALS: [(c_int, &str); 5] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGTRAP, "SIGTRAP"),
    (libc::SIGABRT, "SIGABRT"),
];

/// Each slot is null or a `Box<String>`, which belongs to whoever swaps it out.
type Slot = AtomicPtr<String>;

static RUNNING: [Slot; 64] = [const { Slot::new(null_mut()) }; 64];
static LAST_ENDED: Slot = Slot::new(null_mut());
static EARLIER_ACTIONS: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();
static STANDARD_ERROR: OnceLock<Option<OwnedFd>> = OnceLock::new();

/// Makes a crash go to what is standard error now. A test runner may redirect that later, to a file
/// that nobody reads after a crash.
pub(crate) fn keep_standard_error() {
    STANDARD_ERROR.get_or_init(|| std::io::stderr().as_fd().try_clone_to_owned().ok());
}

/// While this lives, a crash names the launch. With all slots taken, it names the older ones.
pub(crate) struct Running(Option<&'static Slot>);

impl Running {
    pub(crate) fn new(launch: &str) -> Self {
        EARLIER_ACTIONS.get_or_init(install_handlers);
        supervisor::note_launch(launch);
        let text = Box::into_raw(Box::new(launch.to_owned()));
        let takes_it =
            |slot: &&Slot| slot.compare_exchange(null_mut(), text, SeqCst, SeqCst).is_ok();
        let slot = RUNNING.iter().find(takes_it);
        if slot.is_none() {
            // SAFETY: the box has gone into no slot.
            drop(unsafe { Box::from_raw(text) });
        }
        Self(slot)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        supervisor::note_launch("");
        let Some(slot) = self.0 else { return };
        let older = LAST_ENDED.swap(slot.swap(null_mut(), SeqCst), SeqCst);
        if !older.is_null() {
            // SAFETY: it is a box, and has just been swapped out.
            drop(unsafe { Box::from_raw(older) });
        }
    }
}

/// This comes at the first launch, when the driver has installed its own.
fn install_handlers() -> [libc::sigaction; SIGNALS.len()] {
    keep_standard_error();
    // SAFETY: zeros are an action with no flags and an empty mask, and the handler has the
    // signature that `SA_SIGINFO` asks for.
    SIGNALS.map(|(signal, _)| unsafe {
        let [mut action, mut earlier] = std::mem::zeroed::<[libc::sigaction; 2]>();
        action.sa_sigaction = on_crash as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(signal, &action, &mut earlier);
        earlier
    })
}

/// It takes no lock and allocates nothing. The signal then goes to the earlier handler.
extern "C" fn on_crash(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let Some(at) = SIGNALS.iter().position(|&(known, _)| known == signal) else { return };
    if !is_forked() {
        name_launches(SIGNALS[at].1);
    }
    // SAFETY: these calls are allowed in a handler, the action is one that the system gave, and
    // `info` is valid under `SA_SIGINFO`.
    unsafe {
        match EARLIER_ACTIONS.get() {
            Some(actions) => _ = libc::sigaction(signal, &actions[at], null_mut()),
            None => _ = libc::signal(signal, libc::SIG_DFL),
        }
        // A faulting instruction runs again by itself, which keeps its address for that handler.
        let repeats = cfg!(target_os = "linux") && (*info).si_code > 0 && signal != libc::SIGTRAP;
        if !repeats {
            libc::raise(signal);
        }
    }
}

fn name_launches(signal: &str) {
    // SAFETY: a text that has been swapped out is ours, and is never freed.
    let take = |slot: &Slot| unsafe { slot.swap(null_mut(), SeqCst).as_ref() };
    // Other threads may crash in the same kernel, and then have nothing to add.
    let last = take(&LAST_ENDED);
    let mut running = RUNNING.iter().filter_map(take).peekable();
    let say = |what: &str, launch: &str| {
        write_all(["clkeep check: the process crashed (", signal, what, launch, "\n"]);
    };
    if let Some(last) = last.filter(|_| running.peek().is_none()) {
        say(") while none of your kernels ran. The last was ", last);
    }
    running.for_each(|launch| say(") during ", launch));
}

/// One call, since another thread's crash may end the process at any moment.
fn write_all(parts: [&str; 5]) {
    let Some(Some(file)) = STANDARD_ERROR.get() else { return };
    let parts = parts
        .map(|part| libc::iovec { iov_base: part.as_ptr().cast_mut().cast(), iov_len: part.len() });
    // SAFETY: the file is open, and each entry points to that many bytes, which are only read.
    unsafe { libc::writev(file.as_raw_fd(), parts.as_ptr(), parts.len() as c_int) };
}
