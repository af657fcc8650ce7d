//! A bare driver event, and how it ended.

use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::time::{Duration, Instant};

use opencl_sys as cl;

use crate::blocking;
use crate::driver::{Owned, RawHandle, checked, create, kind};
use crate::error::{Error, Result};

const UNKNOWN: i32 = cl::CL_QUEUED;

/// A driver event with no tie to a queue or a context. An *outcome* is zero for success and
/// negative for failure.
pub(crate) struct Signal {
    handle: Owned<kind::Event>,
    outcome: AtomicI32,
    /// Whether a wait inside the driver could hang.
    must_poll: bool,
    /// Whether a caller has been told that the command failed.
    pub(super) is_reported: AtomicBool,
}

impl Signal {
    pub(crate) fn new(handle: Owned<kind::Event>, must_poll: bool) -> Arc<Self> {
        Arc::new(Self { handle, outcome: UNKNOWN.into(), must_poll, is_reported: false.into() })
    }

    /// A new user event.
    ///
    /// # Safety
    /// `context` is a live driver context.
    pub(crate) unsafe fn user(context: RawHandle) -> Result<Arc<Self>> {
        // SAFETY: the context is alive, and the new event is ours.
        Ok(Self::new(unsafe { Owned::adopt(create!(clCreateUserEvent(context))?) }?, false))
    }

    pub(crate) fn raw(&self) -> RawHandle {
        self.handle.raw()
    }

    fn known_outcome(&self) -> Option<i32> {
        Some(self.outcome.load(Ordering::Acquire)).filter(|&outcome| outcome != UNKNOWN)
    }

    /// The execution status as the driver gives it.
    fn driver_status(&self) -> Result<i32> {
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
    pub(crate) fn wait(&self, spin: Duration) -> Result<i32> {
        match self.poll()? {
            Some(outcome) => Ok(outcome),
            None if self.must_poll || blocking::can_interrupt() => {
                blocking::poll_until(spin, || self.poll())
            }
            None => blocking::block(|| self.wait_in_driver()),
        }
    }

    /// Waits for the outcome, and does not return while the command may be running, even with an
    /// error: the command uses memory that the caller only borrowed.
    pub(crate) fn wait_to_the_end(&self) -> Result<i32> {
        blocking::block(|| {
            if self.must_poll {
                return self.poll_to_the_end();
            }
            self.wait_in_driver().inspect_err(|_| _ = self.poll_to_the_end())
        })
    }

    /// Gives the first error of the driver's, but only once the command has ended.
    fn poll_to_the_end(&self) -> Result<i32> {
        const PATIENCE: Duration = Duration::from_secs(1);
        let start = Instant::now();
        let (mut answered, mut first_error) = (start, None);
        loop {
            match self.poll() {
                Ok(Some(outcome)) => return first_error.map_or(Ok(outcome), Err),
                Ok(None) => answered = Instant::now(),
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

    fn wait_in_driver(&self) -> Result<i32> {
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

    pub(super) fn record(&self, outcome: i32) -> i32 {
        self.outcome.store(outcome, Ordering::Release);
        outcome
    }
}
