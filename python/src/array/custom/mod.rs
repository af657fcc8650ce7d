//! The engine's operations from pieces of C, which the kernel builders are made of.

mod arguments;
mod invocation;

use clkeep::array::custom::{
    Elementwise, ElementwiseCode, KernelText, Launch, Observer, Reduce, ReduceCode, Scan, ScanCode,
    Signature,
};
use clkeep::array::{self, Array, Executor};
use numpy::PyArrayDescr;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PySlice, PyTuple};

use super::class::ArrayBase;
use super::convert::{ItemType, dtype_of};
use super::unaligned::Unaligned;
use crate::error::Raise;
use crate::event::{PyEvent, WaitFor};
use crate::kernel::PyKernel;
use crate::queue::PyQueue;
use crate::wrapper::ours;
use arguments::{Declared, Parameters, indices_of, object_for, result_type};
use invocation::Invocation;

type Object<'py> = Bound<'py, PyAny>;

/// `clkeep._builders.declarations.Declarations`.
#[derive(FromPyObject)]
struct Declarations<'py> {
    name: String,
    parameters: Vec<Declared<'py>>,
    others: Option<Bound<'py, PyKernel>>,
    preamble: String,
    options: String,
    has_fixed_headers: bool,
    cpu_kernels: Option<bool>,
}

/// What the three classes have in common.
struct Builder {
    parameters: Parameters,
    /// Overrides the choice by the device's type.
    cpu_kernels: Option<bool>,
}

impl Builder {
    fn new(declarations: Declarations<'_>) -> PyResult<(Builder, Signature)> {
        let Declarations {
            name,
            parameters,
            others,
            preamble,
            options,
            has_fixed_headers,
            cpu_kernels,
        } = declarations;
        let (own, parameters) =
            Parameters::new(&name, parameters, others.as_ref().map(Bound::get))?;
        let signature = Signature { name, parameters, preamble, options, has_fixed_headers };
        Ok((Builder { parameters: own, cpu_kernels }, signature))
    }

    fn tune<'a>(&self, on: Executor<'a>) -> Executor<'a> {
        self.cpu_kernels.map_or(on, |is_cpu| on.with_cpu_kernels(is_cpu))
    }

    /// Runs `work`, which enqueues nothing.
    fn for_queue<T>(
        &self,
        queue: &PyQueue,
        work: impl FnOnce(&Executor<'_>) -> array::Result<T>,
    ) -> PyResult<T> {
        work(&self.tune(Executor::new(queue.handle()?, queue.workspace()?))).raise()
    }
}

/// Gives a class the methods that need no arguments.
macro_rules! compiled {
    ($class:ident) => {
        #[pymethods]
        impl $class {
            /// Compiles for the device of `queue`, so that faults in the code show now.
            fn compile(&self, queue: &PyQueue) -> PyResult<()> {
                self.builder.for_queue(queue, |on| self.operation.compile(on))
            }

            /// The name and the source of each kernel for that device.
            fn kernels(&self, queue: &PyQueue) -> PyResult<Vec<(String, String)>> {
                let kernels = self.builder.for_queue(queue, |on| self.operation.kernels(on))?;
                Ok(kernels
                    .into_iter()
                    .map(|KernelText { name, source, .. }| (name, source))
                    .collect())
            }
        }
    };
}

#[pyclass(frozen, module = "clkeep._native")]
struct CustomElementwise {
    builder: Builder,
    operation: Elementwise,
}

compiled!(CustomElementwise);

#[pymethods]
impl CustomElementwise {
    #[new]
    fn new(
        declarations: Declarations<'_>,
        operation: &str,
        before: &str,
        after: &str,
    ) -> PyResult<Self> {
        let (builder, signature) = Builder::new(declarations)?;
        let code = ElementwiseCode { operation, before, after };
        Ok(Self { builder, operation: Elementwise::new(signature, code).raise()? })
    }

    /// `capture` is called before each launch with the kernel's name, its source, the two sizes and
    /// the arguments.
    fn run<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
        wait_for: WaitFor<'_, 'py>,
        range: Option<&Object<'py>>,
        slice: Option<&Bound<'py, PySlice>>,
        capture: Option<&Object<'py>>,
    ) -> PyResult<PyEvent> {
        let mut call = Invocation::new(&self.builder, args, queue, None, wait_for)?;
        let indices = indices_of(self.builder.parameters.operation(), range, slice, call.size())?;
        let queue = call.queue().clone();
        let observer = capture.map(|capture| {
            move |launch: Launch| {
                let external = |error| clkeep::Error::External(Box::new(error));
                show(capture, &queue, launch).map_err(external)
            }
        });
        let observer = observer.as_ref().map(|it| it as Observer);
        // SAFETY: as in PyOpenCL, the user vouches for their own code.
        call.change(|on, arguments| unsafe {
            self.operation.run_observed(&on, arguments, indices, observer)
        })
    }
}

fn show(capture: &Object<'_>, queue: &Bound<'_, PyQueue>, launch: Launch) -> PyResult<()> {
    let objects = launch.args.iter().map(|arg| object_for(capture.py(), *arg));
    let (objects, kernel) = (objects.collect::<PyResult<Vec<_>>>()?, launch.kernel);
    let sizes = (launch.global_size, launch.local_size);
    capture.call1((queue, kernel.name, kernel.source, sizes, objects)).map(drop)
}

#[pyclass(frozen, module = "clkeep._native")]
struct CustomReduction {
    builder: Builder,
    operation: Reduce,
    result: ItemType,
}

compiled!(CustomReduction);

#[pymethods]
impl CustomReduction {
    #[new]
    fn new(
        declarations: Declarations<'_>,
        dtype: Bound<'_, PyArrayDescr>,
        type_name: &str,
        map: &str,
        combine: &str,
        neutral: &str,
    ) -> PyResult<Self> {
        let ((builder, signature), result) = (Builder::new(declarations)?, ItemType::of(&dtype)?);
        let ty = result_type(type_name, &dtype, result.dtype)?;
        let operation = Reduce::new(signature, ty, ReduceCode { map, combine, neutral }).raise()?;
        Ok(Self { builder, operation, result })
    }

    /// Returns the result, and its event if that is wanted.
    #[allow(clippy::too_many_arguments, reason = "they are the Python method's")]
    fn run<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
        allocator: Option<&Object<'py>>,
        wait_for: WaitFor<'_, 'py>,
        range: Option<&Object<'py>>,
        slice: Option<&Bound<'py, PySlice>>,
        out: Option<&Object<'py>>,
        wants_event: bool,
    ) -> PyResult<(Object<'py>, Option<PyEvent>)> {
        let (py, dtype) = (args.py(), self.result.dtype);
        let target = out.map(|out| self.target(out)).transpose()?;
        let mut call = Invocation::new(&self.builder, args, queue, allocator, wait_for)?;
        let indices = indices_of(self.builder.parameters.operation(), range, slice, call.size())?;
        let (result, event) = call.compute(wants_event, |on, arguments| {
            // SAFETY: as in PyOpenCL, the user vouches for their own code.
            let into =
                |out: &Array| unsafe { self.operation.run_into(&on, out, arguments, indices) };
            match target {
                Some(Unaligned { place, misalignment: 0 }) => into(&place).map(|()| place),
                Some(unaligned) => {
                    unaligned.change(on, |_, out| into(out)).map(|()| unaligned.place)
                }
                None => {
                    let layout = array::Layout::dense(&[], array::Order::C)?;
                    // SAFETY: it is returned only if the command that fills it is enqueued.
                    let out = unsafe { on.allocate_uninit(layout, dtype) }?;
                    into(&out).map(|()| out)
                }
            }
        })?;
        let result = match out {
            Some(out) => out.clone(),
            None => call.wrap(result, self.result.changed_to(py, dtype))?,
        };
        Ok((result, event.map(PyEvent::wrap)))
    }
}

impl CustomReduction {
    /// Where `out` has its one element.
    fn target(&self, out: &Object<'_>) -> PyResult<Unaligned> {
        let Ok(out) = out.cast::<ArrayBase>() else {
            crate::wrapper::refuse_pyopencls(out)?;
            let found = out.get_type().name()?;
            return Err(PyTypeError::new_err(format!("out must be a device array, not {found}")));
        };
        let (place, state) = (ArrayBase::place(out)?, out.get().state()?);
        let (wanted, found) = (self.result.descr(out.py())?, state.item.descr(out.py())?);
        if place.len() != 1 || !found.eq(&wanted)? {
            let size = place.len();
            let text = format!("out must be one element of {wanted}, not {size} of {found}");
            return Err(PyValueError::new_err(text));
        }
        Ok(Unaligned { place, misalignment: state.misalignment })
    }
}

/// `clkeep.scan._Pieces`.
#[derive(FromPyObject)]
struct ScanPieces {
    before_input: String,
    input: String,
    starts_segment: Option<String>,
    combine: String,
    neutral: Option<String>,
    output: String,
}

#[pyclass(frozen, module = "clkeep._native")]
struct CustomScan {
    builder: Builder,
    operation: Scan,
}

compiled!(CustomScan);

#[pymethods]
impl CustomScan {
    #[new]
    fn new(
        declarations: Declarations<'_>,
        dtype: Bound<'_, PyArrayDescr>,
        type_name: &str,
        pieces: ScanPieces,
        index_dtype: Option<&Object<'_>>,
        is_serial: bool,
    ) -> PyResult<Self> {
        let (builder, signature) = Builder::new(declarations)?;
        let code = ScanCode {
            before_input: &pieces.before_input,
            input: &pieces.input,
            starts_segment: pieces.starts_segment.as_deref(),
            combine: &pieces.combine,
            neutral: pieces.neutral.as_deref(),
            output: &pieces.output,
            index_type: index_dtype.map(dtype_of).transpose()?,
            is_serial,
        };
        let ty = result_type(type_name, &dtype, dtype_of(&dtype)?)?;
        Ok(Self { builder, operation: Scan::new(signature, ty, code).raise()? })
    }

    fn run<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        #[pyo3(from_py_with = ours)] queue: Option<&Bound<'py, PyQueue>>,
        allocator: Option<&Object<'py>>,
        wait_for: WaitFor<'_, 'py>,
        size: Option<usize>,
    ) -> PyResult<PyEvent> {
        let mut call = Invocation::new(&self.builder, args, queue, allocator, wait_for)?;
        // SAFETY: as in PyOpenCL, the user vouches for their own code.
        call.change(|on, arguments| unsafe { self.operation.run(&on, arguments, size) })
    }
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<CustomElementwise>()?;
    module.add_class::<CustomReduction>()?;
    module.add_class::<CustomScan>()
}
