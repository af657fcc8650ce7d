//! The audit sees what is alive, and nothing is once a job has ended. Every other part ends with
//! such a check too.

use super::rig::{Rig, stirred};
use crate::audit::{self, LeakCheck};
use crate::selftest::{Outcome, Trial};

pub fn check(trial: &Trial) -> Outcome {
    for round in 1..=3 {
        trial.case(format!("context {round} goes with all that was made in it"));
        let leaks = LeakCheck::new();
        leaks.watch(|| job(&Trial::new(trial.queue().device())?))?;
        leaks.finish()?;
    }
    Ok(())
}

/// Ends while commands are still running.
fn job(trial: &Trial) -> Outcome {
    let (rig, queue) = (Rig::with_buffers(trial)?, trial.queue());
    let (input, out) = (rig.filled(&*rig.pool, queue, 1)?, rig.filled(&*rig.plain, queue, 0)?);
    rig.stir(queue.command(), &out, &input)?;
    rig.expect(queue, &out, stirred(1))?;
    let alive = audit::snapshot();
    let ids = [queue.context().id(), queue.id(), input.id(), out.id()];
    trial.require(ids.iter().all(|&id| alive.get(id).is_some()), "the audit missed a live object");
    rig.stir(rig.queue()?.command(), &input, &out)
}
