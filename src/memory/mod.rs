//! Device memory: buffers, shared virtual memory, allocators and pools.

mod allocator;
mod block;
mod buffer;
mod checked;
mod constant_tables;
mod context;
mod failures;
mod free_lists;
mod guards;
mod image;
mod image_layout;
mod lease;
mod lending;
#[cfg(all(test, loom))]
mod loom_tests;
mod object;
mod pipe;
mod placement;
mod pool;
mod probe;
mod recent_writes;
mod release;
mod shared;
mod shared_cap;
mod size_class;
mod svm;
mod watch;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use opencl_sys as cl;

pub use allocator::{Allocator, BufferAllocator, SVMAllocator};
pub use buffer::{Buffer, MemFlags};
pub(crate) use checked::{Allocation, Issuer, POISON, Use};
pub(crate) use guards::Guards;
pub use image::Image;
pub use image_layout::{ImageFormat, ImageLayout, ImageType};
pub use pipe::Pipe;
pub use placement::Placement;
pub use pool::{MemoryPool, SVMPool};
pub(crate) use probe::{Address, Batch, Extent, Probe};
pub use recent_writes::RecentWrites;
pub use size_class::SizeClasses;
pub use svm::{SVMAllocation, SVMFlags};
pub(crate) use watch::{HostWrites, Watch};

use crate::census::settings::is_checking;
use crate::census::{Kind, Token};
use crate::context::Context;
use crate::driver::{Borrowed, Owned, RawHandle, is_forked, kind, refuse_if_forked};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::handle::{Registry, handle};
use crate::lifetime::{After, RiskyWrite, Stamps};
use crate::queue::Queue;
use crate::sync::modelled::{AtomicBool, Weak};
use block::Block;
use shared::{Shared, SpareCell};

/// The most bytes that clkeep's own kernels load or store at once.
pub(crate) const WIDEST_LOAD: usize = 16;

/// Any device allocation: a [`Buffer`] or an [`SVMAllocation`], pooled or not, whole or a part, or
/// else an [`Image`] or a [`Pipe`].
///
/// It may be dropped at any time: the memory is not freed, and no other owner's command touches it,
/// until the commands that use it have ended. New memory reads as zeros.
#[derive(Clone)]
pub struct Memory(Shared);

struct Inner {
    /// The `cl_mem` or the SVM address, owned by `body`. Null if there are no bytes.
    raw: Borrowed,
    size: usize,
    is_svm: bool,
    alignment: u8,
    opaque: Option<Box<object::Opaque>>,
    /// Whether the memory has yet to be filled with zeros. A part uses the flag of its whole.
    blank: AtomicBool,
    /// Whether other code has `raw`, and may use the memory in commands that do not name it.
    exported: AtomicBool,
    /// Whether a [`WeakMemory`] has ever been made of it.
    has_had_weak: AtomicBool,
    watch: watch::WatchState,
    body: Body,
    token: Token,
}

enum Body {
    /// `block` is `None` only while being dropped.
    Whole {
        block: Option<Box<Block>>,
        owner: Owner,
    },
    Part {
        sub_buffer: Option<Owned<kind::Memory>>,
        whole: Memory,
        offset: usize,
    },
}

/// What an allocation keeps alive, and where its block goes when it is dropped.
enum Owner {
    Context(Context),
    Allocator(Arc<allocator::AnyAllocator>),
    Pool(lease::Lease),
}

static BUFFERS: Registry<Inner> = Registry::new();
static SVM: Registry<Inner> = Registry::new();

handle!(Memory);

impl Memory {
    #[inline]
    #[track_caller]
    fn whole(mut block: Box<Block>, size: usize, is_svm: bool, owner: Owner) -> Self {
        let owner_id = match &owner {
            Owner::Context(context) => context.id(),
            Owner::Allocator(allocator) => allocator.token.id(),
            Owner::Pool(pool) => pool.token.id(),
        };
        if !matches!(owner, Owner::Pool(_)) && !block.is_foreign() {
            owner.context().ledger().add_unpooled(size);
        }
        if let Some(checked) = &mut block.checked {
            checked.pass_to_next_owner();
        }
        let cell = block.spare_cell.take().unwrap_or_else(SpareCell::new);
        Self(cell.fill(Inner {
            raw: Borrowed(block.raw()),
            size,
            is_svm,
            alignment: alignment_of(block.address),
            opaque: None,
            blank: AtomicBool::new(size > 0),
            exported: AtomicBool::new(false),
            has_had_weak: AtomicBool::new(false),
            watch: Default::default(),
            token: Token::new(kind_of(is_svm), size, &[owner_id]),
            body: Body::Whole { block: Some(block), owner },
        }))
    }

    /// A part of this memory. `raw` is its handle or address, and `offset` counts from the start of
    /// the block.
    #[track_caller]
    fn part(
        &self,
        raw: RawHandle,
        sub_buffer: Option<Owned<kind::Memory>>,
        offset: usize,
        size: usize,
    ) -> Self {
        let whole = self.root().clone();
        Self(SpareCell::new().fill(Inner {
            raw: Borrowed(raw),
            size,
            is_svm: self.is_svm(),
            alignment: alignment_of(self.block().address.wrapping_add(offset)),
            opaque: None,
            blank: AtomicBool::new(false),
            exported: AtomicBool::new(false),
            has_had_weak: AtomicBool::new(false),
            watch: Default::default(),
            token: Token::new(kind_of(self.is_svm()), 0, &[whole.id()]),
            body: Body::Part { sub_buffer, whole, offset },
        }))
    }

    /// Its size in bytes: what was asked for, even if a pool's block is larger.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// Whether it is shared virtual memory rather than a buffer.
    #[inline]
    pub fn is_svm(&self) -> bool {
        self.0.is_svm
    }

    /// The context that it belongs to.
    #[inline]
    pub fn context(&self) -> &Context {
        match &self.0.body {
            Body::Whole { owner, .. } => owner.context(),
            Body::Part { whole, .. } => whole.context(),
        }
    }

    /// Whether it came from a pool, or is a part of memory that did.
    pub fn is_pooled(&self) -> bool {
        matches!(self.root().0.body, Body::Whole { owner: Owner::Pool(_), .. })
    }

    /// The queue of the allocator that it came from, if there is one.
    pub fn allocator_queue(&self) -> Option<&Queue> {
        match &self.root().0.body {
            Body::Whole { owner: Owner::Allocator(allocator), .. } => allocator.queue.as_ref(),
            Body::Whole { owner: Owner::Pool(pool), .. } => pool.allocator.queue.as_ref(),
            _ => None,
        }
    }

    /// Whether the two are the same allocation, or parts of one.
    pub fn shares_block_with(&self, other: &Self) -> bool {
        self.root() == other.root()
    }

    /// Where it starts in the allocation that it is a part of, in bytes.
    pub fn offset_in_block(&self) -> usize {
        match self.0.body {
            Body::Whole { .. } => 0,
            Body::Part { offset, .. } => offset,
        }
    }

    /// A number that changes whenever a command that may write the allocation is enqueued.
    pub(crate) fn write_count(&self) -> u64 {
        self.block().usage.lock().writes
    }

    /// The greatest power of two, up to [`WIDEST_LOAD`], that divides the address where it starts.
    #[inline]
    pub(crate) fn alignment(&self) -> usize {
        self.0.alignment.into()
    }

    /// Whether the address where it starts is a multiple of `alignment`. That of a buffer in the
    /// driver's own memory always is.
    pub(crate) fn is_aligned_to(&self, alignment: usize) -> bool {
        self.block().address.wrapping_add(self.offset_in_block()).is_multiple_of(alignment)
    }

    /// Saves filling new memory with zeros, which otherwise happens at its first use unless that
    /// overwrites all of it. On a part, this counts for the whole allocation. Under the
    /// [checks](crate::check) it gets poison instead.
    ///
    /// # Safety
    /// Nothing is computed from a byte that has not been written.
    #[inline]
    pub unsafe fn assume_init(&self) {
        if !(is_checking() && self.start_poisoned()) {
            self.set_filled();
        }
    }

    /// Events after which everything written so far is in place. Empty if it already is.
    pub fn write_events(&self) -> Result<Vec<Event>> {
        refuse_if_forked()?;
        self.note_writes_awaited();
        Event::of_stamps(self.context(), self.unfinished_writes())
    }

    /// The commands that write the allocation and are not known to have ended.
    pub(crate) fn unfinished_writes(&self) -> Stamps {
        self.unfinished(After::Writes)
    }

    pub(crate) fn unfinished(&self, after: After) -> Stamps {
        self.block().usage.lock().stamps(after)
    }

    /// Declares that the event's command writes this memory. Ordered commands then wait for it,
    /// the memory outlives it, and if it fails, so do reads of the memory.
    pub fn add_event(&self, event: &Event) -> Result<()> {
        self.add_event_for(0..self.size(), event)
    }

    /// Like [`add_event`](Self::add_event) for a command that writes only these `bytes`. If it
    /// fails, the others stay readable.
    pub fn add_event_for(&self, bytes: std::ops::Range<usize>, event: &Event) -> Result<()> {
        refuse_if_forked()?;
        self.context().check_owns("add_event", "the event", event.context())?;
        self.start_readers()?;
        let stamp = event.stamp();
        let mut usage = self.block().usage.lock();
        usage.record_stamp(&stamp, After::Writes);
        let [start, end] =
            [bytes.start, bytes.end].map(|at| self.offset_in_block() + at.min(self.size()));
        if start < end && self.context().gates().may_have_failures() {
            let write = RiskyWrite { event: event.bare().clone(), stamp: stamp.clone() };
            usage.failed_bytes.get_or_insert_default().add_risky_write(start..end, write, &[]);
            let may_fail = self.context().gates().may_abandon_commands();
            usage.update_failed_bytes(self.root().size(), may_fail);
        }
        drop(usage);
        self.note_write_at(event, stamp);
        self.note_added_event(event);
        Ok(())
    }

    /// Keeps `payload` until the commands so far that use this memory have ended. It is then
    /// dropped by a later clkeep call.
    pub fn keep_while_in_use(&self, payload: impl Send + 'static) {
        if !is_forked() {
            crate::lifetime::pending::keep(self.unfinished(After::All), payload);
        }
    }

    #[inline]
    pub(crate) fn raw(&self) -> RawHandle {
        self.0.raw.0
    }

    /// The whole allocation that this is, or is a part of.
    #[inline]
    pub(crate) fn root(&self) -> &Self {
        match &self.0.body {
            Body::Whole { .. } => self,
            // An image over a sub-buffer is a part of a part.
            Body::Part { whole, .. } => whole.root(),
        }
    }

    #[inline]
    pub(crate) fn block(&self) -> &Block {
        match &self.0.body {
            Body::Whole { block, .. } => block.as_ref().expect("the block is there until the drop"),
            Body::Part { whole, .. } => whole.block(),
        }
    }

    #[inline]
    pub(crate) fn is_blank(&self) -> bool {
        self.root().0.blank.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn set_filled(&self) {
        self.root().0.blank.store(false, Ordering::Relaxed);
    }

    pub(crate) fn downgrade(&self) -> WeakMemory {
        WeakMemory(self.0.downgrade())
    }

    /// Where this allocation's record of use comes in the order of locks.
    #[inline]
    pub(crate) fn lock_order(&self) -> usize {
        self.block().usage.address()
    }

    /// A number that identifies the driver object behind [`raw`](Self::raw). The driver may give a
    /// freed handle to a new object, but this number is never used again. A pooled block keeps it
    /// from one owner to the next.
    #[inline]
    pub(crate) fn handle_serial(&self) -> u64 {
        match self.0.body {
            Body::Whole { .. } => self.block().serial,
            Body::Part { .. } => self.id(),
        }
    }

    /// Refuses a range of bytes that is not all inside.
    pub(crate) fn check_range(
        &self,
        call: &'static str,
        offset: usize,
        bytes: usize,
    ) -> Result<()> {
        if !self.is_linear() {
            let cause = format!("{self:?} has no byte offsets: it is neither a buffer nor SVM");
            return Err(Error::refused(call, cl::CL_INVALID_MEM_OBJECT, cause));
        }
        if offset.checked_add(bytes).is_some_and(|end| end <= self.size()) {
            return Ok(());
        }
        let cause = format!("{bytes} bytes at offset {offset} do not fit in {} bytes", self.size());
        Err(Error::refused(call, cl::CL_INVALID_VALUE, cause))
    }
}

/// A reference that does not keep the memory alive. While it exists no other allocation gets the
/// same address.
#[derive(Clone)]
pub(crate) struct WeakMemory(Weak<Inner>);

impl WeakMemory {
    pub(crate) fn upgrade(&self) -> Option<Memory> {
        Shared::upgrade(&self.0).map(Memory)
    }

    pub(crate) fn is(&self, memory: &Memory) -> bool {
        self.0.as_ptr() == Arc::as_ptr(&memory.0)
    }
}

#[inline]
fn alignment_of(address: usize) -> u8 {
    1 << (address | WIDEST_LOAD).trailing_zeros()
}

fn kind_of(is_svm: bool) -> Kind {
    if is_svm { Kind::SVMAllocation } else { Kind::Buffer }
}

fn registry(is_svm: bool) -> &'static Registry<Inner> {
    if is_svm { &SVM } else { &BUFFERS }
}

/// The size in bytes of `len` elements, or an error if that overflows.
pub(crate) fn bytes_of<T>(call: &'static str, len: usize) -> Result<usize> {
    len.checked_mul(size_of::<T>()).ok_or_else(|| {
        let cause = format!("the size of {len} elements of {} bytes overflows", size_of::<T>());
        Error::refused(call, cl::CL_INVALID_BUFFER_SIZE, cause)
    })
}

/// `len` zeros, or an error where `vec!` would end the process.
pub(crate) fn zeroed_on_host<T: bytemuck::Pod>(call: &'static str, len: usize) -> Result<Vec<T>> {
    let requested = bytes_of::<T>(call, len)?;
    let cause = || "the host has no room for them".into();
    bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory {
        call,
        requested,
        cause: cause(),
    })
}

impl Owner {
    #[inline]
    fn context(&self) -> &Context {
        match self {
            Self::Context(context) => context,
            Self::Allocator(allocator) => &allocator.context,
            Self::Pool(pool) => &pool.allocator.context,
        }
    }
}

/// Makes a newtype over [`Memory`] a view of it that knows which kind it is.
macro_rules! memory_type {
    ($type:ident) => {
        impl $type {
            /// Turns this handle into a pointer that still counts as an owner.
            pub fn into_ptr(self) -> *const std::ffi::c_void {
                self.0.into_ptr()
            }

            /// Turns a pointer from [`into_ptr`](Self::into_ptr) back into its handle.
            ///
            /// # Safety
            /// The pointer came from `into_ptr` of this type, and is turned back only once.
            pub unsafe fn from_ptr(pointer: *const std::ffi::c_void) -> Self {
                // SAFETY: the caller's promise.
                Self(unsafe { Memory::from_ptr(pointer) })
            }
        }

        impl std::ops::Deref for $type {
            type Target = Memory;

            fn deref(&self) -> &Memory {
                &self.0
            }
        }

        impl From<$type> for Memory {
            fn from(memory: $type) -> Self {
                memory.0
            }
        }

        impl TryFrom<Memory> for $type {
            type Error = $crate::Error;

            fn try_from(memory: Memory) -> Result<Self> {
                if memory.kind() == $crate::census::Kind::$type {
                    return Ok(Self(memory));
                }
                let cause = format!("{memory:?} is no {}", stringify!($type));
                Err($crate::Error::refused("try_from", opencl_sys::CL_INVALID_MEM_OBJECT, cause))
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

use memory_type;
