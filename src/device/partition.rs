//! Splits a device into sub-devices.

use opencl_sys as cl;

use super::{Device, Feature};
use crate::driver::{Owned, checked, query_list};
use crate::error::{Error, Result};

const CALL: &str = "clCreateSubDevices";

/// A way to share out a device's compute units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Partition<'a> {
    /// As many sub-devices as can have this many compute units each.
    Equally(usize),
    /// One sub-device for each number of compute units.
    ByCounts(&'a [usize]),
    /// One sub-device for each cache or node of a level, such as
    /// `sys::CL_DEVICE_AFFINITY_DOMAIN_NUMA`.
    ByAffinityDomain(u64),
}

impl Device {
    /// New devices that each have some of this one's compute units, and keep it alive.
    pub fn sub_devices(&self, partition: Partition<'_>) -> Result<Vec<Self>> {
        self.require(CALL, Feature::SubDevices)?;
        let (scheme, numbers) = match partition {
            Partition::Equally(units) => (cl::CL_DEVICE_PARTITION_EQUALLY, vec![units]),
            Partition::ByCounts(counts) => (cl::CL_DEVICE_PARTITION_BY_COUNTS, counts.to_vec()),
            Partition::ByAffinityDomain(level) => {
                (cl::CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, vec![level as usize])
            }
        };
        if !self.info::<Vec<isize>>(cl::CL_DEVICE_PARTITION_PROPERTIES)?.contains(&scheme) {
            let cause = format!("{} cannot be split as {partition:?}", self.name());
            return Err(Error::Unsupported { call: CALL, cause });
        }
        let units = self.limits().compute_units;
        let total = numbers.iter().fold(0usize, |total, &count| total.saturating_add(count));
        let fits = !numbers.contains(&0) && (1..=units).contains(&total);
        if !fits && !matches!(partition, Partition::ByAffinityDomain(_)) {
            let cause = format!("{partition:?} cannot be made of {units} compute units");
            return Err(Error::refused(CALL, cl::CL_INVALID_DEVICE_PARTITION_COUNT, cause));
        }
        // One zero ends the counts, and one the list.
        let list = [vec![scheme as usize], numbers, vec![0, 0]].concat();
        // SAFETY: the list ends in zero, and `query_list` passes room for what it asks for.
        let made = query_list(|count, handles, total| unsafe {
            checked!(clCreateSubDevices(self.raw(), list.as_ptr().cast(), count, handles, total))
        })?;
        // SAFETY: each is a new device. All are adopted before anything can fail, so none leaks.
        let owned: Vec<_> = made.into_iter().map(|raw| unsafe { Owned::adopt(raw) }).collect();
        owned.into_iter().map(|handle| Self::import(handle?)).collect()
    }

    /// The device that this one was split from.
    pub fn parent(&self) -> Option<&Self> {
        self.0.parent.as_ref()
    }

    /// Its index in a list of device handles, or else its parent's: a driver may list that instead.
    pub(crate) fn position_in(&self, handles: &[usize]) -> Option<usize> {
        let own = handles.iter().position(|&raw| raw == self.raw().addr());
        own.or_else(|| self.parent()?.position_in(handles))
    }
}
