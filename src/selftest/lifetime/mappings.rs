//! Device memory that is mapped for the host.

use super::rig::{BYTES, Rig, WORDS, stirred};
use crate::selftest::{Outcome, Trial};

pub fn check(trial: &Trial) -> Outcome {
    cases(&Rig::with_buffers(trial)?)
}

pub(super) fn cases(rig: &Rig) -> Outcome {
    let (queue, other) = (rig.queue()?, rig.queue()?);
    let (input, out) = (rig.filled(&*rig.pool, &queue, 1)?, rig.filled(&*rig.pool, &queue, 0)?);

    rig.case("a mapping waits for a kernel on another queue");
    rig.stir(queue.command(), &out, &input)?;
    rig.expect_words(&other.map(&out, 0, WORDS)?, stirred(1));

    rig.case("a kernel sees what was written through mappings of two unequal parts");
    other.map_mut::<u32>(&input, 0, 3)?.fill(2);
    other.map_mut::<u32>(&input, 12, WORDS - 3)?.fill(2);
    rig.stir(queue.command(), &out, &input)?;
    rig.expect(&queue, &out, stirred(2))?;

    rig.case("mapped memory refuses a write");
    let mapped = queue.map::<u32>(&out, 0, WORDS)?;
    rig.trial.require(other.fill(&out, 0, BYTES, 3u32).is_err(), "a fill was accepted");

    rig.case("a mapping outlives the handles of its memory and its queue");
    drop((out, queue));
    rig.expect(&other, &rig.filled(&*rig.pool, &other, 4)?, 4)?;
    rig.expect_words(&mapped, stirred(2));
    Ok(mapped.unmap()?)
}
