//! What a thread has learnt by checking arrays of indices, for as long as they are not written.
//!
//! Loops use the same indices again and again. Only their first use has to wait for the device.

use std::cell::RefCell;
use std::collections::VecDeque;

use crate::array::ops::windows::Version;
use crate::array::{Array, DType, Layout};

const MOST_REMEMBERED: usize = 16;

/// What a check has shown. Each includes those before it.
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

thread_local! {
    /// The newest comes first.
    static REMEMBERED: RefCell<VecDeque<(Indices, Known)>> = const { RefCell::new(VecDeque::new()) };
}

impl Indices {
    /// There is none if they can change unseen. Take it before the kernel that checks them: a write
    /// in between then leaves a note that nothing matches.
    pub fn of(array: &Array, extent: usize) -> Option<Indices> {
        let (dtype, layout) = (array.dtype(), array.layout().clone());
        Version::of(array.memory()).map(|version| Indices { version, dtype, layout, extent })
    }

    pub fn recall(&self) -> Option<Known> {
        let find = |all: &RefCell<VecDeque<(Indices, Known)>>| {
            all.borrow().iter().find(|(indices, _)| indices == self).map(|&(_, known)| known)
        };
        REMEMBERED.try_with(find).ok()?
    }

    pub fn remember(self, known: Known) {
        let _ = REMEMBERED.try_with(|all| {
            let mut all = all.borrow_mut();
            all.retain(|(old, _)| *old != self && !self.version.replaces(old.version));
            all.truncate(MOST_REMEMBERED - 1);
            all.push_front((self, known));
        });
    }
}
