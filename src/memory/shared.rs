//! The counted pointer behind a [`Memory`](super::Memory).
//!
//! It is an `Arc`, whose heap cell a pooled allocation leaves with its block for the next owner. That
//! saves a `malloc`, a `free` and two atomic operations.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::sync::atomic::{Ordering, fence};
use std::sync::{Arc, Weak};

use super::{Body, Inner, Owner};

#[derive(Clone)]
pub(super) struct Shared(ManuallyDrop<Arc<Inner>>);

/// The heap cell of a dropped allocation. Nothing else points to it.
pub(super) struct Vacancy(Arc<MaybeUninit<Inner>>);

impl Vacancy {
    pub(super) fn new() -> Self {
        Self(Arc::new_uninit())
    }

    #[inline]
    pub(super) fn fill(self, inner: Inner) -> Shared {
        let cell = Arc::into_raw(self.0).cast::<Inner>();
        // SAFETY: this was the only pointer to the cell, which has the layout of an `Inner`.
        unsafe {
            cell.cast_mut().write(inner);
            Arc::from_raw(cell).into()
        }
    }
}

impl Shared {
    /// A weak pointer. The only others are those to exported memory.
    pub(super) fn downgrade(&self) -> Weak<Inner> {
        self.is_watched.store(true, Ordering::Relaxed);
        Arc::downgrade(self)
    }

    /// Whether no other pointer exists, or can come to exist.
    #[inline]
    fn is_only_pointer(&self) -> bool {
        Arc::strong_count(self) == 1 && {
            // Whoever made a weak pointer set a flag first, and has since dropped a strong one.
            fence(Ordering::Acquire);
            !self.is_watched.load(Ordering::Relaxed) && !self.exported.load(Ordering::Relaxed)
        }
    }
}

impl From<Arc<Inner>> for Shared {
    #[inline]
    fn from(inner: Arc<Inner>) -> Self {
        Self(ManuallyDrop::new(inner))
    }
}

impl Deref for Shared {
    type Target = Arc<Inner>;

    #[inline]
    fn deref(&self) -> &Arc<Inner> {
        &self.0
    }
}

impl Drop for Shared {
    #[inline]
    fn drop(&mut self) {
        let is_reusable = matches!(self.body, Body::Whole { owner: Owner::Pool(_), .. })
            && self.is_only_pointer();
        // SAFETY: the field is not used again.
        let pointer = unsafe { ManuallyDrop::take(&mut self.0) };
        if is_reusable {
            // SAFETY: no other pointer exists.
            unsafe { vacate(pointer) }
        }
    }
}

/// # Safety
/// No other pointer to the allocation exists, strong or weak.
unsafe fn vacate(pointer: Arc<Inner>) {
    let cell = Arc::into_raw(pointer);
    // SAFETY: the value is moved out once, and from then on the cell counts as uninitialised.
    let (mut inner, vacancy) = unsafe { (cell.read(), Vacancy(Arc::from_raw(cell.cast()))) };
    if let Body::Whole { block: Some(block), .. } = &mut inner.body {
        block.vacancy = Some(vacancy);
    }
}
