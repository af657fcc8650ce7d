//! Runs event callbacks on threads of our own.
//!
//! Drivers call back on threads that must not block, or inside the registering call, and when a
//! command fails some never call and some claim success. So the driver's callback only wakes a
//! watcher thread, which asks for the status itself, and hands what is due to a worker thread.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl_sys as cl;
use parking_lot::Condvar;

use super::BareEvent;
use crate::blocking::poll_until;
use crate::driver::{RawHandle, checked, is_forked, refuse_if_forked};
use crate::error::{Error, Result};
use crate::sync::{GlobalMutex, rank};

/// How often all events are polled, and how long a callback may hold up those behind it.
const TICK: Duration = Duration::from_millis(20);

type Callback = Box<dyn FnOnce(i32) + Send>;

struct Waiting {
    event: Arc<BareEvent>,
    trigger: i32,
    callback: Callback,
}

struct State {
    next_id: usize,
    waiting: BTreeMap<usize, Waiting>,
    /// With the status to tell each.
    due: VecDeque<(Waiting, i32)>,
    has_watcher: bool,
    workers: usize,
    /// Whether a worker has taken a callback since the last tick.
    moved: bool,
    stopped: bool,
}

static STATE: GlobalMutex<State, rank::Callbacks> = GlobalMutex::new(State {
    next_id: 0,
    waiting: BTreeMap::new(),
    due: VecDeque::new(),
    has_watcher: false,
    workers: 0,
    moved: false,
    stopped: false,
});

/// The ids for which the driver has called back. Its threads take no other lock of ours.
static CALLED_BACK: GlobalMutex<Vec<usize>, rank::DriverCallback> = GlobalMutex::new(Vec::new());
static WATCHER: Condvar = Condvar::new();

extern "C" fn wake_watcher(_: RawHandle, _: i32, id: *mut c_void) {
    CALLED_BACK.lock().push(id.addr());
    WATCHER.notify_one();
}

pub(crate) fn register(event: Arc<BareEvent>, trigger: i32, callback: Callback) -> Result<()> {
    const CALL: &str = "clSetEventCallback";
    refuse_if_forked()?;
    if !(cl::CL_COMPLETE..=cl::CL_SUBMITTED).contains(&trigger) {
        let cause = "a callback waits for submitted, running or complete";
        return Err(Error::refused(CALL, cl::CL_INVALID_VALUE, cause));
    }
    let id = {
        let mut state = STATE.lock();
        state.next_id += 1;
        std::ptr::without_provenance_mut(state.next_id)
    };
    // SAFETY: the event is alive, and `wake_watcher` reads nothing through its arguments.
    unsafe { checked!(clSetEventCallback(event.raw(), trigger, Some(wake_watcher), id)) }?;

    let mut state = STATE.lock();
    if state.stopped {
        return Err(Error::refused(CALL, cl::CL_INVALID_OPERATION, "the program is ending"));
    }
    if !state.has_watcher {
        spawn("clkeep-events", watch)
            .map_err(|cause| Error::refused(CALL, cl::CL_OUT_OF_HOST_MEMORY, cause.to_string()))?;
        state.has_watcher = true;
    }
    state.waiting.insert(id.addr(), Waiting { event, trigger, callback });
    // The driver may have called back before the entry was there.
    wake_watcher(std::ptr::null_mut(), 0, id);
    Ok(())
}

fn spawn(name: &str, body: fn()) -> std::io::Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(body).map(drop)
}

/// Makes those of these callbacks due whose events have got far enough. The driver is asked
/// outside the lock.
fn check(ids: Vec<usize>) {
    for id in ids {
        let waiting = STATE.lock().waiting.get(&id).map(|it| (it.event.clone(), it.trigger));
        let Some((event, trigger)) = waiting else { continue };
        let status = event.status();
        drop(event);
        if let Some(status) = status.ok().filter(|&status| status <= trigger) {
            let mut state = STATE.lock();
            if let Some(waiting) = state.waiting.remove(&id) {
                state.due.push_back((waiting, if status < 0 { status } else { trigger }));
            }
        }
    }
}

fn check_all() {
    let ids = STATE.lock().waiting.keys().copied().collect();
    check(ids);
}

fn watch() {
    let mut next_tick = Instant::now() + TICK;
    loop {
        let called_back = {
            let mut called_back = CALLED_BACK.lock();
            called_back.wait_while(&WATCHER, next_tick, |called_back| called_back.is_empty());
            std::mem::take(&mut *called_back)
        };
        let is_tick = Instant::now() >= next_tick;
        check(called_back);
        if is_tick {
            check_all();
        }
        let mut state = STATE.lock();
        let mut held_up = false;
        if is_tick {
            if state.waiting.is_empty() && state.due.is_empty() {
                state.has_watcher = false;
                return;
            }
            held_up = !std::mem::take(&mut state.moved);
            next_tick = Instant::now() + TICK;
        }
        // A further worker keeps a callback that waits for a later one from waiting for ever.
        if !state.due.is_empty() && (state.workers == 0 || held_up) {
            state.workers += usize::from(spawn("clkeep-callback", work).is_ok());
            state.moved = true;
        }
    }
}

fn work() {
    loop {
        let mut state = STATE.lock();
        let Some((Waiting { event, callback, .. }, status)) = state.due.pop_front() else {
            state.workers -= 1;
            return;
        };
        state.moved = true;
        drop(state);
        // Whoever the callback wakes finds the event released.
        drop(event);
        // The panic hook has printed the message, and the other callbacks are still owed.
        let _ = catch_unwind(AssertUnwindSafe(|| callback(status)));
    }
}

/// Gives the callbacks that are due `limit` to run.
pub(crate) fn drain(limit: Duration) {
    let deadline = Instant::now() + limit;
    // An interrupt only shortens the wait.
    let _ = poll_until(Duration::ZERO, || {
        check_all();
        let state = STATE.lock();
        let idle = state.due.is_empty() && state.workers == 0;
        Ok((idle || Instant::now() > deadline).then_some(()))
    });
}

/// Drops the callbacks that have yet to run, and refuses all later ones.
pub(crate) fn stop() {
    let mut state = STATE.lock();
    state.stopped = true;
    let abandoned = (std::mem::take(&mut state.waiting), std::mem::take(&mut state.due));
    drop(state);
    drop(abandoned);
}

/// What the audit's report should know about callbacks.
pub(crate) fn explanation() -> Option<&'static str> {
    let state = (!is_forked()).then(|| STATE.lock())?;
    if state.workers > 0 {
        Some("an event callback is still running")
    } else {
        (!state.waiting.is_empty()).then_some("an event callback is still waiting for its event")
    }
}
