//! OpenCL buffers.

use std::ffi::c_void;
use std::ptr::null_mut;

use bytemuck::Pod;
use opencl_sys as cl;

use super::block::{Block, check_size, with_retry};
use super::object::driver_object;
use super::{Guards, Memory, Owner, memory_type};
use crate::blocking::block;
use crate::context::Context;
use crate::driver::{Owned, checked, create};
use crate::error::{Error, Result};
use crate::lifetime::{AwaitedAtExit, Deletion};

bitflags::bitflags! {
    /// Who may access a buffer, and where its memory comes from.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MemFlags: u64 {
        /// Kernels read and write it.
        const READ_WRITE = cl::CL_MEM_READ_WRITE;
        /// Kernels only write it.
        const WRITE_ONLY = cl::CL_MEM_WRITE_ONLY;
        /// Kernels only read it.
        const READ_ONLY = cl::CL_MEM_READ_ONLY;
        /// It lives in the given host memory.
        const USE_HOST_PTR = cl::CL_MEM_USE_HOST_PTR;
        /// It lives in memory that the host can reach.
        const ALLOC_HOST_PTR = cl::CL_MEM_ALLOC_HOST_PTR;
        /// It starts as a copy of the given host memory.
        const COPY_HOST_PTR = cl::CL_MEM_COPY_HOST_PTR;
        /// The host only writes it.
        const HOST_WRITE_ONLY = cl::CL_MEM_HOST_WRITE_ONLY;
        /// The host only reads it.
        const HOST_READ_ONLY = cl::CL_MEM_HOST_READ_ONLY;
        /// The host neither reads nor writes it.
        const HOST_NO_ACCESS = cl::CL_MEM_HOST_NO_ACCESS;
    }
}

/// Bytes of device memory behind a `cl_mem`. Every device has these. See [`Memory`] for what it
/// promises, and [`Buf`](crate::Buf) for one with an element type.
///
/// ```
/// let queue = clkeep::Queue::preferred()?;
/// let buffer = clkeep::Buffer::from_slice(queue.context(), &[1u16, 2, 3])?;
/// assert_eq!(queue.read_vec::<u16>(&buffer, 2, 1)?, [2]); // one element, from byte 2
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Buffer(pub(super) Memory);

memory_type!(Buffer);
driver_object!(Buffer);

impl Buffer {
    /// A buffer of `size` bytes that read as zeros.
    ///
    /// # Errors
    /// [`Error::Refused`] for no bytes or more than the device's largest allocation, and
    /// [`Error::OutOfMemory`].
    #[track_caller]
    pub fn new(context: &Context, size: usize) -> Result<Self> {
        Self::with_flags(context, MemFlags::READ_WRITE, size)
    }

    /// Like [`new`](Self::new), with flags that need no host memory.
    #[track_caller]
    pub fn with_flags(context: &Context, flags: MemFlags, size: usize) -> Result<Self> {
        // SAFETY: there is no host pointer.
        unsafe { Self::from_host(context, flags, null_mut(), size) }
    }

    /// A buffer that starts as a copy of `data`.
    #[track_caller]
    pub fn from_slice<T: Pod>(context: &Context, data: &[T]) -> Result<Self> {
        let flags = MemFlags::READ_WRITE | MemFlags::COPY_HOST_PTR;
        // SAFETY: the driver only reads the slice, and only during the call.
        unsafe {
            Self::from_host(context, flags, data.as_ptr().cast_mut().cast(), size_of_val(data))
        }
    }

    /// A buffer that copies host memory or lives in it, as `flags` say.
    ///
    /// # Safety
    /// `host` is null or valid for `size` bytes. With [`MemFlags::USE_HOST_PTR`] it stays so until
    /// the [`deletion`](Memory::deletion), and nothing else touches it while a command does.
    #[track_caller]
    pub unsafe fn from_host(
        context: &Context,
        flags: MemFlags,
        host: *mut c_void,
        size: usize,
    ) -> Result<Self> {
        // SAFETY: the caller's promise, and there are no properties.
        unsafe { Self::with_property_list(context, flags, host, size, &[]) }
    }

    /// Like [`from_host`](Self::from_host), with the keys and values of extensions. Any of those
    /// need OpenCL 3.0.
    ///
    /// # Safety
    /// As for `from_host`, and a value that the driver takes for a pointer or a handle is a valid
    /// one.
    #[track_caller]
    pub unsafe fn with_property_list(
        context: &Context,
        flags: MemFlags,
        host: *mut c_void,
        size: usize,
        properties: &[(u64, u64)],
    ) -> Result<Self> {
        const CALL: &str = "clCreateBuffer";
        check_size(CALL, context, size)?;
        check_host_flags(CALL, flags, !host.is_null())?;
        if !properties.is_empty() {
            context.require_version(CALL, "a buffer's property list", (3, 0))?;
        }
        let guards = Guards::for_block(context, size);
        let _timed = crate::profile::Stopwatch::creating(flags.bits(), size);
        // SAFETY: the caller vouches for `host` and for the properties.
        let allocate =
            || unsafe { Block::buffer(context, flags.bits(), size, host, properties, guards) };
        let made =
            with_retry(
                context,
                size,
                || if host.is_null() { allocate() } else { block(allocate) },
            )?;
        let memory = Memory::whole(made, size, false, Owner::Context(context.clone()));
        if !host.is_null() {
            memory.set_filled();
        }
        Ok(Self(memory))
    }

    /// Like [`new`](Self::new), and it starts where the driver's buffer does, even under the checks.
    #[track_caller]
    pub(crate) fn without_guards(context: &Context, size: usize) -> Result<Self> {
        let flags = MemFlags::READ_WRITE.bits();
        // SAFETY: there is no host pointer, and there are no properties.
        let allocate = || unsafe { Block::buffer(context, flags, size, null_mut(), &[], None) };
        let made = with_retry(context, size, allocate)?;
        Ok(Self(Memory::whole(made, size, false, Owner::Context(context.clone()))))
    }

    /// A buffer over `size` bytes of this one, which it keeps alive. `offset` is a multiple of the
    /// device's base alignment. Empty `flags` are inherited.
    #[track_caller]
    pub fn sub_buffer(&self, flags: MemFlags, offset: usize, size: usize) -> Result<Self> {
        const CALL: &str = "clCreateSubBuffer";
        self.check_range(CALL, offset, size)?;
        check_size(CALL, self.context(), size)?;
        let (start, flags) = (self.offset_in_block() + offset, self.flags_of_part(flags)?);
        let region = cl::cl_buffer_region { origin: self.outer_offset() + start, size };
        // SAFETY: the parent is alive and no sub-buffer itself, and the new buffer is ours.
        let new = || unsafe {
            Owned::adopt(create!(clCreateSubBuffer(
                self.outer_raw(),
                flags.bits(),
                cl::CL_BUFFER_CREATE_TYPE_REGION,
                (&raw const region).cast(),
            ))?)
        };
        let key = (flags.bits(), region.origin, size);
        let (raw, handle) =
            self.context().quirks().sub_buffer(self.block().for_quirks(), key, new)?;
        Ok(Self(self.part(raw, handle, start, size)))
    }
}

/// Refuses flags that ask for host memory when there is none, and the reverse.
pub(super) fn check_host_flags(call: &'static str, flags: MemFlags, has_host: bool) -> Result<()> {
    if flags.intersects(MemFlags::USE_HOST_PTR | MemFlags::COPY_HOST_PTR) == has_host {
        return Ok(());
    }
    let cause = "host memory goes with USE_HOST_PTR or COPY_HOST_PTR, and only with them";
    Err(Error::refused(call, cl::CL_INVALID_HOST_PTR, cause))
}

impl Memory {
    /// Watches for the moment at which the driver really deletes this buffer or image, which is
    /// after its last handle is dropped and its last command has ended.
    pub fn deletion(&self) -> Result<Deletion> {
        let handle = self.object("clSetMemObjectDestructorCallback")?;
        // SAFETY: the object is alive, and the driver calls a destructor callback once.
        let deletion = unsafe {
            Deletion::watch(|callback, flag| {
                checked!(clSetMemObjectDestructorCallback(handle, callback, flag))
            })
        }?;
        self.block().usage.lock().deletion.get_or_insert_with(|| AwaitedAtExit(deletion.clone()));
        Ok(deletion)
    }
}
