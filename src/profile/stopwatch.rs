//! Times what a thread of the host does.

use std::cell::Cell;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Activity, Span, Track, Work, line, now};

thread_local! {
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
    static THREAD_NUMBER: u64 = {
        static THREADS: AtomicU64 = AtomicU64::new(1);
        THREADS.fetch_add(1, Ordering::Relaxed)
    };
}

/// Adds the time for which it lives to the profile, if one is being taken. Of those that a thread
/// starts one within another, only the first counts.
#[must_use = "it stops when it is dropped: keep it in a variable"]
pub(crate) struct Stopwatch(Option<Box<Started>>);

struct Started {
    activity: Activity,
    bytes: usize,
    at: u64,
}

impl Stopwatch {
    /// For a wait on `what`. As for the others, the caller holds no lock.
    #[inline]
    #[track_caller]
    pub(crate) fn waiting(what: &str) -> Self {
        Self::start(Work::Wait, what, 0)
    }

    #[inline]
    #[track_caller]
    pub(crate) fn compiling(name: &str) -> Self {
        Self::start(Work::Compile, name, 0)
    }

    /// For making memory with these flags. If it starts as a copy of the host's, that is an upload
    /// without a command.
    #[inline]
    #[track_caller]
    pub(crate) fn creating(flags: u64, bytes: usize) -> Self {
        if flags & opencl_sys::CL_MEM_COPY_HOST_PTR == 0 {
            return Self(None);
        }
        Self::start(Work::Transfer, "initial upload", bytes)
    }

    #[inline]
    #[track_caller]
    fn start(work: Work, name: &str, bytes: usize) -> Self {
        let caller = Location::caller();
        Self(super::is_on().then(|| Started::new(work, name, bytes, caller)).flatten())
    }
}

/// Counts a call that enqueued a command `between` two times as a wait, if it was slow. A driver may
/// hold the caller while its queue is full, or until it has copied the host's memory.
pub(crate) fn note_if_held_up([began, ended]: [u64; 2]) {
    /// In nanoseconds. Most calls take a hundredth of it.
    const SLOW: u64 = 1_000_000;
    if ended - began >= SLOW && !IS_RUNNING.get() {
        add(on_host(Work::Wait, "the driver"), [began, ended], 0);
    }
}

fn on_host(work: Work, name: &str) -> Activity {
    Activity { fused: [].into(), ..Activity::here(work, name, None) }
}

fn add(activity: Activity, [start, end]: [u64; 2], bytes: usize) {
    let track = Track::Thread(THREAD_NUMBER.with(|number| *number));
    super::record(|tally| tally.add(activity, Span { track, queued: start, start, end, bytes }));
}

impl Started {
    #[cold]
    fn new(
        work: Work,
        name: &str,
        bytes: usize,
        caller: &'static Location<'static>,
    ) -> Option<Box<Self>> {
        if IS_RUNNING.replace(true) {
            return None;
        }
        line::note(caller);
        Some(Box::new(Self { activity: on_host(work, name), bytes, at: now() }))
    }

    #[cold]
    fn stop(self) {
        IS_RUNNING.set(false);
        add(self.activity, [self.at, now()], self.bytes);
    }
}

impl Drop for Stopwatch {
    #[inline]
    fn drop(&mut self) {
        if let Some(started) = self.0.take() {
            started.stop();
        }
    }
}
