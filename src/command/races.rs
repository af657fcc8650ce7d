//! Reports commands on the same bytes, one of them writing, that nothing puts in order.

use std::sync::atomic::Ordering;

use super::checked::Step;
use super::{Access, Flow};
use crate::census::settings::is_checking;
use crate::context::Context;
use crate::findings::{Fault, line, report};
use crate::memory::{Memory, Use};

/// Compares the command that has got `number` with the earlier ones on its memory, and adds it to
/// them.
pub(super) fn check(step: &Step<'_>, number: u64) {
    let (state, mut waits) = (step.queue.state(), step.waits.clone());
    for (memory, access) in step.touches {
        let is_followed = |earlier: &&Use| {
            earlier.holds_all
                || (step.is_ordered && (*access != Access::Read || earlier.holds_readers))
        };
        if let Some(history) = memory.history() {
            history.uses.iter().filter(is_followed).for_each(|it| waits.join(&it.moment.clock));
        }
    }
    let moment = state.order.add(number, state.timeline.is_in_order(), waits);
    if step.is_barrier {
        state.order.add_barrier(&moment);
    }
    // The host may order commands by when it sets a user event, and other code by its own calls.
    let is_order_known =
        !step.queue.context().is_gated() && !state.exported.load(Ordering::Relaxed);

    for &(memory, access) in step.touches {
        let with = |bytes, writes| Use {
            issuer: step.issuer.clone(),
            moment: moment.clone(),
            bytes,
            writes,
            holds_readers: access != Access::Read,
            holds_all: step.is_unseen,
        };
        let spans =
            step.spans_in(memory).filter(|_| is_order_known && !memory.is_for_concurrent_use());
        let mut uses: Vec<_> =
            spans.map(|it| with(it.bytes.clone(), it.flow != Flow::Read)).collect();
        uses.sort_by_key(|own| !own.writes);
        uses.push(with(0..0, false));
        let Some(mut history) = memory.history() else { continue };
        let rival_of = |own| history.uses.iter().rev().find(|earlier| races(earlier, own));
        let race = uses.iter().find_map(|own| Some((rival_of(own)?.clone(), own.clone())));
        uses.into_iter().rev().for_each(|own| history.add(own));
        drop(history);
        if let Some((earlier, later)) = race {
            report_race(memory, &earlier, &later);
        }
    }
}

/// Notes that the host waits for all commands so far.
pub(crate) fn note_all_awaited() {
    for context in is_checking().then(Context::all).unwrap_or_default() {
        context.queues().all().iter().for_each(|queue| queue.order.clock_of_all().note_awaited());
    }
}

fn races(earlier: &Use, later: &Use) -> bool {
    (earlier.writes || later.writes)
        && earlier.bytes.start.max(later.bytes.start) < earlier.bytes.end.min(later.bytes.end)
        && !later.moment.clock.covers(&earlier.moment.tick)
}

fn report_race(memory: &Memory, earlier: &Use, later: &Use) {
    let describe = |Use { issuer, writes, .. }: &Use| {
        let (verb, site) = (if *writes { "writes" } else { "reads" }, line(issuer.site));
        format!("{} {verb} it on queue #{}, at {site}", issuer.name, issuer.queue)
    };
    let place = match earlier.issuer.queue == later.issuer.queue {
        true => "an out-of-order queue",
        false => "two queues",
    };
    let text = format!(
        "possible race: commands on {place} use the same memory, with no event between them\n  \
         {}\n  {}\n  it is {}",
        describe(earlier),
        describe(later),
        memory.allocation()
    );
    report(Fault::Race, [later.issuer.site, earlier.issuer.site], String::new(), text);
}
