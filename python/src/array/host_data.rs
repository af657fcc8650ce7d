//! Host data as people have it, made fit for a device: in native byte order, with nothing hidden.

use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyList, PyTuple};

use super::ArrayRef;
use crate::wrapper::refuse_pyopencls;

/// The most axes that NumPy makes of nested sequences.
const DEEPEST: usize = 64;

/// `dtype` with all its numbers in the host's byte order, which devices share.
pub(super) fn in_native_order(dtype: Bound<'_, PyArrayDescr>) -> PyResult<Bound<'_, PyArrayDescr>> {
    // A struct does not tell of the byte order of the arrays inside it.
    if dtype.kind() != b'V' && dtype.is_native_byteorder() != Some(false) {
        return Ok(dtype);
    }
    let native = dtype.call_method1(intern!(dtype.py(), "newbyteorder"), ("=",))?.cast_into()?;
    Ok(if dtype.is_equiv_to(&native) { dtype } else { native })
}

/// Refuses a masked array whose mask hides any value. Its bytes include those values.
pub(crate) fn refuse_hidden_values(object: &Bound<'_, PyAny>) -> PyResult<()> {
    let py = object.py();
    // By its attributes, since NumPy's class is not the only one: Astropy has another.
    if object.is_exact_instance_of::<PyUntypedArray>()
        || !object.is_instance_of::<PyUntypedArray>()
        || !object.hasattr(intern!(py, "filled"))?
    {
        return Ok(());
    }
    let Some(mask) = object.getattr_opt(intern!(py, "mask"))? else { return Ok(()) };
    match py.import("numpy")?.call_method1("count_nonzero", (mask,))?.extract::<usize>()? {
        0 => Ok(()),
        hidden => Err(PyValueError::new_err(format!(
            "a device array has no mask, and this masked array hides {hidden} of its values: \
             pass array.filled(value), or array.compressed()"
        ))),
    }
}

/// Looks into lists and tuples too, since NumPy drops the masks of their items.
fn refuse_nested_hidden_values(object: &Bound<'_, PyAny>, depth: usize) -> PyResult<()> {
    let look_into = |item| refuse_nested_hidden_values(&item, depth + 1);
    if depth > DEEPEST {
        Err(PyValueError::new_err("the sequences are nested too deeply for an array"))
    } else if let Ok(list) = object.cast::<PyList>() {
        list.iter().try_for_each(look_into)
    } else if let Ok(tuple) = object.cast::<PyTuple>() {
        tuple.iter().try_for_each(look_into)
    } else {
        refuse_hidden_values(object)
    }
}

/// `object` if it is a device array, or else the first one inside nested lists and tuples.
#[pyfunction]
pub(super) fn first_device_array<'py>(object: &Bound<'py, PyAny>) -> Option<ArrayRef<'py>> {
    fn search<'py>(object: &Bound<'py, PyAny>, depth: usize) -> Result<Option<ArrayRef<'py>>, ()> {
        let look_into = |item| search(&item, depth + 1).transpose();
        if depth > DEEPEST {
            // A list that holds itself. Converting it reports that.
            Err(())
        } else if let Ok(list) = object.cast::<PyList>() {
            list.iter().find_map(look_into).transpose()
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            tuple.iter().find_map(look_into).transpose()
        } else {
            Ok(object.cast().ok().cloned())
        }
    }
    search(object, 0).ok().flatten()
}

/// Rules out the usual inputs at once. NumPy would take such an array apart, element by element.
fn may_be_pyopencls_array(object: &Bound<'_, PyAny>) -> bool {
    !(object.is_instance_of::<PyList>()
        || object.is_instance_of::<PyTuple>()
        || object.is_instance_of::<PyFloat>()
        || object.is_instance_of::<PyInt>()
        || object.is_instance_of::<PyUntypedArray>())
}

/// `numpy.asarray(object, dtype)`, by default in native byte order. It refuses hidden values.
#[pyfunction]
#[pyo3(signature = (object, dtype=None))]
pub(super) fn host_array<'py>(
    object: &Bound<'py, PyAny>,
    dtype: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyUntypedArray>> {
    static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static AS_ANY_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = object.py();
    let array = match object.cast_exact::<PyUntypedArray>() {
        Ok(plain) => plain.clone(),
        Err(_) => {
            if may_be_pyopencls_array(object) {
                refuse_pyopencls(object)?;
            }
            refuse_nested_hidden_values(object, 0)?;
            // A variable of a file becomes a masked array only when it is read.
            let array = AS_ANY_ARRAY.import(py, "numpy", "asanyarray")?.call1((object, dtype))?;
            refuse_hidden_values(&array)?;
            array.cast_into()?
        }
    };
    let wanted = match dtype {
        Some(dtype) => PyArrayDescr::new(py, dtype)?,
        None => in_native_order(array.dtype())?,
    };
    if array.is_exact_instance_of::<PyUntypedArray>() && wanted.is(array.dtype()) {
        return Ok(array);
    }
    Ok(AS_ARRAY.import(py, "numpy", "asarray")?.call1((array, wanted))?.cast_into()?)
}
