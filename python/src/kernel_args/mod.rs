//! Turns Python objects into kernel arguments, guided by the kernel's signature.

mod declared;
mod item;
mod number;

use clkeep::array::DType;
use clkeep::{AddressSpace, Arg, Kernel, NumberKind, NumberType, Parameter, SpinMutex};
use clkeep::{Queue, Sampler, sys};
use numpy::{PyArrayDescr, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyComplex, PyFloat, PyInt, PyType};
use smallvec::SmallVec;

use crate::error::{Raise, refusal};
use crate::export::Export;
use crate::image::PySampler;
use crate::memory::{Held, memory_of};
use crate::queue::PyQueue;
use crate::wrapper::explain;
pub(crate) use declared::DeclaredType;
use item::{Item, Shape};
use number::{Number, as_array, float_bytes, number_type};

type Bytes = SmallVec<[u8; 16]>;

/// A kernel argument that stands for `size` bytes of local memory.
#[pyclass(name = "LocalMemory", module = "clkeep", frozen, get_all)]
struct PyLocalMemory {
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
    /// A kernel is ordered as if it wrote all that it is given: even `const` can be cast away.
    #[inline]
    pub(crate) fn as_arg(&self) -> Arg<'_> {
        match self {
            Self::Memory(Held { memory, .. }) | Self::Array(memory) => Arg::Write(memory),
            Self::Value(bytes) => Arg::Value(bytes),
            Self::Local(size) => Arg::Local(*size),
            Self::Null => Arg::Null,
            Self::Sampler(sampler) => Arg::Sampler(sampler),
            Self::Queue(queue) => Arg::Queue(queue),
        }
    }
}

/// A dtype for some of a kernel's parameters. Dtypes refer to nothing that could lead back to a
/// kernel, so the collector need not see them.
#[derive(Default)]
pub(crate) struct Dtypes(SpinMutex<Vec<Option<Py<PyArrayDescr>>>>);

impl Dtypes {
    #[inline]
    fn get<'py>(&self, py: Python<'py>, index: usize) -> Option<Bound<'py, PyArrayDescr>> {
        Some(self.0.lock().get(index)?.as_ref()?.bind(py).clone())
    }

    pub(crate) fn set(&self, index: usize, dtype: Option<Bound<'_, PyArrayDescr>>) {
        let mut all = self.0.lock();
        if all.len() <= index {
            all.resize_with(index + 1, || None);
        }
        let old = std::mem::replace(&mut all[index], dtype.map(Bound::unbind));
        drop(all);
        drop(old);
    }

    pub(crate) fn clone_ref(&self, py: Python<'_>) -> Self {
        let copy = |dtype: &Option<Py<_>>| dtype.as_ref().map(|dtype| dtype.clone_ref(py));
        Self(SpinMutex::new(self.0.lock().iter().map(copy).collect()))
    }
}

/// Converts Python objects for one parameter of a kernel, and refuses those that do not fit.
#[derive(Clone, Copy)]
pub(crate) struct Converter<'a> {
    pub kernel: &'a Kernel,
    pub index: usize,
    /// From `set_scalar_arg_dtypes`.
    pub declared: &'a Dtypes,
    /// The last dtype that was found to fit each parameter, since looking into a dtype takes time.
    pub accepted: &'a Dtypes,
}

impl<'a> Converter<'a> {
    #[inline]
    pub(crate) fn argument(self, object: &Bound<'_, PyAny>) -> PyResult<Argument> {
        let (py, kernel) = (object.py(), self.kernel);
        let refuse = |cause| self.refuse(py, cause);
        if let Some(wanted) = self.parameter().and_then(|parameter| parameter.number_type)
            && let Some(number) = Number::of(object).map_err(refuse)?
        {
            return number.convert(py, wanted).map(Argument::Value).map_err(refuse);
        } else if let Some(held) = memory_of(object, kernel.context())? {
            if held.host.is_some() {
                self.check_wrapped_array(py, &held)?;
            }
            return Ok(Argument::Memory(held));
        } else if object.is_none() {
            return Ok(Argument::Null);
        } else if let Some((memory, dtype, described)) = crate::array::kernel_memory(object)? {
            self.check_device_array(object, dtype, described)?;
            return Ok(Argument::Array(memory));
        } else if let Ok(local) = object.cast_exact::<PyLocalMemory>() {
            return Ok(Argument::Local(local.get().size));
        }
        let argument = if let Ok(sampler) = object.cast::<PySampler>() {
            Argument::Sampler(sampler.get().0.clone())
        } else if let Ok(queue) = object.cast::<PyQueue>() {
            Argument::Queue(queue.get().handle()?.clone())
        } else {
            let wanted = self.wanted(false)?;
            Argument::Value(self.value(object, wanted).map_err(|it| refuse(explain(object, it)))?)
        };
        kernel.check_arg(self.index, argument.as_arg()).raise()?;
        Ok(argument)
    }

    #[inline]
    fn parameter(self) -> Option<&'a Parameter> {
        self.kernel.parameters().get(self.index)
    }

    /// The type that the parameter points to or else takes by value, if it does and that is known.
    #[inline]
    fn wanted(self, as_pointer: bool) -> PyResult<Option<Shape<'a>>> {
        if self.parameter().is_none_or(|it| as_pointer == (it.space == AddressSpace::Private)) {
            return Ok(None);
        }
        let layout = self.kernel.layout(self.index).raise()?;
        Ok(layout.map(|it| Shape {
            size: it.size,
            scalars: &it.scalars,
            is_complex: it.is_complex,
        }))
    }

    /// `described` is there for a type that the array engine knows only the size of.
    #[inline]
    fn check_device_array(
        self,
        array: &Bound<'_, PyAny>,
        dtype: DType,
        described: Option<Bound<'_, PyArrayDescr>>,
    ) -> PyResult<()> {
        let Some(wanted) = self.wanted(true)? else { return Ok(()) };
        let py = array.py();
        match described {
            Some(described) => self.check_array(&described, wanted),
            None if Item::of_number(dtype).fits(wanted) => self.check_rows(array, wanted),
            None if matches!(dtype, DType::Opaque(_)) => Ok(()),
            None => Err(self.refuse_array(py, &dtype, wanted)),
        }
    }

    /// Checks the host array in an `SVM`.
    fn check_wrapped_array(self, py: Python<'_>, held: &Held) -> PyResult<()> {
        if let Some(dtype) = wrapped_dtype(py, held)?
            && let Some(wanted) = self.wanted(true)?
        {
            self.check_array(&dtype, wanted)?;
            return wrapped_array(py, held).map_or(Ok(()), |array| self.check_rows(&array, wanted));
        }
        Ok(())
    }

    #[inline]
    fn check_rows(self, array: &Bound<'_, PyAny>, wanted: Shape<'_>) -> PyResult<()> {
        if wanted.is_padded_triple() && has_rows_of_three(array)? {
            let cause = format!("it takes {PADDED_ROWS}");
            return Err(self.refuse(array.py(), PyTypeError::new_err(cause)));
        }
        Ok(())
    }

    fn check_array(self, dtype: &Bound<'_, PyArrayDescr>, wanted: Shape<'_>) -> PyResult<()> {
        if self.fits(dtype, wanted)? {
            Ok(())
        } else if Item::of(dtype)?.is_swapped() {
            let cause =
                format!("{dtype} has the wrong byte order: convert the array with astype()");
            Err(self.refuse(dtype.py(), PyTypeError::new_err(cause)))
        } else {
            Err(self.refuse_array(dtype.py(), dtype, wanted))
        }
    }

    fn fits(self, dtype: &Bound<'_, PyArrayDescr>, wanted: Shape<'_>) -> PyResult<bool> {
        if self.accepted.get(dtype.py(), self.index).is_some_and(|known| known.is(dtype)) {
            return Ok(true);
        }
        let fits = Item::of(dtype)?.fits(wanted);
        if fits {
            self.accepted.set(self.index, Some(dtype.clone()));
        }
        Ok(fits)
    }

    /// The bytes of anything but a number for a built-in scalar type. Their count is checked later.
    fn value(self, object: &Bound<'_, PyAny>, wanted: Option<Shape<'_>>) -> PyResult<Bytes> {
        let py = object.py();
        if let Some(bytes) = wanted.map(|it| converted(object, it)).transpose()?.flatten() {
            return Ok(bytes);
        }
        let declared = self.declared.get(py, self.index);
        if let Some(declared) = declared.as_ref().and_then(number_type)
            && wanted.is_none()
            && let Some(number) = Number::of(object)?
        {
            return number.convert(py, declared);
        }
        let object = &match declared {
            Some(dtype) if !object.is_instance_of::<PyBytes>() => as_array(object, &dtype)?,
            _ => object.clone(),
        };
        if is_python_number(object) {
            return Err(PyTypeError::new_err(match (wanted, self.parameter()) {
                (Some(wanted), _) => format!("it takes {wanted}, not the number {object}"),
                (None, Some(it)) if it.space != AddressSpace::Private => {
                    "it takes memory, not a number".into()
                }
                _ => "its type is not known, so a Python number cannot be converted to it. Pass a \
                      NumPy scalar or device memory, or call set_scalar_arg_dtypes"
                    .into(),
            }));
        }
        if let Some(dtype) = dtype_of(object)? {
            match wanted {
                Some(wanted) if !self.fits(&dtype, wanted)? => {
                    return Err(PyTypeError::new_err(format!("it takes {wanted}, not {dtype}")));
                }
                None if Item::of(&dtype)?.is_swapped() => {
                    return Err(PyTypeError::new_err(format!("{dtype} has the wrong byte order")));
                }
                _ => {}
            }
        }
        Ok(Export::new(object, false)?.to_bytes())
    }

    #[cold]
    fn refuse_array(
        self,
        py: Python<'_>,
        given: &dyn std::fmt::Display,
        wanted: Shape<'_>,
    ) -> PyErr {
        let cause = format!(
            "it takes an array of {wanted}, not of {given}. Convert it with astype(), or \
             reinterpret it with view()"
        );
        self.refuse(py, PyTypeError::new_err(cause))
    }

    /// The error for an argument whose conversion raised `cause`.
    #[cold]
    fn refuse(self, py: Python<'_>, cause: PyErr) -> PyErr {
        if !cause.is_instance_of::<pyo3::exceptions::PyException>(py) {
            return cause;
        }
        let reason = format!("{}: {}", self.kernel.describe_parameter(self.index), cause.value(py));
        refusal("clSetKernelArg", sys::CL_INVALID_ARG_VALUE, reason)
    }
}

/// `object` as an argument that the parameter `index` of `kernel` has accepted.
pub(crate) fn checked_argument(
    kernel: &Kernel,
    index: usize,
    object: &Bound<'_, PyAny>,
) -> PyResult<Argument> {
    let none = &Dtypes::default();
    let argument = Converter { kernel, index, declared: none, accepted: none }.argument(object)?;
    kernel.set_arg(index, argument.as_arg()).raise()?;
    Ok(argument)
}

/// What a pointer to vectors of three lanes takes, for one who gave it rows of three numbers.
pub(crate) const PADDED_ROWS: &str = "vectors of three lanes, which take the room of four, but the \
    array's last axis has 3 numbers. Pad that axis to 4, or read it with vload3 from a pointer to \
    numbers";

/// Whether a device array or a NumPy array has plain numbers, and three along its last axis.
#[cold]
fn has_rows_of_three(array: &Bound<'_, PyAny>) -> PyResult<bool> {
    let (Some(shape), Some(dtype)) = (array.getattr_opt("shape")?, array.getattr_opt("dtype")?)
    else {
        return Ok(false);
    };
    let is_number = dtype.cast::<PyArrayDescr>().is_ok_and(|dtype| number_type(dtype).is_some());
    Ok(is_number && shape.extract::<Vec<usize>>()?.last() == Some(&3))
}

/// The host array in an `SVM`. A buffer has no type, whatever it was made from.
fn wrapped_array<'py>(py: Python<'py>, held: &Held) -> Option<Bound<'py, PyAny>> {
    let host = held.host.as_ref().filter(|_| held.memory.is_svm())?;
    Some(host.get().object(py)?.bind(py).clone())
}

fn wrapped_dtype<'py>(py: Python<'py>, held: &Held) -> PyResult<Option<Bound<'py, PyArrayDescr>>> {
    wrapped_array(py, held).map_or(Ok(None), |array| dtype_of(&array))
}

fn is_python_number(object: &Bound<'_, PyAny>) -> bool {
    object.is_instance_of::<PyInt>()
        || object.is_exact_instance_of::<PyFloat>()
        || object.is_exact_instance_of::<PyComplex>()
}

/// The dtype of a NumPy array or scalar, or of another buffer whose items are more than bytes.
fn dtype_of<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyArrayDescr>>> {
    static SCALAR: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    if let Ok(array) = object.cast::<PyUntypedArray>() {
        return Ok(Some(array.dtype()));
    } else if object.is_instance_of::<PyBytes>() {
        return Ok(None);
    } else if !object.is_instance(SCALAR.import(object.py(), "numpy", "generic")?)? {
        // NumPy reads the format of a number, but not that of a struct.
        let format =
            pyo3::types::PyMemoryView::from(object).and_then(|view| view.getattr("format"));
        let dtype = format.and_then(|format| PyArrayDescr::new(object.py(), format)).ok();
        return Ok(dtype.filter(|dtype| numpy::PyArrayDescrMethods::itemsize(dtype) > 1));
    }
    Ok(Some(object.getattr(pyo3::intern!(object.py(), "dtype"))?.cast_into()?))
}

/// The bytes of a real or complex number as `wanted`, if it is one and `wanted` can hold it.
fn converted(object: &Bound<'_, PyAny>, wanted: Shape<'_>) -> PyResult<Option<Bytes>> {
    static COMPLEX64: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = object.py();
    if let Some(scalar) = wanted.as_scalar() {
        return Number::of(object)?.map(|number| number.convert(py, scalar)).transpose();
    }
    let is_pair =
        |lane: &NumberType| lane.kind == NumberKind::Float && wanted.size == 2 * lane.width;
    let Some(part) = wanted.lane().filter(is_pair) else { return Ok(None) };
    let (real, imaginary) = if let Ok(complex) = object.cast::<PyComplex>() {
        (complex.real(), complex.imag())
    } else if object.get_type().is(COMPLEX64.import(py, "numpy", "complex64")?) {
        let bytes: Bytes = Export::new(object, false)?.to_bytes();
        let [real, imaginary] = bytemuck::pod_read_unaligned::<[f32; 2]>(&bytes);
        (real.into(), imaginary.into())
    } else if wanted.is_complex
        && let Some(number) = Number::of(object)?
    {
        (number.as_float(), 0.0)
    } else {
        return Ok(None);
    };
    let mut bytes = float_bytes(py, real, part.width)?;
    bytes.extend_from_slice(&float_bytes(py, imaginary, part.width)?);
    Ok(Some(bytes))
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyLocalMemory>()
}
