//! Blocking transfers of large arrays, which go faster through pinned memory.

use clkeep::Queue;
use clkeep::array::{Array, Layout, Order};
use numpy::PyUntypedArray;
use pyo3::prelude::*;

use crate::error::Raise;
use crate::export::Export;
use crate::gil::detached;

/// Which way the bytes go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Upload,
    Download,
}

/// Whether NumPy allocated the memory. Any other may be pinned already.
fn is_numpys_own(host: &Bound<'_, PyAny>) -> PyResult<bool> {
    if !host.is_instance_of::<PyUntypedArray>() {
        return Ok(false);
    }
    let base = host.getattr("base")?;
    Ok(base.is_none() || is_numpys_own(&base)?)
}

/// Does the whole transfer if staging gains, and says whether it did.
pub(super) fn try_staged(
    queue: &Queue,
    direction: Direction,
    array: &Array,
    host: &Bound<'_, PyAny>,
) -> PyResult<bool> {
    let (memory, span) = (array.memory(), array.byte_span());
    // A profile should show one command for one transfer.
    if !queue.gains_from_staging(memory, span.len())
        || queue.is_profiling()
        || !is_numpys_own(host)?
    {
        return Ok(false);
    }
    let export = Export::new(host, direction == Direction::Download)?;
    let is_dense = |layout: &Layout| layout.is_dense(Order::C) || layout.is_dense(Order::F);
    if export.len() != span.len() || !is_dense(array.layout()) {
        return Ok(false);
    }
    // Ctrl-C interrupts this wait for earlier work, but not the transfer itself.
    queue.command().marker_after_uses_of(memory).and_then(|ready| ready.wait()).raise()?;
    let bytes = export.as_slice_ptr();
    // SAFETY: the export keeps the bytes, and is writable for a download.
    let transfer = || unsafe {
        match direction {
            Direction::Upload => queue.write_staged(memory, span.start, &*bytes),
            Direction::Download => queue.read_staged(memory, span.start, &mut *bytes),
        }
    };
    detached(host.py(), transfer).raise().map(|()| true)
}
