//! The clocks that relate profiling times to the host's.

use super::{Device, Feature};
use crate::driver::checked;
use crate::error::Result;

impl Device {
    /// The device's clock and the host's at one moment, in nanoseconds.
    pub fn device_and_host_timer(&self) -> Result<(u64, u64)> {
        self.require("clGetDeviceAndHostTimer", Feature::Timers)?;
        let (mut device, mut host) = (0, 0);
        // SAFETY: the device is alive, and both times have a place to go.
        unsafe { checked!(clGetDeviceAndHostTimer(self.raw(), &raw mut device, &raw mut host)) }?;
        Ok((device, host))
    }

    /// The host's clock of [`device_and_host_timer`](Self::device_and_host_timer), in nanoseconds.
    pub fn host_timer(&self) -> Result<u64> {
        self.require("clGetHostTimer", Feature::Timers)?;
        let mut host = 0;
        // SAFETY: the device is alive, and the time has a place to go.
        unsafe { checked!(clGetHostTimer(self.raw(), &raw mut host)) }?;
        Ok(host)
    }
}
