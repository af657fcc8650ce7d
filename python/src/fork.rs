//! Keeps `os.fork` apart from a thread of ours that is entering Python.
//!
//! Such a thread takes the lock on Python's list of threads before it has the GIL. A child of
//! Python 3.11 that is forked in that moment waits for the lock for ever.

use std::cell::Cell;
// Unlocking a `parking_lot` mutex can take further locks, which a child must not.
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use crate::gil::detached;

/// Never waited for with the GIL, since its holder may be waiting for that. So it comes before the
/// GIL in the order of locks, and before every ranked one.
static ENTERING_PYTHON: Mutex<()> = Mutex::new(());

thread_local! {
    static HELD_FOR_FORK: Cell<Option<MutexGuard<'static, ()>>> = const { Cell::new(None) };
}

fn lock_entry() -> MutexGuard<'static, ()> {
    ENTERING_PYTHON.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` in Python, unless that has ended, on a thread that Python does not know.
pub(crate) fn attach_our_thread(work: impl FnOnce(Python<'_>)) {
    let entering = lock_entry();
    Python::try_attach(|py| {
        drop(entering);
        work(py);
    });
}

#[pyfunction]
fn before(py: Python<'_>) {
    detached(py, || HELD_FOR_FORK.set(Some(lock_entry())));
}

#[pyfunction]
fn after() {
    HELD_FOR_FORK.set(None);
}

pub(crate) fn install(py: Python<'_>) -> PyResult<()> {
    let (before, after) = (wrap_pyfunction!(before, py)?, wrap_pyfunction!(after, py)?);
    let hooks = [("before", &before), ("after_in_parent", &after), ("after_in_child", &after)];
    py.import("os")?.call_method("register_at_fork", (), Some(&hooks.into_py_dict(py)?)).map(drop)
}
