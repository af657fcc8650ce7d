//! Blocks: a driver allocation and its record of use. A block keeps nothing else alive, so pools
//! can hold them.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering};

use opencl_sys as cl;

use super::checked::Checked;
use super::guards::Guards;
use super::shared::SpareCell;
use crate::census::settings::is_checking;
use crate::context::Context;
use crate::deferred::Due;
use crate::driver::{Borrowed, Owned, RawHandle, call, create, kind, property_list};
use crate::error::{Error, Result};
use crate::lifetime::{After, UsageLock};
use crate::quirks::{KeptSubBuffers, flags_to_allocate_now};

pub(super) enum Resource {
    /// No bytes, or SVM that other code owns.
    Unowned(Borrowed),
    Buffer(Owned<kind::Memory>),
    Svm(OwnedSvm),
}

/// An SVM allocation, freed when dropped. Its holder keeps the context alive, and drops it only
/// when no command uses it.
pub(super) struct OwnedSvm {
    pointer: Borrowed,
    /// The bytes of the guard between the driver's address and `pointer`.
    front: usize,
    context: Borrowed,
}

impl Drop for OwnedSvm {
    fn drop(&mut self) {
        let start = self.pointer.0.wrapping_byte_sub(self.front);
        // SAFETY: the address came from `clSVMAlloc` on this context, and is freed only here.
        let _ = unsafe { call!(clSVMFree(self.context.0, start)) };
    }
}

/// A driver allocation. It is always boxed, so that it passes between a pool and its allocations as
/// one word.
pub(crate) struct Block {
    resource: Resource,
    pub(super) capacity: usize,
    /// Its size class, if it belongs to a pool.
    pub(super) class: usize,
    pub(crate) usage: UsageLock,
    pub(crate) sub_buffers: KeptSubBuffers,
    /// The address of SVM, or of the host memory that a buffer lives in. Otherwise zero.
    pub(super) address: usize,
    /// The flags that the driver was given beyond the user's.
    pub(super) added_flags: u64,
    /// Whether it is a buffer with the flag `READ_ONLY`.
    pub(crate) kernels_only_read: bool,
    /// Whether the context keeps its buffer among its tables, so that dropping it frees nothing.
    pub(super) is_table: bool,
    /// Unique to this block. It counts down from `u64::MAX`, so it differs from every audit id too.
    pub(super) serial: u64,
    /// Left by its last owner, while it is in a pool.
    pub(super) spare_cell: Option<SpareCell>,
    /// It comes after `resource`, which may lie in its outer buffer.
    pub(super) checked: Option<Box<Checked>>,
}

impl Block {
    pub(super) fn new(resource: Resource, capacity: usize) -> Box<Self> {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(u64::MAX);
        let serial = NEXT_SERIAL.fetch_sub(1, Ordering::Relaxed);
        let address = match &resource {
            Resource::Unowned(pointer) | Resource::Svm(OwnedSvm { pointer, .. }) => {
                pointer.0.addr()
            }
            Resource::Buffer(_) => 0,
        };
        let (usage, sub_buffers, added_flags, kernels_only_read, spare_cell) = Default::default();
        Box::new(Self {
            resource,
            capacity,
            usage,
            sub_buffers,
            address,
            added_flags,
            kernels_only_read,
            serial,
            spare_cell,
            class: 0,
            is_table: false,
            checked: is_checking().then(Box::default),
        })
    }

    pub(super) fn empty() -> Box<Self> {
        Self::new(Resource::Unowned(Borrowed(null_mut())), 0)
    }

    /// A buffer. `properties` are the keys and values of extensions.
    ///
    /// # Safety
    /// `host` is null, or valid for `size` bytes for as long as `flags` need it. A property that
    /// the driver takes for a pointer or a handle is a valid one.
    pub(super) unsafe fn buffer(
        context: &Context,
        flags: u64,
        size: usize,
        host: RawHandle,
        properties: &[(u64, u64)],
        guards: Option<Guards>,
    ) -> Result<Box<Self>> {
        let added_flags = if properties.is_empty() { added_flags(context, flags) } else { 0 };
        let (raw, flags) = (context.raw(), flags | added_flags);
        let guards = guards.filter(|_| properties.is_empty() && Guards::suit(flags));
        // Where that fails, the plain call succeeds or says why in its own words.
        // SAFETY: the caller vouches for `host`.
        let guarded = guards.and_then(|it| unsafe { it.buffer(context, flags, size, host) }.ok());
        let (inner, outer) = guarded.map(|[inner, outer]| (inner, outer)).unzip();
        // SAFETY: the context is alive, the caller vouches for the rest, and the buffer is ours.
        let plain = || unsafe {
            Owned::adopt(if properties.is_empty() {
                create!(clCreateBuffer(raw, flags, size, host))?
            } else {
                let list = property_list(properties);
                create!(clCreateBufferWithProperties(raw, list.as_ptr(), flags, size, host))?
            })
        };
        let mut block = Self::new(Resource::Buffer(inner.map_or_else(plain, Ok)?), size);
        if let Some(checked) = block.checked.as_mut().filter(|_| outer.is_some()) {
            (checked.guards, checked.outer) = (guards, outer);
        }
        block.added_flags = added_flags;
        block.kernels_only_read = flags & cl::CL_MEM_READ_ONLY != 0;
        block.address =
            if flags & cl::CL_MEM_USE_HOST_PTR == 0 { 0 } else { host.expose_provenance() };
        Ok(block)
    }

    /// The arguments have been checked, since the driver answers bad ones with null as well.
    pub(super) fn svm(
        context: &Context,
        flags: u64,
        size: usize,
        alignment: u32,
    ) -> Result<Box<Self>> {
        let guards = Guards::for_block(context, size);
        let (front, total) = guards.map_or((0, size), |it| (it.front, it.around(size)));
        // SAFETY: the context is alive, and its devices have SVM.
        let pointer = unsafe { call!(clSVMAlloc(context.raw(), flags, total, alignment)) }?;
        if pointer.is_null() {
            let status = cl::CL_MEM_OBJECT_ALLOCATION_FAILURE;
            return Err(Error::driver("clSVMAlloc", status).about("it returned null"));
        }
        let pointer = Borrowed(pointer.wrapping_byte_add(front));
        let svm = OwnedSvm { pointer, front, context: Borrowed(context.raw()) };
        let mut block = Self::new(Resource::Svm(svm), size);
        if let Some(checked) = &mut block.checked {
            checked.guards = guards;
            checked.svm_flags = flags;
        }
        Ok(block)
    }

    /// The `cl_mem`, or the SVM address.
    #[inline]
    pub(super) fn raw(&self) -> RawHandle {
        match &self.resource {
            Resource::Unowned(pointer) | Resource::Svm(OwnedSvm { pointer, .. }) => pointer.0,
            Resource::Buffer(handle) => handle.raw(),
        }
    }

    pub(super) fn is_foreign(&self) -> bool {
        matches!(self.resource, Resource::Unowned(_))
    }

    /// Its record of use and its sub-buffers, which the work-arounds change together.
    pub(super) fn for_quirks(&self) -> (&UsageLock, &KeptSubBuffers) {
        (&self.usage, &self.sub_buffers)
    }

    /// Frees the block as soon as that is safe. The caller holds no lock.
    pub(super) fn free_when_safe(mut self, context: &Context) {
        let usage = self.usage.get_mut();
        let sub_buffers = context.quirks().take_sub_buffers(&mut self.sub_buffers);
        let checked = self.checked.take();
        let must_wait = match self.resource {
            Resource::Unowned(_) => false,
            // The driver defers a buffer's deletion itself, but a release under a command that
            // waits for a user event is undefined.
            Resource::Buffer(_) => {
                context.has_gates()
                    || sub_buffers.must_wait()
                    || checked.as_ref().is_some_and(|it| it.must_outlive_commands(context))
            }
            Resource::Svm(_) => true,
        };
        let (stamps, deletion) = (usage.stamps(After::All), usage.deletion.take());
        if !self.is_table {
            context.throttle().add(&stamps, self.capacity);
        }
        if must_wait && !stamps.is_empty() {
            context.keep_pending(
                stamps,
                self.capacity,
                (sub_buffers, self.resource, checked, deletion),
            );
        } else if let Resource::Buffer(handle) = self.resource {
            drop((sub_buffers, handle, checked, deletion));
            // Host memory may have been waiting for this deletion, and no later call need come.
            crate::lifetime::pending::reap();
        }
    }
}

/// The flags that new memory gets beyond the user's.
pub(super) fn added_flags(context: &Context, flags: u64) -> u64 {
    flags_to_allocate_now(context.devices().iter().all(|device| device.limits().is_cpu), flags)
}

/// Refuses a size that no allocation in this context can have.
#[inline]
pub(super) fn check_size(call: &'static str, context: &Context, size: usize) -> Result<()> {
    let limit = context.max_alloc_size();
    if (1..=limit).contains(&size) { Ok(()) } else { Err(impossible_size(call, size, limit)) }
}

#[cold]
fn impossible_size(call: &'static str, size: usize, limit: usize) -> Error {
    let cause = match size {
        0 => "the size is zero".into(),
        _ => format!("{size} bytes are more than the device's largest allocation, {limit}"),
    };
    Error::refused(call, cl::CL_INVALID_BUFFER_SIZE, cause)
}

/// Allocates, and if memory has run out, does so once more after reclaiming all that can be.
pub(super) fn with_retry(
    context: &Context,
    size: usize,
    allocate: impl Fn() -> Result<Box<Block>>,
) -> Result<Box<Block>> {
    // What cannot be computed raises when it is read.
    let _ = context.start_deferred(Due::Hoarding);
    context.wait_for_room()?;
    crate::lifetime::pending::reap();
    match allocate() {
        Err(error) if error.is_out_of_memory() => retry(context, size, allocate),
        result => result,
    }
}

pub(super) fn retry(
    context: &Context,
    size: usize,
    allocate: impl Fn() -> Result<Box<Block>>,
) -> Result<Box<Block>> {
    context.reclaim_memory()?;
    allocate().map_err(|error| {
        if !error.is_out_of_memory() {
            return error;
        }
        let gate = "; memory under commands that wait for a user event cannot be freed yet";
        let cause = format!(
            "{error}, also after the pools gave back what they held{}. Drop other allocations, or \
             work in smaller batches\n{}",
            if context.is_gated() { gate } else { "" },
            context.memory_report(),
        );
        #[cfg(feature = "tracing")]
        tracing::warn!(target: "clkeep::memory", requested = size, cause, "out of memory");
        Error::OutOfMemory { call: error.call(), requested: size, cause }
    })
}
