//! Lifetime guarantees, judged by the test driver. After each test its books must be clean.

#[path = "../harness/mod.rs"]
mod harness;

mod drop_order;
mod exhaustion;
mod failure;
mod images;
mod in_flight;
mod leaks;
mod machines;
mod nvidia;
mod stalls;
mod throttle;

fn on_test_driver(test: impl FnOnce() -> clkeep::Result<()> + Send + 'static) {
    harness::driver::run(harness::driver::FULL, test);
}

/// Runs `test` once for each type of allocator and pool.
fn with_each_allocator(test: fn(&clkeep::Queue, &dyn clkeep::Allocator) -> clkeep::Result<()>) {
    on_test_driver(move || {
        let first = harness::common::queue();
        harness::allocators(&first)?.into_iter().try_for_each(|allocator| {
            let queue = harness::common::after_failure(&first)?;
            test(&queue, &*allocator)?;
            harness::driver::set("fail=no cap=no hold=no open");
            queue.context().reclaim_memory()
        })
    });
}
