//! Mapped memory as slices, which safe code can use.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use bytemuck::Pod;
use opencl_sys as cl;

use super::{Command, MapFlags, Mapping};
use crate::error::{Error, Result};
use crate::event::Pending;
use crate::memory::{Memory, bytes_of};
use crate::queue::Queue;

/// Mapped memory as a slice. While it exists, commands that would write the allocation are refused.
///
/// ```
/// let queue = clkeep::Queue::preferred()?;
/// let x = clkeep::Buf::from_slice(&queue, &[1, 2, 3])?;
/// assert_eq!(x.map(&queue)?.iter().sum::<i32>(), 6);
/// # Ok::<(), clkeep::Error>(())
/// ```
pub struct Mapped<T> {
    mapping: Mapping,
    len: usize,
    element: PhantomData<T>,
}

/// Mapped memory as a mutable slice. While it exists, commands that use the allocation are refused,
/// other than mappings of other elements. The writes reach the device when it is dropped.
pub struct MappedMut<T>(Mapped<T>);

impl Queue {
    /// Waits for the commands that write the memory, and maps `len` elements at a byte offset.
    ///
    /// # Errors
    /// [`Error::Refused`] if they are out of bounds, misaligned or mapped for writing.
    #[track_caller]
    pub fn map<T: Pod>(&self, memory: &Memory, offset: usize, len: usize) -> Result<Mapped<T>> {
        Mapped::start(self.command(), memory, MapFlags::READ, offset, len)?.wait()
    }

    /// Waits for the commands that use the memory, and maps `len` elements at a byte offset.
    ///
    /// # Errors
    /// [`Error::Refused`] if they are out of bounds, misaligned, read-only or mapped.
    #[track_caller]
    pub fn map_mut<T: Pod>(
        &self,
        memory: &Memory,
        offset: usize,
        len: usize,
    ) -> Result<MappedMut<T>> {
        MappedMut::start(self.command(), memory, offset, len)?.wait()
    }
}

impl<T: Pod> Mapped<T> {
    /// Enqueues the mapping. Its guard counts from now on, and only the end of the command gives
    /// the slice.
    #[track_caller]
    pub(crate) fn start(
        command: Command<'_>,
        memory: &Memory,
        flags: MapFlags,
        offset: usize,
        len: usize,
    ) -> Result<Pending<Self>> {
        let bytes = bytes_of::<T>("map", len)?;
        memory.check_range("map", offset, bytes)?;
        let start = memory.offset_in_block() + offset;
        // OpenCL does not say what becomes of a buffer and a sub-buffer that are mapped at once.
        let is_sub_buffer = !memory.is_svm() && memory.root() != memory;
        let guarded = if is_sub_buffer { 0..usize::MAX } else { start..start + bytes };
        let command = Command { guards: Some(&guarded), ordered: true, ..command };
        let mapping = command.map(memory, flags, offset, bytes)?;
        if !mapping.as_ptr().cast::<T>().is_aligned() {
            let cause = format!(
                "the mapping at offset {offset} is not aligned for {}",
                std::any::type_name::<T>()
            );
            return Err(Error::refused("map", cl::CL_INVALID_VALUE, cause));
        }
        let event = mapping.event().clone();
        Ok(Pending::new(event, move || Ok(Self { mapping, len, element: PhantomData })))
    }

    fn first(&self) -> *mut T {
        NonNull::new(self.mapping.as_ptr().cast()).unwrap_or(NonNull::dangling()).as_ptr()
    }

    /// Unmaps as dropping does, but reports a failure.
    #[track_caller]
    pub fn unmap(mut self) -> Result<()> {
        self.mapping.unmap_here()
    }
}

impl<T: Pod> MappedMut<T> {
    /// As [`Mapped::start`].
    #[track_caller]
    pub(crate) fn start(
        command: Command<'_>,
        memory: &Memory,
        offset: usize,
        len: usize,
    ) -> Result<Pending<Self>> {
        let flags = MapFlags::READ | MapFlags::WRITE;
        Ok(Mapped::start(command, memory, flags, offset, len)?.then(Self))
    }

    /// Unmaps as dropping does, but reports a failure, after which the writes may be lost.
    #[track_caller]
    pub fn unmap(self) -> Result<()> {
        self.0.unmap()
    }
}

impl<T: Pod> Deref for Mapped<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the map command has ended, the bytes are aligned and initialised, any bytes are a
        // `T`, and the block's guard keeps writers away for as long as `self` lives.
        unsafe { std::slice::from_raw_parts(self.first(), self.len) }
    }
}

impl<T: Pod> Deref for MappedMut<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Pod> DerefMut for MappedMut<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `Mapped`, and no other guard has any of these bytes.
        unsafe { std::slice::from_raw_parts_mut(self.0.first(), self.0.len) }
    }
}

impl<T: Pod + std::fmt::Debug> std::fmt::Debug for Mapped<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: Pod + std::fmt::Debug> std::fmt::Debug for MappedMut<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
