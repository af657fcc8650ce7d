//! Device memory with an element type.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::{Slice, SliceMut};
use crate::error::{Error, Result};
use crate::kernel::NumberType;
use crate::memory::{Allocator, Buffer, BufferAllocator, MemFlags, Memory, WIDEST_LOAD, bytes_of};
use crate::queue::Queue;
use crate::vector::Long16;

/// Elements of type `T` on a device: a buffer or SVM, pooled or not. All its lengths and ranges
/// count elements.
///
/// `T` is a number, a [vector](crate::vector) or any other `bytemuck::Pod`. Like a `Vec`, it is
/// written only through `&mut`. It is one pointer, and has all the guarantees of its [`Memory`].
///
/// ```
/// use clkeep::{Buf, MemoryPool, Queue};
///
/// let queue = Queue::preferred()?;
/// let pool = MemoryPool::for_queue(&queue)?;
/// let mut x = Buf::<f32>::zeros_in(&queue, &pool, 4)?;
/// x.slice_mut(2..)?.fill(&queue, 1.0)?;
/// assert_eq!(x.to_vec(&queue)?, [0.0, 0.0, 1.0, 1.0]);
/// # Ok::<(), clkeep::Error>(())
/// ```
#[repr(transparent)]
pub struct Buf<T> {
    /// A whole number of elements, with byte offsets.
    memory: Memory,
    element: PhantomData<fn() -> T>,
}

const _: () = assert!(size_of::<Option<Buf<u8>>>() == size_of::<usize>());

impl<T: Pod> Buf<T> {
    #[inline]
    fn over(memory: Memory) -> Self {
        const { assert!(size_of::<T>() > 0, "an element cannot have size zero") };
        Self { memory, element: PhantomData }
    }

    /// What a kernel may assume of an element's address. An array or a complex number can stand for
    /// a vector, which is aligned to its size. No driver promises more than for the widest of those.
    #[inline]
    fn alignment() -> usize {
        NumberType::of::<T>().map_or(align_of::<T>(), NumberType::size).min(align_of::<Long16>())
    }

    /// `len` zeros in a new buffer of the queue's context.
    ///
    /// # Errors
    /// [`Error::Refused`] for more than the device's largest allocation, and
    /// [`Error::OutOfMemory`].
    #[track_caller]
    pub fn zeros(queue: &Queue, len: usize) -> Result<Self> {
        let buffer = match bytes_of::<T>("clCreateBuffer", len)? {
            // OpenCL has no empty buffers, but an allocator has a stand-in.
            0 => BufferAllocator::deferred(queue.context(), MemFlags::READ_WRITE)?.allocate(0),
            bytes => Buffer::new(queue.context(), bytes),
        };
        Ok(Self::over(buffer?.into()))
    }

    /// `len` zeros from a pool or an allocator, of buffers or of SVM.
    ///
    /// # Errors
    /// As for [`zeros`](Self::zeros), and [`Error::Refused`] for an allocator of another context.
    #[inline]
    #[track_caller]
    pub fn zeros_in(
        queue: &Queue,
        allocator: &(impl Allocator + ?Sized),
        len: usize,
    ) -> Result<Self> {
        let bytes = bytes_of::<T>("allocate", len)?;
        let memory = allocator.allocate_for(queue, bytes)?;
        let is_aligned = memory.alignment() == WIDEST_LOAD
            && (size_of::<T>() <= WIDEST_LOAD || memory.is_aligned_to(Self::alignment()));
        if memory.size() == bytes && memory.awaits_zeros() && is_aligned {
            return Ok(Self::over(memory));
        }
        Self::cleared(queue, memory, bytes)
    }

    /// Checks and clears memory that is empty, or comes from an allocator of the user's.
    #[cold]
    fn cleared(queue: &Queue, memory: Memory, bytes: usize) -> Result<Self> {
        if memory.size() != bytes {
            let given = memory.size();
            return Err(Error::Shape(format!("the allocator gave {given} bytes, not {bytes}")));
        } else if bytes > 0 {
            queue.fill(&memory, 0, bytes, 0u8)?;
        }
        Self::from_memory(memory)
    }

    /// A new buffer with a copy of `data`. It fails as [`zeros`](Self::zeros) does.
    #[track_caller]
    pub fn from_slice(queue: &Queue, data: &[T]) -> Result<Self> {
        if data.is_empty() {
            return Self::zeros(queue, 0);
        }
        Ok(Self::over(Buffer::from_slice(queue.context(), data)?.into()))
    }

    /// A copy of `data` in memory from `allocator`. It waits for the upload, and fails as
    /// [`zeros_in`](Self::zeros_in) does.
    #[track_caller]
    pub fn from_slice_in(
        queue: &Queue,
        allocator: &(impl Allocator + ?Sized),
        data: &[T],
    ) -> Result<Self> {
        let mut made = Self::zeros_in(queue, allocator, data.len())?;
        made.write(queue, data)?;
        Ok(made)
    }

    /// Sees all of a buffer or an SVM allocation as elements.
    ///
    /// # Errors
    /// [`Error::Type`] for an image or a pipe, or if its size or its address does not suit `T`.
    pub fn from_memory(memory: impl Into<Memory>) -> Result<Self> {
        let made = Self::over(memory.into());
        let (memory, size) = (&made.memory, size_of::<T>());
        let alignment = Self::alignment();
        let cause = if !memory.is_linear() {
            "it is neither a buffer nor SVM".into()
        } else if !memory.size().is_multiple_of(size) {
            format!("its {} bytes are no multiple of {size}", memory.size())
        } else if !memory.is_aligned_to(alignment) {
            format!("its address is no multiple of {alignment}")
        } else {
            return Ok(made);
        };
        Err(Error::Type(format!("{memory:?} cannot hold {}: {cause}", type_name::<T>())))
    }

    /// The same bytes as elements of another type. It fails as [`from_memory`](Self::from_memory)
    /// does.
    pub fn reinterpret<U: Pod>(self) -> Result<Buf<U>> {
        Buf::from_memory(self.memory)
    }

    /// Its bytes, for the untyped calls, for other libraries, and to give it a label in the audit.
    #[inline]
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.memory.size() / size_of::<T>()
    }

    /// All its elements, to read.
    #[inline]
    pub fn as_slice(&self) -> Slice<'_, T> {
        Slice::whole(self)
    }

    /// All its elements, to write.
    #[inline]
    pub fn as_mut_slice(&mut self) -> SliceMut<'_, T> {
        SliceMut(self.as_slice())
    }
}

impl<T> From<Buf<T>> for Memory {
    fn from(buf: Buf<T>) -> Self {
        buf.memory
    }
}

impl<T: Pod> fmt::Debug for Buf<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} in {:?}", self.len(), type_name::<T>(), self.memory)
    }
}
