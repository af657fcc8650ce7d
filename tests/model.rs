//! The state machine on the real driver, with nothing in between.

mod harness;

use std::time::Duration;

use clkeep::{Buffer, Context, Error, Event, MemFlags, Queue, QueueProperties, Status};
use harness::Mix;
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
        let queues = [harness::new_queue(&context, false)?, harness::new_queue(&context, true)?];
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

/// On PoCL it does not, in plain C.
#[test]
fn an_in_order_queue_keeps_its_order_across_a_failed_command() {
    harness::alone(|| {
        let queue = Queue::new(&Context::preferred()?)?;
        let context = queue.context();
        let new = |value: u8| Buffer::from_slice(context, &[value]);
        let (source, copy, other) = (new(7)?, new(0)?, new(0)?);
        let gates = [Event::user(context)?, Event::user(context)?];
        queue.command().after(&gates[..1]).copy(&source, 0, &copy, 0, 1)?;
        queue.command().after(&gates[1..]).fill(&other, 0, 1, 1u8)?;
        gates[1].set_status(Status::Failed(-1))?;
        queue.fill(&source, 0, 1, 9u8)?;
        queue.flush()?;
        std::thread::sleep(Duration::from_millis(50));
        gates[0].set_status(Status::Complete)?;
        assert!(matches!(queue.finish(), Err(Error::CommandFailed { .. })));
        assert_eq!(harness::common::after_failure(&queue)?.read_vec::<u8>(&copy, 0, 1)?, [7]);
        Ok(())
    });
}

/// NVIDIA's driver crashes on this in plain C, now and then.
#[test]
fn sub_buffers_may_be_made_while_the_commands_behind_a_gate_start() {
    harness::alone(|| {
        let queue = harness::common::queue();
        let (context, unit) = (queue.context(), queue.device().limits().base_alignment);
        let (mix, zeros) = (Mix::new(context)?, Buffer::new(context, 4)?);
        for _ in 0..500 {
            let whole = Buffer::new(context, 32 * unit)?;
            let part = |at, len| whole.sub_buffer(MemFlags::empty(), at * unit, len * unit);
            let (mut parts, gate) = (vec![part(0, 2)?, part(1, 31)?], [Event::user(context)?]);
            for k in 0..64 {
                mix.launch(queue.command().after(&gate), &parts[1], &zeros, k)?;
            }
            queue.flush()?;
            gate[0].set_status(Status::Complete)?;
            for index in 0..8 {
                parts.push(part(1 + 3 * index, 4)?);
            }
            let expected = (0..64).fold(0, |word, k| Mix::model(word, 0, k));
            assert_eq!(queue.read_vec::<u32>(&parts[2], 0, 1)?, [expected]);
        }
        Ok(())
    });
}

/// NVIDIA's driver crashes on this in plain C.
#[test]
fn nested_sub_buffers_may_be_dropped_while_the_commands_behind_a_gate_start_or_fail() {
    harness::alone(|| {
        let context = &Context::preferred()?;
        let (mix, unit) = (Mix::new(context)?, context.devices()[0].limits().base_alignment);
        for status in [Status::Complete, Status::Failed(-1)].map(|it| [it; 200]).concat() {
            // A failure may spread to the next commands of its queue.
            let queue = Queue::new(context)?;
            let (whole, sum) = (Buffer::new(context, 8 * unit)?, Buffer::new(context, 4)?);
            let outer = whole.sub_buffer(MemFlags::empty(), unit, 7 * unit)?;
            mix.launch(queue.command(), &outer, &outer, 5)?;
            let inner = whole.sub_buffer(MemFlags::empty(), 2 * unit, 6 * unit)?;
            queue.command().read::<u32>(&inner, 0, 1)?.event().wait()?;
            let gate = [Event::user(context)?];
            let launch = mix.launch(queue.command().after(&gate).with_event(), &sum, &inner, 1)?;
            gate[0].set_status(status)?;
            drop((inner, outer, whole));
            assert_eq!(launch.wait().is_ok(), status == Status::Complete);
            if status == Status::Complete {
                assert_eq!(queue.read_vec::<u32>(&sum, 0, 1)?, [6]);
            }
        }
        Ok(())
    });
}

/// Intel's CPU runtime crashes on both, in plain C.
#[test]
fn a_command_fails_with_any_of_its_gates_on_either_kind_of_queue() {
    harness::alone(|| {
        let context = Context::preferred()?;
        for (out_of_order, first) in [(false, 0), (false, 1), (true, 0), (true, 1)].repeat(50) {
            let queue = harness::new_queue(&context, out_of_order)?;
            let buffer = Buffer::from_slice(&context, &[7u8])?;
            let gates = [Event::user(&context)?, Event::user(&context)?];
            let fill = queue.command().after(&gates).with_event().fill(&buffer, 0, 1, 1u8)?;
            gates[first].set_status(Status::Failed(-1))?;
            drop(gates);
            assert!(matches!(fill.wait(), Err(Error::CommandFailed { .. })));
            queue.finish()?;
            assert!(matches!(
                queue.read_vec::<u8>(&buffer, 0, 1),
                Err(Error::CommandFailed { .. })
            ));
        }
        Ok(())
    });
}

/// Intel's CPU runtime runs it all the same, in plain C.
#[test]
fn a_command_fails_with_one_that_it_waits_for_on_its_own_queue() {
    harness::alone(|| {
        let context = Context::preferred()?;
        for round in 0..100 {
            let queue = harness::new_queue(&context, round & 1 == 0)?;
            let (buffer, gate) = (Buffer::from_slice(&context, &[7u8])?, [Event::user(&context)?]);
            let other = Buffer::from_slice(&context, &[0u8])?;
            let own = queue.command().after(&gate).with_event().fill(&other, 0, 1, 1u8)?;
            let earlier = if round & 2 == 0 { vec![own] } else { other.write_events()? };
            let fill = queue.command().after(&earlier).with_event().fill(&buffer, 0, 1, 1u8)?;
            gate[0].set_status(Status::Failed(-1))?;
            assert!(matches!(fill.wait(), Err(Error::CommandFailed { .. })));
            queue.finish()?;
            assert!(matches!(
                queue.read_vec::<u8>(&buffer, 0, 1),
                Err(Error::CommandFailed { .. })
            ));
        }
        Ok(())
    });
}

#[test]
fn markers_and_barriers_cover_gated_commands_on_an_out_of_order_queue() {
    harness::alone(|| {
        let context = Context::preferred()?;
        let queue = harness::new_queue(&context, true)?;
        let fill = |after: &[Event]| {
            let buffer = Buffer::from_slice(&context, &[0u8])?;
            queue.command().after(after).with_event().fill(&buffer, 0, 1, 1u8)
        };
        let gates = [Event::user(&context)?, Event::user(&context)?];
        let gated = [fill(&gates[..1])?, fill(&gates[1..])?];
        // NVIDIA's driver and Mesa's, as they may, let no command overtake one behind a user event.
        if queue.properties().contains(QueueProperties::OUT_OF_ORDER)
            && queue.device().limits().is_cpu
            && !harness::common::is_rusticl(&context)
        {
            fill(&[])?.wait()?;
        }
        let later = [queue.marker(&[])?, queue.barrier(&[])?, fill(&[])?];
        gates[0].set_status(Status::Complete)?;
        gated[0].wait()?;
        std::thread::sleep(Duration::from_millis(50));
        later.iter().for_each(|event| assert!(event.status().unwrap().code() > 0, "{event:?}"));
        gates[1].set_status(Status::Complete)?;
        Event::wait_all(&later)
    });
}
