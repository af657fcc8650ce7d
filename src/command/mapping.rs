//! Maps device memory into the host's address space.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::null_mut;

use opencl_sys as cl;

use super::transfer::address;
use super::{Access, Command, EnqueueArgs, Flow, enqueue, enqueue_marker};
use crate::census::{Kind, Token};
use crate::driver::{Borrowed, create, is_forked, refuse_if_forked};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::lifetime::Guard;
use crate::memory::{HostWrites, Memory};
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
    /// Its entry in the block's list, if it is a safe mapping.
    guard: Option<Guard>,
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
    #[track_caller]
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
        let queue = self.queue.clone();
        let guard =
            self.guards.map(|bytes| Guard { bytes: bytes.clone(), writes: access != Access::Read });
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
            guard,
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
        let command = Command { after: &after, is_unmap: true, ..self }.over(&spans);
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
    pub(super) fn unmap_here(&mut self) -> Result<()> {
        let queue = self.queue.clone();
        Command { ordered: self.guard.is_some(), ..queue.command() }.unmap(self).map(drop)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if is_forked() {
            return;
        }
        let left_mapped = self.is_mapped && self.unmap_here().is_err();
        let mut usage = self.memory.block().usage.lock();
        usage.is_spent |= left_mapped;
        if let Some(at) = usage.guards.iter().position(|it| Some(it) == self.guard.as_ref()) {
            usage.guards.swap_remove(at);
        }
    }
}

impl Memory {
    /// Refuses now what a command that writes the memory would be refused for.
    pub(crate) fn check_writable(&self, call: &'static str) -> Result<()> {
        refuse_if_forked()?;
        if self.is_read_only() {
            return Err(self.refuse_write(call));
        }
        check_guards(call, self, &self.block().usage.lock().guards, None, Access::Write)
    }
}

/// Refuses a command that conflicts with a safe mapping. For OpenCL a mapped part counts as the
/// whole, so only another mapping, of `mapped`, gets by on being elsewhere in the block.
#[cold]
pub(super) fn check_guards(
    call: &'static str,
    memory: &Memory,
    guards: &[Guard],
    mapped: Option<&Range<usize>>,
    access: Access,
) -> Result<()> {
    let conflicts = |Guard { bytes, writes }: &&Guard| {
        let overlaps = mapped.is_none_or(|own| own.start < bytes.end && bytes.start < own.end);
        overlaps && (*writes || access != Access::Read)
    };
    let Some(guard) = guards.iter().find(conflicts) else { return Ok(()) };
    let purpose = if guard.writes { "writing" } else { "reading" };
    let cause = format!("{memory:?} is mapped for {purpose}: drop the mapping first");
    Err(Error::refused(call, cl::CL_INVALID_OPERATION, cause))
}
