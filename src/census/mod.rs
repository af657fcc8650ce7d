//! A record of every live object, cheap enough to keep in release builds.
//!
//! Each object holds a [`Token`], which is one record of a process-wide table. Threads keep spare
//! records and ids of their own, so making and dropping a token takes plain stores and no lock.

mod exit;
mod id_log;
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

pub use exit::fail_at_exit;
pub(crate) use id_log::{IdLog, Logging};
pub use instance::Instance;
pub(crate) use instance::{context_of, find, size_text};
pub(crate) use ledger::Ledger;
pub use ledger::PoolStats;
pub(crate) use site::PinnedCaller;
pub use site::{Site, SiteHook, set_site_hook};

use crate::driver::is_forked;
use crate::error::{Error, Result};
use crate::sync::GlobalMutex;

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
struct Record {
    /// Zero while the record is free.
    id: AtomicU64,
    kind: AtomicU8,
    bytes: AtomicU64,
    keeps: [AtomicU64; 4],
    site: AtomicPtr<Site>,
}

/// How many records or ids move between a thread and the table at once.
const BATCH: usize = 128;

struct Table {
    chunks: Vec<&'static [Record]>,
    spare: Vec<&'static Record>,
}

static TABLE: GlobalMutex<Table> =
    GlobalMutex::new(Table { chunks: Vec::new(), spare: Vec::new() });
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

/// The records and ids that one thread can use without a lock.
#[derive(Default)]
struct Spares {
    records: Vec<&'static Record>,
    ids: Range<u64>,
    id_logs: Vec<IdLog>,
}

thread_local! {
    static SPARES: RefCell<Spares> =
        const { RefCell::new(Spares { records: Vec::new(), ids: 0..0, id_logs: Vec::new() }) };
}

impl Spares {
    /// Runs `action` on this thread's spares, or on temporary ones if the thread is ending.
    #[inline]
    fn with<T>(action: impl Fn(&mut Self) -> T) -> T {
        SPARES
            .try_with(|spares| action(&mut spares.borrow_mut()))
            .unwrap_or_else(|_| action(&mut Self::default()))
    }

    #[inline]
    fn take(&mut self) -> (&'static Record, u64) {
        if self.ids.is_empty() {
            self.draw_ids();
        }
        self.ids.start += 1;
        loop {
            match self.records.pop() {
                Some(record) => return (record, self.ids.start - 1),
                None => self.refill(),
            }
        }
    }

    #[cold]
    fn draw_ids(&mut self) {
        let first = NEXT_ID.fetch_add(BATCH as u64, Relaxed);
        self.ids = first..first + BATCH as u64;
        self.id_logs.iter().for_each(|id_log| id_log.add(&self.ids));
    }

    #[cold]
    fn refill(&mut self) {
        if is_forked() {
            return self.records.push(Box::leak(Box::default()));
        }
        let mut table = TABLE.lock();
        if table.spare.is_empty() {
            let chunk = &*Vec::from_iter((0..BATCH).map(|_| Record::default())).leak();
            table.chunks.push(chunk);
            table.spare.extend(chunk);
        }
        let kept = table.spare.len().saturating_sub(BATCH);
        self.records.extend(table.spare.drain(kept..));
    }

    #[cold]
    fn give_back(&mut self, keep: usize) {
        if !is_forked() {
            TABLE.lock().spare.extend(self.records.drain(keep..));
        }
    }
}

impl Drop for Spares {
    fn drop(&mut self) {
        self.give_back(0);
    }
}

/// An object's entry in the census. Declared after the driver handle, so that it goes after it.
pub(crate) struct Token(&'static Record);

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
        let (record, id) = Spares::with(Spares::take);
        // Pairs with the fence in `instances`: a reader that sees these new fields also sees that
        // the record's old id was cleared.
        fence(Release);
        record.kind.store(kind as u8, Relaxed);
        record.bytes.store(bytes as u64, Relaxed);
        for (index, kept) in record.keeps.iter().enumerate() {
            kept.store(keeps.get(index).copied().unwrap_or(0), Relaxed);
        }
        record.site.store(std::ptr::null_mut(), Relaxed);
        record.id.store(id, Release);
        let token = Self(record);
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

    /// Makes this the entry of a new object, which has taken over all that the old one had.
    #[track_caller]
    pub(crate) fn renew(&self) {
        if settings::is_recording() {
            journal::dropped(self.id());
        }
        let id = Spares::with(|spares| {
            let (unused, id) = spares.take();
            spares.records.push(unused);
            id
        });
        self.0.site.store(std::ptr::null_mut(), Relaxed);
        self.0.id.store(id, Release);
        if !settings::is_quiet() {
            self.trace(self.kind(), self.0.bytes.load(Relaxed) as usize, Location::caller());
        }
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

    /// The line that made the object, if it was traced.
    pub(crate) fn site(&self) -> Option<&'static Site> {
        // SAFETY: it is null or was stored from a `&'static Site`.
        unsafe { self.0.site.load(Acquire).as_ref() }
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
        Spares::with(|spares| {
            spares.records.push(self.0);
            if spares.records.len() > 2 * BATCH {
                spares.give_back(BATCH);
            }
        });
    }
}

fn records() -> impl Iterator<Item = &'static Record> {
    let chunks = TABLE.lock().chunks.clone();
    chunks.into_iter().flatten()
}

/// The ids of all objects alive now, in order.
pub(crate) fn ids() -> Vec<u64> {
    let mut ids: Vec<_> =
        records().map(|record| record.id.load(Relaxed)).filter(|&id| id != 0).collect();
    ids.sort_unstable();
    ids
}

/// Every object alive now, by id. One that another thread makes or drops meanwhile may be missing.
pub(crate) fn instances() -> Vec<Instance> {
    let read = |record: &Record| {
        let id = Some(record.id.load(Acquire)).filter(|&id| id != 0)?;
        let instance = Instance {
            kind: KINDS[usize::from(record.kind.load(Relaxed))],
            id,
            bytes: record.bytes.load(Relaxed) as usize,
            keeps: record
                .keeps
                .iter()
                .map(|kept| kept.load(Relaxed))
                .filter(|&id| id != 0)
                .collect(),
            // SAFETY: it is null or was stored from a `&'static Site`.
            site: unsafe { record.site.load(Acquire).as_ref() },
            label: None,
            cached: false,
            cached_kernels: 0,
        };
        fence(Acquire);
        (record.id.load(Relaxed) == id).then_some(instance)
    };
    let mut alive: Vec<_> = records().filter_map(read).collect();
    alive.sort_by_key(|instance| instance.id);
    notes::annotate(&mut alive);
    alive
}
