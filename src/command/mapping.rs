//! Maps device memory into the host's address space.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::{NonNull, null_mut};

use bytemuck::Pod;
use opencl_sys as cl;

use super::transfer::address;
use super::{Access, Command, EnqueueArgs, Flow, enqueue, enqueue_marker};
use crate::census::{Kind, Token};
use crate::driver::{Borrowed, create, is_forked};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::memory::{HostWrites, Memory, bytes_of};
use crate::queue::Queue;

bitflags::bitflags! {
    /// What the host will do with mapped memory.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MapFlags: u64 {
        /// Read it.
        const READ = cl::CL_MAP_READ;
        /// Write it.
        const WRITE = cl::CL_MAP_WRITE;
        /// Overwrite all of it, so its contents need not be fetched.
        const WRITE_INVALIDATE_REGION = cl::CL_MAP_WRITE_INVALIDATE_REGION;
    }
}

/// Mapped bytes behind a raw pointer, unmapped when dropped. It keeps its memory and queue alive.
/// [`Queue::map`] and [`Queue::map_mut`] are the safe form.
pub struct Mapping {
    pointer: Borrowed,
    bytes: usize,
    access: Access,
    /// The bytes that the host may write, and whether it writes them all.
    written: (Range<usize>, Flow),
    /// Whether these are the bytes of read-only host memory themselves, which the driver has not
    /// mapped.
    is_in_place: bool,
    guarded: bool,
    is_mapped: bool,
    host_writes: Option<HostWrites>,
    event: Event,
    queue: Queue,
    memory: Memory,
    token: Token,
}

impl Command<'_> {
    /// Enqueues mapping `bytes` bytes. They can be touched once the mapping's event has ended.
    #[track_caller]
    pub fn map(
        self,
        memory: &Memory,
        flags: MapFlags,
        offset: usize,
        bytes: usize,
    ) -> Result<Mapping> {
        let call = if memory.is_svm() { "clEnqueueSVMMap" } else { "clEnqueueMapBuffer" };
        memory.check_range(call, offset, bytes)?;
        // A driver may map by writing to the host memory, even if it is asked only for reading.
        let host = memory.read_only_host_address();
        // SAFETY: the range is inside the memory.
        self.map_with(call, memory, flags, Some(offset..offset + bytes), |args| unsafe {
            let (flags, count, list) = (flags.bits(), args.wait_count, args.wait_list);
            let pointer = if bytes == 0 {
                enqueue_marker(args).map(|()| null_mut())
            } else if let Some(host) = host {
                enqueue_marker(args).map(|()| host.wrapping_byte_add(offset))
            } else if memory.is_svm() {
                let pointer = address(memory, offset);
                enqueue!(args, clEnqueueSVMMap(0, flags, pointer, bytes)).map(|()| pointer)
            } else {
                let (queue, raw, event) = (args.queue, memory.raw(), args.event);
                create!(clEnqueueMapBuffer(queue, raw, 0, flags, offset, bytes, count, list, event))
            };
            Ok((pointer?, bytes))
        })
    }

    /// `enqueue` makes the driver's map call, and gives the first mapped byte and their number.
    /// `range` is `None` for an image.
    pub(super) fn map_with(
        self,
        call: &'static str,
        memory: &Memory,
        flags: MapFlags,
        range: Option<Range<usize>>,
        enqueue: impl FnOnce(&EnqueueArgs) -> Result<(*mut c_void, usize)>,
    ) -> Result<Mapping> {
        let access = if flags == MapFlags::READ { Access::Read } else { Access::Write };
        let is_in_place = memory.read_only_host_address().is_some();
        if (access == Access::Write && memory.is_read_only()) || (is_in_place && range.is_none()) {
            return Err(memory.refuse_write(call));
        }
        let discards = flags.contains(MapFlags::WRITE_INVALIDATE_REGION);
        let flow = if discards && range.is_some() { Flow::Overwrite } else { Flow::Write };
        let range = range.unwrap_or(0..memory.size());
        let read = if discards { 0 } else { range.len() };
        let spans = || vec![memory.span(range.start, read, Flow::Read)];
        let written = (if access == Access::Read { 0..0 } else { range.clone() }, flow);
        let (queue, guarded) = (self.queue.clone(), self.guard.is_some());
        let host_writes = (access != Access::Read).then(|| HostWrites::new(memory));
        let (mut pointer, mut bytes) = (null_mut(), 0);
        let event = self.over(&spans).submit_for_event(call, &[(memory, access)], |args| {
            enqueue(args).map(|mapped| (pointer, bytes) = mapped)
        })?;
        Ok(Mapping {
            pointer: Borrowed(pointer),
            token: Token::new(Kind::Mapping, 0, &[memory.id(), event.id()]),
            memory: memory.clone(),
            is_mapped: true,
            host_writes,
            bytes,
            access,
            written,
            is_in_place,
            guarded,
            event,
            queue,
        })
    }

    /// Enqueues the end of a mapping. If that fails the memory stays mapped.
    #[track_caller]
    pub fn unmap(self, mapping: &mut Mapping) -> Result<Event> {
        let Mapping { pointer: Borrowed(pointer), bytes, access, ref memory, .. } = *mapping;
        let call = if memory.is_svm() { "clEnqueueSVMUnmap" } else { "clEnqueueUnmapMemObject" };
        if !mapping.is_mapped {
            return Err(Error::refused(
                call,
                cl::CL_INVALID_VALUE,
                "the memory is already unmapped",
            ));
        }
        let after = [self.after, std::slice::from_ref(&mapping.event)].concat();
        let ((written, flow), is_in_place) = (&mapping.written, mapping.is_in_place);
        let spans = || vec![memory.span(written.start, written.len(), *flow)];
        let command = Command { after: &after, guard: Some(false), ..self }.over(&spans);
        // SAFETY: the pointer is this memory's, and is unmapped once.
        let event = command.submit_for_event(call, &[(memory, access)], |args| unsafe {
            match (bytes, memory.is_svm()) {
                _ if bytes == 0 || is_in_place => enqueue_marker(args),
                (_, true) => enqueue!(args, clEnqueueSVMUnmap(pointer)),
                (_, false) => enqueue!(args, clEnqueueUnmapMemObject(memory.raw(), pointer)),
            }
        })?;
        (mapping.is_mapped, mapping.host_writes) = (false, None);
        Ok(event)
    }
}

impl Mapping {
    /// The number under which the audit lists this mapping.
    pub fn id(&self) -> u64 {
        self.token.id()
    }

    /// The first mapped byte, or null if there are none.
    pub fn as_ptr(&self) -> *mut c_void {
        self.pointer.0
    }

    /// The number of mapped bytes.
    pub fn size(&self) -> usize {
        self.bytes
    }

    /// The event after which the bytes can be touched.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// The queue that mapped the memory, and that unmaps it when this is dropped.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Unmaps on the queue that mapped, and like the mapping is ordered only if that was guarded.
    fn unmap_here(&mut self) -> Result<()> {
        let queue = self.queue.clone();
        Command { ordered: self.guarded, ..queue.command() }.unmap(self).map(drop)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if is_forked() {
            return;
        }
        let left_mapped = self.is_mapped && self.unmap_here().is_err();
        let mut usage = self.memory.block().usage.lock();
        usage.left_mapped |= left_mapped;
        if self.guarded {
            usage.guards = usage.guards.with_one_fewer();
        }
    }
}

/// Mapped memory as a slice. While it exists, commands that would write the memory are refused.
pub struct Mapped<T> {
    mapping: Mapping,
    len: usize,
    element: PhantomData<T>,
}

/// Mapped memory as a mutable slice. While it exists, commands that use the memory are refused.
pub struct MappedMut<T>(Mapped<T>);

impl Queue {
    /// Waits for the commands that write the memory, and maps `len` elements at a byte offset.
    #[track_caller]
    pub fn map<T: Pod>(&self, memory: &Memory, offset: usize, len: usize) -> Result<Mapped<T>> {
        Mapped::new(self, memory, MapFlags::READ, offset, len)
    }

    /// Waits for the commands that use the memory, and maps `len` elements at a byte offset.
    #[track_caller]
    pub fn map_mut<T: Pod>(
        &self,
        memory: &Memory,
        offset: usize,
        len: usize,
    ) -> Result<MappedMut<T>> {
        Mapped::new(self, memory, MapFlags::READ | MapFlags::WRITE, offset, len).map(MappedMut)
    }
}

impl<T: Pod> Mapped<T> {
    #[track_caller]
    fn new(
        queue: &Queue,
        memory: &Memory,
        flags: MapFlags,
        offset: usize,
        len: usize,
    ) -> Result<Self> {
        let bytes = bytes_of::<T>("map", len)?;
        let mapping =
            Command { guard: Some(true), ..queue.command() }.map(memory, flags, offset, bytes)?;
        if !mapping.as_ptr().cast::<T>().is_aligned() {
            let cause =
                format!("offset {offset} is not aligned for {}", std::any::type_name::<T>());
            return Err(Error::refused("map", cl::CL_INVALID_VALUE, cause));
        }
        mapping.event.wait()?;
        Ok(Self { mapping, len, element: PhantomData })
    }

    fn start(&self) -> *mut T {
        NonNull::new(self.mapping.as_ptr().cast()).unwrap_or(NonNull::dangling()).as_ptr()
    }

    /// Unmaps as dropping does, but reports a failure.
    #[track_caller]
    pub fn unmap(mut self) -> Result<()> {
        self.mapping.unmap_here()
    }
}

impl<T: Pod> MappedMut<T> {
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
        // `T`, and the block's guard count keeps writers away for as long as `self` lives.
        unsafe { std::slice::from_raw_parts(self.start(), self.len) }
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
        // SAFETY: as for `Mapped`, and this guard is the block's only one.
        unsafe { std::slice::from_raw_parts_mut(self.0.start(), self.0.len) }
    }
}
