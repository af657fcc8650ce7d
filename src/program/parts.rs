//! Programs that do not come from one piece of source: SPIR-V, built-in kernels, and linked parts.

use opencl_sys as cl;

use super::bare::handles_of;
use super::{BareProgram, Inner, Origin, Program, Recipe};
use crate::blocking::block;
use crate::context::Context;
use crate::device::Device;
use crate::device::Feature;
use crate::driver::{Owned, RawHandle, c_string, checked, create, list_ptr};
use crate::error::{Error, Result};
use crate::platform::Platform;

impl Program {
    /// A program from a SPIR-V module, which has yet to be [built](Self::build).
    ///
    /// # Safety
    /// The module is valid. Drivers do not check all of it.
    #[track_caller]
    pub unsafe fn from_spirv(context: &Context, module: &[u8]) -> Result<Self> {
        const CALL: &str = "clCreateProgramWithIL";
        context.require(CALL, Feature::SpirV)?;
        if !is_whole_spirv(module) {
            let cause = "the bytes are no SPIR-V module, or one that is cut short";
            return Err(Error::refused(CALL, cl::CL_INVALID_VALUE, cause));
        }
        // SAFETY: the driver copies the module during the call, and the new program is ours.
        unsafe {
            let start = module.as_ptr().cast();
            let made = create!(clCreateProgramWithIL(context.raw(), start, module.len()))?;
            Self::of(context, made, Origin::Compiled)
        }
    }

    /// Gives a specialisation constant of a SPIR-V program its value for the next build.
    pub fn set_specialization_constant(&self, id: u32, value: &[u8]) -> Result<()> {
        const CALL: &str = "clSetProgramSpecializationConstant";
        self.context().require(CALL, Feature::SpirV)?;
        self.context().require_version(CALL, "specialisation constants", (2, 2))?;
        let (size, value) = (value.len(), value.as_ptr().cast());
        // SAFETY: the program is alive and locked, and the driver copies the value during the call.
        let set =
            || unsafe { checked!(clSetProgramSpecializationConstant(self.raw(), id, size, value)) };
        self.bare()
            .locked(set)
            .map_err(|error| error.about(format_args!("constant {id}, given {size} bytes")))
    }

    /// A program of kernels that all these devices list under `sys::CL_DEVICE_BUILT_IN_KERNELS`.
    #[track_caller]
    pub fn with_built_in_kernels(
        context: &Context,
        devices: &[Device],
        names: &[&str],
    ) -> Result<Self> {
        const CALL: &str = "clCreateProgramWithBuiltInKernels";
        check_parts(CALL, context, devices, [])?;
        let handles = handles_of(devices);
        for device in devices {
            let listed: String = device.info(cl::CL_DEVICE_BUILT_IN_KERNELS)?;
            let is_listed = |name: &&&str| listed.split(';').any(|known| known == **name);
            if let Some(name) = names.iter().find(|name| !is_listed(name)) {
                let cause = format!("{} has no kernel `{name}`, only [{listed}]", device.name());
                return Err(Error::refused(CALL, cl::CL_INVALID_VALUE, cause));
            }
        }
        let names = c_string(CALL, "a kernel's name", &names.join(";"))?;
        let (count, list) = (handles.len() as u32, list_ptr(&handles));
        // SAFETY: the devices are alive, the names end in NUL, and the new program is ours.
        unsafe {
            let made = create!(clCreateProgramWithBuiltInKernels(
                context.raw(),
                count,
                list,
                names.as_ptr()
            ));
            Self::of(context, made?, Origin::Driver)
        }
    }

    /// Compiles without linking, for some of the context's devices. `headers` are programs from
    /// source, under the names that `#include` finds them by. An error carries the log.
    #[track_caller]
    pub fn compile(
        &self,
        devices: &[Device],
        options: &str,
        headers: &[(&str, &Self)],
    ) -> Result<()> {
        crate::profile::note_line();
        const CALL: &str = "clCompileProgram";
        check_parts(CALL, self.context(), devices, headers.iter().map(|header| header.1))?;
        let text = |(name, header): &(&str, &Self)| {
            let cause = || format!("the header `{name}` is not a program from source");
            let refusal = || Error::refused(CALL, cl::CL_INVALID_PROGRAM, cause());
            Ok((name.to_string(), header.source().ok_or_else(refusal)?))
        };
        let texts: Vec<_> = headers.iter().map(text).collect::<Result<_>>()?;
        let headers: Vec<_> = headers.iter().map(|(name, header)| (*name, header.bare())).collect();
        self.keeping_signatures(options, |all_options| {
            let recipe = self.recipe_for(devices, options, Some(&texts));
            self.bare().compile(devices, all_options, &headers, recipe)
        })
    }

    /// Links [compiled](Self::compile) programs into one that is ready to run, or with the option
    /// `-create-library` into one to link again. An error carries the log, if the driver keeps one.
    #[track_caller]
    pub fn link(
        context: &Context,
        devices: &[Device],
        options: &str,
        parts: &[&Self],
    ) -> Result<Self> {
        crate::profile::note_line();
        check_parts("clLinkProgram", context, devices, parts.iter().copied())?;
        let parts: Vec<_> = parts.iter().map(|part| part.bare()).collect();
        let recipes: Option<Vec<_>> =
            parts.iter().map(|part| part.recipe()).collect::<Result<_>>()?;
        let linked = BareProgram::link(context, devices, options, &parts)?;
        if let Some((recipes, device)) = recipes.zip(devices.first().or(context.devices().first()))
        {
            let units = recipes.iter().flat_map(|recipe| recipe.units.clone()).collect();
            linked.recipe_or(Recipe::new(device, units, true))?;
        }
        Ok(Self(Inner::new(linked, context.clone(), Origin::Driver)))
    }

    /// # Safety
    /// `raw` is null, or a program of this context to which the caller owns a reference.
    #[track_caller]
    unsafe fn of(context: &Context, raw: RawHandle, origin: Origin) -> Result<Self> {
        // SAFETY: the caller's promise.
        let handle = unsafe { Owned::adopt(raw) }?;
        Ok(Self(Inner::new(BareProgram::new(handle), context.clone(), origin)))
    }
}

impl Platform {
    /// Lets the driver free its compiler, which it loads again when it needs it.
    pub fn unload_compiler(&self) -> Result<()> {
        // SAFETY: platforms stay valid.
        block(|| unsafe { checked!(clUnloadPlatformCompiler(self.raw())) })
    }
}

/// Refuses devices and programs of other contexts.
fn check_parts<'a>(
    call: &'static str,
    context: &Context,
    devices: &[Device],
    programs: impl IntoIterator<Item = &'a Program>,
) -> Result<()> {
    devices.iter().try_for_each(|device| context.check_has(call, device))?;
    programs.into_iter().try_for_each(|part| context.check_owns(call, "a program", part.context()))
}

/// Whether the bytes are a header and whole instructions. Drivers abort the process over a module
/// that is cut short.
fn is_whole_spirv(module: &[u8]) -> bool {
    const MAGIC: u32 = 0x0723_0203;
    const HEADER_WORDS: usize = 5;
    let (words, rest) = module.as_chunks::<4>();
    let read = match words.first() {
        Some(&first) if first == MAGIC.to_le_bytes() => u32::from_le_bytes,
        Some(&first) if first == MAGIC.to_be_bytes() => u32::from_be_bytes,
        _ => return false,
    };
    let mut next = HEADER_WORDS;
    while let Some(length @ 1..) = words.get(next).map(|&word| read(word) as usize >> 16) {
        next += length;
    }
    rest.is_empty() && next == words.len() && next > HEADER_WORDS
}
