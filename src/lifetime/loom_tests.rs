//! Every interleaving of a few threads on one timeline, over a model device. Run by `make loom`.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use loom::cell::Cell;
use loom::sync::Arc;
use loom::sync::atomic::{AtomicBool, AtomicUsize};
use loom::thread;

use super::timeline::{Stream, Timeline};
use crate::error::Result;

const MOST_COMMANDS: usize = 5;

/// A command is its position in the queue, and so is its fence.
#[derive(Default)]
struct Device {
    enqueued: AtomicUsize,
    flushed: AtomicUsize,
    results: [Cell<bool>; MOST_COMMANDS],
    ended: [AtomicBool; MOST_COMMANDS],
}

impl Device {
    fn run(&self, position: usize) {
        self.results[position].set(true);
        self.ended[position].store(true, Release);
    }

    fn assert_result_is_visible(&self, position: usize) {
        assert!(self.results[position].get(), "command {position} was taken for ended");
    }
}

impl Stream for Arc<Device> {
    type Fence = usize;

    fn marker(&self) -> Result<usize> {
        Ok(self.enqueued.fetch_add(1, Relaxed))
    }

    fn flush(&self) -> Result<()> {
        self.flushed.store(self.enqueued.load(Relaxed), Relaxed);
        Ok(())
    }

    fn has_ended(&self, fence: &usize) -> bool {
        self.ended[*fence].load(Acquire)
    }
}

type Line = Timeline<Arc<Device>>;

/// Returns the command's number and its position.
fn submit(timeline: &Line, gated: bool) -> (u64, usize) {
    let mut position = 0;
    let submitted = timeline.submit(gated, false, None, |device, tracked, _| {
        position = device.marker()?;
        Ok(tracked.then_some(position))
    });
    (submitted.unwrap().0, position)
}

/// Runs `main` and the threads that it spawns in every order.
fn model(in_order: bool, main: fn(&Arc<Device>, &Arc<Line>)) {
    loom::model(move || {
        let device = Arc::new(Device::default());
        main(&device, &Arc::new(Timeline::new(device.clone(), in_order)));
    });
}

fn spawn<T: 'static>(
    device: &Arc<Device>,
    timeline: &Arc<Line>,
    body: impl FnOnce(&Device, &Line) -> T + 'static,
) -> thread::JoinHandle<T> {
    let (device, timeline) = (device.clone(), timeline.clone());
    thread::spawn(move || body(&device, &timeline))
}

#[test]
fn a_fence_covers_its_command_and_is_flushed() {
    model(true, |device, timeline| {
        let submit_and_fence = |device: &Device, timeline: &Line| {
            let (number, position) = submit(timeline, false);
            let fence = timeline.blocker(number).unwrap().expect("nothing has run");
            assert!(position < fence && fence < device.flushed.load(Relaxed));
        };
        let other = spawn(device, timeline, submit_and_fence);
        submit_and_fence(device, timeline);
        other.join().unwrap();
    });
}

#[test]
fn a_fence_never_lands_behind_a_later_gated_command() {
    model(true, |device, timeline| {
        let gated = spawn(device, timeline, |_, timeline| submit(timeline, true).1);
        let (number, position) = submit(timeline, false);
        let fence = timeline.blocker(number).unwrap().expect("nothing has run");
        let gated = gated.join().unwrap();
        assert!(gated < position || fence < gated);
    });
}

#[test]
fn an_owed_fence_covers_its_command_and_no_later_one() {
    model(true, |device, timeline| {
        let other = spawn(device, timeline, |_, timeline| submit(timeline, false).1);
        let (slot, mut position) = (Default::default(), 0);
        let enqueue = |device: &Arc<Device>, _, _: Option<&usize>| {
            position = device.marker()?;
            Ok(None)
        };
        timeline.submit(false, false, Some(&slot), enqueue).unwrap();
        assert_eq!(timeline.fence_for(&slot).unwrap().1, position + 1);
        other.join().unwrap();
    });
}

#[test]
fn a_command_known_to_be_complete_has_its_writes_visible() {
    model(true, |device, timeline| {
        let (number, position) = submit(timeline, false);
        let fence = timeline.blocker(number).unwrap().expect("nothing has run");
        let polling = spawn(device, timeline, move |device, timeline| {
            (0..=fence).for_each(|position| device.run(position));
            assert_eq!(timeline.blocker(number).unwrap(), None);
        });
        while !timeline.is_known_complete(number) {
            thread::yield_now();
        }
        device.assert_result_is_visible(position);
        polling.join().unwrap();
    });
}

#[test]
fn a_finish_does_not_speak_for_a_command_submitted_meanwhile() {
    model(true, |device, timeline| {
        let (first, position) = submit(timeline, false);
        let later = spawn(device, timeline, |_, timeline| submit(timeline, false).0);
        device.run(position);
        timeline.note_success(first);
        let later = later.join().unwrap();
        assert!(timeline.is_known_complete(first) && !timeline.is_known_complete(later));
        assert_eq!(timeline.outstanding(), [later]);
    });
}

/// Out of order that is ordinary. In order it happens when the later command fails.
#[test]
fn a_command_that_ends_first_does_not_speak_for_an_earlier_one() {
    for in_order in [false, true] {
        model(in_order, |device, timeline| {
            let [(first, earlier), (second, later)] = [(); 2].map(|()| submit(timeline, true));
            let running = spawn(device, timeline, move |device, timeline| {
                device.run(later);
                timeline.blocker(second).unwrap();
                device.run(earlier);
            });
            if timeline.blocker(first).unwrap().is_none() || timeline.outstanding().is_empty() {
                device.assert_result_is_visible(earlier);
            }
            running.join().unwrap();
            assert!(timeline.outstanding().is_empty());
        });
    }
}
