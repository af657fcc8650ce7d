//! What the [checks](crate::check) know of a block and of its present owner.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use super::guards::Guards;
use super::probe::Extent;
use super::{Body, Memory, Owner};
use crate::census::settings::is_checking;
use crate::census::{Kind, Site};
use crate::context::Context;
use crate::driver::{Owned, is_forked, kind};
use crate::event::Event;
use crate::findings::{counted, line};
use crate::lifetime::Moment;
use crate::sync::{Mutex, MutexGuard};

/// The most uses of an allocation that are told apart until the host waits for them.
const MOST_USES: usize = 64;

/// What fills memory that has not been written: a NaN as a `half`, a `float` and a `double`, and
/// nearly the greatest value of a signed integer.
pub(crate) const POISON: [u8; 2] = 0x7ffb_u16.to_ne_bytes();

/// The checks' part of a block. Only blocks that are made while they are on have one.
#[derive(Default)]
pub(crate) struct Checked {
    pub(super) guards: Option<Guards>,
    /// A second buffer in the same bytes, if an image has needed one. It goes before `outer`.
    pub(super) twin: OnceLock<Owned<kind::Memory>>,
    /// The buffer that a guarded one lies in.
    pub(super) outer: Option<Owned<kind::Memory>>,
    /// Its flags, if it is SVM.
    pub(super) svm_flags: u64,
    history: Mutex<History>,
}

impl Checked {
    /// Whether its buffers may be released only after the block's commands have ended.
    pub(super) fn must_outlive_commands(&self, context: &Context) -> bool {
        self.twin.get().is_some()
            || (self.outer.is_some() && !context.quirks().can_release_part_in_use())
    }

    #[cold]
    pub(super) fn pass_to_next_owner(&mut self) {
        *self.history.get_mut() = History::default();
    }
}

/// What has happened to an allocation. A pooled block gets a new one with each owner.
#[derive(Default)]
pub(crate) struct History {
    /// Whether its first use fills it with [`POISON`], and not with zeros.
    pub(crate) starts_poisoned: bool,
    /// Whether any command may have written it.
    pub(crate) may_be_written: bool,
    /// Where the poison that it may hold comes from: itself, or what it was computed from.
    pub(crate) poison: Option<Allocation>,
    /// Whether it may rightly stay unwritten. Its poison is then not followed.
    pub(crate) is_excused: bool,
    /// What reports call it, if it is a copy of part of another allocation.
    original: Option<Allocation>,
    /// The pattern that its guards hold, once they do.
    pub(crate) pattern: Option<u64>,
    /// What some of its bytes held after the last launch.
    pub(crate) last_look: Option<Arc<dyn Any + Send + Sync>>,
    /// The commands on it that the host has not waited for.
    pub(crate) uses: Vec<Use>,
}

/// An allocation as reports name it. This keeps nothing alive.
#[derive(Clone, Copy)]
pub(crate) struct Allocation {
    pub(crate) id: u64,
    pub(crate) site: Option<&'static Site>,
    kind: &'static str,
    pub(crate) size: usize,
}

impl std::fmt::Display for Allocation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (size, site) = (counted(self.size, "byte"), line(self.site));
        write!(f, "{} of {size}, allocated at {site}", self.kind)
    }
}

/// A command as reports name it.
pub(crate) struct Issuer {
    /// Such as ``kernel `axpy` `` or `a download`.
    pub(crate) name: String,
    pub(crate) site: Option<&'static Site>,
    pub(crate) queue: u64,
}

/// What one command does to some bytes of an allocation.
#[derive(Clone)]
pub(crate) struct Use {
    pub(crate) issuer: Arc<Issuer>,
    pub(crate) moment: Moment,
    /// There are none if the command only takes part in the order.
    pub(crate) bytes: Range<usize>,
    pub(crate) writes: bool,
    /// Whether ordered commands wait for it even to read.
    pub(crate) holds_readers: bool,
    /// Whether unordered commands wait for it too.
    pub(crate) holds_all: bool,
}

impl Use {
    /// Whether whatever waits for `earlier`, or races with it, also does so with this.
    fn supersedes(&self, earlier: &Self) -> bool {
        let (own, other) = (&self.bytes, &earlier.bytes);
        self.moment.clock.covers(&earlier.moment.tick)
            && (other.is_empty() || (own.start <= other.start && other.end <= own.end))
            && self.writes >= earlier.writes
            && self.holds_readers >= earlier.holds_readers
            && self.holds_all >= earlier.holds_all
    }
}

impl History {
    pub(crate) fn add(&mut self, new: Use) {
        self.uses.retain(|earlier| !earlier.moment.tick.is_awaited() && !new.supersedes(earlier));
        if self.uses.len() == MOST_USES {
            self.uses.remove(0).moment.clock.note_awaited();
        }
        self.uses.push(new);
    }
}

impl Memory {
    /// `None` unless the allocation is checked.
    pub(crate) fn history(&self) -> Option<MutexGuard<'_, History>> {
        Some(self.block().checked.as_ref().filter(|_| !is_forked())?.history.lock())
    }

    /// Its bytes in its block.
    pub(crate) fn extent(&self) -> Extent {
        self.offset_in_block() as isize..(self.offset_in_block() + self.size()) as isize
    }

    pub(crate) fn allocation(&self) -> Allocation {
        if let Some(original) = self.history().and_then(|history| history.original) {
            return original;
        }
        let whole = self.root();
        let kind = match (&whole.0.body, whole.is_svm()) {
            _ if !whole.is_linear() => "an image or a pipe",
            (Body::Whole { owner: Owner::Pool(_), .. }, true) => "pooled SVM",
            (Body::Whole { owner: Owner::Pool(_), .. }, false) => "a pooled buffer",
            (_, true) => "an SVM allocation",
            (_, false) => "a buffer",
        };
        Allocation { id: whole.id(), site: whole.0.token.site(), kind, size: whole.size() }
    }

    /// Tells the [checks](crate::check) that the allocation may be downloaded though nothing has
    /// written it, as the output of a search that finds nothing may. It still gets poison.
    pub fn allow_unwritten(&self) {
        if let Some(mut history) = self.history() {
            (history.is_excused, history.poison) = (true, None);
        }
    }

    /// Makes reports name the allocation of `original`, of which this is a temporary copy.
    pub(crate) fn stand_for(&self, original: &Self) {
        let original = is_checking().then(|| original.allocation());
        self.history().iter_mut().for_each(|history| history.original = original);
    }

    /// Whether other code has the handle or the address of the allocation.
    pub(crate) fn is_lent(&self) -> bool {
        self.root().0.exported.load(Ordering::Relaxed) || self.block().is_foreign()
    }

    /// Its addresses, if it is a buffer that lives in the program's host memory.
    pub(crate) fn host_addresses(&self) -> Option<Range<usize>> {
        let (whole, offset) = (self.block().address, self.offset_in_block());
        (whole != 0 && !self.is_svm()).then(|| whole + offset..whole + offset + self.size())
    }

    /// Whether the two are different allocations that overlap on the host.
    pub(crate) fn shares_host_memory_with(&self, other: &Self) -> bool {
        let both = self.host_addresses().zip(other.host_addresses());
        both.is_some_and(|(own, others)| own.start < others.end && others.start < own.end)
            && !self.shares_block_with(other)
    }

    /// Whether the program has asked for it with `ALLOC_HOST_PTR`.
    pub(crate) fn is_pinned(&self) -> bool {
        let flags = || self.ask_info::<u64>(opencl_sys::CL_MEM_FLAGS);
        !self.is_svm() && flags().is_ok_and(|it| it & opencl_sys::CL_MEM_ALLOC_HOST_PTR != 0)
    }

    /// Whether its flags forbid kernels to write it.
    pub(crate) fn has_read_only_flag(&self) -> bool {
        let block = self.block();
        let of_sub_buffer = || {
            let flags = self.ask_info::<u64>(opencl_sys::CL_MEM_FLAGS);
            flags.is_ok_and(|flags| flags & opencl_sys::CL_MEM_READ_ONLY != 0)
        };
        block.kernels_only_read
            || self.has_svm_flag(opencl_sys::CL_MEM_READ_ONLY)
            || (self.root() != self && !self.is_svm() && of_sub_buffer())
    }

    /// Whether it is made for kernels that run at the same time.
    pub(crate) fn is_for_concurrent_use(&self) -> bool {
        self.kind() == Kind::Pipe || self.has_svm_flag(opencl_sys::CL_MEM_SVM_ATOMICS)
    }

    fn has_svm_flag(&self, flag: u64) -> bool {
        self.block().checked.as_ref().is_some_and(|checked| checked.svm_flags & flag != 0)
    }

    /// Makes new memory get poison in place of its zeros. It is false if the memory is not checked.
    #[cold]
    pub(super) fn start_poisoned(&self) -> bool {
        let allocation = self.allocation();
        let Some(mut history) = self.history().filter(|_| self.is_blank()) else { return false };
        (history.starts_poisoned, history.poison) = (true, Some(allocation));
        true
    }

    /// Whether the memory has yet to be filled, and will be with poison.
    #[inline]
    pub(crate) fn awaits_poison(&self) -> bool {
        is_checking() && self.is_blank() && self.history().is_some_and(|it| it.starts_poisoned)
    }

    /// Whether it is new, and reads as zeros with nothing more being done.
    #[inline]
    pub(crate) fn awaits_zeros(&self) -> bool {
        self.is_blank() && !self.awaits_poison()
    }

    /// Notes that the program has been given events for the writes so far, or has been told that
    /// they have ended. Such events do not say which commands they stand for.
    pub(super) fn note_writes_awaited(&self) {
        if let Some(history) = self.history() {
            let writes = history.uses.iter().filter(|it| it.holds_readers);
            writes.for_each(|write| write.moment.clock.note_awaited());
        }
    }

    /// Notes that ordered commands on the memory wait for `event` from now on.
    pub(super) fn note_added_event(&self, event: &Event) {
        let Some(queue) = event.queue().filter(|_| is_checking()) else { return };
        let Some(moment) = queue.state().order.moment(event.stamp().number) else {
            return event.note_awaited();
        };
        let issuer = Arc::new(Issuer { name: String::new(), site: None, queue: queue.id() });
        let added = Use {
            issuer,
            moment,
            bytes: 0..0,
            writes: false,
            holds_readers: true,
            holds_all: false,
        };
        self.history().iter_mut().for_each(|history| history.add(added.clone()));
    }
}
