//! Python's arguments for a kernel builder, as the engine's.

use clkeep::array::custom::{Argument, CType, Indexing, Indices, Parameter};
use clkeep::array::{Array, DType, Executor};
use clkeep::{Arg, Event, Kernel, Memory, Queue, sys};
use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::exceptions::{PyException, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PySlice, PyTuple};
use smallvec::SmallVec;

use crate::array::class::ArrayBase;
use crate::array::unaligned::Unaligned;
use crate::error::refusal;
use crate::kernel::PyKernel;
use crate::kernel_args::{self, DeclaredType, PADDED_ROWS};
use crate::memory::{Held, memory_of};
use crate::wrapper::refuse_pyopencls;

/// What Python tells of a parameter: `clkeep._builders.declarations.Declared`.
#[derive(FromPyObject)]
pub struct Declared<'py> {
    name: String,
    kind: String,
    /// The type's name in C, or for the kind "other" the whole declaration.
    text: String,
    dtype: Option<Bound<'py, PyArrayDescr>>,
    indexing: String,
    only_at_i: bool,
}

/// What the arguments for a parameter are checked against.
enum Expected {
    Array {
        of: DeclaredType,
        text: String,
        is_written: bool,
        may_be_null: bool,
    },
    Value(DeclaredType),
    /// This parameter of a kernel that declares it alike.
    Other(Kernel, usize),
}

/// The parameters of one builder.
pub struct Parameters {
    operation: String,
    list: Vec<(String, Expected)>,
}

impl Parameters {
    /// `others` has the parameters of the kind "other", if there are any, and no more.
    pub fn new(
        operation: &str,
        declared: Vec<Declared<'_>>,
        others: Option<&PyKernel>,
    ) -> PyResult<(Self, Vec<Parameter>)> {
        let (mut list, mut engines, mut other_count) = (Vec::new(), Vec::new(), 0);
        for Declared { name, kind, text, dtype, indexing, only_at_i } in declared {
            let indexing = match &*indexing {
                "every" => Indexing::Every,
                "some" => Indexing::Some,
                _ => Indexing::Free,
            };
            let (parameter, expected) = match (dtype, others) {
                (Some(dtype), _) => {
                    let ty = named_type(&text, &dtype)?;
                    let parameter = match &*kind {
                        "value" => Parameter::value(&name, ty),
                        "input" => Parameter::input(&name, ty),
                        "output" => Parameter::output(&name, ty),
                        _ => Parameter::in_out(&name, ty),
                    };
                    let (of, is_written) = (DeclaredType::new(dtype)?, kind != "input");
                    let may_be_null = indexing != Indexing::Every;
                    match &*kind {
                        "value" => (parameter, Expected::Value(of)),
                        _ => (parameter, Expected::Array { of, text, is_written, may_be_null }),
                    }
                }
                (None, Some(others)) => {
                    other_count += 1;
                    let expected = Expected::Other(others.kernel.clone(), other_count - 1);
                    (Parameter::declared(&name, &text), expected)
                }
                (None, None) => return Err(PyTypeError::new_err(format!("'{name}' has no type"))),
            };
            let parameter = parameter.indexed(indexing);
            engines.push(if only_at_i { parameter.only_at_i() } else { parameter });
            list.push((name, expected));
        }
        Ok((Parameters { operation: operation.into(), list }, engines))
    }

    pub fn operation(&self) -> &str {
        &self.operation
    }

    pub fn check_count(&self, objects: &Bound<'_, PyTuple>) -> PyResult<()> {
        if objects.len() == self.list.len() {
            return Ok(());
        }
        let names: Vec<&str> = self.list.iter().map(|(name, _)| &**name).collect();
        Err(PyTypeError::new_err(format!(
            "{} takes {} arguments ({}), but got {}",
            self.operation,
            names.len(),
            names.join(", "),
            objects.len()
        )))
    }

    /// Converts one object for each parameter, for a call on `queue`.
    pub fn convert(
        &self,
        objects: &Bound<'_, PyTuple>,
        queue: &Queue,
        to: &mut Converted,
    ) -> PyResult<()> {
        for ((name, expected), object) in self.list.iter().zip(objects.iter_borrowed()) {
            let refuse = |wanted: String| {
                let operation = &self.operation;
                let text = format!("argument '{name}' of {operation} must be {wanted}");
                refuse_pyopencls(&object).err().unwrap_or_else(|| PyTypeError::new_err(text))
            };
            let (py, array) = (object.py(), object.cast::<ArrayBase>().ok());
            let value = match (expected, array) {
                (Expected::Array { of, text, is_written, .. }, Some(array)) => {
                    let (place, state) = (ArrayBase::place(&array)?, array.get().state()?);
                    let fits = match &state.item.opaque {
                        Some(described) => of.can_view(described.bind(py))?,
                        None => of.can_view_numbers(place.dtype()),
                    };
                    if !fits {
                        return Err(refuse(other_type(text, &state.item.descr(py)?)));
                    } else if of.lacks_padding(&object, None)? {
                        return Err(refuse(PADDED_ROWS.into()));
                    }
                    to.add_array(name, place, state.misalignment, *is_written);
                    continue;
                }
                (Expected::Array { of, text, may_be_null, .. }, None) => {
                    match memory_of(&object, queue.context())? {
                        Some(held) => match of.misfit_in(py, &held)? {
                            Some(dtype) => return Err(refuse(other_type(text, &dtype))),
                            None if of.lacks_padding(&object, Some(&held))? => {
                                return Err(refuse(PADDED_ROWS.into()));
                            }
                            None => kernel_args::Argument::Memory(held),
                        },
                        None if object.is_none() && *may_be_null => kernel_args::Argument::Null,
                        None => {
                            let found = object.get_type().name()?;
                            return Err(refuse(format!("a device array, but got {found}")));
                        }
                    }
                }
                (Expected::Value(_), Some(_)) => {
                    return Err(refuse("a value, but got a device array".into()));
                }
                (Expected::Value(of), None) => kernel_args::Argument::Value(
                    of.value(&object).map_err(|cause| self.bad_value(name, &object, cause))?,
                ),
                (Expected::Other(kernel, index), _) => {
                    kernel_args::checked_argument(kernel, *index, &object)?
                }
            };
            to.values.push(Value::Plain(value));
        }
        Ok(())
    }

    /// The error that a kernel's own call gives for such a value.
    #[cold]
    fn bad_value(&self, name: &str, object: &Bound<'_, PyAny>, cause: PyErr) -> PyErr {
        if !cause.is_instance_of::<PyException>(object.py()) {
            return cause;
        }
        let reason =
            format!("argument '{name}' of {}: {}", self.operation, cause.value(object.py()));
        let refused = || refusal("clSetKernelArg", sys::CL_INVALID_ARG_VALUE, reason);
        refuse_pyopencls(object).err().unwrap_or_else(refused)
    }
}

pub fn named_type(name: &str, dtype: &Bound<'_, PyArrayDescr>) -> PyResult<CType> {
    Ok(CType::named(name, dtype.itemsize().try_into()?))
}

/// `dtype` as the type of a result. The engine has better kernels for the numbers that it knows.
pub fn result_type(name: &str, dtype: &Bound<'_, PyArrayDescr>, own: DType) -> PyResult<CType> {
    let is_plain = own.is_integer() || matches!(own, DType::Float32 | DType::Float64);
    if is_plain { Ok(own.into()) } else { named_type(name, dtype) }
}

fn other_type(wanted: &str, found: &Bound<'_, PyArrayDescr>) -> String {
    format!(
        "an array of {wanted}, but got one of {found}; convert it with astype(), or reinterpret it \
         with view()"
    )
}

enum Value {
    Array { array: Array, is_written: bool },
    Plain(kernel_args::Argument),
}

/// An array that no kernel can load from, and that an aligned copy stands in for.
struct UnalignedArgument {
    name: String,
    position: usize,
    original: Unaligned,
}

/// The arguments of one call.
#[derive(Default)]
pub struct Converted {
    values: SmallVec<[Value; 6]>,
    unaligned: Vec<UnalignedArgument>,
}

impl Converted {
    #[inline]
    fn add_array(&mut self, name: &str, array: Array, misalignment: usize, is_written: bool) {
        if misalignment != 0 {
            let original = Unaligned { place: array.clone(), misalignment };
            self.unaligned.push(UnalignedArgument {
                name: name.into(),
                position: self.values.len(),
                original,
            });
        }
        self.values.push(Value::Array { array, is_written });
    }

    fn array(&self, position: usize) -> Option<(&Array, bool)> {
        match &self.values[position] {
            Value::Array { array, is_written } => Some((array, *is_written)),
            Value::Plain(_) => None,
        }
    }

    fn unaligned_at(&self, position: usize) -> Option<&Unaligned> {
        self.unaligned.iter().find(|it| it.position == position).map(|it| &it.original)
    }

    fn written(&self) -> impl Iterator<Item = (usize, &Array)> {
        let arrays = (0..self.values.len()).filter_map(|at| Some((at, self.array(at)?)));
        arrays.filter_map(|(at, (array, is_written))| is_written.then_some((at, array)))
    }

    /// Runs `work` on the arguments. Unaligned arrays are copied for it, and written ones back.
    pub fn with<T>(
        &mut self,
        on: Executor<'_>,
        work: impl FnOnce(&[Argument<'_>]) -> clkeep::array::Result<T>,
    ) -> clkeep::array::Result<T> {
        if !self.unaligned.is_empty() {
            self.align(on)?;
        }
        let mut arguments = SmallVec::<[Argument; 8]>::new();
        arguments.extend(self.values.iter().map(|value| match value {
            Value::Array { array, .. } => Argument::Array(array),
            Value::Plain(plain) => Argument::Plain(plain.as_arg()),
        }));
        let result = work(&arguments)?;
        for (position, copy) in self.written() {
            self.unaligned_at(position).map_or(Ok(()), |original| original.write_back(on, copy))?;
        }
        Ok(result)
    }

    #[cold]
    fn align(&mut self, on: Executor<'_>) -> clkeep::array::Result<()> {
        let is_same = |a: &Unaligned, b: &Unaligned| {
            a.misalignment == b.misalignment && a.place.is_same_view(&b.place)
        };
        for UnalignedArgument { name, position, original } in &self.unaligned {
            let is_written = self.written().any(|(at, _)| at == *position);
            // Writing the copy back would undo what the code wrote through another view.
            for (at, other) in self.written().filter(|_| is_written) {
                let bytes = match self.unaligned_at(at) {
                    Some(twin) if is_same(twin, original) => continue,
                    Some(other) => other.span()?,
                    None => other.clone(),
                };
                if bytes.may_overlap(&original.span()?) {
                    return Err(clkeep::array::Error::Value(format!(
                        "the unaligned argument '{name}' shares memory with another that is \
                         written; declare the one that is only read as const"
                    )));
                }
            }
        }
        let mut copies: Vec<Array> = Vec::new();
        for UnalignedArgument { position, original, .. } in &self.unaligned {
            let twin =
                self.unaligned.iter().zip(&copies).find(|(it, _)| is_same(&it.original, original));
            copies.push(
                twin.map_or_else(|| original.aligned_copy(on), |(_, copy)| Ok(copy.clone()))?,
            );
            if let (Value::Array { array, .. }, Some(copy)) =
                (&mut self.values[*position], copies.last())
            {
                array.clone_from(copy);
            }
        }
        Ok(())
    }

    /// The memory of the arrays that the code may write.
    pub fn written_memory(&self) -> impl Iterator<Item = &Memory> {
        self.written()
            .map(|(at, array)| self.unaligned_at(at).map_or(array, |it| &it.place).memory())
    }

    /// Whether any plain memory among the arguments lives in a Python object.
    pub fn has_host_memory(&self) -> bool {
        self.held().any(|held| held.host.is_some())
    }

    /// Keeps such objects from the collector until `event` has ended.
    pub fn pin(&self, py: Python<'_>, event: &Event) {
        let hosts = self.held().filter_map(|held| held.host.as_ref());
        hosts.for_each(|host| event.keep_until_ended(host.clone_ref(py)));
    }

    fn held(&self) -> impl Iterator<Item = &Held> {
        self.values.iter().filter_map(|value| match value {
            Value::Plain(kernel_args::Argument::Memory(held)) => Some(held),
            _ => None,
        })
    }
}

/// The values of `i` that `range=` or `slice=` give, if either does. `size` is the first array's.
pub fn indices_of(
    operation: &str,
    range: Option<&Bound<'_, PyAny>>,
    slice: Option<&Bound<'_, PySlice>>,
    size: Option<usize>,
) -> PyResult<Option<Indices>> {
    match (range, slice, size) {
        (Some(_), Some(_), _) => {
            Err(PyTypeError::new_err(format!("{operation} takes range= or slice=, not both")))
        }
        (None, Some(slice), Some(size)) => {
            let found = slice.indices(size.try_into()?)?;
            let (start, step) = (found.start as i64, found.step as i64);
            Ok(Some(Indices { start, step, count: found.slicelength }))
        }
        (None, ..) => Ok(None),
        (Some(range), ..) => {
            let py = range.py();
            let part = |name| range.getattr(name)?.extract::<Option<i64>>();
            let start = part(intern!(py, "start"))?.unwrap_or(0);
            let step = part(intern!(py, "step"))?.unwrap_or(1);
            let refuse =
                |what| PyValueError::new_err(format!("the range given to {operation} {what}"));
            let stop = part(intern!(py, "stop"))?.ok_or_else(|| refuse("has no end"))?;
            if step == 0 {
                return Err(refuse("has a step of zero"));
            }
            let distance = if (stop > start) == (step > 0) { stop.abs_diff(start) } else { 0 };
            Ok(Some(Indices {
                start,
                step,
                count: distance.div_ceil(step.unsigned_abs()).try_into()?,
            }))
        }
    }
}

/// One of a launch's arguments as a Python object that a kernel can be called with.
pub fn object_for<'py>(py: Python<'py>, arg: Arg<'_>) -> PyResult<Bound<'py, PyAny>> {
    match arg {
        Arg::Read(memory) | Arg::Write(memory) if memory.size() > 0 => {
            Ok(crate::memory::wrap_memory(py, memory.clone())?.into_bound(py))
        }
        Arg::Read(_) | Arg::Write(_) | Arg::Null => Ok(py.None().into_bound(py)),
        Arg::Value(bytes) => Ok(pyo3::types::PyBytes::new(py, bytes).into_any()),
        Arg::Local(size) => py.import("clkeep")?.call_method1("LocalMemory", (size,)),
        _ => Err(PyTypeError::new_err("a sampler or a queue cannot be captured")),
    }
}
