//! clkeep on a driver that poses as Apple's: OpenCL 1.2, with the later entry points missing.

mod harness;

use clkeep::{Buffer, Context, Error, Program, Queue, QueueProperties, SVMAllocation, SVMPool};
use clkeep::{Pipe, Sampler};
use harness::common::refusal;
use harness::driver::{self, OPENCL_12};
use harness::machine::{FAILING_CALLS, GATES, ORDINARY, REPLACING, explore};

#[test]
fn the_pose_lacks_what_apple_lacks() {
    driver::run(OPENCL_12, || {
        for name in [c"clSVMAlloc", c"clCreateCommandQueueWithProperties", c"clCloneKernel"] {
            assert!(driver::symbol(name).is_null(), "{name:?}");
        }
        let context = Context::preferred()?;
        let device = &context.devices()[0];
        let limits = device.limits();
        assert_eq!((limits.version, limits.has_fp64, device.has_svm()), ((1, 2), false, false));
        assert!(Queue::with_properties(&context, device, QueueProperties::OUT_OF_ORDER).is_err());
        let doubles = Program::new(&context, "kernel void f(global double *x) { *x = 1; }");
        assert!(matches!(doubles, Err(Error::Build { .. })));
        assert!(matches!(Buffer::new(&context, (1 << 30) + 1), Err(Error::Refused { .. })));
        Ok(())
    });
}

#[test]
fn every_fill_asks_for_an_event() {
    driver::run(OPENCL_12, || {
        let queue = harness::common::queue();
        let buffer = Buffer::new(queue.context(), 8)?;
        queue.fill(&buffer, 0, 4, 7u8)?;
        assert_eq!(queue.read_vec::<u8>(&buffer, 2, 4)?, [7, 7, 0, 0]);
        assert_eq!(driver::count("calls.clEnqueueFillBuffer"), 2);

        // Under another name clkeep takes no such care, and the pose notices.
        drop((buffer, queue));
        driver::set("platform=Other");
        let queue = harness::common::queue();
        assert!(queue.fill(&*Buffer::new(queue.context(), 8)?, 0, 8, 7u8).is_err());
        assert!(driver::report().0.contains("a fill with no event"));
        driver::set("reset");
        Ok(())
    });
}

#[test]
fn asking_for_svm_says_what_to_use_instead() {
    driver::run(OPENCL_12, || {
        let queue = harness::common::queue();
        let errors = [
            SVMAllocation::new(queue.context(), 64).unwrap_err(),
            SVMPool::for_queue(&queue).unwrap_err(),
        ];
        assert!(errors.iter().all(|error| error.to_string().contains("MemoryPool")), "{errors:?}");
        Ok(())
    });
}

#[test]
fn any_order_of_operations_agrees_with_the_model() {
    let actions = &[ORDINARY, REPLACING, GATES, FAILING_CALLS];
    driver::run(OPENCL_12, || explore(60, actions, || driver::set("hold=lazy"), drop));
}

/// Every test here ends by checking that no call was made outside a scope.
#[cfg(target_os = "linux")]
#[test]
fn releases_on_any_thread_have_an_autorelease_scope() {
    thread_local! {
        static UNTIL_THREAD_EXIT: std::cell::Cell<Option<Buffer>> = const { std::cell::Cell::new(None) };
    }
    driver::run(OPENCL_12, || {
        let queue = harness::common::queue();
        let new_buffer = || Buffer::new(queue.context(), 64);
        let (on_worker, at_its_exit, in_callback) = (new_buffer()?, new_buffer()?, new_buffer()?);
        let worker = std::thread::spawn(move || {
            drop(on_worker);
            UNTIL_THREAD_EXIT.set(Some(at_its_exit));
        });
        worker.join().unwrap();
        let (done, called) = std::sync::mpsc::channel();
        queue.marker(&[])?.on_status(clkeep::Status::Complete, move |_| {
            drop(in_callback);
            done.send(()).unwrap();
        })?;
        called.recv().unwrap();
        assert_eq!([driver::count("calls.clReleaseMemObject"), driver::count("unscoped")], [3, 0]);

        // A call that goes round clkeep is noticed.
        cl3::platform::get_platform_ids().unwrap();
        assert_ne!(driver::count("unscoped"), 0);
        driver::set("reset");
        Ok(())
    });
}

#[test]
fn later_calls_name_the_version_that_they_need() {
    driver::run(OPENCL_12, || {
        let context = &Context::preferred()?;
        let device = &context.devices()[0];
        let program = Program::new(context, "kernel void f(void) {}")?;
        let kernel = program.kernel("f")?;
        for said in [
            refusal(Pipe::new(context, 4, 4)),
            refusal(Sampler::with_property_list(context, &[])),
            refusal(Queue::with_property_list(context, device, &[])),
            refusal(Queue::with_properties(context, device, QueueProperties::ON_DEVICE)),
            refusal(device.host_timer()),
            refusal(program.set_specialization_constant(0, &[0])),
            refusal(kernel.duplicate()),
            refusal(kernel.set_indirect_svm(&[])),
            refusal(kernel.sub_group_info::<usize>(device, 0, &[])),
        ] {
            assert!(said.contains("is needed for") && said.ends_with("has 1.2"), "{said}");
        }
        Ok(())
    });
}
