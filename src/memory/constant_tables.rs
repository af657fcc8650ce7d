//! The read-only buffers that a context keeps, such as the twiddle factors of a transform.
//!
//! A [`Buffer`] owns its context, so the context keeps only the driver's handle, and wraps it anew
//! for each user.

use lru::LruCache;

use super::{Buffer, Memory};
use crate::context::Context;
use crate::driver::{Owned, kind, refuse_if_forked};
use crate::error::Result;
use crate::sync::Mutex;

/// A context's tables may take this much together, or this share of its largest allocation. The one
/// unused for longest goes first.
const LEAST_ROOM: usize = 64 << 20;
const SHARE_OF_ALLOCATION: usize = 32;
/// One table may take this share of a device's memory. While it stays, there is room for as much again,
/// so that a huge transform keeps what it needs, and many others do not pile up.
const SHARE_OF_MEMORY: usize = 20;
/// What a table counts as at the least, since no driver allocates less than a page or so.
const LEAST_BYTES: usize = 4 << 10;

struct Table {
    handle: Owned<kind::Memory>,
    size: usize,
}

impl Table {
    fn bytes(&self) -> usize {
        self.size.max(LEAST_BYTES)
    }
}

struct Tables {
    by_key: LruCache<Box<[u64]>, Table>,
    bytes: usize,
    /// The bytes of the largest table, or less once a larger one has gone.
    largest: usize,
}

impl Default for Tables {
    fn default() -> Self {
        Tables { by_key: LruCache::unbounded(), bytes: 0, largest: 0 }
    }
}

impl Tables {
    /// Returns the tables that made room, to be released outside the lock.
    fn insert(&mut self, key: &[u64], table: Table, room: usize) -> Vec<Table> {
        let newest = table.bytes();
        (self.bytes, self.largest) = (self.bytes + newest, self.largest.max(newest));
        let mut evicted = Vec::from_iter(self.by_key.put(key.into(), table));
        self.bytes -= evicted.first().map_or(0, Table::bytes);
        while self.bytes > room.max(2 * self.largest)
            && let Some((_, oldest)) = self.by_key.pop_lru()
        {
            self.bytes -= oldest.bytes();
            if oldest.bytes() == self.largest {
                self.largest = newest;
            }
            evicted.push(oldest);
        }
        evicted
    }
}

impl Context {
    fn tables(&self) -> &Mutex<Tables> {
        self.table_cache().get()
    }

    /// The bytes of the largest table that it keeps.
    pub(crate) fn largest_table(&self) -> usize {
        LEAST_ROOM.max(self.least_memory() / SHARE_OF_MEMORY)
    }

    /// The table that `key` stands for, if it is kept.
    #[track_caller]
    pub(crate) fn kept_table(&self, key: &[u64]) -> Result<Option<Buffer>> {
        refuse_if_forked()?;
        // SAFETY: the cache keeps the handle alive while it is locked.
        let retain = |table: &Table| (unsafe { Owned::retain(table.handle.raw()) }, table.size);
        let kept = self.tables().lock().by_key.get(key).map(retain);
        let Some((handle, size)) = kept else { return Ok(None) };
        let buffer = Buffer::try_from(Memory::import_table(handle?, self, size)?)?;
        buffer.set_read_only();
        Ok(Some(buffer))
    }

    /// Makes `buffer` read-only, and keeps it if it fits. Its bytes must be complete, since later
    /// users wait for no command.
    pub(crate) fn keep_table(&self, key: &[u64], buffer: &Buffer) -> Result<()> {
        buffer.set_read_only();
        let (size, room) =
            (buffer.size(), LEAST_ROOM.max(self.max_alloc_size() / SHARE_OF_ALLOCATION));
        if size <= self.largest_table() {
            // SAFETY: the buffer is alive.
            let handle = unsafe { Owned::retain(buffer.as_raw()) }?;
            let evicted = self.tables().lock().insert(key, Table { handle, size }, room);
            drop(evicted);
        }
        Ok(())
    }

    /// Lets go of the tables. Those that are in use stay until their users have gone.
    pub(super) fn drop_constant_tables(&self) {
        let tables = std::mem::take(&mut *self.tables().lock());
        drop(tables);
    }
}
