//! Which bytes of a block come from a command that has failed, or still may.

use std::ops::Range;
use std::sync::Arc;

use super::Memory;
use crate::driver::is_forked;
use crate::error::Result;
use crate::lifetime::{Failure, Fate, Signal, Stamp};

/// With more entries than this in a list, neighbours are merged, and the bytes between them count too.
pub(crate) const MOST_ENTRIES: usize = 64;

/// A write that may yet fail.
#[derive(Clone)]
pub(crate) struct Doubt {
    pub(crate) signal: Arc<Signal>,
    pub(crate) stamp: Stamp,
}

/// Ranges count bytes from the start of the block, and may overlap.
#[derive(Default)]
pub(crate) struct Damage {
    failed: Vec<(Range<usize>, Failure)>,
    doubts: Vec<(Range<usize>, Doubt)>,
}

impl Damage {
    pub(crate) fn is_empty(&self) -> bool {
        self.failed.is_empty() && self.doubts.is_empty()
    }

    /// Asks how the doubtful writes have gone. Unless they `may_fail` by a gate, they count as good.
    pub(crate) fn update(&mut self, may_fail: bool) {
        for (bytes, doubt) in std::mem::take(&mut self.doubts) {
            match doubt.signal.fate(doubt.stamp.traffic()) {
                Fate::Failed(failure) => self.add_failure(bytes, failure),
                Fate::Open if may_fail => self.doubts.push((bytes, doubt)),
                Fate::Open | Fate::Succeeded => {}
            }
        }
    }

    pub(crate) fn failure_in(&self, bytes: &Range<usize>) -> Option<&Failure> {
        self.failed.iter().find(|(own, _)| overlap(own, bytes)).map(|(_, failure)| failure)
    }

    pub(crate) fn doubts_in(&self, bytes: &Range<usize>) -> impl Iterator<Item = &Doubt> {
        self.doubts.iter().filter(|(own, _)| overlap(own, bytes)).map(|(_, doubt)| doubt)
    }

    pub(crate) fn doubt_count(&self) -> usize {
        self.doubts.len()
    }

    pub(crate) fn add_failure(&mut self, bytes: Range<usize>, failure: Failure) {
        cut_out(&mut self.failed, &bytes);
        self.failed.push((bytes, failure));
        self.merge_failures();
    }

    /// Notes a write that fails if any of `awaited` does, and so can stand for those.
    pub(crate) fn add_doubt(&mut self, bytes: Range<usize>, doubt: Doubt, awaited: &[Arc<Signal>]) {
        let (mut covered, is_crowded) = (bytes, self.doubts.len() >= MOST_ENTRIES);
        self.doubts.retain(|(own, earlier)| {
            let is_inside = covered.start <= own.start && own.end <= covered.end;
            let is_covered = (is_inside || is_crowded)
                && awaited.iter().any(|signal| Arc::ptr_eq(signal, &earlier.signal));
            if is_covered {
                covered = hull(&covered, own);
            }
            !is_covered
        });
        self.doubts.push((covered, doubt));
    }

    /// Forgets all about bytes that are being overwritten.
    pub(crate) fn clear(&mut self, bytes: &Range<usize>) {
        cut_out(&mut self.failed, bytes);
        cut_out(&mut self.doubts, bytes);
        self.merge_failures();
    }

    /// Keeps the list short by closing its narrowest gaps.
    fn merge_failures(&mut self) {
        while self.failed.len() > MOST_ENTRIES {
            self.failed.sort_by_key(|(bytes, _)| bytes.start);
            let gap =
                |at: &usize| self.failed[*at].0.start.saturating_sub(self.failed[at - 1].0.end);
            let at = (1..self.failed.len()).min_by_key(gap).unwrap_or(1);
            let (later, _) = self.failed.remove(at);
            self.failed[at - 1].0 = hull(&self.failed[at - 1].0, &later);
        }
    }
}

impl Memory {
    /// Makes these bytes as good as new, whatever failed in them before.
    #[inline]
    pub(crate) fn forget_failures(&self, bytes: Range<usize>) {
        if self.context().traffic().may_have_failures() {
            self.with_damage(bytes, |damage, bytes| damage.clear(bytes));
        }
    }

    /// Fails if any of these bytes is known never to have been computed.
    pub(crate) fn check_computed(&self, bytes: Range<usize>) -> Result<()> {
        let failure = self.with_damage(bytes, |damage, bytes| damage.failure_in(bytes).cloned());
        failure.flatten().map_or(Ok(()), |failure| Err(failure.error_of_data()))
    }

    /// If the block has any damage, gives it to `action`, with where `bytes` lie in the block.
    #[cold]
    fn with_damage<T>(
        &self,
        bytes: Range<usize>,
        action: impl FnOnce(&mut Damage, &Range<usize>) -> T,
    ) -> Option<T> {
        if is_forked() {
            return None;
        }
        let (mut usage, start) = (self.block().usage.lock(), self.offset_in_block());
        usage.update_damage(self.root().size(), true);
        Some(action(usage.damage.as_mut()?, &(start + bytes.start..start + bytes.end)))
    }
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

fn hull(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.min(b.start)..a.end.max(b.end)
}

fn cut_out<T: Clone>(entries: &mut Vec<(Range<usize>, T)>, cut: &Range<usize>) {
    for (bytes, entry) in std::mem::take(entries) {
        if !overlap(&bytes, cut) {
            entries.push((bytes, entry));
            continue;
        }
        let rests = [bytes.start..cut.start, cut.end..bytes.end];
        entries.extend(rests.into_iter().filter(|it| !it.is_empty()).map(|it| (it, entry.clone())));
    }
}
