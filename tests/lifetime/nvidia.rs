//! The work-arounds for NVIDIA's driver, on whatever driver is here under that name.

use std::time::{Duration, Instant};

use clkeep::sys::{
    CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_FLOAT, CL_INVALID_MEM_OBJECT, CL_RGBA,
};
use clkeep::{Buffer, Event, Image, ImageFormat, ImageLayout, ImageType, MemFlags, Queue, Status};

use crate::harness::machine::{FAILING_CALLS, GATES, ORDINARY, REPLACING, explore};
use crate::harness::{common, driver};
use crate::on_test_driver;

fn as_nvidia(test: impl FnOnce() -> clkeep::Result<()> + Send + 'static) {
    on_test_driver(|| {
        driver::set("platform=NVIDIA");
        test()
    });
}

#[test]
fn a_new_sub_buffer_waits_for_commands_to_start_unless_they_are_behind_a_gate() {
    as_nvidia(|| {
        let first = common::queue();
        let context = first.context();
        let (second, third) = (Queue::new(context)?, Queue::new(context)?);
        let (whole, other) = (Buffer::from_slice(context, &[0u8; 4])?, Buffer::new(context, 4)?);
        let gate = [Event::user(context)?];
        driver::set("hold=lazy");
        let free = first.command().with_event().fill(&whole, 0, 4, 1u8)?;
        // The gate holds these up by a wait list, a queue's order and memory, against the queues' ages.
        third.marker(&gate)?;
        third.fill(&other, 0, 4, 2u8)?;
        second.fill(&other, 0, 2, 3u8)?;
        first.copy(&other, 0, &whole, 1, 3)?;
        assert_eq!(free.status()?, Status::Queued);

        let start = Instant::now();
        let part = whole.sub_buffer(MemFlags::empty(), 0, 4)?;
        assert!(start.elapsed() < Duration::from_secs(1), "it waited until it gave up");
        assert_ne!(free.status()?, Status::Queued);
        gate[0].set_status(Status::Complete)?;
        assert_eq!(first.read_vec::<u8>(&part, 0, 4)?, [1, 3, 3, 2]);
        Ok(())
    });
}

#[test]
fn a_new_sub_buffer_does_not_wait_for_ever_for_a_gate_that_other_code_has() {
    as_nvidia(|| {
        let queue = common::queue();
        let (lent, whole) = (Queue::new(queue.context())?, Buffer::new(queue.context(), 4)?);
        assert!(!lent.as_raw().is_null());
        driver::set("hold=all");
        lent.fill(&whole, 0, 4, 1u8)?;
        drop(lent);
        let part = whole.sub_buffer(MemFlags::empty(), 0, 2)?;
        driver::set("hold=no open");
        assert_eq!(queue.read_vec::<u8>(&part, 0, 2)?, [1; 2]);
        Ok(())
    });
}

#[test]
fn after_a_gate_sub_buffers_are_released_only_when_their_commands_have_ended() {
    as_nvidia(|| {
        let queue = common::queue();
        let whole = Buffer::from_slice(queue.context(), &[0u8; 4])?;
        let part = |size| whole.sub_buffer(MemFlags::empty(), 0, size);
        let (outer, middle, inner) = (part(4)?, part(3)?, part(2)?);
        Event::user(queue.context())?.set_status(Status::Complete)?;
        driver::set("reset hold=all");
        queue.fill(&inner, 0, 2, 1u8)?;
        drop(inner);
        assert_eq!(driver::count("live.mem"), 4);
        driver::set("open");
        queue.finish()?;
        drop(middle);
        assert_eq!([driver::count("live.mem"), driver::count("calls.clSetEventCallback")], [2, 1]);

        queue.fill(&outer, 0, 4, 2u8)?;
        drop((outer, whole));
        assert_eq!(driver::count("live.mem"), 2);
        driver::set("open");
        queue.finish()?;
        assert_eq!([driver::count("live.mem"), driver::count("calls.clSetEventCallback")], [0, 2]);
        Ok(())
    });
}

#[test]
fn a_sub_buffer_stays_while_a_dropped_image_over_it_does() {
    as_nvidia(|| {
        let queue = common::queue();
        let whole = Buffer::from_slice(queue.context(), &[0f32; 8])?;
        let part = |size| whole.sub_buffer(MemFlags::empty(), 0, size);
        let (older, newer) = (part(32)?, part(16)?);
        let format = ImageFormat { channel_order: CL_RGBA, channel_type: CL_FLOAT };
        let layout = ImageLayout::new(ImageType::Image1DBuffer, format, &[1])?;
        let image = match Image::over_buffer(&newer, MemFlags::READ_WRITE, &layout, 0) {
            Ok(image) => image,
            Err(refusal) => {
                // PoCL makes no image over a sub-buffer. `make test-intel` runs the rest.
                assert_eq!(refusal.status(), CL_INVALID_MEM_OBJECT);
                return Ok(());
            }
        };
        queue.write(&older, 0, &[1f32])?;
        let _gate = Event::user(queue.context())?;
        driver::set("hold=all");
        let fill = queue.command().with_event().fill(&older, 0, 4, 2f32)?;
        drop(image);
        driver::set("hold=no open");
        // A wait would release the image, and so would `status`.
        while fill.info::<i32>(CL_EVENT_COMMAND_EXECUTION_STATUS)? != CL_COMPLETE {}
        drop((newer, older));
        assert_eq!(driver::count("live.mem"), 4);
        queue.finish()?;
        assert_eq!(driver::count("live.mem"), 1);
        Ok(())
    });
}

#[test]
fn any_order_of_operations_agrees_with_the_model() {
    let actions = &[ORDINARY, REPLACING, GATES, FAILING_CALLS];
    as_nvidia(|| explore(60, actions, || driver::set("hold=lazy"), drop));
}
