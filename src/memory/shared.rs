//! The counted pointer behind a [`Memory`](super::Memory).
//!
//! It is an `Arc`, whose heap cell a pooled allocation leaves with its block for the next owner.
//! That saves a `malloc`, a `free` and two atomic operations.

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::sync::atomic::Ordering;

use super::{Body, Inner, Owner};
use crate::sync::modelled::{Arc, Weak, fence};

#[derive(Clone)]
pub(super) struct Shared(ManuallyDrop<Arc<Inner>>);

/// The heap cell of a dropped allocation. Nothing else points to it.
pub(super) struct SpareCell(Arc<MaybeUninit<Inner>>);

impl SpareCell {
    pub(super) fn new() -> Self {
        Self(Arc::new_uninit())
    }

    #[inline]
    pub(super) fn fill(self, inner: Inner) -> Shared {
        let cell = Arc::into_raw(self.0).cast::<Inner>();
        // SAFETY: this was the only pointer to the cell, which has the layout of an `Inner`.
        unsafe {
            cell.cast_mut().write(inner);
            Shared(ManuallyDrop::new(Arc::from_raw(cell)))
        }
    }
}

impl Shared {
    pub(super) fn upgrade(weak: &Weak<Inner>) -> Option<Self> {
        weak.upgrade().map(|inner| Self(ManuallyDrop::new(inner)))
    }

    /// A weak pointer. The only other source of those is the registry of exported memory.
    pub(super) fn downgrade(&self) -> Weak<Inner> {
        self.has_had_weak.store(true, Ordering::Relaxed);
        Arc::downgrade(self)
    }

    /// Whether no other pointer exists, or can come to exist.
    #[inline]
    fn is_only_pointer(&self) -> bool {
        self.is_held_only(1)
    }

    /// Whether there are just `pointers` pointers, and others can only be made from those.
    #[inline]
    pub(super) fn is_held_only(&self, pointers: usize) -> bool {
        Arc::strong_count(self) == pointers && {
            // A thread that made a weak pointer set one of the flags, and then dropped its strong
            // pointer. The fence pairs with that drop, and so makes the flag visible here.
            fence(Ordering::Acquire);
            !self.has_had_weak.load(Ordering::Relaxed) && !self.exported.load(Ordering::Relaxed)
        }
    }
}

impl From<std::sync::Arc<Inner>> for Shared {
    #[inline]
    #[allow(clippy::useless_conversion, reason = "under loom the two types differ")]
    fn from(inner: std::sync::Arc<Inner>) -> Self {
        Self(ManuallyDrop::new(inner.into()))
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
            unsafe { recycle(pointer) }
        }
    }
}

/// # Safety
/// No other pointer to the allocation exists, strong or weak.
unsafe fn recycle(pointer: Arc<Inner>) {
    let cell = Arc::into_raw(pointer);
    // SAFETY: the value is moved out once, and from then on the cell counts as uninitialised.
    let (mut inner, spare_cell) = unsafe { (cell.read(), SpareCell(Arc::from_raw(cell.cast()))) };
    if let Body::Whole { block: Some(block), .. } = &mut inner.body {
        block.spare_cell = Some(spare_cell);
    }
}
