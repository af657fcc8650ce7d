//! Copies and fills of linear memory. `clkeep._opencl.transfer` gives them PyOpenCL's signatures.

use clkeep::{Command, Event, Memory, sys};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::error::{Raise, refusal};
use crate::event::{PyEvent, PyNannyEvent, WaitFor, wait_list};
use crate::export::Export;
use crate::gil::detached;
use crate::memory::{Held, PyMemory, memory_of};
use crate::queue::PyQueue;
use crate::wrapper::{ours, refuse_pyopencls};

/// Enqueues writing the first `bytes` of `source`, which is kept until the command has ended.
pub(crate) fn upload(
    py: Python<'_>,
    command: Command<'_>,
    (memory, offset): (&Memory, usize),
    source: Export,
    bytes: usize,
) -> PyResult<Event> {
    let start = checked_start(&source, bytes)?;
    let command = command.keeping(source);
    // SAFETY: the export holds these bytes, and the command keeps it. The GIL is released because
    // drivers may copy pageable memory before they return.
    detached(py, || unsafe { command.write_from(memory, offset, start, bytes) }).raise()
}

/// Enqueues reading into the first `bytes` of `target`, which is kept until the command has ended.
pub(crate) fn download(
    py: Python<'_>,
    command: Command<'_>,
    (memory, offset): (&Memory, usize),
    target: Export,
    bytes: usize,
) -> PyResult<Event> {
    if target.is_read_only() {
        return Err(PyValueError::new_err("the host buffer is read-only"));
    }
    let start = checked_start(&target, bytes)?;
    let command = command.keeping(target);
    // SAFETY: as in `upload`, and the bytes are writable.
    detached(py, || unsafe { command.read_into(memory, offset, start, bytes) }).raise()
}

fn checked_start(host: &Export, bytes: usize) -> PyResult<*mut std::ffi::c_void> {
    if bytes > host.len() {
        let cause = format!("{bytes} bytes are more than the host buffer's {}", host.len());
        return Err(refusal("enqueue_copy", sys::CL_INVALID_VALUE, cause));
    }
    Ok(host.as_ptr())
}

/// Copies between device memory and either the host or other device memory.
///
/// Without a `byte_count` it copies all of a host buffer, or as much as both device sides hold.
/// Copies between two buffers never block.
#[pyfunction]
#[pyo3(signature = (queue, dest, src, *, dst_offset=0, src_offset=0, byte_count=None, wait_for=None, is_blocking=true))]
#[allow(clippy::too_many_arguments, reason = "they are the Python function's")]
fn copy_memory(
    #[pyo3(from_py_with = ours)] queue: &PyQueue,
    dest: &Bound<'_, PyAny>,
    src: &Bound<'_, PyAny>,
    dst_offset: usize,
    src_offset: usize,
    byte_count: Option<usize>,
    wait_for: WaitFor<'_, '_>,
    is_blocking: bool,
) -> PyResult<Py<PyAny>> {
    let (py, context, waits) = (dest.py(), queue.handle()?.context(), wait_list(wait_for)?);
    let command = queue.plain_command()?.after(&waits);
    let (event, host) = match (memory_of(dest, context)?, memory_of(src, context)?) {
        (Some(to), Some(from)) => {
            let rest = |held: &Held, offset| held.memory.size().saturating_sub(offset);
            let bytes = byte_count.unwrap_or(rest(&to, dst_offset).min(rest(&from, src_offset)));
            let command = to.pinned(py, from.pinned(py, command));
            let event = PyEvent::of(command.with_event().copy(
                &from.memory,
                src_offset,
                &to.memory,
                dst_offset,
                bytes,
            ))?;
            if is_blocking && to.memory.is_svm() {
                event.wait()?;
            }
            return Py::new(py, event).map(Py::into_any);
        }
        (Some(to), None) if src_offset == 0 => {
            let source = Export::new(src, false)?;
            let bytes = byte_count.unwrap_or(source.len());
            (upload(py, to.pinned(py, command), (&to.memory, dst_offset), source, bytes)?, src)
        }
        (None, Some(from)) if dst_offset == 0 => {
            let target = Export::new(dest, true)?;
            let bytes = byte_count.unwrap_or(target.len());
            (
                download(py, from.pinned(py, command), (&from.memory, src_offset), target, bytes)?,
                dest,
            )
        }
        (None, None) => {
            refuse_pyopencls(dest).and(refuse_pyopencls(src))?;
            return Err(PyTypeError::new_err("neither side of the copy is device memory"));
        }
        _ => {
            refuse_pyopencls(dest).and(refuse_pyopencls(src))?;
            return Err(PyValueError::new_err("the host side takes no offset: pass a slice of it"));
        }
    };
    host_transfer_event(event, host, is_blocking)
}

/// The event that Python gets for a transfer that uses `host`, once it has ended if `is_blocking`.
pub(crate) fn host_transfer_event(
    event: Event,
    host: &Bound<'_, PyAny>,
    is_blocking: bool,
) -> PyResult<Py<PyAny>> {
    if is_blocking {
        event.wait().raise()?;
    }
    PyNannyEvent::wrap(host.py(), event, (!is_blocking).then(|| host.clone().unbind()))
        .map(Py::into_any)
}

/// Fills `size` bytes of a buffer or of SVM with a pattern.
#[pyfunction]
#[pyo3(signature = (queue, memory, pattern, offset, size, wait_for))]
fn fill_memory(
    #[pyo3(from_py_with = ours)] queue: &PyQueue,
    #[pyo3(from_py_with = ours)] memory: &Bound<'_, PyMemory>,
    pattern: &Bound<'_, PyAny>,
    offset: usize,
    size: usize,
    wait_for: WaitFor<'_, '_>,
) -> PyResult<PyEvent> {
    let (py, waits) = (memory.py(), wait_list(wait_for)?);
    let held = memory.get().held(py, queue.handle()?.context())?;
    let pattern: Vec<u8> = Export::new(pattern, false)?.to_bytes();
    let command = held.pinned(py, queue.plain_command()?.after(&waits));
    PyEvent::of(command.with_event().fill_bytes(&held.memory, offset, size, &pattern))
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(copy_memory, module)?)?;
    module.add_function(wrap_pyfunction!(fill_memory, module)?)
}
