//! Which of a thread's array operations are deferred, and the recorders that take them.

use std::cell::{Cell, RefCell};

use clkeep::array::{Fusion, Recorder, WeakRecorder};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::error::Raise;
use crate::pool::native_allocator;
use crate::queue::PyQueue;

/// A recorder, under the ids of its queue and of its allocator. Only pending arrays keep it alive.
type Known = ((u64, Option<u64>, Fusion), WeakRecorder);

thread_local! {
    /// What `clkeep.fusion` has chosen, if anything.
    static CHOICE: Cell<Option<Fusion>> = const { Cell::new(None) };
    static IS_IN_FUSE: Cell<bool> = const { Cell::new(false) };
    static RECORDERS: RefCell<Vec<Known>> = const { RefCell::new(Vec::new()) };
}

/// How this thread's operations on `clkeep.array`'s arrays, or on the others, are fused now.
#[inline]
pub(crate) fn present(is_cl_array: bool) -> Fusion {
    let is_in_fuse = IS_IN_FUSE.get();
    if is_cl_array && !is_in_fuse {
        return Fusion::Off;
    }
    match CHOICE.get().unwrap_or_else(Fusion::from_environment) {
        Fusion::Auto if is_in_fuse => Fusion::Always,
        chosen => chosen,
    }
}

/// This thread's recorder for `queue` and `allocator`. An allocator that is written in Python has
/// none, since it cannot be called later.
pub(crate) fn recorder(
    queue: &PyQueue,
    allocator: Option<&Bound<'_, PyAny>>,
    fusion: Fusion,
) -> PyResult<Option<Recorder>> {
    let native = match allocator.map(native_allocator) {
        Some(None) => return Ok(None),
        native => native.flatten(),
    };
    let workspace = queue.workspace()?;
    let key = (workspace.queue().id(), native.map(|native| native.id()), fusion);
    let find = |known: &RefCell<Vec<Known>>| {
        known.borrow().iter().filter(|(own, _)| *own == key).find_map(|(_, weak)| weak.upgrade())
    };
    // A thread that is ending has no list.
    let Ok(found) = RECORDERS.try_with(find) else { return Ok(None) };
    if found.is_some() {
        return Ok(found);
    }
    let allocator = match native {
        Some(native) => native.another_handle(),
        None => Box::new(workspace.pool().raise()?.clone()),
    };
    let recorder = Recorder::with_options(workspace.queue(), allocator, fusion, None);
    RECORDERS.with_borrow_mut(|known| {
        known.retain(|(_, weak)| weak.is_alive());
        known.push((key, recorder.downgrade()));
    });
    Ok(Some(recorder))
}

/// Calls `function` with all its operations fused, and then starts those whose results are alive.
#[pyfunction]
fn call_fused<'py>(
    function: &Bound<'py, PyAny>,
    args: &Bound<'py, PyTuple>,
    kwargs: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    let was_in_fuse = IS_IN_FUSE.replace(true);
    let result = function.call(args, Some(kwargs));
    IS_IN_FUSE.set(was_in_fuse);
    if result.is_ok() && !was_in_fuse {
        let own =
            |((.., fusion), weak): &Known| (*fusion == Fusion::Always).then(|| weak.upgrade())?;
        let recorders: Vec<_> =
            RECORDERS.with_borrow(|known| known.iter().filter_map(own).collect());
        recorders.iter().try_for_each(Recorder::start).raise()?;
    }
    result
}

/// Sets this thread's choice of fusion, and returns the one before. `None` leaves it to the
/// variable.
#[pyfunction]
fn choose_fusion(choice: Option<&str>) -> PyResult<Option<String>> {
    let choice = choice.map(str::parse::<Fusion>).transpose().raise()?;
    Ok(CHOICE.replace(choice).map(|earlier| format!("{earlier:?}")))
}

register!(call_fused, choose_fusion);
