//! A bare driver event, and how it ended.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use opencl_sys as cl;

use super::{Cause, Failure, Patience, Risks};
use crate::blocking;
use crate::driver::{Owned, RawHandle, checked, create, kind};
use crate::error::{Error, Result};

const UNKNOWN: i32 = cl::CL_QUEUED;

/// A command's wait list.
pub(crate) type Waits = smallvec::SmallVec<[Arc<BareEvent>; 4]>;

/// A driver event with no tie to a queue or a context. An *outcome* is zero for success and
/// negative for failure.
pub(crate) struct BareEvent {
    handle: Owned<kind::Event>,
    outcome: AtomicI32,
    /// Whether a wait inside the driver could hang.
    must_poll: bool,
    /// Only gates have these, and commands that were enqueued while one could fail them.
    risks: Option<Box<Risks>>,
    failure: OnceLock<Box<Failure>>,
}

/// Keeps a panic from unwinding past the host memory that a running command uses.
struct WaitIfUnwinding<'s>(&'s BareEvent);

impl Drop for WaitIfUnwinding<'_> {
    fn drop(&mut self) {
        let _ = self.0.wait_without_hook();
    }
}

impl BareEvent {
    pub(crate) fn new(handle: Owned<kind::Event>, must_poll: bool) -> Arc<Self> {
        Self::with_risks(handle, must_poll, None)
    }

    #[inline]
    pub(crate) fn with_risks(
        handle: Owned<kind::Event>,
        must_poll: bool,
        risks: Option<Box<Risks>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            handle,
            outcome: UNKNOWN.into(),
            must_poll,
            risks,
            failure: OnceLock::new(),
        })
    }

    /// An event whose end is up to the user, or to other code.
    pub(crate) fn gate(handle: Owned<kind::Event>, must_poll: bool) -> Arc<Self> {
        Self::with_risks(handle, must_poll, Some(Risks::of_gate()))
    }

    /// A new user event.
    ///
    /// # Safety
    /// `context` is a live driver context.
    pub(crate) unsafe fn user(context: RawHandle) -> Result<Arc<Self>> {
        // SAFETY: the context is alive, and the new event is ours.
        Ok(Self::gate(unsafe { Owned::adopt(create!(clCreateUserEvent(context))?) }?, false))
    }

    pub(crate) fn raw(&self) -> RawHandle {
        self.handle.raw()
    }

    fn known_outcome(&self) -> Option<i32> {
        Some(self.outcome.load(Ordering::Acquire)).filter(|&outcome| outcome != UNKNOWN)
    }

    /// The execution status as the driver gives it.
    pub(super) fn driver_status(&self) -> Result<i32> {
        let mut status = UNKNOWN;
        // SAFETY: the event is alive, and `status` has the size that is passed.
        unsafe {
            checked!(clGetEventInfo(
                self.raw(),
                cl::CL_EVENT_COMMAND_EXECUTION_STATUS,
                size_of::<i32>(),
                (&raw mut status).cast(),
                null_mut(),
            ))
        }?;
        Ok(status)
    }

    /// The execution status, corrected for drivers that call a failed command complete.
    pub(crate) fn status(&self) -> Result<i32> {
        if let Some(outcome) = self.known_outcome() {
            return Ok(outcome);
        }
        match self.driver_status()? {
            // Only a wait makes the command's writes visible, and tells failure on every driver.
            cl::CL_COMPLETE => self.wait_in_driver(),
            failure @ ..0 => Ok(self.record(failure)),
            unfinished => Ok(unfinished),
        }
    }

    /// The outcome, if the command has ended.
    pub(crate) fn poll(&self) -> Result<Option<i32>> {
        self.status().map(|status| (status <= cl::CL_COMPLETE).then_some(status))
    }

    /// Whether the command is known to have ended. If the driver does not say, it has not.
    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.poll(), Ok(Some(_)))
    }

    /// Waits for the outcome of a flushed command. The wait hook may interrupt this.
    pub(crate) fn wait(self: &Arc<Self>, patience: Patience) -> Result<i32> {
        match self.poll()? {
            Some(outcome) => Ok(outcome),
            None if self.must_poll || blocking::can_interrupt() => patience.poll_to_outcome(self),
            None => blocking::block(|| self.wait_in_driver()),
        }
    }

    /// Waits for the outcome, and does not return while the command may be running, even with an
    /// error: the command uses memory that the caller only borrowed.
    pub(crate) fn wait_to_the_end(&self) -> Result<i32> {
        let guard = WaitIfUnwinding(self);
        let outcome = blocking::block(|| self.wait_without_hook());
        std::mem::forget(guard);
        outcome
    }

    /// Like [`wait_to_the_end`](Self::wait_to_the_end), and it runs no code of the user's.
    pub(crate) fn wait_without_hook(&self) -> Result<i32> {
        if self.must_poll {
            return self.poll_to_the_end();
        }
        self.wait_in_driver().inspect_err(|_| _ = self.poll_to_the_end())
    }

    /// Gives the first error of the driver's, but only once the command has ended.
    fn poll_to_the_end(&self) -> Result<i32> {
        const PATIENCE: Duration = Duration::from_secs(1);
        let start = Instant::now();
        let (mut answered, mut first_error) = (start, None);
        loop {
            match self.poll() {
                Ok(Some(outcome)) => return first_error.map_or(Ok(outcome), Err),
                Ok(None) => {
                    if !self.must_poll {
                        // The wait that failed may not have flushed the queue, and no poll does.
                        let _ = self.wait_in_driver();
                    }
                    answered = Instant::now();
                }
                // A driver that can no longer tell has lost the device, and runs nothing.
                Err(error) if answered.elapsed() > PATIENCE => return Err(error),
                Err(error) => first_error = first_error.or(Some(error)),
            }
            blocking::nap(start.elapsed());
        }
    }

    /// A time in nanoseconds on the device's clock.
    pub(crate) fn profiling_info(&self, parameter: u32) -> Result<u64> {
        let mut time = 0u64;
        let value = (&raw mut time).cast();
        // SAFETY: the event is alive, and `time` has the size that is passed.
        unsafe { checked!(clGetEventProfilingInfo(self.raw(), parameter, 8, value, null_mut())) }?;
        Ok(time)
    }

    pub(super) fn wait_in_driver(&self) -> Result<i32> {
        const FAILED: i32 = cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        // SAFETY: the list holds one live event.
        match unsafe { checked!(clWaitForEvents(1, &self.raw())) } {
            Ok(()) => Ok(self.record(cl::CL_COMPLETE)),
            Err(Error::Driver { status: FAILED, .. }) => {
                let status = self.driver_status().ok().filter(|&status| status < 0);
                Ok(self.record(status.unwrap_or(FAILED)))
            }
            Err(error) => Err(error),
        }
    }

    /// Keeps the first outcome. A command whose input is missing has failed, even if it ran.
    pub(super) fn record(&self, mut outcome: i32) -> i32 {
        if let Some(risks) = &self.risks {
            if let Some(gate) = risks.own_gate() {
                if outcome < 0 {
                    gate.fail(Cause::GateFailed(outcome));
                }
                gate.note_set();
            } else if let Some(failure) =
                risks.certain_failure().filter(|_| outcome == cl::CL_COMPLETE)
            {
                outcome = failure.status();
            }
        }
        let first =
            self.outcome.compare_exchange(UNKNOWN, outcome, Ordering::AcqRel, Ordering::Acquire);
        first.err().unwrap_or(outcome)
    }

    /// Whether a wait inside the driver is sure to return.
    pub(super) fn ends_by_itself(&self) -> bool {
        !self.must_poll && self.risks.is_none()
    }

    pub(super) fn risks(&self) -> Option<&Risks> {
        self.risks.as_deref()
    }

    /// Its risks, unless it is known to have succeeded.
    pub(super) fn open_risks(&self) -> Option<&Risks> {
        self.risks().filter(|_| self.known_outcome() != Some(cl::CL_COMPLETE))
    }

    /// Whether its command could be waiting for a gate that is unset.
    pub(crate) fn may_be_gated(&self) -> bool {
        self.risks().is_some_and(|risks| risks.may_wait_for.clone().has_unset())
    }

    /// The failure that is certain by now, whatever the driver makes of the command.
    pub(crate) fn certain_failure(&self) -> Option<Failure> {
        self.open_risks()?.certain_failure()
    }

    /// The error for a wait on this event.
    pub(super) fn error(&self, failure: &Failure) -> Error {
        if self.risks().is_some_and(Risks::is_skipped) {
            failure.error_for_read()
        } else {
            failure.error()
        }
    }

    /// Why it ended with this negative outcome, and whether this call is the first to ask.
    pub(super) fn failure(
        &self,
        outcome: i32,
        last_failed_gate: impl FnOnce() -> Option<Arc<Cause>>,
    ) -> (&Failure, bool) {
        let mut is_first = false;
        let explain = || {
            is_first = true;
            Box::new(self.certain_failure().unwrap_or_else(|| {
                let gate = last_failed_gate();
                Failure {
                    command: self.risks().and_then(|risks| risks.command.clone()),
                    is_side_effect: gate.is_some(),
                    cause: gate.unwrap_or_else(|| Cause::Device(outcome).into()),
                }
            }))
        };
        (self.failure.get_or_init(explain), is_first)
    }
}
