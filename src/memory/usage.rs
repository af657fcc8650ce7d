//! A block's record of the commands that may still be using it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::damage::Damage;
use super::recent_writes::WriteNotes;
use super::sub_buffers::SubBuffers;
use crate::driver::{Owned, kind};
use crate::lifetime::{AwaitedAtExit, Stamp, Stamps, Track};

/// Which earlier commands a new one must wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum After {
    /// Only those that the block's present owner cannot know of.
    Inherited,
    Writes,
    All,
}

/// Command numbers on one timeline; zero is none. An in-order queue has one entry however often it
/// uses the block, and an out-of-order queue has one for each command.
struct Use {
    track: Arc<Track>,
    last: u64,
    write: u64,
    inherited: u64,
    /// The present owner's last write, until it has been found among the queue's losses.
    result: u64,
}

impl Use {
    fn is_known_complete(&self) -> bool {
        self.track.timeline.is_known_complete(self.last)
    }
}

/// The safe mappings that exist. Handles can be cloned and guards forgotten, so borrows cannot tell.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Guards {
    #[default]
    None,
    Readers(usize),
    Writer,
}

impl Guards {
    pub(crate) fn with_one_more(self, writes: bool) -> Self {
        match self {
            _ if writes => Self::Writer,
            Self::Readers(count) => Self::Readers(count + 1),
            _ => Self::Readers(1),
        }
    }

    pub(crate) fn with_one_fewer(self) -> Self {
        match self {
            Self::Readers(count @ 2..) => Self::Readers(count - 1),
            _ => Self::None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Usage {
    uses: SmallVec<[Use; 1]>,
    pub(crate) guards: Guards,
    /// `None` while every byte is good.
    pub(crate) damage: Option<Box<Damage>>,
    /// Whether the block lives in host memory that must not be written.
    pub(crate) is_read_only: bool,
    /// How many commands that may write have been enqueued for the present owner.
    pub(crate) writes: u64,
    pub(super) notes: Option<Box<WriteNotes>>,
    /// An unmap failed, so the block is of no use to another owner.
    pub(crate) left_mapped: bool,
    /// Where the driver needs them released in order. Otherwise each is owned by its `Memory`.
    pub(crate) sub_buffers: Option<Box<SubBuffers<Owned<kind::Memory>>>>,
    /// The first watcher of the block's deletion. Drivers call such callbacks newest first.
    pub(crate) deletion: Option<AwaitedAtExit>,
}

impl Usage {
    /// The commands of that class that are not known to have ended.
    #[inline]
    pub(crate) fn unfinished(&self, after: After) -> impl Iterator<Item = (&Arc<Track>, u64)> {
        let numbered = self.uses.iter().map(move |entry| match after {
            After::Inherited => (&entry.track, entry.inherited),
            After::Writes => (&entry.track, entry.inherited.max(entry.write)),
            After::All => (&entry.track, entry.last),
        });
        numbered.filter(|(track, number)| !track.timeline.is_known_complete(*number))
    }

    pub(crate) fn stamps(&self, after: After) -> Stamps {
        self.unfinished(after).map(|(track, number)| track.stamp(number)).collect()
    }

    /// Notes a command, and the narrowest class of later commands that must wait for it.
    #[inline(always)]
    pub(crate) fn record(&mut self, track: &Arc<Track>, number: u64, class: After) {
        let entry = if self.is_all_on(track) { &mut self.uses[0] } else { self.entry_for(track) };
        entry.last = entry.last.max(number);
        match class {
            After::Inherited => entry.inherited = entry.inherited.max(number),
            After::Writes => entry.write = entry.write.max(number),
            After::All => return,
        }
        entry.result = entry.result.max(number);
        self.writes += 1;
    }

    /// Whether commands need not look at [`damage`](Self::damage), nor at whether they may write.
    #[inline]
    pub(crate) fn is_ordinary(&self) -> bool {
        self.damage.is_none() && !self.is_read_only
    }

    /// Brings [`damage`](Self::damage) up to date, for a block of `size` bytes.
    pub(crate) fn update_damage(&mut self, size: usize, gates_may_fail: bool) {
        for entry in self.uses.iter_mut().filter(|entry| entry.result > 0) {
            if let Some(failure) = entry.track.failures.loss_of(entry.result) {
                entry.result = 0;
                self.damage.get_or_insert_default().add_failure(0..size, failure);
            }
        }
        self.damage.iter_mut().for_each(|damage| damage.update(gates_may_fail));
        self.damage.take_if(|damage| damage.is_empty());
    }

    /// Whether it has been used on this in-order queue and no other, as most blocks have.
    #[inline(always)]
    pub(crate) fn is_all_on(&self, track: &Arc<Track>) -> bool {
        matches!(&self.uses[..], [only] if Arc::ptr_eq(&only.track, track))
            && track.timeline.is_in_order()
    }

    #[inline(never)]
    fn entry_for(&mut self, track: &Arc<Track>) -> &mut Use {
        let same = |entry: &Use| track.timeline.is_in_order() && Arc::ptr_eq(&entry.track, track);
        let index = self.uses.iter().position(same).unwrap_or_else(|| {
            if self.uses.len() == self.uses.capacity() {
                self.uses.retain(|entry| !entry.is_known_complete());
            }
            self.uses.push(Use {
                track: track.clone(),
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
    pub(crate) fn record_superseding(&mut self, track: &Arc<Track>, number: u64) {
        let mut class = After::Writes;
        let in_order = track.timeline.is_in_order();
        self.uses.retain(|entry| {
            let stays = in_order && Arc::ptr_eq(&entry.track, track);
            if !stays && !entry.track.timeline.is_known_complete(entry.inherited) {
                class = After::Inherited;
            }
            stays
        });
        self.record(track, number, class);
    }

    pub(crate) fn record_stamp(&mut self, stamp: &Stamp, class: After) {
        self.record(&stamp.track, stamp.number, class);
    }

    /// Whether the block is fit for another owner.
    #[inline]
    pub(super) fn is_reusable(&self) -> bool {
        !self.left_mapped
            && !self.is_read_only
            && self.sub_buffers.as_ref().is_none_or(|kept| kept.is_empty())
    }

    /// Makes everything so far the business of the block's next owner.
    #[inline]
    pub(crate) fn bequeath(&mut self) {
        self.uses.iter_mut().for_each(|entry| (entry.inherited, entry.result) = (entry.last, 0));
        (self.damage, self.writes, self.notes) = (None, 0, None);
    }

    /// Whether a command on `track` could use the block with no wait list.
    #[inline]
    pub(crate) fn is_free_for(&self, track: Option<&Arc<Track>>) -> bool {
        let track = track.filter(|track| track.timeline.is_in_order());
        self.unfinished(After::All).all(|(user, _)| track.is_some_and(|t| Arc::ptr_eq(t, user)))
    }

    /// Asks the driver whether all commands have ended.
    pub(crate) fn poll(&self) -> bool {
        self.stamps(After::All).iter().all(Stamp::poll)
    }
}
