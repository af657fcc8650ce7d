//! The locks and the `Arc` that `loom` can see, for `make loom`.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use loom::sync::atomic::{AtomicUsize, fence};

pub use {Mutex as SpinMutex, MutexGuard as SpinMutexGuard};

/// The value has a lock of its own, which is never contended: loom's cannot be made in a `const fn`.
pub struct Mutex<T>(OnceLock<loom::sync::Mutex<()>>, parking_lot::Mutex<T>);

pub struct MutexGuard<'a, T> {
    value: parking_lot::MutexGuard<'a, T>,
    _model: loom::sync::MutexGuard<'a, ()>,
}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(OnceLock::new(), parking_lot::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        let _model = self.0.get_or_init(Default::default).lock().expect("a model thread panicked");
        MutexGuard { value: self.1.lock(), _model }
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        let _model = self.0.get_or_init(Default::default).try_lock().ok()?;
        Some(MutexGuard { value: self.1.lock(), _model })
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.1.get_mut()
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

#[derive(Default)]
pub struct RwLock<T> {
    lock: loom::sync::RwLock<T>,
    writers: std::sync::Arc<()>,
}

impl<T> RwLock<T> {
    pub fn read(&self) -> impl Sized {
        self.lock.read().expect("a model thread panicked")
    }

    pub fn write(&self) -> impl Sized {
        (self.lock.write().expect("a model thread panicked"), self.writers.clone())
    }

    pub fn is_locked_exclusive(&self) -> bool {
        std::sync::Arc::strong_count(&self.writers) > 1
    }
}

/// The standard `Arc`, since loom's has no weak pointers. Loom is shown each access to the count,
/// with the ordering that the standard library gives it.
pub struct Arc<T>(ManuallyDrop<std::sync::Arc<T>>);

pub struct Weak<T>(std::sync::Weak<T>);

/// Threads switch only just before this, so it is one step with the real access that follows.
fn access_count(ordering: Ordering) {
    loom::lazy_static! {
        static ref COUNTS: AtomicUsize = AtomicUsize::new(0);
    }
    COUNTS.fetch_add(1, ordering);
}

impl<T> Arc<T> {
    pub fn new_uninit() -> Arc<MaybeUninit<T>> {
        std::sync::Arc::new_uninit().into()
    }

    pub fn into_raw(this: Self) -> *const T {
        std::sync::Arc::as_ptr(&ManuallyDrop::new(this).0)
    }

    /// # Safety
    /// As for the standard `Arc`.
    pub unsafe fn from_raw(pointer: *const T) -> Self {
        // SAFETY: the caller's promise.
        unsafe { std::sync::Arc::from_raw(pointer) }.into()
    }

    pub fn strong_count(this: &Self) -> usize {
        access_count(Relaxed);
        std::sync::Arc::strong_count(this)
    }

    pub fn downgrade(this: &Self) -> Weak<T> {
        access_count(Relaxed);
        Weak(std::sync::Arc::downgrade(this))
    }
}

impl<T> From<std::sync::Arc<T>> for Arc<T> {
    fn from(real: std::sync::Arc<T>) -> Self {
        Self(ManuallyDrop::new(real))
    }
}

impl<T> Deref for Arc<T> {
    type Target = std::sync::Arc<T>;

    fn deref(&self) -> &std::sync::Arc<T> {
        &self.0
    }
}

impl<T> Clone for Arc<T> {
    fn clone(&self) -> Self {
        access_count(Relaxed);
        Self(self.0.clone())
    }
}

impl<T> Drop for Arc<T> {
    fn drop(&mut self) {
        access_count(Release);
        if std::sync::Arc::strong_count(self) == 1 {
            fence(Acquire);
        }
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::drop(&mut self.0) }
    }
}

impl<T> Weak<T> {
    pub fn upgrade(&self) -> Option<Arc<T>> {
        access_count(Acquire);
        self.0.upgrade().map(Arc::from)
    }

    pub fn as_ptr(&self) -> *const T {
        self.0.as_ptr()
    }
}

impl<T> Clone for Weak<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
