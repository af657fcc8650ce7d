//! Has a profile time a queue that did not ask for it, and keeps that from showing.

use std::ptr::null_mut;
use std::time::Duration;

use opencl_sys as cl;

use super::{Queue, QueueProperties, bare_queue};
use crate::blocking::block;
use crate::device::Device;
use crate::driver::{Answer, Info, Owned, checked, info, kind, property_list};
use crate::error::Result;
use crate::lifetime::{BareEvent, profiled};
use crate::profile::{self, Reading};

/// The time between the first readings of a device's clock. Each is good to some microseconds.
const BETWEEN_READINGS: Duration = Duration::from_millis(3);

/// What the user asked for, of a queue that the driver was told to time as well.
pub(super) struct Asked {
    /// Empty unless the queue was made from a list.
    list: Vec<u64>,
}

impl Asked {
    /// `Some` if a profile needs more of a queue than these properties give, and can get it.
    pub(super) fn if_too_little(
        device: &Device,
        properties: QueueProperties,
        list: Option<&[(u64, u64)]>,
    ) -> Option<Self> {
        if !profile::is_on()
            || properties.intersects(QueueProperties::PROFILING | QueueProperties::ON_DEVICE)
        {
            return None;
        }
        let offered: u64 = device.info(cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES).ok()?;
        let list = list.map(property_list).unwrap_or_default();
        (offered & QueueProperties::PROFILING.bits() != 0).then_some(Self { list })
    }
}

/// The properties to give the driver.
pub(super) fn for_driver(properties: QueueProperties, asked: &Option<Asked>) -> QueueProperties {
    if asked.is_some() { properties | QueueProperties::PROFILING } else { properties }
}

/// `list` with `properties` in the place of any that it has.
pub(super) fn list_with(list: &[(u64, u64)], properties: QueueProperties) -> Vec<(u64, u64)> {
    let (key, mut list) = (u64::from(cl::CL_QUEUE_PROPERTIES), list.to_vec());
    match list.iter_mut().find(|entry| entry.0 == key) {
        Some(entry) => entry.1 = properties.bits(),
        None => list.push((key, properties.bits())),
    }
    list
}

impl Queue {
    /// Asks `clGetCommandQueueInfo` for a parameter from [`sys`](crate::sys).
    pub fn info<T: Info>(&self, parameter: u32) -> Result<T> {
        // SAFETY: the queue is alive, and the answer goes to a buffer of its own size.
        let answer: Answer = unsafe { info!(clGetCommandQueueInfo(self.raw(), parameter)) }?;
        let own = match (&self.0.asked, parameter) {
            (Some(_), cl::CL_QUEUE_PROPERTIES) => &[self.properties().bits()][..],
            (Some(asked), cl::CL_QUEUE_PROPERTIES_ARRAY) => &asked.list,
            _ => return answer.read(),
        };
        Answer::decode(bytemuck::cast_slice(own)).unwrap_or(answer).read()
    }

    /// What the driver would have said of an event's times, if it has them only for a profile.
    pub(crate) fn time_as_if_untimed(&self) -> Option<Result<u64>> {
        self.0.asked.as_ref().and_then(|_| self.device().driver().time_without_profiling())
    }

    /// Gets a running profile ready for this new queue.
    pub(super) fn join_profile(self) -> Self {
        if let Some(log) = self.command_log().filter(|_| profile::is_on()) {
            profiled::end_at_exit();
            let mut is_known = true;
            profile::record(|tally| is_known = tally.has_clock_of(&log.queue));
            for reading in if is_known { Vec::new() } else { self.read_clock() } {
                profile::record(|tally| tally.add_reading(&log.queue, reading));
            }
        }
        self
    }

    /// Readings of the device's clock that give its rate, however few commands follow. It takes
    /// them on a queue of its own, so it waits for none of the user's commands.
    pub(crate) fn read_clock(&self) -> Vec<Reading> {
        // While a user event is unset, some drivers hang over a queue that is released.
        if self.context().has_gates() {
            return Vec::new();
        }
        let Ok(queue) = bare_queue(self.context(), self.device(), QueueProperties::PROFILING)
        else {
            return Vec::new();
        };
        block(move || {
            let few = || (0..4).filter_map(|_| read_clock_once(&queue).ok());
            let mut readings: Vec<_> = few().collect();
            std::thread::sleep(BETWEEN_READINGS);
            readings.extend(few());
            readings.retain(|reading| reading.tick > 0);
            readings
        })
    }
}

fn read_clock_once(queue: &Owned<kind::Queue>) -> Result<Reading> {
    let (mut event, before) = (null_mut(), profile::now());
    // SAFETY: the queue is alive, and the call returns an event that is ours.
    let marker = unsafe {
        checked!(clEnqueueMarkerWithWaitList(queue.raw(), 0, std::ptr::null(), &raw mut event))?;
        Owned::adopt(event)
    }?;
    let (between, marker) = ([before, profile::now()], BareEvent::new(marker, false));
    // SAFETY: the queue is alive.
    unsafe { checked!(clFinish(queue.raw())) }?;
    Ok(Reading { tick: marker.profiling_info(cl::CL_PROFILING_COMMAND_QUEUED)?, between })
}
