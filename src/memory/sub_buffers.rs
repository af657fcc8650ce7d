//! The sub-buffers of one buffer, for NVIDIA's driver.
//!
//! That driver crashes unless they are released newest first. It also loses what
//! was written through a sub-buffer that is released before its parent has been on the device. So a
//! dropped one may have to stay for a while, and serves again if its region is asked for.

/// A sub-buffer's flags, offset and size.
pub(super) type Region = (u64, usize, usize);

struct Entry<H> {
    handle: H,
    region: Region,
    is_dropped: bool,
}

/// Handles, oldest first. They are released newest first.
pub(crate) struct SubBuffers<H> {
    entries: Vec<Entry<H>>,
    /// Whether the parent has been moved to the context's only device.
    pub(crate) is_on_device: bool,
}

impl<H> Default for SubBuffers<H> {
    fn default() -> Self {
        Self { entries: Vec::new(), is_on_device: false }
    }
}

impl<H> SubBuffers<H> {
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// A dropped handle for `region`, or else a new one.
    pub(super) fn get<E>(
        &mut self,
        region: Region,
        new: impl FnOnce() -> Result<H, E>,
    ) -> Result<&H, E> {
        let known =
            self.entries.iter().position(|entry| entry.is_dropped && entry.region == region);
        if known.is_none() {
            self.entries.push(Entry { handle: new()?, region, is_dropped: false });
        }
        let index = known.unwrap_or(self.entries.len() - 1);
        self.entries[index].is_dropped = false;
        Ok(&self.entries[index].handle)
    }

    pub(super) fn note_drop(&mut self, is_meant: impl Fn(&H) -> bool) {
        self.entries.iter_mut().for_each(|entry| entry.is_dropped |= is_meant(&entry.handle));
    }

    /// Releases the dropped handles for which that is safe.
    pub(super) fn release_dropped(&mut self) {
        while self.is_on_device && self.entries.pop_if(|entry| entry.is_dropped).is_some() {}
    }
}

impl<H> Drop for SubBuffers<H> {
    fn drop(&mut self) {
        self.entries.drain(..).rev().for_each(drop);
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::cell::RefCell;

    use super::SubBuffers;

    struct Handle<'a>(usize, &'a RefCell<Vec<usize>>);

    impl Drop for Handle<'_> {
        fn drop(&mut self) {
            self.1.borrow_mut().push(self.0);
        }
    }

    #[test]
    fn a_handle_goes_after_every_newer_one_once_the_parent_is_on_the_device() {
        let released = RefCell::default();
        let mut all = SubBuffers::default();
        for name in 0..4 {
            all.get((0, name, 1), || Ok::<_, ()>(Handle(name, &released))).unwrap();
        }
        let mut drop_one = |name, is_on_device| {
            all.is_on_device = is_on_device;
            all.note_drop(|handle| handle.0 == name);
            all.release_dropped();
            released.take()
        };
        assert_eq!([drop_one(3, false), drop_one(1, true)], [vec![], vec![3]]);
        assert_eq!([drop_one(0, true), drop_one(2, true)], [vec![], vec![2, 1, 0]]);
    }

    #[test]
    fn a_waiting_handle_serves_again_and_the_rest_go_newest_first() {
        let released = RefCell::default();
        let mut all = SubBuffers::default();
        for (name, offset, expected) in [(0, 0, 0), (1, 512, 1), (2, 0, 0)] {
            let new = || Ok::<_, ()>(Handle(name, &released));
            assert_eq!(all.get((0, offset, 1), new).unwrap().0, expected);
            all.note_drop(|_| true);
        }
        drop(all);
        assert_eq!(released.take(), [1, 0]);
    }
}
