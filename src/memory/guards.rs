//! Guards: bytes on both sides of a block, which the [checks](crate::check) watch.
//!
//! A guarded buffer is a sub-buffer of a larger, *outer* one, and guarded SVM starts inside its
//! allocation. Nothing outside this crate can tell, short of asking the driver about a raw handle.

use std::ptr::{null, null_mut};

use opencl_sys as cl;

use super::probe::Probe;
use super::{MemFlags, Memory, zeroed_on_host};
use crate::census::settings::is_checking;
use crate::context::Context;
use crate::driver::{Owned, RawHandle, create, enqueue, kind};
use crate::error::Result;

/// The widths of a block's guards, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Guards {
    pub(crate) front: usize,
    pub(crate) back: usize,
}

impl Guards {
    /// The widths for `size` bytes. They grow with the size, as the length of a row tends to.
    pub(crate) fn widths(size: usize) -> Self {
        const PAGE: usize = 4 << 10;
        let width = |share: usize, least, most| (size / share).clamp(least, most) / PAGE * PAGE;
        Self { front: width(32, PAGE, 64 << 10), back: width(16, 2 * PAGE, 256 << 10) }
    }

    /// The guards that a new block gets, if any.
    pub(crate) fn for_block(context: &Context, size: usize) -> Option<Self> {
        if !is_checking() || context.driver().checks_bounds() {
            return None;
        }
        let Self { front, back } = Self::widths(size);
        let alignments = context.devices().iter().map(|device| device.limits().base_alignment);
        let guards = Self { front: alignments.fold(front, usize::max), back };
        (guards.around(size) <= context.max_alloc_size()).then_some(guards)
    }

    pub(super) fn around(self, size: usize) -> usize {
        size.saturating_add(self.front + self.back)
    }

    /// Whether a buffer with these flags can lie in an outer one.
    pub(super) fn suit(flags: u64) -> bool {
        MemFlags::from_bits(flags).is_some_and(|flags| !flags.contains(MemFlags::USE_HOST_PTR))
    }

    /// A buffer of `size` bytes, and its outer buffer. That has no limits on access.
    ///
    /// # Safety
    /// `host` is null, or readable for `size` bytes.
    pub(super) unsafe fn buffer(
        self,
        context: &Context,
        flags: u64,
        size: usize,
        host: RawHandle,
    ) -> Result<[Owned<kind::Memory>; 2]> {
        const INHERITED: u64 = cl::CL_MEM_ALLOC_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR;
        let (total, mut contents, mut start) = (self.around(size), Vec::<u8>::new(), null_mut());
        if !host.is_null() {
            contents = zeroed_on_host("clCreateBuffer", total)?;
            start = contents.as_mut_ptr();
            // SAFETY: the caller's promise, and the new vector has room behind its front guard.
            unsafe { start.add(self.front).copy_from_nonoverlapping(host.cast(), size) };
        }
        let (raw, shared) = (context.raw(), flags & INHERITED);
        // SAFETY: the context is alive, the contents are only copied, and the buffer is ours.
        let outer =
            unsafe { Owned::adopt(create!(clCreateBuffer(raw, shared, total, start.cast()))?) }?;
        drop(contents);
        Probe::place_on_device(context, &outer)?;
        let region = cl::cl_buffer_region { origin: self.front, size };
        // SAFETY: the region lies in the outer buffer, and the new one is ours.
        let inner = unsafe {
            Owned::adopt(create!(clCreateSubBuffer(
                outer.raw(),
                flags & !INHERITED,
                cl::CL_BUFFER_CREATE_TYPE_REGION,
                (&raw const region).cast(),
            ))?)
        }?;
        Ok([inner, outer])
    }
}

impl Memory {
    /// The guards of its block.
    pub(crate) fn guards(&self) -> Option<Guards> {
        self.block().checked.as_ref()?.guards
    }

    /// The `cl_mem` that a buffer lies in, which is no sub-buffer of clkeep's making.
    pub(crate) fn outer_raw(&self) -> RawHandle {
        let outer = self.block().checked.as_ref().and_then(|checked| checked.outer.as_ref());
        outer.map_or(self.root().raw(), Owned::raw)
    }

    /// Where the block starts in [`outer_raw`](Self::outer_raw).
    pub(crate) fn outer_offset(&self) -> usize {
        self.guards().map_or(0, |guards| guards.front)
    }

    /// The flags to give a sub-buffer, with those that it would inherit if it were made of this
    /// buffer and not of the outer one.
    pub(super) fn flags_of_part(&self, mut flags: MemFlags) -> Result<MemFlags> {
        const OF_KERNELS: u64 =
            cl::CL_MEM_READ_WRITE | cl::CL_MEM_READ_ONLY | cl::CL_MEM_WRITE_ONLY;
        const OF_HOST: u64 =
            cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_WRITE_ONLY | cl::CL_MEM_HOST_NO_ACCESS;
        if self.guards().is_some() {
            let own: u64 = self.root().ask_info(cl::CL_MEM_FLAGS)?;
            for group in [OF_KERNELS, OF_HOST] {
                if flags.bits() & group == 0 {
                    flags |= MemFlags::from_bits_retain(own & group);
                }
            }
        }
        Ok(flags)
    }

    /// The `cl_mem` to make an image over. Where the driver takes no sub-buffer, a guarded one gets a
    /// twin that lives in the same host memory, as all memory of a CPU does.
    pub(super) fn raw_for_image(&self) -> Result<RawHandle> {
        let (context, block) = (self.context(), self.block());
        let needs_twin = self.guards().is_some()
            && self.root() == self
            && !context.driver().takes_sub_buffers_for_images()
            && context.devices().iter().all(|device| device.limits().is_cpu);
        let Some(checked) = block.checked.as_ref().filter(|_| needs_twin) else {
            return Ok(self.raw());
        };
        if let Some(twin) = checked.twin.get() {
            return Ok(twin.raw());
        }
        let (outer, start, mut host) = (self.outer_raw(), self.outer_offset(), null_mut());
        // SAFETY: the byte is in the outer buffer, and is unmapped as it was mapped.
        Probe::of(context, &context.devices()[0])?.run(|batch| unsafe {
            let (queue, flags) = (batch.args.queue, cl::CL_MAP_READ);
            host = create!(clEnqueueMapBuffer(
                queue,
                outer,
                0,
                flags,
                start,
                1,
                0,
                null(),
                null_mut()
            ))?;
            enqueue!(batch.args, clEnqueueUnmapMemObject(outer, host))
        })?;
        let (flags, size) = (cl::CL_MEM_USE_HOST_PTR, block.capacity);
        // SAFETY: these bytes are the outer buffer's own, and the block keeps that for as long as the
        // twin, and until the commands on either have ended.
        let twin =
            unsafe { Owned::adopt(create!(clCreateBuffer(context.raw(), flags, size, host))?) }?;
        Ok(checked.twin.get_or_init(|| twin).raw())
    }

    /// What `clGetMemObjectInfo` or `clGetImageInfo` would say without guards, where that differs.
    pub(super) fn info_without_guards(&self, parameter: u32) -> Option<usize> {
        self.guards()?;
        match parameter {
            cl::CL_MEM_OFFSET if self.is_linear() => Some(self.offset_in_block()),
            cl::CL_MEM_ASSOCIATED_MEMOBJECT | cl::CL_IMAGE_BUFFER => {
                Some(self.parent().map_or(0, |whole| whole.raw().expose_provenance()))
            }
            _ => None,
        }
    }
}
