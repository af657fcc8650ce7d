//! What the integration tests share.
#![allow(dead_code, reason = "each test program uses a part")]

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use clkeep::array::Executor;
use clkeep::{Context, MemoryPool, Queue};

/// The time limit of an ordinary test.
pub const LIMIT: Duration =
    Duration::from_secs(if option_env!("CLKEEP_TEST_EMULATED").is_some() { 7200 } else { 240 });

/// Each running test of this program holds it.
static RUNNING: RwLock<()> = RwLock::new(());

/// Runs a test on a thread of its own, and fails it after `limit`: some drivers hang.
pub fn within(limit: Duration, test: impl FnOnce() + Send + 'static) {
    let _beside_others = RUNNING.read().unwrap_or_else(PoisonError::into_inner);
    on_own_thread(limit, test);
}

fn on_own_thread(limit: Duration, test: impl FnOnce() + Send + 'static) {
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

/// Runs a test with the array kernels for CPUs, and with those for GPUs.
pub fn with_both_shapes(
    test: impl Fn(Executor) -> Result<(), Box<dyn std::error::Error>> + Send + 'static,
) {
    with_queue(move |queue| {
        let pool = MemoryPool::for_queue(&queue)?;
        [true, false].into_iter().try_for_each(|is_cpu| {
            println!("with the kernels for {}", if is_cpu { "CPUs" } else { "GPUs" });
            test(Executor::new(&queue, &pool).with_cpu_kernels(is_cpu))
        })
    });
}

/// Like [`with_queue`], while no other test runs. A snapshot starts every context's deferred work,
/// and it or a growing pool holds other threads' contexts and pools for a moment.
pub fn alone_with_queue(
    test: impl FnOnce(Queue) -> Result<(), Box<dyn std::error::Error>> + Send + 'static,
) {
    let _alone = RUNNING.write().unwrap_or_else(PoisonError::into_inner);
    on_own_thread(LIMIT, || test(queue()).unwrap_or_else(|error| panic!("{error}")));
}

/// Whether this is Mesa's driver on llvmpipe, which runs nothing on a queue once a command has failed there.
/// It also runs the commands of every queue in order.
pub fn is_rusticl(context: &Context) -> bool {
    // Some tests rename the platform, and others make any call of the driver's fail.
    context.devices()[0].name().starts_with("llvmpipe")
}

/// The queue to go on with after a command has failed: the same, unless the driver gives it up.
pub fn after_failure(queue: &Queue) -> clkeep::Result<Queue> {
    if is_rusticl(queue.context()) {
        // A command that had to wait for one of this queue's would end the new queue too.
        assert!(matches!(queue.finish(), Ok(()) | Err(clkeep::Error::CommandFailed { .. })));
        return Queue::with_properties(queue.context(), queue.device(), queue.properties());
    }
    Ok(queue.clone())
}

/// The message of the error that `result` must be.
pub fn refusal<T: std::fmt::Debug>(result: clkeep::Result<T>) -> String {
    result.expect_err("this must be refused").to_string()
}
