//! Commands on rectangles of buffers and on regions of images, and migration.
//! `clkeep._opencl.transfer` gives them PyOpenCL's signatures.

use clkeep::{Buffer, Command, Image, MapFlags, Memory, Placement};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::error::Raise;
use crate::event::{PyEvent, WaitFor, wait_list};
use crate::export::Export;
use crate::gil::detached;
use crate::mapping::PyMemoryMap;
use crate::memory::{PyMemory, memory_of};
use crate::queue::PyQueue;
use crate::transfer::host_transfer_event;
use crate::wrapper::ours;

/// An object, with the origin and the pitches of a region in it.
type Placed<'py> = (Bound<'py, PyAny>, [usize; 3], [usize; 2]);

/// One side of a copy.
enum Side {
    Buffer(Buffer),
    Image(Image),
    /// Bytes that the command keeps.
    Host(*mut [u8]),
}

/// Reads one side of a copy, and makes the command keep what it needs of it.
fn side<'a>(
    command: Command<'a>,
    (object, origin, pitches): &Placed<'_>,
    is_written: bool,
) -> PyResult<(Command<'a>, Side, Placement)> {
    let placement = Placement::at(*origin).with_pitches(*pitches);
    let Some(held) = memory_of(object, command.queue().context())? else {
        let export = Export::new(object, is_written)?;
        let bytes = export.as_slice_ptr();
        return Ok((command.keeping(export), Side::Host(bytes), placement));
    };
    let command = held.pinned(object.py(), command);
    let side = Image::try_from(held.memory.clone())
        .map(Side::Image)
        .or_else(|_| Buffer::try_from(held.memory).map(Side::Buffer));
    Ok((command, side.raise()?, placement))
}

/// Copies a region between buffers, images and the host. Opposite an image, a buffer's origin is
/// its byte offset.
#[pyfunction]
#[pyo3(signature = (queue, dest, src, region, *, wait_for=None, is_blocking=true))]
fn copy_region(
    #[pyo3(from_py_with = ours)] queue: &PyQueue,
    dest: Placed<'_>,
    src: Placed<'_>,
    region: [usize; 3],
    wait_for: WaitFor<'_, '_>,
    is_blocking: bool,
) -> PyResult<Py<PyAny>> {
    use Side::{Buffer, Host, Image};
    let (py, waits) = (dest.0.py(), wait_list(wait_for)?);
    let (command, target, to) = side(queue.plain_command()?.after(&waits), &dest, true)?;
    let (command, source, from) = side(command, &src, false)?;
    // SAFETY: the command keeps the host's bytes, and those that it writes are writable.
    let enqueued = detached(py, || unsafe {
        Some(match (&source, &target) {
            (Buffer(a), Buffer(b)) => command.with_event().copy_rect((a, from), (b, to), region),
            (Host(a), Buffer(b)) => command.write_rect_from((b, to), (*a, from), region),
            (Buffer(a), Host(b)) => command.read_rect_into((a, from), (*b, to), region),
            (Image(a), Image(b)) => command.copy_image((a, from.origin), (b, to.origin), region),
            (Host(a), Image(b)) => {
                command.write_image_from((b, to.origin), region, *a, from.pitches)
            }
            (Image(a), Host(b)) => {
                command.read_image_into((a, from.origin), region, *b, to.pitches)
            }
            (Buffer(a), Image(b)) => {
                command.copy_buffer_to_image(a, from.origin[0], (b, to.origin), region)
            }
            (Image(a), Buffer(b)) => {
                command.copy_image_to_buffer((a, from.origin), region, b, to.origin[0])
            }
            (Host(_), Host(_)) => return None,
        })
    });
    let no_device = || PyTypeError::new_err("neither side of the copy is device memory");
    let event = enqueued.ok_or_else(no_device)?.raise()?;
    match (source, target) {
        (Host(_), _) => host_transfer_event(event, &src.0, is_blocking),
        (_, Host(_)) => host_transfer_event(event, &dest.0, is_blocking),
        _ => Py::new(py, PyEvent::wrap(event)).map(Py::into_any),
    }
}

#[pyfunction]
fn fill_image(
    #[pyo3(from_py_with = ours)] queue: &PyQueue,
    #[pyo3(from_py_with = ours)] image: &Bound<'_, PyMemory>,
    color: [u32; 4],
    origin: [usize; 3],
    region: [usize; 3],
    wait_for: WaitFor<'_, '_>,
) -> PyResult<PyEvent> {
    let (held, waits) =
        (image.get().held(image.py(), queue.handle()?.context())?, wait_list(wait_for)?);
    let command = held.pinned(image.py(), queue.plain_command()?.after(&waits));
    let image = Image::try_from(held.memory).raise()?;
    command.fill_image((&image, origin), region, color).raise().map(PyEvent::wrap)
}

/// Maps a region of an image, and gives its row and slice pitches too.
#[pyfunction]
fn map_image(
    #[pyo3(from_py_with = ours)] queue: &PyQueue,
    #[pyo3(from_py_with = ours)] image: &Bound<'_, PyMemory>,
    flags: u64,
    origin: [usize; 3],
    region: [usize; 3],
    wait_for: WaitFor<'_, '_>,
    is_blocking: bool,
) -> PyResult<((PyMemoryMap, PyEvent), [usize; 2])> {
    let (py, waits) = (image.py(), wait_list(wait_for)?);
    let held = image.get().held(py, queue.handle()?.context())?;
    let command = held.pinned(py, queue.plain_command()?.after(&waits));
    let (image, flags) =
        (Image::try_from(held.memory.clone()).raise()?, MapFlags::from_bits_retain(flags));
    let (mapping, pitches) =
        detached(py, || command.map_image((&image, origin), region, flags)).raise()?;
    Ok((PyMemoryMap::wrap(mapping, held, is_blocking)?, pitches))
}

#[pyfunction]
fn migrate_memory(
    #[pyo3(from_py_with = ours)] queue: &PyQueue,
    #[pyo3(from_py_with = ours)] memories: Vec<Bound<'_, PyMemory>>,
    flags: u64,
    wait_for: WaitFor<'_, '_>,
) -> PyResult<PyEvent> {
    let (context, waits) = (queue.handle()?.context(), wait_list(wait_for)?);
    let mut command = queue.plain_command()?.after(&waits);
    let mut moved = Vec::new();
    for memory in &memories {
        let held = memory.get().held(memory.py(), context)?;
        command = held.pinned(memory.py(), command);
        moved.push(held.memory);
    }
    let moved: Vec<&Memory> = moved.iter().collect();
    // SAFETY: Python only ever sees undefined bytes as numbers.
    unsafe { command.migrate_with_flags(&moved, flags) }.raise().map(PyEvent::wrap)
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(copy_region, module)?)?;
    module.add_function(wrap_pyfunction!(fill_image, module)?)?;
    module.add_function(wrap_pyfunction!(map_image, module)?)?;
    module.add_function(wrap_pyfunction!(migrate_memory, module)?)
}
