//! Reads, writes, copies, fills and maps of images. Origins and regions count pixels, and are
//! filled up with zeros and ones for the axes that an image lacks. Pitches count bytes.

use bytemuck::Pod;
use opencl_sys as cl;

use super::rect::volume;
use super::{Access, Command, EnqueueArgs, Flow, MapFlags, Mapping, enqueue, enqueue_marker};
use crate::driver::create;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::memory::{Buffer, Image, Memory, Placement};
use crate::queue::Queue;

/// An image, and the pixel at which a region of it starts.
type Corner<'a> = (&'a Image, [usize; 3]);

impl Queue {
    /// Writes a region of pixels from `data`, in which they follow without gaps, and waits.
    #[track_caller]
    pub fn write_image<T: Pod>(
        &self,
        at: Corner<'_>,
        region: [usize; 3],
        data: &[T],
    ) -> Result<()> {
        let host: &[u8] = bytemuck::cast_slice(data);
        // SAFETY: the slice stays borrowed until the command has ended.
        unsafe { self.command().write_image_from(at, region, host, [0, 0]) }?.wait_to_the_end()
    }

    /// Reads a region of pixels into `data`, without gaps, and waits until that is done.
    #[track_caller]
    pub fn read_image<T: Pod>(
        &self,
        at: Corner<'_>,
        region: [usize; 3],
        data: &mut [T],
    ) -> Result<()> {
        let host: &mut [u8] = bytemuck::cast_slice_mut(data);
        // SAFETY: the slice stays borrowed until the command has ended, and takes any bytes.
        unsafe { self.command().read_image_into(at, region, host, [0, 0]) }?.wait_to_the_end()
    }
}

impl Command<'_> {
    /// Enqueues writing pixels from host memory with these row and slice pitches.
    ///
    /// # Safety
    /// As for [`write_from`](Self::write_from).
    #[track_caller]
    pub unsafe fn write_image_from(
        self,
        at @ (image, origin): Corner<'_>,
        region: [usize; 3],
        host: *const [u8],
        pitches: [usize; 2],
    ) -> Result<Event> {
        const CALL: &str = "clEnqueueWriteImage";
        let [row, slice] =
            pitches_within(CALL, at, region, pitches, "the host memory", host.len())?;
        // SAFETY: the region is inside both sides, and the caller vouches for the host's.
        self.on_pixels(CALL, region, &[(image, Access::Write)], |args| unsafe {
            let (origin, region) = (origin.as_ptr(), region.as_ptr());
            enqueue!(
                args,
                clEnqueueWriteImage(image.raw(), 0, origin, region, row, slice, host.cast())
            )
        })
    }

    /// Enqueues reading pixels into host memory with these row and slice pitches.
    ///
    /// # Safety
    /// As for [`read_into`](Self::read_into).
    #[track_caller]
    pub unsafe fn read_image_into(
        self,
        at @ (image, origin): Corner<'_>,
        region: [usize; 3],
        host: *mut [u8],
        pitches: [usize; 2],
    ) -> Result<Event> {
        const CALL: &str = "clEnqueueReadImage";
        let [row, slice] =
            pitches_within(CALL, at, region, pitches, "the host memory", host.len())?;
        // SAFETY: the region is inside both sides, and the caller vouches for the host's.
        self.on_pixels(CALL, region, &[(image, Access::Read)], |args| unsafe {
            let (origin, region) = (origin.as_ptr(), region.as_ptr());
            enqueue!(
                args,
                clEnqueueReadImage(image.raw(), 0, origin, region, row, slice, host.cast())
            )
        })
    }

    /// Enqueues a copy between images of one format.
    #[track_caller]
    pub fn copy_image(
        self,
        (source, from): Corner<'_>,
        (target, to): Corner<'_>,
        region: [usize; 3],
    ) -> Result<Event> {
        const CALL: &str = "clEnqueueCopyImage";
        source.layout().check_region(CALL, from, region)?;
        target.layout().check_region(CALL, to, region)?;
        if source.layout().format() != target.layout().format() {
            let cause = "the two images have different formats";
            return Err(Error::refused(CALL, cl::CL_IMAGE_FORMAT_MISMATCH, cause));
        }
        if source == target && (0..3).all(|axis| from[axis].abs_diff(to[axis]) < region[axis]) {
            let cause = format!("{region:?} pixels at {from:?} overlap those at {to:?}");
            return Err(Error::refused(CALL, cl::CL_MEM_COPY_OVERLAP, cause));
        }
        let touches = [(&**source, Access::Read), (target, Access::Write)];
        // SAFETY: the region is inside both images, which have pixels of one size.
        self.on_pixels(CALL, region, &touches, |args| unsafe {
            let (from, to, region) = (from.as_ptr(), to.as_ptr(), region.as_ptr());
            enqueue!(args, clEnqueueCopyImage(source.raw(), target.raw(), from, to, region))
        })
    }

    /// Enqueues copying pixels to a byte offset in a buffer, where they follow without gaps.
    #[track_caller]
    pub fn copy_image_to_buffer(
        self,
        at @ (image, origin): Corner<'_>,
        region: [usize; 3],
        buffer: &Buffer,
        offset: usize,
    ) -> Result<Event> {
        const CALL: &str = "clEnqueueCopyImageToBuffer";
        let start = start_in_block(CALL, at, region, buffer, offset)?;
        let bytes = volume(image.layout().in_bytes(region));
        if bytes > 0 && !self.queue.device().driver().can_copy_pixels_to(start) {
            // The pixels go by way of the start of a new buffer.
            self.queue.context().check_owns(CALL, "the memory", buffer.context())?;
            let pixels = Buffer::without_guards(self.queue.context(), bytes)?;
            let first = self.preceding();
            let copied = [first.copy_image_to_buffer(at, region, &pixels, 0)?];
            let second = Command { after: &copied, ..self }.with_event();
            return second.copy(&pixels, 0, buffer, offset, bytes);
        }
        let touches = [(&**image, Access::Read), (buffer, Access::Write)];
        // SAFETY: the region is inside the image, and its bytes fit in the buffer.
        self.on_pixels(CALL, region, &touches, |args| unsafe {
            let (block, origin, region) = (buffer.outer_raw(), origin.as_ptr(), region.as_ptr());
            enqueue!(args, clEnqueueCopyImageToBuffer(image.raw(), block, origin, region, start))
        })
    }

    /// Enqueues copying pixels from a byte offset in a buffer, where they follow without gaps.
    #[track_caller]
    pub fn copy_buffer_to_image(
        self,
        buffer: &Buffer,
        offset: usize,
        at @ (image, origin): Corner<'_>,
        region: [usize; 3],
    ) -> Result<Event> {
        const CALL: &str = "clEnqueueCopyBufferToImage";
        let start = start_in_block(CALL, at, region, buffer, offset)?;
        let touches = [(&**buffer, Access::Read), (image, Access::Write)];
        // SAFETY: the region is inside the image, and its bytes fit in the buffer.
        self.on_pixels(CALL, region, &touches, |args| unsafe {
            let (block, origin, region) = (buffer.outer_raw(), origin.as_ptr(), region.as_ptr());
            enqueue!(args, clEnqueueCopyBufferToImage(block, image.raw(), start, origin, region))
        })
    }

    /// Enqueues filling pixels with red, green, blue and alpha. These are `i32` or `u32` for an
    /// image of plain integers, and else `f32`.
    #[track_caller]
    pub fn fill_image<T: Pod>(
        self,
        (image, origin): Corner<'_>,
        region: [usize; 3],
        color: [T; 4],
    ) -> Result<Event> {
        const CALL: &str = "clEnqueueFillImage";
        const { assert!(size_of::<T>() == 4, "a color has channels of four bytes") };
        /// Drivers read the color as one vector.
        #[repr(C, align(16))]
        struct Aligned<T>(T);
        image.layout().check_region(CALL, origin, region)?;
        let color = Aligned(color);
        // SAFETY: the region is inside the image, and the driver copies the color during the call.
        self.on_pixels(CALL, region, &[(image, Access::Write)], |args| unsafe {
            let color = (&raw const color).cast();
            enqueue!(args, clEnqueueFillImage(image.raw(), color, origin.as_ptr(), region.as_ptr()))
        })
    }

    /// Enqueues mapping pixels, and gives the row and slice pitches that the driver chose for them.
    #[track_caller]
    pub fn map_image(
        self,
        (image, origin): Corner<'_>,
        region: [usize; 3],
        flags: MapFlags,
    ) -> Result<(Mapping, [usize; 2])> {
        const CALL: &str = "clEnqueueMapImage";
        let layout = image.layout();
        layout.check_region(CALL, origin, region)?;
        let (mut row, mut slice) = (0, 0);
        let mapping = self.map_with(CALL, image, flags, None, |args| {
            // SAFETY: the region is inside the image, and both pitches have a place to go.
            let pointer = unsafe {
                create!(clEnqueueMapImage(
                    args.queue,
                    image.raw(),
                    0,
                    flags.bits(),
                    origin.as_ptr(),
                    region.as_ptr(),
                    &raw mut row,
                    &raw mut slice,
                    args.wait_count,
                    args.wait_list,
                    args.event,
                ))
            }?;
            let mapped = Placement::default().with_pitches(layout.steps([row, slice]));
            Ok((pointer, mapped.end(layout.in_bytes(region))))
        })?;
        Ok((mapping, [row, slice]))
    }

    /// Enqueues a command on a region. Drivers refuse an empty one, which needs nothing done.
    #[track_caller]
    fn on_pixels(
        self,
        call: &'static str,
        region: [usize; 3],
        touches: &[(&Memory, Access)],
        enqueue: impl FnOnce(&EnqueueArgs) -> Result<()>,
    ) -> Result<Event> {
        let layout = touches.iter().find_map(|(memory, _)| memory.image_layout());
        let bytes = layout.map_or(0, |layout| volume(layout.in_bytes(region)));
        let span = |&(memory, access): &(&Memory, Access)| match (access, memory.image_layout()) {
            (Access::Read, _) => memory.whole_span(Flow::Read).using(bytes),
            // An image's size may count gaps between its rows.
            (_, Some(layout)) if layout.extent() == region => memory.whole_span(Flow::Overwrite),
            _ => memory.written_somewhere(bytes),
        };
        let spans = || touches.iter().map(span).collect();
        self.over(&spans).transfer(call, bytes, touches, |args| {
            if bytes == 0 { enqueue_marker(args) } else { enqueue(args) }
        })
    }
}

/// Checks a region against its image and against `size` linear bytes, and gives the pitches there.
fn pitches_within(
    call: &'static str,
    (image, origin): Corner<'_>,
    region: [usize; 3],
    pitches: [usize; 2],
    what: &str,
    size: usize,
) -> Result<[usize; 2]> {
    let layout = image.layout();
    layout.check_region(call, origin, region)?;
    let linear = Placement::default().with_pitches(layout.steps(pitches));
    Ok(layout.pitches(linear.within(call, layout.in_bytes(region), what, size)?.pitches))
}

/// Checks a copy between an image and a buffer, and gives its offset in the driver's buffer.
fn start_in_block(
    call: &'static str,
    at: Corner<'_>,
    region: [usize; 3],
    buffer: &Buffer,
    offset: usize,
) -> Result<usize> {
    buffer.check_range(call, offset, 0)?;
    pitches_within(call, at, region, [0, 0], "the rest of the buffer", buffer.size() - offset)?;
    Ok(buffer.outer_offset() + buffer.offset_in_block() + offset)
}
