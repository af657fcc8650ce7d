//! Finds and loads the OpenCL library, once a process.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use opencl_sys::cl_function_types as types;

use super::RawHandle;
use super::autorelease::Autorelease;
use super::preload;
use crate::error::{Error, Result};

const SYSTEM_LIBRARY: &str = if cfg!(target_os = "macos") {
    "/System/Library/Frameworks/OpenCL.framework/OpenCL"
} else {
    "libOpenCL.so.1"
};

static TABLE: OnceLock<Result<Table, String>> = OnceLock::new();
static FALLBACK: OnceLock<PathBuf> = OnceLock::new();
static FORKED: AtomicBool = AtomicBool::new(false);

/// Names an OpenCL library to load if the system has no driver. It counts only before the first
/// OpenCL call, and only once.
pub fn set_fallback_library(path: impl Into<PathBuf>) {
    FALLBACK.get_or_init(|| path.into());
}

/// The OpenCL library that this process uses, loading it if need be.
pub fn library_path() -> Result<&'static Path> {
    Ok(&table()?.path)
}

/// Whether this process was forked after the library was loaded. Drivers do not survive that.
#[inline]
pub(crate) fn is_forked() -> bool {
    FORKED.load(Ordering::Relaxed)
}

/// The only way to the entry points, so that no call misses its autorelease scope.
#[inline]
pub(super) fn with_table<T>(invoke: impl FnOnce(&Table) -> T) -> Result<T> {
    Ok(table()?.scoped(invoke))
}

#[inline]
fn table() -> Result<&'static Table> {
    super::refuse_if_forked()?;
    TABLE.get_or_init(load).as_ref().map_err(|cause| Error::NoLibrary { cause: cause.clone() })
}

/// Makes a model the process's library.
///
/// # Safety
/// As for [`Table::new`].
#[cfg(all(test, loom))]
pub(crate) unsafe fn load_model(find: fn(&str) -> RawHandle) {
    // SAFETY: the caller's promise. A null library stands for the program itself.
    let new =
        || unsafe { Table::new("model".as_ref(), Autorelease::of(std::ptr::null_mut()), find) };
    TABLE.get_or_init(|| Ok(new()));
}

fn load() -> Result<Table, String> {
    extern "C" fn in_child() {
        FORKED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only stores to an atomic, which is allowed after a fork.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };

    if let Some(paths) = std::env::var("OPENCL_DYLIB_PATH").ok().filter(|paths| !paths.is_empty()) {
        let mut causes = Vec::new();
        return paths
            .split(';')
            .find_map(|path| Table::open(path.as_ref()).map_err(|cause| causes.push(cause)).ok())
            .ok_or_else(|| format!("OPENCL_DYLIB_PATH names none ({})", causes.join("; ")));
    }
    let system = match preload::find_tool(ENTRY_POINTS) {
        Some(tool) => Ok(Table::through(&tool)),
        None => Table::open(SYSTEM_LIBRARY.as_ref()),
    };
    let loader_is_steered = system.is_ok() && std::env::var_os("OCL_ICD_VENDORS").is_some();
    match FALLBACK.get() {
        Some(path) if !loader_is_steered && !system.as_ref().is_ok_and(Table::has_platform) => {
            Table::open(path)
        }
        _ => system,
    }
}

impl Table {
    /// The entry points that a program which is linked to OpenCL would get, with `tool` preloaded.
    fn through(tool: &Path) -> Self {
        preload::link_behind(SYSTEM_LIBRARY);
        // SAFETY: the names end in NUL, the libraries are never unloaded, and each symbol has the
        // type that the specification gives it.
        unsafe {
            let find = |name: &str| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr().cast());
            Self::new(tool, Autorelease::of(libc::RTLD_DEFAULT), find)
        }
    }

    #[inline]
    fn scoped<T>(&self, invoke: impl FnOnce(&Self) -> T) -> T {
        self.autorelease.scope(|| invoke(self))
    }

    fn has_platform(&self) -> bool {
        let mut count = 0;
        let status = self.scoped(|table| {
            // SAFETY: only the count is asked for, and it has a place to go.
            table.clGetPlatformIDs.map(|list| unsafe { list(0, std::ptr::null_mut(), &mut count) })
        });
        status == Some(opencl_sys::CL_SUCCESS) && count > 0
    }
}

/// cl3 loads the library, but its own table types the entry points with the Rust ABI and its
/// wrappers force an event on every command. So they are looked up again, with the C ABI.
macro_rules! entry_points {
    ($($name:ident: $type:ident,)*) => {
        /// Their names, each with a NUL.
        const ENTRY_POINTS: &[&str] = &[$(concat!(stringify!($name), "\0")),*];

        #[allow(non_snake_case)]
        pub(crate) struct Table {
            path: PathBuf,
            autorelease: Autorelease,
            $(pub(crate) $name: types::$type,)*
        }

        impl Table {
            fn open(path: &Path) -> Result<Self, String> {
                // SAFETY: the file is the system's OpenCL library, or one that the user named as
                // such.
                let runtime = unsafe { cl3::OpenClRuntime::load(path) }.map_err(|e| e.to_string())?;
                if !runtime.has_clGetPlatformIDs() {
                    return Err(format!("{} is not an OpenCL library", path.display()));
                }
                let runtime = std::mem::ManuallyDrop::new(runtime);
                // SAFETY: the library is never unloaded, and each symbol has the type that the
                // specification gives it.
                unsafe {
                    let library = runtime.into_raw();
                    let find = |name: &str| libc::dlsym(library, name.as_ptr().cast());
                    Ok(Self::new(path, Autorelease::of(library), find))
                }
            }

            /// # Safety
            /// Given a name that ends in NUL, `find` gives that entry point, or null.
            unsafe fn new(
                path: &Path,
                autorelease: Autorelease,
                find: impl Fn(&str) -> RawHandle,
            ) -> Self {
                Self {
                    path: path.into(),
                    autorelease,
                    // SAFETY: the caller's promise, and null is `None`.
                    $($name: unsafe {
                        let symbol = find(concat!(stringify!($name), "\0"));
                        std::mem::transmute::<RawHandle, types::$type>(symbol)
                    },)*
                }
            }
        }
    };
}

entry_points! {
    clGetPlatformIDs: clGetPlatformIDs_t,
    clGetPlatformInfo: clGetPlatformInfo_t,
    clGetDeviceIDs: clGetDeviceIDs_t,
    clGetDeviceInfo: clGetDeviceInfo_t,
    clRetainDevice: clRetainDevice_t,
    clReleaseDevice: clReleaseDevice_t,
    clCreateContext: clCreateContext_t,
    clRetainContext: clRetainContext_t,
    clReleaseContext: clReleaseContext_t,
    clSetContextDestructorCallback: clSetContextDestructorCallback_t,
    clGetContextInfo: clGetContextInfo_t,
    clCreateCommandQueue: clCreateCommandQueue_t,
    clRetainCommandQueue: clRetainCommandQueue_t,
    clReleaseCommandQueue: clReleaseCommandQueue_t,
    clGetCommandQueueInfo: clGetCommandQueueInfo_t,
    clFlush: clFlush_t,
    clFinish: clFinish_t,
    clCreateBuffer: clCreateBuffer_t,
    clCreateSubBuffer: clCreateSubBuffer_t,
    clRetainMemObject: clRetainMemObject_t,
    clReleaseMemObject: clReleaseMemObject_t,
    clGetMemObjectInfo: clGetMemObjectInfo_t,
    clSetMemObjectDestructorCallback: clSetMemObjectDestructorCallback_t,
    clSVMAlloc: clSVMAlloc_t,
    clSVMFree: clSVMFree_t,
    clCreateProgramWithSource: clCreateProgramWithSource_t,
    clCreateProgramWithBinary: clCreateProgramWithBinary_t,
    clRetainProgram: clRetainProgram_t,
    clReleaseProgram: clReleaseProgram_t,
    clBuildProgram: clBuildProgram_t,
    clGetProgramInfo: clGetProgramInfo_t,
    clGetProgramBuildInfo: clGetProgramBuildInfo_t,
    clCreateKernel: clCreateKernel_t,
    clRetainKernel: clRetainKernel_t,
    clReleaseKernel: clReleaseKernel_t,
    clSetKernelArg: clSetKernelArg_t,
    clSetKernelArgSVMPointer: clSetKernelArgSVMPointer_t,
    clGetKernelInfo: clGetKernelInfo_t,
    clGetKernelArgInfo: clGetKernelArgInfo_t,
    clGetKernelWorkGroupInfo: clGetKernelWorkGroupInfo_t,
    clCreateUserEvent: clCreateUserEvent_t,
    clSetUserEventStatus: clSetUserEventStatus_t,
    clRetainEvent: clRetainEvent_t,
    clReleaseEvent: clReleaseEvent_t,
    clWaitForEvents: clWaitForEvents_t,
    clGetEventInfo: clGetEventInfo_t,
    clGetEventProfilingInfo: clGetEventProfilingInfo_t,
    clSetEventCallback: clSetEventCallback_t,
    clEnqueueReadBuffer: clEnqueueReadBuffer_t,
    clEnqueueWriteBuffer: clEnqueueWriteBuffer_t,
    clEnqueueCopyBuffer: clEnqueueCopyBuffer_t,
    clEnqueueFillBuffer: clEnqueueFillBuffer_t,
    clEnqueueMapBuffer: clEnqueueMapBuffer_t,
    clEnqueueUnmapMemObject: clEnqueueUnmapMemObject_t,
    clEnqueueMigrateMemObjects: clEnqueueMigrateMemObjects_t,
    clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t,
    clEnqueueMarkerWithWaitList: clEnqueueMarkerWithWaitList_t,
    clEnqueueBarrierWithWaitList: clEnqueueBarrierWithWaitList_t,
    clEnqueueSVMMemcpy: clEnqueueSVMMemcpy_t,
    clEnqueueSVMMemFill: clEnqueueSVMMemFill_t,
    clEnqueueSVMMap: clEnqueueSVMMap_t,
    clEnqueueSVMUnmap: clEnqueueSVMUnmap_t,
    clCreateSubDevices: clCreateSubDevices_t,
    clGetDeviceAndHostTimer: clGetDeviceAndHostTimer_t,
    clGetHostTimer: clGetHostTimer_t,
    clCreateCommandQueueWithProperties: clCreateCommandQueueWithProperties_t,
    clSetDefaultDeviceCommandQueue: clSetDefaultDeviceCommandQueue_t,
    clCreateBufferWithProperties: clCreateBufferWithProperties_t,
    clCreateImage: clCreateImage_t,
    clGetImageInfo: clGetImageInfo_t,
    clGetSupportedImageFormats: clGetSupportedImageFormats_t,
    clCreatePipe: clCreatePipe_t,
    clGetPipeInfo: clGetPipeInfo_t,
    clCreateSampler: clCreateSampler_t,
    clCreateSamplerWithProperties: clCreateSamplerWithProperties_t,
    clRetainSampler: clRetainSampler_t,
    clReleaseSampler: clReleaseSampler_t,
    clGetSamplerInfo: clGetSamplerInfo_t,
    clCreateProgramWithIL: clCreateProgramWithIL_t,
    clCreateProgramWithBuiltInKernels: clCreateProgramWithBuiltInKernels_t,
    clSetProgramSpecializationConstant: clSetProgramSpecializationConstant_t,
    clCompileProgram: clCompileProgram_t,
    clLinkProgram: clLinkProgram_t,
    clUnloadPlatformCompiler: clUnloadPlatformCompiler_t,
    clCloneKernel: clCloneKernel_t,
    clSetKernelExecInfo: clSetKernelExecInfo_t,
    clGetKernelSubGroupInfo: clGetKernelSubGroupInfo_t,
    clEnqueueReadBufferRect: clEnqueueReadBufferRect_t,
    clEnqueueWriteBufferRect: clEnqueueWriteBufferRect_t,
    clEnqueueCopyBufferRect: clEnqueueCopyBufferRect_t,
    clEnqueueReadImage: clEnqueueReadImage_t,
    clEnqueueWriteImage: clEnqueueWriteImage_t,
    clEnqueueCopyImage: clEnqueueCopyImage_t,
    clEnqueueCopyImageToBuffer: clEnqueueCopyImageToBuffer_t,
    clEnqueueCopyBufferToImage: clEnqueueCopyBufferToImage_t,
    clEnqueueFillImage: clEnqueueFillImage_t,
    clEnqueueMapImage: clEnqueueMapImage_t,
    clEnqueueSVMMigrateMem: clEnqueueSVMMigrateMem_t,
}
