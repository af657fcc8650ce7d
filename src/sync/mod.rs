//! The crate's locks. Debug builds check three rules:
//!
//! - Locks are taken in the order of their [ranks](rank).
//! - The driver is never called under a [`SpinMutex`] or a [`GlobalMutex`].
//! - No lock is held in a wait that goes through the [hook](crate::WaitHook), or while the pending
//!   list drops a payload. Both may run the user's code.

mod check;
mod locks;
#[cfg(loom)]
mod model;
pub mod rank;
#[cfg(not(loom))]
mod spin;
#[cfg(all(test, debug_assertions, not(loom)))]
mod tests;

pub(crate) use check::{assert_may_call_driver, assert_no_lock_is_held};
pub use locks::{GlobalMutex, Guard, Mutex, MutexGuard, SpinMutex};
pub(crate) use locks::{RwLock, StartUpMutex};

/// The atomics and the `Arc` of the code that `make loom` explores.
pub(crate) mod modelled {
    #[cfg(not(loom))]
    pub(crate) use std::sync::atomic::{AtomicBool, AtomicU64, fence};
    #[cfg(not(loom))]
    pub(crate) use std::sync::{Arc, Weak};

    #[cfg(loom)]
    pub(crate) use loom::sync::atomic::{AtomicBool, AtomicU64, fence};

    #[cfg(loom)]
    pub(crate) use super::model::{Arc, Weak};
}
