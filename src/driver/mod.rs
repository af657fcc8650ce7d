//! The one place where OpenCL is entered.
//!
//! Every call goes through [`enter`], by way of the macros here. That is where a forked child is
//! turned away, a missing entry point becomes an error, and macOS gets its autorelease scope.

mod answer;
mod autorelease;
mod enqueue;
mod library;
mod owned;
mod preload;

pub use answer::Info;
pub(crate) use answer::{Answer, query, query_installed, query_list};
pub(crate) use enqueue::{EnqueueArgs, enqueue};
#[cfg(all(test, loom))]
pub(crate) use library::load_model;
pub(crate) use library::{Table, is_forked};
pub use library::{library_path, set_fallback_library};
pub(crate) use owned::{Borrowed, Counted, Owned, kind};

use crate::error::{Error, Result};

/// A driver handle of any type, as the C interface passes it.
pub type RawHandle = *mut std::ffi::c_void;

/// Runs `invoke` on the entry point table. `invoke` returns `None` if its entry point is missing.
#[inline]
pub(crate) fn enter<T>(call: &'static str, invoke: impl FnOnce(&Table) -> Option<T>) -> Result<T> {
    crate::sync::assert_may_call_driver(call);
    library::with_table(invoke)?.ok_or_else(|| Error::Unsupported {
        call,
        cause: "the OpenCL library is too old to have it".into(),
    })
}

/// Fails in a forked child. Call this before taking a lock, whose holder may not exist in the child.
#[inline]
pub(crate) fn refuse_if_forked() -> Result<()> {
    if is_forked() { Err(Error::Forked) } else { Ok(()) }
}

#[inline]
pub(crate) fn check(call: &'static str, status: i32) -> Result<()> {
    if status == opencl_sys::CL_SUCCESS { Ok(()) } else { Err(Error::driver(call, status)) }
}

/// A C string for the driver, or an error that names `what` held the NUL.
pub(crate) fn c_string(call: &'static str, what: &str, text: &str) -> Result<std::ffi::CString> {
    std::ffi::CString::new(text).map_err(|nul| {
        let cause = format!("{what} has a NUL character at byte {}", nul.nul_position());
        Error::refused(call, opencl_sys::CL_INVALID_VALUE, cause)
    })
}

/// The pointer to pass for a list: OpenCL demands null for an empty one.
pub(crate) fn list_ptr<T>(list: &[T]) -> *const T {
    if list.is_empty() { std::ptr::null() } else { list.as_ptr() }
}

/// Keys and values as OpenCL takes them: in turn, and ended by a zero.
pub(crate) fn property_list<T: Copy + Default>(properties: &[(T, T)]) -> Vec<T> {
    properties.iter().flat_map(|&(key, value)| [key, value]).chain([T::default()]).collect()
}

/// Calls an entry point and gives whatever it returns.
macro_rules! call {
    ($name:ident($($arg:expr),*)) => {
        $crate::driver::enter(stringify!($name), |table| table.$name.map(|entry| entry($($arg),*)))
    };
}

/// Calls an entry point that returns a status.
macro_rules! checked {
    ($name:ident($($arg:expr),* $(,)?)) => {
        $crate::driver::call!($name($($arg),*))
            .and_then(|status| $crate::driver::check(stringify!($name), status))
    };
}

/// Calls an entry point whose last parameter receives the status, and gives what it made.
macro_rules! create {
    ($name:ident($($arg:expr),* $(,)?)) => {{
        let mut status = 0;
        $crate::driver::call!($name($($arg,)* &raw mut status))
            .and_then(|made| $crate::driver::check(stringify!($name), status).map(|()| made))
    }};
}

/// Calls a `clGet*Info` entry point, given the arguments before its size and value.
macro_rules! info {
    ($name:ident($($arg:expr),*)) => {
        $crate::driver::query(|size, value, size_ret| {
            $crate::driver::checked!($name($($arg,)* size, value, size_ret))
        })
    };
}

pub(crate) use {call, checked, create, info};
