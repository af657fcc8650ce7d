//! A trace of the commands on chosen queues.

use opencl_sys as cl;

use crate::driver::{is_forked, refuse_if_forked};
use crate::error::{Error, Result};
use crate::profile::{Reading, Tally, Timeline};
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
    /// Each with the first readings of its device's clock.
    queues: Vec<(Queue, Vec<Reading>)>,
}

impl CommandTrace {
    /// Starts on queues that were made with [`PROFILING`](crate::QueueProperties::PROFILING).
    pub fn start(queues: &[Queue]) -> Result<Self> {
        refuse_if_forked()?;
        let mut trace = Self { queues: Vec::new() };
        for queue in queues {
            queue.start_deferred()?;
            let is_known = trace.queues.iter().any(|(other, _)| other.device() == queue.device());
            let readings = if is_known { Vec::new() } else { queue.read_clock() };
            let cause = match queue.command_log().filter(|_| queue.is_profiling()) {
                Some(log) if log.start_trace() => {
                    trace.queues.push((queue.clone(), readings));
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
    /// device, and one thread for each queue, or several where its commands overlap. Commands that
    /// failed or that the driver did not time are only counted.
    pub fn to_json(&self) -> Result<String> {
        let mut tally = Tally::new(usize::MAX);
        for (queue, readings) in &self.queues {
            queue.start_deferred()?;
            let Some(log) = queue.command_log() else { continue };
            let commands = log.commands();
            queue.finish()?;
            tally.dropped += commands.dropped;
            readings.iter().for_each(|&reading| tally.add_reading(&log.queue, reading));
            commands.latest.into_iter().for_each(|command| command.timed()(&mut tally));
        }
        let timeline = Timeline::of(&tally);
        Ok(timeline.to_trace(timeline.start()))
    }
}

impl Drop for CommandTrace {
    fn drop(&mut self) {
        if !is_forked() {
            let logs = self.queues.iter().filter_map(|(queue, _)| queue.command_log());
            logs.for_each(|log| log.end_trace());
        }
    }
}
