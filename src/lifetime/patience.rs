//! How a wait passes its time if it must not block inside the driver, as when Ctrl-C may end it.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl_sys as cl;
use parking_lot::Condvar;

use super::BareEvent;
use super::stand_in::StandIn;
use crate::blocking::{pause, poll_until, poll_with};
use crate::driver::{RawHandle, checked};
use crate::error::Result;
use crate::sync::{GlobalMutex, rank};

/// Some drivers never call back for a command that fails.
const LONGEST_SLEEP: Duration = Duration::from_millis(2);
/// Up to here, what a core for the driver saves is less than what waking this thread can cost.
const SHORT_WAIT: Duration = Duration::from_micros(150);
/// Waking a stand-in takes about this long.
const SPIN_BEFORE_STAND_IN: Duration = Duration::from_micros(30);

/// How often a driver has called back. It is global, so that a callback needs no pointer.
static RINGS: GlobalMutex<u64, rank::DriverCallback> = GlobalMutex::new(0);
static RUNG: Condvar = Condvar::new();

thread_local! {
    /// How long this thread last waited under [`Patience::SetsAlarm`].
    static LAST_WAIT: Cell<Duration> = const { Cell::new(Duration::MAX) };
}

/// The way to wait for one device.
#[derive(Clone, Copy, Default)]
pub(crate) enum Patience {
    #[default]
    Naps,
    /// A thread that spins learns of the end soonest, and costs a GPU nothing.
    SpinsLong,
    /// It takes a core away from a CPU device.
    SpinsBriefly,
    /// It sleeps at once until the driver calls back, since threads that wake while it still runs would
    /// crowd onto the other cores. After a short wait it expects another, and spins first.
    SetsAlarm,
    /// The driver leaves a core for the thread that waits in it, and gives that work.
    SendsStandIn,
}

impl Patience {
    /// How long a loop that polls should spin before its first nap.
    pub(crate) fn spin(self) -> Duration {
        Duration::from_micros(match self {
            Self::Naps => 0,
            Self::SpinsLong => 5000,
            _ => 100,
        })
    }

    /// Polls for the outcome of a flushed command. The wait hook may interrupt this.
    pub(super) fn poll_to_outcome(self, event: &Arc<BareEvent>) -> Result<i32> {
        match self {
            Self::SetsAlarm => self.sleep_until_called(event),
            Self::SendsStandIn if event.ends_by_itself() => self.wait_for_stand_in(event),
            _ => poll_until(self.spin(), || event.poll()),
        }
    }

    fn sleep_until_called(self, event: &BareEvent) -> Result<i32> {
        let (start, mut alarm) = (Instant::now(), Alarm::Unset);
        let spin = if LAST_WAIT.get() < SHORT_WAIT { SHORT_WAIT } else { Duration::ZERO };
        let between_polls = |waited| match alarm {
            Alarm::Unset if waited < spin => std::thread::yield_now(),
            Alarm::Unset => alarm = set_alarm(event),
            Alarm::SetAfter(before) => {
                let mut rings = RINGS.lock();
                rings.wait_while(&RUNG, Instant::now() + LONGEST_SLEEP, |rings| *rings == before);
                if *rings != before {
                    alarm = Alarm::Over;
                }
            }
            Alarm::Over => pause(self.spin(), waited),
        };
        let outcome = poll_with(between_polls, || event.poll());
        LAST_WAIT.set(start.elapsed());
        outcome
    }

    fn wait_for_stand_in(self, event: &Arc<BareEvent>) -> Result<i32> {
        let (start, mut stand_in) = (Instant::now(), None);
        poll_until(self.spin(), || {
            if stand_in.is_none() && start.elapsed() > SPIN_BEFORE_STAND_IN {
                stand_in = StandIn::send(event);
            }
            // The program may end right after this wait, and then no thread should be in the driver.
            let is_away = stand_in.as_ref().is_some_and(|it| !it.is_back_soon());
            if is_away { Ok(None) } else { event.poll() }
        })
    }
}

#[derive(Clone, Copy)]
enum Alarm {
    Unset,
    /// After this many rings.
    SetAfter(u64),
    /// Some alarm has rung, or the driver has refused this one. The rest is an ordinary wait.
    Over,
}

fn set_alarm(event: &BareEvent) -> Alarm {
    extern "C" fn ring(_: RawHandle, _: i32, _: *mut c_void) {
        *RINGS.lock() += 1;
        RUNG.notify_all();
    }
    let before = *RINGS.lock();
    // SAFETY: the event is alive, and the callback reads through no pointer.
    unsafe { checked!(clSetEventCallback(event.raw(), cl::CL_COMPLETE, Some(ring), null_mut())) }
        .map_or(Alarm::Over, |_| Alarm::SetAfter(before))
}
