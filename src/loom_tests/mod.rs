//! The crate's own commands and pools on a model driver, in the interleavings of a few threads. Run
//! by `make loom`.

mod commands;
mod driver;
mod pools;

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use loom::thread::{Builder, JoinHandle};

use crate::Context;

/// Runs `test` in every interleaving with up to three preemptions. After each, the driver must have
/// seen no fault, and must have got every object back.
fn explore(test: fn(Context)) {
    const LIMIT: Duration = Duration::from_secs(240);
    /// The driver and the pending list are the whole process's.
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    let (mut explorer, start) = (loom::model::Builder::new(), Instant::now());
    explorer.preemption_bound = explorer.preemption_bound.or(Some(3));
    explorer.max_branches = 10_000;
    explorer.check(move || {
        assert!(start.elapsed() < LIMIT, "no end after {LIMIT:?}");
        driver::reset();
        let run = move || {
            test(Context::preferred().unwrap());
            driver::run_everything();
            crate::lifetime::pending::sweep();
        };
        spawn(run).join().unwrap();
        driver::assert_clean();
    });
}

/// A thread with a larger stack than loom's own.
fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    Builder::new().stack_size(1 << 16).spawn(body).unwrap()
}
