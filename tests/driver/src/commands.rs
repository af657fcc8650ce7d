//! The books of commands that have not ended: what each one uses, and what it waits for.

use std::collections::{BTreeMap, BTreeSet};

use crate::objects::Serial;
use crate::real::OwnEvent;

/// What sets a command apart from the others.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Marker,
    Barrier,
    Free,
    Other,
}

pub struct Command {
    pub work: Work,
    pub queue: Serial,
    pub event: OwnEvent,
    /// The proxy's own user event, while it holds the command back.
    pub hold: Option<OwnEvent>,
    /// The commands and user events that must end before this one starts.
    pub after: Vec<Serial>,
    pub uses: Vec<Serial>,
    pub frees_bytes: usize,
    pub is_flushed: bool,
}

/// A command goes by the serial of its event, if the program asked for one.
#[derive(Default)]
pub struct Commands {
    pub unfinished: BTreeMap<Serial, Command>,
    pub unset_user_events: BTreeSet<Serial>,
    pub out_of_order_queues: BTreeSet<Serial>,
}

impl Commands {
    /// What a new command waits for: its wait list, and whatever its queue's order adds.
    pub fn predecessors(&self, queue: Serial, work: Work, wait_list: &[Serial]) -> Vec<Serial> {
        let mut earlier = self.on_queue(queue).rev();
        let mut after = wait_list.to_vec();
        if !self.out_of_order_queues.contains(&queue) {
            after.extend(earlier.next());
        } else if matches!(work, Work::Marker | Work::Barrier) && wait_list.is_empty() {
            after.extend(earlier);
        } else {
            after.extend(earlier.find(|serial| self.unfinished[serial].work == Work::Barrier));
        }
        after
    }

    pub fn on_queue(&self, queue: Serial) -> impl DoubleEndedIterator<Item = Serial> {
        self.unfinished
            .iter()
            .filter(move |(_, command)| command.queue == queue)
            .map(|(serial, _)| *serial)
    }

    pub fn using(&self, object: Serial) -> Vec<Serial> {
        let users = self.unfinished.iter().filter(|(_, command)| command.uses.contains(&object));
        users.map(|(serial, _)| *serial).collect()
    }

    /// `serials`, and everything that they wait for in turn.
    pub fn closure(&self, serials: &[Serial]) -> BTreeSet<Serial> {
        let mut seen = BTreeSet::new();
        let mut stack = serials.to_vec();
        while let Some(serial) = stack.pop() {
            if let (true, Some(command)) = (seen.insert(serial), self.unfinished.get(&serial)) {
                stack.extend(&command.after);
            }
        }
        seen
    }

    /// Whether a command that waits for an unset user event uses `object`.
    pub fn is_used_behind_user_event(&self, object: Serial) -> bool {
        !self.unset_user_events.is_empty()
            && !self.closure(&self.using(object)).is_disjoint(&self.unset_user_events)
    }

    pub fn flush(&mut self, queue: Serial) {
        for command in self.unfinished.values_mut().filter(|command| command.queue == queue) {
            command.is_flushed = true;
        }
    }

    /// Takes the holds off `serials`, for the caller to open once it has unlocked the books.
    pub fn take_holds(&mut self, serials: impl IntoIterator<Item = Serial>) -> Vec<OwnEvent> {
        serials
            .into_iter()
            .filter_map(|serial| self.unfinished.get_mut(&serial)?.hold.take())
            .collect()
    }

    /// Forgets the commands that have ended, and returns how many bytes they freed.
    pub fn sweep(&mut self) -> usize {
        let mut freed = 0;
        self.unfinished.retain(|_, command| {
            let has_ended = command.hold.is_none() && command.event.has_ended();
            freed += if has_ended { command.frees_bytes } else { 0 };
            !has_ended
        });
        freed
    }
}
