//! The end of a Python program, in two steps.
//!
//! At `atexit` module globals are still alive, so commands and callbacks are only brought to an end.
//! The report comes from `Py_AtExit`, when the globals are gone and Python can no longer be called.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use clkeep::sync::GlobalMutex;
use pyo3::exceptions::PyImportError;
use pyo3::prelude::*;

static EXITING: AtomicBool = AtomicBool::new(false);
static PATIENCE: GlobalMutex<Duration> = GlobalMutex::new(Duration::ZERO);
static NOTES: GlobalMutex<Vec<String>> = GlobalMutex::new(Vec::new());

pub(crate) fn is_exiting() -> bool {
    EXITING.load(Ordering::Relaxed)
}

pub(crate) fn install(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.py().import("atexit")?.call_method1("register", (wrap_pyfunction!(begin, module)?,))?;
    // SAFETY: the interpreter is running, and `report` makes no call into it.
    match unsafe { pyo3::ffi::Py_AtExit(Some(report)) } {
        0 => Ok(()),
        _ => Err(PyImportError::new_err("Python has no room for the audit's exit hook")),
    }
}

#[pyfunction]
fn begin(py: Python<'_>) -> PyResult<()> {
    EXITING.store(true, Ordering::Relaxed);
    let patience = clkeep::audit::begin_shutdown();
    *PATIENCE.lock() = patience;
    let threading = py.import("threading")?;
    let mut daemons = Vec::new();
    for thread in threading.call_method0("enumerate")?.try_iter()? {
        let thread = thread?;
        // Threads that Python did not start, such as those of callbacks, are listed for ever.
        let is_foreign = thread.is_instance(&threading.getattr("_DummyThread")?)?;
        if thread.getattr("daemon")?.is_truthy()? && !is_foreign {
            daemons.push(format!(
                "the daemon thread {} was still running, and Python frees neither its locals nor \
                 its module's globals",
                thread.getattr("name")?.repr()?
            ));
        }
    }
    *NOTES.lock() = daemons;
    Ok(())
}

extern "C" fn report() {
    let patience = *PATIENCE.lock();
    crate::gil::wait_for_detached_threads(patience);
    let notes = std::mem::take(&mut *NOTES.lock());
    let failed = std::panic::catch_unwind(|| clkeep::audit::report(&notes));
    if failed.unwrap_or(false) {
        clkeep::check::fail_at_exit(|| true);
    }
}
