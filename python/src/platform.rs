//! `Platform` and `Device`.

use std::path::PathBuf;

use clkeep::{Device, DeviceType, Partition, Platform, sys};
use pyo3::prelude::*;

use crate::error::{Raise, refusal};
use crate::wrapper::{import, raw, wrapper};

/// One OpenCL driver.
#[pyclass(name = "Platform", module = "clkeep", frozen, weakref, dict)]
pub(crate) struct PyPlatform(pub(crate) Platform);

wrapper!(PyPlatform);

impl PyPlatform {
    fn handle(&self) -> PyResult<&Platform> {
        Ok(&self.0)
    }
}

#[pymethods]
impl PyPlatform {
    /// The platform behind a `cl_platform_id`.
    #[staticmethod]
    #[pyo3(signature = (int_ptr_value, retain=true))]
    fn from_int_ptr(int_ptr_value: usize, retain: bool) -> PyResult<Self> {
        let _platforms_are_not_counted = retain;
        let mut all = Platform::all().raise()?.into_iter();
        let found = all.find(|platform| platform.as_raw() == raw(int_ptr_value)).map(Self);
        found.ok_or_else(|| refusal("from_int_ptr", sys::CL_INVALID_PLATFORM, "no such platform"))
    }

    /// This driver's devices of a `device_type`. There may be none.
    #[pyo3(signature = (device_type=sys::CL_DEVICE_TYPE_ALL))]
    fn get_devices(&self, device_type: u64) -> PyResult<Vec<PyDevice>> {
        self.0.devices(DeviceType::from_bits_retain(device_type)).raise().map(wrap_devices)
    }

    fn _unload_compiler(&self) -> PyResult<()> {
        self.0.unload_compiler().raise()
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("<clkeep.Platform '{}' at {:p}>", self.0.name().raise()?, self.0.as_raw()))
    }
}

/// A processor that runs kernels.
#[pyclass(name = "Device", module = "clkeep", frozen, weakref, dict)]
pub(crate) struct PyDevice(pub(crate) Device);

wrapper!(PyDevice);

impl PyDevice {
    fn handle(&self) -> PyResult<&Device> {
        Ok(&self.0)
    }
}

#[pymethods]
impl PyDevice {
    /// The device behind a `cl_device_id`. Without `retain`, it takes over the caller's reference.
    #[staticmethod]
    #[pyo3(signature = (int_ptr_value, retain=true))]
    fn from_int_ptr(int_ptr_value: usize, retain: bool) -> PyResult<Self> {
        import!(Device, int_ptr_value, retain).map(Self)
    }

    #[getter]
    fn platform(&self) -> PyPlatform {
        PyPlatform(self.0.platform().clone())
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// Splits the device. `properties` is a `device_partition_property` and then its numbers.
    fn create_sub_devices(&self, properties: Vec<usize>) -> PyResult<Vec<PyDevice>> {
        let zeros = properties.iter().skip(2).rev().take_while(|&&number| number == 0).count();
        let listed = &properties[..properties.len() - zeros];
        let partition = match listed.split_first().map(|(&scheme, rest)| (scheme as isize, rest)) {
            Some((sys::CL_DEVICE_PARTITION_EQUALLY, &[units])) => Partition::Equally(units),
            Some((sys::CL_DEVICE_PARTITION_BY_COUNTS, counts)) => Partition::ByCounts(counts),
            Some((sys::CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, &[level])) => {
                Partition::ByAffinityDomain(level as u64)
            }
            _ => {
                let cause = format!("{properties:?} is no way to split a device");
                return Err(refusal("clCreateSubDevices", sys::CL_INVALID_VALUE, cause));
            }
        };
        self.0.sub_devices(partition).raise().map(wrap_devices)
    }

    /// The device's clock and the host's at one moment, in nanoseconds.
    fn device_and_host_timer(&self) -> PyResult<(u64, u64)> {
        self.0.device_and_host_timer().raise()
    }

    /// The host's clock of `device_and_host_timer`, in nanoseconds.
    fn host_timer(&self) -> PyResult<u64> {
        self.0.host_timer().raise()
    }

    fn __repr__(&self) -> PyResult<String> {
        let (name, platform) = (self.0.name(), self.0.platform().name().raise()?);
        Ok(format!("<clkeep.Device '{name}' on '{platform}' at {:p}>", self.0.as_raw()))
    }
}

pub(crate) fn wrap_devices(devices: impl IntoIterator<Item = Device>) -> Vec<PyDevice> {
    devices.into_iter().map(PyDevice).collect()
}

pub(crate) fn unwrap_devices(devices: &[Bound<'_, PyDevice>]) -> Vec<Device> {
    devices.iter().map(|device| device.get().0.clone()).collect()
}

/// The installed drivers. If there is none, the error says what to install.
#[pyfunction]
fn get_platforms() -> PyResult<Vec<PyPlatform>> {
    Ok(Platform::all().raise()?.into_iter().map(PyPlatform).collect())
}

/// The first GPU, or else the first device, unless `CLKEEP_DEVICE` chooses.
#[pyfunction]
fn preferred_device() -> PyResult<PyDevice> {
    Device::preferred().raise().map(PyDevice)
}

#[pyfunction]
fn set_fallback_library(path: PathBuf) {
    clkeep::set_fallback_library(path);
}

/// The OpenCL library that this process uses.
#[pyfunction]
fn library_path() -> PyResult<PathBuf> {
    clkeep::library_path().raise().map(PathBuf::from)
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyPlatform>()?;
    module.add_class::<PyDevice>()?;
    module.add_function(wrap_pyfunction!(get_platforms, module)?)?;
    module.add_function(wrap_pyfunction!(preferred_device, module)?)?;
    module.add_function(wrap_pyfunction!(set_fallback_library, module)?)?;
    module.add_function(wrap_pyfunction!(library_path, module)?)
}
