//! Setting up, clearing and copying arrays.

use clkeep::array::{Layout, Order, Strides};
use clkeep::{BufferAllocator, MemFlags};
use numpy::PyArrayDescr;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::{ItemType, order_of, shape_of};
use super::state::{Data, Inherited, State};
use super::{ArrayRef, Object};
use crate::context::PyContext;
use crate::error::{Raise, collecting_if_full};
use crate::event::wait_list;
use crate::memory::{uninitialised, wrap_memory};
use crate::pool::native_allocator;
use crate::queue::PyQueue;
use crate::wrapper::ours;

/// A layout from strides and an offset in bytes, and the bytes of the offset that make no whole
/// item.
pub(super) fn layout_of(
    shape: &[usize],
    strides: Option<Vec<isize>>,
    order: Order,
    offset: usize,
    item: usize,
) -> PyResult<(Layout, usize)> {
    let whole_items = |bytes: isize| match bytes % item as isize {
        0 => Ok(bytes / item as isize),
        _ => Err(PyValueError::new_err(format!(
            "stride {bytes} is not a multiple of the item size {item}"
        ))),
    };
    let strides: Strides = match strides {
        Some(strides) => strides.into_iter().map(whole_items).collect::<PyResult<_>>()?,
        None => Layout::dense(shape, order).raise()?.strides().into(),
    };
    let layout = Layout::new(shape, &strides, offset / item).raise()?;
    let misalignment = if layout.is_empty() { 0 } else { offset % item };
    Ok((layout, misalignment))
}

/// Initialises `array` over `data`, or over new memory whose contents are arbitrary.
#[pyfunction]
#[pyo3(signature = (
    array, owner, queue, allocator, shape, dtype,
    order="C", data=None, offset=0, strides=None, is_cl_array=false, adopts=false
))]
#[allow(clippy::too_many_arguments)]
fn array_setup<'py>(
    array: &ArrayRef<'py>,
    owner: Py<PyAny>,
    #[pyo3(from_py_with = ours)] queue: Option<Py<PyQueue>>,
    allocator: Option<Object<'py>>,
    shape: &Object<'py>,
    dtype: &Object<'py>,
    order: &str,
    mut data: Option<Object<'py>>,
    offset: usize,
    strides: Option<Vec<isize>>,
    is_cl_array: bool,
    adopts: bool,
) -> PyResult<()> {
    let py = array.py();
    let item = match data {
        Some(_) => ItemType::of_bytes(PyArrayDescr::new(py, dtype)?)?,
        None => ItemType::of(dtype)?,
    };
    let dtype = item.dtype;
    let (layout, misalignment) =
        layout_of(&shape_of(shape)?, strides, order_of(order)?, offset, dtype.size())?;
    if misalignment != 0 && data.is_none() {
        return Err(PyValueError::new_err(format!(
            "offset {offset} is not a multiple of the item size {}, so the array needs data=",
            dtype.size()
        )));
    }
    // What a Python allocator returns is not checked until it is used: some hand out
    // placeholders, and set the memory later.
    let has_new_data = data.is_none();
    if let Some(allocator) = &allocator
        && data.is_none()
        && !layout.is_empty()
        && (queue.is_none() || native_allocator(allocator).is_none())
    {
        data = Some(allocator.call1((layout.span().end as u128 * dtype.size() as u128,))?);
    }
    if data.is_none() && queue.is_none() {
        let context = owner
            .cast_bound::<PyContext>(py)
            .map_err(|_| PyValueError::new_err("a new array needs a queue or a context"))?;
        let source =
            BufferAllocator::deferred(context.get().handle()?, MemFlags::READ_WRITE).raise()?;
        let buffer = collecting_if_full(py, || {
            source.allocate(layout.span().end.saturating_mul(dtype.size()))
        })?;
        data = Some(wrap_memory(py, uninitialised(buffer))?.into_bound(py));
    }
    let needs_memory = data.is_none();
    array.get().replace(State {
        data: Data::Object(data.map_or_else(|| py.None(), Bound::unbind)),
        item,
        layout: layout.clone(),
        misalignment,
        is_scalar: false,
        is_read_only: false,
        inherited: Inherited {
            queue,
            allocator: allocator.map(Bound::unbind),
            owner,
            is_cl_array,
            adopts,
        },
    });
    if needs_memory {
        // SAFETY: the contents are documented as arbitrary, and Python sees them only as bytes.
        let new = Call::new(array, None, None)?
            .execute(|on| unsafe { on.allocate_uninit(layout, dtype) })?;
        array.get().update(py, |state| state.data = Data::Private(new.into_parts().0))?;
    } else if has_new_data {
        // The allocator may have recycled memory in which a command failed.
        let _ = forget_failures(array);
    }
    Ok(())
}

/// Clears any failure from the memory of `array`, whose contents are arbitrary.
fn forget_failures(array: &ArrayRef<'_>) -> PyResult<()> {
    // SAFETY: Python sees the old elements only as numbers.
    unsafe { ArrayBase::for_transfer(array)?.discard_elements() }.raise()
}

/// Makes every use of the elements of `array` raise, with `reason`.
#[pyfunction]
fn array_lose(array: &ArrayRef<'_>, reason: String) -> PyResult<()> {
    array.get().update(array.py(), |state| state.data = Data::Lost(reason))
}

/// Sets every byte of every element to zero.
#[pyfunction]
#[pyo3(signature = (array, queue=None, wait_for=None))]
fn array_clear<'py>(
    array: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    wait_for: Option<&Object<'py>>,
) -> PyResult<()> {
    Call::new(array, queue, None)?
        .after(wait_list(wait_for)?.to_vec())
        .write(array, |on, array| on.clear(array))
}

/// A copy with no gaps, of `dtype` and in `order` if they are given.
#[pyfunction]
#[pyo3(signature = (array, dtype=None, order=None, queue=None))]
fn array_copy<'py>(
    #[pyo3(from_py_with = ours)] array: &ArrayRef<'py>,
    dtype: Option<&Object<'py>>,
    order: Option<&str>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    let (py, state) = (array.py(), array.get().state()?);
    let item =
        dtype.map_or_else(|| Ok(state.item.changed_to(py, state.item.dtype)), ItemType::of)?;
    state.item.check_cast_to(py, &item)?;
    let call = Call::new(array, queue, None)?;
    let (source, order) = (state.lazy(py)?, order.map(order_of).transpose()?);
    let expr = source.expr().cast(item.dtype);
    let copy = call.run_lazily(|on| on.eval_in(expr.clone(), order.unwrap_or(expr.order())))?;
    if state.layout.rank() == 0 && !state.is_scalar {
        copy.cast::<ArrayBase>()?.get().update(py, |state| state.is_scalar = false)?;
    }
    Ok(copy)
}

/// Whether the bytes that two arrays span have any in common.
#[pyfunction]
fn array_spans_overlap(a: &ArrayRef<'_>, b: &ArrayRef<'_>) -> PyResult<bool> {
    Ok(ArrayBase::array(a)?.may_overlap(&ArrayBase::array(b)?))
}

register!(array_setup, array_lose, array_clear, array_copy, array_spans_overlap);
