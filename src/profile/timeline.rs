//! A tally's latest spans on the host's clock, in rows where none overlap.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Activity, Tally, Track};
use crate::census::notes;

/// How many threads, and how many queues of a device, have rows of their own. A program may make
/// one for each task.
const MOST_TRACKS: usize = 32;

pub(crate) struct Timeline {
    pub(super) rows: Vec<Row>,
    pub(super) dropped: u64,
    pub(super) untimed: u64,
}

/// Some or all spans of one queue or thread, or of those that are too many.
pub(super) struct Row {
    /// A number for the device, or for the host, and its name.
    pub(super) group: (usize, String),
    pub(super) name: String,
    /// In the order of time.
    pub(super) slices: Vec<Slice>,
}

pub(super) struct Slice {
    pub(super) activity: Arc<Activity>,
    pub(super) start: i64,
    pub(super) end: i64,
    /// The nanoseconds from enqueueing a command to its start.
    pub(super) queued_for: u64,
    pub(super) bytes: usize,
}

impl Timeline {
    pub(crate) fn of(tally: &Tally) -> Self {
        let mut tracks = BTreeMap::<_, (&Track, Vec<Slice>)>::new();
        for (activity, span) in &tally.latest {
            let (device, clock) = (span.track.device(), tally.clock(span.track.device()));
            let number = match &span.track {
                Track::Queue(queue) => queue.id,
                Track::Thread(number) => *number,
            };
            tracks.entry((device, number)).or_insert((&span.track, Vec::new())).1.push(Slice {
                activity: activity.clone(),
                start: clock.time(span.start),
                end: clock.time(span.end).max(clock.time(span.start)),
                queued_for: clock.nanoseconds(span.start.saturating_sub(span.queued)),
                bytes: span.bytes,
            });
        }
        let mut groups = BTreeMap::<_, Vec<(String, Vec<Slice>)>>::new();
        for ((device, number), (track, slices)) in tracks {
            let (group, name, others) = match track {
                Track::Queue(queue) => {
                    let place = tally.devices.keys().take_while(|&&it| Some(it) != device).count();
                    let name = notes::label(number).unwrap_or_else(|| format!("Queue #{number}"));
                    ((place + 2, queue.device_name.clone()), name, "Other queues")
                }
                Track::Thread(_) => {
                    ((1, "Host".to_owned()), format!("Thread {number}"), "Other threads")
                }
            };
            let named = groups.entry(group).or_default();
            match named.len().cmp(&MOST_TRACKS) {
                Ordering::Less => named.push((name, slices)),
                Ordering::Equal => named.push((others.into(), slices)),
                Ordering::Greater => named[MOST_TRACKS].1.extend(slices),
            }
        }
        let mut rows = Vec::new();
        for (group, named) in groups {
            for (name, slices) in named {
                rows.extend(apart(slices).into_iter().enumerate().map(|(at, slices)| {
                    let name = if at == 0 { name.clone() } else { format!("{name} ({})", at + 1) };
                    Row { group: group.clone(), name, slices }
                }));
            }
        }
        Self { rows, dropped: tally.dropped, untimed: tally.untimed }
    }

    /// When the first span starts.
    pub(crate) fn start(&self) -> i64 {
        self.rows.iter().map(|row| row.slices[0].start).min().unwrap_or(0)
    }
}

/// Deals the slices into the fewest rows in which none overlap. Perfetto drops any that do.
fn apart(mut slices: Vec<Slice>) -> Vec<Vec<Slice>> {
    slices.sort_by_key(|slice| (slice.start, slice.end));
    let mut rows: Vec<Vec<Slice>> = Vec::new();
    for slice in slices {
        let is_free = |row: &&mut Vec<Slice>| row.last().is_some_and(|it| it.end <= slice.start);
        let Some(row) = rows.iter_mut().find(is_free) else {
            rows.push(vec![slice]);
            continue;
        };
        // A reader that adds a start to a length, both as floats, must not find an overlap either.
        if let Some(last) = row.last_mut() {
            last.end = last.end.min(slice.start - 1).max(last.start);
        }
        row.push(slice);
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::super::{Span, Work};
    use super::*;

    #[test]
    fn only_spans_that_overlap_get_rows_of_their_own() {
        let mut tally = Tally::new(10);
        for (start, end) in [(50, 60), (0, 30), (10, 40), (20, 25), (30, 45), (60, 60)] {
            let span = Span { track: Track::Thread(7), queued: start, start, end, bytes: 0 };
            tally.add(Activity::here(Work::Wait, "", None), span);
        }
        let rows = Timeline::of(&tally).rows;
        let times = |at: usize| rows[at].slices.iter().map(|it| (it.start, it.end));
        assert!(times(0).eq([(0, 29), (30, 45), (50, 59), (60, 60)]));
        assert!(times(1).eq([(10, 40)]) && times(2).eq([(20, 25)]));
        assert_eq!((rows.len(), rows[2].name.as_str()), (3, "Thread 7 (3)"));
    }
}
