//! Objects that are dropped while commands still need them.

use super::rig::{BYTES, Rig, WORDS, open, stirred};
use crate::selftest::{Outcome, Trial};
use crate::{Buffer, MemFlags};

pub fn check(trial: &Trial) -> Outcome {
    let rig = Rig::with_buffers(trial)?;
    cases(&rig)?;
    sub_buffer(&rig)
}

pub(super) fn cases(rig: &Rig) -> Outcome {
    let (queue, other, plain) = (rig.queue()?, rig.queue()?, &*rig.plain);
    let out = rig.filled(plain, &queue, 0)?;

    rig.case("an input dropped under a running kernel");
    for word in 1..=10 {
        rig.stir(queue.command(), &out, &rig.filled(plain, &queue, word)?)?;
        queue.flush()?;
        // If the input has been freed, this is likely to get its place.
        rig.expect(&other, &rig.filled(plain, &other, !word)?, !word)?;
        rig.expect(&queue, &out, stirred(word))?;
    }

    rig.case("an input dropped behind a user event");
    let (input, gate) = (rig.filled(plain, &queue, 11)?, rig.gate()?);
    rig.stir(queue.command().after(&gate), &out, &input)?;
    drop(input);
    rig.expect(&other, &rig.filled(plain, &other, 12)?, 12)?;
    open(&gate)?;
    rig.expect(&queue, &out, stirred(11))?;

    rig.case("an upload's host memory dropped behind a user event");
    let gate = rig.gate()?;
    drop(queue.command().after(&gate).write(&out, 0, vec![13u32; WORDS])?);
    let successor = std::hint::black_box(vec![14u32; WORDS]);
    open(&gate)?;
    rig.expect(&queue, &out, 13)?;
    drop(successor);

    rig.case("a queue dropped before its commands have run");
    let (input, gate) = (rig.filled(plain, &queue, 15)?, rig.gate()?);
    rig.stir(queue.command().after(&gate), &out, &input)?;
    drop((queue, input));
    open(&gate)?;
    rig.expect(&other, &out, stirred(15))
}

fn sub_buffer(rig: &Rig) -> Outcome {
    rig.case("a sub-buffer and its parent dropped behind a user event");
    let queue = rig.queue()?;
    let (parent, out) =
        (Buffer::new(rig.context(), 2 * BYTES)?, Buffer::new(rig.context(), BYTES)?);
    queue.fill(&parent, BYTES, BYTES, 16u32)?;
    let (part, gate) = (parent.sub_buffer(MemFlags::empty(), BYTES, BYTES)?, rig.gate()?);
    rig.stir(queue.command().after(&gate), &out, &part)?;
    drop((parent, part));
    open(&gate)?;
    rig.expect(&queue, &out, stirred(16))
}
