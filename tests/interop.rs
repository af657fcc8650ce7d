//! Handles shared with `opencl3`, and awaited events. The test driver counts the references.

mod harness;

use std::pin::pin;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::task::{Poll, Wake, Waker};

use clkeep::interop::RetainFrom;
use clkeep::{Arg, Buffer, Context, Error, Event, Kernel, MemoryPool, Program, Queue, Status};
use harness::common::{self, LIMIT};
use harness::driver::{self, FULL};
use opencl3::command_queue::CommandQueue;
use opencl3::kernel::ExecuteKernel;

type TheirBuffer = opencl3::memory::Buffer<u32>;

const SOURCE: &str = "kernel void increment(global uint *x) { x[get_global_id(0)] += 1; }";

#[test]
fn opencl3_works_with_our_objects_after_we_have_dropped_them() {
    driver::run(FULL, || {
        let queue = common::queue();
        let kernel = Program::new(queue.context(), SOURCE)?.kernel("increment")?;
        let (buffer, event) =
            (Buffer::from_slice(queue.context(), &[1u32, 2])?, queue.marker(&[])?);
        let mut result = [0; 2];
        // SAFETY: clkeep enqueues nothing more, and the kernel touches the buffer's two words.
        unsafe {
            let their_context = opencl3::context::Context::retain_from(queue.context())?;
            let their_queue = CommandQueue::retain_from(&queue)?;
            let their_kernel = opencl3::kernel::Kernel::retain_from(&kernel)?;
            let their_event = opencl3::event::Event::retain_from(&event)?;
            let their_buffer = TheirBuffer::retain_from(&buffer)?;
            assert_eq!(their_context.devices(), [queue.device().as_raw()]);
            drop((queue, kernel, buffer, event));
            harness::assert_nothing_is_alive();

            let mut launch = ExecuteKernel::new(&their_kernel);
            launch.set_arg(&their_buffer).set_global_work_size(2).set_wait_event(&their_event);
            launch.enqueue_nd_range(&their_queue).unwrap();
            their_queue.enqueue_read_buffer(&their_buffer, 1, 0, &mut result, &[]).unwrap();
        }
        assert_eq!(result, [2, 3]);
        Ok(())
    });
}

#[test]
fn we_work_with_opencl3s_objects_after_it_has_dropped_them() {
    driver::run(FULL, || {
        // SAFETY: opencl3 enqueues only the fill, and the kernel touches the buffer's two words.
        unsafe {
            let (queue, kernel, buffer, event) = {
                let device = opencl3::device::Device::retain_from(&clkeep::Device::preferred()?)?;
                let context = opencl3::context::Context::from_device(&device).unwrap();
                #[allow(deprecated, reason = "the only constructor of OpenCL 1.2")]
                let queue = CommandQueue::create_default(&context, 0).unwrap();
                let program =
                    opencl3::program::Program::create_and_build_from_source(&context, SOURCE, "");
                let kernel =
                    opencl3::kernel::Kernel::create(program.as_ref().unwrap(), "increment");
                let mut buffer = TheirBuffer::create(&context, 0, 2, std::ptr::null_mut()).unwrap();
                let event = queue.enqueue_fill_buffer(&mut buffer, &[5], 0, 8, &[]).unwrap();
                let ours = Queue::retain_from(&queue)?;
                assert_eq!(&Context::retain_from(&context)?, ours.context());
                let kernel = Kernel::retain_from(&kernel.unwrap())?;
                (ours, kernel, Buffer::retain_from(&buffer)?, Event::retain_from(&event)?)
            };
            event.wait()?;
            kernel.launch(&queue, 2, &[Arg::Write(&buffer)])?;
            assert_eq!(queue.read_vec::<u32>(&buffer, 0, 2)?, [6, 6]);
        }
        Ok(())
    });
}

#[test]
fn a_pooled_buffer_is_refused_with_advice_to_lend_it() {
    driver::run(FULL, || {
        let buffer = MemoryPool::for_queue(&common::queue())?.allocate(64)?;
        // SAFETY: the buffer is alive, and nothing is enqueued.
        let refusal = unsafe { TheirBuffer::retain_from(&buffer) }.unwrap_err();
        assert!(refusal.to_string().contains("Buffer::lend"), "{refusal}");
        Ok(())
    });
}

#[test]
fn a_loan_is_ordered_between_the_uses_before_and_after_it() {
    driver::run(FULL, || {
        let ours = common::queue();
        let pool = MemoryPool::for_queue(&ours)?;
        // A command now runs only when something that must follow it is waited for.
        driver::set("hold=lazy");
        for (out_of_order, word) in [(false, 1u32), (true, 2)] {
            let shared = harness::new_queue(ours.context(), out_of_order)?;
            let buffer = pool.allocate(8)?;
            ours.fill(&buffer, 0, 4, word)?;
            // SAFETY: opencl3 uses the buffer only during the loan, and only on its queue.
            unsafe {
                let loan = buffer.lend::<TheirBuffer>(&shared)?;
                let (queue, raw) = (shared.as_raw(), opencl3::memory::ClMem::get(&*loan));
                let none = std::ptr::null();
                let copy =
                    cl3::command_queue::enqueue_copy_buffer(queue, raw, raw, 0, 4, 4, 0, none);
                drop(opencl3::event::Event::new(copy.unwrap()));
            }
            assert_eq!(ours.read_vec::<u32>(&buffer, 0, 2)?, [word, word]);
        }
        Ok(())
    });
}

#[test]
fn a_loan_keeps_its_block_from_the_pool() {
    driver::run(FULL, || {
        let queue = common::queue();
        let pool = MemoryPool::for_queue(&queue)?;
        // SAFETY: nothing is enqueued.
        let loan = unsafe { pool.allocate(64)?.lend::<TheirBuffer>(&queue) }?;
        let lent = opencl3::memory::ClMem::get(&*loan);
        let other = pool.allocate(64)?;
        assert_ne!(other.as_raw(), lent);
        drop(loan);
        assert_eq!(pool.allocate(64)?.as_raw(), lent);
        Ok(())
    });
}

struct Notify(Sender<()>);

impl Wake for Notify {
    fn wake(self: Arc<Self>) {
        self.0.send(()).unwrap();
    }
}

fn poll<F: Future>(future: std::pin::Pin<&mut F>, waker: &Waker) -> Poll<F::Output> {
    future.poll(&mut std::task::Context::from_waker(waker))
}

#[test]
fn an_awaited_event_wakes_the_task_that_polled_last_with_its_outcome() {
    driver::run(FULL, || {
        let queue = common::queue();
        for status in [Status::Complete, Status::Failed(-5)] {
            let gate = Event::user(queue.context())?;
            let mut future = pin!(queue.marker(std::slice::from_ref(&gate))?.into_future());
            let (notify, woken) = channel();
            let waker = Arc::new(Notify(notify)).into();
            assert!(poll(future.as_mut(), Waker::noop()).is_pending());
            assert!(poll(future.as_mut(), &waker).is_pending());
            gate.set_status(status)?;
            woken.recv_timeout(LIMIT).unwrap();
            match (status, poll(future, &waker)) {
                (Status::Complete, Poll::Ready(Ok(()))) => {}
                (Status::Failed(_), Poll::Ready(Err(Error::CommandFailed { .. }))) => {}
                other => panic!("{other:?}"),
            }
        }
        Ok(())
    });
}

#[test]
fn a_dropped_future_keeps_no_task_alive() {
    driver::run(FULL, || {
        let gate = Event::user(&Context::preferred()?)?;
        let task = Arc::new(Notify(channel().0));
        assert!(poll(pin!((&gate).into_future()), &task.clone().into()).is_pending());
        assert_eq!(Arc::strong_count(&task), 1);
        gate.set_status(Status::Complete)?;
        pollster::block_on(gate)?;
        // The callback holds the driver's event until it has run.
        while driver::count("live.event") > 0 {
            std::thread::yield_now();
        }
        Ok(())
    });
}
