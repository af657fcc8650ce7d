//! Moving arrays between NumPy and the device.

use std::ops::Range;

use clkeep::array::{Array, Layout, Order, Scalar};
use clkeep::{Command, Event, Memory};
use numpy::PyUntypedArrayMethods;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyComplex;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::ItemType;
use super::host_data::host_array;
use super::staged::{Direction, try_staged};
use super::state::State;
use crate::error::Raise;
use crate::event::PyNannyEvent;
use crate::export::Export;
use crate::gil::detached;
use crate::queue::PyQueue;
use crate::transfer::{download, host_transfer_event, upload};
use crate::wrapper::ours;

/// The most bytes of a download that gains more from pinned memory than it loses by copies.
const SHORT_READ: usize = 16 << 10;

type Transfer = fn(Python<'_>, Command<'_>, (&Memory, usize), Export, usize) -> PyResult<Event>;

/// Enqueues `transfer` of all the bytes of `array` and `host`, which must both have no gaps.
fn enqueue(call: &Call<'_>, transfer: Transfer, array: &Array, host: Export) -> PyResult<Event> {
    let (span, command) = (span_beside(array, &host)?, call.queue()?.command());
    transfer(call.like().py(), command, (array.memory(), span.start), host, span.len())
}

/// Downloads `array` to the writable `host` through the core's own memory, which may be pinned.
fn download_short(call: &Call<'_>, array: &Array, host: &Export) -> PyResult<Event> {
    let (span, command) = (span_beside(array, host)?, call.queue()?.command());
    let read = || command.read::<u8>(array.memory(), span.start, span.len());
    let read = detached(call.like().py(), read).raise()?;
    let (event, bytes) = (read.event().clone(), read.wait().raise()?);
    // SAFETY: the export holds this many writable bytes.
    unsafe { bytes.as_ptr().copy_to_nonoverlapping(host.as_ptr().cast(), bytes.len()) };
    Ok(event)
}

/// The bytes of `array`, if it has no gaps and as many as `host`.
fn span_beside(array: &Array, host: &Export) -> PyResult<Range<usize>> {
    let (span, layout) = (array.byte_span(), array.layout());
    if span.len() != host.len() || !(layout.is_dense(Order::C) || layout.is_dense(Order::F)) {
        return Err(PyValueError::new_err("a transfer takes arrays of one size with no gaps"));
    }
    Ok(span)
}

/// A copy of `host_array(host, dtype)` with the class, queue and allocator of `like`.
#[pyfunction]
#[pyo3(signature = (like, host, dtype=None, queue=None))]
pub(crate) fn array_from_host<'py>(
    like: &Bound<'py, ArrayBase>,
    host: &Bound<'py, PyAny>,
    dtype: Option<&Bound<'py, PyAny>>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Bound<'py, PyAny>> {
    let host = &host_array(host, dtype)?;
    if !host.is_contiguous() {
        return array_from_host(like, &host.call_method0("copy")?, dtype, queue);
    }
    let (item, source) = (ItemType::of_bytes(host.dtype())?, Export::new(host, false)?);
    let order = if host.is_c_contiguous() { Order::C } else { Order::F };
    let (layout, dtype) = (Layout::dense(host.shape(), order).raise()?, item.dtype);
    let call = Call::new(like, queue, None)?.of_type(item);
    // SAFETY: the array is returned only once the upload has filled it.
    let array = call.execute(|on| unsafe { on.allocate_uninit(layout, dtype) })?;
    if !try_staged(call.queue()?, Direction::Upload, &array, host)? {
        enqueue(&call, upload, &array, source)?.wait().raise()?;
    }
    ArrayBase::derive(like, State { is_scalar: false, ..call.state_of(array) })
}

/// Overwrites the bytes of `array` with those of `host`, which is kept until that is done.
#[pyfunction]
fn array_upload<'py>(
    #[pyo3(from_py_with = ours)] array: &Bound<'py, ArrayBase>,
    host: &Bound<'py, PyAny>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    blocking: bool,
) -> PyResult<()> {
    let (call, target) = (Call::new(array, queue, None)?, ArrayBase::for_transfer(array)?);
    if blocking && try_staged(call.queue()?, Direction::Upload, &target, host)? {
        return Ok(());
    }
    let event = enqueue(&call, upload, &target, Export::new(host, false)?)?;
    if blocking {
        return event.wait().raise();
    }
    target.memory().note_write(&event);
    Ok(())
}

/// Overwrites the bytes of `host` with those of `array`, and returns the transfer's event.
#[pyfunction]
fn array_download<'py>(
    #[pyo3(from_py_with = ours)] array: &Bound<'py, ArrayBase>,
    host: &Bound<'py, PyAny>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    blocking: bool,
) -> PyResult<Py<PyAny>> {
    let (call, state) = (Call::new(array, queue, None)?, array.get().state()?);
    let source = if state.misalignment == 0 {
        state.array(array.py())
    } else {
        ArrayBase::for_transfer(array)
    }?;
    if blocking && try_staged(call.queue()?, Direction::Download, &source, host)? {
        return host_transfer_event(call.queue()?.marker(&[]).raise()?, host, true);
    }
    let target = Export::new(host, true)?;
    if blocking && (1..=SHORT_READ).contains(&target.len()) && !target.is_read_only() {
        let event = download_short(&call, &source, &target)?;
        return PyNannyEvent::wrap(host.py(), event, None).map(Py::into_any);
    }
    host_transfer_event(enqueue(&call, download, &source, target)?, host, blocking)
}

/// The only element of `array`, as a Python number.
#[pyfunction]
fn array_number<'py>(array: &Bound<'py, ArrayBase>) -> PyResult<Bound<'py, PyAny>> {
    let py = array.py();
    match Call::new(array, None, None)?.number(&ArrayBase::lazy(array)?)? {
        Scalar::Bool(value) => value.into_bound_py_any(py),
        Scalar::Int(value @ ..0) => (value as i64).into_bound_py_any(py),
        Scalar::Int(value) => (value as u64).into_bound_py_any(py),
        Scalar::HugeInt(value) | Scalar::Float(value) => value.into_bound_py_any(py),
        Scalar::Complex(re, im) => Ok(PyComplex::from_doubles(py, re, im).into_any()),
    }
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(array_from_host, module)?)?;
    module.add_function(wrap_pyfunction!(array_upload, module)?)?;
    module.add_function(wrap_pyfunction!(array_number, module)?)?;
    module.add_function(wrap_pyfunction!(array_download, module)?)
}
