//! Turns Python objects into kernel arguments, guided by the kernel's signature.

use clkeep::{Arg, Kernel, NumberKind, NumberType, Queue, Sampler, sys};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyType};
use smallvec::SmallVec;

use crate::error::refusal;
use crate::export::Export;
use crate::image::PySampler;
use crate::memory::{Held, memory_of};
use crate::queue::PyQueue;

type Bytes = SmallVec<[u8; 16]>;

/// A kernel argument that stands for `size` bytes of local memory.
#[pyclass(name = "LocalMemory", module = "clkeep", frozen, get_all)]
pub(crate) struct PyLocalMemory {
    size: usize,
}

#[pymethods]
impl PyLocalMemory {
    #[new]
    fn new(size: usize) -> Self {
        Self { size }
    }
}

/// An argument that owns what it needs.
pub(crate) enum Argument {
    Memory(Held),
    Array(clkeep::Memory),
    Value(Bytes),
    Local(usize),
    Null,
    Sampler(Sampler),
    Queue(Queue),
}

impl Argument {
    /// `declared` gives the parameter's entry from `set_scalar_arg_dtypes`.
    #[inline]
    pub(crate) fn new<'py>(
        kernel: &Kernel,
        index: usize,
        object: &Bound<'py, PyAny>,
        declared: impl FnOnce() -> Option<Bound<'py, PyArrayDescr>>,
    ) -> PyResult<Self> {
        let refuse = |cause| refuse(object.py(), kernel, index, cause);
        let wanted = kernel.parameters().get(index).and_then(|parameter| parameter.number_type);
        if let Some(wanted) = wanted
            && let Some(number) = Number::of(object).map_err(refuse)?
        {
            return number.convert(object.py(), wanted).map(Self::Value).map_err(refuse);
        } else if let Some(held) = memory_of(object, kernel.context())? {
            return Ok(Self::Memory(held));
        } else if object.is_none() {
            return Ok(Self::Null);
        } else if let Some(memory) = crate::array::kernel_memory(object)? {
            return Ok(Self::Array(memory));
        } else if let Ok(local) = object.cast_exact::<PyLocalMemory>() {
            return Ok(Self::Local(local.get().size));
        } else if let Ok(sampler) = object.cast::<PySampler>() {
            return Ok(Self::Sampler(sampler.get().0.clone()));
        } else if let Ok(queue) = object.cast::<PyQueue>() {
            return Ok(Self::Queue(queue.get().handle()?.clone()));
        }
        value(object, declared().as_ref()).map(Self::Value).map_err(refuse)
    }

    /// A kernel may write whatever it is given: even `const` can be cast away.
    #[inline]
    pub(crate) fn as_arg(&self) -> Arg<'_> {
        match self {
            Self::Memory(held) => Arg::Write(&held.memory),
            Self::Array(memory) => Arg::Write(memory),
            Self::Value(bytes) => Arg::Value(bytes),
            Self::Local(size) => Arg::Local(*size),
            Self::Null => Arg::Null,
            Self::Sampler(sampler) => Arg::Sampler(sampler),
            Self::Queue(queue) => Arg::Queue(queue),
        }
    }
}

/// A real number, and its width in bytes if its type has one.
#[derive(Clone, Copy)]
enum Number {
    Integer(i128, Option<usize>),
    Float(f64),
}

/// The error for an argument whose conversion raised `cause`.
#[cold]
fn refuse(py: Python<'_>, kernel: &Kernel, index: usize, cause: PyErr) -> PyErr {
    if !cause.is_instance_of::<pyo3::exceptions::PyException>(py) {
        return cause;
    }
    let reason = format!("{}: {}", kernel.describe_parameter(index), cause.value(py));
    refusal("clSetKernelArg", sys::CL_INVALID_ARG_VALUE, reason)
}

/// The bytes of a value that the kernel's signature says too little about.
fn value(object: &Bound<'_, PyAny>, declared: Option<&Bound<'_, PyArrayDescr>>) -> PyResult<Bytes> {
    if let Some((number, wanted)) = Number::of(object)?.zip(declared.and_then(number_type)) {
        return number.convert(object.py(), wanted);
    }
    let is_python_number =
        object.is_instance_of::<PyInt>() || object.is_exact_instance_of::<PyFloat>();
    match declared {
        Some(dtype) if !object.is_instance_of::<pyo3::types::PyBytes>() => {
            through_numpy(object, dtype)
        }
        None if is_python_number => Err(PyTypeError::new_err(
            "a Python number fits only a parameter that is declared with a built-in scalar type. \
             Pass a NumPy scalar or device memory, or call set_scalar_arg_dtypes",
        )),
        _ => Ok(Export::new(object, false)?.to_bytes()),
    }
}

fn through_numpy<'py>(object: &Bound<'py, PyAny>, dtype: &Bound<'py, PyAny>) -> PyResult<Bytes> {
    static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let array = AS_ARRAY.import(object.py(), "numpy", "asarray")?.call1((object, dtype))?;
    Ok(Export::new(&array, false)?.to_bytes())
}

fn number_type(dtype: &Bound<'_, PyArrayDescr>) -> Option<NumberType> {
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
    fn of(object: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        static SCALAR: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        static INT32: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let py = object.py();
        if let Ok(float) = object.cast::<PyFloat>() {
            return Ok(Some(Self::Float(float.value())));
        } else if object.is_instance_of::<PyInt>() {
            let integer = object.extract::<i64>().map(i128::from).or_else(|_| object.extract())?;
            return Ok(Some(Self::Integer(integer, None)));
        } else if object.get_type_ptr() == INT32.import(py, "numpy", "int32")?.as_type_ptr() {
            // The commonest argument of all, without the look-ups below.
            return Ok(Some(Self::Integer(object.extract::<i64>()?.into(), Some(4))));
        } else if let Ok(array) = object.cast::<PyUntypedArray>() {
            let is_one_number = array.len() == 1 && number_type(&array.dtype()).is_some();
            return if is_one_number {
                Self::of(&array.getattr("flat")?.get_item(0)?)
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

    /// The bytes of this number as `wanted`, or an error if that would change its meaning.
    #[inline]
    fn convert(self, py: Python<'_>, wanted: NumberType) -> PyResult<Bytes> {
        let NumberType { kind, width, lanes } = wanted;
        if lanes > 1 {
            return Err(PyTypeError::new_err(format!("it takes {lanes} numbers, not one")));
        }
        let (integer, own_width) = match (self, kind) {
            (Self::Float(float), NumberKind::Float) => return float_bytes(py, float, width),
            (Self::Integer(integer, _), NumberKind::Float) => {
                return float_bytes(py, integer as f64, width);
            }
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
fn float_bytes(py: Python<'_>, float: f64, width: usize) -> PyResult<Bytes> {
    match width {
        8 => Ok(Bytes::from_slice(&float.to_ne_bytes())),
        4 => Ok(Bytes::from_slice(&(float as f32).to_ne_bytes())),
        _ => through_numpy(&PyFloat::new(py, float), pyo3::intern!(py, "float16")),
    }
}
