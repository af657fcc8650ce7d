//! Kernels: the functions of a program that the host can launch.

mod bare;
mod binding;
mod checked;
mod discovery;
mod extras;
mod layout;
mod probe;
mod range;
mod rust_types;
mod signature;

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use opencl_sys as cl;

pub(crate) use bare::BareKernel;
pub(crate) use checked::{Pointer, Snippet};
pub use checked::{Views, viewing};
pub use layout::TypeLayout;
pub use range::NDRange;
pub use signature::{AddressSpace, Arg, NumberKind, NumberType, ObjectType, Parameter};

use crate::census::{Kind, Token};
use crate::command::{Command, Enqueue};
use crate::context::Context;
use crate::device::Device;
use crate::driver::{Info, Owned, RawHandle, info, kind};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::handle::{Registry, handle, importable};
use crate::program::Program;
use crate::queue::Queue;
use layout::TypeInfo;

/// One kernel of a built program. Many threads may launch it at once, and it pins no argument.
///
/// Its arguments are checked at each launch, as far as bytes can be. [`typed`](Self::typed) gives a
/// kernel whose arguments the compiler checks.
///
/// ```
/// use clkeep::{Arg, Buffer, Program, Queue};
///
/// let queue = Queue::preferred()?;
/// let source = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }";
/// let twice = Program::new(queue.context(), source)?.kernel("twice")?;
/// let x = Buffer::from_slice(queue.context(), &[1.0f32, 2.0, 3.0])?;
/// // SAFETY: three work-items touch one float each, and `x` holds three.
/// unsafe { twice.launch(&queue, 3, &[Arg::Write(&x)]) }?;
/// assert_eq!(queue.read_vec::<f32>(&x, 0, 3)?, [2.0, 4.0, 6.0]);
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone)]
pub struct Kernel(Arc<Inner>);

struct Inner {
    bare: BareKernel,
    /// What each parameter takes or points to, once that has been asked.
    types: Box<[OnceLock<TypeInfo>]>,
    program: Program,
    token: Token,
}

static REGISTRY: Registry<Inner> = Registry::new();

handle!(Kernel);
importable!(Kernel);

impl Program {
    /// A new kernel object for the function of this name.
    ///
    /// # Errors
    /// [`Error::Driver`] if the program has no such kernel, or has not been built.
    #[track_caller]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        Inner::new(BareKernel::new(self.bare(), name)?, self.clone()).map(Kernel)
    }
}

impl Kernel {
    fn import(handle: Owned<kind::Kernel>) -> Result<Self> {
        let raw = handle.raw();
        // SAFETY: the kernel is alive, and keeps its program alive.
        let make = || unsafe {
            let program = Program::retain_raw(info!(clGetKernelInfo(raw, cl::CL_KERNEL_PROGRAM))?)?;
            let name = info!(clGetKernelInfo(raw, cl::CL_KERNEL_FUNCTION_NAME))?;
            let handles = (handle, program.bare().attach());
            Inner::new(BareKernel::from_handle(handles, name)?, program)
        };
        let kernel = REGISTRY.find_or(raw, make).map(Self)?;
        kernel.as_raw();
        Ok(kernel)
    }

    /// The driver's `cl_kernel`, borrowed from this handle.
    pub fn as_raw(&self) -> RawHandle {
        if !self.0.bare.exported.swap(true, Ordering::Relaxed) {
            REGISTRY.insert(self.raw(), &self.0);
        }
        self.raw()
    }

    pub(crate) fn raw(&self) -> RawHandle {
        self.0.bare.raw()
    }

    /// The program that it is a part of.
    pub fn program(&self) -> &Program {
        &self.0.program
    }

    /// The kernel's context.
    pub fn context(&self) -> &Context {
        self.0.program.context()
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.0.bare.name
    }

    /// The number of arguments that it takes.
    pub fn arity(&self) -> usize {
        self.0.bare.arity
    }

    /// Its parameters, which arguments are checked against. Empty if the program has no source
    /// and the driver does not have them.
    #[inline]
    pub fn parameters(&self) -> &[Parameter] {
        &self.0.bare.parameters
    }

    /// How the type that a parameter takes or points to lies in memory. `None` for `void`, images
    /// and the like, and for a program's own types if it has no source.
    ///
    /// The first call for one of a program's own types asks the compiler about all of them.
    #[inline]
    pub fn layout(&self, index: usize) -> Result<Option<&TypeLayout>> {
        Ok(if let TypeInfo::Data(layout) = self.type_info(index)? { Some(layout) } else { None })
    }

    /// The object that a parameter takes, even under a typedef's name.
    pub(crate) fn object_type(&self, index: usize) -> Result<Option<ObjectType>> {
        Ok(if let TypeInfo::Object(object) = self.type_info(index)? { Some(*object) } else { None })
    }

    /// Like [`layout`](Self::layout), for a pointer to local memory too.
    pub(crate) fn element_layout(&self, index: usize) -> Result<Option<TypeLayout>> {
        let parameter = &self.parameters()[index];
        if parameter.space != AddressSpace::Local {
            return Ok(self.layout(index)?.cloned());
        }
        let global = Parameter { space: AddressSpace::Global, ..parameter.clone() };
        let info = discovery::type_info(self.program(), self.name(), &global)?;
        Ok(if let TypeInfo::Data(layout) = info { Some(layout) } else { None })
    }

    #[inline]
    fn type_info(&self, index: usize) -> Result<&TypeInfo> {
        let Some(known) = self.0.types.get(index) else { return Ok(&TypeInfo::Anything) };
        if let Some(info) = known.get() {
            return Ok(info);
        }
        let found = discovery::type_info(self.program(), self.name(), &self.parameters()[index])?;
        Ok(known.get_or_init(|| found))
    }

    /// Refuses a value of the wrong size or kind for a struct or a typedef, and a sampler or a queue in place
    /// of a value, or the reverse. [`set_arg`](Self::set_arg) calls this, and a launch
    /// does for numbers. It may ask the compiler, as [`layout`](Self::layout) does.
    #[inline]
    pub fn check_arg(&self, index: usize, arg: Arg<'_>) -> Result<()> {
        let is_hidden =
            |it: &Parameter| it.space == AddressSpace::Private && it.number_type.is_none();
        if !self.parameters().get(index).is_some_and(is_hidden) {
            return Ok(());
        }
        let (status, cause) = match (self.type_info(index)?, arg) {
            (
                TypeInfo::Data(TypeLayout { size, .. }),
                Arg::Value(bytes) | Arg::Number { bytes, .. },
            ) if *size != bytes.len() => {
                (cl::CL_INVALID_ARG_SIZE, format!("it takes {size} bytes, not {}", bytes.len()))
            }
            (TypeInfo::Data(layout), Arg::Number { bytes, kind, width }) => {
                let [(_, wanted)] = layout.scalars[..] else { return Ok(()) };
                let Some(cause) = wanted.mismatch(bytes.len(), kind, width.into()) else {
                    return Ok(());
                };
                (cl::CL_INVALID_ARG_VALUE, cause)
            }
            (TypeInfo::Data(_), Arg::Sampler(_) | Arg::Queue(_)) => {
                (cl::CL_INVALID_ARG_VALUE, format!("it takes a value, not {}", arg.description()))
            }
            (&TypeInfo::Object(object), _) if arg.object_type() != Some(object) => {
                (cl::CL_INVALID_ARG_VALUE, format!("it takes {object}, not {}", arg.description()))
            }
            _ => return Ok(()),
        };
        Err(self.0.bare.refuse("clSetKernelArg", index, status, &cause))
    }

    /// Names a parameter as error messages do.
    pub fn describe_parameter(&self, index: usize) -> String {
        self.0.bare.describe(index)
    }

    /// Asks `clGetKernelInfo` for one of OpenCL's own parameters from [`sys`](crate::sys).
    pub fn info<T: Info>(&self, parameter: u32) -> Result<T> {
        // Some vendors' own queries read pointers from the buffer for the answer.
        if !(cl::CL_KERNEL_FUNCTION_NAME..=cl::CL_KERNEL_ATTRIBUTES).contains(&parameter) {
            let cause = format!("{parameter:#x} is none of OpenCL's own queries about a kernel");
            return Err(Error::refused("clGetKernelInfo", cl::CL_INVALID_VALUE, cause));
        }
        // SAFETY: the kernel is alive, and the answer goes to a buffer of its own size.
        unsafe { info!(clGetKernelInfo(self.raw(), parameter)) }
    }

    /// Asks `clGetKernelArgInfo` for a parameter from [`sys`](crate::sys).
    pub fn arg_info<T: Info>(&self, index: u32, parameter: u32) -> Result<T> {
        self.0.bare.check_index("clGetKernelArgInfo", index as usize)?;
        // SAFETY: the kernel is alive, and the answer goes to a buffer of its own size.
        unsafe { info!(clGetKernelArgInfo(self.raw(), index, parameter)) }
    }

    /// Asks `clGetKernelWorkGroupInfo` for a parameter from [`sys`](crate::sys).
    pub fn work_group_info<T: Info>(&self, device: &Device, parameter: u32) -> Result<T> {
        self.context().check_has("clGetKernelWorkGroupInfo", device)?;
        self.0.bare.work_group_info(device, parameter)
    }

    /// The most work-items that a work-group of this kernel can have on a device.
    pub fn max_work_group_size(&self, device: &Device) -> Result<usize> {
        self.work_group_info(device, cl::CL_KERNEL_WORK_GROUP_SIZE)
    }

    /// Enqueues the kernel after the commands, on any queue, that its arguments depend on.
    ///
    /// # Errors
    /// [`Error::Refused`], with the parameter's name, for a wrong number of arguments, a value of
    /// the wrong size or kind, or [`Arg::Read`] for what the kernel may write. Also for memory that
    /// is mapped or of another context. [`Error::Driver`] if the device cannot run `range`.
    ///
    /// # Safety
    /// Run on `range`, the kernel stays inside its arguments, has no data race, and does not write
    /// those given as [`Arg::Read`]. No check of the arguments can show that.
    #[inline]
    #[track_caller]
    pub unsafe fn launch(
        &self,
        queue: &Queue,
        range: impl Into<NDRange>,
        args: &[Arg<'_>],
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.enqueue(queue.command(), &range.into(), args) }
    }

    /// Like [`launch`](Self::launch), with options.
    ///
    /// # Safety
    /// As for `launch`.
    #[inline]
    #[track_caller]
    pub unsafe fn enqueue<'c, C: Enqueue<'c>>(
        &self,
        command: C,
        range: &NDRange,
        args: &[Arg<'_>],
    ) -> Result<C::Output> {
        self.check_types(args)?;
        // SAFETY: the caller's promise.
        unsafe { self.submit(command.into_command(), range, args) }.map(C::output)
    }

    /// Enqueues the kernel with arguments whose types have been checked.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    #[inline]
    #[track_caller]
    pub(crate) unsafe fn submit(
        &self,
        command: Command<'_>,
        range: &NDRange,
        args: &[Arg<'_>],
    ) -> Result<Option<Event>> {
        self.check_queue(&command)?;
        // SAFETY: the caller's promise.
        unsafe { self.0.bare.launch(command, range, args) }
    }

    #[inline]
    fn check_types(&self, args: &[Arg<'_>]) -> Result<()> {
        // With a wrong count they may all be out of place, and the launch reports that.
        if args.len() == self.parameters().len() {
            for (index, (parameter, &arg)) in self.parameters().iter().zip(args).enumerate() {
                self.check_type(index, parameter, arg)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn check_type(&self, index: usize, parameter: &Parameter, arg: Arg<'_>) -> Result<()> {
        if parameter.number_type.is_none() && matches!(arg, Arg::Number { .. }) {
            return self.check_arg(index, arg);
        }
        parameter.mismatch(arg).map_or(Ok(()), |cause| {
            Err(self.0.bare.refuse("clSetKernelArg", index, cl::CL_INVALID_ARG_VALUE, &cause))
        })
    }

    /// Sets one argument for [`enqueue_with_set_args`](Self::enqueue_with_set_args). Memory is not
    /// kept alive by this.
    pub fn set_arg(&self, index: usize, arg: Arg<'_>) -> Result<()> {
        self.parameters().get(index).map_or(Ok(()), |it| self.check_type(index, it, arg))?;
        self.check_arg(index, arg)?;
        self.0.bare.set_arg(self.context(), index, arg)
    }

    /// Enqueues the kernel with the arguments that it was last given, by any thread. It fails if one
    /// of them has been dropped.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    #[track_caller]
    pub unsafe fn enqueue_with_set_args<'c, C: Enqueue<'c>>(
        &self,
        command: C,
        range: &NDRange,
    ) -> Result<C::Output> {
        let command = command.into_command();
        self.check_queue(&command)?;
        // SAFETY: the caller's promise.
        unsafe { self.0.bare.relaunch(command, range) }.map(C::output)
    }

    #[inline]
    fn check_queue(&self, command: &Command<'_>) -> Result<()> {
        command.queue().context().check_owns("clEnqueueNDRangeKernel", "the kernel", self.context())
    }
}

impl Inner {
    #[track_caller]
    fn new(mut bare: BareKernel, program: Program) -> Result<Arc<Self>> {
        bare.parameters = discovery::parameters_of(&program, &bare)?;
        let types = bare.parameters.iter().map(|_| OnceLock::new()).collect();
        let token = Token::new(Kind::Kernel, 0, &[program.id()]);
        Ok(Arc::new(Self { bare, types, program, token }))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if *self.bare.exported.get_mut() {
            REGISTRY.remove(self.bare.raw());
        }
    }
}
