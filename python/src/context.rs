//! `Context`.

use clkeep::{Context, Device, DeviceType, Platform, sys};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::error::{Raise, refusal};
use crate::platform::{PyDevice, PyPlatform, unwrap_devices, wrap_devices};
use crate::pool::{PyPoolStats, with_all_arrays};
use crate::queue::PyQueue;
use crate::wrapper::{SetOnce, import, ours, refuse_pyopencls, wrapper};

const CALL: &str = "clCreateContext";

/// A set of devices that share memory, programs and events.
///
/// Give `devices`, or a `dev_type` and perhaps a platform in `properties`, or nothing for the
/// preferred device.
#[pyclass(name = "Context", module = "clkeep", frozen, subclass, weakref, dict)]
pub(crate) struct PyContext(SetOnce<Context>);

wrapper!(PyContext);

impl PyContext {
    pub(crate) fn wrap(context: Context) -> Self {
        Self(SetOnce::new(context))
    }

    pub(crate) fn handle(&self) -> PyResult<&Context> {
        self.0.get()
    }
}

#[pymethods]
impl PyContext {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs), text_signature = "(devices=None, properties=None, dev_type=None)")]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> Self {
        Self(SetOnce::unset())
    }

    #[pyo3(signature = (devices=None, properties=None, dev_type=None))]
    fn __init__(
        &self,
        #[pyo3(from_py_with = ours)] devices: Option<Vec<Bound<'_, PyDevice>>>,
        properties: Option<Vec<(isize, Bound<'_, PyAny>)>>,
        dev_type: Option<u64>,
    ) -> PyResult<()> {
        let (mut platform, mut list) = (None, Vec::new());
        for (key, value) in properties.unwrap_or_default() {
            let value = match key {
                sys::CL_CONTEXT_PLATFORM => {
                    let given = platform.insert(ours::<&PyPlatform, _>(&value)?.0.clone());
                    given.as_raw().expose_provenance() as isize
                }
                _ => value.extract()?,
            };
            list.push((key, value));
        }
        let devices = match (devices, dev_type) {
            (Some(_), Some(_)) => {
                return Err(refusal(
                    CALL,
                    sys::CL_INVALID_VALUE,
                    "give devices or dev_type, not both",
                ));
            }
            (Some(devices), None) => unwrap_devices(&devices),
            (None, None) if platform.is_none() => vec![Device::preferred().raise()?],
            (None, _) => of_type(platform, dev_type.unwrap_or(sys::CL_DEVICE_TYPE_DEFAULT))?,
        };
        // SAFETY: as in PyOpenCL, the user vouches for the values.
        self.0.set(unsafe { Context::with_property_list(&devices, &list) }.raise()?)
    }

    /// Makes `queue`, a queue on `device`, the one that kernels get from `get_default_queue`.
    fn set_default_device_command_queue(
        &self,
        #[pyo3(from_py_with = ours)] device: &PyDevice,
        #[pyo3(from_py_with = ours)] queue: &PyQueue,
    ) -> PyResult<()> {
        let queue = queue.handle()?;
        if (queue.context(), queue.device()) != (self.handle()?, &device.0) {
            let cause = "the queue is of another context or device";
            return Err(refusal(
                "clSetDefaultDeviceCommandQueue",
                sys::CL_INVALID_COMMAND_QUEUE,
                cause,
            ));
        }
        queue.make_device_default().raise()
    }

    /// The context behind a `cl_context`. Without `retain`, it takes over the caller's reference.
    #[staticmethod]
    #[pyo3(signature = (int_ptr_value, retain=true))]
    fn from_int_ptr(int_ptr_value: usize, retain: bool) -> PyResult<Self> {
        import!(Context, int_ptr_value, retain).map(Self::wrap)
    }

    #[getter]
    fn devices(&self) -> PyResult<Vec<PyDevice>> {
        Ok(wrap_devices(self.handle()?.devices().to_vec()))
    }

    #[getter]
    fn _memory_stats(&self) -> PyResult<PyPoolStats> {
        Ok(with_all_arrays(self.handle()?).memory_stats().into())
    }

    fn __repr__(&self) -> PyResult<String> {
        let context = self.handle()?;
        let names: Vec<_> = context.devices().iter().map(Device::name).collect();
        Ok(format!("<clkeep.{context:?} on {}>", names.join(", ")))
    }
}

/// The devices of a type on the given platform, or on the first that has any.
fn of_type(platform: Option<Platform>, device_type: u64) -> PyResult<Vec<Device>> {
    let mut too_old = Vec::new();
    for platform in platform.map_or_else(Platform::all, |platform| Ok(vec![platform])).raise()? {
        let devices = platform.devices(DeviceType::from_bits_retain(device_type)).raise()?;
        let (devices, others): (Vec<_>, _) = devices.into_iter().partition(Device::is_supported);
        if !devices.is_empty() {
            return Ok(devices);
        }
        too_old.extend(others);
    }
    if !too_old.is_empty() {
        // Making the context refuses them by name.
        return Ok(too_old[..1].to_vec());
    }
    Err(refusal(CALL, sys::CL_DEVICE_NOT_FOUND, format!("no device has the type {device_type:#x}")))
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(refuse_pyopencls, module)?)?;
    module.add_class::<PyContext>()
}
