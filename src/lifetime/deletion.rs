//! The moment at which the driver really deletes an object.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::pending;
use crate::driver::RawHandle;
use crate::error::{Error, Result};

type Destructor = Option<unsafe extern "C" fn(RawHandle, *mut c_void)>;

/// The future deletion of a buffer. It does not keep the buffer alive.
#[derive(Clone, Debug)]
pub struct Deletion(Arc<AtomicBool>);

impl Deletion {
    /// # Safety
    /// If `register` succeeds, the driver calls the callback at most once, with that pointer.
    pub(crate) unsafe fn watch(
        register: impl FnOnce(Destructor, *mut c_void) -> Result<()>,
    ) -> Result<Self> {
        extern "C" fn on_delete(_: RawHandle, flag: *mut c_void) {
            // SAFETY: this is the reference that `watch` gave up, and the driver calls once.
            unsafe { Arc::from_raw(flag.cast::<AtomicBool>()) }.store(true, Ordering::Release);
        }
        let deleted = Arc::new(AtomicBool::new(false));
        let flag = Arc::into_raw(deleted.clone()).cast_mut();
        // SAFETY: if the driver refuses the callback, the reference is ours again.
        let take_back = |_: &Error| drop(unsafe { Arc::from_raw(flag) });
        register(Some(on_delete), flag.cast()).inspect_err(take_back)?;
        Ok(Self(deleted))
    }

    /// Keeps `host_memory` until the buffer is deleted. It is then dropped by a later clkeep call,
    /// never on a thread of the driver's.
    pub fn keep(&self, host_memory: impl Send + 'static) {
        pending::keep_until_set(self.0.clone(), host_memory);
    }
}

/// Dropped after a buffer's handle. At the end of the program it waits briefly for the deletion,
/// which a thread of the driver's may make a moment later, when no call is left to reap.
pub(crate) struct AwaitedAtExit(pub(crate) Deletion);

impl Drop for AwaitedAtExit {
    fn drop(&mut self) {
        // Other code may hold any number of buffers, so after one wait has timed out no other begins.
        static GAVE_UP: AtomicBool = AtomicBool::new(false);
        let is_over = || self.0.0.load(Ordering::Acquire) || GAVE_UP.load(Ordering::Relaxed);
        if !pending::wait_at_exit(is_over, || true) {
            GAVE_UP.store(true, Ordering::Relaxed);
        }
    }
}
