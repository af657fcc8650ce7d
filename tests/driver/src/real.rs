//! The real driver, and the calls that the proxy makes to it on its own account.

use std::ffi::{CStr, CString};
use std::sync::LazyLock;

use opencl_sys::*;

use crate::control::fatal;

const SYSTEM_LOADER: &str = if cfg!(target_os = "macos") {
    "/System/Library/Frameworks/OpenCL.framework/OpenCL"
} else {
    "libOpenCL.so.1"
};

static LIBRARY: LazyLock<usize> = LazyLock::new(|| {
    let paths = std::env::var("CLKEEP_TEST_REAL_DRIVER").unwrap_or_default();
    let open = |path: &str| {
        let path = CString::new(path).ok()?;
        // SAFETY: the path is a C string, and names a library that the test means to run.
        let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
        (!library.is_null()).then_some(library as usize)
    };
    let paths = if paths.is_empty() { SYSTEM_LOADER } else { &paths };
    paths.split(';').find_map(open).unwrap_or_else(|| {
        fatal(&format!(
            "cannot load {paths}: install an OpenCL driver, or set CLKEEP_TEST_REAL_DRIVER"
        ))
    })
});

/// The address of a function of the real driver, whose name is given with its final NUL.
pub fn symbol(name: &str) -> usize {
    let text = CStr::from_bytes_with_nul(name.as_bytes()).unwrap_or_default();
    // SAFETY: the library is never closed.
    match unsafe { libc::dlsym(*LIBRARY as _, text.as_ptr()) } as usize {
        0 => fatal(&format!("the real driver has no {text:?}")),
        address => address,
    }
}

/// Calls a function of the real driver. The caller vouches for the signature and the arguments.
macro_rules! real {
    ($name:ident($($value:expr => $type:ty),*) -> $result:ty) => {{
        static ADDRESS: std::sync::LazyLock<usize> =
            std::sync::LazyLock::new(|| $crate::real::symbol(concat!(stringify!($name), "\0")));
        std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> $result>(*ADDRESS)($($value),*)
    }};
}
pub(crate) use real;

/// Whether a command of a live queue on `device` can start while an earlier one is held.
/// NVIDIA's driver, as it may, runs an out-of-order queue in order.
pub unsafe fn lets_commands_overtake(queue: usize, device: usize) -> bool {
    const NVIDIA: u32 = 0x10de;
    let (mut properties, mut vendor) = (0u64, 0u32);
    // SAFETY: the caller vouches for the handles, and each answer has the size that is passed.
    unsafe {
        real!(clGetCommandQueueInfo(
            queue => usize, CL_QUEUE_PROPERTIES => u32,
            8 => usize, &mut properties => *mut u64, 0 => usize
        ) -> i32);
        real!(clGetDeviceInfo(
            device => usize, CL_DEVICE_VENDOR_ID => u32,
            4 => usize, &mut vendor => *mut u32, 0 => usize
        ) -> i32);
    }
    properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 && vendor != NVIDIA
}

/// A reference of the proxy's own to an event, which the books do not show.
pub struct OwnEvent(usize);

impl OwnEvent {
    /// Takes over a reference to a live event.
    pub unsafe fn adopt(event: usize) -> Self {
        Self(event)
    }

    /// A new user event in a live context.
    pub unsafe fn gate(context: usize) -> Self {
        // SAFETY: the caller vouches for the context, and the status pointer may be null.
        Self(unsafe { real!(clCreateUserEvent(context => usize, 0 => usize) -> usize) })
    }

    pub fn handle(&self) -> usize {
        self.0
    }

    /// The handle, with one more reference for whoever gets it.
    pub fn share(&self) -> usize {
        // SAFETY: `self` keeps the event alive.
        unsafe { real!(clRetainEvent(self.0 => usize) -> i32) };
        self.0
    }

    pub fn has_ended(&self) -> bool {
        let mut status = CL_COMPLETE;
        // SAFETY: `self` keeps the event alive, and the answer is one `cl_int`.
        unsafe {
            real!(clGetEventInfo(
                self.0 => usize, CL_EVENT_COMMAND_EXECUTION_STATUS => u32,
                4 => usize, &mut status => *mut i32, 0 => usize
            ) -> i32)
        };
        status <= CL_COMPLETE
    }

    /// Waits for the event, and returns the status of the wait.
    pub fn wait(&self) -> i32 {
        // SAFETY: the list is one live event.
        unsafe { real!(clWaitForEvents(1 => u32, &self.0 => *const usize) -> i32) }
    }

    /// Ends a user event. The driver may run callbacks on this thread, so hold no lock.
    pub fn set(self, status: i32) {
        // SAFETY: `self` keeps the event alive.
        unsafe { real!(clSetUserEventStatus(self.0 => usize, status => i32) -> i32) };
    }
}

impl Drop for OwnEvent {
    fn drop(&mut self) {
        // SAFETY: `self` owns one reference.
        unsafe { real!(clReleaseEvent(self.0 => usize) -> i32) };
    }
}
