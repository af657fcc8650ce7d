//! The native program that `clkeep.Program` wraps.

use clkeep::Program;
use pyo3::prelude::*;

use crate::context::PyContext;
use crate::error::Raise;
use crate::platform::{PyDevice, unwrap_devices, wrap_devices};
use crate::wrapper::{import, ours, wrapper};

/// A program, before or after it is built.
#[pyclass(name = "_Program", module = "clkeep", frozen, weakref, dict)]
pub(crate) struct PyProgram(pub(crate) Program);

wrapper!(PyProgram);

impl PyProgram {
    fn handle(&self) -> PyResult<&Program> {
        Ok(&self.0)
    }
}

#[pymethods]
impl PyProgram {
    #[staticmethod]
    fn from_source(
        #[pyo3(from_py_with = ours)] context: &PyContext,
        source: &str,
    ) -> PyResult<Self> {
        Program::from_source(context.handle()?, source).raise().map(Self)
    }

    #[staticmethod]
    fn from_binaries(
        #[pyo3(from_py_with = ours)] context: &PyContext,
        #[pyo3(from_py_with = ours)] devices: Vec<Bound<'_, PyDevice>>,
        binaries: Vec<Vec<u8>>,
    ) -> PyResult<Self> {
        let binaries: Vec<_> = devices
            .iter()
            .zip(&binaries)
            .map(|(device, binary)| (device.get().0.clone(), &**binary))
            .collect();
        // SAFETY: as in PyOpenCL, the user vouches for the binaries.
        unsafe { Program::from_binaries(context.handle()?, &binaries) }.raise().map(Self)
    }

    #[staticmethod]
    #[pyo3(signature = (int_ptr_value, retain=true))]
    fn from_int_ptr(int_ptr_value: usize, retain: bool) -> PyResult<Self> {
        import!(Program, int_ptr_value, retain).map(Self)
    }

    #[pyo3(signature = (options, devices))]
    fn build(
        &self,
        options: &str,
        #[pyo3(from_py_with = ours)] devices: Option<Vec<Bound<'_, PyDevice>>>,
    ) -> PyResult<()> {
        match devices {
            Some(devices) => self.0.build_for(&unwrap_devices(&devices), options).raise(),
            None => self.0.build(options).raise(),
        }
    }

    #[staticmethod]
    fn _from_spirv(
        #[pyo3(from_py_with = ours)] context: &PyContext,
        module: &[u8],
    ) -> PyResult<Self> {
        // SAFETY: as in PyOpenCL, the user vouches for the module.
        unsafe { Program::from_spirv(context.handle()?, module) }.raise().map(Self)
    }

    #[staticmethod]
    fn _built_in(
        #[pyo3(from_py_with = ours)] context: &PyContext,
        #[pyo3(from_py_with = ours)] devices: Vec<Bound<'_, PyDevice>>,
        names: Vec<String>,
    ) -> PyResult<Self> {
        let names: Vec<_> = names.iter().map(|name| name.trim()).collect();
        Program::with_built_in_kernels(context.handle()?, &unwrap_devices(&devices), &names)
            .raise()
            .map(Self)
    }

    #[staticmethod]
    fn _link(
        #[pyo3(from_py_with = ours)] context: &PyContext,
        #[pyo3(from_py_with = ours)] devices: Vec<Bound<'_, PyDevice>>,
        options: &str,
        #[pyo3(from_py_with = ours)] parts: Vec<Bound<'_, Self>>,
    ) -> PyResult<Self> {
        let parts: Vec<_> = parts.iter().map(|part| &part.get().0).collect();
        Program::link(context.handle()?, &unwrap_devices(&devices), options, &parts)
            .raise()
            .map(Self)
    }

    fn _compile(
        &self,
        options: &str,
        #[pyo3(from_py_with = ours)] devices: Vec<Bound<'_, PyDevice>>,
        headers: Vec<(String, Bound<'_, PyAny>)>,
    ) -> PyResult<()> {
        let headers = headers.iter().map(|(name, it)| Ok((&**name, &ours::<&Self, _>(it)?.0)));
        let headers = headers.collect::<PyResult<Vec<_>>>()?;
        self.0.compile(&unwrap_devices(&devices), options, &headers).raise()
    }

    fn _build_log(&self, device: &PyDevice) -> PyResult<String> {
        self.0.build_log(&device.0).raise()
    }

    fn _learn_types(&self) -> PyResult<()> {
        self.0.learn_types().raise()
    }

    fn _specialise(&self, id: u32, value: &[u8]) -> PyResult<()> {
        self.0.set_specialization_constant(id, value).raise()
    }

    /// Its devices, as the context lists them.
    #[getter]
    fn devices(&self) -> PyResult<Vec<PyDevice>> {
        self.0.devices().raise().map(wrap_devices)
    }

    /// The compiled program for each of its devices.
    #[getter]
    fn binaries(&self) -> PyResult<Vec<Vec<u8>>> {
        self.0.devices().raise()?.iter().map(|device| self.0.binary(device).raise()).collect()
    }

    fn _build_info(
        &self,
        #[pyo3(from_py_with = ours)] device: &PyDevice,
        param: u32,
    ) -> PyResult<Vec<u8>> {
        self.0.build_info(&device.0, param).raise()
    }
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyProgram>()
}
