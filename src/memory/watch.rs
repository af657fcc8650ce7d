//! Memory that deferred work will read later.
//!
//! A [`Watch`] counts as a reader of its allocation, and no write is enqueued while there are
//! readers: the writer starts them first. Memory that can change without a command cannot be
//! watched.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Instant;

use super::{Body, Memory, Owner};
use crate::blocking::{block, nap};
use crate::deferred::Due;
use crate::error::Result;

/// What a whole allocation knows of deferred work.
///
/// A reader counts itself and then looks for other ways to write; whoever opens such a way does the
/// reverse. With sequential consistency, at least one of them sees the other.
#[derive(Default)]
pub(super) struct WatchState {
    readers: AtomicUsize,
    /// The [`HostWrites`] that exist.
    host_writers: AtomicUsize,
    /// Whether a command has used it that was enqueued later than the program asked.
    has_late_use: AtomicBool,
}

/// A promise that the memory keeps its contents, until this is dropped or its work has been
/// started.
pub(crate) struct Watch(Option<Memory>);

/// While this lives, the host may write the memory through a mapping.
pub(crate) struct HostWrites(Memory);

impl Watch {
    /// Watches `memory`, unless it can change unseen or holds the result of a failed command.
    #[inline]
    pub(crate) fn new(memory: Memory) -> Option<Watch> {
        Some(Watch::of_result(memory)).filter(|watch| watch.memory().can_be_watched())
    }

    /// Watches memory that is known to allow it: new memory, or memory that is being watched.
    #[inline]
    pub(crate) fn of_result(memory: Memory) -> Watch {
        memory.root().0.watch.readers.fetch_add(1, SeqCst);
        Watch(Some(memory))
    }

    #[inline]
    pub(crate) fn memory(&self) -> &Memory {
        self.0.as_ref().expect("the memory is there until the end")
    }

    /// Stops watching, and leaves it to the caller to drop the memory.
    #[inline]
    pub(crate) fn end(&mut self) -> Option<Memory> {
        self.0.take().inspect(|memory| _ = memory.root().0.watch.readers.fetch_sub(1, SeqCst))
    }
}

impl Drop for Watch {
    #[inline]
    fn drop(&mut self) {
        self.end();
    }
}

impl HostWrites {
    pub(crate) fn new(memory: &Memory) -> HostWrites {
        memory.root().0.watch.host_writers.fetch_add(1, SeqCst);
        HostWrites(memory.root().clone())
    }
}

impl Drop for HostWrites {
    fn drop(&mut self) {
        self.0.0.watch.host_writers.fetch_sub(1, SeqCst);
    }
}

impl Memory {
    /// Whether only commands that clkeep sees can write it, and its bytes are all good.
    #[inline]
    pub(crate) fn can_be_watched(&self) -> bool {
        let Body::Whole { block: Some(block), .. } = &self.0.body else { return false };
        let is_in_host_memory = block.is_foreign() || (block.address != 0 && !self.is_svm());
        let may_change = is_in_host_memory
            || self.0.exported.load(SeqCst)
            || self.0.watch.host_writers.load(SeqCst) != 0;
        let has_failed = || self.context().gates().may_have_failures() && self.has_failed_bytes();
        !may_change && !has_failed()
    }

    /// Whether deferred work will read the allocation.
    #[inline]
    pub(crate) fn has_deferred_readers(&self) -> bool {
        self.root().0.watch.readers.load(SeqCst) != 0
    }

    /// Enqueues that work. The caller holds no lock, and no [`Watch`] of this memory.
    pub(crate) fn start_readers(&self) -> Result<()> {
        self.start_until_unwatched(Due::ReadersOf(self.root().id()))
    }

    /// The same, before the handle or the address goes to other code. Its commands cannot follow
    /// late ones, so this waits for them.
    pub(crate) fn settle_deferred_work(&self) {
        let _ = self.start_until_unwatched(Due::ReadersOrLose(self.root().id()));
        if self.root().0.watch.has_late_use.swap(false, Relaxed) && !self.context().is_gated() {
            // A failure shows when the memory is read.
            let _ = self.wait_for_earlier_owners();
        }
    }

    fn start_until_unwatched(&self, due: Due) -> Result<()> {
        let mut since = None;
        while self.has_deferred_readers() {
            if let Some(since) = since {
                // Another thread is in the middle of recording a reader, or of dropping one.
                block(|| nap(Instant::now() - since));
            }
            self.context().start_deferred(due)?;
            since = since.or_else(|| Some(Instant::now()));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn note_late_use(&self) {
        self.0.watch.has_late_use.store(true, Relaxed);
    }

    /// Whether nothing can reach this whole allocation but this handle and its watches, and
    /// nothing has to tell it from a copy.
    pub(crate) fn is_private(&self) -> bool {
        self.has_only(1 + self.0.watch.readers.load(SeqCst))
    }

    /// Whether this handle and its watches are all that have it. It takes no lock.
    pub(crate) fn has_one_holder(&self) -> bool {
        self.0.is_held_only(1 + self.0.watch.readers.load(SeqCst))
    }

    /// Like [`is_private`](Self::is_private), if `references` counts the watches too.
    pub(crate) fn has_only(&self, references: usize) -> bool {
        self.0.is_held_only(references) && self.can_be_watched() && !self.is_read_only()
    }

    /// Shows it to the audit as a new allocation, when a result takes it over from a dead operand.
    pub(crate) fn renew(&self) {
        self.0.token.renew();
    }

    /// The id of the pool that it came from.
    pub(crate) fn pool_id(&self) -> Option<u64> {
        match &self.0.body {
            Body::Whole { owner: Owner::Pool(pool), .. } => Some(pool.token.id()),
            _ => None,
        }
    }
}
