//! Makes a program fail that would have succeeded.

/// Asks `is_failing` when the process exits, and if so turns a status of 0 into 1. It must not
/// panic.
///
/// glibc tells a handler the status, and lets it exit again with the remaining handlers still run.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn fail_at_exit(is_failing: fn() -> bool) {
    use std::ffi::{c_int, c_void};

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
    }
    extern "C" fn replace_success(status: c_int, is_failing: *mut c_void) {
        // SAFETY: the data is the function that was registered below.
        let is_failing = unsafe { std::mem::transmute::<*mut c_void, fn() -> bool>(is_failing) };
        if is_failing() && status == 0 {
            // SAFETY: glibc supports calling `exit` from a handler.
            unsafe { libc::exit(1) }
        }
    }
    // SAFETY: the handler takes its data for what it is, and this code is never unloaded.
    if unsafe { on_exit(replace_success, is_failing as *mut c_void) } != 0 && is_failing() {
        std::process::exit(1);
    }
}

/// Asks `is_failing` when the process exits, and if so makes its status 1. It must not panic.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn fail_at_exit(is_failing: fn() -> bool) {
    use crate::sync::GlobalMutex;

    static QUESTIONS: GlobalMutex<Vec<fn() -> bool>> = GlobalMutex::new(Vec::new());
    extern "C" fn replace_status() {
        if crate::driver::is_forked() {
            return;
        }
        let questions = std::mem::take(&mut *QUESTIONS.lock());
        if questions.into_iter().filter(|is_failing| is_failing()).count() > 0 {
            // SAFETY: a null stream stands for all, and a handler may end the process at once.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::_exit(1)
            }
        }
    }
    QUESTIONS.lock().push(is_failing);
    // SAFETY: this code is never unloaded.
    if unsafe { libc::atexit(replace_status) } != 0 && is_failing() {
        std::process::exit(1);
    }
}
