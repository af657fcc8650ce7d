//! A record of every live object, cheap enough to keep in release builds.
//!
//! Each object holds a [`Token`], which is one slot of a process-wide table. Threads keep spare
//! slots and ids of their own, so making and dropping a token takes plain stores and no lock.

mod claim;
mod instance;
pub(crate) mod journal;
mod ledger;
pub(crate) mod notes;
pub(crate) mod settings;
mod site;

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;
use std::panic::Location;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU64, fence};

use parking_lot::Mutex;

pub(crate) use claim::{Claim, Joined};
pub use instance::Instance;
pub(crate) use instance::{context_of, find, size_text};
pub(crate) use ledger::Ledger;
pub use ledger::PoolStats;
pub(crate) use site::PinnedCaller;
pub use site::{Site, SiteHook, set_site_hook};

use crate::driver::is_forked;
use crate::error::{Error, Result};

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

impl std::str::FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        KINDS.iter().copied().find(|kind| kind.to_string() == name).ok_or_else(|| {
            let cause = format!("{name:?} is none of the audit's types, which are {KINDS:?}");
            Error::refused("the audit", opencl_sys::CL_INVALID_VALUE, cause)
        })
    }
}

#[derive(Default)]
#[repr(align(64))]
struct Slot {
    /// Zero while the slot is free.
    id: AtomicU64,
    kind: AtomicU8,
    bytes: AtomicU64,
    keeps: [AtomicU64; 4],
    site: AtomicPtr<Site>,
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
    claims: Vec<Claim>,
}

thread_local! {
    static STOCK: RefCell<Stock> = const { RefCell::new(Stock { slots: Vec::new(), ids: 0..0, claims: Vec::new() }) };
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
            self.draw_ids();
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
    fn draw_ids(&mut self) {
        let first = NEXT_ID.fetch_add(BATCH as u64, Relaxed);
        self.ids = first..first + BATCH as u64;
        self.claims.iter().for_each(|claim| claim.add(&self.ids));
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

/// Runs an observer of the user's: a site hook or a `tracing` subscriber. Those are called while
/// memory is changing hands, where an unwind could free it under a command.
pub(crate) fn contain_panic<T>(observe: impl FnOnce() -> T) -> Option<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(observe)).ok()
}

impl Token {
    /// Its site is the first caller that is not `#[track_caller]`, so public constructors all are.
    #[inline]
    #[track_caller]
    pub(crate) fn new(kind: Kind, bytes: usize, keeps: &[u64]) -> Self {
        let (slot, id) = Stock::with(Stock::take);
        // Pairs with the fence in `instances`: whoever sees these fields sees the old id gone.
        fence(Release);
        slot.kind.store(kind as u8, Relaxed);
        slot.bytes.store(bytes as u64, Relaxed);
        for (index, kept) in slot.keeps.iter().enumerate() {
            kept.store(keeps.get(index).copied().unwrap_or(0), Relaxed);
        }
        slot.site.store(std::ptr::null_mut(), Relaxed);
        slot.id.store(id, Release);
        let token = Self(slot);
        if !settings::is_quiet() {
            token.trace(kind, bytes, Location::caller());
        }
        #[cfg(feature = "tracing")]
        let site = Location::caller();
        #[cfg(feature = "tracing")]
        contain_panic(
            || tracing::trace!(target: "clkeep::object", %kind, id, bytes, %site, "made"),
        );
        token
    }

    #[inline(never)]
    fn trace(&self, kind: Kind, bytes: usize, caller: &'static Location<'static>) {
        // A pending command's entry is made by a drop, which has no caller worth naming.
        if settings::wants_sites() && kind != Kind::PendingCommand {
            let site = contain_panic(|| Site::of(caller)).flatten();
            if let Some(site) = site {
                self.0.site.store(std::ptr::from_ref(site).cast_mut(), Release);
            }
            journal::made(self.id(), kind, site, bytes);
        }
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
        let id = self.id();
        #[cfg(feature = "tracing")]
        contain_panic(
            || tracing::trace!(target: "clkeep::object", kind = %self.kind(), id, "dropped"),
        );
        self.0.id.store(0, Release);
        if settings::is_recording() {
            journal::dropped(id);
        }
        Stock::with(|stock| {
            stock.slots.push(self.0);
            if stock.slots.len() > 2 * BATCH {
                stock.give_back(BATCH);
            }
        });
    }
}

fn slots() -> impl Iterator<Item = &'static Slot> {
    let chunks = TABLE.lock().chunks.clone();
    chunks.into_iter().flatten()
}

/// The ids of all objects alive now, in order.
pub(crate) fn ids() -> Vec<u64> {
    let mut ids: Vec<_> = slots().map(|slot| slot.id.load(Relaxed)).filter(|&id| id != 0).collect();
    ids.sort_unstable();
    ids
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
            // SAFETY: it is null or was stored from a `&'static Site`.
            site: unsafe { slot.site.load(Acquire).as_ref() },
            label: None,
            cached: false,
            cached_kernels: 0,
        };
        fence(Acquire);
        (slot.id.load(Relaxed) == id).then_some(instance)
    };
    let mut alive: Vec<_> = slots().filter_map(read).collect();
    alive.sort_by_key(|instance| instance.id);
    notes::annotate(&mut alive);
    alive
}
