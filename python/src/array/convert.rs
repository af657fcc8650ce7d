//! Between Python's values and the engine's.

use clkeep::array::{self, DType, Index, Kind, Order, Scalar, Shape};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyList, PyRange, PySlice, PyTuple, PyType};
use smallvec::SmallVec;

use super::class::ArrayBase;
use super::host_data::in_native_order;
use crate::error::{exception, refusal};

/// The exception for the error of an operation whose operands may be of another context.
#[cold]
pub(crate) fn array_exception(error: array::Error) -> PyErr {
    match error {
        array::Error::Refused { call, status, cause }
            if status == clkeep::sys::CL_INVALID_CONTEXT =>
        {
            refusal(call, status, format!("{cause}. Copy an array between contexts with to_device"))
        }
        other => exception(other),
    }
}

/// An element type, with NumPy's description of it where the engine knows only its size.
pub(crate) struct ItemType {
    pub dtype: DType,
    pub opaque: Option<Py<PyArrayDescr>>,
}

impl ItemType {
    /// The type of new elements, from anything that `numpy.dtype` takes, in native byte order.
    pub fn of(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::of_bytes(in_native_order(PyArrayDescr::new(object.py(), object)?)?)
    }

    /// The type that existing bytes are said to have. In another byte order it is opaque.
    pub fn of_bytes(descr: Bound<'_, PyArrayDescr>) -> PyResult<Self> {
        let kind = match descr.kind() {
            _ if descr.is_native_byteorder() == Some(false) => Kind::Opaque,
            b'b' => Kind::Bool,
            b'u' => Kind::Unsigned,
            b'i' => Kind::Signed,
            b'f' => Kind::Float,
            b'c' => Kind::Complex,
            _ => Kind::Opaque,
        };
        if let Some(dtype) = DType::of(kind, descr.itemsize()) {
            return Ok(ItemType { dtype, opaque: None });
        }
        match u32::try_from(descr.itemsize()) {
            Ok(size @ 1..) if !descr.has_object() => {
                Ok(ItemType { dtype: DType::Opaque(size), opaque: Some(descr.unbind()) })
            }
            _ => Err(PyTypeError::new_err(format!(
                "a device array cannot hold items of dtype {descr}"
            ))),
        }
    }

    /// `dtype`, described as this type is if it is opaque.
    pub fn changed_to(&self, py: Python<'_>, dtype: DType) -> Self {
        let opaque = self.opaque.as_ref().filter(|_| dtype == self.dtype);
        ItemType { dtype, opaque: opaque.map(|descr| descr.clone_ref(py)) }
    }

    pub fn descr<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
        static PLAIN: PyOnceLock<Vec<Py<PyArrayDescr>>> = PyOnceLock::new();
        let describe = |dtype: &DType| PyArrayDescr::new(py, dtype.to_string()).map(Bound::unbind);
        let plain = PLAIN.get_or_try_init(py, || DType::ALL.iter().map(describe).collect())?;
        match (&self.opaque, DType::ALL.iter().position(|&dtype| dtype == self.dtype)) {
            (Some(descr), _) => Ok(descr.bind(py).clone()),
            (None, Some(at)) => Ok(plain[at].bind(py).clone()),
            (None, None) => PyArrayDescr::new(py, format!("V{}", self.dtype.size())),
        }
    }

    /// Like [`check_converts_to`](Self::check_converts_to), with NumPy's warning for complex numbers.
    pub fn check_cast_to(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        self.check_converts_to(py, other)?;
        if self.dtype.kind() == Kind::Complex
            && !matches!(other.dtype.kind(), Kind::Complex | Kind::Bool)
        {
            let category = py.import("numpy.exceptions")?.getattr("ComplexWarning")?;
            PyErr::warn(py, &category, c"a real type drops the imaginary parts: use .real", 1)?;
        }
        Ok(())
    }

    /// Refuses to mix an opaque type with any other, even one of its size.
    pub fn check_converts_to(&self, py: Python<'_>, other: &Self) -> PyResult<()> {
        if self.opaque.is_some() || other.opaque.is_some() {
            let (from, to) = (self.descr(py)?, other.descr(py)?);
            if !from.is_equiv_to(&to) {
                return Err(PyTypeError::new_err(format!(
                    "cannot convert {from} to {to} on the device"
                )));
            }
        }
        Ok(())
    }
}

/// From anything that `numpy.dtype` takes.
pub(crate) fn dtype_of(object: &Bound<'_, PyAny>) -> PyResult<DType> {
    Ok(ItemType::of(object)?.dtype)
}

/// The value of a Python or NumPy number, and the latter's type.
pub(crate) fn number_of(object: &Bound<'_, PyAny>) -> PyResult<Option<(Scalar, Option<DType>)>> {
    static NUMPY_SCALAR: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = object.py();
    let is_builtin = object.is_exact_instance_of::<PyFloat>() || object.is_instance_of::<PyInt>();
    if !is_builtin && let Some(dtype) = real_numpy_type(object)? {
        let value = match dtype.kind() {
            Kind::Float => object.extract::<f64>()?.into(),
            Kind::Signed => object.extract::<i64>()?.into(),
            _ => object.extract::<u64>()?.into(),
        };
        return Ok(Some((value, Some(dtype))));
    } else if !is_builtin && object.is_instance(NUMPY_SCALAR.import(py, "numpy", "generic")?)? {
        let dtype = dtype_of(&object.getattr(intern!(py, "dtype"))?)?;
        let value = builtin_number(&object.call_method0(intern!(py, "item"))?)?;
        return Ok(
            value.map(|value| (value, Some(dtype).filter(|dtype| dtype.kind() != Kind::Opaque)))
        );
    }
    Ok(builtin_number(object)?.map(|value| (value, None)))
}

/// The type of one of NumPy's own integers or floats. Asking the number takes ten times as long.
fn real_numpy_type(object: &Bound<'_, PyAny>) -> PyResult<Option<DType>> {
    static CLASSES: PyOnceLock<Vec<(Py<PyType>, DType)>> = PyOnceLock::new();
    let py = object.py();
    let classes = CLASSES.get_or_try_init(py, || {
        let real = DType::ALL.iter().filter(|it| it.is_integer() || it.kind() == Kind::Float);
        let class = |&dtype: &DType| {
            Ok((ItemType { dtype, opaque: None }.descr(py)?.typeobj().unbind(), dtype))
        };
        real.map(class).collect::<PyResult<_>>()
    })?;
    let own = object.get_type_ptr().cast();
    Ok(classes.iter().find(|(class, _)| class.as_ptr() == own).map(|&(_, dtype)| dtype))
}

fn builtin_number(object: &Bound<'_, PyAny>) -> PyResult<Option<Scalar>> {
    Ok(Some(if let Ok(value) = object.cast::<PyFloat>() {
        Scalar::Float(value.value())
    } else if let Ok(value) = object.cast::<PyBool>() {
        Scalar::Bool(value.is_true())
    } else if object.is_instance_of::<PyInt>() {
        let small = object.extract::<i64>().map(i128::from);
        match small.or_else(|_| object.extract::<i128>()) {
            Ok(value) => Scalar::Int(value),
            Err(_) => Scalar::HugeInt(object.extract()?),
        }
    } else if let Ok(value) = object.cast::<PyComplex>() {
        Scalar::Complex(value.real(), value.imag())
    } else {
        return Ok(None);
    }))
}

/// The value of a Python or NumPy number.
pub(crate) fn scalar_of(object: &Bound<'_, PyAny>) -> PyResult<Scalar> {
    match number_of(object)? {
        Some((value, _)) => Ok(value),
        None => Err(PyTypeError::new_err(format!(
            "expected a number, not {}",
            object.get_type().name()?
        ))),
    }
}

/// `value` as an array on the device of `like`, if it is a sequence or a host array and `like`
/// follows NumPy. That class converts it, since it knows which types its device has.
#[inline]
pub(crate) fn converted_beside<'py>(
    like: &Bound<'py, ArrayBase>,
    value: &Bound<'py, PyAny>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    if value.is_instance_of::<ArrayBase>() || value.is_exact_instance_of::<PyFloat>() {
        return Ok(None);
    }
    let is_data = value.is_instance_of::<PyList>()
        || value.is_instance_of::<PyTuple>()
        || value.is_instance_of::<PyRange>()
        || value.cast::<PyUntypedArray>().is_ok_and(|it| b"buifc".contains(&it.dtype().kind()));
    let applies = is_data && !like.get().state()?.inherited.is_cl_array;
    applies.then(|| like.call_method1(intern!(like.py(), "_on_device"), (value,))).transpose()
}

/// From an integer or a sequence of them.
pub(crate) fn shape_of(object: &Bound<'_, PyAny>) -> PyResult<Shape> {
    let refuse = |_| {
        PyValueError::new_err(format!("a shape is made of non-negative integers, not {object:?}"))
    };
    // An array with no axes can be iterated over, but it has no length.
    match !object.is_exact_instance_of::<PyInt>() && object.len().is_ok() {
        true => object.try_iter()?.map(|extent| extent?.extract().map_err(refuse)).collect(),
        false => Ok(Shape::from_slice(&[object.extract().map_err(refuse)?])),
    }
}

/// Axes, shifts or extents that may be negative.
pub(crate) type Integers = SmallVec<[isize; 4]>;

/// From an integer, or anything that yields integers.
pub(crate) fn integers_of(object: &Bound<'_, PyAny>) -> PyResult<Integers> {
    if let Ok(tuple) = object.cast::<PyTuple>() {
        return tuple.iter().map(|item| item.extract()).collect();
    }
    match object.extract() {
        Ok(single) => Ok(Integers::from_slice(&[single])),
        Err(error) => object.try_iter().map_err(|_| error)?.map(|item| item?.extract()).collect(),
    }
}

/// Like [`integers_of`], with `None` for all axes.
pub(crate) fn axes_of(object: &Bound<'_, PyAny>) -> PyResult<Option<Integers>> {
    if object.is_none() { Ok(None) } else { integers_of(object).map(Some) }
}

/// An integer, or if it is beyond the end of every axis, another such that the engine can take.
pub(crate) fn clamped_integer(object: &Bound<'_, PyAny>) -> PyResult<isize> {
    match object.extract::<isize>() {
        Err(error) if error.is_instance_of::<PyOverflowError>(object.py()) => {
            Ok(if object.gt(0)? { isize::MAX } else { -isize::MAX })
        }
        fitting => Ok(fitting?.max(-isize::MAX)),
    }
}

pub(crate) fn order_of(name: &str) -> PyResult<Order> {
    match name {
        "C" | "c" => Ok(Order::C),
        "F" | "f" => Ok(Order::F),
        _ => Err(PyValueError::new_err(format!("order must be 'C' or 'F', not '{name}'"))),
    }
}

/// The entries of `key` if all are integers, slices, `None` or `...`.
pub(crate) fn subscript_of(key: &Bound<'_, PyAny>) -> PyResult<Option<SmallVec<[Index; 4]>>> {
    let Ok(entries) = key.cast::<PyTuple>() else {
        return Ok(index_of(key)?.map(|entry| SmallVec::from_slice(&[entry])));
    };
    let mut subscript = SmallVec::new();
    for entry in entries.iter_borrowed() {
        let Some(index) = index_of(&entry)? else { return Ok(None) };
        subscript.push(index);
    }
    Ok(Some(subscript))
}

/// `entry` if it is an integer, a slice, `None` or `...`.
pub(crate) fn index_of(entry: &Bound<'_, PyAny>) -> PyResult<Option<Index>> {
    let py = entry.py();
    Ok(if entry.is_none() {
        Some(Index::NewAxis)
    } else if entry.is(py.Ellipsis()) {
        Some(Index::Ellipsis)
    } else if entry.is_instance_of::<PySlice>() {
        let (mut start, mut stop, mut step) = (0, 0, 0);
        // SAFETY: the object is a slice, and the three places are writable.
        if unsafe { pyo3::ffi::PySlice_Unpack(entry.as_ptr(), &mut start, &mut stop, &mut step) }
            < 0
        {
            return Err(PyErr::fetch(py));
        }
        // A bound that was left out now lies beyond its end of every axis.
        Some(Index::Slice { start: Some(start), stop: Some(stop), step })
    } else if is_position(entry)? {
        Some(Index::At(clamped_integer(entry)?))
    } else {
        None
    })
}

/// Whether `entry` is one integer. Bools and arrays have `__index__` too, but pick in other ways.
fn is_position(entry: &Bound<'_, PyAny>) -> PyResult<bool> {
    if entry.is_instance_of::<PyInt>() {
        return Ok(!entry.is_instance_of::<PyBool>());
    } else if let Ok(array) = entry.cast::<ArrayBase>() {
        return array.get().state().map(|state| state.is_scalar && state.item.dtype.is_integer());
    } else if entry.is_instance_of::<PyUntypedArray>() {
        return Ok(false);
    }
    match number_of(entry)? {
        Some((number, _)) => Ok(matches!(number, Scalar::Int(_))),
        None => entry.hasattr(intern!(entry.py(), "__index__")),
    }
}
