//! Programs that do not come from one piece of source: SPIR-V, built-in kernels, and linked parts.

use std::ffi::CString;
use std::ptr::null_mut;

use opencl_sys as cl;

use super::{BareProgram, Inner, Options, Program};
use crate::blocking::block;
use crate::context::Context;
use crate::device::Device;
use crate::driver::{Owned, RawHandle, c_string, call, check, checked, create, list_ptr};
use crate::error::{Error, Result};
use crate::feature::Feature;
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
            Self::of(context, create!(clCreateProgramWithIL(context.raw(), start, module.len()))?)
        }
    }

    /// Gives a specialisation constant of a SPIR-V program its value for the next build.
    pub fn set_specialization_constant(&self, id: u32, value: &[u8]) -> Result<()> {
        const CALL: &str = "clSetProgramSpecializationConstant";
        self.context().require(CALL, Feature::SpirV)?;
        self.context().require_version(CALL, "specialisation constants", (2, 2))?;
        let (size, value) = (value.len(), value.as_ptr().cast());
        // SAFETY: the program is alive, and the driver copies the value during the call.
        unsafe { checked!(clSetProgramSpecializationConstant(self.raw(), id, size, value)) }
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
        let handles = device_handles(CALL, context, devices)?;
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
            Self::of(context, made?)
        }
    }

    /// Compiles without linking, for some of the context's devices. `headers` are programs from
    /// source, under the names that `#include` finds them by. An error carries the log.
    pub fn compile(
        &self,
        devices: &[Device],
        options: &str,
        headers: &[(&str, &Self)],
    ) -> Result<()> {
        const CALL: &str = "clCompileProgram";
        let handles = device_handles(CALL, self.context(), devices)?;
        let programs =
            program_handles(CALL, self.context(), headers.iter().map(|header| header.1))?;
        if let Some((name, _)) = headers.iter().find(|(_, header)| !header.0.from_source) {
            let cause = format!("the header `{name}` is not a program from source");
            return Err(Error::refused(CALL, cl::CL_INVALID_PROGRAM, cause));
        }
        let names = headers.iter().map(|(name, _)| c_string(CALL, "a header's name", name));
        let names: Vec<CString> = names.collect::<Result<_>>()?;
        let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let options = self.with_own_options(options);
        let text = Options::new(CALL, devices, &options)?;
        // SAFETY: the lists have the lengths that are passed, and all texts end in NUL.
        block(|| unsafe {
            checked!(clCompileProgram(
                self.raw(),
                handles.len() as u32,
                list_ptr(&handles),
                text.as_ptr(),
                programs.len() as u32,
                list_ptr(&programs),
                list_ptr(&names).cast_mut(),
                None,
                null_mut(),
            ))
        })
        .map_err(|error| self.bare().with_log(error, devices, &options))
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
        const CALL: &str = "clLinkProgram";
        let handles = device_handles(CALL, context, devices)?;
        let programs = program_handles(CALL, context, parts.iter().copied())?;
        for (index, part) in parts.iter().enumerate() {
            for device in devices {
                let stage: u32 = part.build_info(device, cl::CL_PROGRAM_BINARY_TYPE)?;
                if stage == cl::CL_PROGRAM_BINARY_TYPE_NONE {
                    let cause =
                        format!("program #{} is not compiled for {}", index + 1, device.name());
                    return Err(Error::refused(CALL, cl::CL_INVALID_OPERATION, cause));
                }
            }
        }
        let text = c_string(CALL, "the options", options)?;
        // PoCL keeps the kernels' signatures only if there are no options at all.
        let text_or_null = list_ptr(text.as_bytes()).cast();
        let mut status = 0;
        // SAFETY: the lists have the lengths that are passed, and the options end in NUL.
        let made = block(|| unsafe {
            call!(clLinkProgram(
                context.raw(),
                handles.len() as u32,
                list_ptr(&handles),
                text_or_null,
                programs.len() as u32,
                list_ptr(&programs),
                None,
                null_mut(),
                &raw mut status
            ))
        })?;
        // SAFETY: a failed link may give a program too, for its log. It is ours either way.
        match (unsafe { Self::of(context, made) }, check(CALL, status)) {
            (linked, Ok(())) => linked,
            (Ok(failed), Err(error)) => Err(failed.bare().with_log(error, devices, options)),
            (Err(_), Err(error)) if error.status() == cl::CL_LINK_PROGRAM_FAILURE => {
                Err(error
                    .about("the driver kept no log. A function may be missing, or defined twice"))
            }
            (Err(_), Err(error)) => Err(error),
        }
    }

    /// # Safety
    /// `raw` is null, or a program of this context to which the caller owns a reference.
    #[track_caller]
    unsafe fn of(context: &Context, raw: RawHandle) -> Result<Self> {
        // SAFETY: the caller's promise.
        let handle = unsafe { Owned::adopt(raw) }?;
        Ok(Self(Inner::new(BareProgram::new(handle), context.clone(), false)))
    }
}

impl Platform {
    /// Lets the driver free its compiler, which it loads again when it needs it.
    pub fn unload_compiler(&self) -> Result<()> {
        // SAFETY: platforms stay valid.
        block(|| unsafe { checked!(clUnloadPlatformCompiler(self.raw())) })
    }
}

fn device_handles(
    call: &'static str,
    context: &Context,
    devices: &[Device],
) -> Result<Vec<RawHandle>> {
    devices.iter().map(|device| context.check_has(call, device).map(|()| device.raw())).collect()
}

fn program_handles<'a>(
    call: &'static str,
    context: &Context,
    programs: impl Iterator<Item = &'a Program>,
) -> Result<Vec<RawHandle>> {
    let handle =
        |part: &Program| context.check_owns(call, "a program", part.context()).map(|()| part.raw());
    programs.map(handle).collect()
}

/// Whether the bytes are a header and whole instructions. Drivers end the process over less.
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
