//! Totals of all that has ended, and the latest spans of time. Neither grows without bound.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Activity;
use super::clock::{Clock, Reading};

/// How many activities get a total of their own. A program can make up names without end.
const MOST_TOTALS: usize = 20_000;

/// What a profile knows of a queue, which it does not keep alive.
pub(crate) struct QueueTag {
    pub(crate) id: u64,
    /// The address of the driver's handle, which outlasts any [`Device`](crate::Device).
    pub(crate) device: usize,
    pub(crate) device_name: String,
}

/// Where a span of time was spent.
#[derive(Clone)]
pub(crate) enum Track {
    Queue(Arc<QueueTag>),
    Thread(u64),
}

impl Track {
    pub(super) fn device(&self) -> Option<usize> {
        match self {
            Self::Queue(queue) => Some(queue.device),
            Self::Thread(_) => None,
        }
    }
}

/// Its times are ticks of the device's clock on a queue, and the host's time on a thread.
#[derive(Clone)]
pub(crate) struct Span {
    pub(crate) track: Track,
    pub(crate) queued: u64,
    pub(crate) start: u64,
    pub(crate) end: u64,
    pub(crate) bytes: usize,
}

#[derive(Clone)]
pub(super) struct Total {
    pub(super) activity: Arc<Activity>,
    pub(super) calls: u64,
    pub(super) ticks: u64,
    pub(super) bytes: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Tally {
    /// By device, or `None` for the host.
    pub(super) totals: BTreeMap<Option<usize>, FxHashMap<Arc<Activity>, Total>>,
    /// The names and the clocks of the devices.
    pub(super) devices: BTreeMap<usize, (String, Clock)>,
    pub(super) latest: VecDeque<(Arc<Activity>, Span)>,
    limit: usize,
    /// How many older spans have made room.
    pub(crate) dropped: u64,
    /// How many commands failed, never ended, or got no times from the driver.
    pub(crate) untimed: u64,
}

impl Tally {
    /// One that keeps the latest `limit` spans.
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.totals.is_empty() && self.untimed == 0
    }

    pub(crate) fn add_reading(&mut self, queue: &QueueTag, reading: Reading) {
        let new = || (queue.device_name.clone(), Clock::default());
        self.devices.entry(queue.device).or_insert_with(new).1.add(reading);
    }

    pub(crate) fn has_clock_of(&self, queue: &QueueTag) -> bool {
        self.devices.contains_key(&queue.device)
    }

    pub(super) fn clock(&self, device: Option<usize>) -> Clock {
        device.and_then(|device| self.devices.get(&device)).map(|it| it.1).unwrap_or_default()
    }

    pub(crate) fn add(&mut self, activity: Activity, span: Span) {
        let device = span.track.device();
        let totals = self.totals.entry(device).or_default();
        let known = totals.get(&activity).map(|total| total.activity.clone());
        let has_room = known.is_some() || totals.len() < MOST_TOTALS;
        let activity = known.unwrap_or_else(|| activity.into());
        let counted = if has_room { activity.clone() } else { others(&activity) };
        let new = Total { activity: counted.clone(), calls: 0, ticks: 0, bytes: 0 };
        let total = totals.entry(counted).or_insert(new);
        total.calls += 1;
        total.ticks = total.ticks.saturating_add(span.end - span.start);
        total.bytes = total.bytes.saturating_add(span.bytes as u64);

        if self.latest.len() == self.limit {
            self.latest.pop_front();
            self.dropped += 1;
        }
        self.latest.push_back((activity, span));
    }
}

/// What an activity counts as when there is no room for its own total.
fn others(activity: &Activity) -> Arc<Activity> {
    let (name, fused) = ("others".into(), [].into());
    Arc::new(Activity { name, site: None, fused, ..*activity })
}

#[cfg(test)]
mod tests {
    use super::super::Work;
    use super::*;

    #[test]
    fn a_long_run_keeps_its_totals_in_bounded_room() {
        let (mut tally, count) = (Tally::new(100), 2 * MOST_TOTALS as u64);
        for number in 0..count {
            let (start, end) = (10 * number, 10 * number + 3);
            let span = Span { track: Track::Thread(1), queued: start, start, end, bytes: 0 };
            tally.add(Activity::here(Work::Compile, &format!("k{number}"), None), span);
        }
        let totals = &tally.totals[&None];
        assert_eq!((totals.len(), tally.latest.len()), (MOST_TOTALS + 1, 100));
        assert_eq!(totals.values().map(|total| total.ticks).sum::<u64>(), 3 * count);
        assert_eq!(tally.dropped, count - 100);
        assert_eq!(*tally.latest[99].0.name, format!("k{}", count - 1));
    }
}
