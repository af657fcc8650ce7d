//! Images and samplers are kept for their commands, as buffers are.

use clkeep::sys::{CL_ADDRESS_NONE, CL_FILTER_NEAREST, CL_FLOAT, CL_RGBA};
use clkeep::{Arg, Buffer, Event, Image, ImageFormat, ImageLayout, ImageType, MemFlags};
use clkeep::{Program, Sampler, Status};

use crate::{harness, on_test_driver};

#[test]
fn they_may_be_dropped_behind_a_user_event() {
    on_test_driver(|| {
        let queue = harness::common::queue();
        let context = queue.context();
        let source = "kernel void red(read_only image2d_t image, sampler_t s, global float *out) {
            *out = read_imagef(image, s, (int2)(0, 0)).x;
        }";
        let format = ImageFormat { channel_order: CL_RGBA, channel_type: CL_FLOAT };
        let layout = ImageLayout::new(ImageType::Image2D, format, &[1, 1])?;
        let (out, gate) = (Buffer::new(context, 4)?, [Event::user(context)?]);
        {
            let image = Image::from_slice(context, MemFlags::READ_ONLY, &layout, &[3f32; 4])?;
            let sampler = Sampler::new(context, false, CL_ADDRESS_NONE, CL_FILTER_NEAREST)?;
            let kernel = Program::new(context, source)?.kernel("red")?;
            let args = [Arg::Read(&image), Arg::Sampler(&sampler), Arg::Write(&out)];
            // SAFETY: one work-item reads the one pixel, and writes one float.
            unsafe { kernel.enqueue(queue.command().after(&gate), &1.into(), &args) }?;
        }
        gate[0].set_status(Status::Complete)?;
        assert_eq!(queue.read_vec::<f32>(&out, 0, 1)?, [3.0]);
        Ok(())
    });
}
