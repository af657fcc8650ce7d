//! Devices and their limits.

mod choice;
mod feature;
mod partition;
mod timer;
mod warps;

use std::sync::Arc;

use opencl_sys as cl;

pub use feature::Feature;
pub use partition::Partition;
pub(crate) use warps::Warps;

use crate::any_cache::AnyCache;
use crate::blocking::block;
use crate::census::{Kind, PinnedCaller, Token};
use crate::driver::{Borrowed, Info, Owned, RawHandle, checked, info, kind, query_installed};
use crate::error::{Error, Result};
use crate::handle::{Registry, handle, importable, queryable};
use crate::platform::{Platform, parse_version};
pub(crate) use crate::quirks::Driver;

bitflags::bitflags! {
    /// Types of device.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct DeviceType: u64 {
        /// The platform's default device.
        const DEFAULT = cl::CL_DEVICE_TYPE_DEFAULT;
        /// The host's processor.
        const CPU = cl::CL_DEVICE_TYPE_CPU;
        /// A graphics processor.
        const GPU = cl::CL_DEVICE_TYPE_GPU;
        /// A dedicated accelerator.
        const ACCELERATOR = cl::CL_DEVICE_TYPE_ACCELERATOR;
        /// Every device.
        const ALL = cl::CL_DEVICE_TYPE_ALL;
    }

    /// The kinds of shared virtual memory that a device has. Empty if it has none.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct SVMCapabilities: u64 {
        /// The host must map an allocation to touch it.
        const COARSE_GRAIN_BUFFER = cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
        /// The host may touch an allocation without mapping it.
        const FINE_GRAIN_BUFFER = cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER;
        /// Kernels may use any host memory.
        const FINE_GRAIN_SYSTEM = cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
        /// Atomic operations hold between the host and the device.
        const ATOMICS = cl::CL_DEVICE_SVM_ATOMICS;
    }
}

/// What a device can do, read once. Sizes are in bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The OpenCL version that both the device and its platform implement.
    pub version: (u32, u32),
    /// Whether it is the host's processor, and nothing else.
    pub is_cpu: bool,
    /// How many work-groups can run side by side, at the least.
    pub compute_units: usize,
    /// The size of its vector registers: four bytes if it has none.
    pub vector_size: usize,
    /// The most work-items in a work-group.
    pub max_work_group_size: usize,
    /// The most work-items along each axis of a work-group.
    pub max_work_item_sizes: [usize; 3],
    /// The local memory of a work-group.
    pub local_mem_size: usize,
    /// All of the device's memory.
    pub global_mem_size: usize,
    /// The largest single allocation.
    pub max_alloc_size: usize,
    /// The alignment of buffers, which the offsets of sub-buffers must have too.
    pub base_alignment: usize,
    /// The most that a kernel's arguments may take together.
    pub max_parameter_size: usize,
    /// Whether kernels may use `double`.
    pub has_fp64: bool,
    /// Whether the compiler takes `-cl-fp32-correctly-rounded-divide-sqrt`.
    pub correctly_rounded_divide: bool,
    /// Its shared virtual memory.
    pub svm: SVMCapabilities,
}

/// A processor that runs kernels.
///
/// ```
/// let device = clkeep::Device::preferred()?;
/// println!("{} has {} compute units", device.name(), device.limits().compute_units);
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    handle: Borrowed,
    _reference: Option<Owned<kind::Device>>,
    parent: Option<Device>,
    platform: Platform,
    name: String,
    device_type: DeviceType,
    limits: Limits,
    driver: Driver,
    tuning: AnyCache,
    token: Token,
}

const OLDEST_SUPPORTED: (u32, u32) = (1, 2);

static REGISTRY: Registry<Inner> = Registry::new();

handle!(Device);
importable!(Device);
queryable!(Device, clGetDeviceInfo);

impl Platform {
    /// This driver's devices of the given types. There may be none.
    #[track_caller]
    pub fn devices(&self, types: DeviceType) -> Result<Vec<Device>> {
        let _caller = PinnedCaller::new();
        // SAFETY: `query_installed` passes room for as many handles as it asks for.
        let listed = block(|| unsafe {
            query_installed(|count, handles, total| {
                checked!(clGetDeviceIDs(self.raw(), types.bits(), count, handles, total))
            })
        });
        match listed {
            Err(Error::Driver { status: cl::CL_DEVICE_NOT_FOUND, .. }) => Ok(Vec::new()),
            // SAFETY: the driver listed these handles.
            listed => listed?.into_iter().map(|raw| unsafe { Device::of_listed(raw) }).collect(),
        }
    }
}

impl Device {
    /// The devices of all drivers. If there is none, the error says what to install.
    #[track_caller]
    pub fn all() -> Result<Vec<Self>> {
        let mut devices = Vec::new();
        for platform in Platform::all()? {
            devices.extend(platform.devices(DeviceType::ALL)?);
        }
        if devices.is_empty() { Err(Error::NoDriver) } else { Ok(devices) }
    }

    /// Whether it has OpenCL 1.2, without which no context can be made on it.
    pub fn is_supported(&self) -> bool {
        self.limits().version >= OLDEST_SUPPORTED
    }

    pub(crate) fn check_supported(&self, call: &'static str) -> Result<()> {
        self.require_version(call, "clkeep", OLDEST_SUPPORTED)
    }

    fn import(handle: Owned<kind::Device>) -> Result<Self> {
        Self::describe(Borrowed(handle.raw()), Some(handle))
    }

    /// # Safety
    /// `raw` is a device that the driver has listed.
    unsafe fn of_listed(raw: RawHandle) -> Result<Self> {
        let handle = Borrowed(raw);
        // An older driver has no reference counts for devices, and the loader would call null.
        match parse_version(&ask::<String>(handle, cl::CL_DEVICE_VERSION)?) < OLDEST_SUPPORTED {
            true => Self::describe(handle, None),
            // SAFETY: the caller's promise.
            false => unsafe { Self::retain_raw(raw) },
        }
    }

    /// `reference` keeps `handle` valid, unless the driver does so by itself.
    fn describe(handle: Borrowed, reference: Option<Owned<kind::Device>>) -> Result<Self> {
        let make = || {
            // SAFETY: a device's platform is a platform.
            let platform = unsafe { Platform::from_raw(ask(handle, cl::CL_DEVICE_PLATFORM)?) }?;
            let device_type = DeviceType::from_bits_retain(ask(handle, cl::CL_DEVICE_TYPE)?);
            let limits = read_limits(handle, &platform, device_type)?;
            let parent: RawHandle = match limits.version < OLDEST_SUPPORTED {
                true => std::ptr::null_mut(),
                false => ask(handle, cl::CL_DEVICE_PARENT_DEVICE)?,
            };
            // SAFETY: a sub-device keeps its parent alive.
            let parent =
                (!parent.is_null()).then(|| unsafe { Self::retain_raw(parent) }).transpose()?;
            let name = ask::<String>(handle, cl::CL_DEVICE_NAME)?.trim().to_owned();
            let version: String = platform.info(cl::CL_PLATFORM_VERSION)?;
            let is_cpu = device_type.contains(DeviceType::CPU);
            let driver = Driver::identify(&name, is_cpu, &platform.name()?, &version);
            Ok(Arc::new(Inner {
                name,
                limits,
                driver,
                tuning: AnyCache::default(),
                token: Token::new(
                    Kind::Device,
                    0,
                    &[platform.id(), parent.as_ref().map_or(0, Self::id)],
                ),
                handle,
                _reference: reference,
                parent,
                platform,
                device_type,
            }))
        };
        REGISTRY.find_or(handle.0, make).map(Self)
    }

    /// The driver's `cl_device_id`, borrowed from this handle.
    pub fn as_raw(&self) -> RawHandle {
        self.raw()
    }

    pub(crate) fn raw(&self) -> RawHandle {
        self.0.handle.0
    }

    /// The driver that the device belongs to.
    pub fn platform(&self) -> &Platform {
        &self.0.platform
    }

    /// The device's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What type of device it is.
    pub fn device_type(&self) -> DeviceType {
        self.0.device_type
    }

    /// What the device can do.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    #[inline]
    pub(crate) fn driver(&self) -> Driver {
        self.0.driver
    }

    /// Room for what the array engine works out about the device.
    #[inline]
    pub(crate) fn tuning(&self) -> &AnyCache {
        &self.0.tuning
    }

    /// Whether the device has shared virtual memory.
    pub fn has_svm(&self) -> bool {
        !self.0.limits.svm.is_empty()
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        REGISTRY.remove(self.handle.0);
    }
}

fn ask<T: Info>(device: Borrowed, parameter: u32) -> Result<T> {
    // SAFETY: the device is alive, and the answer goes to a buffer of its own size.
    unsafe { info!(clGetDeviceInfo(device.0, parameter)) }
}

fn read_limits(device: Borrowed, platform: &Platform, device_type: DeviceType) -> Result<Limits> {
    let bytes = |parameter| ask(device, parameter).map(|n: u64| n.try_into().unwrap_or(usize::MAX));
    let version = parse_version(&ask::<String>(device, cl::CL_DEVICE_VERSION)?);
    let version = version.min(platform.version()?);
    // Loaders export the 2.0 symbols for older drivers too, and calling one there can hang.
    let svm = if version >= (2, 0) { ask(device, cl::CL_DEVICE_SVM_CAPABILITIES)? } else { 0 };
    let item_sizes: Vec<usize> = ask(device, cl::CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
    let single: u64 = ask(device, cl::CL_DEVICE_SINGLE_FP_CONFIG)?;
    Ok(Limits {
        version,
        is_cpu: device_type & (DeviceType::CPU | DeviceType::GPU) == DeviceType::CPU,
        compute_units: ask::<u32>(device, cl::CL_DEVICE_MAX_COMPUTE_UNITS)? as usize,
        vector_size: 4 * ask::<u32>(device, cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)? as usize,
        max_work_group_size: ask(device, cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
        max_work_item_sizes: std::array::from_fn(|axis| item_sizes.get(axis).copied().unwrap_or(1)),
        local_mem_size: bytes(cl::CL_DEVICE_LOCAL_MEM_SIZE)?,
        global_mem_size: bytes(cl::CL_DEVICE_GLOBAL_MEM_SIZE)?,
        max_alloc_size: bytes(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
        base_alignment: ask::<u32>(device, cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 8,
        max_parameter_size: ask(device, cl::CL_DEVICE_MAX_PARAMETER_SIZE)?,
        has_fp64: version >= OLDEST_SUPPORTED
            && ask::<u64>(device, cl::CL_DEVICE_DOUBLE_FP_CONFIG)? != 0,
        correctly_rounded_divide: single & cl::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        svm: SVMCapabilities::from_bits_truncate(svm),
    })
}
