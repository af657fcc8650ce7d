//! Tells when NVIDIA's driver is about to start commands on a thread of its own.
//!
//! It leaves a command that waits for a user event to that thread, and those that follow it too. The
//! thread reads a buffer's list of sub-buffers without a lock, and crashes if one is made meanwhile.
//! A command is no danger once it has been submitted, nor while it is *blocked*: behind an unset gate.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use opencl_sys as cl;
use parking_lot::Mutex;

use super::{Signal, Stamp, Track, Traffic};
use crate::error::Result;

/// What one queue's commands wait for, by their numbers, while its context has gates.
#[derive(Default)]
pub(crate) struct WaitLists(Mutex<Vec<(u64, Weak<Signal>)>>);

impl WaitLists {
    #[cold]
    pub(crate) fn add(&self, number: u64, waits: &[Arc<Signal>]) {
        let mut all = self.0.lock();
        if all.len() + waits.len() > all.capacity() {
            all.retain(|(_, event)| event.upgrade().is_some_and(|event| !event.has_ended()));
            let room = all.len() + waits.len();
            all.reserve(room);
        }
        all.extend(waits.iter().map(|event| (number, Arc::downgrade(event))));
    }

    /// The first command that waits for one of `events`.
    fn first_behind(&self, events: &BTreeSet<*const Signal>) -> Option<u64> {
        let all = self.0.lock();
        all.iter().filter(|(_, event)| events.contains(&event.as_ptr())).map(|(at, _)| *at).min()
    }
}

/// The blocked commands of a context. It holds while no gate is set.
pub(crate) struct Backlog {
    /// Each queue with its first blocked command. The driver runs every queue in order.
    queues: Vec<(Arc<Track>, u64)>,
    /// The unset gates, and the events of blocked commands.
    events: BTreeSet<*const Signal>,
    has_lent_queue: bool,
}

impl Backlog {
    pub(crate) fn of(traffic: &Traffic) -> Self {
        let mut events: BTreeSet<_> = traffic.unset_gates().iter().map(Arc::as_ptr).collect();
        let mut queues: Vec<_> = traffic.tracks().into_iter().map(|it| (it, u64::MAX)).collect();
        let mut has_grown = !events.is_empty();
        while std::mem::take(&mut has_grown) {
            for (track, first) in &mut queues {
                if let Some(number) = track.wait_lists.first_behind(&events).filter(|n| n < first) {
                    events.extend(track.timeline.fences_from(number).iter().map(Arc::as_ptr));
                    (*first, has_grown) = (number, true);
                }
            }
        }
        Self { queues, events, has_lent_queue: traffic.has_lent_queue.load(Ordering::Relaxed) }
    }

    /// Whether a command could be blocked in a way that only the driver knows of.
    pub(crate) fn may_be_incomplete(&self) -> bool {
        !self.events.is_empty() || self.has_lent_queue
    }

    /// Whether each of these commands, and each before it in its queue, is submitted or blocked.
    pub(crate) fn has_settled(&self, stamps: &[Stamp]) -> Result<bool> {
        for Stamp { track, number } in stamps {
            let queue = self.queues.iter().find(|(other, _)| Arc::ptr_eq(other, track));
            let last_free = queue.map_or(*number, |(_, first)| (first - 1).min(*number));
            if let Some(fence) = track.timeline.blocker(last_free)?
                && !self.events.contains(&Arc::as_ptr(&fence))
                && fence.status()? == cl::CL_QUEUED
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
