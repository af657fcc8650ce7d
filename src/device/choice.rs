//! The device that a program gets when it names none.

use opencl_sys as cl;

use super::{Device, DeviceType};
use crate::error::{Error, Result};

const CALL: &str = "clGetDeviceIDs";

impl Device {
    /// The device to use when the program does not care: the first GPU, or else the first device.
    /// One that is not [supported](Self::is_supported) is passed over.
    ///
    /// `CLKEEP_DEVICE` overrides this. It holds an index into [`Device::all`], `cpu`, `gpu`, or a
    /// part of the name of a device or of its platform, in any case.
    #[track_caller]
    pub fn preferred() -> Result<Self> {
        let devices = Self::all()?;
        let wish = std::env::var("CLKEEP_DEVICE").unwrap_or_default().trim().to_lowercase();
        let labels = devices.iter().map(|d| Ok(format!("{} ({})", d.name(), d.platform().name()?)));
        let labels: Vec<String> = labels.collect::<Result<_>>()?;
        let index = wish.parse().ok().filter(|&index: &usize| index < devices.len());
        let is = |at: usize, wanted| devices[at].device_type().contains(wanted);
        let matches = |&at: &usize| match (wish.as_str(), index) {
            ("", _) => true,
            ("gpu", _) => is(at, DeviceType::GPU),
            ("cpu", _) => is(at, DeviceType::CPU),
            (_, Some(index)) => at == index,
            // One digit is an index that is out of range, more may be a model number.
            _ => wish.len() > 1 && labels[at].to_lowercase().contains(&wish),
        };
        let rank = |&at: &usize| {
            (!devices[at].is_supported(), wish.is_empty() && !is(at, DeviceType::GPU))
        };
        let Some(chosen) = (0..devices.len()).filter(matches).min_by_key(rank) else {
            let listed =
                labels.iter().enumerate().map(|(index, label)| format!("{index}: {label}"));
            let listed = listed.collect::<Vec<_>>().join("; ");
            let cause =
                format!("CLKEEP_DEVICE={wish} matches none of the devices, which are {listed}");
            return Err(Error::refused(CALL, cl::CL_DEVICE_NOT_FOUND, cause));
        };
        devices[chosen].check_supported(CALL)?;
        Ok(devices[chosen].clone())
    }
}
