//! The commands of profiling queues, in the trace format that Perfetto and Chrome open.

use std::collections::BTreeMap;

use miniserde::{Serialize, json};
use opencl_sys as cl;

use crate::driver::{is_forked, refuse_if_forked};
use crate::error::{Error, Result};
use crate::lifetime::Logged;
use crate::queue::Queue;

/// Notes every command on some profiling queues, up to the latest 100,000 of each, until it is
/// dropped. That includes commands without an event, such as array operations.
///
/// ```
/// # use clkeep::{Buffer, Context, Queue, QueueProperties, audit::CommandTrace};
/// # let context = Context::preferred()?;
/// let queue = Queue::with_properties(&context, &context.devices()[0], QueueProperties::PROFILING)?;
/// let trace = CommandTrace::start(&[queue.clone()])?;
/// queue.fill(&Buffer::new(&context, 4096)?.into(), 0, 4096, 1u8)?;
/// assert!(trace.to_json()?.contains("FillBuffer"));
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Debug)]
pub struct CommandTrace {
    queues: Vec<Queue>,
}

/// A command that has run, with its times in nanoseconds on its device's clock.
struct Run<'a> {
    queue: &'a Queue,
    command: Logged,
    queued: u64,
    start: u64,
    end: u64,
}

impl CommandTrace {
    /// Starts on queues that were made with [`PROFILING`](crate::QueueProperties::PROFILING).
    pub fn start(queues: &[Queue]) -> Result<Self> {
        refuse_if_forked()?;
        let mut trace = Self { queues: Vec::new() };
        for queue in queues {
            queue.start_deferred()?;
            let cause = match queue.command_log() {
                Some(log) if log.turn_on() => {
                    trace.queues.push(queue.clone());
                    continue;
                }
                Some(_) => format!("{queue:?} is being traced already"),
                None => format!("{queue:?} was not made with profiling enabled"),
            };
            return Err(Error::refused("a command trace", cl::CL_INVALID_COMMAND_QUEUE, cause));
        }
        Ok(trace)
    }

    /// Waits for the queues, and gives the commands so far as a Chrome trace: one process for each
    /// device, with its own origin of time, and one thread for each queue. Commands that failed or
    /// that the driver did not time are only counted.
    pub fn to_json(&self) -> Result<String> {
        let (mut events, mut dropped, mut untimed) = (Vec::new(), 0, 0);
        let mut by_device = BTreeMap::<_, Vec<_>>::new();
        for queue in &self.queues {
            queue.start_deferred()?;
            let commands = queue.command_log().map(|log| log.commands()).unwrap_or_default();
            queue.finish()?;
            dropped += commands.dropped;
            for command in commands.latest {
                match Run::of(queue, command) {
                    Some(run) => by_device.entry(queue.device().id()).or_default().push(run),
                    None => untimed += 1,
                }
            }
            events.extend(names(queue));
        }
        for runs in by_device.values() {
            let origin = runs.iter().map(|run| run.start).min().unwrap_or(0);
            events.extend(runs.iter().map(|run| run.span(origin)));
        }
        let counts = Counts { dropped_commands: dropped, untimed_commands: untimed };
        Ok(json::to_string(&File { events, time_unit: "ns", counts }))
    }
}

impl Drop for CommandTrace {
    fn drop(&mut self) {
        if !is_forked() {
            self.queues.iter().filter_map(Queue::command_log).for_each(|log| log.turn_off());
        }
    }
}

fn names(queue: &Queue) -> [Box<dyn Serialize>; 2] {
    let name = |what, name: &str| -> Box<dyn Serialize> {
        let (pid, tid) = (queue.device().id(), queue.id());
        Box::new(Metadata { ph: "M", name: what, pid, tid, args: Name { name: name.into() } })
    };
    let label = queue.label().unwrap_or_else(|| format!("{queue:?}"));
    [name("process_name", queue.device().name()), name("thread_name", &label)]
}

impl<'a> Run<'a> {
    fn of(queue: &'a Queue, command: Logged) -> Option<Self> {
        let time = |parameter| command.event.profiling_info(parameter).ok();
        let queued = time(cl::CL_PROFILING_COMMAND_QUEUED)?;
        let start = time(cl::CL_PROFILING_COMMAND_START).filter(|&start| start > 0)?;
        let end = time(cl::CL_PROFILING_COMMAND_END)?;
        Some(Self { queue, command, queued, start, end })
    }

    fn span(&self, origin: u64) -> Box<dyn Serialize> {
        let between = |from: u64, to: u64| to.saturating_sub(from) as f64 / 1000.0;
        let waited = between(self.queued, self.start);
        let Logged { call, kernel, .. } = &self.command;
        Box::new(Span {
            ph: "X",
            name: kernel.as_deref().unwrap_or(call.trim_start_matches("clEnqueue")).into(),
            cat: if kernel.is_some() { "kernel" } else { "command" },
            pid: self.queue.device().id(),
            tid: self.queue.id(),
            ts: between(origin, self.start),
            dur: between(self.start, self.end),
            args: Details { call, queued_for_us: waited },
        })
    }
}

#[derive(Serialize)]
struct File {
    #[serde(rename = "traceEvents")]
    events: Vec<Box<dyn Serialize>>,
    #[serde(rename = "displayTimeUnit")]
    time_unit: &'static str,
    #[serde(rename = "otherData")]
    counts: Counts,
}

#[derive(Serialize)]
struct Counts {
    dropped_commands: u64,
    untimed_commands: u64,
}

/// An event of the format that names a process or a thread.
#[derive(Serialize)]
struct Metadata {
    ph: &'static str,
    name: &'static str,
    pid: u64,
    tid: u64,
    args: Name,
}

#[derive(Serialize)]
struct Name {
    name: String,
}

/// An event of the format that has a start and a length, both in microseconds.
#[derive(Serialize)]
struct Span {
    ph: &'static str,
    name: String,
    cat: &'static str,
    pid: u64,
    tid: u64,
    ts: f64,
    dur: f64,
    args: Details,
}

#[derive(Serialize)]
struct Details {
    call: &'static str,
    queued_for_us: f64,
}
