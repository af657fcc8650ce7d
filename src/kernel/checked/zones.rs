//! The bytes of an allocation to look at before and after a launch.

use super::Pointer;
use crate::memory::{Extent, Guards};

/// What it means if a zone has changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    BeforeStart,
    PastEnd,
    Banned,
    /// No fault: the code writes through the pointer, as it may.
    Written,
}

/// Bytes of a block. There is at least one.
#[derive(Clone)]
pub(super) struct Zone {
    /// The index of the pointer that a change is put down to.
    pub(super) pointer: usize,
    pub(super) meaning: Meaning,
    pub(super) extent: Extent,
}

/// The pointers into one allocation, each with its index.
type Group<'a> = [(usize, &'a Pointer)];

/// The pointer that a write at `at` has most likely strayed from: the nearest that may be written.
fn nearest(group: &Group<'_>, at: isize, meaning: Meaning) -> Option<usize> {
    let distance = |pointer: &Pointer| match meaning {
        Meaning::PastEnd => at - pointer.extent.end,
        _ => pointer.extent.start - at,
    };
    let behind = group.iter().filter(|(_, pointer)| distance(pointer) >= 0);
    behind.min_by_key(|(_, it)| (it.ban.is_some(), distance(it))).map(|&(index, _)| index)
}

/// The guards of an allocation of `size` bytes. The back one starts right after the last of those.
pub(super) fn of_guards(group: &Group<'_>, size: usize, guards: Guards) -> Vec<Zone> {
    let [front, size, back] = [guards.front, size, guards.back].map(|bytes| bytes as isize);
    let zone = |meaning, edge, extent| {
        Some(Zone { pointer: nearest(group, edge, meaning)?, meaning, extent })
    };
    [zone(Meaning::BeforeStart, 0, -front..0), zone(Meaning::PastEnd, size, size..size + back)]
        .into_iter()
        .flatten()
        .collect()
}

/// The zones among the allocation's own `size` bytes: beside its views, and under the pointers that
/// are not to be written or are watched.
pub(super) fn of_contents(group: &Group<'_>, size: usize) -> Vec<Zone> {
    let extents = |only_writable: bool| {
        let chosen = group.iter().filter(move |(_, it)| !only_writable || it.ban.is_none());
        chosen.map(|(_, pointer)| pointer.extent.clone())
    };
    let mut zones = Vec::new();
    let mut add = |pointer, meaning, extent: Extent| {
        if !extent.is_empty() {
            zones.push(Zone { pointer, meaning, extent });
        }
    };
    for gap in without(0..size as isize, extents(false)) {
        let before = nearest(group, gap.start, Meaning::PastEnd);
        let after = nearest(group, gap.end, Meaning::BeforeStart);
        let Guards { front, back } = Guards::widths(size);
        // Two views share the gap between them. Writes past an end are by far the more common.
        let share = match (before, after) {
            (None, _) => gap.len(),
            (_, None) => 0,
            _ => gap.len() / 4,
        };
        let split = gap.end - share.min(front) as isize;
        before.into_iter().for_each(|it| {
            add(it, Meaning::PastEnd, gap.start..split.min(gap.start + back as isize))
        });
        after.into_iter().for_each(|it| add(it, Meaning::BeforeStart, split..gap.end));
    }
    for &(index, pointer) in group {
        let overlaps = |it: &Extent| it.start < pointer.extent.end && pointer.extent.start < it.end;
        if pointer.ban.is_some() {
            // The same bytes may be given twice, as in `add(x, y, x)`.
            let banned = without(pointer.extent.clone(), extents(true));
            banned.into_iter().for_each(|extent| add(index, Meaning::Banned, extent));
        } else if pointer.is_watched && extents(true).filter(overlaps).count() == 1 {
            add(index, Meaning::Written, pointer.extent.clone());
        }
    }
    zones
}

/// What is left of `whole` without `holes`.
fn without(whole: Extent, holes: impl Iterator<Item = Extent>) -> Vec<Extent> {
    holes.fold(vec![whole], |parts, hole| {
        let sides = |it: Extent| [it.start..it.end.min(hole.start), it.start.max(hole.end)..it.end];
        parts.into_iter().flat_map(sides).filter(|part| !part.is_empty()).collect()
    })
}
