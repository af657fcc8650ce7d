//! `clkeep.fuse`: putting off elementwise steps so that they run as one kernel.
//!
//! While a fused function runs, an elementwise result holds its expression and no memory. It is
//! evaluated when something needs its elements, before any array is written to, and when the
//! function returns. A result that has died by then costs nothing.

use std::cell::RefCell;

use clkeep::array::{Expr, Layout};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple, PyWeakrefReference};

use super::call::Call;
use super::class::ArrayBase;
use super::state::Data;
use crate::error::Raise;

#[derive(Default)]
struct Scope {
    deferred: Vec<Py<PyWeakrefReference>>,
    /// The owners of the memory that deferred expressions read.
    pinned: Vec<Py<PyAny>>,
}

thread_local! {
    static SCOPE: RefCell<Option<Scope>> = const { RefCell::new(None) };
}

/// Calls `function`, fusing the elementwise operations that it performs on this thread.
#[pyfunction]
pub(crate) fn call_fused<'py>(
    function: &Bound<'py, PyAny>,
    args: &Bound<'py, PyTuple>,
    kwargs: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    if is_active() {
        return function.call(args, Some(kwargs));
    }
    SCOPE.set(Some(Scope::default()));
    let result = function.call(args, Some(kwargs));
    let evaluated = evaluate_pending(function.py());
    drop(SCOPE.take());
    result.and_then(|result| evaluated.map(|()| result))
}

pub(crate) fn is_active() -> bool {
    SCOPE.with_borrow(Option::is_some)
}

/// Keeps `owner` alive until the expressions that read its memory are evaluated.
pub(crate) fn pin(owner: &Bound<'_, PyAny>) {
    SCOPE.with_borrow_mut(|scope| {
        scope.iter_mut().for_each(|scope| scope.pinned.push(owner.clone().unbind()))
    });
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
            let reference = PyWeakrefReference::new(&result)?.unbind();
            SCOPE.with_borrow_mut(|scope| {
                scope.as_mut().map(|scope| scope.deferred.push(reference))
            });
            return Ok(result);
        }
    }
    call.run(|executor| executor.eval(expr))
}

/// Evaluates the deferred arrays that are still alive.
pub(crate) fn evaluate_pending(py: Python<'_>) -> PyResult<()> {
    let Some(scope) = SCOPE.with_borrow_mut(|scope| scope.as_mut().map(std::mem::take)) else {
        return Ok(());
    };
    for reference in &scope.deferred {
        if let Some(array) = reference.bind(py).upgrade_as::<ArrayBase>()? {
            ArrayBase::array(&array)?;
        }
    }
    Ok(())
}
