//! `array[key]` and `array[key] = value`, and the functions that pick by indices.

use clkeep::array::{Array, DType, Index, Key, Kind};
use numpy::{PyArrayDescrMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use smallvec::SmallVec;

use super::call::Call;
use super::class::ArrayBase;
use super::conventions::Conventions;
use super::convert::{converted_beside, index_of, number_of, subscript_of};
use super::host_data::{first_device_array, host_array};
use super::state::Data;
use super::transfer::array_from_host;
use super::{ArrayRef, Object};
use crate::error::Raise;
use crate::event::wait_list;
use crate::queue::PyQueue;
use crate::wrapper::ours;

/// One entry of a Python key.
pub(super) enum Entry<'py> {
    Basic(Index),
    /// With the Python array, which keeps a Python allocator's memory from being recycled.
    Array(Array, #[expect(dead_code, reason = "it is only kept alive")] ArrayRef<'py>),
}

type Entries<'py> = SmallVec<[Entry<'py>; 3]>;

/// The entries of `key`. Arrays on the host and lists are uploaded next to `array`.
pub(super) fn entries_of<'py>(
    array: &ArrayRef<'py>,
    key: &Object<'py>,
    queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<Entries<'py>> {
    let convert = |entry: &Object<'py>| match index_of(entry)? {
        Some(basic) => Ok(Entry::Basic(basic)),
        None => {
            let owner = index_array(array, entry, queue)?;
            Ok(Entry::Array(ArrayBase::array(&owner)?, owner))
        }
    };
    match key.cast::<PyTuple>() {
        Ok(entries) => entries.iter().map(|entry| convert(&entry)).collect(),
        Err(_) => std::iter::once(convert(key)).collect(),
    }
}

pub(super) fn key_of<'a>(entries: &'a Entries<'_>) -> SmallVec<[Key<'a>; 4]> {
    let key = |entry: &'a Entry<'_>| match entry {
        Entry::Basic(basic) => Key::Basic(*basic),
        Entry::Array(array, _) => Key::Array(array),
    };
    entries.iter().map(key).collect()
}

/// `entry` as an array of integers or bools on the device of `like`.
fn index_array<'py>(
    like: &ArrayRef<'py>,
    entry: &Object<'py>,
    queue: Option<&Bound<'py, PyQueue>>,
) -> PyResult<ArrayRef<'py>> {
    let check = |dtype: Bound<'py, numpy::PyArrayDescr>| match dtype.kind() {
        b'b' | b'i' | b'u' => Ok(()),
        _ => Err(PyIndexError::new_err(format!(
            "an index is an integer, a slice, an ellipsis, None, or an array of integers or \
             bools, not {dtype}"
        ))),
    };
    if let Ok(array) = entry.cast::<ArrayBase>() {
        return check(array.get().state()?.item.descr(like.py())?).map(|()| array.clone());
    }
    if let Some(array) = holding_device_arrays(like, entry)? {
        return index_array(like, &array, queue);
    }
    // NumPy would make floats of an empty list.
    let is_list = entry.is_instance_of::<PyList>() || entry.is_instance_of::<PyTuple>();
    let int64 = numpy::dtype::<i64>(like.py()).into_any();
    let host = host_array(entry, (is_list && entry.is_empty()?).then_some(&int64))?;
    check(host.dtype())?;
    Ok(array_from_host(like, &host, None, queue)?.cast_into()?)
}

/// The array that a sequence with device arrays in it makes, without downloading them.
fn holding_device_arrays<'py>(
    like: &ArrayRef<'py>,
    sequence: &Object<'py>,
) -> PyResult<Option<Object<'py>>> {
    let holds_some =
        !sequence.is_instance_of::<ArrayBase>() && first_device_array(sequence).is_some();
    if holds_some { converted_beside(like, sequence) } else { Ok(None) }
}

/// `array[key]`.
pub(super) fn get<'py>(array: &ArrayRef<'py>, key: &Object<'py>) -> PyResult<Object<'py>> {
    if let Some(subscript) = subscript_of(key)? {
        return get_basic(array, &subscript);
    }
    let (entries, source) = (entries_of(array, key, None)?, ArrayBase::array(array)?);
    Call::new(array, None, None)?.run(|on| on.get(&source, &key_of(&entries)))
}

/// The same for a key that holds no array.
fn get_basic<'py>(array: &ArrayRef<'py>, subscript: &[Index]) -> PyResult<Object<'py>> {
    let own = array.get().state()?;
    let is_element = subscript.len() == own.layout.rank()
        && subscript.iter().all(|index| matches!(index, Index::At(_)));
    // As in NumPy it is a copy, or else `a[i], a[j] = a[j], a[i]` would lose an element.
    let is_copy = !own.inherited.is_cl_array && (is_element || own.is_scalar);
    if is_copy && is_element && own.misalignment == 0 && matches!(own.data, Data::Deferred(_)) {
        let element = own.lazy_place(array.py())?.index(subscript).raise()?;
        return Call::new(array, None, None)?.run_lazily(|on| on.eval(&element));
    }
    drop(own);
    let state = ArrayBase::view_state(array, |array| array.index(subscript))?;
    match is_copy {
        true => ArrayBase::copy_of_view(array, &state, is_element),
        false => ArrayBase::derive(array, state),
    }
}

/// `array[key] = value`.
#[pyfunction]
#[pyo3(signature = (array, key, value, queue=None, wait_for=None))]
pub(super) fn array_assign<'py>(
    array: &ArrayRef<'py>,
    key: &Object<'py>,
    value: &Object<'py>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    wait_for: Option<&Object<'py>>,
) -> PyResult<()> {
    let (py, state) = (array.py(), array.get().state()?);
    let subscript = subscript_of(key)?;
    if let Some(subscript) = &subscript
        && state.misalignment != 0
        && !key.is(py.Ellipsis())
    {
        // Only the elements that change go through an aligned copy.
        let part = ArrayBase::view(array, |array| array.index(subscript))?.cast_into()?;
        return array_assign(&part, py.Ellipsis().bind(py), value, queue, wait_for);
    }
    let stacked = holding_device_arrays(array, value)?;
    let source = stacked.as_ref().unwrap_or(value).cast::<ArrayBase>().ok();
    if let Some(source) = source.filter(|_| state.item.dtype.is_integer())
        && source.get().state().map(|it| it.is_scalar && it.item.dtype.kind() == Kind::Float)?
    {
        // NumPy refuses a single number that no integer stands for, and only its value can tell.
        return array_assign(array, key, &source.call_method0("_item")?, queue, wait_for);
    }
    let call =
        Call::with_any_queue(array, source, queue, None)?.after(wait_list(wait_for)?.to_vec());
    let (queue, conventions) = (Some(call.python_queue()), call.conventions());
    let entries = if subscript.is_some() { Entries::new() } else { entries_of(array, key, queue)? };

    let number =
        if source.is_none() && state.item.opaque.is_none() { number_of(value)? } else { None };
    if let Some((number, _)) = number {
        if conventions == Conventions::PyOpenCL && !matches!(number.parts(), (0.0 | 1.0, 0.0)) {
            ArrayBase::count_in_int8(array)?;
        }
        let number = conventions.fitted(number, array.get().state()?.item.dtype);
        // Only such storage lets the write wait. Any other would gain nothing by becoming it.
        return match subscript {
            Some(subscript) if matches!(state.data, Data::Deferred(_)) => {
                call.write_lazily(array, |on, array| on.set(array, &subscript, number))
            }
            Some(basic) => call.write(array, |on, it| on.lazy().set(&it.into(), &basic, number)),
            None => call.write(array, |on, array| on.set(array, &key_of(&entries), number)),
        };
    }
    let source = match source {
        Some(source) => source.clone(),
        None => array_from_host(array, value, Some(state.item.descr(py)?.as_any()), queue)?
            .cast_into()?,
    };
    source.get().state()?.item.check_cast_to(py, &state.item)?;
    if conventions == Conventions::PyOpenCL && source.get().state()?.item.dtype == DType::Int8 {
        ArrayBase::count_in_int8(array)?;
    }
    if let Some(subscript) = subscript {
        let values = ArrayBase::lazy(&source)?;
        return call.write_lazily(array, |on, array| on.set(array, &subscript, &values));
    }
    let values = ArrayBase::array(&source)?;
    call.write(array, |on, array| on.set(array, &key_of(&entries), &values))
}

/// The entries at `indices` along `axis`, or of the flattened array.
#[pyfunction]
#[pyo3(signature = (x, indices, axis=None, *, queue=None, wait_for=None))]
fn take<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    indices: &Object<'py>,
    axis: Option<isize>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    wait_for: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    let owner = index_array(x, indices, queue)?;
    let (input, indices) = (ArrayBase::array(x)?, ArrayBase::array(&owner)?);
    let call = Call::new(x, queue, None)?.after(wait_list(wait_for)?.to_vec());
    call.run(|on| on.take(&input, &indices, axis))
}

/// Assigns `values`, repeated as needed, to the positions `indices` of the flattened array.
#[pyfunction]
#[pyo3(signature = (x, indices, values, *, queue=None, wait_for=None))]
fn put<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] indices: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] values: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
    wait_for: Option<&Object<'py>>,
) -> PyResult<()> {
    values.get().state()?.item.check_cast_to(x.py(), &x.get().state()?.item)?;
    let (indices, values) = (ArrayBase::array(indices)?, ArrayBase::array(values)?);
    let call = Call::new(x, queue, None)?.after(wait_list(wait_for)?.to_vec());
    call.write(x, |on, target| on.put(target, &indices, &values))
}

/// For each of `indices`, the element at that index of `axis`.
#[pyfunction]
fn take_along_axis<'py>(
    #[pyo3(from_py_with = ours)] x: &ArrayRef<'py>,
    #[pyo3(from_py_with = ours)] indices: &ArrayRef<'py>,
    axis: isize,
) -> PyResult<Object<'py>> {
    let (input, indices) = (ArrayBase::array(x)?, ArrayBase::array(indices)?);
    Call::new(x, None, None)?.run(|on| on.take_along_axis(&input, &indices, axis))
}

/// For each axis, the indices of the non-zero elements.
#[pyfunction]
fn nonzero<'py>(#[pyo3(from_py_with = ours)] x: &ArrayRef<'py>) -> PyResult<Vec<Object<'py>>> {
    let input = ArrayBase::array(x)?;
    Call::new(x, None, None)?.run_many(|on| on.nonzero(&input))
}

register!(array_assign, take, put, take_along_axis, nonzero);
