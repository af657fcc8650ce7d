//! What the integration tests share.
#![allow(dead_code, reason = "each test program uses a part")]

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use clkeep::{Context, Queue};

/// The time limit of an ordinary test.
pub const LIMIT: Duration = Duration::from_secs(240);

/// Runs a test on a thread of its own, and fails it after `limit`: some drivers hang.
pub fn within(limit: Duration, test: impl FnOnce() + Send + 'static) {
    let (running, ended) = channel::<()>();
    let thread = std::thread::spawn(move || {
        let _running = running;
        test();
    });
    assert_ne!(ended.recv_timeout(limit), Err(RecvTimeoutError::Timeout), "no end after {limit:?}");
    if let Err(panic) = thread.join() {
        std::panic::resume_unwind(panic);
    }
}

/// A queue in a new context on the preferred device. With no device, it fails with the advice.
pub fn queue() -> Queue {
    Context::preferred().and_then(|context| Queue::new(&context)).unwrap_or_else(|e| panic!("{e}"))
}

/// Runs a test with a time limit and a queue in a new context.
pub fn with_queue(
    test: impl FnOnce(Queue) -> Result<(), Box<dyn std::error::Error>> + Send + 'static,
) {
    within(LIMIT, || test(queue()).unwrap_or_else(|error| panic!("{error}")));
}

/// The message of the error that `result` must be.
pub fn refusal<T: std::fmt::Debug>(result: clkeep::Result<T>) -> String {
    result.expect_err("this must be refused").to_string()
}
