//! Programs: OpenCL C source, and what the driver's compiler makes of it.

mod bare;
mod brackets;
mod excerpts;
mod messages;
mod numbering;
mod options;
mod parts;
mod recipe;

use std::sync::Arc;

use opencl_sys as cl;

pub(crate) use bare::{Attachment, BareProgram};
pub(crate) use excerpts::AFTER_PIECE;
pub(crate) use recipe::Recipe;

use crate::census::{Kind, Token};
use crate::context::Context;
use crate::device::Device;
use crate::driver::{Info, Owned, RawHandle, info, kind};
use crate::error::{Error, Result};
use crate::handle::{Registry, handle, importable};
use crate::quirks::rejects_signatures;
use recipe::Unit;

/// The option that makes the driver keep the kernels' signatures, which arguments are checked
/// against.
const KEEP_SIGNATURES: &str = "-cl-kernel-arg-info";

/// A set of kernels, before or after it is built. Its kernels keep it alive, and while it has any it
/// cannot be built again. A call on another thread waits for a build to end.
///
/// ```
/// let source = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }";
/// let program = clkeep::Program::new(&clkeep::Context::preferred()?, source)?;
/// assert_eq!(program.kernel_names()?, ["twice"]);
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone)]
pub struct Program(Arc<Inner>);

struct Inner {
    bare: BareProgram,
    context: Context,
    origin: Origin,
    token: Token,
}

enum Origin {
    Source(Arc<str>),
    /// Binaries or SPIR-V.
    Compiled,
    /// A link, or the device's own kernels.
    Driver,
    /// Code outside clkeep.
    Import,
}

static REGISTRY: Registry<Inner> = Registry::new();

handle!(Program);
importable!(Program);

impl Program {
    /// Compiles OpenCL C source for all of the context's devices.
    ///
    /// # Errors
    /// [`Error::Build`], with the compiler's log and the lines of source that it is about.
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
        let bare = BareProgram::from_source(context, source)?;
        Ok(Self(Inner::new(bare, context.clone(), Origin::Source(source.into()))))
    }

    /// A program from what [`binary`](Self::binary) gave, which has yet to be [built](Self::build).
    ///
    /// # Safety
    /// Each binary is whole and comes from its device's driver. Drivers do not check.
    #[track_caller]
    pub unsafe fn from_binaries(context: &Context, binaries: &[(Device, &[u8])]) -> Result<Self> {
        let bare = BareProgram::from_binaries(context, binaries)?;
        Ok(Self(Inner::new(bare, context.clone(), Origin::Compiled)))
    }

    fn import(handle: Owned<kind::Program>) -> Result<Self> {
        let raw = handle.raw();
        // SAFETY: the program is alive, and keeps its context alive.
        let make = || unsafe {
            let context =
                Context::retain_raw(info!(clGetProgramInfo(raw, cl::CL_PROGRAM_CONTEXT))?)?;
            Ok(Inner::new(BareProgram::new(handle), context, Origin::Import))
        };
        REGISTRY.find_or(raw, make).map(Self)
    }

    /// The driver's `cl_program`, borrowed from this handle.
    pub fn as_raw(&self) -> RawHandle {
        REGISTRY.insert(self.raw(), &self.0);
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

    /// Asks `clGetProgramInfo` for one of OpenCL's own parameters from [`sys`](crate::sys), other
    /// than `CL_PROGRAM_BINARIES`: see [`binary`](Self::binary).
    pub fn info<T: Info>(&self, parameter: u32) -> Result<T> {
        self.0.bare.info(parameter)
    }

    /// The devices that the program is for.
    pub fn devices(&self) -> Result<Vec<Device>> {
        let own: Vec<usize> = self.info(cl::CL_PROGRAM_DEVICES)?;
        let all = self.context().devices().iter();
        Ok(all.filter(|device| device.position_in(&own).is_some()).cloned().collect())
    }

    /// Builds for all of the program's devices. An error carries the log. What has spaces goes
    /// in double quotes: `-I "my kernels" -D T="unsigned int"`.
    #[track_caller]
    pub fn build(&self, options: &str) -> Result<()> {
        self.build_for(&self.devices()?, options)
    }

    /// Builds for some of the context's devices. An error carries the log.
    #[track_caller]
    pub fn build_for(&self, devices: &[Device], options: &str) -> Result<()> {
        crate::profile::note_line();
        devices.iter().try_for_each(|device| self.context().check_has("clBuildProgram", device))?;
        self.keeping_signatures(options, |all_options| {
            self.0.bare.build(devices, all_options, self.recipe_for(devices, options, None))
        })
    }

    /// Runs the compiler with `options` and, if the driver can, with that for signatures.
    fn keeping_signatures(&self, options: &str, run: impl Fn(&str) -> Result<()>) -> Result<()> {
        let is_from_source = match self.0.origin {
            Origin::Source(_) => true,
            Origin::Compiled => false,
            Origin::Driver | Origin::Import => return run(options),
        };
        match run(format!("{KEEP_SIGNATURES} {options}").trim()) {
            // No driver need take the option without source.
            Err(Error::Build { log, .. }) if rejects_signatures(&log) || !is_from_source => {
                run(options)
            }
            result => result,
        }
    }

    fn source(&self) -> Option<Arc<str>> {
        if let Origin::Source(source) = &self.0.origin { Some(source.clone()) } else { None }
    }

    /// The recipe of a build, or with `headers` of a compilation, if the program has source.
    fn recipe_for(
        &self,
        devices: &[Device],
        options: &str,
        headers: Option<&[(String, Arc<str>)]>,
    ) -> Option<Recipe> {
        let device = devices.first().or(self.context().devices().first())?;
        let (source, options) = (self.source()?, options.into());
        let unit = Unit { source, options, headers: headers.unwrap_or_default().to_vec() };
        Some(Recipe::new(device, vec![unit], headers.is_some()))
    }

    /// How the program was last built from source, if it was. Of an imported one, the driver is
    /// asked.
    pub(crate) fn recipe(&self) -> Result<Option<Arc<Recipe>>> {
        let known = self.0.bare.recipe()?;
        if known.is_some() || !matches!(self.0.origin, Origin::Import) {
            return Ok(known);
        }
        let source: String = self.info(cl::CL_PROGRAM_SOURCE).unwrap_or_default();
        let is_built = |device: &Device| {
            let status = self.build_info::<i32>(device, cl::CL_PROGRAM_BUILD_STATUS);
            !source.is_empty() && matches!(status, Ok(cl::CL_BUILD_SUCCESS))
        };
        let Some(device) = self.devices()?.into_iter().find(is_built) else { return Ok(None) };
        let options = self.build_info(&device, cl::CL_PROGRAM_BUILD_OPTIONS)?;
        let unit = Unit { source: source.into(), options, headers: Vec::new() };
        self.0.bare.recipe_or(Recipe::new(&device, vec![unit], false)).map(Some)
    }

    /// Asks `clGetProgramBuildInfo` for a parameter from [`sys`](crate::sys).
    pub fn build_info<T: Info>(&self, device: &Device, parameter: u32) -> Result<T> {
        self.context().check_has("clGetProgramBuildInfo", device)?;
        self.0.bare.build_info(device, parameter)
    }

    /// What the compiler said of the last build for `device`, in the form that errors have: each
    /// message shows its line, and names no temporary file.
    pub fn build_log(&self, device: &Device) -> Result<String> {
        let log: String = self.build_info(device, cl::CL_PROGRAM_BUILD_LOG)?;
        let recipe = self.recipe()?;
        let given = recipe.iter().flat_map(|it| &it.units).flat_map(|unit| &unit.headers);
        let headers: Vec<_> = given.map(|(name, text)| (&**name, text.to_string())).collect();
        let source: String = self.info(cl::CL_PROGRAM_SOURCE).unwrap_or_default();
        Ok(excerpts::with_source_lines(&log, &source, &headers))
    }

    /// The compiled program for one device, which is empty if it was not built for it.
    pub fn binary(&self, device: &Device) -> Result<Vec<u8>> {
        self.0.bare.binary(device)
    }

    /// The names of the kernels of a built program.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        self.0.bare.kernel_names()
    }
}

impl Inner {
    #[track_caller]
    fn new(bare: BareProgram, context: Context, origin: Origin) -> Arc<Self> {
        Arc::new(Self {
            bare,
            origin,
            token: Token::new(Kind::Program, 0, &[context.id()]),
            context,
        })
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        REGISTRY.remove(self.bare.raw());
    }
}
