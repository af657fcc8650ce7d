//! `Kernel`, and launching one.

use clkeep::check::is_enabled;
use clkeep::{Arg, Command, Kernel, NDRange, Receipt, SVMAllocation, sys};
use numpy::PyArrayDescr;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use smallvec::SmallVec;

use crate::check::views_among;
use crate::error::Raise;
use crate::event::{PyEvent, WaitFor, wait_list};
use crate::kernel_args::{Argument, Converter, Dtypes};
use crate::kernel_call::{KernelCall, LEADING, range, sizes};
use crate::memory::{Held, PyMemory};
use crate::platform::PyDevice;
use crate::program::PyProgram;
use crate::queue::PyQueue;
use crate::wrapper::{explain, import, ours, wrapper};

/// One kernel of a built program. Many threads may call it at once, and it pins no argument.
#[pyclass(name = "Kernel", module = "clkeep", frozen, subclass, weakref, dict)]
pub(crate) struct PyKernel {
    pub(crate) kernel: Kernel,
    /// See the fields of [`Converter`].
    declared: Dtypes,
    accepted: Dtypes,
}

wrapper!(PyKernel);

impl PyKernel {
    pub(crate) fn wrap(kernel: Kernel) -> Self {
        Self { kernel, declared: Dtypes::default(), accepted: Dtypes::default() }
    }

    fn handle(&self) -> PyResult<&Kernel> {
        Ok(&self.kernel)
    }

    fn check_arity(&self, given: usize, what: &str) -> PyResult<()> {
        let (name, arity) = (self.kernel.name(), self.kernel.arity());
        if given == arity {
            return Ok(());
        }
        Err(PyTypeError::new_err(format!(
            "kernel `{name}` takes {arity} arguments, but got {given} {what}"
        )))
    }

    #[inline]
    fn converter(&self, index: usize) -> Converter<'_> {
        let Self { kernel, declared, accepted } = self;
        Converter { kernel, index, declared, accepted }
    }

    /// `objects` are all the positional arguments of the call.
    #[inline]
    fn launch(
        &self,
        command: Command<'_>,
        range: &NDRange,
        objects: &Bound<'_, PyTuple>,
        wait_for: WaitFor<'_, '_>,
    ) -> PyResult<PyEvent> {
        self.check_arity(objects.len().saturating_sub(LEADING), "of them")?;
        let mut arguments = SmallVec::<[Argument; 8]>::new();
        for index in 0..self.kernel.arity() {
            let object = objects.get_borrowed_item(LEADING + index)?;
            arguments.push(self.converter(index).argument(&object)?);
        }
        let waits = wait_list(wait_for)?;
        // Arrays are ordered against every queue, in a user's kernel too.
        let has_arrays = arguments.iter().any(|argument| matches!(argument, Argument::Array(_)));
        let command = if has_arrays { command.queue().command() } else { command };
        let (mut command, mut args) = (command.after(&waits), SmallVec::<[Arg<'_>; 8]>::new());
        for argument in &arguments {
            if let Argument::Memory(held @ Held { host: Some(_), .. }) = argument {
                command = held.pinned(objects.py(), command);
            }
            args.push(argument.as_arg());
        }
        let _views = is_enabled().then(|| views_among(objects.iter().skip(LEADING).enumerate()));
        // SAFETY: as in PyOpenCL, the user vouches for their own kernel.
        unsafe {
            let Some(mut receipt) = Receipt::if_cheaper(command.queue()) else {
                return PyEvent::of(self.kernel.enqueue(command.with_event(), range, &args));
            };
            self.kernel.enqueue(command.with_receipt(&mut receipt), range, &args).raise()?;
            Ok(PyEvent::of_launch(receipt))
        }
    }
}

#[pymethods]
impl PyKernel {
    #[new]
    fn new(program: &Bound<'_, PyAny>, name: &str) -> PyResult<Self> {
        let native = match program.cast::<PyProgram>() {
            Ok(native) => native.clone(),
            Err(_) => program
                .call_method0("_get_prg")
                .and_then(|it| Ok(it.cast_into()?))
                .map_err(|error| explain(program, error))?,
        };
        native.get().0.kernel(name).raise().map(Self::wrap)
    }

    /// The kernel behind a `cl_kernel`. Without `retain`, it takes over the caller's reference.
    #[staticmethod]
    #[pyo3(signature = (int_ptr_value, retain=true))]
    fn from_int_ptr(int_ptr_value: usize, retain: bool) -> PyResult<Self> {
        import!(Kernel, int_ptr_value, retain).map(Self::wrap)
    }

    #[getter]
    fn function_name(&self) -> &str {
        self.kernel.name()
    }

    #[getter]
    fn program<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let native = PyProgram(self.kernel.program().clone());
        py.import("clkeep._opencl.program")?.call_method1("Program", (native,))
    }

    #[getter]
    fn num_args(&self) -> usize {
        self.kernel.arity()
    }

    /// Gives each scalar parameter a dtype to convert to, and every other one `None`. A number needs
    /// none where the kernel's own type for it is known, and is then converted to that.
    fn set_scalar_arg_dtypes<'py>(&self, arg_dtypes: &Bound<'py, PyAny>) -> PyResult<()> {
        let dtype = |entry: Bound<'py, PyAny>| {
            (!entry.is_none()).then(|| PyArrayDescr::new(entry.py(), &entry)).transpose()
        };
        let dtypes =
            arg_dtypes.try_iter()?.map(|entry| dtype(entry?)).collect::<PyResult<Vec<_>>>()?;
        self.check_arity(dtypes.len(), "dtypes")?;
        dtypes.into_iter().enumerate().for_each(|(index, dtype)| self.declared.set(index, dtype));
        Ok(())
    }

    /// Sets one argument for `enqueue_nd_range_kernel`. Memory is not kept alive by this.
    fn set_arg(&self, index: usize, arg: &Bound<'_, PyAny>) -> PyResult<()> {
        let argument = self.converter(index).argument(arg)?;
        let _views = is_enabled().then(|| views_among([(index, arg.clone())].into_iter()));
        self.kernel.set_arg(index, argument.as_arg()).raise()
    }

    /// Sets the arguments for `enqueue_nd_range_kernel`. Memory is not kept alive by this.
    #[pyo3(signature = (*args))]
    fn set_args(&self, args: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.check_arity(args.len(), "of them")?;
        args.iter().enumerate().try_for_each(|(index, arg)| self.set_arg(index, &arg))
    }

    /// Sets the arguments and enqueues the kernel, as one step. An empty range does nothing.
    #[pyo3(signature = (*args, **keywords))]
    fn __call__(
        &self,
        args: &Bound<'_, PyTuple>,
        keywords: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<PyEvent> {
        let KernelCall { queue, range, wait_for } = &KernelCall::parse(args, keywords)?;
        let queue: &PyQueue = ours(queue)?;
        self.launch(queue.plain_command()?, range, args, wait_for.as_ref())
    }

    /// Declares the SVM that the kernel reaches through pointers stored in memory. It is not kept
    /// alive by this, and a launch raises once it has been dropped.
    fn set_indirect_svm(
        &self,
        #[pyo3(from_py_with = ours)] svms: Vec<Bound<'_, PyMemory>>,
    ) -> PyResult<()> {
        let allocation = |svm: &Bound<'_, PyMemory>| {
            SVMAllocation::try_from(svm.get().held(svm.py(), self.kernel.context())?.memory).raise()
        };
        let allocations = svms.iter().map(allocation).collect::<PyResult<Vec<_>>>()?;
        self.kernel.set_indirect_svm(&allocations.iter().collect::<Vec<_>>()).raise()
    }

    /// A second kernel object that starts with this one's arguments. It needs OpenCL 2.1.
    fn clone(&self, py: Python<'_>) -> PyResult<Self> {
        let declared = self.declared.clone_ref(py);
        Ok(Self { declared, ..Self::wrap(self.kernel.duplicate().raise()?) })
    }

    /// The answer to `param`, a `kernel_sub_group_info`. `input_value` is the local size or the
    /// number of sub-groups, for the queries that take one.
    #[pyo3(signature = (device, param, input_value=None))]
    fn get_sub_group_info<'py>(
        &self,
        py: Python<'py>,
        #[pyo3(from_py_with = ours)] device: &PyDevice,
        param: u32,
        input_value: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let count = input_value.and_then(|value| value.extract().ok());
        let input =
            count.map_or_else(|| sizes(input_value), |count| Ok(smallvec::smallvec![count]))?;
        let answer: Vec<usize> = self.kernel.sub_group_info(&device.0, param, &input).raise()?;
        match param {
            sys::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => answer.into_pyobject(py),
            _ => Ok(answer[0].into_pyobject(py)?.into_any()),
        }
    }

    fn _arg_info(&self, index: u32, param: u32) -> PyResult<Vec<u8>> {
        self.kernel.arg_info(index, param).raise()
    }

    fn _work_group_info(
        &self,
        param: u32,
        #[pyo3(from_py_with = ours)] device: &PyDevice,
    ) -> PyResult<Vec<u8>> {
        self.kernel.work_group_info(&device.0, param).raise()
    }

    fn __repr__(&self) -> String {
        format!("<clkeep.{:?} '{}'>", self.kernel, self.kernel.name())
    }
}

/// Enqueues a kernel with the arguments that it was last given. It raises if one has been dropped.
#[pyfunction]
#[pyo3(signature = (
    queue, kernel, global_work_size, local_work_size,
    global_work_offset=None, wait_for=None, g_times_l=false, allow_empty_ndrange=false
))]
#[allow(clippy::too_many_arguments, reason = "they are the Python function's")]
fn enqueue_nd_range_kernel(
    #[pyo3(from_py_with = ours)] queue: &PyQueue,
    #[pyo3(from_py_with = ours)] kernel: &PyKernel,
    global_work_size: &Bound<'_, PyAny>,
    local_work_size: Option<&Bound<'_, PyAny>>,
    global_work_offset: Option<&Bound<'_, PyAny>>,
    wait_for: WaitFor<'_, '_>,
    g_times_l: bool,
    allow_empty_ndrange: bool,
) -> PyResult<PyEvent> {
    let _always_allowed = allow_empty_ndrange;
    let range = range(global_work_size, local_work_size, global_work_offset, g_times_l)?;
    let waits = wait_list(wait_for)?;
    // SAFETY: as in PyOpenCL, the user vouches for their own kernel.
    PyEvent::of(unsafe {
        kernel
            .kernel
            .enqueue_with_set_args(queue.plain_command()?.after(&waits).with_event(), &range)
    })
}

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyKernel>()?;
    crate::kernel_args::register(module)?;
    module.add_function(wrap_pyfunction!(enqueue_nd_range_kernel, module)?)
}
