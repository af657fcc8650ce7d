//! A thread that blocks inside the driver, in place of one that must stay free to be interrupted.

use std::sync::Arc;
use std::thread::Thread;
use std::time::{Duration, Instant};

use parking_lot::Condvar;

use super::BareEvent;
use crate::sync::{GlobalMutex, rank};

const BETWEEN_LOOKS: Duration = Duration::from_millis(30);
/// The driver runs kernels on this thread, with their private memory on its stack.
const STACK_BYTES: usize = 64 << 20;

struct State {
    /// It is started when first needed, and then sleeps between its errands.
    thread: Option<Thread>,
    errand: Option<Arc<BareEvent>>,
    /// The errands that it has been given, and those that it has finished.
    sent: u64,
    back: u64,
}

static STATE: GlobalMutex<State, rank::DriverCallback> =
    GlobalMutex::new(State { thread: None, errand: None, sent: 0, back: 0 });
static RETURNED: Condvar = Condvar::new();

/// One errand, by its number.
pub(super) struct StandIn(u64);

impl StandIn {
    /// Has the thread wait for `event`, unless it is still away for a wait that was interrupted.
    pub(super) fn send(event: &Arc<BareEvent>) -> Option<Self> {
        let mut state = STATE.lock();
        if state.thread.is_none() {
            let started = std::thread::Builder::new()
                .name("clkeep-wait".into())
                .stack_size(STACK_BYTES)
                .spawn(run_errands);
            state.thread = started.ok().map(|handle| handle.thread().clone());
        }
        let thread = state.thread.clone().filter(|_| state.sent == state.back)?;
        (state.errand, state.sent) = (Some(event.clone()), state.sent + 1);
        let errand = Self(state.sent);
        drop(state);
        thread.unpark();
        Some(errand)
    }

    /// Waits a few hundredths of a second at most for the errand to end.
    pub(super) fn is_back_soon(&self) -> bool {
        let mut state = STATE.lock();
        state.wait_while(&RETURNED, Instant::now() + BETWEEN_LOOKS, |state| state.back < self.0);
        state.back >= self.0
    }
}

fn run_errands() {
    loop {
        let errand = STATE.lock().errand.take();
        let Some(event) = errand else {
            std::thread::park();
            continue;
        };
        // Whoever sent it asks the driver again, and so learns of any error.
        let _ = event.wait_in_driver();
        drop(event);
        STATE.lock().back += 1;
        RETURNED.notify_all();
    }
}
