//! Tells when NVIDIA's driver is about to start commands on a thread of its own.
//!
//! It leaves a command that waits for a user event to that thread, and those that follow it too. The
//! thread reads a buffer's list of sub-buffers without a lock, and crashes if one is made meanwhile.
//! A command is no danger once it has been submitted, nor while it is *blocked*: behind an unset
//! gate.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use opencl_sys as cl;

use crate::error::Result;
use crate::lifetime::{BareEvent, Gates, QueueList, QueueState, Stamp};
use crate::sync::{Mutex, rank};

/// A command, by its queue and its number, and one event that it waits for.
type Wait = (Weak<QueueState>, u64, Weak<BareEvent>);

/// What a context's commands wait for, while it has gates.
#[derive(Default)]
pub(super) struct WaitLists(Mutex<Vec<Wait>, rank::EventList>);

impl WaitLists {
    pub(super) fn add(&self, queue: &Arc<QueueState>, number: u64, waits: &[Arc<BareEvent>]) {
        let mut all = self.0.lock();
        if all.len() + waits.len() > all.capacity() {
            all.retain(|(.., event)| event.upgrade().is_some_and(|event| !event.has_ended()));
            let room = all.len() + waits.len();
            all.reserve(room);
        }
        all.extend(waits.iter().map(|it| (Arc::downgrade(queue), number, Arc::downgrade(it))));
    }

    /// The first command on `queue` that waits for one of `events`.
    fn first_behind(&self, queue: &QueueState, events: &BTreeSet<*const BareEvent>) -> Option<u64> {
        let is_behind = |(on, _, event): &&Wait| {
            std::ptr::eq(on.as_ptr(), queue) && events.contains(&event.as_ptr())
        };
        self.0.lock().iter().filter(is_behind).map(|(_, number, _)| *number).min()
    }
}

/// The blocked commands of a context. It stays true until a gate is set.
pub(super) struct Backlog {
    /// Each queue with its first blocked command. The driver runs every queue in order.
    queues: Vec<(Arc<QueueState>, u64)>,
    /// The unset gates, and the events of blocked commands.
    events: BTreeSet<*const BareEvent>,
    has_lent_queue: bool,
}

impl Backlog {
    pub(super) fn of(gates: &Gates, queues: &QueueList, wait_lists: &WaitLists) -> Self {
        let mut events: BTreeSet<_> = gates.unset().iter().map(Arc::as_ptr).collect();
        let mut queues: Vec<_> = queues.all().into_iter().map(|it| (it, u64::MAX)).collect();
        let mut has_grown = !events.is_empty();
        while std::mem::take(&mut has_grown) {
            for (queue, first) in &mut queues {
                if let Some(number) = wait_lists.first_behind(queue, &events).filter(|n| n < first)
                {
                    events.extend(queue.timeline.fences_from(number).iter().map(Arc::as_ptr));
                    (*first, has_grown) = (number, true);
                }
            }
        }
        Self { queues, events, has_lent_queue: gates.has_lent_queue() }
    }

    /// Whether a command could be blocked in a way that only the driver knows of.
    pub(super) fn may_be_incomplete(&self) -> bool {
        !self.events.is_empty() || self.has_lent_queue
    }

    /// Whether each of these commands, and each before it in its queue, is submitted or blocked.
    pub(super) fn has_settled(&self, stamps: &[Stamp]) -> Result<bool> {
        for Stamp { queue, number } in stamps {
            let known = self.queues.iter().find(|(other, _)| Arc::ptr_eq(other, queue));
            let last_free = known.map_or(*number, |(_, first)| (first - 1).min(*number));
            if let Some(fence) = queue.timeline.blocker(last_free)?
                && !self.events.contains(&Arc::as_ptr(&fence))
                && fence.status()? == cl::CL_QUEUED
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
