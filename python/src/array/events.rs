//! PyOpenCL's `Array.events`, read from the memory's own record of use.

use clkeep::RecentWrites;
use pyo3::prelude::*;

use super::class::ArrayBase;
use crate::error::Raise;
use crate::event::{PyEvent, wait_list};

/// The most entries that stand for writes which have no events of their own.
const MOST_STAND_INS: u64 = 16;

/// Events that cover the writes to `array` since it was last finished.
#[pyfunction]
fn array_events(array: &Bound<'_, ArrayBase>) -> PyResult<Vec<PyEvent>> {
    let (place, state) = (ArrayBase::place(array)?, array.get().state()?);
    let RecentWrites { count, latest, others: mut events } =
        place.memory().recent_writes().raise()?;
    if let Some(latest) = latest {
        events.push(latest);
    } else if count > 0 {
        // Array operations make no events, but PyOpenCL's programs count on one for each write.
        if let Some(queue) = state.inherited.queue().filter(|_| events.is_empty()) {
            events.push(queue.marker(&[]).raise()?);
        }
        if let Some(last) = events.last().cloned() {
            events.resize(events.len().max(count.min(MOST_STAND_INS) as usize), last);
        }
    }
    Ok(events.into_iter().map(PyEvent::wrap).collect())
}

/// Makes later operations on `array` wait for `events`.
#[pyfunction]
fn array_add_events(array: &Bound<'_, ArrayBase>, events: &Bound<'_, PyAny>) -> PyResult<()> {
    let (place, shift) = (ArrayBase::place(array)?, array.get().state()?.misalignment);
    let span = place.byte_span();
    let add = |event| place.memory().add_event_for(span.start + shift..span.end + shift, event);
    wait_list(Some(events))?.iter().try_for_each(add).raise()
}

/// Waits for the writes to `array`, and raises if its elements were never computed.
#[pyfunction]
fn array_finish(array: &Bound<'_, ArrayBase>) -> PyResult<()> {
    let place = ArrayBase::place(array)?;
    for event in place.memory().write_events().raise()? {
        event.wait_quietly().raise()?;
    }
    place.memory().forget_recent_writes();
    place.check_computed().raise()
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(array_events, module)?)?;
    module.add_function(wrap_pyfunction!(array_add_events, module)?)?;
    module.add_function(wrap_pyfunction!(array_finish, module)?)
}
