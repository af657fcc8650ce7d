//! Reads, writes and copies, for buffers and SVM alike. Offsets are in bytes.

use std::ffi::c_void;

use bytemuck::Pod;
use opencl_sys as cl;

use super::inbox::Slot;
use super::{Access, Command, EnqueueArgs, Flow, enqueue, enqueue_marker};
use crate::driver::is_forked;
use crate::error::{Error, Result};
use crate::event::{Event, Pending};
use crate::lifetime::pending;
use crate::memory::{Memory, bytes_of, zeroed_on_host};
use crate::queue::Queue;

impl Queue {
    /// Writes `data` at a byte offset, and waits until it is there. [`Buf`](crate::Buf) counts
    /// elements, and knows their type.
    ///
    /// # Errors
    /// [`Error::Refused`] if the bytes are out of bounds, read-only or mapped.
    #[track_caller]
    pub fn write<T: Pod>(&self, memory: &Memory, offset: usize, data: &[T]) -> Result<()> {
        let data = &*self.device().driver().uploadable(data);
        let (source, bytes) = (data.as_ptr().cast(), size_of_val(data));
        // SAFETY: the slice stays borrowed until the command has ended.
        unsafe { self.command().write_from(memory, offset, source, bytes) }?.wait_to_the_end()
    }

    /// Fills `data` from a byte offset, and waits until that is done.
    ///
    /// # Errors
    /// [`Error::Refused`] if the bytes are out of bounds or mapped for writing, and
    /// [`Error::CommandFailed`] if a command that should have written them failed.
    #[track_caller]
    pub fn read<T: Pod>(&self, memory: &Memory, offset: usize, data: &mut [T]) -> Result<()> {
        let (target, bytes) = (data.as_mut_ptr().cast(), size_of_val(data));
        // SAFETY: the slice stays borrowed until the command has ended, and takes any bytes.
        unsafe { self.command().read_into(memory, offset, target, bytes) }?.wait_to_the_end()
    }

    /// Reads `len` elements from a byte offset. It fails as [`read`](Self::read) does.
    #[track_caller]
    pub fn read_vec<T: Pod + Send>(
        &self,
        memory: &Memory,
        offset: usize,
        len: usize,
    ) -> Result<Vec<T>> {
        self.command().read(memory, offset, len)?.wait()
    }

    /// Enqueues a copy between two buffers, or between two SVM allocations.
    #[track_caller]
    pub fn copy(
        &self,
        source: &Memory,
        source_offset: usize,
        target: &Memory,
        target_offset: usize,
        bytes: usize,
    ) -> Result<()> {
        self.command().copy(source, source_offset, target, target_offset, bytes)
    }
}

impl Command<'_> {
    /// Enqueues a write without waiting for it. The transfer gives `data` back when it is done.
    #[track_caller]
    pub fn write<T: Pod + Send>(
        self,
        memory: &Memory,
        offset: usize,
        data: Vec<T>,
    ) -> Result<Transfer<T>> {
        let (source, bytes) = (data.as_ptr().cast(), size_of_val(data.as_slice()));
        // SAFETY: the transfer keeps the vector, untouched, until the command has ended.
        let event = unsafe { self.write_from(memory, offset, source, bytes) }?;
        Ok(Transfer { event, data, slot: None })
    }

    /// Enqueues a read of `len` elements without waiting for it.
    #[track_caller]
    pub fn read<T: Pod + Send>(
        self,
        memory: &Memory,
        offset: usize,
        len: usize,
    ) -> Result<Transfer<T>> {
        let bytes = bytes_of::<T>("clEnqueueReadBuffer", len)?;
        memory.check_range("clEnqueueReadBuffer", offset, bytes)?;
        let mut data: Vec<T> = zeroed_on_host("clEnqueueReadBuffer", len)?;
        let slot = if memory.is_svm() { None } else { Slot::for_read(self.queue, bytes) };
        let target = slot.as_ref().map_or(data.as_mut_ptr().cast(), Slot::as_ptr);
        // SAFETY: the transfer keeps the slot and the vector, untouched, until the command has ended.
        let event = unsafe { self.read_into(memory, offset, target, bytes) }?;
        Ok(Transfer { event, data, slot })
    }

    /// Enqueues a write from host memory.
    ///
    /// # Safety
    /// `source` stays readable, and unchanged, for `bytes` bytes until the command has ended.
    /// [`keeping`](Self::keeping) can see to the first.
    #[track_caller]
    pub unsafe fn write_from(
        self,
        memory: &Memory,
        offset: usize,
        source: *const c_void,
        bytes: usize,
    ) -> Result<Event> {
        let call = if memory.is_svm() { "clEnqueueSVMMemcpy" } else { "clEnqueueWriteBuffer" };
        memory.check_range(call, offset, bytes)?;
        let spans = || vec![memory.span(offset, bytes, Flow::Overwrite)];
        // SAFETY: the range is inside the memory, and the caller vouches for `source`.
        self.over(&spans).transfer(call, bytes, &[written(memory, bytes)], |args| unsafe {
            match (bytes, memory.is_svm()) {
                (0, _) => enqueue_marker(args),
                (_, true) => {
                    enqueue!(args, clEnqueueSVMMemcpy(0, address(memory, offset), source, bytes))
                }
                (_, false) => {
                    enqueue!(args, clEnqueueWriteBuffer(memory.raw(), 0, offset, bytes, source))
                }
            }
        })
    }

    /// Enqueues a read into host memory.
    ///
    /// # Safety
    /// `target` stays writable, and untouched, for `bytes` bytes until the command has ended.
    /// [`keeping`](Self::keeping) can see to the first.
    #[track_caller]
    pub unsafe fn read_into(
        self,
        memory: &Memory,
        offset: usize,
        target: *mut c_void,
        bytes: usize,
    ) -> Result<Event> {
        let call = if memory.is_svm() { "clEnqueueSVMMemcpy" } else { "clEnqueueReadBuffer" };
        memory.check_range(call, offset, bytes)?;
        let spans = || vec![memory.span(offset, bytes, Flow::Read)];
        // SAFETY: the range is inside the memory, and the caller vouches for `target`.
        self.over(&spans).transfer(call, bytes, &[(memory, Access::Read)], |args| unsafe {
            match (bytes, memory.is_svm()) {
                (0, _) => enqueue_marker(args),
                (_, true) => {
                    enqueue!(args, clEnqueueSVMMemcpy(0, target, address(memory, offset), bytes))
                }
                (_, false) => {
                    enqueue!(args, clEnqueueReadBuffer(memory.raw(), 0, offset, bytes, target))
                }
            }
        })
    }

    /// [`copy`](Self::copy), with an event if the command wants one.
    #[track_caller]
    pub(crate) fn submit_copy(
        self,
        source: &Memory,
        source_offset: usize,
        target: &Memory,
        target_offset: usize,
        bytes: usize,
    ) -> Result<Option<Event>> {
        let call = if source.is_svm() { "clEnqueueSVMMemcpy" } else { "clEnqueueCopyBuffer" };
        source.check_range(call, source_offset, bytes)?;
        target.check_range(call, target_offset, bytes)?;
        if source.is_svm() != target.is_svm() {
            let cause = "OpenCL cannot copy between a buffer and SVM: use a kernel, or the host";
            return Err(Error::refused(call, cl::CL_INVALID_MEM_OBJECT, cause));
        }
        let from = source.offset_in_block() + source_offset;
        let to = target.offset_in_block() + target_offset;
        if source.shares_block_with(target) && from.abs_diff(to) < bytes {
            let cause = format!("{bytes} bytes at offset {from} overlap those at offset {to}");
            return Err(Error::refused(call, cl::CL_MEM_COPY_OVERLAP, cause));
        }
        let spans = || {
            let read = source.span(source_offset, bytes, Flow::Read);
            vec![read, target.span(target_offset, bytes, Flow::Overwrite)]
        };
        // SAFETY: both ranges are inside their memory, and apart.
        self.over(&spans).submit(
            call,
            &[(source, Access::Read), written(target, bytes)],
            |args| unsafe {
                enqueue_copy(args, source, source_offset, target, target_offset, bytes)
            },
        )
    }

    /// Enqueues a command that uses `bytes` bytes of host memory, which may be dropped under it.
    #[track_caller]
    pub(super) fn transfer(
        self,
        call: &'static str,
        bytes: usize,
        touches: &[(&Memory, Access)],
        enqueue: impl FnOnce(&EnqueueArgs) -> Result<()>,
    ) -> Result<Event> {
        let (context, keeps_host_memory) = (self.queue.context(), self.payload.is_some());
        context.wait_for_room()?;
        let event = self.submit_for_event(call, touches, enqueue)?;
        if keeps_host_memory {
            context.throttle().add(&[event.stamp()], bytes);
        }
        Ok(event)
    }
}

/// # Safety
/// The memories are of one kind, and the ranges are inside them and apart.
pub(super) unsafe fn enqueue_copy(
    args: &EnqueueArgs,
    source: &Memory,
    source_offset: usize,
    target: &Memory,
    target_offset: usize,
    bytes: usize,
) -> Result<()> {
    // SAFETY: the caller vouches for the ranges.
    unsafe {
        match (bytes, source.is_svm()) {
            (0, _) => enqueue_marker(args),
            (_, true) => {
                let (from, to) = (address(source, source_offset), address(target, target_offset));
                enqueue!(args, clEnqueueSVMMemcpy(0, to, from, bytes))
            }
            (_, false) => {
                let from = source.outer_offset() + source.offset_in_block() + source_offset;
                let to = target.outer_offset() + target.offset_in_block() + target_offset;
                let (source, target) = (source.outer_raw(), target.outer_raw());
                enqueue!(args, clEnqueueCopyBuffer(source, target, from, to, bytes))
            }
        }
    }
}

pub(super) fn address(svm: &Memory, offset: usize) -> *mut c_void {
    svm.raw().wrapping_byte_add(offset)
}

pub(super) fn written(memory: &Memory, bytes: usize) -> (&Memory, Access) {
    (memory, if bytes == memory.root().size() { Access::Replace } else { Access::Write })
}

/// A transfer in flight, which owns its host memory. It can be awaited. Dropping it does not wait:
/// the memory is kept until the command has ended.
#[derive(Debug)]
pub struct Transfer<T: Send + 'static> {
    event: Event,
    data: Vec<T>,
    /// Where a short read arrives, if not in `data`.
    slot: Option<Slot>,
}

impl<T: Send> Transfer<T> {
    /// The event of the transfer's command.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Waits for the transfer, and gives the data that was read, or back the data that was written.
    #[track_caller]
    pub fn wait(mut self) -> Result<Vec<T>> {
        self.event.wait()?;
        Ok(self.take_data())
    }

    /// The data of a transfer that has succeeded.
    fn take_data(&mut self) -> Vec<T> {
        if let Some(slot) = self.slot.take() {
            let (target, bytes) = (self.data.as_mut_ptr(), size_of_val(self.data.as_slice()));
            // SAFETY: the read has put that many bytes in the slot, and its elements take any bytes.
            unsafe { slot.as_ptr().copy_to_nonoverlapping(target.cast(), bytes) };
        }
        std::mem::take(&mut self.data)
    }
}

impl<T: Send> IntoFuture for Transfer<T> {
    type Output = Result<Vec<T>>;
    type IntoFuture = Pending<Vec<T>>;

    fn into_future(mut self) -> Pending<Vec<T>> {
        // The closure has the whole transfer, so that dropping it early keeps the vector.
        Pending::new(self.event.clone(), move || Ok(self.take_data()))
    }
}

impl<T: Send> Drop for Transfer<T> {
    fn drop(&mut self) {
        let data = std::mem::take(&mut self.data);
        if !data.is_empty() && !is_forked() {
            let stamps = smallvec::smallvec![self.event.stamp()];
            self.event.context().throttle().add(&stamps, size_of_val(data.as_slice()));
            pending::keep(stamps, (data, self.slot.take()));
        }
    }
}
