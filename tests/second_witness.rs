//! Asks the driver for its own reference counts, through a binding that shares no code with clkeep.
//!
//! `cl-sys` links to the system's OpenCL loader, so this program is built only when it is named:
//! `cargo test --test second_witness`.

mod harness;

use std::ffi::c_void;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use cl_sys as cl;
use clkeep::{Buffer, Context, Event, Queue, RawHandle};
use harness::Mix;
use harness::machine::{Action, GATES, ORDINARY, REPLACING, address, explore};

type Count = unsafe extern "system" fn(RawHandle) -> i32;
type Query = unsafe extern "system" fn(RawHandle, u32, usize, *mut c_void, *mut usize) -> i32;

/// How to retain and release one type of object, and how to ask for its count.
struct Type(Count, Count, Query, u32);

const CONTEXT: Type = Type(
    cl::clRetainContext,
    cl::clReleaseContext,
    cl::clGetContextInfo,
    cl::CL_CONTEXT_REFERENCE_COUNT,
);
const QUEUE: Type = Type(
    cl::clRetainCommandQueue,
    cl::clReleaseCommandQueue,
    cl::clGetCommandQueueInfo,
    cl::CL_QUEUE_REFERENCE_COUNT,
);
const BUFFER: Type = Type(
    cl::clRetainMemObject,
    cl::clReleaseMemObject,
    cl::clGetMemObjectInfo,
    cl::CL_MEM_REFERENCE_COUNT,
);
const PROGRAM: Type = Type(
    cl::clRetainProgram,
    cl::clReleaseProgram,
    cl::clGetProgramInfo,
    cl::CL_PROGRAM_REFERENCE_COUNT,
);
const KERNEL: Type = Type(
    cl::clRetainKernel,
    cl::clReleaseKernel,
    cl::clGetKernelInfo,
    cl::CL_KERNEL_REFERENCE_COUNT,
);
const EVENT: Type =
    Type(cl::clRetainEvent, cl::clReleaseEvent, cl::clGetEventInfo, cl::CL_EVENT_REFERENCE_COUNT);

/// A reference of the test's own, which lets it read the count after clkeep has let go.
struct Witness(&'static Type, RawHandle);

impl Witness {
    /// `raw` is a live object of this type.
    fn new(kind: &'static Type, raw: RawHandle) -> Self {
        // SAFETY: the object is alive.
        assert_eq!(unsafe { kind.0(raw) }, 0);
        Self(kind, raw)
    }

    fn count(&self) -> u32 {
        let (Self(Type(_, _, query, parameter), raw), mut count) = (self, 0u32);
        // SAFETY: the witness keeps the object alive, and the answer is one `cl_uint`.
        assert_eq!(unsafe { query(*raw, *parameter, 4, (&raw mut count).cast(), null_mut()) }, 0);
        count
    }

    /// Checks that this is the last reference, once the driver's threads have dropped theirs.
    fn release_the_last(self) {
        let start = Instant::now();
        while self.count() != 1 {
            assert!(
                start.elapsed() < Duration::from_secs(10),
                "the count stays at {}",
                self.count()
            );
            std::thread::sleep(Duration::from_millis(1));
        }
        // SAFETY: this is the witness's reference.
        assert_eq!(unsafe { self.0.1(self.1) }, 0);
    }
}

#[test]
fn after_any_order_of_operations_no_reference_is_left() {
    harness::alone(|| {
        let version: String =
            Context::preferred()?.devices()[0].platform().info(cl::CL_PLATFORM_VERSION)?;
        let mut actions = [ORDINARY, REPLACING, GATES].concat();
        // In plain C too, PoCL 7 can keep a reference to a queue for ever if a command uses a buffer
        // after the release of one of its sub-buffers.
        actions.retain(|&action| action != Action::Part || !version.contains("PoCL 7."));
        explore(
            100,
            &[&actions],
            || (),
            |machine| {
                let memories = machine.handles.iter().map(|handle| &handle.memory);
                let wholes =
                    memories.filter(|memory| !memory.is_svm() && memory.offset_in_block() == 0);
                let buffers: std::collections::BTreeSet<_> = wholes.map(address).collect();
                let buffers =
                    buffers.into_iter().map(|raw| Witness::new(&BUFFER, raw as RawHandle));
                let queues =
                    machine.stage.queues.iter().map(|queue| Witness::new(&QUEUE, queue.as_raw()));
                let witnesses: Vec<_> = buffers.chain(queues).collect();
                drop(machine);
                clkeep::audit::settle(harness::common::LIMIT).unwrap();
                witnesses.into_iter().for_each(Witness::release_the_last);
            },
        )
    });
}

#[test]
fn each_type_of_handle_owns_exactly_one_reference() {
    harness::alone(|| {
        let context = Context::preferred()?;
        let (queue, mix) = (Queue::new(&context)?, Mix::new(&context)?);
        let (buffer, event) = (Buffer::new(&context, 64)?, Event::user(&context)?);
        event.set_status(clkeep::Status::Complete)?;
        mix.launch(queue.command(), &buffer, &buffer, 1)?;
        queue.finish()?;
        let witnesses = [
            Witness::new(&EVENT, event.as_raw()),
            Witness::new(&BUFFER, buffer.as_raw()),
            Witness::new(&KERNEL, mix.0.as_raw()),
            Witness::new(&PROGRAM, mix.0.program().as_raw()),
            Witness::new(&QUEUE, queue.as_raw()),
            Witness::new(&CONTEXT, context.as_raw()),
        ];
        drop((context.clone(), context, queue, mix, buffer, event));
        witnesses.into_iter().for_each(Witness::release_the_last);
        Ok(())
    });
}

#[test]
fn adopting_takes_over_a_foreign_reference_and_retaining_adds_one() {
    harness::alone(|| {
        let context = Context::preferred()?;
        // SAFETY: the context is alive, and the buffer's first reference is given to `adopt_raw`.
        unsafe {
            let raw = cl::clCreateBuffer(context.as_raw(), 0, 64, null_mut(), null_mut());
            let witness = Witness::new(&BUFFER, raw);
            let borrowed = Buffer::retain_raw(raw)?;
            assert_eq!(witness.count(), 3);
            drop(borrowed);
            let adopted = Buffer::adopt_raw(raw)?;
            assert_eq!(witness.count(), 2);
            drop(adopted);
            witness.release_the_last();
        }
        Ok(())
    });
}
