//! The line of the user's that a thread is working for.
//!
//! It is looked up before any lock is taken, since that can call into Python, and is read later.

use std::cell::Cell;
use std::panic::Location;

use crate::census::{Site, contain_panic};

type Sites = Box<[&'static Site]>;

thread_local! {
    static LINE: Cell<Option<&'static Site>> = const { Cell::new(None) };
    /// Set while the thread launches a kernel for recorded operations.
    static FUSED: Cell<Option<Sites>> = const { Cell::new(None) };
}

/// Makes this thread's next commands, builds and waits count for the caller's line, if a profile is
/// being taken. Where the caller is clkeep itself, the line that was noted on the way in stays.
/// The caller holds no lock.
#[inline]
#[track_caller]
pub(crate) fn note_line() {
    if super::is_on() {
        note(Location::caller());
    }
}

#[cold]
pub(super) fn note(caller: &'static Location<'static>) {
    let own_folder = file!().trim_end_matches("profile/line.rs");
    let is_own = |site: &Site| site.file.starts_with(own_folder) && site.file.ends_with(".rs");
    if fused().is_none() {
        let site = contain_panic(|| Site::of(caller)).flatten();
        if !site.is_some_and(is_own) {
            LINE.set(site);
        }
    }
}

/// The line that was noted last, if a profile is being taken. It is for threads that share the work.
pub(crate) fn noted_line() -> Option<&'static Site> {
    LINE.get().filter(|_| super::is_on())
}

/// The line, and those of the operations that are being fused.
pub(super) fn current() -> (Option<&'static Site>, Sites) {
    (LINE.get(), fused().unwrap_or_default())
}

fn fused() -> Option<Sites> {
    let sites = replace_fused(None);
    replace_fused(sites.clone());
    sites
}

/// A thread that is ending has no such variable, but may still unmap or wait.
fn replace_fused(sites: Option<Sites>) -> Option<Sites> {
    FUSED.try_with(|fused| fused.replace(sites)).ok()?
}

/// While it lives, this thread works for lines that ran earlier, and not for the one that started
/// their work.
pub(crate) struct Recorded {
    line_before: Option<&'static Site>,
    fused_before: Option<Sites>,
}

impl Recorded {
    /// `sites` has one entry for each operation, in program order. The time counts for the last.
    #[cold]
    pub(crate) fn at(sites: &[Option<&'static Site>]) -> Self {
        let mut fused: Vec<_> = sites.iter().flatten().copied().collect();
        let last = fused.last().copied();
        fused.sort_unstable();
        fused.dedup();
        let fused = if sites.len() > 1 { fused.into() } else { Sites::default() };
        Self { line_before: LINE.replace(last), fused_before: replace_fused(Some(fused)) }
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        LINE.set(self.line_before);
        replace_fused(self.fused_before.take());
    }
}
