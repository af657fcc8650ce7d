//! The latest writes to a block as events, for callers that list or time them.
//!
//! Nothing here orders a command: stamps alone do that.

use super::Memory;
use crate::driver::{is_forked, refuse_if_forked};
use crate::error::Result;
use crate::event::Event;
use crate::lifetime::{After, NotedWrite, Stamp, WriteNotes};

/// What [`Memory::recent_writes`] tells.
#[derive(Debug)]
pub struct RecentWrites {
    /// How many commands that may write the allocation have been enqueued, since it was made or
    /// since [`Memory::forget_recent_writes`].
    pub count: u64,
    /// The event of the latest write if that was [noted](Memory::note_write), even once it has ended.
    pub latest: Option<Event>,
    /// Events after which all other writes are in place.
    pub others: Vec<Event>,
}

impl Memory {
    /// Notes that `event` is that of the command which has just been enqueued to write this memory.
    /// For a command that clkeep knows nothing of, use [`add_event`](Self::add_event).
    pub fn note_write(&self, event: &Event) {
        if !is_forked() {
            self.note_write_at(event, event.stamp());
        }
    }

    pub(super) fn note_write_at(&self, event: &Event, stamp: Stamp) {
        let mut usage = self.block().usage.lock();
        let write = NotedWrite { count: usage.writes, stamp, event: event.remember() };
        let earlier = usage.notes.get_or_insert_default().latest.replace(write);
        drop((usage, earlier));
    }

    /// How often the allocation has been written lately, and events that cover those writes.
    pub fn recent_writes(&self) -> Result<RecentWrites> {
        refuse_if_forked()?;
        self.note_writes_awaited();
        let usage = self.block().usage.lock();
        let (notes, mut stamps) = (usage.notes.as_deref(), usage.stamps(After::Writes));
        let count = usage.writes - notes.map_or(0, |notes| notes.forgotten);
        let latest = notes.and_then(|it| it.latest.clone()).filter(|it| it.count == usage.writes);
        drop(usage);
        if let Some(NotedWrite { stamp: own, .. }) = &latest {
            stamps.retain(|stamp| stamp != own);
        }
        Ok(RecentWrites {
            count,
            latest: latest.map(|write| Event::revive(write, self.context())).transpose()?,
            others: Event::of_stamps(self.context(), stamps)?,
        })
    }

    /// Starts the count of [`recent_writes`](Self::recent_writes) again.
    pub fn forget_recent_writes(&self) {
        if !is_forked() {
            let mut usage = self.block().usage.lock();
            let notes = WriteNotes { forgotten: usage.writes, latest: None };
            let earlier = std::mem::replace(&mut **usage.notes.get_or_insert_default(), notes);
            drop((usage, earlier));
        }
    }
}
