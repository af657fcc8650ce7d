//! Creating, viewing and assigning arrays. A result takes the class, queue and allocator of `like`.

use clkeep::array::{
    Array, DType, Executor, Index, Layout, Order, Strides, resolve_axes, resolve_axis,
};
use clkeep::{BufferAllocator, MemFlags};
use numpy::PyArrayDescr;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::answers::Answers;
use super::call::Call;
use super::class::ArrayBase;
use super::convert::{ItemType, dtype_of, number_of, order_of, scalar_of, shape_of, subscript_of};
use super::elementwise::Operand;
use super::state::{Data, Home, State};
use super::{fuse, transfer};
use crate::context::PyContext;
use crate::error::{Raise, collecting_if_full};
use crate::event::wait_list;
use crate::memory::{uninitialised, wrap_memory};
use crate::pool::native_allocator;
use crate::queue::PyQueue;
use crate::wrapper::ours;

type Object<'py> = Bound<'py, PyAny>;
type This<'py> = Bound<'py, ArrayBase>;

/// A layout from strides and an offset in bytes, and the shift that is left of the offset.
fn layout_of(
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
    let shift = if layout.is_empty() { 0 } else { offset % item };
    Ok((layout, shift))
}

/// Initialises `array` over `data`, or over new memory whose contents are arbitrary.
#[pyfunction]
#[pyo3(signature = (
    array, owner, queue, allocator, shape, dtype,
    order="C", data=None, offset=0, strides=None, is_cl_array=false, adopts=false
))]
#[allow(clippy::too_many_arguments)]
fn array_setup<'py>(
    array: &This<'py>,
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
    let (layout, shift) =
        layout_of(&shape_of(shape)?, strides, order_of(order)?, offset, dtype.size())?;
    if shift != 0 && data.is_none() {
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
        shift,
        home: Home { queue, allocator: allocator.map(Bound::unbind), owner, is_cl_array, adopts },
    });
    if needs_memory {
        // SAFETY: the contents are documented as arbitrary, and Python sees them only as bytes.
        let new = Call::new(array, None, None)?
            .execute(|on| unsafe { on.allocate_uninit(layout, dtype) })?;
        array.get().update(py, |state| state.data = Data::Private(new.into_parts().0))?;
    } else if has_new_data {
        // The allocator may have recycled memory in which a command failed.
        let _ = array_discard(array);
    }
    Ok(())
}

/// Comes before a kernel that writes every element of `array`, and reads none.
#[pyfunction]
fn array_discard(array: &This<'_>) -> PyResult<()> {
    // SAFETY: Python sees the old elements only as numbers.
    unsafe { ArrayBase::transferred(array)?.discard_elements() }.raise()
}

/// Makes every use of the elements of `array` raise, with `reason`.
#[pyfunction]
fn array_lose(array: &This<'_>, reason: String) -> PyResult<()> {
    array.get().update(array.py(), |state| state.data = Data::Lost(reason))
}

/// `array[key] = value`. Returns false, and does nothing, if `key` has more than basic entries.
#[pyfunction]
#[pyo3(signature = (array, key, value, queue=None, wait_for=None))]
pub(crate) fn array_assign<'py>(
    array: &This<'py>,
    key: &Object<'py>,
    value: &Object<'py>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    wait_for: Option<&Object<'py>>,
) -> PyResult<bool> {
    let Some(subscript) = subscript_of(key)? else { return Ok(false) };
    let (py, state) = (array.py(), array.get().state()?);
    if state.shift != 0 && !key.is(py.Ellipsis()) {
        // Only the elements that change go through a copy.
        let part = ArrayBase::view(array, |array| array.index(&subscript))?.cast_into()?;
        return array_assign(&part, py.Ellipsis().bind(py), value, queue, wait_for);
    }
    let source = value.cast::<ArrayBase>().ok();
    let source_queue = source.map(|source| source.get().state()).transpose()?;
    let source_queue = source_queue.as_ref().and_then(|source| source.home.queue.as_ref());
    let queue = queue.or(state.home.queue.as_ref().or(source_queue).map(|queue| queue.bind(py)));
    let call = Call::new(array, queue, None)?.after(wait_list(wait_for)?.to_vec());

    let number =
        if source.is_none() && state.item.opaque.is_none() { number_of(value)? } else { None };
    if let Some((number, _)) = number {
        let answers = call.answers();
        if answers == Answers::PyOpenCL && !matches!(number.parts(), (0.0 | 1.0, 0.0)) {
            ArrayBase::count_in_int8(array)?;
        }
        return call
            .write(array, |on, array| {
                on.assign(&array.index(&subscript)?, answers.fitted(number, array.dtype()))
            })
            .map(|()| true);
    }
    let source = match source {
        Some(source) => source.clone(),
        None => {
            transfer::array_from_host(array, value, Some(state.item.descr(py)?.as_any()), queue)?
                .cast_into()?
        }
    };
    source.get().state()?.item.check_cast_to(py, &state.item)?;
    let values = ArrayBase::array(&source)?;
    if call.answers() == Answers::PyOpenCL && values.dtype() == DType::Int8 {
        ArrayBase::count_in_int8(array)?;
    }
    call.write(array, |on, array| {
        let target = array.index(&subscript)?;
        // As in NumPy, the value may have extra leading axes of extent one.
        let extra = values.rank().saturating_sub(target.rank());
        let spare = values.shape()[..extra].iter().take_while(|&&extent| extent == 1).count();
        on.assign(&target, &values.index(&vec![Index::At(0); spare])?)
    })?;
    Ok(true)
}

/// Sets every byte of every element to zero.
#[pyfunction]
#[pyo3(signature = (array, queue=None, wait_for=None))]
fn array_clear<'py>(
    array: &This<'py>,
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
    #[pyo3(from_py_with = ours)] array: &This<'py>,
    dtype: Option<&Object<'py>>,
    order: Option<&str>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Object<'py>> {
    let (py, state) = (array.py(), array.get().state()?);
    let item =
        dtype.map_or_else(|| Ok(state.item.changed_to(py, state.item.dtype)), ItemType::of)?;
    state.item.check_cast_to(py, &item)?;
    let call = Call::new(array, queue, None)?;
    fuse::undisturbed(&[array], || {
        let operand = Operand::of(array)?;
        let expr = operand.expr().cast(item.dtype);
        match order.map(order_of).transpose()? {
            Some(order) => call.run(|on| on.eval_in(expr, order)),
            None => fuse::evaluate(&call, expr),
        }
    })
}

/// The same bytes as items of `dtype`.
#[pyfunction]
fn array_reinterpret<'py>(array: &This<'py>, dtype: &Object<'py>) -> PyResult<Object<'py>> {
    let item = ItemType::of_bytes(PyArrayDescr::new(array.py(), dtype)?)?;
    let state = ArrayBase::view_state(array, |array| array.reinterpret(item.dtype))?;
    ArrayBase::derive(array, State { item, ..state })
}

/// A view of the real or the imaginary parts of a complex array.
#[pyfunction]
fn array_part<'py>(array: &This<'py>, imaginary: bool) -> PyResult<Object<'py>> {
    ArrayBase::view(array, if imaginary { Array::imag } else { Array::real })
}

/// A view in another shape, in C order, or `None` if the strides do not allow one.
#[pyfunction]
fn array_reshape<'py>(
    #[pyo3(from_py_with = ours)] array: &This<'py>,
    shape: &Object<'py>,
) -> PyResult<Option<Object<'py>>> {
    let view = ArrayBase::place(array)?.try_reshape(&shape_of(shape)?).raise()?;
    view.map(|view| ArrayBase::view(array, |_| Ok(view))).transpose()
}

/// The view whose axis `k` is the array's axis `axes[k]`.
#[pyfunction]
fn array_permute<'py>(
    #[pyo3(from_py_with = ours)] array: &This<'py>,
    axes: Vec<isize>,
) -> PyResult<Object<'py>> {
    ArrayBase::view(array, |array| array.permute(&resolve_axes(&axes, array.rank())?))
}

/// A read-only view that is stretched to `shape`.
#[pyfunction]
fn array_broadcast<'py>(
    #[pyo3(from_py_with = ours)] array: &This<'py>,
    shape: &Object<'py>,
) -> PyResult<Object<'py>> {
    let shape = shape_of(shape)?;
    ArrayBase::view(array, |array| array.broadcast_to(&shape))
}

/// Any view of the same memory. The strides and the offset count bytes.
#[pyfunction]
fn array_strided<'py>(
    #[pyo3(from_py_with = ours)] array: &This<'py>,
    shape: &Object<'py>,
    strides: Vec<isize>,
    offset: usize,
) -> PyResult<Object<'py>> {
    let size = array.get().state()?.item.dtype.size();
    let (layout, shift) = layout_of(&shape_of(shape)?, Some(strides), Order::C, offset, size)?;
    let state = ArrayBase::view_state(array, |array| array.with_layout(layout))?;
    ArrayBase::derive(array, State { shift, ..state })
}

/// The widest floating-point type that the array's device computes in.
#[pyfunction]
fn array_default_float<'py>(array: &This<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
    let dtype = Call::new(array, None, None)?.execute(|on| Ok(on.default_float()))?;
    ItemType { dtype, opaque: None }.descr(array.py())
}

fn create<'py>(
    like: &This<'py>,
    work: impl FnOnce(Executor<'_>) -> clkeep::array::Result<Array>,
) -> PyResult<Object<'py>> {
    Call::new(like, None, None)?.run(work)
}

/// The `count` numbers `start`, `start + step`, and so on.
#[pyfunction]
fn array_arange<'py>(
    like: &This<'py>,
    start: &Object<'py>,
    step: &Object<'py>,
    count: usize,
    dtype: &Object<'py>,
) -> PyResult<Object<'py>> {
    let (start, step, dtype) = (scalar_of(start)?, scalar_of(step)?, dtype_of(dtype)?);
    create(like, |on| on.arange(start, step, count, dtype))
}

/// `count` evenly spaced numbers from `start` to `stop`.
#[pyfunction]
fn array_linspace<'py>(
    like: &This<'py>,
    start: &Object<'py>,
    stop: &Object<'py>,
    count: usize,
    endpoint: bool,
    dtype: &Object<'py>,
) -> PyResult<Object<'py>> {
    let (start, stop, dtype) = (scalar_of(start)?, scalar_of(stop)?, dtype_of(dtype)?);
    create(like, |on| on.linspace(start, stop, count, endpoint, dtype))
}

/// A matrix with ones on the diagonal that is `k` above the main one.
#[pyfunction]
fn array_eye<'py>(
    like: &This<'py>,
    rows: usize,
    columns: usize,
    k: isize,
    dtype: &Object<'py>,
) -> PyResult<Object<'py>> {
    let dtype = dtype_of(dtype)?;
    create(like, |on| on.eye(rows, columns, k, dtype))
}

/// NumPy's `triu` if `upper`, and otherwise its `tril`.
#[pyfunction]
fn array_triangle<'py>(
    #[pyo3(from_py_with = ours)] array: &This<'py>,
    k: isize,
    upper: bool,
) -> PyResult<Object<'py>> {
    let values = ArrayBase::array(array)?;
    create(array, |on| if upper { on.triu(&values, k) } else { on.tril(&values, k) })
}

/// Joins arrays along `axis`, in their common type.
#[pyfunction]
#[pyo3(signature = (arrays, axis, queue=None, allocator=None))]
fn array_concat<'py>(
    #[pyo3(from_py_with = ours)] arrays: Vec<This<'py>>,
    axis: isize,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    allocator: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let first =
        arrays.first().ok_or_else(|| PyValueError::new_err("there are no arrays to join"))?;
    for array in &arrays {
        let state = array.get().state()?;
        state.item.check_converts_to(first.py(), &first.get().state()?.item)?;
    }
    let parts: Vec<Array> = arrays.iter().map(ArrayBase::array).collect::<PyResult<_>>()?;
    Call::new(first, queue, allocator)?.run(|on| {
        on.concat(&parts.iter().collect::<Vec<_>>(), resolve_axis(axis, parts[0].rank())?)
    })
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    macro_rules! add {
        ($($function:ident),*) => { $(module.add_function(wrap_pyfunction!($function, module)?)?;)* };
    }
    add!(array_assign, array_clear, array_copy, array_concat, array_triangle);
    add!(array_reinterpret, array_reshape, array_permute, array_broadcast, array_strided);
    add!(array_setup, array_part, array_lose, array_discard);
    add!(array_arange, array_linspace, array_eye, array_default_float);
    Ok(())
}
