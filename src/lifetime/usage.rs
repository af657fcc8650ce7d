//! A block's record of the commands that may still be using it.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{AwaitedAtExit, FailedBytes, QueueState, Stamp, Stamps, WriteNotes};
use crate::sync::{Mutex, rank};

pub(crate) type UsageLock = Mutex<Usage, rank::BlockUsage>;

/// Which earlier commands a new one must wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum After {
    /// Only those of the block's earlier owners, and those that clkeep enqueued unasked or late.
    Inherited,
    Writes,
    All,
}

/// Command numbers on one timeline; zero is none. An in-order queue has one entry however often it
/// uses the block, and an out-of-order queue has one for each command.
struct Use {
    queue: Arc<QueueState>,
    last: u64,
    write: u64,
    /// The last command of the class [`After::Inherited`].
    inherited: u64,
    /// The present owner's last write. It is cleared once that write is known to have been lost,
    /// and the block has been marked as failed.
    result: u64,
}

impl Use {
    fn is_known_complete(&self) -> bool {
        self.queue.timeline.is_known_complete(self.last)
    }
}

/// A safe mapping that exists. They are listed at run time: handles can be cloned and guards
/// forgotten, so the borrow checker cannot keep them apart.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Guard {
    /// Counted from the start of the block.
    pub(crate) bytes: Range<usize>,
    pub(crate) writes: bool,
}

#[derive(Default)]
pub(crate) struct Usage {
    uses: SmallVec<[Use; 1]>,
    pub(crate) guards: Vec<Guard>,
    /// `None` while every byte is good.
    pub(crate) failed_bytes: Option<Box<FailedBytes>>,
    /// Whether the block lives in host memory that must not be written.
    pub(crate) is_read_only: bool,
    /// How many commands that may write have been enqueued for the present owner.
    pub(crate) writes: u64,
    pub(crate) notes: Option<Box<WriteNotes>>,
    /// Whether the block must not go to another owner, as when an unmap has failed.
    pub(crate) is_spent: bool,
    /// The first watcher of the block's deletion. Drivers call such callbacks newest first.
    pub(crate) deletion: Option<AwaitedAtExit>,
}

impl Usage {
    /// The commands of that class that are not known to have ended.
    #[inline]
    pub(crate) fn unfinished(&self, after: After) -> impl Iterator<Item = (&Arc<QueueState>, u64)> {
        let numbered = self.uses.iter().map(move |entry| match after {
            After::Inherited => (&entry.queue, entry.inherited),
            After::Writes => (&entry.queue, entry.inherited.max(entry.write)),
            After::All => (&entry.queue, entry.last),
        });
        numbered.filter(|(queue, number)| !queue.timeline.is_known_complete(*number))
    }

    pub(crate) fn stamps(&self, after: After) -> Stamps {
        self.unfinished(after).map(|(queue, number)| queue.stamp(number)).collect()
    }

    /// Notes a command, and the narrowest class of later commands that must wait for it.
    #[inline(always)]
    pub(crate) fn record(&mut self, queue: &Arc<QueueState>, number: u64, class: After) {
        let entry = if self.is_all_on(queue) { &mut self.uses[0] } else { self.entry_for(queue) };
        entry.last = entry.last.max(number);
        match class {
            After::Inherited => entry.inherited = entry.inherited.max(number),
            After::Writes => entry.write = entry.write.max(number),
            After::All => return,
        }
        entry.result = entry.result.max(number);
        self.writes += 1;
    }

    /// Moves a command that has just been recorded to the class [`After::Inherited`].
    pub(crate) fn make_all_follow(&mut self, queue: &Arc<QueueState>, number: u64) {
        let is_its = |entry: &&mut Use| entry.last == number && Arc::ptr_eq(&entry.queue, queue);
        self.uses.iter_mut().filter(is_its).for_each(|entry| entry.inherited = number);
    }

    /// Whether a command need not look at [`failed_bytes`](Self::failed_bytes), nor at whether it may
    /// write.
    #[inline]
    pub(crate) fn is_plain(&self, only_reads: bool) -> bool {
        self.failed_bytes.is_none() && (only_reads || !self.is_read_only)
    }

    /// Brings [`failed_bytes`](Self::failed_bytes) up to date, for a block of `size` bytes.
    pub(crate) fn update_failed_bytes(&mut self, size: usize, gates_may_fail: bool) {
        for entry in self.uses.iter_mut().filter(|entry| entry.result > 0) {
            if let Some(failure) = entry.queue.failures.loss_of(entry.result) {
                entry.result = 0;
                self.failed_bytes.get_or_insert_default().add_failure(0..size, failure);
            }
        }
        self.failed_bytes.iter_mut().for_each(|failed_bytes| failed_bytes.update(gates_may_fail));
        self.failed_bytes.take_if(|failed_bytes| failed_bytes.is_empty());
    }

    /// Whether it has been used on this in-order queue and no other, as most blocks have.
    #[inline(always)]
    pub(crate) fn is_all_on(&self, queue: &Arc<QueueState>) -> bool {
        matches!(&self.uses[..], [only] if Arc::ptr_eq(&only.queue, queue))
            && queue.timeline.is_in_order()
    }

    #[inline(never)]
    fn entry_for(&mut self, queue: &Arc<QueueState>) -> &mut Use {
        let same = |entry: &Use| queue.timeline.is_in_order() && Arc::ptr_eq(&entry.queue, queue);
        let index = self.uses.iter().position(same).unwrap_or_else(|| {
            if self.uses.len() == self.uses.capacity() {
                self.uses.retain(|entry| !entry.is_known_complete());
            }
            self.uses.push(Use {
                queue: queue.clone(),
                last: 0,
                write: 0,
                inherited: 0,
                result: 0,
            });
            self.uses.len() - 1
        });
        &mut self.uses[index]
    }

    /// Notes a write that waited for every earlier use, and so can stand for them all.
    #[inline(never)]
    pub(crate) fn record_superseding(&mut self, queue: &Arc<QueueState>, number: u64) {
        let mut class = After::Writes;
        let in_order = queue.timeline.is_in_order();
        self.uses.retain(|entry| {
            let stays = in_order && Arc::ptr_eq(&entry.queue, queue);
            if !stays && !entry.queue.timeline.is_known_complete(entry.inherited) {
                class = After::Inherited;
            }
            stays
        });
        self.record(queue, number, class);
    }

    pub(crate) fn record_stamp(&mut self, stamp: &Stamp, class: After) {
        self.record(&stamp.queue, stamp.number, class);
    }

    /// Whether the block is fit for another owner.
    #[inline]
    pub(crate) fn is_reusable(&self) -> bool {
        !self.is_spent && !self.is_read_only
    }

    /// Makes all commands of the block's next owner wait for those so far, and forgets their
    /// failures.
    #[inline]
    pub(crate) fn pass_to_next_owner(&mut self) {
        self.uses.iter_mut().for_each(|entry| (entry.inherited, entry.result) = (entry.last, 0));
        self.writes = 0;
        if self.failed_bytes.is_some() || self.notes.is_some() {
            self.forget_failures_and_notes();
        }
    }

    #[cold]
    fn forget_failures_and_notes(&mut self) {
        (self.failed_bytes, self.notes) = (None, None);
    }

    /// Whether a command on `queue` could use the block with no wait list.
    #[inline]
    pub(crate) fn is_free_for(&self, queue: Option<&Arc<QueueState>>) -> bool {
        let queue = queue.filter(|queue| queue.timeline.is_in_order());
        self.unfinished(After::All).all(|(user, _)| queue.is_some_and(|t| Arc::ptr_eq(t, user)))
    }

    /// Asks the driver whether all commands have ended.
    pub(crate) fn poll(&self) -> bool {
        self.stamps(After::All).iter().all(Stamp::poll)
    }
}
