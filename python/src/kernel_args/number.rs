//! Converts one number to the type of a parameter.

use clkeep::{NumberKind, NumberType};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyType};

use super::Bytes;
use crate::export::Export;

/// A real number, and its width in bytes if its type has one.
#[derive(Clone, Copy)]
pub(super) enum Number {
    Integer(i128, Option<usize>),
    Float(f64),
}

/// `numpy.asarray(object, dtype)`.
pub(super) fn as_array<'py>(
    object: &Bound<'py, PyAny>,
    dtype: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    AS_ARRAY.import(object.py(), "numpy", "asarray")?.call1((object, dtype))
}

pub(super) fn number_type(dtype: &Bound<'_, PyArrayDescr>) -> Option<NumberType> {
    let kind = match dtype.kind() {
        b'i' => NumberKind::Signed,
        b'u' | b'b' => NumberKind::Unsigned,
        b'f' => NumberKind::Float,
        _ => return None,
    };
    Some(NumberType { kind, width: dtype.itemsize(), lanes: 1 }).filter(|number| number.width <= 8)
}

impl Number {
    /// Reads a Python number, a NumPy scalar, or an array of one real number.
    #[inline]
    pub fn of(object: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        static SCALAR: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        static INT32: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        static FLOAT32: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let py = object.py();
        if let Ok(float) = object.cast::<PyFloat>() {
            return Ok(Some(Self::Float(float.value())));
        } else if object.is_instance_of::<PyInt>() {
            let integer = object.extract::<i64>().map(i128::from).or_else(|_| object.extract())?;
            return Ok(Some(Self::Integer(integer, None)));
        } else if object.get_type_ptr() == INT32.import(py, "numpy", "int32")?.as_type_ptr() {
            // This and the next are the commonest arguments, and skip the look-ups below.
            return Ok(Some(Self::Integer(object.extract::<i64>()?.into(), Some(4))));
        } else if object.get_type_ptr() == FLOAT32.import(py, "numpy", "float32")?.as_type_ptr() {
            return Ok(Some(Self::Float(object.extract()?)));
        } else if let Ok(array) = object.cast::<PyUntypedArray>() {
            let is_one_number = array.len() == 1 && number_type(&array.dtype()).is_some();
            return if is_one_number {
                // As a plain array, since an item of a subclass may be an array again.
                crate::array::refuse_hidden_values(object)?;
                Self::of(&as_array(object, &array.dtype())?.getattr("flat")?.get_item(0)?)
            } else {
                Ok(None)
            };
        } else if !object.is_instance(SCALAR.import(py, "numpy", "generic")?)? {
            return Ok(None);
        }
        let dtype = object.getattr(pyo3::intern!(py, "dtype"))?.cast_into::<PyArrayDescr>()?;
        let sized = |integer| Some(Self::Integer(integer, Some(dtype.itemsize())));
        Ok(match dtype.kind() {
            b'i' => sized(object.extract::<i64>()?.into()),
            b'u' => sized(object.extract::<u64>()?.into()),
            b'b' => sized(object.is_truthy()?.into()),
            b'f' => Some(Self::Float(object.extract()?)),
            _ => None,
        })
    }

    #[inline(never)]
    pub fn as_float(self) -> f64 {
        match self {
            Self::Integer(integer, _) => integer as f64,
            Self::Float(float) => float,
        }
    }

    /// The bytes of this number as `wanted`, or an error if that would change its meaning.
    #[inline]
    pub fn convert(self, py: Python<'_>, wanted: NumberType) -> PyResult<Bytes> {
        let NumberType { kind, width, lanes } = wanted;
        if lanes > 1 {
            return Err(PyTypeError::new_err(format!("it takes {lanes} numbers, not one")));
        }
        let (integer, own_width) = match (self, kind) {
            (Self::Float(float), NumberKind::Float) => return float_bytes(py, float, width),
            (_, NumberKind::Float) => return float_bytes(py, self.as_float(), width),
            (Self::Integer(integer, own_width), _) => (integer, own_width),
            (Self::Float(float), _) if float.fract() == 0.0 => (float as i128, None),
            (Self::Float(float), _) => {
                return Err(PyTypeError::new_err(format!("it takes an integer, not {float}")));
            }
        };
        let span = 1i128 << (8 * width);
        let lowest = if kind == NumberKind::Signed { -span / 2 } else { 0 };
        // Between signed and unsigned types of one width, C and PyOpenCL both keep the bits.
        if own_width != Some(width) && !(lowest..lowest + span).contains(&integer) {
            return Err(PyOverflowError::new_err(format!("{integer} is out of its range")));
        }
        let bytes = integer.to_ne_bytes();
        Ok(Bytes::from_slice(if cfg!(target_endian = "little") {
            &bytes[..width]
        } else {
            &bytes[16 - width..]
        }))
    }
}

#[inline]
pub(super) fn float_bytes(py: Python<'_>, float: f64, width: usize) -> PyResult<Bytes> {
    match width {
        8 => Ok(Bytes::from_slice(&float.to_ne_bytes())),
        4 => Ok(Bytes::from_slice(&(float as f32).to_ne_bytes())),
        _ => {
            let half = as_array(&PyFloat::new(py, float), pyo3::intern!(py, "float16"))?;
            Ok(Export::new(&half, false)?.to_bytes())
        }
    }
}
