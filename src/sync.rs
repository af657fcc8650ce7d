//! The primitives under the pool's and the timeline's shared state, which `loom` can replace.

#[cfg(not(loom))]
pub(crate) use {parking_lot::Mutex, std::sync::atomic::AtomicU64};

#[cfg(loom)]
pub use Mutex as SpinMutex;
#[cfg(loom)]
pub(crate) use loom::sync::atomic::AtomicU64;

/// A mutex for sections of a few nanoseconds that many threads enter all the time.
///
/// Nobody is ever woken, so unlocking is a plain store. A thread that finds it taken stays away for
/// a while, which leaves the data in the holder's cache: a parking mutex is ten times slower there.
#[cfg(not(loom))]
pub type SpinMutex<T> = parking_lot::lock_api::Mutex<backoff::Lock, T>;

#[cfg(not(loom))]
mod backoff {
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::time::Duration;

    use parking_lot::lock_api::{GuardSend, RawMutex};

    pub struct Lock(AtomicBool);

    impl Lock {
        #[cold]
        fn wait(&self) {
            const SPINNING_ROUNDS: u32 = 4;
            let mut round = 0;
            loop {
                if round < SPINNING_ROUNDS {
                    (0..256 << round).for_each(|_| std::hint::spin_loop());
                    round += 1;
                } else {
                    // The holder has lost its processor, or is inside the driver.
                    std::thread::sleep(Duration::from_micros(20));
                }
                if !self.0.load(Ordering::Relaxed) && self.try_lock() {
                    return;
                }
            }
        }
    }

    // SAFETY: only the thread that turns the flag from false to true holds the lock, and acquiring
    // the flag pairs with the last holder's release of it.
    unsafe impl RawMutex for Lock {
        const INIT: Self = Self(AtomicBool::new(false));
        type GuardMarker = GuardSend;

        #[inline]
        fn lock(&self) {
            if !self.try_lock() {
                self.wait();
            }
        }

        #[inline]
        fn try_lock(&self) -> bool {
            !self.0.swap(true, Ordering::Acquire)
        }

        #[inline]
        unsafe fn unlock(&self) {
            self.0.store(false, Ordering::Release);
        }
    }
}

#[cfg(loom)]
#[derive(Default)]
pub struct Mutex<T>(loom::sync::Mutex<T>);

#[cfg(loom)]
impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> loom::sync::MutexGuard<'_, T> {
        self.0.lock().expect("a model thread panicked")
    }
}
