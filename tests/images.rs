//! Images, samplers and rectangular transfers.

mod common;

use clkeep::sys::*;
use clkeep::{Arg, Buffer, Event, Image, ImageFormat, ImageLayout, ImageType, MapFlags, MemFlags};
use clkeep::{Memory, NDRange, Placement, Program, Queue, Sampler, Status};
use common::{refusal, with_queue};

const RGBA: ImageFormat = ImageFormat { channel_order: CL_RGBA, channel_type: CL_FLOAT };
const START: [usize; 3] = [0; 3];
const READ_WRITE: MemFlags = MemFlags::READ_WRITE;

const SOURCE: &str = "
    kernel void reds(read_only image2d_t image, sampler_t sampler, global float *out) {
        int x = get_global_id(0);
        out[x] = read_imagef(image, sampler, (int2)(x, 1)).x;
    }";

/// Pixels whose channels all hold the pixel's number.
fn numbered(count: usize) -> Vec<[f32; 4]> {
    (0..count).map(|number| [number as f32; 4]).collect()
}

fn image(queue: &Queue, image_type: ImageType, shape: &[usize]) -> clkeep::Result<Image> {
    let layout = ImageLayout::new(image_type, RGBA, shape)?;
    Image::from_slice(queue.context(), READ_WRITE, &layout, &numbered(shape.iter().product()))
}

fn pixels(queue: &Queue, image: &Image) -> clkeep::Result<Vec<[f32; 4]>> {
    let mut all = vec![[-1.0; 4]; image.layout().shape().iter().product()];
    queue.read_image((image, START), image.layout().extent(), &mut all).map(|()| all)
}

#[test]
fn every_type_of_image_starts_as_zeros_and_keeps_what_is_written() {
    with_queue(|queue| {
        for (image_type, shape) in [
            (ImageType::Image1D, &[5][..]),
            (ImageType::Image1DArray, &[5, 3]),
            (ImageType::Image2D, &[5, 3]),
            (ImageType::Image2DArray, &[5, 3, 2]),
            (ImageType::Image3D, &[5, 3, 2]),
        ] {
            let layout = ImageLayout::new(image_type, RGBA, shape)?;
            let image = Image::new(queue.context(), READ_WRITE, &layout)?;
            let data = numbered(shape.iter().product());
            assert_eq!(pixels(&queue, &image)?, vec![[0.0; 4]; data.len()], "{image_type:?}");
            queue.write_image((&image, START), layout.extent(), &data)?;
            assert_eq!(pixels(&queue, &image)?, data, "{image_type:?}");
        }
        Ok(())
    });
}

#[test]
fn pixels_are_copied_filled_and_mapped_across_queues() {
    with_queue(|queue| {
        let other = Queue::new(queue.context())?;
        let (a, b) = (
            image(&queue, ImageType::Image2D, &[4, 2])?,
            image(&queue, ImageType::Image2D, &[2, 2])?,
        );
        let whole = Buffer::new(queue.context(), 4096)?;
        let part = whole.sub_buffer(MemFlags::empty(), 1024, 64)?;
        queue.command().fill_image((&a, [3, 1, 0]), [1, 1, 1], [9.0f32; 4])?;
        other.command().copy_image_to_buffer((&a, [2, 1, 0]), [2, 1, 1], &part, 16)?;
        queue.command().copy_buffer_to_image(&part, 16, (&b, START), [1, 2, 1])?;
        other.command().copy_image((&a, [1, 1, 0]), (&b, [1, 0, 0]), [1, 1, 1])?;
        assert_eq!(pixels(&queue, &b)?, [[6.0; 4], [5.0; 4], [9.0; 4], [3.0; 4]]);
        assert_eq!(queue.read_vec::<f32>(&whole, 1024 + 12, 2)?, [0.0, 6.0]);

        let (mapping, [row, _]) =
            queue.command().map_image((&b, START), [2, 2, 1], MapFlags::READ)?;
        drop(b);
        mapping.event().wait()?;
        assert_eq!(mapping.size(), row + 32);
        // SAFETY: the map has ended, and its second row starts `row` bytes in.
        assert_eq!(unsafe { mapping.as_ptr().byte_add(row).cast::<f32>().read() }, 9.0);
        Ok(())
    });
}

#[test]
fn an_image_over_a_buffer_shares_its_bytes_and_keeps_it() {
    with_queue(|queue| {
        let buffer = Buffer::new(queue.context(), 64)?;
        let layout = ImageLayout::new(ImageType::Image1DBuffer, RGBA, &[4])?;
        let image = Image::over_buffer(&buffer, READ_WRITE, &layout, 0)?;
        Queue::new(queue.context())?.fill(&buffer, 48, 16, 7.0f32)?;
        let longer = ImageLayout::new(ImageType::Image1DBuffer, RGBA, &[5])?;
        assert!(
            refusal(Image::over_buffer(&buffer, READ_WRITE, &longer, 0)).contains("do not fit")
        );
        drop(buffer);
        assert_eq!(pixels(&queue, &image)?, [[0.0; 4], [0.0; 4], [0.0; 4], [7.0; 4]]);
        Ok(())
    });
}

#[test]
fn bad_images_and_regions_are_refused() {
    with_queue(|queue| {
        let (context, image) = (queue.context(), image(&queue, ImageType::Image2D, &[4, 2])?);
        let mut room = numbered(7);
        assert!(
            refusal(queue.read_image((&image, START), [4, 2, 1], &mut room)).contains("has 112")
        );
        assert!(
            refusal(queue.read_image((&image, [3, 0, 0]), [2, 1, 1], &mut room))
                .contains("do not fit")
        );
        assert!(refusal(queue.read(&image, 0, &mut room)).contains("no byte offsets"));
        assert!(
            refusal(Image::from_slice(context, READ_WRITE, image.layout(), &room))
                .contains("128 bytes")
        );
        assert!(
            refusal(queue.command().copy_image((&image, START), (&image, [1, 0, 0]), [2, 1, 1]))
                .contains("overlap")
        );
        assert!(refusal(Buffer::try_from(Memory::from(image))).contains("is no Buffer"));

        let odd = ImageFormat { channel_order: CL_INTENSITY, channel_type: CL_UNORM_SHORT_565 };
        let make = |format, shape| {
            Image::new(context, READ_WRITE, &ImageLayout::new(ImageType::Image2D, format, shape)?)
        };
        assert!(refusal(make(odd, &[2, 2])).contains("FORMAT_NOT_SUPPORTED"));
        assert!(refusal(make(RGBA, &[1 << 40, 2])).contains("is the most"));
        assert!(refusal(make(RGBA, &[2])).contains("needs 2 sizes"));
        Ok(())
    });
}

#[test]
fn image_and_sampler_arguments_are_checked_and_may_be_dropped_in_flight() {
    with_queue(|queue| {
        let context = queue.context();
        let kernel = Program::new(context, SOURCE)?.kernel("reds")?;
        let flat = image(&queue, ImageType::Image2D, &[3, 2])?;
        let solid = image(&queue, ImageType::Image3D, &[2, 2, 2])?;
        let sampler = Sampler::new(context, false, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST)?;
        let out = Buffer::new(context, 16)?;
        for (index, arg, message) in [
            (0, Arg::Read(&solid), "takes an image2d_t, not an image3d_t"),
            (0, Arg::Read(&out), "takes an image2d_t, not device memory"),
            (0, Arg::Null, "not a null pointer"),
            (1, Arg::value(&0usize), "takes a sampler, not a value"),
            (2, Arg::Write(&flat), "takes device memory, not an image2d_t"),
            (2, Arg::Sampler(&sampler), "not a sampler"),
            (2, Arg::Queue(&queue), "not a queue on the host"),
        ] {
            let said = refusal(kernel.set_arg(index, arg));
            assert!(said.contains(message), "{said}");
        }

        let (gate, range) = ([Event::user(context)?], NDRange::from(4));
        let args = [Arg::Read(&flat), Arg::Sampler(&sampler), Arg::Write(&out)];
        // SAFETY: four work-items write one float each, and the sampler clamps what they read.
        unsafe { kernel.enqueue(queue.command().after(&gate), &range, &args) }?;
        drop(sampler);
        // SAFETY: the arguments are the same.
        let again = unsafe { kernel.enqueue_with_set_args(queue.command(), &range) };
        assert!(refusal(again).contains("sampler) of kernel `reds`: it was released"));
        drop(flat);
        gate[0].set_status(Status::Complete)?;
        assert_eq!(queue.read_vec::<f32>(&out, 0, 4)?, [3.0, 4.0, 5.0, 5.0]);
        Ok(())
    });
}

#[test]
fn rectangles_move_between_host_buffers_and_sub_buffers() {
    with_queue(|queue| {
        let grid: Vec<u8> = (0..24).collect();
        let blocks = [Buffer::new(queue.context(), 2048)?, Buffer::new(queue.context(), 2048)?];
        let [a, b] =
            [0, 1].map(|index| blocks[index].sub_buffer(MemFlags::empty(), 1024, 32).unwrap());
        let (inner, region) = (Placement::at([1, 1, 0]).with_pitches([4, 12]), [2, 2, 2]);
        queue.write_rect((&a, Placement::default()), (&grid, inner), region)?;
        assert_eq!(queue.read_vec::<u8>(&blocks[0], 1024, 8)?, [5, 6, 9, 10, 17, 18, 21, 22]);

        queue.command().copy_rect((&a, Placement::default()), (&b, inner), region)?;
        assert_eq!(queue.read_vec::<u8>(&blocks[1], 1028, 4)?, [0, 5, 6, 0]);
        let mut back = [0u8; 8];
        queue.read_rect((&b, inner), (&mut back, Placement::default()), region)?;
        assert_eq!(back, [5, 6, 9, 10, 17, 18, 21, 22]);

        let mut read = |near, far| refusal(queue.read_rect((&b, near), (&mut back, far), region));
        assert!(read(inner, inner).contains("ends at byte 23, and the host memory has 8"));
        assert!(read(Placement::at([0, 0, usize::MAX]), inner).contains("the buffer has 32"));
        assert!(read(inner.with_pitches([1, 0]), inner).contains("the row pitch is 1"));
        Ok(())
    });
}

/// NVIDIA's driver reads the list of a migration only when the command starts.
#[test]
fn commands_behind_a_gate_do_not_depend_on_their_callers_arguments() {
    with_queue(|queue| {
        let gate = [Event::user(queue.context())?];
        let [a, b] = [[4, 2], [2, 2]].map(|shape| image(&queue, ImageType::Image2D, &shape));
        let (a, b, buffer) = (a?, b?, Buffer::new(queue.context(), 128)?);
        let (at, command) = (
            |row| Placement::at([0, row, 0]).with_pitches([16, 128]),
            || queue.command().after(&gate),
        );
        let (source, mut row, mut pixel) = ([8.0f32; 4], [0.0f32; 16], [0.0f32; 4]);
        let (one, source) = ([1, 1, 1], bytemuck::bytes_of(&source));
        command().migrate(&[&buffer, &a])?;
        command().fill_image((&a, [3, 1, 0]), one, [9.0f32; 4])?;
        command().copy_image((&a, [3, 1, 0]), (&b, [1, 0, 0]), one)?;
        command().copy_image_to_buffer((&b, [1, 0, 0]), one, &buffer, 0)?;
        command().copy_rect((&buffer, at(0)), (&buffer, at(2)), [16, 1, 1])?;
        command().copy_buffer_to_image(&buffer, 32, (&b, [0, 1, 0]), one)?;
        // SAFETY: the host memory is left alone until the queue has finished.
        unsafe {
            let (row, pixel) =
                (bytemuck::bytes_of_mut(&mut row), bytemuck::bytes_of_mut(&mut pixel));
            command().write_rect_from((&buffer, at(1)), (source, at(0)), [16, 1, 1])?;
            command().write_image_from((&b, [1, 1, 0]), one, source, [0, 0])?;
            command().read_rect_into((&buffer, at(1)), (row, at(1)), [16, 3, 1])?;
            command().read_image_into((&b, [0, 1, 0]), one, pixel, [0, 0])?;
        }
        gate[0].set_status(Status::Complete)?;
        queue.finish()?;
        assert_eq!(
            (row.as_chunks().0, pixel),
            (&[0.0, 8.0, 9.0, 0.0].map(|x| [x; 4])[..], [9.0; 4])
        );
        assert_eq!(pixels(&queue, &b)?, [0.0, 9.0, 9.0, 8.0].map(|x| [x; 4]));
        Ok(())
    });
}
