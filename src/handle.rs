//! What all public handle types have in common.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use crate::driver::{RawHandle, is_forked, refuse_if_forked};
use crate::error::Result;
use crate::sync::GlobalMutex;

/// Makes a newtype over `Arc<Inner>` a handle. `Inner` has a field `token`, and perhaps a method
/// that counts the owners which hold no `Arc`.
macro_rules! handle {
    ($type:ident) => {
        handle!($type over Inner);
    };
    ($type:ident over $inner:ident $(, and $more_owners:ident)?) => {
        const _: () = {
            const fn is_handle<T: Clone + Send + Sync>() {}
            is_handle::<$type>();
            assert!(size_of::<Option<$type>>() == size_of::<usize>());
        };

        impl $type {
            /// The number under which the audit lists this object. It is never used again.
            pub fn id(&self) -> u64 {
                self.0.token.id()
            }

            /// Gives this object a name in the audit's reports. Empty text takes it away.
            pub fn set_label(&self, label: &str) {
                $crate::census::notes::set_label(self.id(), label);
            }

            /// The text from [`set_label`](Self::set_label).
            pub fn label(&self) -> Option<String> {
                $crate::census::notes::label(self.id())
            }

            /// How many owners this object has: its handles, and the objects that keep it alive.
            pub fn ref_count(&self) -> usize {
                std::sync::Arc::strong_count(&self.0) $(+ self.0.$more_owners())?
            }

            /// Turns this handle into a pointer that still counts as an owner.
            pub fn into_ptr(self) -> *const std::ffi::c_void {
                std::sync::Arc::into_raw(std::sync::Arc::clone(&self.0)).cast()
            }

            /// Turns a pointer from [`into_ptr`](Self::into_ptr) back into its handle.
            ///
            /// # Safety
            /// The pointer came from `into_ptr` of this type, and is turned back only once.
            pub unsafe fn from_ptr(pointer: *const std::ffi::c_void) -> Self {
                // SAFETY: the caller promises that this undoes one `Arc::into_raw` of this type.
                Self(unsafe { std::sync::Arc::from_raw(pointer.cast::<$inner>()) }.into())
            }
        }

        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                std::sync::Arc::ptr_eq(&self.0, &other.0)
            }
        }

        impl Eq for $type {}

        impl std::hash::Hash for $type {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.id().hash(state);
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{} #{}", self.0.token.kind(), self.id())
            }
        }
    };
}

/// Gives a type its two constructors from a driver handle. The type has `import(Owned<_>)`.
macro_rules! importable {
    ($type:ident) => {
        impl $type {
            /// Takes over a driver reference that the caller owns. It is released also if this fails.
            ///
            /// If clkeep already has this object, the result is another handle to it.
            ///
            /// # Safety
            /// `raw` is an OpenCL object of this type, and the caller owns a reference to it.
            /// clkeep cannot see commands that other code enqueues on it.
            #[track_caller]
            pub unsafe fn adopt_raw(raw: $crate::RawHandle) -> $crate::Result<Self> {
                let _caller = $crate::census::PinnedCaller::new();
                // SAFETY: the caller's promise.
                Self::import(unsafe { $crate::driver::Owned::adopt(raw) }?)
            }

            /// Takes a new driver reference to a borrowed object; the caller keeps its own.
            ///
            /// If clkeep already has this object, the result is another handle to it.
            ///
            /// # Safety
            /// `raw` is a live OpenCL object of this type.
            /// clkeep cannot see commands that other code enqueues on it.
            #[track_caller]
            pub unsafe fn retain_raw(raw: $crate::RawHandle) -> $crate::Result<Self> {
                let _caller = $crate::census::PinnedCaller::new();
                // SAFETY: the caller's promise.
                Self::import(unsafe { $crate::driver::Owned::retain(raw) }?)
            }
        }
    };
}

/// Gives a type its `info` method. The type has `raw()`.
macro_rules! queryable {
    ($type:ident, $call:ident) => {
        impl $type {
            #[doc = concat!("Asks `", stringify!($call), "` for a parameter from [`sys`](crate::sys).")]
            pub fn info<T: $crate::Info>(&self, parameter: u32) -> $crate::Result<T> {
                // SAFETY: the object is alive, and the answer goes to a buffer of its own size.
                unsafe { $crate::driver::info!($call(self.raw(), parameter)) }
            }
        }
    };
}

pub(crate) use {handle, importable, queryable};

/// The objects of one type whose driver handle is known outside, so that importing such a handle
/// finds the object, with its locks and its record of use, instead of making a second one.
pub(crate) struct Registry<T>(GlobalMutex<BTreeMap<usize, Weak<T>>>);

impl<T> Registry<T> {
    pub(crate) const fn new() -> Self {
        Self(GlobalMutex::new(BTreeMap::new()))
    }

    /// The object known under `raw`, or else the one that `make` makes, which becomes known.
    pub(crate) fn find_or(
        &self,
        raw: RawHandle,
        make: impl FnOnce() -> Result<Arc<T>>,
    ) -> Result<Arc<T>> {
        refuse_if_forked()?;
        let found = self.0.lock().get(&raw.addr()).and_then(Weak::upgrade);
        found.map_or_else(|| Ok(self.insert(raw, &make()?)), Ok)
    }

    /// Makes `object` known unless another already is, and returns the one that is known.
    pub(crate) fn insert(&self, raw: RawHandle, object: &Arc<T>) -> Arc<T> {
        if is_forked() {
            return object.clone();
        }
        let mut objects = self.0.lock();
        let entry = objects.entry(raw.addr()).or_default();
        entry.upgrade().unwrap_or_else(|| {
            *entry = Arc::downgrade(object);
            object.clone()
        })
    }

    /// Removes the entry of an object that is being dropped.
    pub(crate) fn remove(&self, raw: RawHandle) {
        if is_forked() {
            return;
        }
        let mut objects = self.0.lock();
        if objects.get(&raw.addr()).is_some_and(|object| object.strong_count() == 0) {
            objects.remove(&raw.addr());
        }
    }

    /// The object with the highest address that is not above `raw`.
    pub(crate) fn at_or_below(&self, raw: RawHandle) -> Option<Arc<T>> {
        self.0.lock().range(..=raw.addr()).next_back()?.1.upgrade()
    }

    pub(crate) fn all(&self) -> Vec<Arc<T>> {
        self.0.lock().values().filter_map(Weak::upgrade).collect()
    }
}
