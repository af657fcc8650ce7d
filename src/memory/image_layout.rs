//! The format and the shape of an image.

use opencl_sys as cl;

use crate::error::{Error, Result};

/// What a pixel holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageFormat {
    /// Its channels, such as `sys::CL_RGBA`.
    pub channel_order: u32,
    /// How each is stored, such as `sys::CL_FLOAT`.
    pub channel_type: u32,
}

impl ImageFormat {
    /// The number of channels, counting one that is only padding.
    pub fn channel_count(self) -> Result<usize> {
        match self.channel_order {
            cl::CL_R | cl::CL_A | cl::CL_INTENSITY | cl::CL_LUMINANCE | cl::CL_DEPTH => Ok(1),
            cl::CL_RG | cl::CL_RA | cl::CL_Rx => Ok(2),
            cl::CL_RGB | cl::CL_RGx | cl::CL_sRGB => Ok(3),
            cl::CL_RGBA | cl::CL_BGRA | cl::CL_ARGB | cl::CL_ABGR | cl::CL_RGBx => Ok(4),
            cl::CL_sRGBA | cl::CL_sBGRA | cl::CL_sRGBx => Ok(4),
            order => Err(unknown("order", order)),
        }
    }

    /// The bytes of one channel, or of all where they are packed into one number.
    pub fn channel_size(self) -> Result<usize> {
        match self.channel_type {
            cl::CL_SNORM_INT8 | cl::CL_UNORM_INT8 => Ok(1),
            cl::CL_SIGNED_INT8 | cl::CL_UNSIGNED_INT8 => Ok(1),
            cl::CL_SNORM_INT16 | cl::CL_UNORM_INT16 | cl::CL_HALF_FLOAT => Ok(2),
            cl::CL_SIGNED_INT16 | cl::CL_UNSIGNED_INT16 => Ok(2),
            cl::CL_UNORM_SHORT_565 | cl::CL_UNORM_SHORT_555 => Ok(2),
            cl::CL_SIGNED_INT32 | cl::CL_UNSIGNED_INT32 | cl::CL_FLOAT => Ok(4),
            cl::CL_UNORM_INT_101010 | cl::CL_UNORM_INT_101010_2 => Ok(4),
            channel_type => Err(unknown("type", channel_type)),
        }
    }

    /// The bytes of one pixel.
    pub fn pixel_size(self) -> Result<usize> {
        const PACKED: [u32; 4] = [
            cl::CL_UNORM_SHORT_565,
            cl::CL_UNORM_SHORT_555,
            cl::CL_UNORM_INT_101010,
            cl::CL_UNORM_INT_101010_2,
        ];
        let (count, size) = (self.channel_count()?, self.channel_size()?);
        Ok(if PACKED.contains(&self.channel_type) { size } else { count * size })
    }
}

fn unknown(what: &str, code: u32) -> Error {
    let cause = format!("{code:#x} is no channel {what}");
    Error::refused("clCreateImage", cl::CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, cause)
}

/// The axes of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum ImageType {
    /// Width.
    Image1D = cl::CL_MEM_OBJECT_IMAGE1D,
    /// Width, in the memory of a buffer.
    Image1DBuffer = cl::CL_MEM_OBJECT_IMAGE1D_BUFFER,
    /// Width, and the number of images.
    Image1DArray = cl::CL_MEM_OBJECT_IMAGE1D_ARRAY,
    /// Width and height.
    Image2D = cl::CL_MEM_OBJECT_IMAGE2D,
    /// Width, height, and the number of images.
    Image2DArray = cl::CL_MEM_OBJECT_IMAGE2D_ARRAY,
    /// Width, height and depth.
    Image3D = cl::CL_MEM_OBJECT_IMAGE3D,
}

impl ImageType {
    const ALL: [Self; 6] = [
        Self::Image1D,
        Self::Image1DBuffer,
        Self::Image1DArray,
        Self::Image2D,
        Self::Image2DArray,
        Self::Image3D,
    ];

    /// The type that a `cl_mem_object_type` stands for, if it is an image's.
    pub fn from_code(code: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|&known| known as u32 == code)
    }

    pub(crate) fn from_c_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.c_name() == name)
    }

    /// Its name in OpenCL C.
    pub fn c_name(self) -> &'static str {
        match self {
            Self::Image1D => "image1d_t",
            Self::Image1DBuffer => "image1d_buffer_t",
            Self::Image1DArray => "image1d_array_t",
            Self::Image2D => "image2d_t",
            Self::Image2DArray => "image2d_array_t",
            Self::Image3D => "image3d_t",
        }
    }

    /// The image query and the device's limit for each axis.
    pub(super) fn axes(self) -> &'static [(u32, u32)] {
        const WIDTH: (u32, u32) = (cl::CL_IMAGE_WIDTH, cl::CL_DEVICE_IMAGE2D_MAX_WIDTH);
        const HEIGHT: (u32, u32) = (cl::CL_IMAGE_HEIGHT, cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT);
        const COUNT: (u32, u32) = (cl::CL_IMAGE_ARRAY_SIZE, cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE);
        match self {
            Self::Image1D => &[WIDTH],
            Self::Image1DBuffer => &[(cl::CL_IMAGE_WIDTH, cl::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE)],
            Self::Image1DArray => &[WIDTH, COUNT],
            Self::Image2D => &[WIDTH, HEIGHT],
            Self::Image2DArray => &[WIDTH, HEIGHT, COUNT],
            Self::Image3D => &[
                (cl::CL_IMAGE_WIDTH, cl::CL_DEVICE_IMAGE3D_MAX_WIDTH),
                (cl::CL_IMAGE_HEIGHT, cl::CL_DEVICE_IMAGE3D_MAX_HEIGHT),
                (cl::CL_IMAGE_DEPTH, cl::CL_DEVICE_IMAGE3D_MAX_DEPTH),
            ],
        }
    }
}

/// The type, the format and the size of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    image_type: ImageType,
    format: ImageFormat,
    extent: [usize; 3],
    pixel_size: usize,
}

impl ImageLayout {
    /// `shape` has the number of pixels along each of the type's axes, the width first.
    pub fn new(image_type: ImageType, format: ImageFormat, shape: &[usize]) -> Result<Self> {
        let rank = image_type.axes().len();
        if shape.len() != rank || shape.contains(&0) {
            let name = image_type.c_name();
            let cause = format!("an {name} needs {rank} sizes above zero, not {shape:?}");
            return Err(Error::refused("clCreateImage", cl::CL_INVALID_IMAGE_SIZE, cause));
        }
        let extent = std::array::from_fn(|axis| shape.get(axis).copied().unwrap_or(1));
        Ok(Self { image_type, format, extent, pixel_size: format.pixel_size()? })
    }

    /// The image's axes.
    pub fn image_type(&self) -> ImageType {
        self.image_type
    }

    /// What a pixel holds.
    pub fn format(&self) -> ImageFormat {
        self.format
    }

    /// The number of pixels along each of the image's axes.
    pub fn shape(&self) -> &[usize] {
        &self.extent[..self.image_type.axes().len()]
    }

    /// The region that is the whole image: its shape, filled up with ones.
    pub fn extent(&self) -> [usize; 3] {
        self.extent
    }

    /// `region` with its width in bytes instead of pixels.
    pub(crate) fn in_bytes(&self, [width, height, depth]: [usize; 3]) -> [usize; 3] {
        [width.saturating_mul(self.pixel_size), height, depth]
    }

    /// The steps along the second and third axes, given OpenCL's row and slice pitches.
    pub(crate) fn steps(&self, [row, slice]: [usize; 2]) -> [usize; 2] {
        match self.image_type {
            ImageType::Image1DArray if slice != 0 => [slice, 0],
            ImageType::Image2DArray | ImageType::Image3D => [row, slice],
            _ => [row, 0],
        }
    }

    /// The reverse of [`steps`](Self::steps). Drivers differ in which pitch separates the images of
    /// a one-dimensional array, so both say the same.
    pub(crate) fn pitches(&self, [row, slice]: [usize; 2]) -> [usize; 2] {
        match self.image_type {
            ImageType::Image1DArray => [row, row],
            ImageType::Image2DArray | ImageType::Image3D => [row, slice],
            _ => [row, 0],
        }
    }

    /// Refuses a region that is not all inside.
    pub(crate) fn check_region(
        &self,
        call: &'static str,
        origin: [usize; 3],
        region: [usize; 3],
    ) -> Result<()> {
        if (0..3).all(|axis| origin[axis].saturating_add(region[axis]) <= self.extent[axis]) {
            return Ok(());
        }
        let cause = format!("{region:?} pixels at {origin:?} do not fit in {:?}", self.extent);
        Err(Error::refused(call, cl::CL_INVALID_VALUE, cause))
    }

    /// The driver's description, with no pitches and no buffer.
    pub(super) fn descriptor(&self) -> cl::cl_image_desc {
        let axes = || self.image_type.axes().iter().zip(self.extent);
        let along = |query| axes().find(|(axis, _)| axis.0 == query).map_or(0, |(_, size)| size);
        cl::cl_image_desc {
            image_type: self.image_type as u32,
            image_width: along(cl::CL_IMAGE_WIDTH),
            image_height: along(cl::CL_IMAGE_HEIGHT),
            image_depth: along(cl::CL_IMAGE_DEPTH),
            image_array_size: along(cl::CL_IMAGE_ARRAY_SIZE),
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: std::ptr::null_mut(),
        }
    }
}
