//! Waits for the thread on which NVIDIA's driver starts the commands of its
//! [backlog](super::backlog).
//!
//! That thread holds a command's memory until shortly after the command has ended, and so can upset
//! the order in which sub-buffers are deleted. It also passes on the status of each user event, so it
//! has let go by the time that the callback of a new one runs.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use opencl_sys as cl;
use parking_lot::Condvar;

use crate::blocking::retry_quietly;
use crate::driver::{Borrowed, RawHandle, checked};
use crate::error::Result;
use crate::lifetime::BareEvent;
use crate::sync::{GlobalMutex, rank};

/// The events by address, so that the driver is lent nothing that it could leak.
static AWAITED: GlobalMutex<BTreeSet<usize>, rank::DriverCallback> =
    GlobalMutex::new(BTreeSet::new());
static CALLED: Condvar = Condvar::new();

/// Returns once the driver has let go of the memory of the commands that have ended. This takes about
/// 0.1 ms, and a second at most. If the driver refuses, this sleeps instead. The caller keeps
/// the context alive.
pub(super) fn catch_up(context: Borrowed) {
    if round_trip(context).is_err() {
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn round_trip(context: Borrowed) -> Result<()> {
    extern "C" fn called(event: RawHandle, _: i32, _: *mut c_void) {
        AWAITED.lock().remove(&event.addr());
        CALLED.notify_all();
    }
    // SAFETY: the context is alive.
    let owner = unsafe { BareEvent::user(context.0) }?;
    let event = owner.raw();
    AWAITED.lock().insert(event.addr());
    // SAFETY: the event is alive, and the callback reads through no pointer.
    let sent =
        unsafe { checked!(clSetEventCallback(event, cl::CL_COMPLETE, Some(called), null_mut())) };
    // A user event that is released unset makes this driver fail other commands, or hang.
    // SAFETY: the event is alive.
    retry_quietly(|| unsafe { checked!(clSetUserEventStatus(event, cl::CL_COMPLETE)) });
    let mut awaited = AWAITED.lock();
    let is_due = |awaited: &mut BTreeSet<_>| sent.is_ok() && awaited.contains(&event.addr());
    awaited.wait_while(&CALLED, Instant::now() + Duration::from_secs(1), is_due);
    awaited.remove(&event.addr());
    sent
}
