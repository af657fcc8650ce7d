//! The lock under [`SpinMutex`](super::SpinMutex).
//!
//! Nobody is ever woken, so unlocking is a plain store. A thread that finds it taken stays away for
//! a while, which leaves the data in the holder's cache: a parking mutex is ten times slower there.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::lock_api::{GuardNoSend, RawMutex};

pub struct RawSpinMutex(AtomicBool);

impl RawSpinMutex {
    #[cold]
    fn wait(&self) {
        const SPINNING_ROUNDS: u32 = 4;
        let mut round = 0;
        loop {
            if round < SPINNING_ROUNDS {
                (0..256 << round).for_each(|_| std::hint::spin_loop());
                round += 1;
            } else {
                // The holder has lost its processor.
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
unsafe impl RawMutex for RawSpinMutex {
    const INIT: Self = Self(AtomicBool::new(false));
    type GuardMarker = GuardNoSend;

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
