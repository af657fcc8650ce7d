//! Sharing OpenCL objects with `opencl3` and, with the feature of that name, `ocl-core`.
//!
//! [`RetainFrom`] makes a second handle to one driver object, in either direction. Each side owns a
//! reference, so they may be dropped in any order. A buffer from a pool is [lent](Buffer::lend)
//! instead, since a driver reference would not keep its block from the pool's next user.
//!
//! ```
//! use clkeep::interop::RetainFrom;
//! use clkeep::{Context, MemoryPool, Queue};
//! use opencl3::command_queue::CommandQueue;
//!
//! let queue = Queue::new(&Context::preferred()?)?;
//! let buffer = MemoryPool::for_queue(&queue)?.allocate(8)?;
//! // SAFETY: opencl3 uses the buffer only during the loan, and only on its queue.
//! unsafe {
//!     let their_queue = CommandQueue::retain_from(&queue)?;
//!     let mut theirs = buffer.lend::<opencl3::memory::Buffer<u32>>(&queue)?;
//!     their_queue.enqueue_fill_buffer(&mut theirs, &[7], 0, 8, &[])?;
//! }
//! assert_eq!(queue.read_vec::<u32>(&buffer, 0, 2)?, [7, 7]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "ocl-core")]
mod ocl_core;
mod opencl3;

use std::ops::{Deref, DerefMut};

use crate::driver::{Counted, Owned, RawHandle, kind};
use crate::error::{Error, Result};
use crate::{Buffer, Memory, Queue};

/// Makes a handle of one library from a handle of another.
pub trait RetainFrom<T>: Sized {
    /// A handle to the same object as `other`, with a driver reference of its own.
    ///
    /// # Safety
    /// `other` is a live object, of an OpenCL library that both sides have loaded. clkeep cannot
    /// see the other side's commands: the caller keeps them from racing with clkeep's, and from
    /// touching memory that clkeep has mapped.
    unsafe fn retain_from(other: &T) -> Result<Self>;
}

/// Another library's type for a `cl_mem`.
pub trait ForeignBuffer {
    /// Wraps a buffer, and releases it when dropped.
    ///
    /// # Safety
    /// `raw` is a buffer, and the caller gives up a reference to it.
    unsafe fn adopt_raw(raw: RawHandle) -> Self;
}

/// Pooled buffers are refused: [lend](Buffer::lend) those.
impl<T: ForeignBuffer> RetainFrom<Buffer> for T {
    unsafe fn retain_from(buffer: &Buffer) -> Result<Self> {
        // SAFETY: the buffer is alive, and the new reference is ours to give.
        unsafe { unpooled_reference(buffer).map(|raw| Self::adopt_raw(raw)) }
    }
}

impl Buffer {
    /// Lends this buffer, pooled or not, to another library's commands on `queue`.
    ///
    /// The loan counts as one write on that queue. The other library's commands come after every
    /// earlier use of the buffer, and clkeep's commands after the loan wait for them. The host
    /// does not wait at either end.
    ///
    /// # Safety
    /// The other library enqueues commands that use the buffer only on `queue`, and only until the
    /// loan is dropped. Nothing else uses the buffer meanwhile.
    pub unsafe fn lend<T: ForeignBuffer>(&self, queue: &Queue) -> Result<Loan<T>> {
        let ready = queue.command().marker_after_uses_of(self)?;
        if !queue.state().timeline.is_in_order() {
            queue.barrier(&[ready])?;
        }
        // SAFETY: the buffer is alive, and the new reference is ours to give.
        let foreign = unsafe { T::adopt_raw(reference::<kind::Memory>(self.as_raw())?) };
        Ok(Loan { foreign, buffer: self.clone(), queue: queue.clone() })
    }
}

/// A buffer as another library's type, to which it dereferences. See [`Buffer::lend`].
#[derive(Debug)]
pub struct Loan<T> {
    foreign: T,
    buffer: Buffer,
    queue: Queue,
}

impl<T> Deref for Loan<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.foreign
    }
}

impl<T> DerefMut for Loan<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.foreign
    }
}

impl<T> Drop for Loan<T> {
    fn drop(&mut self) {
        if self.queue.marker(&[]).and_then(|end| self.buffer.add_event(&end)).is_err() {
            // Nothing records the borrower's commands, so they must end now.
            self.queue.as_raw();
            let _ = self.queue.finish();
        }
    }
}

/// A new driver reference, for another library to own.
///
/// # Safety
/// `raw` is null, or a live object of this type.
unsafe fn reference<K: Counted>(raw: RawHandle) -> Result<RawHandle> {
    // SAFETY: the caller's promise.
    unsafe { Owned::<K>::retain(raw) }.map(Owned::into_raw)
}

/// A new driver reference to a memory object that no pool will hand out again.
fn unpooled_reference(memory: &Memory) -> Result<RawHandle> {
    if memory.is_pooled() {
        let cause = "its pool would reuse the block under the other handle: use `Buffer::lend`";
        return Err(Error::refused("retain_from", opencl_sys::CL_INVALID_MEM_OBJECT, cause));
    }
    // SAFETY: the memory is alive, and callers pass only buffers and images.
    unsafe { reference::<kind::Memory>(memory.as_raw()) }
}

/// Implements [`RetainFrom`], given for each pair of types how to get from one to the other.
macro_rules! conversions {
    ($($from:ty => $to:ty: |$other:ident| $convert:expr;)*) => {$(
        impl $crate::interop::RetainFrom<$from> for $to {
            unsafe fn retain_from($other: &$from) -> $crate::Result<Self> {
                // SAFETY: the other handle keeps its object alive, and the new one gets a reference
                // of its own if it is of a type that releases one.
                #[allow(unused_unsafe, reason = "opencl3's constructors are not marked unsafe")]
                unsafe { $convert }
            }
        }
    )*};
}
use conversions;
