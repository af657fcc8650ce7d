//! A record of every live object, cheap enough to keep in release builds.
//!
//! Each object holds a [`Token`], which is one slot of a process-wide table. Threads keep spare
//! slots and ids of their own, so making and dropping a token takes plain stores and no lock.

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU64, fence};

use parking_lot::Mutex;

use crate::driver::is_forked;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident,)*) => {
        /// The type of an object in the audit.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "each is named after its handle type")]
        pub enum Kind {
            $($(#[$doc])* $kind,)*
        }

        const KINDS: &[Kind] = &[$(Kind::$kind,)*];
    };
}

kinds! {
    /// Dropped objects that an unfinished command still needs.
    PendingCommand,
    Mapping,
    SVMAllocation,
    Image,
    Pipe,
    Buffer,
    Sampler,
    SVMPool,
    MemoryPool,
    SVMAllocator,
    BufferAllocator,
    Kernel,
    Program,
    Event,
    Queue,
    Context,
    Device,
    Platform,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// One live object.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instance {
    /// Its type.
    pub kind: Kind,
    /// The `id()` of its handles.
    pub id: u64,
    /// The device memory that it owns itself. For a pool that is the memory it holds for reuse.
    pub bytes: usize,
    /// The ids of the objects that it keeps alive directly (the first four, of a context's devices).
    pub keeps: Vec<u64>,
}

#[derive(Default)]
#[repr(align(64))]
struct Slot {
    /// Zero while the slot is free.
    id: AtomicU64,
    kind: AtomicU8,
    bytes: AtomicU64,
    keeps: [AtomicU64; 4],
}

/// How many slots or ids move between a thread and the table at once.
const BATCH: usize = 128;

struct Table {
    chunks: Vec<&'static [Slot]>,
    spare: Vec<&'static Slot>,
}

static TABLE: Mutex<Table> = Mutex::new(Table { chunks: Vec::new(), spare: Vec::new() });
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

#[derive(Default)]
struct Stock {
    slots: Vec<&'static Slot>,
    ids: Range<u64>,
}

thread_local! {
    static STOCK: RefCell<Stock> = const { RefCell::new(Stock { slots: Vec::new(), ids: 0..0 }) };
}

impl Stock {
    /// Runs `action` on this thread's stock, or on a passing one if the thread is ending.
    #[inline]
    fn with<T>(action: impl Fn(&mut Self) -> T) -> T {
        STOCK
            .try_with(|stock| action(&mut stock.borrow_mut()))
            .unwrap_or_else(|_| action(&mut Self::default()))
    }

    #[inline]
    fn take(&mut self) -> (&'static Slot, u64) {
        if self.ids.is_empty() {
            let first = NEXT_ID.fetch_add(BATCH as u64, Relaxed);
            self.ids = first..first + BATCH as u64;
        }
        self.ids.start += 1;
        loop {
            match self.slots.pop() {
                Some(slot) => return (slot, self.ids.start - 1),
                None => self.refill(),
            }
        }
    }

    #[cold]
    fn refill(&mut self) {
        if is_forked() {
            return self.slots.push(Box::leak(Box::default()));
        }
        let mut table = TABLE.lock();
        if table.spare.is_empty() {
            let chunk = &*Vec::from_iter((0..BATCH).map(|_| Slot::default())).leak();
            table.chunks.push(chunk);
            table.spare.extend(chunk);
        }
        let kept = table.spare.len().saturating_sub(BATCH);
        self.slots.extend(table.spare.drain(kept..));
    }

    #[cold]
    fn give_back(&mut self, keep: usize) {
        if !is_forked() {
            TABLE.lock().spare.extend(self.slots.drain(keep..));
        }
    }
}

impl Drop for Stock {
    fn drop(&mut self) {
        self.give_back(0);
    }
}

/// An object's entry in the census. Declared after the driver handle, so that it goes after it.
pub(crate) struct Token(&'static Slot);

impl Token {
    #[inline]
    pub(crate) fn new(kind: Kind, bytes: usize, keeps: &[u64]) -> Self {
        let (slot, id) = Stock::with(Stock::take);
        // Pairs with the fence in `instances`: whoever sees these fields sees the old id gone.
        fence(Release);
        slot.kind.store(kind as u8, Relaxed);
        slot.bytes.store(bytes as u64, Relaxed);
        for (index, kept) in slot.keeps.iter().enumerate() {
            kept.store(keeps.get(index).copied().unwrap_or(0), Relaxed);
        }
        slot.id.store(id, Release);
        Self(slot)
    }

    #[inline]
    pub(crate) fn id(&self) -> u64 {
        self.0.id.load(Relaxed)
    }

    pub(crate) fn kind(&self) -> Kind {
        KINDS[usize::from(self.0.kind.load(Relaxed))]
    }

    #[inline]
    pub(crate) fn set_bytes(&self, bytes: usize) {
        self.0.bytes.store(bytes as u64, Relaxed);
    }
}

impl Drop for Token {
    #[inline]
    fn drop(&mut self) {
        self.0.id.store(0, Release);
        Stock::with(|stock| {
            stock.slots.push(self.0);
            if stock.slots.len() > 2 * BATCH {
                stock.give_back(BATCH);
            }
        });
    }
}

/// Every object alive now, by id. One that another thread makes or drops meanwhile may be missing.
pub(crate) fn instances() -> Vec<Instance> {
    let read = |slot: &Slot| {
        let id = Some(slot.id.load(Acquire)).filter(|&id| id != 0)?;
        let instance = Instance {
            kind: KINDS[usize::from(slot.kind.load(Relaxed))],
            id,
            bytes: slot.bytes.load(Relaxed) as usize,
            keeps: slot.keeps.iter().map(|kept| kept.load(Relaxed)).filter(|&id| id != 0).collect(),
        };
        fence(Acquire);
        (slot.id.load(Relaxed) == id).then_some(instance)
    };
    let chunks = TABLE.lock().chunks.clone();
    let mut alive: Vec<_> = chunks.into_iter().flatten().filter_map(read).collect();
    alive.sort_by_key(|instance| instance.id);
    alive
}
