//! Driver calls that fail, and commands that end in error.

use std::collections::BTreeSet;
use std::iter::repeat;
use std::sync::mpsc;

use clkeep::{Buffer, Context, Error, Event, MemFlags, MemoryPool, Queue, Result};
use clkeep::{SVMAllocation, SVMPool, Status, sys};

use crate::harness::{Mix, common, driver, new_queue};
use crate::{on_test_driver, with_each_allocator};

/// Runs the steps of a program, and repeats one that fails: its objects must still be usable.
#[derive(Default)]
struct Steps {
    errors: Vec<Error>,
}

impl Steps {
    fn run<T>(&mut self, mut step: impl FnMut() -> Result<T>) -> T {
        step().unwrap_or_else(|error| {
            self.errors.push(error);
            step().unwrap_or_else(|error| panic!("{error}, after {:?}", self.errors))
        })
    }
}

fn start_up(steps: &mut Steps) {
    let context = steps.run(Context::preferred);
    let queue = steps.run(|| Queue::new(&context));
    let mix = steps.run(|| Mix::new(&context));
    let buffer = steps.run(|| Buffer::from_slice(&context, &[1u32]));
    steps.run(|| mix.launch(queue.command(), &buffer, &buffer, 1));
    assert_eq!(steps.run(|| queue.read_vec::<u32>(&buffer, 0, 1)), [5]);
}

fn work(steps: &mut Steps, program: &clkeep::Program) {
    let context = program.context();
    let mix = Mix(steps.run(|| program.kernel("mix_in")));
    let queues = [false, true].map(|out_of_order| steps.run(|| new_queue(context, out_of_order)));
    let [first, second] = &queues;
    let buffers = steps.run(|| MemoryPool::for_queue(first));
    let svm = steps.run(|| SVMPool::for_queue(first));
    for batch in 1..=2u32 {
        let (input, output) =
            (steps.run(|| svm.allocate(1024)), steps.run(|| buffers.allocate(1024)));
        let gate = [steps.run(|| Event::user(context))];
        steps.run(|| first.write(&input, 0, &[batch; 128]));
        let scratch = steps.run(|| SVMAllocation::new(context, 1024));
        steps.run(|| second.command().after(&gate).copy(&input, 0, &scratch, 0, 1024));
        steps.run(|| mix.launch(first.command(), &output, &scratch, 10));
        let part = steps.run(|| output.sub_buffer(MemFlags::empty(), 512, 512));
        let written = steps.run(|| second.command().write(&part, 0, vec![7u32; 4]));
        let (done, called) = mpsc::channel();
        steps.run(|| {
            let done = done.clone();
            written.event().on_status(Status::Complete, move |status| done.send(status).unwrap())
        });
        drop((input, scratch, part, written));
        steps.run(|| gate[0].set_status(Status::Complete));
        let mut seen = [0u32; 256];
        steps.run(|| first.read(&output, 0, &mut seen));
        assert_eq!([seen[0], seen[128], seen[255]], [batch + 10, 7, 10]);
        assert_eq!(*steps.run(|| second.map::<u32>(&output, 0, 256)), seen);
        assert_eq!(called.recv(), Ok(Status::Complete));
        queues.iter().for_each(|queue| steps.run(|| queue.finish()));
    }
}

/// Fails each driver call of `program` in turn, and returns the functions whose failure it was told of.
fn sweep(program: impl Fn(&mut Steps), statuses: &[i32]) -> Result<BTreeSet<String>> {
    let baseline = driver::count("live");
    driver::set("reset");
    program(&mut Steps::default());
    let (dry_run, mut surfaced) = (driver::report(), BTreeSet::new());
    let calls = dry_run.0.lines().filter_map(|line| line.strip_prefix("calls.")?.split_once(' '));
    // Counting each function by itself keeps the callback thread's polls from shifting the others.
    for (function, count) in calls {
        for (nth, &status) in
            (1..=count.parse().unwrap()).flat_map(|nth: u32| repeat(nth).zip(statuses))
        {
            let (mut steps, fault) =
                (Steps::default(), format!("fail={nth} function={function} status={status}"));
            driver::set(&fault);
            program(&mut steps);
            driver::set("fail=no");
            assert!(clkeep::audit::settle(common::LIMIT)?);
            let report = driver::report();
            assert!(report.lines("violation").is_empty(), "{fault}: {}", report.0);
            assert_eq!(report.count("live"), baseline, "{fault}: {}", report.0);
            for error in steps.errors {
                assert_eq!((error.call(), error.status()), (function, status), "{fault}: {error}");
                surfaced.insert(function.to_owned());
            }
        }
    }
    Ok(surfaced)
}

fn assert_has(surfaced: &BTreeSet<String>, functions: &str) {
    let missing: Vec<_> =
        functions.split_whitespace().filter(|name| !surfaced.contains(*name)).collect();
    assert!(missing.is_empty(), "no failure of {missing:?} was reported");
}

#[test]
fn each_call_of_starting_up_may_fail() {
    on_test_driver(|| {
        let surfaced = sweep(start_up, &[sys::CL_DEVICE_NOT_AVAILABLE])?;
        assert_has(
            &surfaced,
            "clGetDeviceInfo clCreateContext clCreateCommandQueue clBuildProgram clCreateKernel",
        );
        Ok(())
    });
}

#[test]
fn each_call_of_a_typical_program_may_fail() {
    on_test_driver(|| {
        let program = Mix::new(&Context::preferred()?)?.0.program().clone();
        let surfaced = sweep(
            |steps| work(steps, &program),
            &[sys::CL_DEVICE_NOT_AVAILABLE, sys::CL_OUT_OF_RESOURCES],
        )?;
        let functions =
            "clCreateBuffer clCreateSubBuffer clCreateUserEvent clSetUserEventStatus clSetKernelArg
            clSetKernelArgSVMPointer clEnqueueNDRangeKernel clEnqueueSVMMemcpy clEnqueueSVMMemFill
            clEnqueueFillBuffer clEnqueueWriteBuffer clEnqueueReadBuffer clEnqueueMapBuffer
            clSetEventCallback clFlush clFinish clWaitForEvents";
        assert_has(&surfaced, functions);
        Ok(())
    });
}

#[test]
fn a_failed_wait_does_not_return_while_the_command_has_the_slice() {
    with_each_allocator(|queue, allocator| {
        let memory = allocator.allocate_for(queue, 4)?;
        queue.write(&memory, 0, &[7u32])?;
        let mut seen = [0u32];
        driver::set("hold=lazy fail=1 function=clWaitForEvents");
        assert_eq!(queue.read(&memory, 0, &mut seen).unwrap_err().call(), "clWaitForEvents");
        assert_eq!((driver::count("unfinished"), seen), (0, [7]));
        Ok(())
    });
}

#[test]
fn a_read_after_a_failed_write_reports_it() {
    with_each_allocator(|queue, allocator| {
        let (memory, gate) = (allocator.allocate_for(queue, 4)?, [Event::user(queue.context())?]);
        let reader = Queue::new(queue.context())?;
        queue.write(&memory, 0, &[1u32])?;
        queue.command().after(&gate).fill(&memory, 0, 4, 2u32)?;
        gate[0].set_status(Status::Failed(-1))?;
        assert!(matches!(reader.read_vec::<u32>(&memory, 0, 1), Err(Error::CommandFailed { .. })));
        let (queue, reader) = (common::after_failure(queue)?, common::after_failure(&reader)?);
        queue.fill(&memory, 0, 4, 3u32)?;
        assert_eq!(reader.read_vec::<u32>(&memory, 0, 1)?, [3]);
        Ok(())
    });
}

#[test]
fn a_failure_on_the_device_sticks_to_what_was_written_and_computed_from_it() {
    with_each_allocator(|queue, allocator| {
        let [healthy, failed, derived] =
            [(); 3].map(|()| allocator.allocate_for(queue, 4).unwrap());
        queue.write(&healthy, 0, &[1u32])?;
        driver::set("hold=all");
        queue.fill(&failed, 0, 4, 2u32)?;
        let end = queue.command().with_event().fill(&derived, 0, 4, 2u32)?;
        driver::set("hold=no open=-5");
        assert!(common::refusal(end.wait()).contains("failed on the device"));
        let queue = common::after_failure(queue)?;
        queue.copy(&failed, 0, &derived, 0, 4)?;
        for memory in [&failed, &derived, &failed] {
            assert!(
                common::refusal(queue.read_vec::<u32>(memory, 0, 1)).contains("never computed")
            );
        }
        assert_eq!(queue.read_vec::<u32>(&healthy, 0, 1)?, [1]);
        queue.copy(&healthy, 0, &failed, 0, 4)?;
        assert_eq!(queue.read_vec::<u32>(&failed, 0, 1)?, [1]);
        Ok(())
    });
}

#[test]
fn finish_waits_on_when_the_driver_reports_an_abandoned_command() {
    on_test_driver(|| {
        driver::set("platform=NVIDIA");
        let queue = common::queue();
        let memory = Buffer::new(queue.context(), 4)?;
        Event::user(queue.context())?.set_status(Status::Failed(-77))?;
        for abandoned in [sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, -77] {
            driver::set(&format!("reset hold=lazy fail=1 function=clFinish status={abandoned}"));
            let fill = queue.command().with_event().fill(&memory, 0, 4, 1u32)?;
            queue.finish()?;
            assert_eq!((driver::count("calls.clFinish"), fill.status()?), (1, Status::Complete));
        }
        Ok(())
    });
}

#[test]
fn other_drivers_errors_are_not_taken_for_a_gates_status() {
    on_test_driver(|| {
        driver::set("platform=Other");
        let queue = common::queue();
        Event::user(queue.context())?.set_status(Status::Failed(sys::CL_OUT_OF_RESOURCES))?;
        driver::set(&format!("fail=1 function=clFinish status={}", sys::CL_OUT_OF_RESOURCES));
        assert_eq!(queue.finish().map_err(|error| error.status()), Err(sys::CL_OUT_OF_RESOURCES));
        Ok(())
    });
}

#[test]
fn memory_outlives_a_running_command_when_a_later_one_fails_first() {
    with_each_allocator(|queue, allocator| {
        let (memory, other) = (allocator.allocate_for(queue, 64)?, Queue::new(queue.context())?);
        driver::set("hold=all");
        queue.fill(&memory, 0, 64, 1u32)?;
        driver::set("hold=no");
        let gate = [Event::user(queue.context())?];
        other.command().after(&gate).fill(&memory, 0, 64, 2u32)?;
        gate[0].set_status(Status::Failed(-1))?;
        let was_svm = memory.is_svm();
        drop(memory);
        clkeep::audit::snapshot();
        assert_eq!(driver::count("live.svm"), usize::from(was_svm));
        Ok(())
    });
}

#[test]
fn a_callback_hears_of_a_failure_on_every_driver() {
    on_test_driver(|| {
        let queue = common::queue();
        let (gate, (done, called)) = ([Event::user(queue.context())?], mpsc::channel());
        queue
            .marker(&gate)?
            .on_status(Status::Complete, move |status| done.send(status).unwrap())?;
        gate[0].set_status(Status::Failed(-1))?;
        assert!(matches!(called.recv(), Ok(Status::Failed(_))));
        Ok(())
    });
}

#[test]
fn a_gate_gets_one_status_even_if_the_driver_then_fails_to_tell_it() {
    on_test_driver(|| {
        let gate = Event::user(common::queue().context())?;
        gate.set_status(Status::Complete)?;
        driver::set("fail=1 function=clGetEventInfo");
        drop(gate);
        assert_eq!(driver::count("calls.clSetUserEventStatus"), 1);
        Ok(())
    });
}

#[test]
fn a_failure_is_reported_once_even_if_it_overtakes_an_earlier_command() {
    on_test_driver(|| {
        let queue = common::queue();
        let (memory, gate) = (Buffer::new(queue.context(), 4)?, [Event::user(queue.context())?]);
        driver::set("hold=all");
        queue.fill(&memory, 0, 4, 1u32)?;
        let abandoned = queue.marker(&gate)?;
        gate[0].set_status(Status::Failed(-1))?;
        if abandoned.status()?.code() > 0 {
            // This driver ends a queue's commands in order.
            driver::set("open");
        }
        assert!(abandoned.wait().is_err());
        driver::set("hold=no open");
        assert_eq!(common::after_failure(&queue)?.read_vec::<u32>(&memory, 0, 1)?, [1]);
        Ok(())
    });
}
