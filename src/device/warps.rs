//! Whether a device's work-items can exchange values without local memory.

use opencl_sys as cl;

use super::{Device, Driver};

/// How kernels reach *warps*: runs of 32 neighbouring work-items that read each other's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Warps {
    /// NVIDIA's assembly language, on a chip of this compute capability, such as 90 for 9.0.
    Ptx(u32),
    /// OpenCL's sub-groups, with Intel's extension to fix their size.
    SubGroups,
}

/// The first NVIDIA chips with every instruction of `warps.cl`.
const OLDEST_NVIDIA: u32 = 70;
/// The first driver with each form of `cp.async` that kernels use from capability 8.0 on.
const OLDEST_DRIVER_FOR_COPIES: u32 = 495;
/// The first driver that has been seen to compile OpenCL C for Hopper's own target.
const OLDEST_DRIVER_FOR_HOPPER: u32 = 580;

impl Device {
    /// Whether kernels can ask for the target `sm_90a`, which only chips of capability 9.0 run.
    pub(crate) fn is_hopper(&self) -> bool {
        self.warps() == Some(Warps::Ptx(90)) && self.release() >= Some(OLDEST_DRIVER_FOR_HOPPER)
    }

    /// The first number of the driver's version.
    fn release(&self) -> Option<u32> {
        self.info::<String>(cl::CL_DRIVER_VERSION).ok()?.split('.').next()?.parse().ok()
    }

    /// A driver that does not answer is taken to have none.
    pub(crate) fn warps(&self) -> Option<Warps> {
        let extensions = self.info::<String>(cl::CL_DEVICE_EXTENSIONS).ok()?;
        let has = |name| extensions.split(' ').any(|listed| listed == name);
        if self.driver() == Driver::Nvidia && has("cl_nv_device_attribute_query") {
            let major: u32 = self.info(cl::CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV).ok()?;
            let minor: u32 = self.info(cl::CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV).ok()?;
            let known = if self.release()? < OLDEST_DRIVER_FOR_COPIES { 75 } else { u32::MAX };
            let capability = known.min(10 * major + minor);
            return (capability >= OLDEST_NVIDIA).then_some(Warps::Ptx(capability));
        }
        let needed = [
            "cl_intel_required_subgroup_size",
            "cl_khr_subgroup_shuffle",
            "cl_khr_subgroup_ballot",
        ];
        let sizes = || self.info::<Vec<usize>>(cl::CL_DEVICE_SUB_GROUP_SIZES_INTEL).ok();
        (needed.into_iter().all(has) && sizes()?.contains(&32)).then_some(Warps::SubGroups)
    }
}
