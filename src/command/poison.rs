//! Follows the poison of memory that was never written, and reports downloads of nothing else.

use std::ops::Range;

use super::checked::Step;
use super::{Flow, Span};
use crate::error::Result;
use crate::findings::{Fault, counted, line, report};
use crate::lifetime::After;
use crate::memory::{Memory, POISON, Probe};

/// Fewer bytes than this could look like poison by chance.
const LEAST_TELLING: usize = 4;

fn overwrites_all(step: &Step<'_>, memory: &Memory) -> bool {
    let is_all = |it: &Span| it.flow == Flow::Overwrite && it.bytes.len() == memory.root().size();
    step.spans_in(memory).any(is_all) && step.spans_in(memory).all(|it| it.flow != Flow::Read)
}

/// Saves poisoning memory that the command overwrites. None is poisoned behind a user event either:
/// all queues would wait for that fill, and the host may be waiting for one of them.
pub(super) fn skip_needless(step: &Step<'_>) {
    for (memory, _) in step.touches.iter().filter(|(memory, _)| memory.awaits_poison()) {
        if overwrites_all(step, memory) || step.queue.context().is_gated() {
            memory.set_filled();
        }
    }
}

/// Notes that what the command writes may hold the poison of what it reads.
pub(super) fn follow(step: &Step<'_>) {
    let with_flow = |is_read: bool| {
        let has_it = move |memory: &&Memory| {
            step.spans_in(memory).any(|span| (span.flow == Flow::Read) == is_read)
        };
        step.touches.iter().map(|&(memory, _)| memory).filter(has_it)
    };
    let poisons = with_flow(true).filter_map(|memory| {
        memory.history().and_then(|history| Some((history.may_be_written, history.poison?)))
    });
    // An input that nothing has written is the likeliest source.
    let source = poisons.min_by_key(|&(may_be_written, _)| may_be_written).map(|(_, it)| it);
    for memory in with_flow(false) {
        if let Some(mut history) = memory.history().filter(|history| !history.is_excused) {
            let kept = history.poison.filter(|_| !overwrites_all(step, memory));
            (history.poison, history.may_be_written) = (kept.or(source), true);
        }
    }
}

/// Reports a command that gives the host nothing but poison. To download more than was written is
/// common, and no fault.
pub(super) fn check_download(step: &Step<'_>, is_mapping: bool) -> Result<()> {
    let (memory, context) = (step.touches[0].0, step.queue.context());
    let Some(span) = step.spans_in(memory).find(|span| span.flow == Flow::Read) else {
        return Ok(());
    };
    let known = memory.history().and_then(|it| Some((it.poison?, it.may_be_written)));
    let Some((source, may_be_written)) = known else { return Ok(()) };
    // A command behind a user event may be meant to run after a write that is yet to come.
    if memory.context() != context || !memory.is_linear() || context.is_gated() {
        return Ok(());
    }
    // That is how a program gets pinned host memory to download into.
    if is_mapping && !may_be_written && memory.is_pinned() {
        return Ok(());
    }
    if (may_be_written || memory.is_lent()) && !holds_only_poison(step, memory, &span.bytes)? {
        return Ok(());
    }
    let (issuer, bytes) = (&step.issuer, counted(span.bytes.len(), "byte"));
    let origin = if source.id == memory.root().id() { "are in" } else { "come from" };
    let text = format!(
        "{} reads {bytes} that nothing has written\n  enqueued at {}\n  they {origin} {source}",
        issuer.name,
        line(issuer.site)
    );
    report(Fault::NeverWritten, [issuer.site, source.site], String::new(), text);
    Ok(())
}

fn holds_only_poison(step: &Step<'_>, memory: &Memory, bytes: &Range<usize>) -> Result<bool> {
    // The last byte of an odd size gets no poison.
    let (queue, end) = (step.queue, bytes.end.min(memory.root().size() & !1));
    let mut writes = memory.unfinished(After::Writes);
    if memory.is_lent() {
        writes.extend(queue.context().queues().stamps());
    }
    if end < bytes.start + LEAST_TELLING
        || !queue.wait_unasked(&writes, memory.is_svm() && memory.is_lent())?
        || memory.has_failed_bytes()
    {
        return Ok(false);
    }
    // Nearly always the first piece settles it.
    let (mut start, mut length) = (bytes.start, 64);
    while start < end {
        let piece = start as isize..end.min(start + length) as isize;
        let probe = Probe::of(queue.context(), queue.device());
        // If the driver refuses this, it will refuse the download too, and say why.
        let Ok(read) = probe.and_then(|probe| probe.run(|batch| batch.read(memory, &piece))) else {
            return Ok(false);
        };
        if !read[0].iter().zip(start..).all(|(&byte, at)| byte == POISON[at % 2]) {
            return Ok(false);
        }
        (start, length) = (start + length, (length * 64).min(4 << 20));
    }
    Ok(true)
}
