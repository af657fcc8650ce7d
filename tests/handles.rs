//! Handles, programs, kernels and events, on the real driver.

mod common;

use std::sync::mpsc::channel;

use clkeep::sys::{CL_CONTEXT_NUM_DEVICES, CL_INVALID_CONTEXT, CL_MEM_REFERENCE_COUNT};
use clkeep::vector::{Float3, Float4};
use clkeep::{Arg, Buffer, Context, Error, Event, Kernel, NDRange, Program, Queue, Status};
use common::refusal;
use common::{LIMIT, with_queue};

const SOURCE: &str = "
    kernel void add(global int *a, int v) { a[get_global_id(0)] += v; }
    kernel void dots(global float *out, float3 a, float4 b, local float *scratch) {
        scratch[0] = dot(a, b.xyz) + b.w;
        out[0] = scratch[0];
    }";

fn kernel(queue: &Queue, name: &str) -> clkeep::Result<Kernel> {
    Program::new(queue.context(), SOURCE)?.kernel(name)
}

#[test]
fn a_definition_in_the_options_may_have_spaces() {
    with_queue(|queue| {
        let source = "kernel void f(global T *x) {}";
        let program = Program::from_source(queue.context(), source)?;
        program.build(r#"-D T="unsigned int""#)?;
        assert_eq!(program.kernel("f")?.arity(), 1);
        Ok(())
    });
}

#[test]
fn a_handle_shows_its_count_and_survives_being_a_pointer() {
    with_queue(|queue| {
        let context = queue.context().clone();
        assert_eq!(context.ref_count(), 2);
        let pointer = context.clone().into_ptr();
        assert_eq!(context.ref_count(), 3);
        // SAFETY: the pointer came from `into_ptr`, and is used once.
        assert_eq!(unsafe { Context::from_ptr(pointer) }, context);
        drop(queue);
        assert_eq!(context.ref_count(), 1);
        assert_eq!(context.info::<u32>(CL_CONTEXT_NUM_DEVICES)?, 1);
        Ok(())
    });
}

#[test]
fn importing_a_known_handle_gives_the_same_object_and_no_extra_reference() {
    with_queue(|queue| {
        let buffer = Buffer::new(queue.context(), 64)?;
        // SAFETY: the handles are borrowed from live objects.
        unsafe {
            assert_eq!(Buffer::retain_raw(buffer.as_raw())?, buffer);
            assert_eq!(Queue::retain_raw(queue.as_raw())?, queue);
            assert_eq!(&Context::retain_raw(queue.context().as_raw())?, queue.context());
            assert!(refusal(Buffer::retain_raw(std::ptr::null_mut())).contains("null"));
        }
        assert_eq!(buffer.info::<u32>(CL_MEM_REFERENCE_COUNT)?, 1);
        Ok(())
    });
}

#[test]
fn a_build_error_carries_the_log() {
    with_queue(|queue| {
        let error = Program::new(queue.context(), "kernel void f() { no_such_name; }").unwrap_err();
        assert!(
            matches!(&error, Error::Build { log, .. } if log.contains("no_such_name")),
            "{error}"
        );
        assert!(refusal(Program::new(queue.context(), "a\0b")).contains("NUL"));
        assert!(refusal(kernel(&queue, "absent")).contains("`absent`"));
        Ok(())
    });
}

#[test]
fn a_kernel_may_have_no_parameters() {
    with_queue(|queue| {
        let nothing =
            Program::new(queue.context(), "kernel void nothing() {}")?.kernel("nothing")?;
        // SAFETY: it does nothing.
        let event = unsafe { nothing.enqueue(queue.command().with_event(), &1.into(), &[]) }?;
        event.wait()?;
        assert_eq!(event.status()?, Status::Complete);
        Ok(())
    });
}

#[test]
fn vector_and_local_arguments_arrive() {
    with_queue(|queue| {
        let out = Buffer::new(queue.context(), 4)?;
        let (a, b) = (Float3::new(1.0, 2.0, 3.0), Float4::new(4.0, 5.0, 6.0, 7.0));
        let args = [Arg::Write(&out), Arg::value(&a), Arg::value(&b), Arg::Local(4)];
        // SAFETY: one work-item touches one float of each pointer.
        unsafe { kernel(&queue, "dots")?.launch(&queue, 1, &args) }?;
        assert_eq!(queue.read_vec::<f32>(&out, 0, 1)?, [39.0]);
        Ok(())
    });
}

#[test]
fn arguments_that_do_not_fit_are_refused_by_name() {
    with_queue(|queue| {
        let (add, data) = (kernel(&queue, "add")?, Buffer::new(queue.context(), 16)?);
        let foreign = Buffer::new(common::queue().context(), 16)?;
        // SAFETY: four work-items stay inside sixteen bytes, if the launch happens at all.
        let launch = |range: NDRange, args: &[Arg]| unsafe { add.launch(&queue, range, args) };
        let good = [Arg::Write(&data), Arg::value(&1)];

        assert!(refusal(launch(4.into(), &good[..1])).contains("takes 2 arguments"));
        assert!(refusal(launch(4.into(), &[Arg::value(&1u64), good[1]])).contains("int* a"));
        assert!(refusal(launch(4.into(), &[good[0], Arg::value(&1u8)])).contains("4 bytes, not 1"));
        assert!(refusal(launch([1, 1, 1, 1].into(), &good)).contains("dimensions"));
        assert!(refusal(launch([usize::MAX, 2].into(), &good)).contains("overflow"));
        let error = launch(4.into(), &[Arg::Write(&foreign), good[1]]).unwrap_err();
        assert_eq!(error.status(), CL_INVALID_CONTEXT);

        launch(0.into(), &good)?;
        launch(4.into(), &good)?;
        assert_eq!(queue.read_vec::<i32>(&data, 0, 4)?, [1; 4]);
        Ok(())
    });
}

#[test]
fn a_kernel_pins_no_argument_and_refuses_a_dropped_one() {
    with_queue(|queue| {
        let (add, data) = (kernel(&queue, "add")?, Buffer::new(queue.context(), 4)?);
        // SAFETY: one work-item stays inside four bytes.
        let launch = || unsafe { add.enqueue_with_set_args(queue.command(), &1.into()) };
        add.set_arg(0, Arg::Write(&data))?;
        assert!(refusal(launch()).contains("not set"));
        add.set_arg(1, Arg::value(&5))?;
        launch()?;
        assert_eq!((queue.read_vec::<i32>(&data, 0, 1)?, data.ref_count()), (vec![5], 1));
        drop(data);
        assert!(refusal(launch()).contains("released"));
        Ok(())
    });
}

#[test]
fn a_user_event_holds_commands_back_until_it_is_set() {
    with_queue(|queue| {
        let gate = Event::user(queue.context())?;
        let marker = queue.marker(std::slice::from_ref(&gate))?;
        let (sender, statuses) = channel();
        marker.on_status(Status::Complete, move |status| sender.send(status).unwrap())?;
        assert!(marker.status()?.code() > Status::Running.code());
        gate.set_status(Status::Complete)?;
        assert_eq!(statuses.recv_timeout(LIMIT)?, Status::Complete);
        assert!(gate.set_status(Status::Complete).is_err());
        Ok(())
    });
}

#[test]
fn a_user_event_dropped_unset_fails_its_commands_and_the_queue_goes_on() {
    with_queue(|queue| {
        let data = Buffer::from_slice(queue.context(), &[1i32; 4])?;
        let gate = [Event::user(queue.context())?];
        let fill = queue.command().after(&gate).with_event().fill(&data, 0, 16, 2)?;
        let (sender, statuses) = channel();
        fill.on_status(Status::Complete, move |status| sender.send(status).unwrap())?;
        drop(gate);
        assert!(matches!(statuses.recv_timeout(LIMIT)?, Status::Failed(_)));
        assert!(matches!(fill.wait(), Err(Error::CommandFailed { .. })));
        let queue = common::after_failure(&queue)?;
        queue.finish()?;
        queue.fill(&data, 0, 8, 3)?;
        assert_eq!(queue.read_vec::<i32>(&data, 0, 2)?, [3, 3]);
        assert!(refusal(queue.read_vec::<i32>(&data, 0, 4)).contains("dropped without being set"));
        Ok(())
    });
}
