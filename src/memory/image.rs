//! Images: memory that kernels read through samplers, in a layout that only the driver knows.

use std::ffi::c_void;
use std::ptr::null_mut;

use bytemuck::Pod;
use opencl_sys as cl;

use super::block::{Block, Resource, added_flags, check_size, with_retry};
use super::buffer::check_host_flags;
use super::object::{Opaque, driver_object};
use super::{
    Buffer, ImageFormat, ImageLayout, ImageType, MemFlags, Memory, Placement, memory_type,
    zeroed_on_host,
};
use crate::blocking::block;
use crate::context::Context;
use crate::device::{Device, Feature};
use crate::driver::{Info, Owned, RawHandle, checked, create, info, kind};
use crate::error::{Error, Result};

const CALL: &str = "clCreateImage";

/// Pixels in one to three dimensions. See [`Memory`] for what it promises.
///
/// It has no byte offsets, so it takes the commands with `image` in their names.
///
/// ```
/// use clkeep::{Context, Image, ImageFormat, ImageLayout, ImageType, MemFlags, sys};
///
/// let format = ImageFormat { channel_order: sys::CL_RGBA, channel_type: sys::CL_FLOAT };
/// let layout = ImageLayout::new(ImageType::Image2D, format, &[3, 2])?;
/// let grey = Image::from_slice(&Context::preferred()?, MemFlags::READ_ONLY, &layout, &[[0.5f32; 4]; 6])?;
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Image(Memory);

memory_type!(Image);
driver_object!(Image);

impl Image {
    /// An image whose bytes are all zero.
    #[track_caller]
    pub fn new(context: &Context, flags: MemFlags, layout: &ImageLayout) -> Result<Self> {
        check_layout(context, flags, layout)?;
        // Drivers cannot fill every format that they can hold.
        let zeros = zeroed_on_host::<u8>(CALL, storage(context, layout, [0, 0])?.1)?;
        Self::from_slice(context, flags, layout, &zeros)
    }

    /// An image that starts as a copy of `data`, whose rows and slices follow without gaps.
    #[track_caller]
    pub fn from_slice<T: Pod>(
        context: &Context,
        flags: MemFlags,
        layout: &ImageLayout,
        data: &[T],
    ) -> Result<Self> {
        let flags = (flags - MemFlags::USE_HOST_PTR) | MemFlags::COPY_HOST_PTR;
        let host = std::ptr::from_ref::<[u8]>(bytemuck::cast_slice(data)).cast_mut();
        // SAFETY: the driver only reads the slice, and only during the call.
        unsafe { Self::from_host(context, flags, layout, Some(host), [0, 0]) }
    }

    /// An image that copies host memory or lives in it, as `flags` say. `pitches` are the bytes from
    /// one row of it to the next and from one slice to the next, or zero if there are no gaps.
    ///
    /// # Safety
    /// As for [`Buffer::from_host`]. Without host memory, no pixel is read before it is written.
    #[track_caller]
    pub unsafe fn from_host(
        context: &Context,
        flags: MemFlags,
        layout: &ImageLayout,
        host: Option<*mut [u8]>,
        pitches: [usize; 2],
    ) -> Result<Self> {
        check_layout(context, flags, layout)?;
        check_host_flags(CALL, flags, host.is_some())?;
        let (resolved, size) = storage(context, layout, pitches)?;
        if let Some(given) = host.map(|host| host.len()).filter(|&given| given < size) {
            let cause = format!("the image takes {size} bytes, and the host memory has {given}");
            return Err(Error::refused(CALL, cl::CL_INVALID_VALUE, cause));
        }
        let pitches = if pitches == [0, 0] { pitches } else { resolved };
        let host = host.map_or(null_mut(), <*mut [u8]>::cast);
        let added_flags = added_flags(context, flags.bits());
        let flags = flags | MemFlags::from_bits_retain(added_flags);
        let _timed = crate::profile::Stopwatch::creating(flags.bits(), size);
        let made = with_retry(context, size, || {
            // SAFETY: the host memory is large enough, and the caller vouches for it.
            let handle = unsafe { create_image(context, flags, layout, pitches, host, None) }?;
            let mut block = Block::new(Resource::Buffer(handle), size);
            block.added_flags = added_flags;
            Ok(block)
        })?;
        Ok(Self(Memory::of_block(context, made, Some(Opaque::Image(*layout)))))
    }

    /// An image in the memory of a buffer, which it keeps alive, and against whose commands its own
    /// are ordered. It is an [`ImageType::Image1DBuffer`], or where the device allows an
    /// [`ImageType::Image2D`] whose rows are `row_pitch` bytes apart.
    #[track_caller]
    pub fn over_buffer(
        buffer: &Buffer,
        flags: MemFlags,
        layout: &ImageLayout,
        row_pitch: usize,
    ) -> Result<Self> {
        let context = buffer.context();
        check_layout(context, flags, layout)?;
        let (pitches, size) = storage(context, layout, [row_pitch, 0])?;
        buffer.check_range(CALL, 0, size)?;
        let pitches = if row_pitch == 0 { [0, 0] } else { pitches };
        // SAFETY: there is no host memory, and the buffer is large enough.
        let handle =
            unsafe { create_image(context, flags, layout, pitches, null_mut(), Some(buffer)) }?;
        Ok(Self(Memory::view_of(buffer, handle, size, Opaque::Image(*layout))))
    }

    /// Its type, format and size.
    pub fn layout(&self) -> &ImageLayout {
        self.image_layout().expect("an Image is made with a layout")
    }

    pub(crate) fn ask_image_info<T: Info>(&self, parameter: u32) -> Result<T> {
        // SAFETY: the image is alive, and the answer goes to a buffer of its own size.
        let ask = || unsafe { info!(clGetImageInfo(self.raw(), parameter)) };
        let answer = self.info_without_guards(parameter);
        answer.and_then(|answer| T::decode(&answer.to_ne_bytes())).map_or_else(ask, Ok)
    }
}

impl Context {
    /// The formats that images of this type can have when made with `flags`.
    pub fn image_formats(&self, flags: MemFlags, of: ImageType) -> Result<Vec<ImageFormat>> {
        self.require("clGetSupportedImageFormats", Feature::Images)?;
        let (context, flags, of) = (self.raw(), flags.bits(), of as u32);
        let mut count = 0;
        // SAFETY: the context is alive, and there is room for as many formats as are asked for.
        let ask = |room: &mut [[u32; 2]], total: *mut u32| unsafe {
            let start = if room.is_empty() { null_mut() } else { room.as_mut_ptr().cast() };
            checked!(clGetSupportedImageFormats(
                context,
                flags,
                of,
                room.len() as u32,
                start,
                total
            ))
        };
        ask(&mut [], &raw mut count)?;
        let mut formats = vec![[0; 2]; count as usize];
        ask(&mut formats, &raw mut count)?;
        let format =
            |[channel_order, channel_type]: [u32; 2]| ImageFormat { channel_order, channel_type };
        Ok(formats.into_iter().map(format).collect())
    }
}

/// The layout of an image that other code made.
pub(super) fn read_layout(image: &Owned<kind::Memory>, of: ImageType) -> Result<ImageLayout> {
    // SAFETY: the image is alive, and each answer goes to a buffer of its own size.
    let (format, shape): (u64, Result<Vec<usize>>) = unsafe {
        let sizes = of.axes().iter().map(|&(query, _)| info!(clGetImageInfo(image.raw(), query)));
        (info!(clGetImageInfo(image.raw(), cl::CL_IMAGE_FORMAT))?, sizes.collect())
    };
    let [channel_order, channel_type] = bytemuck::cast(format);
    ImageLayout::new(of, ImageFormat { channel_order, channel_type }, &shape?)
}

/// Refuses what no device can hold. PoCL aborts the process over a format that it lacks.
fn check_layout(context: &Context, flags: MemFlags, layout: &ImageLayout) -> Result<()> {
    context.require(CALL, Feature::Images)?;
    let (image_type, format) = (layout.image_type(), layout.format());
    let access = flags & (MemFlags::READ_WRITE | MemFlags::READ_ONLY | MemFlags::WRITE_ONLY);
    let access = if access.is_empty() { MemFlags::READ_WRITE } else { access };
    if !context.image_formats(access, image_type)?.contains(&format) {
        let cause = format!(
            "{} has no {} with channel order {:#x} and channel type {:#x}",
            context.devices()[0].name(),
            image_type.c_name(),
            format.channel_order,
            format.channel_type
        );
        return Err(Error::refused(CALL, cl::CL_IMAGE_FORMAT_NOT_SUPPORTED, cause));
    }
    for (&(_, limit), &size) in image_type.axes().iter().zip(layout.shape()) {
        let larger = |most: usize, device: &Device| Ok(most.max(device.info(limit)?));
        let limit: Result<usize> = context.devices().iter().try_fold(0, larger);
        if let Some(limit) = Some(limit?).filter(|&limit| size > limit) {
            let cause =
                format!("the shape {:?} has {size} where {limit} is the most", layout.shape());
            return Err(Error::refused(CALL, cl::CL_INVALID_IMAGE_SIZE, cause));
        }
    }
    Ok(())
}

/// The pitches with zeros filled in, and the bytes that drivers may touch: whole rows and slices.
fn storage(
    context: &Context,
    layout: &ImageLayout,
    pitches: [usize; 2],
) -> Result<([usize; 2], usize)> {
    let given = Placement::default().with_pitches(layout.steps(pitches));
    let steps = given.resolve(CALL, layout.in_bytes(layout.extent()))?.pitches;
    let size = steps[1].saturating_mul(layout.extent()[2]);
    check_size(CALL, context, size)?;
    Ok((layout.pitches(steps), size))
}

/// # Safety
/// `host` is null, or valid for the whole image for as long as `flags` need it.
unsafe fn create_image(
    context: &Context,
    flags: MemFlags,
    layout: &ImageLayout,
    [image_row_pitch, image_slice_pitch]: [usize; 2],
    host: *mut c_void,
    buffer: Option<&Buffer>,
) -> Result<Owned<kind::Memory>> {
    let fits = match layout.image_type() {
        ImageType::Image1DBuffer => buffer.is_some(),
        ImageType::Image2D => true,
        _ => buffer.is_none(),
    };
    if !fits {
        let cause =
            "an image1d_buffer_t needs a buffer, an image2d_t may have one, and no other can";
        return Err(Error::refused(CALL, cl::CL_INVALID_IMAGE_DESCRIPTOR, cause));
    }
    if buffer.is_some() && layout.image_type() == ImageType::Image2D {
        context.require(CALL, Feature::Image2DFromBuffer)?;
    }
    let buffer: RawHandle = buffer.map_or(Ok(null_mut()), |buffer| buffer.raw_for_image())?;
    let shape =
        cl::cl_image_desc { image_row_pitch, image_slice_pitch, buffer, ..layout.descriptor() };
    let format = cl::cl_image_format {
        image_channel_order: layout.format().channel_order,
        image_channel_data_type: layout.format().channel_type,
    };
    // SAFETY: the context and the buffer are alive, the caller vouches for `host`, and the new
    // image is ours.
    block(|| unsafe {
        Owned::adopt(create!(clCreateImage(context.raw(), flags.bits(), &format, &shape, host))?)
    })
}
