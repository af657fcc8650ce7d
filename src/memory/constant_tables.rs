//! The read-only buffers that a context keeps, such as the twiddle factors of a transform.
//!
//! A [`Buffer`] owns its context, so the context keeps only the driver's handle, and wraps it anew
//! for each user.

use bytemuck::Pod;
use lru::LruCache;

use super::{Buffer, MemFlags};
use crate::context::Context;
use crate::driver::{Owned, kind, refuse_if_forked};
use crate::error::Result;
use crate::sync::Mutex;

/// The most that a context's tables take together. The one unused for longest goes first.
const MOST_BYTES: usize = 64 << 20;
/// What a table counts as at the least, since no driver allocates less than a page or so.
const LEAST_BYTES: usize = 4 << 10;

struct Table {
    handle: Owned<kind::Memory>,
    bytes: usize,
}

struct Tables {
    by_key: LruCache<Box<[u64]>, Table>,
    bytes: usize,
}

impl Default for Tables {
    fn default() -> Self {
        Tables { by_key: LruCache::unbounded(), bytes: 0 }
    }
}

impl Tables {
    /// Returns the tables that made room, to be released outside the lock.
    fn insert(&mut self, key: &[u64], table: Table) -> Vec<Table> {
        self.bytes += table.bytes;
        let mut evicted = Vec::from_iter(self.by_key.put(key.into(), table));
        self.bytes -= evicted.first().map_or(0, |twin| twin.bytes);
        while self.bytes > MOST_BYTES
            && let Some((_, oldest)) = self.by_key.pop_lru()
        {
            self.bytes -= oldest.bytes;
            evicted.push(oldest);
        }
        evicted
    }
}

impl Context {
    fn tables(&self) -> &Mutex<Tables> {
        self.table_cache().get()
    }

    /// The table that `key` stands for, whose values `make` gives if it is not kept. There must be
    /// some. No lock is held meanwhile, so two threads may both make it.
    #[track_caller]
    pub(crate) fn constant_table<T: Pod>(
        &self,
        key: &[u64],
        make: impl FnOnce() -> Vec<T>,
    ) -> Result<Buffer> {
        refuse_if_forked()?;
        // SAFETY: the cache keeps the handle alive while it is locked.
        let kept = self
            .tables()
            .lock()
            .by_key
            .get(key)
            .map(|table| unsafe { Owned::<kind::Memory>::retain(table.handle.raw()) });
        let buffer = match kept {
            // SAFETY: it is a buffer, and its reference is ours to give.
            Some(handle) => unsafe { Buffer::adopt_raw(handle?.into_raw()) }?,
            None => self.upload_table(key, &make())?,
        };
        buffer.set_read_only();
        Ok(buffer)
    }

    #[track_caller]
    fn upload_table<T: Pod>(&self, key: &[u64], values: &[T]) -> Result<Buffer> {
        let (flags, bytes) = (MemFlags::READ_ONLY | MemFlags::COPY_HOST_PTR, size_of_val(values));
        // SAFETY: the driver only reads the slice, and only during the call. So the table is
        // complete before any queue can use it.
        let buffer =
            unsafe { Buffer::from_host(self, flags, values.as_ptr().cast_mut().cast(), bytes) }?;
        if bytes <= MOST_BYTES {
            // SAFETY: the buffer is alive.
            let handle = unsafe { Owned::retain(buffer.as_raw()) }?;
            let evicted =
                self.tables().lock().insert(key, Table { handle, bytes: bytes.max(LEAST_BYTES) });
            drop(evicted);
        }
        Ok(buffer)
    }

    /// Lets go of the tables. Those that are in use stay until their users have gone.
    pub(super) fn drop_constant_tables(&self) {
        let tables = std::mem::take(&mut *self.tables().lock());
        drop(tables);
    }
}
