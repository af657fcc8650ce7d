//! A driver program, and the lock under which it is used.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use opencl_sys as cl;

use super::excerpts::with_source_lines;
use super::options::Options;
use super::recipe::Recipe;
use crate::blocking::block;
use crate::context::Context;
use crate::device::Device;
use crate::driver::{Answer, list_ptr, refuse_if_forked};
use crate::driver::{Info, Owned, RawHandle, c_string, call, check, checked, create, info, kind};
use crate::error::{Error, Result};
use crate::profile::Stopwatch;
use crate::sync::{Mutex, rank};

/// A driver program with no tie to a context, so that a context can cache it.
#[derive(Clone)]
pub(crate) struct BareProgram(Arc<Shared>);

struct Shared {
    handle: Owned<kind::Program>,
    /// How it was last built. This is locked for every call on the handle, since a build frees what
    /// other calls read, and drivers do not keep them apart. Nothing but the driver runs under it.
    recipe: Mutex<Option<Arc<Recipe>>, rank::Program>,
    kernels: AtomicUsize,
}

/// Counts one kernel of a program. While any exists, the program cannot be built again.
pub(crate) struct Attachment(BareProgram);

impl Drop for Attachment {
    fn drop(&mut self) {
        self.0.0.kernels.fetch_sub(1, Ordering::Release);
    }
}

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

    pub(super) fn from_binaries(context: &Context, binaries: &[(Device, &[u8])]) -> Result<Self> {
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

    pub(super) fn new(handle: Owned<kind::Program>) -> Self {
        Self(Arc::new(Shared { handle, recipe: Mutex::new(None), kernels: AtomicUsize::new(0) }))
    }

    pub(crate) fn raw(&self) -> RawHandle {
        self.0.handle.raw()
    }

    /// Makes quick calls under the program's lock. It blocks through the wait hook only if that is
    /// taken.
    pub(crate) fn locked<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        refuse_if_forked()?;
        match self.0.recipe.try_lock() {
            Some(_locked) => calls(),
            None => Self::all_locked(&[self], |_| calls()),
        }
    }

    /// Makes slow calls under the locks of some programs. `calls` gets the recipe of the
    /// first program.
    fn all_locked<T>(
        programs: &[&Self],
        calls: impl FnOnce(&mut Option<Arc<Recipe>>) -> Result<T>,
    ) -> Result<T> {
        refuse_if_forked()?;
        // Every thread locks in the order of the addresses, so that no two wait for each other.
        let mut sorted = programs.to_vec();
        let address = |program: &Self| program.0.recipe.address();
        sorted.sort_by_key(|program| address(program));
        sorted.dedup_by_key(|program| address(program));
        let first = sorted.iter().position(|program| address(program) == address(programs[0]));
        block(|| {
            let mut locked: Vec<_> = sorted.iter().map(|program| program.0.recipe.lock()).collect();
            match first {
                Some(first) => calls(&mut locked[first]),
                None => calls(&mut None),
            }
        })
    }

    /// Counts one more kernel. For a new one, this is called in the same call of
    /// [`locked`](Self::locked).
    pub(crate) fn attach(&self) -> Attachment {
        self.0.kernels.fetch_add(1, Ordering::Relaxed);
        Attachment(self.clone())
    }

    /// How the program was last built, if that is known.
    pub(crate) fn recipe(&self) -> Result<Option<Arc<Recipe>>> {
        Self::all_locked(&[self], |recipe| Ok(recipe.clone()))
    }

    /// Notes `recipe` unless one is known, and gives the one that is.
    pub(super) fn recipe_or(&self, recipe: Recipe) -> Result<Arc<Recipe>> {
        Self::all_locked(&[self], |known| Ok(known.get_or_insert(Arc::new(recipe)).clone()))
    }

    /// Builds, and notes `recipe` as the way in which that was done.
    pub(crate) fn build(
        &self,
        devices: &[Device],
        options: &str,
        recipe: Option<Recipe>,
    ) -> Result<()> {
        const CALL: &str = "clBuildProgram";
        let _timed = Stopwatch::compiling("a program");
        let text = Options::new(CALL, devices, options)?;
        let handles = handles_of(devices);
        let (count, list) = (handles.len() as u32, list_ptr(&handles));
        Self::all_locked(&[self], |known| {
            self.refuse_with_kernels(CALL)?;
            *known = None;
            // SAFETY: the program is alive and locked, the devices are alive, and the options end
            // in NUL.
            unsafe {
                checked!(clBuildProgram(self.raw(), count, list, text.as_ptr(), None, null_mut()))
            }
            .map_err(|error| self.with_log(error, devices, options, &[]))?;
            *known = recipe.map(Arc::new);
            Ok(())
        })
    }

    /// Like [`build`](Self::build), without linking. The headers are of this program's context.
    pub(super) fn compile(
        &self,
        devices: &[Device],
        options: &str,
        headers: &[(&str, &Self)],
        recipe: Option<Recipe>,
    ) -> Result<()> {
        const CALL: &str = "clCompileProgram";
        let _timed = Stopwatch::compiling("a program");
        let names = headers.iter().map(|(name, _)| c_string(CALL, "a header's name", name));
        let names: Vec<CString> = names.collect::<Result<_>>()?;
        let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let included: Vec<_> = headers.iter().map(|(_, header)| header.raw()).collect();
        let (text, handles) = (Options::new(CALL, devices, options)?, handles_of(devices));
        let all: Vec<_> = [self].into_iter().chain(headers.iter().map(|pair| pair.1)).collect();
        Self::all_locked(&all, |known| {
            self.refuse_with_kernels(CALL)?;
            *known = None;
            // SAFETY: the programs are alive and locked, the lists have the lengths that are
            // passed, and all texts end in NUL.
            unsafe {
                checked!(clCompileProgram(
                    self.raw(),
                    handles.len() as u32,
                    list_ptr(&handles),
                    text.as_ptr(),
                    included.len() as u32,
                    list_ptr(&included),
                    list_ptr(&names).cast_mut(),
                    None,
                    null_mut(),
                ))
            }
            .map_err(|error| self.with_log(error, devices, options, headers))?;
            *known = recipe.map(Arc::new);
            Ok(())
        })
    }

    /// The caller has checked that the devices and the parts are of this context.
    pub(super) fn link(
        context: &Context,
        devices: &[Device],
        options: &str,
        parts: &[&Self],
    ) -> Result<Self> {
        const CALL: &str = "clLinkProgram";
        let _timed = Stopwatch::compiling("linking");
        let text = Options::new(CALL, devices, options)?;
        // PoCL keeps the kernels' signatures only if there are no options at all.
        let text_or_null = if options.is_empty() { std::ptr::null() } else { text.as_ptr() };
        let handles = handles_of(devices);
        let programs: Vec<_> = parts.iter().map(|part| part.raw()).collect();
        Self::all_locked(parts, |_| {
            for (index, part) in parts.iter().enumerate() {
                for device in if devices.is_empty() { context.devices() } else { devices } {
                    let stage: u32 = part.locked_build_info(device, cl::CL_PROGRAM_BINARY_TYPE)?;
                    if stage == cl::CL_PROGRAM_BINARY_TYPE_NONE {
                        let cause =
                            format!("program #{} is not compiled for {}", index + 1, device.name());
                        return Err(Error::refused(CALL, cl::CL_INVALID_OPERATION, cause));
                    }
                }
            }
            let mut status = 0;
            // SAFETY: the parts are alive and locked, the lists have the lengths that are passed,
            // and the options end in NUL. A failed link may give a program too, for its log. It is
            // ours either way.
            let made = unsafe {
                Owned::adopt(call!(clLinkProgram(
                    context.raw(),
                    handles.len() as u32,
                    list_ptr(&handles),
                    text_or_null,
                    programs.len() as u32,
                    list_ptr(&programs),
                    None,
                    null_mut(),
                    &raw mut status
                ))?)
            };
            match (made.map(Self::new), check(CALL, status)) {
                (linked, Ok(())) => linked,
                (Ok(failed), Err(error)) => Err(failed.with_log(error, devices, options, &[])),
                (Err(_), Err(error)) if error.status() == cl::CL_LINK_PROGRAM_FAILURE => Err(error
                    .about("the driver kept no log. A function may be missing, or defined twice")),
                (Err(_), Err(error)) => Err(error),
            }
        })
    }

    /// Refuses to build a program that has kernels. OpenCL forbids that, but not every driver
    /// checks.
    fn refuse_with_kernels(&self, call: &'static str) -> Result<()> {
        if self.0.kernels.load(Ordering::Acquire) == 0 {
            return Ok(());
        }
        let cause = "a program cannot be built again while it has kernels";
        Err(Error::refused(call, cl::CL_INVALID_OPERATION, cause))
    }

    /// Turns the compiler's refusal into an error that carries its log. The caller has the locks of
    /// the program and its headers.
    fn with_log(
        &self,
        error: Error,
        devices: &[Device],
        options: &str,
        headers: &[(&str, &Self)],
    ) -> Error {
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
        let source_of = |program: &Self| -> String {
            program.locked_info(cl::CL_PROGRAM_SOURCE).and_then(|it| it.read()).unwrap_or_default()
        };
        let headers: Vec<_> = headers.iter().map(|(name, it)| (*name, source_of(it))).collect();
        let section = |device: &Device| {
            let log = self.locked_build_info::<String>(device, cl::CL_PROGRAM_BUILD_LOG);
            let log = log.unwrap_or_else(|error| format!("(no log: {error})"));
            let log = with_source_lines(&log, &source_of(self), &headers);
            format!("Build on {}:\n{}\n", device.name(), log.trim_end())
        };
        let logs: String = devices.iter().map(section).collect();
        Error::Build { call, status, log: format!("{logs}(options: {options})") }
    }

    /// The caller has the lock.
    fn locked_build_info<T: Info>(&self, device: &Device, parameter: u32) -> Result<T> {
        // SAFETY: the program and the device are alive, and the answer goes to a buffer of its
        // size.
        unsafe { info!(clGetProgramBuildInfo(self.raw(), device.raw(), parameter)) }
    }

    pub(super) fn build_info<T: Info>(&self, device: &Device, parameter: u32) -> Result<T> {
        self.locked(|| self.locked_build_info::<Answer>(device, parameter))?.read()
    }

    pub(super) fn info<T: Info>(&self, parameter: u32) -> Result<T> {
        // The driver writes binaries through pointers that it reads from the buffer for the answer.
        // Some vendors' own queries do the same.
        let cause = match parameter {
            cl::CL_PROGRAM_BINARIES => "binaries come from `Program::binary`".into(),
            cl::CL_PROGRAM_REFERENCE_COUNT..=cl::CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
                return self.locked(|| self.locked_info(parameter))?.read();
            }
            _ => format!("{parameter:#x} is none of OpenCL's own queries about a program"),
        };
        Err(Error::refused("clGetProgramInfo", cl::CL_INVALID_VALUE, cause))
    }

    /// The caller has the lock, and `parameter` is answered in the buffer that it is given.
    fn locked_info(&self, parameter: u32) -> Result<Answer> {
        if matches!(parameter, cl::CL_PROGRAM_KERNEL_NAMES | cl::CL_PROGRAM_NUM_KERNELS) {
            self.refuse_if_a_part("clGetProgramInfo")?;
        }
        // NVIDIA's driver crashes on listing no kernels.
        if parameter == cl::CL_PROGRAM_KERNEL_NAMES
            && self.locked_info(cl::CL_PROGRAM_NUM_KERNELS)?.read::<usize>()? == 0
        {
            return Ok(Answer::empty_text());
        }
        // SAFETY: the program is alive and locked, and the answer goes to a buffer of its own size.
        unsafe { info!(clGetProgramInfo(self.raw(), parameter)) }
    }

    /// Refuses a library or a compiled object, which has no kernels to list. The caller has the
    /// lock.
    fn refuse_if_a_part(&self, call: &'static str) -> Result<()> {
        // SAFETY: the program is alive and locked, it keeps its devices alive, and each answer goes
        // to a buffer of its own size.
        let kinds: Vec<u32> = unsafe {
            let devices: Vec<usize> = info!(clGetProgramInfo(self.raw(), cl::CL_PROGRAM_DEVICES))?;
            let devices = devices.into_iter().map(std::ptr::with_exposed_provenance_mut);
            let kind =
                |it| info!(clGetProgramBuildInfo(self.raw(), it, cl::CL_PROGRAM_BINARY_TYPE));
            devices.map(kind).collect::<Result<_>>()?
        };
        let is_part = kinds.contains(&cl::CL_PROGRAM_BINARY_TYPE_LIBRARY)
            || kinds.contains(&cl::CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
        if is_part && !kinds.contains(&cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
            let cause = "the program has kernels only once it is linked into an executable";
            return Err(Error::refused(call, cl::CL_INVALID_PROGRAM_EXECUTABLE, cause));
        }
        Ok(())
    }

    pub(crate) fn kernel_names(&self) -> Result<Vec<String>> {
        let names: String = self.info(cl::CL_PROGRAM_KERNEL_NAMES)?;
        Ok(names.split(';').filter(|name| !name.is_empty()).map(String::from).collect())
    }

    /// The compiled program for one device, which is empty if it was not built for it.
    pub(crate) fn binary(&self, device: &Device) -> Result<Vec<u8>> {
        // SAFETY: the program is alive and locked, so each binary gets a buffer of the size that it
        // has.
        Self::all_locked(&[self], |_| unsafe {
            let devices: Vec<usize> = info!(clGetProgramInfo(self.raw(), cl::CL_PROGRAM_DEVICES))?;
            let sizes: Vec<usize> =
                info!(clGetProgramInfo(self.raw(), cl::CL_PROGRAM_BINARY_SIZES))?;
            let Some(at) = device.position_in(&devices).filter(|&at| sizes.get(at) > Some(&0))
            else {
                return Ok(Vec::new());
            };
            let mut binaries: Vec<_> = sizes.into_iter().map(|size| vec![0u8; size]).collect();
            let start = |binary: &mut Vec<u8>| match binary.len() {
                0 => null_mut(),
                _ => binary.as_mut_ptr(),
            };
            let mut starts: Vec<_> = binaries.iter_mut().map(start).collect();
            let (size, value) = (size_of_val(starts.as_slice()), starts.as_mut_ptr().cast());
            checked!(clGetProgramInfo(
                self.raw(),
                cl::CL_PROGRAM_BINARIES,
                size,
                value,
                null_mut()
            ))?;
            Ok(binaries.swap_remove(at))
        })
    }
}

/// Each device's handle, once.
pub(super) fn handles_of(devices: &[Device]) -> Vec<RawHandle> {
    let is_first = |(at, device): &(usize, &Device)| !devices[..*at].contains(device);
    devices.iter().enumerate().filter(is_first).map(|(_, device)| device.raw()).collect()
}
