//! A command's failure sticks to the bytes that it should have written, and to no others.

use super::rig::{BYTES, Rig, WORDS};
use crate::selftest::{Outcome, Trial};
use crate::{Error, Memory, Status};

pub fn check(trial: &Trial) -> Outcome {
    cases(&Rig::with_buffers(trial)?)
}

/// A driver may refuse a queue once a command on it has failed, so each step here has a new one.
pub(super) fn cases(rig: &Rig) -> Outcome {
    for (cause, is_set) in [("a failed user event", true), ("a user event dropped unset", false)] {
        rig.case(&format!("reading what was to be written after {cause}"));
        let queue = rig.queue()?;
        let new = |word| rig.filled(&*rig.plain, &queue, word);
        let (healthy, failed, derived) = (new(1)?, new(2)?, new(3)?);
        queue.finish()?;
        let gate = rig.gate()?;
        rig.stir(queue.command().after(&gate), &failed, &healthy)?;
        if is_set {
            gate[0].set_status(Status::Failed(-1))?;
        }
        drop(gate);
        expect_failed(rig, &failed)?;
        expect_failed(rig, &failed)?;

        rig.case(&format!("reading what was computed from it after {cause}"));
        rig.stir(rig.queue()?.command(), &derived, &failed)?;
        expect_failed(rig, &derived)?;

        rig.case(&format!("reading other memory after {cause}"));
        rig.expect(&rig.queue()?, &healthy, 1)?;

        rig.case(&format!("overwriting it after {cause}"));
        let queue = rig.queue()?;
        queue.fill(&failed, 0, BYTES, 4u32)?;
        rig.expect(&queue, &failed, 4)?;
    }
    Ok(())
}

fn expect_failed(rig: &Rig, memory: &Memory) -> Outcome {
    match rig.queue()?.read_vec::<u32>(memory, 0, WORDS) {
        Err(Error::CommandFailed { .. }) => {}
        Err(other) => rig.trial.require(false, format!("it gave another error: {other}")),
        Ok(words) => rig.trial.require(false, format!("it gave {}, and no error", words[0])),
    }
    Ok(())
}
