//! PoCL compiles a launch's kernel on a thread of its own, which crashes if `exit` meanwhile destroys
//! the compiler. So the main thread first waits for the commands of the queues that it has made.
//!
//! A handler from `atexit` would come too late, since the compiler registers destructors as it goes.
//! Those of a thread's variables run before all of them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use super::Driver;
use crate::blocking::{has_hook, nap};
use crate::driver::is_forked;
use crate::lifetime::pending::{BEHIND_A_GATE, LONGEST_WAIT_AT_EXIT};
use crate::lifetime::{QueueList, QueueState, Stamp};

thread_local! {
    static AWAITED: Awaited = Awaited(QueueList::default());
}

struct Awaited(QueueList);

impl Driver {
    /// Makes the end of the process wait for `queue`, if this driver needs that. A language runtime
    /// has a shutdown of its own, and the end of another thread must not wait.
    pub(crate) fn guard_exit(self, queue: &Arc<QueueState>) {
        if self.is_pocl() && !has_hook() && std::thread::current().name() == Some("main") {
            _ = AWAITED.try_with(|awaited| awaited.0.add(queue));
        }
    }
}

impl Awaited {
    fn wait(&self) {
        let start = Instant::now();
        let mut stamps: Vec<_> = self.0.all().iter().flat_map(QueueState::stamps).collect();
        let is_awaited = |stamp: &Stamp| {
            let is_gated = stamp.gates().may_wait_for_user();
            let limit = if is_gated { BEHIND_A_GATE } else { LONGEST_WAIT_AT_EXIT };
            start.elapsed() < limit && !stamp.poll()
        };
        while !stamps.is_empty() {
            stamps.retain(is_awaited);
            nap(start.elapsed());
        }
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        if !is_forked() {
            _ = catch_unwind(AssertUnwindSafe(|| self.wait()));
        }
    }
}
