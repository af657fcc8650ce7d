//! Kernels: the functions of a program that the host can launch.

mod bare;
mod binding;
mod extras;
mod range;
mod signature;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use opencl_sys as cl;

pub(crate) use bare::BareKernel;
pub use range::NDRange;
pub use signature::{AddressSpace, Arg, NumberKind, NumberType, ObjectType, Parameter, Vector};

use crate::census::{Kind, Token};
use crate::command::Command;
use crate::context::Context;
use crate::device::Device;
use crate::driver::{Info, Owned, RawHandle, info, kind};
use crate::error::Result;
use crate::event::Event;
use crate::handle::{Known, handle, importable, queryable};
use crate::program::Program;
use crate::queue::Queue;

/// One kernel of a built program. Many threads may launch it at once, and it pins no argument.
#[derive(Clone)]
pub struct Kernel(Arc<Inner>);

struct Inner {
    bare: BareKernel,
    program: Program,
    token: Token,
}

static KNOWN: Known<Inner> = Known::new();

handle!(Kernel);
importable!(Kernel);
queryable!(Kernel, clGetKernelInfo);

impl Program {
    /// A new kernel object for the function of this name.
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
            Inner::new(BareKernel::from_handle(handle, program.bare(), name)?, program)
        };
        let kernel = KNOWN.find_or(raw, make).map(Self)?;
        kernel.as_raw();
        Ok(kernel)
    }

    /// The driver's `cl_kernel`, borrowed from this handle.
    pub fn as_raw(&self) -> RawHandle {
        if !self.0.bare.exported.swap(true, Ordering::Relaxed) {
            KNOWN.insert(self.raw(), &self.0);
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

    /// Its parameters, which arguments are checked against. Empty if the driver does not have them,
    /// as may be for a program from a binary.
    pub fn parameters(&self) -> &[Parameter] {
        &self.0.bare.parameters
    }

    /// Names a parameter as error messages do.
    pub fn describe_parameter(&self, index: usize) -> String {
        self.0.bare.describe(index)
    }

    /// Asks `clGetKernelArgInfo` for a parameter from [`sys`](crate::sys).
    pub fn arg_info<T: Info>(&self, index: u32, parameter: u32) -> Result<T> {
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
    /// # Safety
    /// Run on `range`, the kernel stays inside its arguments, has no data race, and does not write
    /// those given as [`Arg::Read`]. No check of the arguments can show that.
    #[inline]
    pub unsafe fn launch(
        &self,
        queue: &Queue,
        range: impl Into<NDRange>,
        args: &[Arg<'_>],
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.enqueue(queue.command(), &range.into(), args) }.map(drop)
    }

    /// Like [`launch`](Self::launch), with options.
    ///
    /// # Safety
    /// As for `launch`.
    #[inline]
    #[track_caller]
    pub unsafe fn enqueue(
        &self,
        command: Command<'_>,
        range: &NDRange,
        args: &[Arg<'_>],
    ) -> Result<Option<Event>> {
        self.check_queue(&command)?;
        // SAFETY: the caller's promise.
        unsafe { self.0.bare.launch(command, range, args) }
    }

    /// Sets one argument for [`enqueue_with_set_args`](Self::enqueue_with_set_args). Memory is not
    /// kept alive by this.
    pub fn set_arg(&self, index: usize, arg: Arg<'_>) -> Result<()> {
        self.0.bare.set_arg(self.context(), index, arg)
    }

    /// Enqueues the kernel with the arguments that it was last given, by any thread. It fails if one
    /// of them has been dropped.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    #[track_caller]
    pub unsafe fn enqueue_with_set_args(
        &self,
        command: Command<'_>,
        range: &NDRange,
    ) -> Result<Option<Event>> {
        self.check_queue(&command)?;
        // SAFETY: the caller's promise.
        unsafe { self.0.bare.relaunch(command, range) }
    }

    #[inline]
    fn check_queue(&self, command: &Command<'_>) -> Result<()> {
        command.queue().context().check_owns("clEnqueueNDRangeKernel", "the kernel", self.context())
    }
}

impl Inner {
    #[track_caller]
    fn new(mut bare: BareKernel, program: Program) -> Result<Arc<Self>> {
        // SAFETY: the kernel is alive, and the count is its own.
        bare.parameters = unsafe { Parameter::read_all(bare.raw(), bare.arity) }?;
        Ok(Arc::new(Self { bare, token: Token::new(Kind::Kernel, 0, &[program.id()]), program }))
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if *self.bare.exported.get_mut() {
            KNOWN.remove(self.bare.raw());
        }
    }
}
