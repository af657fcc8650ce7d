//! `clkeep.fuse`: putting off elementwise steps so that they run as one kernel.
//!
//! While a fused function runs, an elementwise result holds its expression and no memory. It is
//! evaluated when something needs its elements, before anything on any thread could write to what it
//! reads, and when the function returns. A result that has died by then costs nothing.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};

use clkeep::array::{Array, Expr, Layout};
use clkeep::{Memory, SpinMutex};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple, PyWeakrefReference};

use super::call::Call;
use super::class::ArrayBase;
use super::state::Data;
use crate::error::Raise;

/// A deferred array, and the thread that put it off.
struct Step {
    array: Py<PyWeakrefReference>,
    thread: ThreadId,
}

/// The steps of all threads. One stays here while it is evaluated, since that can release the GIL
/// to a writer. The lock is never held across a call into Python.
static STEPS: SpinMutex<Vec<Arc<Step>>> = SpinMutex::new(Vec::new());
/// Whether `STEPS` has any. The GIL orders its changes.
static HAS_STEPS: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Inside a fused function, the owners of the memory that its steps read.
    static PINNED: RefCell<Option<Vec<Py<PyAny>>>> = const { RefCell::new(None) };
    /// Evaluating calls allocators, whose own commands must not start it again.
    static IS_EVALUATING: Cell<bool> = const { Cell::new(false) };
}

/// Calls `function`, fusing the elementwise operations that it performs on this thread.
#[pyfunction]
pub(crate) fn call_fused<'py>(
    function: &Bound<'py, PyAny>,
    args: &Bound<'py, PyTuple>,
    kwargs: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    if is_active() || IS_EVALUATING.get() {
        return function.call(args, Some(kwargs));
    }
    PINNED.set(Some(Vec::new()));
    let result = function.call(args, Some(kwargs));
    let evaluated = evaluate_own_and(function.py(), |_| false);
    drop(PINNED.take());
    result.and_then(|result| evaluated.map(|()| result))
}

pub(crate) fn is_active() -> bool {
    PINNED.with_borrow(Option::is_some)
}

/// Keeps `owner` alive until the expressions that read its memory are evaluated.
pub(crate) fn pin(owner: &Bound<'_, PyAny>) {
    PINNED.with_borrow_mut(|pinned| {
        pinned.iter_mut().for_each(|pinned| pinned.push(owner.clone().unbind()))
    });
}

/// The elements of `array`, for views that an expression will read, perhaps later.
pub(crate) fn stored_operand(array: &Bound<'_, ArrayBase>) -> PyResult<Array> {
    let elements = ArrayBase::array(array)?;
    if let Data::Object(owner) = &array.get().state()?.data {
        pin(owner.bind(array.py()));
    }
    Ok(elements)
}

/// The result of `expr`: deferred under `fuse` unless it has grown large, and otherwise computed.
pub(crate) fn evaluate<'py>(call: &Call<'py>, expr: Expr<'_>) -> PyResult<Bound<'py, PyAny>> {
    if is_active() {
        let shape = expr.shape().raise()?;
        if !expr.is_large(shape.len()) {
            let layout = Layout::dense(&shape, expr.order()).raise()?;
            let state =
                call.describe(Data::Deferred(Box::new(expr.detach())), expr.dtype(), layout);
            let result = ArrayBase::derive(call.like(), state)?;
            let array = PyWeakrefReference::new(&result)?.unbind();
            STEPS.lock().push(Arc::new(Step { array, thread: thread::current().id() }));
            HAS_STEPS.store(true, Ordering::Relaxed);
            return Ok(result);
        }
    }
    call.run(|executor| executor.eval(expr))
}

/// Runs `work`, which computes from `operands`, and again if one was evaluated meanwhile. Another
/// thread may have done that, and then overwritten what the operand's expression reads.
#[inline(always)]
pub(crate) fn retry_if_evaluated<T>(
    operands: &[&Bound<'_, PyAny>],
    mut work: impl FnMut() -> PyResult<T>,
) -> PyResult<T> {
    let deferred = || {
        let arrays = operands.iter().filter_map(|operand| operand.cast::<ArrayBase>().ok());
        arrays.filter(|array| array.get().is_deferred()).count()
    };
    loop {
        let before = if HAS_STEPS.load(Ordering::Relaxed) { deferred() } else { 0 };
        let result = work()?;
        if before == 0 || deferred() == before {
            return Ok(result);
        }
    }
}

/// Evaluates every deferred array. Call it before a user's own command, or a wait for a whole queue.
#[inline]
pub(crate) fn before_own_command() -> PyResult<()> {
    if HAS_STEPS.load(Ordering::Relaxed) { Python::attach(before_any_write) } else { Ok(()) }
}

/// Evaluates every deferred array. Call it before handing memory to code that may write anywhere.
#[inline]
pub(crate) fn before_any_write(py: Python<'_>) -> PyResult<()> {
    evaluate_own_and(py, |_| true)
}

/// Evaluates this thread's deferred arrays, and any that read `memory`. Call it before writing there.
#[inline]
pub(crate) fn before_write(py: Python<'_>, memory: &Memory) -> PyResult<()> {
    evaluate_own_and(py, |read| read.memory().shares_block_with(memory))
}

/// Evaluates the deferred arrays that read SVM. Call it before a wait for the device, after which
/// the host may write to fine-grained SVM without a command.
#[inline]
pub(crate) fn before_wait(py: Python<'_>) -> PyResult<()> {
    evaluate_steps(py, |_, reads| reads.iter().any(|read| read.memory().is_svm()))
}

/// Evaluates this thread's steps, and those of others that read an array that is `at_risk`.
#[inline]
fn evaluate_own_and(py: Python<'_>, at_risk: impl Fn(&Array) -> bool) -> PyResult<()> {
    if HAS_STEPS.load(Ordering::Relaxed) { evaluate_and_unpin(py, &at_risk) } else { Ok(()) }
}

#[cold]
fn evaluate_and_unpin(py: Python<'_>, at_risk: &dyn Fn(&Array) -> bool) -> PyResult<()> {
    if IS_EVALUATING.get() {
        return Ok(());
    }
    let _until_evaluated = PINNED.with_borrow_mut(|pinned| pinned.as_mut().map(std::mem::take));
    evaluate_steps(py, |is_own, reads| is_own || reads.iter().any(|read| at_risk(read)))
}

/// Evaluates the steps that are due, judged by whether they are this thread's and what they read.
///
/// One that fails loses its elements, because its operands may be about to change.
fn evaluate_steps(py: Python<'_>, is_due: impl Fn(bool, &[&Array]) -> bool) -> PyResult<()> {
    if !HAS_STEPS.load(Ordering::Relaxed) || IS_EVALUATING.replace(true) {
        return Ok(());
    }
    let (own_thread, mut outcome) = (thread::current().id(), Ok(()));
    // Other threads can build further steps on a due one while it is evaluated.
    loop {
        let (steps, mut has_evaluated) = (STEPS.lock().clone(), false);
        for step in &steps {
            let is_own = step.thread == own_thread;
            let Some(array) = step.deferred_array(py) else { continue };
            let Ok(state) = array.get().state() else { continue };
            if !matches!(&state.data, Data::Deferred(expr) if is_due(is_own, expr.expr().arrays()))
            {
                continue;
            }
            has_evaluated = true;
            if let Err(error) = ArrayBase::array(&array) {
                let mut lost = state.clone_ref(py);
                lost.data = Data::Lost(format!("computing them failed with {error}"));
                array.get().replace(lost);
                if is_own || !error.is_instance_of::<PyException>(py) {
                    outcome = outcome.and(Err(error));
                }
            }
        }
        if !has_evaluated {
            break;
        }
    }
    let mut steps = std::mem::take(&mut *STEPS.lock());
    // No Python code runs here, so no other thread sees the list empty.
    steps.retain(|step| step.deferred_array(py).is_some());
    HAS_STEPS.store(!steps.is_empty(), Ordering::Relaxed);
    *STEPS.lock() = steps;
    IS_EVALUATING.set(false);
    outcome
}

impl Step {
    /// The array, unless it has died or been evaluated.
    fn deferred_array<'py>(&self, py: Python<'py>) -> Option<Bound<'py, ArrayBase>> {
        let array = self.array.bind(py).upgrade_as::<ArrayBase>().ok()??;
        array.get().is_deferred().then_some(array)
    }
}
