//! Programs: OpenCL C source, and what the driver's compiler makes of it.

mod options;
mod parts;

use std::ptr::null_mut;
use std::sync::Arc;

use opencl_sys as cl;

use crate::blocking::block;
use crate::census::{Kind, Token};
use crate::context::Context;
use crate::device::Device;
use crate::driver::{Info, Owned, RawHandle, c_string, checked, create, info, kind};
use crate::error::{Error, Result};
use crate::handle::{Known, handle, importable, queryable};
use options::Options;

/// A driver program with no tie to a context, so that a context can cache it.
#[derive(Clone)]
pub(crate) struct BareProgram(Arc<Owned<kind::Program>>);

impl BareProgram {
    pub(crate) fn from_source(context: &Context, source: &str) -> Result<Self> {
        // Some compilers take an editor's byte-order mark for a stray character. Where files
        // were joined, it also starts later lines.
        let source = source.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n");
        let source = c_string("clCreateProgramWithSource", "the source", &source)?;
        let (context, lengths) = (context.raw(), std::ptr::null());
        // SAFETY: there is one NUL-terminated string, and the new program is ours.
        unsafe {
            Owned::adopt(create!(clCreateProgramWithSource(
                context,
                1,
                &mut source.as_ptr(),
                lengths
            ))?)
        }
        .map(Self::new)
    }

    /// `binary` must come from this driver, since drivers trust what they are given.
    pub(crate) fn from_binary(context: &Context, device: &Device, binary: &[u8]) -> Result<Self> {
        Self::from_binaries(context, &[(device.clone(), binary)])
    }

    fn from_binaries(context: &Context, binaries: &[(Device, &[u8])]) -> Result<Self> {
        binaries
            .iter()
            .try_for_each(|(device, _)| context.check_has("clCreateProgramWithBinary", device))?;
        let devices: Vec<_> = binaries.iter().map(|(device, _)| device.raw()).collect();
        let lengths: Vec<_> = binaries.iter().map(|(_, binary)| binary.len()).collect();
        let mut starts: Vec<_> = binaries.iter().map(|(_, binary)| binary.as_ptr()).collect();
        // SAFETY: the three lists have the length that is passed, and the new program is ours.
        block(|| unsafe {
            Owned::adopt(create!(clCreateProgramWithBinary(
                context.raw(),
                devices.len() as u32,
                devices.as_ptr(),
                lengths.as_ptr(),
                starts.as_mut_ptr(),
                null_mut(),
            ))?)
        })
        .map(Self::new)
    }

    fn new(handle: Owned<kind::Program>) -> Self {
        Self(Arc::new(handle))
    }

    pub(crate) fn raw(&self) -> RawHandle {
        self.0.raw()
    }

    pub(crate) fn build(&self, devices: &[Device], options: &str) -> Result<()> {
        let text = Options::new("clBuildProgram", devices, options)?;
        let handles: Vec<_> = devices.iter().map(Device::raw).collect();
        let (count, list) = (handles.len() as u32, crate::driver::list_ptr(&handles));
        // SAFETY: the program and the devices are alive, and the options end in NUL.
        block(|| unsafe {
            checked!(clBuildProgram(self.raw(), count, list, text.as_ptr(), None, null_mut()))
        })
        .map_err(|error| self.with_log(error, devices, options))
    }

    /// Turns the compiler's refusal into an error that carries its log.
    fn with_log(&self, error: Error, devices: &[Device], options: &str) -> Error {
        let (call, status) = (error.call(), error.status());
        const REFUSALS: [i32; 6] = [
            cl::CL_BUILD_PROGRAM_FAILURE,
            cl::CL_COMPILE_PROGRAM_FAILURE,
            cl::CL_LINK_PROGRAM_FAILURE,
            cl::CL_INVALID_BUILD_OPTIONS,
            cl::CL_INVALID_COMPILER_OPTIONS,
            cl::CL_INVALID_LINKER_OPTIONS,
        ];
        if !REFUSALS.contains(&status) {
            return error;
        }
        let section = |device: &Device| {
            let log = self.build_info::<String>(device, cl::CL_PROGRAM_BUILD_LOG);
            let log = log.unwrap_or_else(|error| format!("(no log: {error})"));
            format!("Build on {}:\n{}\n", device.name(), log.trim_end())
        };
        let logs: String = devices.iter().map(section).collect();
        Error::Build { call, status, log: format!("{logs}(options: {options})") }
    }

    fn build_info<T: Info>(&self, device: &Device, parameter: u32) -> Result<T> {
        // SAFETY: the program and the device are alive, and the answer goes to a buffer of its size.
        unsafe { info!(clGetProgramBuildInfo(self.raw(), device.raw(), parameter)) }
    }

    /// The compiled program for one device, which is empty if it was not built for it.
    pub(crate) fn binary(&self, device: &Device) -> Result<Vec<u8>> {
        // SAFETY: the program is alive, and each binary gets a buffer of the size that it has.
        block(|| unsafe {
            let devices: Vec<usize> = info!(clGetProgramInfo(self.raw(), cl::CL_PROGRAM_DEVICES))?;
            let sizes: Vec<usize> =
                info!(clGetProgramInfo(self.raw(), cl::CL_PROGRAM_BINARY_SIZES))?;
            let mut binaries: Vec<_> = sizes.into_iter().map(|size| vec![0u8; size]).collect();
            let mut starts: Vec<_> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
            let (size, value) = (size_of_val(starts.as_slice()), starts.as_mut_ptr().cast());
            checked!(clGetProgramInfo(
                self.raw(),
                cl::CL_PROGRAM_BINARIES,
                size,
                value,
                null_mut()
            ))?;
            let found = device.position_in(&devices).and_then(|at| binaries.into_iter().nth(at));
            Ok(found.unwrap_or_default())
        })
    }
}

/// A set of kernels, before or after it is built. Its kernels keep it alive.
#[derive(Clone)]
pub struct Program(Arc<Inner>);

struct Inner {
    bare: BareProgram,
    context: Context,
    from_source: bool,
    token: Token,
}

static KNOWN: Known<Inner> = Known::new();

handle!(Program);
importable!(Program);
queryable!(Program, clGetProgramInfo);

impl Program {
    /// Compiles OpenCL C source for all of the context's devices. An error carries the log.
    #[track_caller]
    pub fn new(context: &Context, source: &str) -> Result<Self> {
        let program = Self::from_source(context, source)?;
        program.build("")?;
        Ok(program)
    }

    /// A program that has yet to be [built](Self::build).
    #[track_caller]
    pub fn from_source(context: &Context, source: &str) -> Result<Self> {
        crate::lifetime::pending::reap();
        Ok(Self(Inner::new(BareProgram::from_source(context, source)?, context.clone(), true)))
    }

    /// A program from what [`binary`](Self::binary) gave, which has yet to be [built](Self::build).
    ///
    /// # Safety
    /// Each binary is whole and comes from its device's driver. Drivers do not check.
    #[track_caller]
    pub unsafe fn from_binaries(context: &Context, binaries: &[(Device, &[u8])]) -> Result<Self> {
        Ok(Self(Inner::new(BareProgram::from_binaries(context, binaries)?, context.clone(), false)))
    }

    fn import(handle: Owned<kind::Program>) -> Result<Self> {
        let raw = handle.raw();
        // SAFETY: the program is alive, and keeps its context alive.
        let make = || unsafe {
            let context =
                Context::retain_raw(info!(clGetProgramInfo(raw, cl::CL_PROGRAM_CONTEXT))?)?;
            Ok(Inner::new(BareProgram::new(handle), context, false))
        };
        KNOWN.find_or(raw, make).map(Self)
    }

    /// The driver's `cl_program`, borrowed from this handle.
    pub fn as_raw(&self) -> RawHandle {
        KNOWN.insert(self.raw(), &self.0);
        self.raw()
    }

    pub(crate) fn raw(&self) -> RawHandle {
        self.0.bare.raw()
    }

    pub(crate) fn bare(&self) -> &BareProgram {
        &self.0.bare
    }

    /// The program's context.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// The devices that the program is for.
    pub fn devices(&self) -> Result<Vec<Device>> {
        let own: Vec<usize> = self.info(cl::CL_PROGRAM_DEVICES)?;
        let all = self.context().devices().iter();
        Ok(all.filter(|device| device.position_in(&own).is_some()).cloned().collect())
    }

    /// Builds for all of the program's devices. An error carries the log. An include folder with
    /// spaces goes in double quotes: `-I "my kernels"`.
    pub fn build(&self, options: &str) -> Result<()> {
        self.build_for(&self.devices()?, options)
    }

    /// Builds for some of the context's devices. An error carries the log.
    pub fn build_for(&self, devices: &[Device], options: &str) -> Result<()> {
        devices.iter().try_for_each(|device| self.context().check_has("clBuildProgram", device))?;
        match self.0.bare.build(devices, &self.with_own_options(options)) {
            // NVIDIA's assembler rejects the signature of a kernel that has no parameters.
            Err(Error::Build { log, .. }) if log.contains("ptxas") => {
                self.0.bare.build(devices, options)
            }
            built => built,
        }
    }

    fn with_own_options(&self, options: &str) -> String {
        // The kernels' signatures are what arguments are checked against.
        let keep_signatures = if self.0.from_source { "-cl-kernel-arg-info" } else { "" };
        format!("{keep_signatures} {options}").trim().into()
    }

    /// Asks `clGetProgramBuildInfo` for a parameter from [`sys`](crate::sys).
    pub fn build_info<T: Info>(&self, device: &Device, parameter: u32) -> Result<T> {
        self.context().check_has("clGetProgramBuildInfo", device)?;
        self.0.bare.build_info(device, parameter)
    }

    /// The compiled program for one device, which is empty if it was not built for it.
    pub fn binary(&self, device: &Device) -> Result<Vec<u8>> {
        self.0.bare.binary(device)
    }

    /// The names of the kernels of a built program.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let names: String = self.info(cl::CL_PROGRAM_KERNEL_NAMES)?;
        Ok(names.split(';').filter(|name| !name.is_empty()).map(String::from).collect())
    }
}

impl Inner {
    #[track_caller]
    fn new(bare: BareProgram, context: Context, from_source: bool) -> Arc<Self> {
        Arc::new(Self {
            bare,
            from_source,
            token: Token::new(Kind::Program, 0, &[context.id()]),
            context,
        })
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        KNOWN.remove(self.bare.raw());
    }
}
