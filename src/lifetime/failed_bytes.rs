//! Which bytes of a block come from a command that has failed, or still may.

use std::ops::Range;
use std::sync::Arc;

use super::runs::ByteSet;
use super::{BareEvent, Failure, Progress, Runs, Stamp};

/// With more entries than this in a list, neighbours are merged, and the bytes between them count
/// too.
pub(crate) const MOST_ENTRIES: usize = 64;

/// A write that may yet fail.
#[derive(Clone)]
pub(crate) struct RiskyWrite {
    pub(crate) event: Arc<BareEvent>,
    pub(crate) stamp: Stamp,
}

/// Ranges count bytes from the start of the block, and may overlap.
#[derive(Default)]
pub(crate) struct FailedBytes {
    failed: Vec<(Range<usize>, Failure)>,
    /// Those among the failed bytes that writes with gaps have made good again.
    mended: ByteSet,
    risky_writes: Vec<(Range<usize>, RiskyWrite)>,
}

impl FailedBytes {
    pub(crate) fn is_empty(&self) -> bool {
        self.failed.is_empty() && self.risky_writes.is_empty()
    }

    /// Asks how the risky writes have gone. Unless they `may_fail` by a gate, they count as good.
    pub(crate) fn update(&mut self, may_fail: bool) {
        for (bytes, write) in std::mem::take(&mut self.risky_writes) {
            match write.stamp.gates().progress_of(&write.event) {
                Progress::Failed(failure) => self.add_failure(bytes, failure),
                Progress::Undecided if may_fail => self.risky_writes.push((bytes, write)),
                Progress::Undecided | Progress::Succeeded => {}
            }
        }
    }

    pub(crate) fn failure_in(&self, bytes: &Range<usize>) -> Option<&Failure> {
        let is_hit = |own: &Range<usize>| {
            self.mended
                .first_missing(&(own.start.max(bytes.start)..own.end.min(bytes.end)))
                .is_some()
        };
        self.failed.iter().find(|(own, _)| is_hit(own)).map(|(_, failure)| failure)
    }

    pub(crate) fn risky_writes_in(
        &self,
        bytes: &Range<usize>,
    ) -> impl Iterator<Item = &RiskyWrite> {
        self.risky_writes.iter().filter(|(own, _)| overlap(own, bytes)).map(|(_, write)| write)
    }

    pub(crate) fn risky_write_count(&self) -> usize {
        self.risky_writes.len()
    }

    pub(crate) fn add_failure(&mut self, bytes: Range<usize>, failure: Failure) {
        cut_out(&mut self.failed, &bytes);
        self.mended.remove(&bytes);
        self.failed.push((bytes, failure));
        self.merge_failures();
    }

    /// Notes a write that fails if any of `awaited` does, and so can stand for those.
    pub(crate) fn add_risky_write(
        &mut self,
        bytes: Range<usize>,
        write: RiskyWrite,
        awaited: &[Arc<BareEvent>],
    ) {
        let (mut covered, is_crowded) = (bytes, self.risky_writes.len() >= MOST_ENTRIES);
        self.risky_writes.retain(|(own, earlier)| {
            let is_inside = covered.start <= own.start && own.end <= covered.end;
            let is_covered = (is_inside || is_crowded)
                && awaited.iter().any(|event| Arc::ptr_eq(event, &earlier.event));
            if is_covered {
                covered = hull(&covered, own);
            }
            !is_covered
        });
        self.risky_writes.push((covered, write));
    }

    /// Forgets all about bytes that are being overwritten.
    pub(crate) fn clear(&mut self, bytes: &Range<usize>) {
        cut_out(&mut self.failed, bytes);
        cut_out(&mut self.risky_writes, bytes);
        self.merge_failures();
    }

    /// Forgets the failures of `runs`, which lie in `bytes` and are being overwritten.
    pub(crate) fn mend(&mut self, bytes: &Range<usize>, runs: &Runs) {
        if self.failure_in(bytes).is_some() {
            runs.for_each(|run| self.mended.insert(&run));
            self.failed.retain_mut(|(own, _)| {
                self.mended.first_missing(own).map(|first| own.start = first).is_some()
            });
        }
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
