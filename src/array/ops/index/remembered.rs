//! What a thread knows of arrays of indices, for as long as they are not written.
//!
//! Loops use the same indices again and again. Only their first use has to wait for the device, and
//! not even that if they are positions which clkeep has found.

use std::cell::RefCell;
use std::collections::VecDeque;

use crate::array::ops::windows::Version;
use crate::array::{Array, DType, Layout, Order};

const MOST_REMEMBERED: usize = 16;

/// What is known of them. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Known {
    InBounds,
    /// No two pick the same place.
    Distinct,
}

/// An array of indices between two writes, for an axis of one extent.
#[derive(Clone, PartialEq)]
pub(super) struct Indices {
    version: Version,
    dtype: DType,
    layout: Layout,
    extent: usize,
}

struct Note {
    indices: Indices,
    known: Known,
    /// Whether they are contiguous and none is negative, so that it holds for their parts and for
    /// longer axes too.
    are_positions: bool,
}

impl Note {
    fn tells_of(&self, other: &Indices) -> Option<Known> {
        let own = &self.indices;
        if !self.are_positions || (own.version, own.dtype) != (other.version, other.dtype) {
            return (own == other).then_some(self.known);
        }
        let (whole, part) = (own.layout.span(), other.layout.span());
        let fits = whole.start <= part.start && part.end <= whole.end && own.extent <= other.extent;
        let mut long_axes = other.layout.shape().iter().filter(|&&extent| extent > 1);
        let takes_each_once = long_axes.nth(1).is_none() && !other.layout.repeats();
        fits.then_some(if takes_each_once { self.known } else { Known::InBounds })
    }

    fn keep(self) {
        let _ = REMEMBERED.try_with(|all| {
            let (mut all, new) = (all.borrow_mut(), &self.indices);
            let is_outdated = |old: &Note| old.indices == *new && !old.are_positions;
            all.retain(|old| !is_outdated(old) && !new.version.replaces(old.indices.version));
            all.truncate(MOST_REMEMBERED - 1);
            all.push_front(self);
        });
    }
}

thread_local! {
    /// The newest comes first.
    static REMEMBERED: RefCell<VecDeque<Note>> = const { RefCell::new(VecDeque::new()) };
}

/// Notes that a new array has only numbers from zero to below `end`, and whether they `all_differ`.
pub(in crate::array) fn note_positions(array: &Array, end: usize, all_differ: bool) {
    let known = if all_differ { Known::Distinct } else { Known::InBounds };
    if let Some(indices) = Indices::of(array, end).filter(|it| it.layout.is_dense(Order::C)) {
        Note { indices, known, are_positions: true }.keep();
    }
}

impl Indices {
    /// There is none if they can change unseen. Take it before the kernel that checks them: a write
    /// in between then leaves a note that nothing matches.
    pub fn of(array: &Array, extent: usize) -> Option<Indices> {
        let (dtype, layout) = (array.dtype(), array.layout().clone());
        Version::of(array.memory()).map(|version| Indices { version, dtype, layout, extent })
    }

    pub fn recall(&self) -> Option<Known> {
        REMEMBERED.try_with(|all| all.borrow().iter().find_map(|note| note.tells_of(self))).ok()?
    }

    pub fn remember(self, known: Known) {
        Note { indices: self, known, are_positions: false }.keep();
    }
}
