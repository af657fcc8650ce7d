//! Follows failure from the bytes that a command reads to those that it writes.
//!
//! None of this runs unless a user event is unset, or something has failed.

use std::ops::Range;
use std::sync::Arc;

use opencl_sys as cl;
use parking_lot::MutexGuard;

use super::{Access, Blocks, Command, Issued, Slot, Waits};
use crate::error::{Error, Result};
use crate::lifetime::{Failure, Risks, Signal};
use crate::memory::Memory;
use crate::memory::damage::{Damage, Doubt, MOST_ENTRIES};
use crate::memory::usage::Usage;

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
    block: usize,
    bytes: Range<usize>,
    flow: Flow,
}

/// Lists a command's spans. It is called only when they matter.
pub(crate) type Spans<'a> = &'a (dyn Fn() -> Vec<Span> + Sync);

impl Memory {
    /// `bytes` bytes from `offset`, which are inside this memory.
    pub(crate) fn span(&self, offset: usize, bytes: usize, flow: Flow) -> Span {
        let start = self.offset_in_block() + offset;
        Span { block: self.root().lock_rank(), bytes: start..start + bytes, flow }
    }

    pub(crate) fn whole_span(&self, flow: Flow) -> Span {
        self.span(0, self.size(), flow)
    }

    /// The span of a write of `bytes` distinct bytes, somewhere in this memory.
    pub(super) fn written_somewhere(&self, bytes: usize) -> Span {
        self.whole_span(if bytes == self.size() { Flow::Overwrite } else { Flow::Write })
    }

    pub(super) fn refuse_write(&self, call: &'static str) -> Error {
        let cause = format!("{self:?} lives in read-only host memory: copy it to change it");
        Error::refused(call, cl::CL_INVALID_OPERATION, cause)
    }
}

/// The locked records of a command's blocks, in the order of its [`Blocks`].
type Usages<'u> = [MutexGuard<'u, Usage>];

/// What is known before a command is enqueued, and needed after.
struct Outlook {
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
    pub(super) fn send_watched(
        &self,
        name: (&'static str, Option<&str>),
        touches: &[(&Memory, Access)],
        (blocks, usages): (&Blocks<'_>, &mut Usages<'_>),
        waits: &mut Waits,
        gated: bool,
        enqueue: &mut dyn FnMut(&Slot) -> Result<()>,
    ) -> Result<(Issued, bool)> {
        let (outlook, risks) = self.assess(name, touches, (blocks, usages), waits, gated)?;
        let at_risk = risks.is_some();
        let issued = self.send(name, waits, gated, self.wants_event, risks, enqueue)?;
        self.account(outlook, usages, waits, &issued, at_risk);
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
    ) -> Result<(Outlook, Option<Box<Risks>>)> {
        let spans = self.spans.map_or_else(|| spans_of(touches), |spans| spans());
        let place = |span: Span| {
            let at = blocks.iter().position(|(memory, _)| memory.lock_rank() == span.block)?;
            Some((at, span)).filter(|(_, span)| !span.bytes.is_empty())
        };
        let spans: Vec<_> = spans.into_iter().filter_map(place).collect();
        let writes = || spans.iter().filter(|(_, span)| span.flow != Flow::Read);
        // Whether a kernel writes is up to its author.
        if let Some((at, _)) = writes().find(|(at, _)| usages[*at].is_read_only && kernel.is_none())
        {
            return Err(blocks[*at].0.refuse_write(call));
        }

        let may_fail = self.queue.context().traffic().may_abandon_commands();
        for ((memory, _), usage) in blocks.iter().zip(usages.iter_mut()) {
            usage.update_damage(memory.size(), may_fail);
        }
        let (mut failure, mut doubts) = (None, Vec::<&Doubt>::new());
        for (at, span) in &spans {
            let Some(damage) = &usages[*at].damage else { continue };
            if span.flow == Flow::Read {
                failure = failure.or_else(|| damage.failure_in(&span.bytes).cloned());
            }
            if damage.doubt_count() >= MOST_ENTRIES {
                // Waiting for them all lets this command stand for them all.
                doubts.extend(damage.doubts_in(&(0..usize::MAX)));
            } else if span.flow != Flow::Overwrite {
                doubts.extend(damage.doubts_in(&span.bytes));
            }
        }
        if let Some(failure) = failure.as_ref().filter(|_| writes().next().is_none()) {
            self.queue.track().failures.tell(failure);
            return Err(failure.error_of_data());
        }

        let track = self.queue.track();
        for Doubt { signal, stamp } in &doubts {
            // An unordered command must not wait for more than it would anyway.
            let is_behind =
                self.ordered || (track.timeline.is_in_order() && Arc::ptr_eq(&stamp.track, track));
            if is_behind && !waits.iter().any(|other| Arc::ptr_eq(other, signal)) {
                waits.push(signal.clone());
            }
        }
        let risks = (gated || failure.is_some() || !doubts.is_empty()).then(|| {
            let events = waits.iter().chain(doubts.iter().map(|doubt| &doubt.signal));
            Risks::of_command((call, kernel), track, events, failure.clone())
        });
        Ok((Outlook { spans, failure }, risks))
    }

    /// Notes what became of the bytes that an enqueued command writes. It is `at_risk` if it was
    /// given [`Risks`].
    fn account(
        &self,
        Outlook { spans, failure }: Outlook,
        usages: &mut Usages<'_>,
        waits: &[Arc<Signal>],
        (number, signal): &Issued,
        at_risk: bool,
    ) {
        let doubt = signal
            .clone()
            .filter(|_| at_risk)
            .map(|signal| Doubt { signal, stamp: self.queue.track().stamp(*number) });
        for (at, Span { bytes, flow, .. }) in spans {
            let damage: &mut Damage = usages[at].damage.get_or_insert_default();
            if flow == Flow::Overwrite {
                damage.clear(&bytes);
            }
            match (flow, &failure, &doubt) {
                (Flow::Read, ..) | (_, None, None) => {}
                (_, Some(failure), _) => damage.add_failure(bytes, failure.clone()),
                (_, None, Some(doubt)) => damage.add_doubt(bytes, doubt.clone(), waits),
            }
            usages[at].damage.take_if(|damage| damage.is_empty());
        }
    }
}

fn spans_of(touches: &[(&Memory, Access)]) -> Vec<Span> {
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
