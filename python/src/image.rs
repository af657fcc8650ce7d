//! What `clkeep._opencl.image` builds `Image` and `Pipe` on, and `Sampler`.

use clkeep::{Image, ImageFormat, ImageLayout, ImageType, MemFlags, Memory, Pipe, Sampler, sys};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::context::PyContext;
use crate::error::{Raise, collecting_if_full, refusal};
use crate::export::Export;
use crate::host::HostMemory;
use crate::memory::{PyMemory, PyMemoryObject, base, memory_object};
use crate::wrapper::{import, ours, pairs, wrapper};

const CALL: &str = "clCreateImage";

/// A memory object that has no byte offsets.
#[pyclass(name = "_Opaque", module = "clkeep", extends = PyMemoryObject, frozen, subclass)]
struct PyOpaque;

#[pymethods]
impl PyOpaque {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(
        _args: &Bound<'_, PyTuple>,
        _kwargs: Option<&Bound<'_, PyDict>>,
    ) -> PyClassInitializer<Self> {
        memory_object(PyMemory::default()).add_subclass(Self)
    }

    fn _create_image(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = ours)] context: &PyContext,
        flags: u64,
        layout: (u32, (u32, u32), Vec<usize>),
        pitches: [usize; 2],
        hostbuf: Option<&Bound<'_, PyAny>>,
        #[pyo3(from_py_with = ours)] buffer: Option<&PyMemory>,
    ) -> PyResult<()> {
        let (py, context, flags) =
            (this.py(), context.handle()?, MemFlags::from_bits_retain(flags));
        let layout =
            ImageLayout::new(image_type(layout.0)?, format(layout.1), &layout.2).raise()?;
        let (image, host) = match buffer {
            Some(buffer) if buffer.handle()?.context() != context => {
                return Err(refusal(
                    CALL,
                    sys::CL_INVALID_CONTEXT,
                    "the buffer is of another context",
                ));
            }
            Some(buffer) => {
                let image = Image::over_buffer(&buffer.buffer()?, flags, &layout, pitches[0]);
                (image.raise()?, buffer.host(py))
            }
            None => {
                let export = hostbuf.map(|object| Export::for_flags(object, flags)).transpose()?;
                let host = export.as_ref().map(Export::as_slice_ptr);
                // Drivers map an image by writing to its host memory, so a read-only one is copied.
                let is_copied = flags.contains(MemFlags::USE_HOST_PTR)
                    && export.as_ref().is_some_and(Export::is_read_only);
                let flags = match is_copied {
                    true => (flags - MemFlags::USE_HOST_PTR) | MemFlags::COPY_HOST_PTR,
                    false => flags,
                };
                // SAFETY: if the export is used in place it outlives the image, and Python only ever
                // sees the pixels as numbers.
                let create = || unsafe { Image::from_host(context, flags, &layout, host, pitches) };
                let image = collecting_if_full(py, create)?;
                let host = HostMemory::under(py, &image, export, flags)?;
                (image, host)
            }
        };
        base(this).initialise(PyMemory::new(Some(image.into()), host));
        Ok(())
    }

    fn _create_pipe(
        this: &Bound<'_, Self>,
        #[pyo3(from_py_with = ours)] context: &PyContext,
        packet_size: u32,
        max_packets: u32,
    ) -> PyResult<()> {
        let context = context.handle()?;
        let pipe = collecting_if_full(this.py(), || Pipe::new(context, packet_size, max_packets))?;
        base(this).initialise(PyMemory::new(Some(pipe.into()), None));
        Ok(())
    }

    fn _image_shape(this: &Bound<'_, Self>) -> PyResult<Vec<usize>> {
        Ok(Image::try_from(base(this).handle()?).raise()?.layout().shape().to_vec())
    }

    fn _image_info(this: &Bound<'_, Self>, param: u32) -> PyResult<Vec<u8>> {
        Image::try_from(base(this).handle()?).and_then(|image| image.image_info(param)).raise()
    }

    fn _pipe_info(this: &Bound<'_, Self>, param: u32) -> PyResult<Vec<u8>> {
        Pipe::try_from(base(this).handle()?).and_then(|pipe| pipe.pipe_info(param)).raise()
    }
}

/// A new `Image` or `Pipe`. The classes are named as the core's kinds are.
pub(crate) fn wrap(py: Python<'_>, memory: Memory) -> PyResult<Py<PyAny>> {
    let class = py.import("clkeep._opencl.image")?.getattr(memory.kind().to_string())?;
    let wrapper = class.call_method1("__new__", (&class,))?;
    wrapper.cast::<PyMemory>()?.get().initialise(PyMemory::new(Some(memory), None));
    Ok(wrapper.unbind())
}

fn format((channel_order, channel_type): (u32, u32)) -> ImageFormat {
    ImageFormat { channel_order, channel_type }
}

fn image_type(code: u32) -> PyResult<ImageType> {
    let unknown = || refusal(CALL, sys::CL_INVALID_VALUE, format!("{code:#x} is no type of image"));
    ImageType::from_code(code).ok_or_else(unknown)
}

/// A format's number of channels, and the bytes of a channel and of a pixel.
#[pyfunction]
fn format_sizes(codes: (u32, u32)) -> PyResult<(usize, usize, usize)> {
    let format = format(codes);
    Ok((
        format.channel_count().raise()?,
        format.channel_size().raise()?,
        format.pixel_size().raise()?,
    ))
}

#[pyfunction]
fn image_formats(
    #[pyo3(from_py_with = ours)] context: &PyContext,
    flags: u64,
    of_type: u32,
) -> PyResult<Vec<(u32, u32)>> {
    let formats =
        context.handle()?.image_formats(MemFlags::from_bits_retain(flags), image_type(of_type)?);
    Ok(formats.raise()?.iter().map(|format| (format.channel_order, format.channel_type)).collect())
}

/// How a kernel reads an image: `Sampler(context, normalized_coords, addressing_mode, filter_mode)`,
/// or `Sampler(context, properties)` with keys and values in turn.
#[pyclass(name = "Sampler", module = "clkeep", frozen, subclass, weakref, dict)]
pub(crate) struct PySampler(pub(crate) Sampler);

wrapper!(PySampler);

impl PySampler {
    fn handle(&self) -> PyResult<&Sampler> {
        Ok(&self.0)
    }
}

#[pymethods]
impl PySampler {
    #[new]
    #[pyo3(signature = (context, normalized_coords, addressing_mode=None, filter_mode=None))]
    fn new(
        #[pyo3(from_py_with = ours)] context: &PyContext,
        normalized_coords: &Bound<'_, PyAny>,
        addressing_mode: Option<u32>,
        filter_mode: Option<u32>,
    ) -> PyResult<Self> {
        let context = context.handle()?;
        let made = match addressing_mode.zip(filter_mode) {
            Some((addressing, filter)) => {
                Sampler::new(context, normalized_coords.is_truthy()?, addressing, filter)
            }
            None => Sampler::with_property_list(context, &pairs(normalized_coords)?),
        };
        made.raise().map(Self)
    }

    /// The sampler behind a `cl_sampler`. Without `retain`, it takes over the caller's reference.
    #[staticmethod]
    #[pyo3(signature = (int_ptr_value, retain=true))]
    fn from_int_ptr(int_ptr_value: usize, retain: bool) -> PyResult<Self> {
        import!(Sampler, int_ptr_value, retain).map(Self)
    }
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyOpaque>()?;
    module.add_class::<PySampler>()?;
    module.add_function(wrap_pyfunction!(format_sizes, module)?)?;
    module.add_function(wrap_pyfunction!(image_formats, module)?)
}
