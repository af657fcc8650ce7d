//! Views, which share the memory, class, queue and allocator of their array.

use clkeep::array::{LazyArray, Order, broadcast_arrays, resolve_axes};
use numpy::PyArrayDescr;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::call::Call;
use super::class::ArrayBase;
use super::convert::{Integers, ItemType, axes_of, integers_of, order_of, shape_of};
use super::functions::layout_of;
use super::state::State;
use super::{ArrayRef, Object};
use crate::error::Raise;
use crate::queue::PyQueue;
use crate::wrapper::ours;

fn place_of(array: &ArrayRef<'_>) -> PyResult<LazyArray> {
    ArrayBase::state_for_views(array)?.lazy_place(array.py())
}

/// The same bytes as items of `dtype`.
#[pyfunction]
fn array_reinterpret<'py>(array: &ArrayRef<'py>, dtype: &Object<'py>) -> PyResult<Object<'py>> {
    let item = ItemType::of_bytes(PyArrayDescr::new(array.py(), dtype)?)?;
    let state = ArrayBase::view_state(array, |array| array.reinterpret(item.dtype))?;
    ArrayBase::derive(array, State { item, ..state })
}

/// A view of the real or the imaginary parts of a complex array.
#[pyfunction]
fn array_part<'py>(array: &ArrayRef<'py>, imaginary: bool) -> PyResult<Object<'py>> {
    ArrayBase::view(array, if imaginary { LazyArray::imag } else { LazyArray::real })
}

/// The elements in another shape, one extent of which may be -1. It is a copy if `copy` is true, a
/// view if it is false, and by default a view if the strides allow one.
#[pyfunction]
#[pyo3(signature = (array, shape, order="C", copy=None, queue=None))]
fn array_reshape<'py>(
    #[pyo3(from_py_with = ours)] array: &ArrayRef<'py>,
    #[pyo3(from_py_with = integers_of)] shape: Integers,
    order: &str,
    copy: Option<Object<'py>>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    let (place, order) = (place_of(array)?, order_of(order)?);
    let shape = place.infer_shape(&shape).raise()?;
    match (
        copy.map(|copy| copy.is_truthy()).transpose()?,
        place.try_reshape_in(&shape, order).raise()?,
    ) {
        (None | Some(false), Some(view)) => ArrayBase::view(array, |_| Ok(view)),
        (Some(false), None) => Err(PyValueError::new_err(format!(
            "this view cannot take shape {} without a copy",
            pyo3::types::PyTuple::new(array.py(), &shape)?
        ))),
        _ => {
            let elements = ArrayBase::lazy(array)?;
            Call::new(array, queue, None)?
                .run_lazily(|on| on.copy_reshaped(&elements, &shape, order))
        }
    }
}

/// The view whose axis `k` is the array's axis `axes[k]`. By default the axes are reversed.
#[pyfunction]
#[pyo3(signature = (array, axes=None))]
fn array_permute<'py>(
    #[pyo3(from_py_with = ours)] array: &ArrayRef<'py>,
    #[pyo3(from_py_with = axes_of)] axes: Option<Integers>,
) -> PyResult<Object<'py>> {
    ArrayBase::view(array, |array| match axes {
        Some(axes) => array.permute(&resolve_axes(&axes, array.rank())?),
        None => array.transpose(),
    })
}

/// A view without the given axes of extent one, by default all of them.
#[pyfunction]
#[pyo3(signature = (array, axis=None))]
fn squeeze<'py>(
    #[pyo3(from_py_with = ours)] array: &ArrayRef<'py>,
    #[pyo3(from_py_with = axes_of)] axis: Option<Integers>,
) -> PyResult<Object<'py>> {
    ArrayBase::view(array, |array| array.squeeze(axis.as_deref()))
}

/// A view with new axes of extent one at the given positions.
#[pyfunction]
fn expand_dims<'py>(
    #[pyo3(from_py_with = ours)] array: &ArrayRef<'py>,
    #[pyo3(from_py_with = integers_of)] axis: Integers,
) -> PyResult<Object<'py>> {
    ArrayBase::view(array, |array| array.expand_dims(&axis))
}

/// A view with the given axes, by default all of them, backwards.
#[pyfunction]
#[pyo3(signature = (array, axis=None))]
fn flip<'py>(
    #[pyo3(from_py_with = ours)] array: &ArrayRef<'py>,
    #[pyo3(from_py_with = axes_of)] axis: Option<Integers>,
) -> PyResult<Object<'py>> {
    ArrayBase::view(array, |array| array.flip_axes(axis.as_deref()))
}

/// A view with the axes `source` at `destination`, the others staying in order.
#[pyfunction]
fn moveaxis<'py>(
    #[pyo3(from_py_with = ours)] array: &ArrayRef<'py>,
    #[pyo3(from_py_with = integers_of)] source: Integers,
    #[pyo3(from_py_with = integers_of)] destination: Integers,
) -> PyResult<Object<'py>> {
    ArrayBase::view(array, |array| array.move_axes(&source, &destination))
}

/// A view in which two axes have changed places.
#[pyfunction]
fn swapaxes<'py>(array: &ArrayRef<'py>, axis1: isize, axis2: isize) -> PyResult<Object<'py>> {
    ArrayBase::view(array, |array| array.swap_axes(axis1, axis2))
}

/// A view with the last two axes swapped.
#[pyfunction]
fn matrix_transpose<'py>(array: &ArrayRef<'py>) -> PyResult<Object<'py>> {
    ArrayBase::view(array, LazyArray::matrix_transpose)
}

/// A view of each entry along `axis`.
#[pyfunction]
fn unstack<'py>(array: &ArrayRef<'py>, axis: isize) -> PyResult<Vec<Object<'py>>> {
    let entries = place_of(array)?.unstack(axis).raise()?;
    entries.into_iter().map(|entry| ArrayBase::view(array, |_| Ok(entry))).collect()
}

/// A read-only view that is stretched to `shape`.
#[pyfunction]
fn array_broadcast<'py>(
    #[pyo3(from_py_with = ours)] array: &ArrayRef<'py>,
    shape: &Object<'py>,
) -> PyResult<Object<'py>> {
    let shape = shape_of(shape)?;
    ArrayBase::view(array, |array| array.broadcast_to(&shape))
}

/// Read-only views that are stretched to their common shape.
#[pyfunction]
fn broadcast_together(arrays: Vec<ArrayRef<'_>>) -> PyResult<Vec<Object<'_>>> {
    let places: Vec<LazyArray> = arrays.iter().map(place_of).collect::<PyResult<_>>()?;
    let views = broadcast_arrays(&Vec::from_iter(&places)).raise()?;
    arrays.iter().zip(views).map(|(array, view)| ArrayBase::view(array, |_| Ok(view))).collect()
}

/// Any view of the same memory. The strides and the offset count bytes.
#[pyfunction]
fn array_strided<'py>(
    #[pyo3(from_py_with = ours)] array: &ArrayRef<'py>,
    shape: &Object<'py>,
    strides: Vec<isize>,
    offset: usize,
) -> PyResult<Object<'py>> {
    let size = array.get().state()?.item.dtype.size();
    let (layout, misalignment) =
        layout_of(&shape_of(shape)?, Some(strides), Order::C, offset, size)?;
    let state = ArrayBase::view_state(array, |array| array.with_layout(layout))?;
    ArrayBase::derive(array, State { misalignment, ..state })
}

register!(
    array_reinterpret,
    array_part,
    array_reshape,
    array_permute,
    squeeze,
    expand_dims,
    flip,
    moveaxis,
    swapaxes,
    matrix_transpose,
    unstack,
    array_broadcast,
    broadcast_together,
    array_strided
);
