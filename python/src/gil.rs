//! Releases the GIL whenever the core blocks, and lets Ctrl-C interrupt its waits.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use clkeep::{Error, WaitHook};
use pyo3::prelude::*;

/// The `pthread_t` of the only thread on which Python runs signal handlers.
static MAIN_THREAD: AtomicUsize = AtomicUsize::new(0);
/// The calls into the core that are running without the GIL.
static DETACHED: AtomicUsize = AtomicUsize::new(0);

struct Hook;

impl WaitHook for Hook {
    fn block(&self, work: &mut dyn FnMut()) {
        if Python::try_attach(|py| detached(py, &mut *work)).is_none() {
            work();
        }
    }

    fn can_interrupt(&self) -> bool {
        // SAFETY: `pthread_self` has no preconditions.
        unsafe { libc::pthread_self() as usize == MAIN_THREAD.load(Ordering::Relaxed) }
    }

    fn check_interrupt(&self) -> clkeep::Result<()> {
        // A destructor may wait while an exception is on its way, and no handler may run then.
        let check = |py: Python<'_>| if PyErr::occurred(py) { Ok(()) } else { py.check_signals() };
        Python::try_attach(check).unwrap_or(Ok(())).map_err(|raised| Error::External(raised.into()))
    }
}

/// Runs a call into the core without the GIL. `work` must not hold a `Bound` or a `Python` token.
pub(crate) fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> T) -> T {
    struct OnThisThread<F>(F);
    // SAFETY: `detach` runs the work on this very thread. It asks for `Send` only to keep Python
    // references out, and calls into the core hold none.
    unsafe impl<F> Send for OnThisThread<F> {}

    let work = OnThisThread(work);
    DETACHED.fetch_add(1, Ordering::Relaxed);
    py.detach(move || {
        let result = ({ work }.0)();
        DETACHED.fetch_sub(1, Ordering::Release);
        result
    })
}

/// Waits for daemon threads to leave the driver, whose global destructors would crash them. Once
/// Python has ended, no thread gets back in.
pub(crate) fn wait_for_detached_threads(limit: Duration) {
    let start = Instant::now();
    while DETACHED.load(Ordering::Acquire) > 0 && start.elapsed() < limit {
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub(crate) fn install(py: Python<'_>) -> PyResult<()> {
    let main = py.import("threading")?.call_method0("main_thread")?.getattr("ident")?;
    MAIN_THREAD.store(main.extract()?, Ordering::Relaxed);
    clkeep::set_wait_hook(&Hook);
    Ok(())
}
