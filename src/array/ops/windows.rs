//! Reading single elements, and a thread's copies of the memory around the latest ones.
//!
//! A wait for the device costs the same for one element as for thousands. So a loop that reads its
//! bounds or indices from an array waits once for each *window*, until the array is written.

use std::cell::RefCell;
use std::collections::VecDeque;

use crate::Memory;
use crate::array::{DType, Executor, Result, Scalar};
use crate::census::settings::is_checking;

/// The bytes of a window. They are a multiple of every number's size.
const WINDOW_BYTES: usize = 16 << 10;
const MOST_WINDOWS: usize = 8;

/// One allocation, as it is between two writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Version {
    memory: u64,
    writes: u64,
}

impl Version {
    /// There is none if the memory can change unseen, or if a read of it could fail, wait for a user
    /// event or be reported.
    pub fn of(memory: &Memory) -> Option<Version> {
        let is_plain = memory.can_be_watched() && !memory.is_svm() && !memory.context().is_gated();
        (is_plain && !is_checking())
            .then(|| Version { memory: memory.id(), writes: memory.write_count() })
    }

    pub fn replaces(self, old: Version) -> bool {
        old.memory == self.memory && old.writes != self.writes
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Window {
    version: Version,
    start: usize,
}

thread_local! {
    /// The newest comes first.
    static COPIES: RefCell<VecDeque<(Window, Vec<u8>)>> = const { RefCell::new(VecDeque::new()) };
}

impl Window {
    /// That which has the byte `at`, if the memory has a version.
    pub fn of(memory: &Memory, at: usize) -> Option<Window> {
        Version::of(memory).map(|version| Window { version, start: at - at % WINDOW_BYTES })
    }

    /// The element that starts at the memory's byte `at`, if this thread has a copy.
    pub fn recall(self, at: usize, dtype: DType) -> Option<Scalar> {
        let find = |copies: &RefCell<VecDeque<(Window, Vec<u8>)>>| {
            let copies = copies.borrow();
            let (_, bytes) = copies.iter().find(|(window, _)| *window == self)?;
            Scalar::decode(&bytes[at - self.start..], dtype).ok()
        };
        COPIES.try_with(find).ok()?
    }
}

impl Executor<'_> {
    /// Waits for a window of `memory`, and keeps a copy unless it has been written meanwhile.
    #[track_caller]
    pub(crate) fn copy_window(&self, memory: &Memory, window: Window) -> Result<()> {
        let len = WINDOW_BYTES.min(memory.size() - window.start);
        let bytes = self.queue().read_vec(memory, window.start, len)?;
        if Window::of(memory, window.start) == Some(window) {
            let _ = COPIES.try_with(|copies| {
                let mut copies = copies.borrow_mut();
                copies.retain(|(old, _)| !window.version.replaces(old.version));
                copies.truncate(MOST_WINDOWS - 1);
                copies.push_front((window, bytes));
            });
        }
        Ok(())
    }

    /// The element that starts at the byte `at` of `memory`.
    #[track_caller]
    pub(crate) fn read_element(&self, memory: &Memory, at: usize, dtype: DType) -> Result<Scalar> {
        if let Some(window) = Window::of(memory, at) {
            if let Some(known) = window.recall(at, dtype) {
                return Ok(known);
            }
            // If that fails, the element itself may still be good.
            match self.copy_window(memory, window) {
                Ok(()) | Err(crate::Error::CommandFailed { .. }) => {}
                Err(error) => return Err(error),
            }
            if let Some(known) = window.recall(at, dtype) {
                return Ok(known);
            }
        }
        Scalar::decode(&self.queue().read_vec(memory, at, dtype.size())?, dtype)
    }
}
