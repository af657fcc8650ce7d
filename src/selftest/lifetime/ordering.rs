//! Commands on several queues give the results of program order, with no event from the caller.

use super::rig::{BYTES, Rig, open, stirred};
use crate::Queue;
use crate::selftest::{Outcome, Trial};

pub fn check(trial: &Trial) -> Outcome {
    cases(&Rig::with_buffers(trial)?)
}

pub(super) fn cases(rig: &Rig) -> Outcome {
    between(rig, "two queues", [&rig.queue()?, &rig.queue()?])?;
    if let Some(unordered) = rig.unordered_queue()? {
        between(rig, "one out-of-order queue", [&unordered, &unordered])?;
        between(rig, "an out-of-order queue and another", [&unordered, &rig.queue()?])?;
    }
    Ok(())
}

fn between(rig: &Rig, queues: &str, [first, second]: [&Queue; 2]) -> Outcome {
    let (a, b) = (rig.filled(&*rig.plain, first, 1)?, rig.filled(&*rig.plain, second, 0)?);

    rig.case(&format!("reads after writes on {queues}"));
    let mut word = 1;
    for _ in 0..10 {
        rig.stir(first.command(), &b, &a)?;
        rig.stir(second.command(), &a, &b)?;
        word = stirred(stirred(word));
    }
    rig.expect(first, &a, word)?;

    rig.case(&format!("writes after a read and a write on {queues}"));
    let gate = rig.gate()?;
    rig.stir(first.command().after(&gate), &b, &a)?;
    second.fill(&a, 0, BYTES, 2u32)?;
    second.flush()?;
    open(&gate)?;
    rig.expect(second, &b, stirred(word))?;
    rig.stir(first.command(), &b, &a)?;
    second.fill(&b, 0, BYTES, 3u32)?;
    first.finish()?;
    rig.expect(second, &b, 3)
}
