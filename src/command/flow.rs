//! Follows failure from the bytes that a command reads to those that it writes.
//!
//! None of this runs unless a user event is unset, or something has failed.

use std::ops::Range;
use std::sync::Arc;

use opencl_sys as cl;

use super::{Access, Blocks, Command, EnqueueArgs, Issued, Waits};
use crate::error::{Error, Result};
use crate::lifetime::{BareEvent, FailedBytes, Failure, MOST_ENTRIES, Risks, RiskyWrite};
use crate::lifetime::{Runs, Usage};
use crate::memory::Memory;
use crate::sync::MutexGuard;

/// What a command does to the values in a range of bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Read,
    /// Writes some of them.
    Write,
    /// Writes all of them.
    Overwrite,
}

/// Bytes that a command reads or writes, counted from the start of their block.
pub(crate) struct Span {
    pub(super) block: usize,
    pub(super) bytes: Range<usize>,
    pub(super) flow: Flow,
    /// The bytes that a [`Flow::Write`] is sure to overwrite.
    runs: Option<Box<Runs>>,
    /// How many of the bytes it uses, at most. Only profiles ask.
    used: usize,
}

impl Span {
    /// Says that there are gaps, so that no more than `used` of the bytes are used.
    pub(crate) fn using(self, used: usize) -> Span {
        Span { used: used.min(self.used), ..self }
    }

    pub(crate) fn overwriting(self, runs: Runs) -> Span {
        Span { runs: Some(runs.into()), ..self }
    }

    /// Where it lies in `memory`, which has it, unless it overwrites runs.
    pub(crate) fn place_in(&self, memory: &Memory) -> Option<Place> {
        let offset = self.bytes.start - memory.offset_in_block();
        let place = Place { offset, bytes: self.bytes.len(), flow: self.flow, used: self.used };
        self.runs.is_none().then_some(place)
    }
}

/// A [`Span`] without its memory, for the same command on other memory.
pub(crate) struct Place {
    offset: usize,
    bytes: usize,
    flow: Flow,
    used: usize,
}

impl Place {
    pub(crate) fn span_in(&self, memory: &Memory) -> Span {
        memory.span(self.offset, self.bytes, self.flow).using(self.used)
    }
}

/// Lists a command's spans. It is called only when they matter.
pub(crate) type Spans<'a> = &'a (dyn Fn() -> Vec<Span> + Sync);

impl Memory {
    /// `bytes` bytes from `offset`, which are inside this memory.
    pub(crate) fn span(&self, offset: usize, bytes: usize, flow: Flow) -> Span {
        let start = self.offset_in_block() + offset;
        let block = self.root().lock_order();
        Span { block, bytes: start..start + bytes, flow, runs: None, used: bytes }
    }

    pub(crate) fn whole_span(&self, flow: Flow) -> Span {
        self.span(0, self.size(), flow)
    }

    /// The span of a write of `bytes` distinct bytes, somewhere in this memory.
    pub(super) fn written_somewhere(&self, bytes: usize) -> Span {
        self.whole_span(if bytes == self.size() { Flow::Overwrite } else { Flow::Write })
            .using(bytes)
    }

    pub(super) fn refuse_write(&self, call: &'static str) -> Error {
        let cause = format!(
            "{self:?} is a constant, or lives in read-only host memory: copy it to change it"
        );
        Error::refused(call, cl::CL_INVALID_OPERATION, cause)
    }
}

/// The locked records of a command's blocks, in the order of its [`Blocks`].
type Usages<'u> = [MutexGuard<'u, Usage>];

/// What is known before a command is enqueued, and needed after.
struct Assessment {
    /// With the position of each one's block.
    spans: Vec<(usize, Span)>,
    /// Why the command's input has failed, if it has.
    failure: Option<Failure>,
}

impl<'a> Command<'a> {
    /// Says which bytes the command reads and writes. By default a failure in any memory that it is
    /// given spreads to all that it may write.
    #[inline]
    pub(crate) fn over(self, spans: Spans<'a>) -> Self {
        Self { spans: Some(spans), ..self }
    }

    /// Sends a command that a failure may reach, and says whether it may fail by that.
    #[cold]
    #[inline(never)]
    pub(super) fn send_tracking_failure(
        &self,
        name: (&'static str, Option<&str>),
        touches: &[(&Memory, Access)],
        (blocks, usages): (&Blocks<'_>, &mut Usages<'_>),
        waits: &mut Waits,
        gated: bool,
        enqueue: &mut dyn FnMut(&EnqueueArgs) -> Result<()>,
    ) -> Result<(Issued, bool)> {
        let (assessment, risks) = self.assess(name, touches, (blocks, usages), waits, gated)?;
        let at_risk = risks.is_some();
        let answer = (self.wants_event, self.receipt);
        let issued = self.send(name, touches, waits, gated, answer, risks, enqueue)?;
        self.record_writes(assessment, usages, waits, &issued, at_risk);
        Ok((issued, at_risk))
    }

    /// Finds out what could make the command fail, and has it wait for that, so that the driver
    /// never runs it on input that is missing. A command that only reads such input is refused.
    fn assess(
        &self,
        (call, kernel): (&'static str, Option<&str>),
        touches: &[(&Memory, Access)],
        (blocks, usages): (&Blocks<'_>, &mut Usages<'_>),
        waits: &mut Waits,
        gated: bool,
    ) -> Result<(Assessment, Option<Box<Risks>>)> {
        let spans = self.spans.map_or_else(|| spans_of(touches), |spans| spans());
        let place = |span: Span| {
            let at = blocks.iter().position(|(memory, _)| memory.lock_order() == span.block)?;
            Some((at, span)).filter(|(_, span)| !span.bytes.is_empty())
        };
        let spans: Vec<_> = spans.into_iter().filter_map(place).collect();
        let writes = || spans.iter().filter(|(_, span)| span.flow != Flow::Read);
        // A kernel is let through, since it may only read what it is given.
        if let Some((at, _)) = writes().find(|(at, _)| usages[*at].is_read_only && kernel.is_none())
        {
            return Err(blocks[*at].0.refuse_write(call));
        }

        let may_fail = self.queue.context().gates().may_abandon_commands();
        for ((memory, _), usage) in blocks.iter().zip(usages.iter_mut()) {
            usage.update_failed_bytes(memory.size(), may_fail);
        }
        let (mut failure, mut risky_writes) = (None, Vec::<&RiskyWrite>::new());
        for (at, span) in &spans {
            let Some(failed_bytes) = &usages[*at].failed_bytes else { continue };
            if span.flow == Flow::Read {
                failure = failure.or_else(|| failed_bytes.failure_in(&span.bytes).cloned());
            }
            if failed_bytes.risky_write_count() >= MOST_ENTRIES {
                // The list is full. A command that waits for all of them can replace them in it.
                risky_writes.extend(failed_bytes.risky_writes_in(&(0..usize::MAX)));
            } else if span.flow != Flow::Overwrite {
                risky_writes.extend(failed_bytes.risky_writes_in(&span.bytes));
            }
        }
        if let Some(failure) = failure.as_ref().filter(|_| writes().next().is_none()) {
            self.queue.state().failures.mark_reported(failure);
            return Err(failure.error_for_read());
        }

        let state = self.queue.state();
        for RiskyWrite { event, stamp } in &risky_writes {
            // An unordered command must not wait for more than it would anyway.
            let is_behind =
                self.ordered || (state.timeline.is_in_order() && Arc::ptr_eq(&stamp.queue, state));
            if is_behind && !waits.iter().any(|other| Arc::ptr_eq(other, event)) {
                waits.push(event.clone());
            }
        }
        let risks = (gated || failure.is_some() || !risky_writes.is_empty()).then(|| {
            let events = waits.iter().chain(risky_writes.iter().map(|write| &write.event));
            state.risks_of_next((call, kernel), events, failure.clone())
        });
        Ok((Assessment { spans, failure }, risks))
    }

    /// Notes what became of the bytes that an enqueued command writes. It is `at_risk` if it was
    /// given [`Risks`].
    fn record_writes(
        &self,
        Assessment { spans, failure }: Assessment,
        usages: &mut Usages<'_>,
        waits: &[Arc<BareEvent>],
        (number, event): &Issued,
        at_risk: bool,
    ) {
        let write = event
            .clone()
            .filter(|_| at_risk)
            .map(|event| RiskyWrite { event, stamp: self.queue.state().stamp(*number) });
        for (at, Span { bytes, flow, runs, .. }) in spans {
            let failed_bytes: &mut FailedBytes = usages[at].failed_bytes.get_or_insert_default();
            if flow == Flow::Overwrite {
                failed_bytes.clear(&bytes);
            } else if let Some(runs) = runs {
                failed_bytes.mend(&bytes, &runs);
            }
            match (flow, &failure, &write) {
                (Flow::Read, ..) | (_, None, None) => {}
                (_, Some(failure), _) => failed_bytes.add_failure(bytes, failure.clone()),
                (_, None, Some(write)) => failed_bytes.add_risky_write(bytes, write.clone(), waits),
            }
            usages[at].failed_bytes.take_if(|failed_bytes| failed_bytes.is_empty());
        }
    }
}

/// The bytes that a command reads, plus those that it overwrites. Bytes that it is given twice count
/// once, as do those that it may read or write.
pub(super) fn bytes_moved(mut spans: Vec<Span>) -> usize {
    let part = |span: &Span| (span.block, span.flow == Flow::Overwrite);
    spans.sort_unstable_by_key(|span| (part(span), span.bytes.start, span.bytes.end));
    spans.dedup_by_key(|span| (part(span), span.bytes.clone(), span.used));
    let of_part = |spans: &[Span]| {
        let (mut covered, mut end) = (0, 0);
        for Span { bytes, .. } in spans {
            covered += bytes.end.saturating_sub(bytes.start.max(end));
            end = end.max(bytes.end);
        }
        covered.min(spans.iter().map(|span| span.used).sum())
    };
    spans.chunk_by(|a, b| part(a) == part(b)).map(of_part).sum()
}

pub(super) fn spans_of(touches: &[(&Memory, Access)]) -> Vec<Span> {
    let spans = touches.iter().flat_map(|&(memory, access)| {
        let flows: &[Flow] = match access {
            Access::Read | Access::Inspect => &[Flow::Read],
            Access::Write => &[Flow::Read, Flow::Write],
            Access::Replace => &[Flow::Overwrite],
        };
        flows.iter().map(|&flow| memory.whole_span(flow))
    });
    spans.collect()
}
