//! The order in which the sub-buffers of one buffer are released.
//!
//! The driver crashes unless they are released newest first. It also loses what
//! was written through a sub-buffer that is released before its parent has been on the device. So a
//! dropped one may have to stay for a while, and serves again if its region is asked for.

use std::collections::{BTreeMap, BTreeSet};

/// A sub-buffer's flags, offset and size.
pub(crate) type Region = (u64, usize, usize);

/// Handles, which are released newest first.
pub(super) struct ReleaseOrder<H> {
    /// Oldest first.
    entries: Vec<(H, Region)>,
    /// The indices of the entries in use, by their handles' addresses.
    live: BTreeMap<usize, usize>,
    /// The regions and indices of the others.
    dropped: BTreeSet<(Region, usize)>,
    /// Whether the parent has been moved to the context's only device.
    pub(super) is_on_device: bool,
}

impl<H> Default for ReleaseOrder<H> {
    fn default() -> Self {
        let (entries, live, dropped, is_on_device) = Default::default();
        Self { entries, live, dropped, is_on_device }
    }
}

impl<H> ReleaseOrder<H> {
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn dropped_for(&self, region: Region) -> Option<(Region, usize)> {
        self.dropped.range((region, 0)..(region, usize::MAX)).next().copied()
    }

    /// A dropped handle for `region`, or else a new one.
    pub(super) fn get<E>(
        &mut self,
        region: Region,
        new: impl FnOnce() -> Result<H, E>,
        address: impl Fn(&H) -> usize,
    ) -> Result<&H, E> {
        let known = self.dropped_for(region);
        match known {
            Some(known) => _ = self.dropped.remove(&known),
            None => self.entries.push((new()?, region)),
        }
        let index = known.map_or(self.entries.len() - 1, |(_, index)| index);
        let (handle, _) = &self.entries[index];
        self.live.insert(address(handle), index);
        Ok(handle)
    }

    pub(super) fn note_drop(&mut self, address: usize) {
        self.dropped.extend(self.live.remove(&address).map(|at| (self.entries[at].1, at)));
    }

    /// The newest handle's region and index, if it is dropped and its turn has come.
    pub(super) fn due(&self) -> Option<(Region, usize)> {
        let newest = (self.entries.last()?.1, self.entries.len() - 1);
        (self.is_on_device && self.dropped.contains(&newest)).then_some(newest)
    }

    pub(super) fn release_dropped(&mut self) {
        while let Some(newest) = self.due() {
            self.dropped.remove(&newest);
            self.entries.pop();
        }
    }
}

impl<H> Drop for ReleaseOrder<H> {
    fn drop(&mut self) {
        self.entries.drain(..).rev().for_each(drop);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::cell::RefCell;

    use super::ReleaseOrder;

    struct Handle<'a>(usize, &'a RefCell<Vec<usize>>);

    impl Drop for Handle<'_> {
        fn drop(&mut self) {
            self.1.borrow_mut().push(self.0);
        }
    }

    #[test]
    fn a_handle_goes_after_every_newer_one_once_the_parent_is_on_the_device() {
        let released = RefCell::default();
        let mut all = ReleaseOrder::default();
        for name in 0..4 {
            all.get((0, name, 1), || Ok::<_, ()>(Handle(name, &released)), |it| it.0).unwrap();
        }
        let mut drop_one = |name, is_on_device| {
            all.is_on_device = is_on_device;
            all.note_drop(name);
            all.release_dropped();
            released.take()
        };
        assert_eq!([drop_one(3, false), drop_one(1, true)], [vec![], vec![3]]);
        assert_eq!([drop_one(0, true), drop_one(2, true)], [vec![], vec![2, 1, 0]]);
    }

    #[test]
    fn a_waiting_handle_serves_again_and_the_rest_go_newest_first() {
        let released = RefCell::default();
        let mut all = ReleaseOrder::default();
        for (name, offset, expected) in [(0, 0, 0), (1, 512, 1), (2, 0, 0)] {
            let new = || Ok::<_, ()>(Handle(name, &released));
            assert_eq!(all.get((0, offset, 1), new, |it| it.0).unwrap().0, expected);
            all.note_drop(expected);
        }
        drop(all);
        assert_eq!(released.take(), [1, 0]);
    }
}
