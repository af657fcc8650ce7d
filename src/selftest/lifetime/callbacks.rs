//! Callbacks of events. One that never comes is an error here, long before the part's time is up.

use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use super::rig::{Rig, WORDS, open, stirred};
use crate::blocking::block;
use crate::selftest::{Outcome, Trial};
use crate::{Event, Status};

const PATIENCE: Duration = Duration::from_secs(30);

pub fn check(trial: &Trial) -> Outcome {
    let rig = Rig::with_buffers(trial)?;
    let queue = rig.queue()?;

    trial.case("callbacks come after their commands");
    let gate = rig.gate()?;
    let watched = (0..50).map(|_| watch(&queue.marker(&gate)?)).collect::<Outcome<Vec<_>>>()?;
    trial.require(watched.iter().all(|calls| calls.try_recv().is_err()), "one came early");
    open(&gate)?;
    for calls in watched {
        let status = receive(&calls)?;
        trial.require(status == Status::Complete, format!("one was told {status:?}"));
    }

    trial.case("a callback may enqueue, wait, and drop the last handles");
    let out = rig.filled(&*rig.plain, &queue, 0)?;
    rig.stir(queue.command(), &out, &rig.filled(&*rig.plain, &queue, 1)?)?;
    let (sender, calls) = channel();
    queue.marker(&[])?.on_status(Status::Complete, move |_| {
        let words = queue.read_vec::<u32>(&out, 0, WORDS);
        drop((queue, out));
        let _ = sender.send(words);
    })?;
    rig.expect_words(&receive(&calls)??, stirred(1));

    trial.case("a callback hears of a failure");
    let gate = rig.gate()?;
    let calls = watch(&rig.queue()?.marker(&gate)?)?;
    gate[0].set_status(Status::Failed(-1))?;
    let status = receive(&calls)?;
    trial.require(matches!(status, Status::Failed(_)), format!("it was told {status:?}"));
    Ok(())
}

fn watch(event: &Event) -> Outcome<Receiver<Status>> {
    let (sender, calls) = channel();
    event.on_status(Status::Complete, move |status| _ = sender.send(status))?;
    Ok(calls)
}

fn receive<T>(calls: &Receiver<T>) -> Outcome<T> {
    // Under Python, a callback that waits for a command needs this thread to give up the GIL.
    let call = block(|| calls.recv_timeout(PATIENCE));
    Ok(call.map_err(|_| format!("no call within {PATIENCE:?}"))?)
}
