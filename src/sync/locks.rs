//! Locks whose types carry their rank, and so are no larger than the plain ones.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::time::Instant;

use parking_lot::Condvar;

use super::check::{DriverCalls, Holding};
#[cfg(loom)]
use super::model as plain;
use super::rank::{DriverStart, Leaf, Rank};

#[cfg(not(loom))]
mod plain {
    use parking_lot::lock_api;
    pub use parking_lot::{Mutex, MutexGuard, RwLock};

    use crate::sync::spin::RawSpinMutex;

    pub type SpinMutex<T> = lock_api::Mutex<RawSpinMutex, T>;
    pub type SpinMutexGuard<'a, T> = lock_api::MutexGuard<'a, RawSpinMutex, T>;
}

/// Access to what a lock protects. Dropping it unlocks.
pub struct Guard<G> {
    _holding: Holding,
    plain: G,
}

/// The guard of a [`Mutex`].
pub type MutexGuard<'a, T> = Guard<plain::MutexGuard<'a, T>>;

impl<G: Deref> Deref for Guard<G> {
    type Target = G::Target;

    #[inline(always)]
    fn deref(&self) -> &G::Target {
        &self.plain
    }
}

impl<G: DerefMut> DerefMut for Guard<G> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut G::Target {
        &mut self.plain
    }
}

impl<T> Guard<parking_lot::MutexGuard<'_, T>> {
    /// Unlocks and sleeps on `woken` for as long as `condition` holds, but not beyond `deadline`.
    pub(crate) fn wait_while(
        &mut self,
        woken: &Condvar,
        deadline: Instant,
        condition: impl FnMut(&mut T) -> bool,
    ) {
        woken.wait_while_until(&mut self.plain, condition, deadline);
    }
}

macro_rules! mutex {
    ($(#[$doc:meta])* $name:ident: $plain:ty, $guard:ty, $calls:ident) => {
        $(#[$doc])*
        pub struct $name<T, R = Leaf>($plain, PhantomData<R>);

        #[allow(dead_code, reason = "no kind of lock needs every method")]
        impl<T, R: Rank> $name<T, R> {
            /// An open lock.
            #[inline]
            pub const fn new(value: T) -> Self {
                Self(<$plain>::new(value), PhantomData)
            }

            /// Waits for the lock.
            #[inline(always)]
            #[cfg_attr(debug_assertions, track_caller)]
            pub fn lock(&self) -> Guard<$guard> {
                let _holding = Holding::in_order::<R>(self.address(), DriverCalls::$calls);
                Guard { _holding, plain: self.0.lock() }
            }

            /// Takes the lock if it is free, whatever locks the thread holds.
            #[inline]
            pub fn try_lock(&self) -> Option<Guard<$guard>> {
                let plain = self.0.try_lock()?;
                let _holding = Holding::in_any_order::<R>(self.address(), DriverCalls::$calls);
                Some(Guard { _holding, plain })
            }

            /// The value, for a caller who has the only reference.
            #[inline(always)]
            pub fn get_mut(&mut self) -> &mut T {
                self.0.get_mut()
            }

            /// Locks of one rank are taken in the order of this.
            #[inline(always)]
            pub(crate) fn address(&self) -> usize {
                std::ptr::from_ref(self).addr()
            }
        }

        impl<T: Default, R: Rank> Default for $name<T, R> {
            #[inline]
            fn default() -> Self {
                Self::new(T::default())
            }
        }

        impl<T, R> std::fmt::Debug for $name<T, R> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(stringify!($name))
            }
        }
    };
}

mutex! {
    /// The lock of one object. The driver may be called under it.
    Mutex: plain::Mutex<T>, plain::MutexGuard<'_, T>, Allowed
}

mutex! {
    /// A lock that all contexts share. A driver call under it could stall them all, so there is none.
    GlobalMutex: parking_lot::Mutex<T>, parking_lot::MutexGuard<'_, T>, Forbidden
}

mutex! {
    /// A lock for sections of a few nanoseconds that many threads enter all the time. They call no
    /// driver. Zero bytes are an open lock.
    SpinMutex: plain::SpinMutex<T>, plain::SpinMutexGuard<'_, T>, Forbidden
}

#[cfg(not(loom))]
impl<T, R> SpinMutex<T, R> {
    /// Where the value lies, for writing it without reading the old one.
    #[inline]
    pub fn data_ptr(&self) -> *mut T {
        self.0.data_ptr()
    }

    /// The value.
    #[inline]
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

/// The one process-wide lock under which the driver is called. Only listing platforms and devices
/// takes it, so it holds up no context.
pub(crate) struct StartUpMutex(parking_lot::Mutex<()>);

impl StartUpMutex {
    pub(crate) const fn new() -> Self {
        Self(parking_lot::Mutex::new(()))
    }

    pub(crate) fn lock(&self) -> impl Sized {
        let address = std::ptr::from_ref(self).addr();
        (Holding::in_order::<DriverStart>(address, DriverCalls::Allowed), self.0.lock())
    }
}

/// A lock of one object that keeps two kinds of action apart, and holds no data.
pub(crate) struct RwLock<R>(plain::RwLock<()>, PhantomData<R>);

impl<R> Default for RwLock<R> {
    fn default() -> Self {
        Self(Default::default(), PhantomData)
    }
}

impl<R: Rank> RwLock<R> {
    pub(crate) fn read(&self) -> impl Sized {
        (self.hold(), self.0.read())
    }

    pub(crate) fn write(&self) -> impl Sized {
        (self.hold(), self.0.write())
    }

    pub(crate) fn has_writer(&self) -> bool {
        self.0.is_locked_exclusive()
    }

    fn hold(&self) -> Holding {
        Holding::in_order::<R>(std::ptr::from_ref(self).addr(), DriverCalls::Allowed)
    }
}
