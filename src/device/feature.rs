//! The optional parts of OpenCL, and the checks that stand before each of their calls.
//!
//! Loaders export every entry point whatever the driver has, and calling a missing one can hang.

use opencl_sys as cl;

use super::Device;
use crate::error::{Error, Result};

/// Something that not every device can do. For shared virtual memory see [`Device::has_svm`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// Images and samplers.
    Images,
    /// Two-dimensional images in the memory of a buffer.
    Image2DFromBuffer,
    /// Pipes.
    Pipes,
    /// Programs from SPIR-V.
    SpirV,
    /// Sub-groups within a work-group.
    SubGroups,
    /// Queues to which kernels enqueue other kernels.
    DeviceQueues,
    /// Reading the device's clock together with the host's.
    Timers,
    /// Splitting into sub-devices.
    SubDevices,
}

impl Feature {
    /// What it is called, and the version that brought it.
    fn description(self) -> (&'static str, (u32, u32)) {
        match self {
            Self::Images => ("images and samplers", (1, 0)),
            Self::Image2DFromBuffer => ("2D images over buffers", (1, 2)),
            Self::Pipes => ("pipes", (2, 0)),
            Self::SpirV => ("SPIR-V", (2, 1)),
            Self::SubGroups => ("sub-groups", (2, 1)),
            Self::DeviceQueues => ("queues on the device", (2, 0)),
            Self::Timers => ("host and device timers", (2, 1)),
            Self::SubDevices => ("sub-devices", (1, 2)),
        }
    }
}

impl Device {
    /// Whether the device has an optional feature.
    pub fn supports(&self, feature: Feature) -> Result<bool> {
        if self.limits().version < feature.description().1 {
            return Ok(false);
        }
        let count = |parameter| self.info::<u32>(parameter);
        Ok(match feature {
            Feature::Images => count(cl::CL_DEVICE_IMAGE_SUPPORT)? > 0,
            Feature::Image2DFromBuffer => self
                .info::<String>(cl::CL_DEVICE_EXTENSIONS)?
                .contains("cl_khr_image2d_from_buffer"),
            Feature::Pipes => count(cl::CL_DEVICE_MAX_PIPE_ARGS)? > 0,
            Feature::SpirV => self.info::<String>(cl::CL_DEVICE_IL_VERSION)?.contains("SPIR-V"),
            Feature::SubGroups => count(cl::CL_DEVICE_MAX_NUM_SUB_GROUPS)? > 0,
            Feature::DeviceQueues => count(cl::CL_DEVICE_MAX_ON_DEVICE_QUEUES)? > 0,
            Feature::Timers => {
                self.platform().info::<u64>(cl::CL_PLATFORM_HOST_TIMER_RESOLUTION)? > 0
            }
            Feature::SubDevices => count(cl::CL_DEVICE_PARTITION_MAX_SUB_DEVICES)? > 1,
        })
    }

    pub(crate) fn require(&self, call: &'static str, feature: Feature) -> Result<()> {
        let (name, version) = feature.description();
        self.require_version(call, name, version)?;
        if self.supports(feature)? {
            return Ok(());
        }
        let cause = format!("{} does not support {name}", self.name());
        Err(Error::Unsupported { call, cause })
    }

    pub(crate) fn require_version(
        &self,
        call: &'static str,
        purpose: &str,
        needed: (u32, u32),
    ) -> Result<()> {
        let has = self.limits().version;
        if has >= needed {
            return Ok(());
        }
        let cause = format!(
            "OpenCL {}.{} is needed for {purpose}, and {} has {}.{}",
            needed.0,
            needed.1,
            self.name(),
            has.0,
            has.1
        );
        Err(Error::Unsupported { call, cause })
    }
}
