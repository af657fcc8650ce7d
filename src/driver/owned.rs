//! Bare driver handles. This file alone decides when one is retained and when it is released.

use std::marker::PhantomData;

use super::RawHandle;
use crate::error::{Error, Result};

/// A type of driver object that has a reference count.
pub(crate) trait Counted {
    /// # Safety
    /// `raw` is a live object of this type.
    unsafe fn retain(raw: RawHandle) -> Result<()>;

    /// # Safety
    /// The caller owns a reference to `raw`, and gives it up.
    unsafe fn release(raw: RawHandle) -> Result<()>;
}

/// The types of driver object.
pub(crate) mod kind {
    use super::{Counted, RawHandle, Result};
    use crate::driver::checked;

    macro_rules! counted {
        ($($kind:ident: $retain:ident, $release:ident;)*) => {$(
            pub(crate) enum $kind {}

            impl Counted for $kind {
                unsafe fn retain(raw: RawHandle) -> Result<()> {
                    // SAFETY: the caller promises a live object.
                    unsafe { checked!($retain(raw)) }
                }

                unsafe fn release(raw: RawHandle) -> Result<()> {
                    // SAFETY: the caller promises a reference of its own.
                    unsafe { checked!($release(raw)) }
                }
            }
        )*};
    }

    counted! {
        Device: clRetainDevice, clReleaseDevice;
        Context: clRetainContext, clReleaseContext;
        Queue: clRetainCommandQueue, clReleaseCommandQueue;
        Memory: clRetainMemObject, clReleaseMemObject;
        Sampler: clRetainSampler, clReleaseSampler;
        Program: clRetainProgram, clReleaseProgram;
        Kernel: clRetainKernel, clReleaseKernel;
        Event: clRetainEvent, clReleaseEvent;
    }
}

/// A handle or device address that something else keeps valid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Borrowed(pub(crate) RawHandle);

// SAFETY: OpenCL objects may be used from any thread. The exception, setting a kernel's arguments,
// happens under that kernel's lock.
unsafe impl Send for Borrowed {}
// SAFETY: as for `Send`.
unsafe impl Sync for Borrowed {}

/// One reference to a driver object, released when dropped.
pub(crate) struct Owned<K: Counted>(Borrowed, PhantomData<K>);

impl<K: Counted> Owned<K> {
    /// Takes over a reference, such as the one that a create call returns.
    ///
    /// # Safety
    /// `raw` is null, or the caller owns a reference to it and it is of this type.
    pub(crate) unsafe fn adopt(raw: RawHandle) -> Result<Self> {
        non_null(raw).map(|raw| Self(Borrowed(raw), PhantomData))
    }

    /// Takes a new reference to a borrowed handle, such as one that an info query returns.
    ///
    /// # Safety
    /// `raw` is null, or a live object of this type.
    pub(crate) unsafe fn retain(raw: RawHandle) -> Result<Self> {
        // SAFETY: the object is live, and after the retain one reference to it is ours.
        unsafe {
            K::retain(non_null(raw)?)?;
            Self::adopt(raw)
        }
    }

    /// Gives the reference away.
    pub(crate) fn into_raw(self) -> RawHandle {
        std::mem::ManuallyDrop::new(self).raw()
    }

    #[inline]
    pub(crate) fn raw(&self) -> RawHandle {
        self.0.0
    }
}

impl<K: Counted> Drop for Owned<K> {
    fn drop(&mut self) {
        // SAFETY: this is the reference taken at construction, and nothing else releases it.
        // A failure is not retried: whether the count fell is unknown, and a leak is the safe side.
        let _ = unsafe { K::release(self.raw()) };
    }
}

fn non_null(raw: RawHandle) -> Result<RawHandle> {
    if raw.is_null() {
        return Err(Error::refused("import", opencl_sys::CL_INVALID_VALUE, "the handle is null"));
    }
    Ok(raw)
}
