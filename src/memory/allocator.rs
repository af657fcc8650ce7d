//! Allocators: fixed settings for new memory, used directly or beneath a pool.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys as cl;

use super::block::{Block, check_size, with_retry};
use super::svm::checked_flags;
use super::{Buffer, Guards, MemFlags, Memory, Owner, SVMAllocation, SVMFlags};
use crate::blocking::block;
use crate::census::{Kind, Token};
use crate::context::Context;
use crate::driver::{Owned, checked, kind};
use crate::error::{Error, Result};
use crate::handle::handle;
use crate::queue::{Queue, QueueProperties, bare_queue};

/// A source of device memory: an allocator or a pool, of either kind.
///
/// # Safety
/// Array operations keep indices in this memory, and their kernels trust those. So for as long as
/// the caller has it, nothing else writes its bytes, and no other call gives any of them.
pub unsafe trait Allocator {
    /// `size` bytes, which may be none. Those of clkeep's own allocators read as zeros. `queue` is
    /// where they will be used first, which lets a pool choose a block that needs no waiting there.
    #[track_caller]
    fn allocate_for(&self, queue: &Queue, size: usize) -> Result<Memory>;

    /// Whether `memory` is of its own pool, so that a result may take the place of a dead operand
    /// in it.
    fn has_pooled(&self, _memory: &Memory) -> bool {
        false
    }
}

/// The inside of a [`BufferAllocator`] or an [`SVMAllocator`].
pub(super) struct AnyAllocator {
    settings: Settings,
    pub(super) queue: Option<Queue>,
    pub(super) context: Context,
    pub(super) token: Token,
}

enum Settings {
    /// `probe` is a private queue, on which each new buffer is made to get its device memory at
    /// once.
    Buffer {
        flags: MemFlags,
        probe: Option<Owned<kind::Queue>>,
    },
    Svm {
        flags: SVMFlags,
        alignment: u32,
    },
}

impl AnyAllocator {
    #[track_caller]
    fn new(
        kind: Kind,
        settings: Settings,
        context: &Context,
        queue: Option<&Queue>,
    ) -> Result<Arc<Self>> {
        queue.map_or(Ok(()), |queue| {
            context.check_owns("allocator", "the queue", queue.context())
        })?;
        let token = Token::new(kind, 0, &[context.id(), queue.map_or(0, Queue::id)]);
        Ok(Arc::new(Self { settings, queue: queue.cloned(), context: context.clone(), token }))
    }

    #[inline]
    pub(super) fn is_svm(&self) -> bool {
        matches!(self.settings, Settings::Svm { .. })
    }

    #[inline]
    pub(super) fn check(&self, queue: Option<&Queue>, size: usize) -> Result<()> {
        let call = if self.is_svm() { "clSVMAlloc" } else { "clCreateBuffer" };
        crate::driver::refuse_if_forked()?;
        if let Some(queue) = queue {
            queue.context().check_owns(call, "the allocator", &self.context)?;
        }
        check_size(call, &self.context, size.max(1))
    }

    /// One attempt at a new block.
    pub(super) fn block(&self, size: usize) -> Result<Box<Block>> {
        match &self.settings {
            Settings::Svm { flags, alignment } => {
                Block::svm(&self.context, flags.bits(), size, *alignment)
            }
            Settings::Buffer { flags, probe } => {
                let guards = Guards::for_block(&self.context, size);
                // SAFETY: there is no host pointer.
                let made = unsafe {
                    Block::buffer(&self.context, flags.bits(), size, null_mut(), &[], guards)
                }?;
                probe.as_ref().map_or(Ok(()), |probe| allocate_on_device(probe, &made))?;
                Ok(made)
            }
        }
    }

    #[track_caller]
    fn allocate(self: &Arc<Self>, queue: Option<&Queue>, size: usize) -> Result<Memory> {
        self.check(queue, size)?;
        let block = match size {
            0 => Block::empty(),
            _ => with_retry(&self.context, size, || self.block(size))?,
        };
        Ok(Memory::whole(block, size, self.is_svm(), Owner::Allocator(self.clone())))
    }
}

/// GPU drivers allocate at a buffer's first use, which is too late to trim a pool and try again.
fn allocate_on_device(probe: &Owned<kind::Queue>, buffer: &Block) -> Result<()> {
    let (list, flags) = ([buffer.raw()], cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
    // SAFETY: the queue and the buffer are alive, and the buffer has no contents to lose.
    block(|| unsafe {
        checked!(clEnqueueMigrateMemObjects(
            probe.raw(),
            1,
            list.as_ptr(),
            flags,
            0,
            null(),
            null_mut()
        ))?;
        checked!(clFinish(probe.raw()))
    })
}

/// Makes buffers.
#[derive(Clone)]
pub struct BufferAllocator(pub(super) Arc<AnyAllocator>);

impl BufferAllocator {
    /// An allocator of read-write buffers for this queue. See [`immediate`](Self::immediate).
    #[track_caller]
    pub fn new(queue: &Queue) -> Result<Self> {
        Self::immediate(queue, MemFlags::READ_WRITE)
    }

    /// An allocator whose buffers get their memory on the queue's device at once, so that running
    /// out of it shows when allocating. Pools need that.
    #[track_caller]
    pub fn immediate(queue: &Queue, flags: MemFlags) -> Result<Self> {
        let (context, device) = (queue.context(), queue.device());
        let probe = (!device.limits().is_cpu)
            .then(|| bare_queue(context, device, QueueProperties::empty()));
        Self::with_settings(context, Some(queue), flags, probe.transpose()?)
    }

    /// An allocator that leaves it to the driver when a buffer gets its memory.
    #[track_caller]
    pub fn deferred(context: &Context, flags: MemFlags) -> Result<Self> {
        Self::with_settings(context, None, flags, None)
    }

    #[track_caller]
    fn with_settings(
        context: &Context,
        queue: Option<&Queue>,
        flags: MemFlags,
        probe: Option<Owned<kind::Queue>>,
    ) -> Result<Self> {
        if flags.intersects(MemFlags::USE_HOST_PTR | MemFlags::COPY_HOST_PTR) {
            let cause = "an allocator has no host memory for USE_HOST_PTR or COPY_HOST_PTR";
            return Err(Error::refused("clCreateBuffer", cl::CL_INVALID_VALUE, cause));
        }
        AnyAllocator::new(Kind::BufferAllocator, Settings::Buffer { flags, probe }, context, queue)
            .map(Self)
    }
}

/// Makes shared virtual memory.
#[derive(Clone)]
pub struct SVMAllocator(pub(super) Arc<AnyAllocator>);

impl SVMAllocator {
    /// An allocator of coarse-grained memory for this queue. It fails if the device has no SVM.
    #[track_caller]
    pub fn new(queue: &Queue) -> Result<Self> {
        Self::with_flags(queue.context(), SVMFlags::READ_WRITE, 0, Some(queue))
    }

    /// An allocator of any kind of SVM. `queue` is where its memory is expected to be used; any
    /// other queue of the context is safe too.
    #[track_caller]
    pub fn with_flags(
        context: &Context,
        flags: SVMFlags,
        alignment: u32,
        queue: Option<&Queue>,
    ) -> Result<Self> {
        let settings =
            Settings::Svm { flags: checked_flags(context, flags, alignment)?, alignment };
        AnyAllocator::new(Kind::SVMAllocator, settings, context, queue).map(Self)
    }
}

macro_rules! allocator {
    ($type:ident makes $memory:ident) => {
        handle!($type over AnyAllocator);

        impl $type {
            /// `size` bytes, which may be none, that read as zeros. They keep this allocator alive.
            #[track_caller]
            pub fn allocate(&self, size: usize) -> Result<$memory> {
                self.0.allocate(None, size).map($memory)
            }

            /// The context that the memory belongs to.
            pub fn context(&self) -> &Context {
                &self.0.context
            }

            /// The queue that the allocator was made for, if any.
            pub fn queue(&self) -> Option<&Queue> {
                self.0.queue.as_ref()
            }
        }

        // SAFETY: each call makes a new block.
        unsafe impl Allocator for $type {
            fn allocate_for(&self, queue: &Queue, size: usize) -> Result<Memory> {
                self.0.allocate(Some(queue), size)
            }
        }
    };
}

allocator!(BufferAllocator makes Buffer);
allocator!(SVMAllocator makes SVMAllocation);
