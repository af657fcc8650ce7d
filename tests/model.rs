//! The state machine on the real driver, with nothing in between.

mod harness;

use std::time::Duration;

use clkeep::{Buffer, Context, Event, Queue, Status};
use harness::machine::{FAILING_GATES, GATES, ORDINARY, REPLACING, explore};

#[test]
fn any_order_of_operations_agrees_with_the_model() {
    harness::alone(|| explore(500, &[ORDINARY, REPLACING], || (), drop));
}

#[test]
fn any_order_of_operations_behind_gates_agrees_with_the_model() {
    harness::alone(|| explore(500, &[ORDINARY, REPLACING, GATES], || (), drop));
}

#[test]
fn any_order_of_operations_with_failing_gates_is_survived() {
    harness::alone(|| explore(500, &[ORDINARY, REPLACING, GATES, FAILING_GATES], || (), drop));
}

/// PoCL never ends a command that is enqueued behind an event which has just failed.
#[test]
fn a_gate_may_fail_while_another_thread_enqueues_behind_it() {
    harness::alone(|| {
        let context = Context::preferred()?;
        let queues = [
            harness::new_queue(&context, false)?,
            harness::new_queue(&context, harness::can_fail_out_of_order(&context))?,
        ];
        let buffer = Buffer::new(&context, 4)?;
        for round in 0..400 {
            let gate = [Event::user(&context)?];
            let enqueue = |queue: &Queue| queue.command().after(&gate).fill(&buffer, 0, 4, 1u8);
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    queues.iter().cycle().take(50).try_for_each(|queue| enqueue(queue).map(drop))
                });
                std::thread::sleep(Duration::from_micros(round));
                gate[0].set_status(Status::Failed(-1))
            })?;
            assert!(clkeep::audit::settle(Duration::from_secs(10))?, "stuck in round {round}");
        }
        Ok(())
    });
}
