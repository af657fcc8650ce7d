//! Pooled blocks that change owners, and queues, while commands use them.

use super::rig::{BYTES, Rig, open, stirred};
use crate::MemoryPool;
use crate::selftest::{Outcome, Trial};

pub fn check(trial: &Trial) -> Outcome {
    let rig = Rig::with_buffers(trial)?;
    cases(&rig)?;

    rig.case("a dropped block serves again, and reads as zeros");
    let queue = trial.queue();
    let pool = MemoryPool::for_queue(queue)?;
    drop(rig.filled(&pool, queue, 1)?);
    rig.expect(queue, &pool.allocate(BYTES)?.into(), 0)?;
    trial.require(pool.stats().hits == 1, format!("the pool has {}", pool.stats()));

    rig.case("a pool dropped under a running kernel");
    let out = rig.filled(&*rig.plain, queue, 0)?;
    rig.stir(queue.command(), &out, &rig.filled(&pool, queue, 2)?)?;
    drop(pool);
    rig.expect(queue, &out, stirred(2))
}

pub(super) fn cases(rig: &Rig) -> Outcome {
    let (mut queues, pool) = (vec![rig.queue()?, rig.queue()?], &*rig.pool);
    queues.extend(rig.unordered_queue()?);

    rig.case("blocks passed between queues under running kernels");
    let mut results = Vec::new();
    for (word, queue) in (0..30).zip(queues.iter().cycle()) {
        let out = rig.plain.allocate_for(queue, BYTES)?;
        rig.stir(queue.command(), &out, &rig.filled(pool, queue, word)?)?;
        queue.flush()?;
        results.push((out, stirred(word)));
    }
    results.iter().try_for_each(|(out, word)| rig.expect(&queues[0], out, *word))?;

    rig.case("a block behind a user event neither holds up nor harms another queue");
    let (gate, out) = (rig.gate()?, &results[0].0);
    rig.stir(queues[0].command().after(&gate), out, &rig.filled(pool, &queues[0], 31)?)?;
    let next = rig.filled(pool, &queues[1], 32)?;
    rig.expect(&queues[1], &next, 32)?;
    open(&gate)?;
    rig.expect(&queues[0], out, stirred(31))?;
    rig.expect(&queues[1], &next, 32)
}
