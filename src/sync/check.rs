//! Checks the rules of locking in debug builds. In release builds nothing of it is left.

use super::rank::Rank;

/// Whether the holder of a lock may call the driver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DriverCalls {
    Allowed,
    Forbidden,
}

#[cfg(all(debug_assertions, not(loom)))]
pub(crate) use checked::{Holding, assert_may_call_driver, assert_no_lock_is_held};
#[cfg(not(all(debug_assertions, not(loom))))]
pub(crate) use unchecked::{Holding, assert_may_call_driver, assert_no_lock_is_held};

#[cfg(all(debug_assertions, not(loom)))]
mod checked {
    use std::cell::RefCell;

    use super::{DriverCalls, Rank};

    #[derive(Clone, Copy)]
    struct Lock {
        rank: &'static str,
        place: u8,
        address: usize,
        driver_calls: DriverCalls,
    }

    thread_local! {
        static HELD: RefCell<Vec<Lock>> = const { RefCell::new(Vec::new()) };
    }

    /// The rank of a lock that this thread holds and that `forbids` what it is about to do.
    ///
    /// A thread that is panicking is not checked, since a second panic would end the process.
    fn offender(forbids: impl Fn(&Lock) -> bool) -> Option<&'static str> {
        let found = HELD.try_with(|held| held.borrow().iter().copied().find(forbids));
        found.ok()?.filter(|_| !std::thread::panicking()).map(|lock| lock.rank)
    }

    /// Lists a lock among those of this thread, until it is dropped.
    pub(crate) struct Holding(usize);

    impl Holding {
        /// For a lock that the thread is about to wait for.
        #[track_caller]
        pub(in crate::sync) fn in_order<R: Rank>(address: usize, calls: DriverCalls) -> Self {
            let comes_first = |held: &Lock| {
                held.place < R::PLACE
                    || (held.place == R::PLACE && R::ALLOWS_SEVERAL && held.address < address)
            };
            if let Some(held) = offender(|held| !comes_first(held)) {
                panic!("a lock of rank {} is taken under one of rank {held}", R::NAME);
            }
            Self::in_any_order::<R>(address, calls)
        }

        /// For a lock that was taken without waiting, which cannot deadlock.
        pub(in crate::sync) fn in_any_order<R: Rank>(address: usize, calls: DriverCalls) -> Self {
            let lock = Lock { rank: R::NAME, place: R::PLACE, address, driver_calls: calls };
            _ = HELD.try_with(|held| held.borrow_mut().push(lock));
            Self(address)
        }
    }

    impl Drop for Holding {
        fn drop(&mut self) {
            _ = HELD.try_with(|held| held.borrow_mut().retain(|lock| lock.address != self.0));
        }
    }

    /// Panics under a spin lock or a process-wide lock.
    pub(crate) fn assert_may_call_driver(call: &str) {
        if let Some(held) = offender(|held| held.driver_calls == DriverCalls::Forbidden) {
            panic!("{call} is called under a spin lock or a process-wide lock, of rank {held}");
        }
    }

    /// Panics under any lock. `action` may run the user's code, or take any time.
    #[track_caller]
    pub(crate) fn assert_no_lock_is_held(action: &str) {
        if let Some(held) = offender(|_| true) {
            panic!("{action} under a lock of rank {held}");
        }
    }
}

#[cfg(not(all(debug_assertions, not(loom))))]
#[allow(clippy::extra_unused_type_parameters, reason = "the signatures are those of `checked`")]
mod unchecked {
    use super::{DriverCalls, Rank};

    pub(crate) struct Holding;

    impl Holding {
        #[inline(always)]
        pub(in crate::sync) fn in_order<R: Rank>(_: usize, _: DriverCalls) -> Self {
            Self
        }

        #[inline(always)]
        pub(in crate::sync) fn in_any_order<R: Rank>(_: usize, _: DriverCalls) -> Self {
            Self
        }
    }

    #[inline(always)]
    pub(crate) fn assert_may_call_driver(_: &str) {}

    #[inline(always)]
    pub(crate) fn assert_no_lock_is_held(_: &str) {}
}
