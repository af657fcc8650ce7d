//! The recent writes to an array and its views, which PyOpenCL shows as `Array.events`.

use std::collections::VecDeque;

use clkeep::array::Array;
use clkeep::{Event, Queue, audit};
use parking_lot::Mutex;

/// The most entries that are kept. Memory itself remembers what older ones stood for.
const CAPACITY: usize = 16;

/// One entry per write. Array operations make no events, so theirs are empty; when they are asked
/// for, an event that follows them all stands for each.
#[derive(Default)]
pub(crate) struct Writes(Mutex<VecDeque<Option<Event>>>);

impl Writes {
    pub fn push(&self, event: Option<Event>) {
        // Leak checks trace, and must not blame a write to an older array for what is kept here.
        if let Some(event) = event.as_ref().filter(|_| audit::is_tracing()) {
            audit::mark_cached(event.id());
        }
        let mut entries = self.0.lock();
        let oldest = (entries.len() == CAPACITY).then(|| entries.pop_front());
        entries.push_back(event);
        drop((entries, oldest));
    }

    /// Events that together cover the writes to `array`, which was last used on `queue`.
    pub fn events(&self, array: &Array, queue: Option<&Queue>) -> clkeep::Result<Vec<Event>> {
        let known = self.0.lock().clone();
        let has_gaps = known.contains(&None);
        let recorded: Vec<Event> = known.iter().flatten().cloned().collect();
        if !has_gaps && array.is_written_only_by(&recorded) {
            return Ok(recorded);
        }
        let mut covering = array.memory().write_events()?;
        if let Some(queue) = queue.filter(|_| has_gaps && covering.is_empty()) {
            // The writes are over, but callers count on an event for each.
            covering.push(queue.marker(&[])?);
        }
        let last = covering.last().cloned();
        let mut events: Vec<Event> =
            known.into_iter().filter_map(|entry| entry.or(last.clone())).collect();
        covering.retain(|event| !events.contains(event));
        events.append(&mut covering);
        Ok(events)
    }

    pub fn clear(&self) {
        let entries = std::mem::take(&mut *self.0.lock());
        drop(entries);
    }
}
