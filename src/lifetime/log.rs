//! Commands whose times are wanted, by a profile or by a trace of their queue.

use std::collections::VecDeque;
use std::sync::Arc;

use opencl_sys as cl;

use super::{BareEvent, profiled};
use crate::profile::{self, Activity, QueueTag, Reading, Span, Tally, Track};
use crate::sync::Mutex;

/// How many commands of one queue a trace keeps.
const LIMIT: usize = 100_000;

/// It holds a bare event, so it keeps neither its queue nor any memory alive.
#[derive(Clone)]
pub(crate) struct Logged {
    pub(crate) activity: Activity,
    pub(crate) bytes: usize,
    pub(crate) queue: Arc<QueueTag>,
    /// The host's times before and after the driver's call.
    pub(crate) enqueued: [u64; 2],
    pub(crate) event: Arc<BareEvent>,
}

impl Logged {
    /// Asks the driver for its times, and gives a step that adds them to a tally without the driver.
    pub(crate) fn timed(self) -> impl FnOnce(&mut Tally) {
        let Self { activity, bytes, queue, enqueued, event } = self;
        let tick = |parameter| event.profiling_info(parameter).ok().filter(|&tick| tick > 0);
        let has_run = matches!(event.driver_status(), Ok(cl::CL_COMPLETE));
        let queued = tick(cl::CL_PROFILING_COMMAND_QUEUED);
        let ran = tick(cl::CL_PROFILING_COMMAND_START).zip(tick(cl::CL_PROFILING_COMMAND_END));
        move |tally| {
            let Some((start, end)) = ran.filter(|(start, end)| has_run && start <= end) else {
                return tally.untimed += 1;
            };
            // Where the driver does not say when it got the command, its start is the nearest guess.
            if queued.is_some() || !tally.has_clock_of(&queue) {
                let tick = queued.unwrap_or(start);
                tally.add_reading(&queue, Reading { tick, between: enqueued });
            }
            let (track, queued) = (Track::Queue(queue), queued.unwrap_or(start));
            tally.add(activity, Span { track, queued, start, end, bytes });
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Commands {
    pub(crate) latest: VecDeque<Logged>,
    /// How many older commands have made room.
    pub(crate) dropped: u64,
}

/// Where the commands of one queue are noted.
pub(crate) struct CommandLog {
    pub(crate) queue: Arc<QueueTag>,
    /// `Some` while a trace of the queue is taken.
    traced: Mutex<Option<Commands>>,
}

impl CommandLog {
    pub(crate) fn new(queue: QueueTag) -> Self {
        Self { queue: queue.into(), traced: Mutex::default() }
    }

    /// Returns false if a trace was being taken already.
    pub(crate) fn start_trace(&self) -> bool {
        let mut commands = self.traced.lock();
        commands.is_none() && commands.replace(Commands::default()).is_none()
    }

    pub(crate) fn end_trace(&self) {
        *self.traced.lock() = None;
    }

    pub(crate) fn is_on(&self) -> bool {
        profile::is_on() || self.traced.lock().is_some()
    }

    pub(crate) fn add(&self, command: Logged) {
        if let Some(Commands { latest, dropped }) = &mut *self.traced.lock() {
            if latest.len() == LIMIT {
                latest.pop_front();
                *dropped += 1;
            }
            latest.push_back(command.clone());
        }
        profiled::add(command);
    }

    /// Those of the trace.
    pub(crate) fn commands(&self) -> Commands {
        self.traced.lock().clone().unwrap_or_default()
    }
}
