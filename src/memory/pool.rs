//! Pools: keep dropped blocks, and hand them out again without asking the driver.

use std::sync::Arc;

use super::allocator::AnyAllocator;
use super::block::{Block, retry};
use super::free_lists::{FreeLists, Request, State};
use super::lease::{Lease, PoolOwner};
use super::{Allocator, Buffer, BufferAllocator, Memory, Owner};
use super::{SVMAllocation, SVMAllocator, SizeClasses, shared_cap};
use crate::census::{Kind, PoolStats, Token};
use crate::context::{AnyPool, Context};
use crate::driver::is_forked;
use crate::error::Result;
use crate::handle::handle;
use crate::lifetime::{After, Stamp, Stamps, pending};
use crate::queue::Queue;

/// With this many blocks of a class held, all busy on other queues, the host is far ahead of the
/// device. Waiting for one is then better than growing further.
const ENOUGH_BUSY_BLOCKS: usize = 4;

/// The inside of a [`MemoryPool`] or an [`SVMPool`].
pub(super) struct Pool {
    pub(super) free_lists: FreeLists<Box<Block>>,
    pub(super) classes: SizeClasses,
    pub(super) allocator: Arc<AnyAllocator>,
    pub(super) token: Token,
}

/// What it takes to ask the driver about a held block, outside the pool's lock.
struct BusyBlock {
    serial: u64,
    commands: Stamps,
    /// How many blocks its class holds.
    held: usize,
}

impl BusyBlock {
    #[cold]
    fn of(block: &mut Block, held: usize) -> Box<Self> {
        let commands = block.usage.get_mut().stamps(After::All);
        Box::new(Self { serial: block.serial, commands, held })
    }

    /// Whether its commands have ended, or are worth waiting for.
    fn will_do(&self) -> bool {
        self.commands.iter().all(Stamp::poll)
            || (self.held >= ENOUGH_BUSY_BLOCKS && !self.commands.iter().any(Stamp::may_be_gated))
    }
}

impl Pool {
    #[track_caller]
    fn new(kind: Kind, allocator: &Arc<AnyAllocator>, classes: SizeClasses) -> Arc<Self> {
        let pool = Arc::new(Self {
            free_lists: FreeLists::new(allocator.context.least_memory() / 4),
            classes,
            token: Token::new(kind, 0, &[allocator.token.id()]),
            allocator: allocator.clone(),
        });
        if !is_forked() {
            allocator.context.add_pool(Arc::<Self>::downgrade(&pool));
            shared_cap::join(&pool);
        }
        pool
    }

    fn leases(&self) -> usize {
        self.read(|state| state.leases)
    }

    /// Changes the shared state, and keeps the audit's figure in step.
    #[inline]
    pub(super) fn update<T>(&self, action: impl FnOnce(&mut State<Box<Block>>) -> T) -> T {
        self.free_lists.with(|state| {
            let result = action(state);
            self.token.set_bytes(state.stats.held_bytes);
            result
        })
    }

    /// Frees every held block.
    pub(super) fn trim(&self) {
        self.evict(State::evict_all);
    }

    /// Frees the blocks that `action` takes off the free lists.
    fn evict(&self, action: impl FnOnce(&mut State<Box<Block>>) -> Vec<Box<Block>>) {
        if !is_forked() {
            self.free(self.update(action));
        }
    }

    #[cold]
    #[allow(clippy::vec_box, reason = "blocks are always boxed")]
    pub(super) fn free(&self, blocks: Vec<Box<Block>>) {
        for block in blocks {
            self.allocator.context.ledger().release(block.capacity);
            block.free_when_safe(&self.allocator.context);
        }
    }

    fn read<T: Default>(&self, read: impl FnOnce(&mut State<Box<Block>>) -> T) -> T {
        if is_forked() { T::default() } else { self.free_lists.with(read) }
    }

    #[inline]
    fn request(&self, size: usize) -> Request {
        Request { class: self.classes.class_of(size), size }
    }

    #[inline]
    #[track_caller]
    fn allocate(&self, queue: Option<&Queue>, size: usize) -> Result<Memory> {
        self.allocator.check(queue, size)?;
        let block =
            if size == 0 { self.no_block() } else { self.block(queue, self.request(size))? };
        // SAFETY: handing out a block counts a lease.
        let owner = Owner::Pool(unsafe { Lease::new(self) });
        Ok(Memory::whole(block, size, self.allocator.is_svm(), owner))
    }

    #[cold]
    fn no_block(&self) -> Box<Block> {
        self.free_lists.lock().leases += 1;
        Block::empty()
    }

    /// Any block is safe, since its new owner's commands wait for its old owner's. The choice
    /// only avoids waits, above all for a command that is behind a user event.
    #[inline]
    fn block(&self, queue: Option<&Queue>, request: Request) -> Result<Box<Block>> {
        let gated = self.allocator.context.has_gates();
        let expected = self.allocator.queue.as_ref().filter(|_| !gated);
        let queue = queue.or(expected).map(Queue::state);
        let needs_no_wait = |block: &mut Box<Block>| block.usage.get_mut().is_free_for(queue);
        let mut oldest = None;
        let is_worth_a_wait = |block: &mut Box<Block>, held| {
            let is_enough = held >= ENOUGH_BUSY_BLOCKS;
            let takes_it = !gated && (queue.is_none() || is_enough);
            oldest = (!takes_it).then(|| BusyBlock::of(block, held));
            takes_it
        };
        match self.update(|state| state.take(request, needs_no_wait, is_worth_a_wait)) {
            Some(block) => Ok(block),
            None => self.busy_or_new_block(request, oldest),
        }
    }

    /// Takes the oldest block of the class if the driver says that it will do, or else a new one.
    #[cold]
    fn busy_or_new_block(
        &self,
        request: Request,
        mut oldest: Option<Box<BusyBlock>>,
    ) -> Result<Box<Block>> {
        while let Some(serial) = oldest.take().filter(|it| it.will_do()).map(|it| it.serial) {
            // Another thread may have taken it meanwhile.
            let is_the_same = |block: &mut Box<Block>, held| {
                oldest = (block.serial != serial).then(|| BusyBlock::of(block, held));
                oldest.is_none()
            };
            if let Some(block) = self.update(|state| state.take(request, |_| false, is_the_same)) {
                return Ok(block);
            }
        }
        self.new_block(request)
    }

    #[cold]
    fn new_block(&self, request: Request) -> Result<Box<Block>> {
        self.allocator.context.wait_for_room()?;
        pending::reap();
        let is_exact = self.allocator.context.driver().needs_exact_blocks();
        let capacity = match is_exact {
            true => request.size,
            false => {
                self.classes.size_of(request.class).min(self.allocator.context.max_alloc_size())
            }
        };
        let allocate = || self.allocator.block(capacity);
        let mut block = match allocate() {
            Err(error) if error.is_out_of_memory() => {
                if let Some(busy) = self.update(|state| state.take(request, |_| false, |_, _| true))
                {
                    return Ok(busy);
                }
                self.update(|state| state.stats.retries += 1);
                retry(&self.allocator.context, request.size, allocate)
            }
            result => result,
        }?;
        block.class = request.class;
        block.usage.get_mut().is_spent = is_exact;
        self.update(|state| state.add_new(request, capacity));
        self.allocator.context.ledger().reserve(block.capacity);
        Ok(block)
    }
}

impl AnyPool for Pool {
    fn id(&self) -> u64 {
        self.token.id()
    }

    fn stats(&self) -> PoolStats {
        self.read(|state| state.stats)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.trim();
        if !is_forked() {
            self.allocator.context.ledger().add_dropped_pool(self.stats());
        }
    }
}

macro_rules! pool {
    ($(#[$doc:meta])* $type:ident of $memory:ident from $allocator:ident) => {
        $(#[$doc])*
        ///
        /// A dropped allocation's block is held for reuse, up to a cap on held bytes. It may be
        /// dropped while commands use it: its next owner's commands wait for them, on any queue.
        /// When memory runs out, all pools of the device give back what they hold, and the
        /// allocation is tried again.
        #[derive(Clone)]
        pub struct $type(Arc<PoolOwner>);

        handle!($type over PoolOwner, and leases);

        impl $type {
            /// A pool over this allocator, which it keeps alive.
            #[track_caller]
            pub fn new(allocator: &$allocator) -> Self {
                Self::with_size_classes(allocator, SizeClasses::default())
            }

            /// Like [`new`](Self::new), with finer or coarser size classes.
            #[track_caller]
            pub fn with_size_classes(allocator: &$allocator, classes: SizeClasses) -> Self {
                Self(Arc::new(PoolOwner(Pool::new(Kind::$type, &allocator.0, classes))))
            }

            /// A pool over the default allocator for this queue.
            #[track_caller]
            pub fn for_queue(queue: &Queue) -> Result<Self> {
                Ok(Self::new(&$allocator::new(queue)?))
            }

            /// `size` bytes, which may be none, that read as zeros. They keep this pool alive.
            ///
            /// # Errors
            /// [`Error::Refused`](crate::Error::Refused) for more than the device's largest
            /// allocation, and [`Error::OutOfMemory`](crate::Error::OutOfMemory).
            #[inline]
            #[track_caller]
            pub fn allocate(&self, size: usize) -> Result<$memory> {
                self.0.allocate(None, size).map($memory)
            }

            /// The allocator that new blocks come from.
            pub fn allocator(&self) -> $allocator {
                $allocator(self.0.allocator.clone())
            }

            /// The context that the memory belongs to.
            pub fn context(&self) -> &Context {
                &self.0.allocator.context
            }

            /// The sizes in which it keeps blocks.
            pub fn size_classes(&self) -> SizeClasses {
                self.0.classes
            }

            /// What it has handed out and what it holds.
            pub fn stats(&self) -> PoolStats {
                self.0.stats()
            }

            /// The cap on held bytes. At first it is a quarter of the device's memory, for all
            /// of the device's pools together.
            pub fn max_held_bytes(&self) -> usize {
                self.0.read(|state| state.max_held_bytes)
            }

            /// Gives the pool a cap of its own. The blocks held longest are freed first.
            pub fn set_max_held_bytes(&self, bytes: usize) {
                self.0.evict(|state| state.set_cap(bytes));
            }

            /// Frees every held block, each as soon as its last command has ended.
            pub fn free_held(&self) {
                self.0.trim();
            }

            /// Frees every held block, and from now on every dropped one: a cap of zero.
            pub fn stop_holding(&self) {
                self.set_max_held_bytes(0);
            }
        }

        // SAFETY: a block is handed out again only after its last handle has gone.
        unsafe impl Allocator for $type {
            #[inline]
            fn allocate_for(&self, queue: &Queue, size: usize) -> Result<Memory> {
                self.0.allocate(Some(queue), size)
            }

            fn has_pooled(&self, memory: &Memory) -> bool {
                memory.pool_id() == Some(self.id())
            }
        }
    };
}

pool! {
    /// A pool of buffers. It works on every device.
    ///
    /// ```
    /// use clkeep::{Buf, MemoryPool, Queue};
    ///
    /// let queue = Queue::preferred()?;
    /// let pool = MemoryPool::for_queue(&queue)?;
    /// for _ in 0..3 {
    ///     Buf::<f32>::zeros_in(&queue, &pool, 1000)?;
    /// }
    /// assert_eq!(pool.stats().misses, 1); // the driver made one block
    /// # Ok::<(), clkeep::Error>(())
    /// ```
    MemoryPool of Buffer from BufferAllocator
}

pool! {
    /// A pool of shared virtual memory. It is used as a [`MemoryPool`] is.
    SVMPool of SVMAllocation from SVMAllocator
}
