//! A driver kernel with its argument state, and the launch itself.

use std::ptr::null;
use std::sync::Weak;
use std::sync::atomic::{AtomicBool, Ordering};

use opencl_sys as cl;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Arg, NDRange, Parameter};
use crate::command::{Access, Command, Issued, enqueue, enqueue_marker};
use crate::context::Context;
use crate::device::Device;
use crate::driver::{Info, Owned, RawHandle, c_string, checked, create, info, kind, list_ptr};
use crate::driver::{is_forked, refuse_if_forked};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::lifetime::pending;
use crate::memory::usage::{After, Usage};
use crate::memory::{Memory, SVMAllocation, WeakMemory};
use crate::program::BareProgram;

const LAUNCH: &str = "clEnqueueNDRangeKernel";

/// What the driver holds for one parameter. The driver retains no memory, and neither does this.
#[derive(Clone)]
enum Bound {
    Nothing,
    Null,
    Value(SmallVec<[u8; 16]>),
    Local(usize),
    Memory(WeakMemory, Access),
    /// Memory by its `raw_id`, in a kernel that is given all its arguments for each launch.
    Handle(u64),
    /// A sampler or a queue.
    Object(Weak<dyn Send + Sync>),
}

impl Bound {
    /// Whether the driver has `arg` already. If so, this takes on its access.
    #[inline]
    fn stays_for(&mut self, arg: Arg<'_>) -> bool {
        match (self, arg, memory_of(arg)) {
            // Most values are a few bytes, which are not worth a call of `memcmp`.
            (Self::Value(old), Arg::Value(new), _) => match (old.as_slice(), new) {
                (&[a, b, c, d], &[e, f, g, h]) => [a, b, c, d] == [e, f, g, h],
                (old, new) => old == new,
            },
            (Self::Local(old), Arg::Local(new), _) => *old == new,
            (Self::Handle(old), _, Some((new, _))) => *old == new.raw_id(),
            (Self::Memory(old, access), _, Some((new, new_access))) if old.is(new) => {
                *access = new_access;
                true
            }
            _ => false,
        }
    }
}

struct State {
    arguments: Vec<Bound>,
    /// The SVM that the kernel reaches through stored pointers.
    indirect: Vec<WeakMemory>,
    /// The launches that were made while a user event was unset.
    gated: Usage,
}

/// A kernel with no tie to a context, so that a context can cache it. Any thread may launch it.
pub(crate) struct BareKernel {
    /// `None` only while being dropped.
    handles: Option<(Owned<kind::Kernel>, BareProgram)>,
    /// Locked from setting the first argument until the launch is enqueued.
    state: Mutex<State>,
    pub(super) name: String,
    pub(super) arity: usize,
    /// Empty unless they were read and the driver has them.
    pub(super) parameters: Vec<Parameter>,
    /// Whether other code has the handle, and may set arguments that we do not see.
    pub(super) exported: AtomicBool,
    /// Whether only [`launch`](Self::launch) is ever called.
    pub(crate) is_private: bool,
}

impl BareKernel {
    pub(crate) fn new(program: &BareProgram, name: &str) -> Result<Self> {
        let text = c_string("clCreateKernel", "the kernel's name", name)?;
        // SAFETY: the program is alive, the name ends in NUL, and the new kernel is ours.
        let handle = unsafe {
            let made = create!(clCreateKernel(program.raw(), text.as_ptr()));
            Owned::adopt(made.map_err(|error| error.about(format_args!("kernel `{name}`")))?)
        }?;
        Self::from_handle(handle, program, name.into())
    }

    pub(super) fn from_handle(
        handle: Owned<kind::Kernel>,
        program: &BareProgram,
        name: String,
    ) -> Result<Self> {
        // SAFETY: the kernel is alive, and the answer goes to a buffer of its own size.
        let arity: u32 = unsafe { info!(clGetKernelInfo(handle.raw(), cl::CL_KERNEL_NUM_ARGS)) }?;
        let arguments = (0..arity).map(|_| Bound::Nothing).collect();
        Ok(Self {
            handles: Some((handle, program.clone())),
            state: Mutex::new(State { arguments, indirect: Vec::new(), gated: Usage::default() }),
            name,
            arity: arity as usize,
            parameters: Vec::new(),
            exported: AtomicBool::new(false),
            is_private: false,
        })
    }

    #[inline]
    pub(super) fn raw(&self) -> RawHandle {
        self.handles.as_ref().map_or(std::ptr::null_mut(), |(kernel, _)| kernel.raw())
    }

    pub(crate) fn work_group_info<T: Info>(&self, device: &Device, parameter: u32) -> Result<T> {
        // SAFETY: the kernel and the device are alive, and the answer goes to a buffer of its size.
        unsafe { info!(clGetKernelWorkGroupInfo(self.raw(), device.raw(), parameter)) }
    }

    /// Sets all arguments and enqueues the kernel, as one step.
    ///
    /// # Safety
    /// The kernel is of the queue's context. Run on `range`, it stays inside its arguments, and
    /// does not write those given as [`Arg::Read`].
    #[inline]
    #[track_caller]
    pub(crate) unsafe fn launch(
        &self,
        command: Command<'_>,
        range: &NDRange,
        args: &[Arg<'_>],
    ) -> Result<Option<Event>> {
        if args.len() != self.arity {
            let cause = format!(
                "kernel `{}` takes {} arguments, not {}",
                self.name,
                self.arity,
                args.len()
            );
            return Err(Error::refused(LAUNCH, cl::CL_INVALID_KERNEL_ARGS, cause));
        }
        command.prepare()?;
        // Declared before the lock, so that a last reference is dropped after it.
        let mut indirect = Vec::new();
        let mut touches = SmallVec::<[_; 8]>::new();
        let mut state = self.state.lock();
        if !state.indirect.is_empty() {
            self.upgrade_indirect(&state, &mut indirect)?;
            touches.extend(indirect.iter().map(|(memory, access)| (memory, *access)));
        }
        let may_skip = !self.exported.load(Ordering::Relaxed);
        for (index, (&arg, bound)) in args.iter().zip(&mut state.arguments).enumerate() {
            if !(may_skip && bound.stays_for(arg)) {
                self.bind(command.queue().context(), bound, index, arg)?;
            }
            if let Some(touch) = memory_of(arg) {
                touches.push(touch);
            }
        }
        // SAFETY: the caller's promise.
        let issued = unsafe { self.issue(&mut state, &command, range, &touches) }?;
        drop(state);
        Ok(command.conclude(issued))
    }

    /// Enqueues the kernel with the arguments that it was last given, if they are all still alive.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    #[track_caller]
    pub(super) unsafe fn relaunch(
        &self,
        command: Command<'_>,
        range: &NDRange,
    ) -> Result<Option<Event>> {
        command.prepare()?;
        // Declared before the lock, so that a last reference is dropped after it.
        let mut alive = SmallVec::<[(Memory, Access); 8]>::new();
        let mut objects = Vec::new();
        let mut state = self.state.lock();
        self.upgrade_indirect(&state, &mut alive)?;
        for (index, bound) in state.arguments.iter().enumerate() {
            let refuse = |cause| self.refuse(LAUNCH, index, cl::CL_INVALID_KERNEL_ARGS, cause);
            match bound {
                Bound::Nothing if !self.exported.load(Ordering::Relaxed) => {
                    return Err(refuse("it is not set"));
                }
                Bound::Memory(memory, access) => {
                    let gone = || refuse("its memory was released after it was set");
                    alive.push((memory.upgrade().ok_or_else(gone)?, *access));
                }
                Bound::Object(object) => {
                    let gone = || refuse("it was released after it was set");
                    objects.push(object.upgrade().ok_or_else(gone)?);
                }
                _ => {}
            }
        }
        let touches: SmallVec<[_; 8]> =
            alive.iter().map(|(memory, access)| (memory, *access)).collect();
        // SAFETY: the caller's promise.
        let issued = unsafe { self.issue(&mut state, &command, range, &touches) }?;
        drop(state);
        Ok(command.conclude(issued))
    }

    fn upgrade_indirect(
        &self,
        state: &State,
        alive: &mut impl Extend<(Memory, Access)>,
    ) -> Result<()> {
        for memory in &state.indirect {
            let memory = memory.upgrade().ok_or_else(|| {
                let cause = format!("the indirect SVM of kernel `{}` was released", self.name);
                Error::refused(LAUNCH, cl::CL_INVALID_KERNEL_ARGS, cause)
            })?;
            alive.extend([(memory, Access::Write)]);
        }
        Ok(())
    }

    /// The devices have OpenCL 2.0, and the allocations are of the kernel's context.
    pub(super) fn set_indirect(&self, allocations: &[&SVMAllocation]) -> Result<()> {
        refuse_if_forked()?;
        let pointers: Vec<_> =
            allocations.iter().map(|svm| svm.raw()).filter(|raw| !raw.is_null()).collect();
        let mut state = self.state.lock();
        // Drivers refuse an empty list.
        if !pointers.is_empty() {
            let (size, list) = (size_of_val(pointers.as_slice()), pointers.as_ptr().cast());
            // SAFETY: the kernel is alive and locked, and the driver copies the list during the call.
            unsafe {
                checked!(clSetKernelExecInfo(
                    self.raw(),
                    cl::CL_KERNEL_EXEC_INFO_SVM_PTRS,
                    size,
                    list
                ))
            }?;
        }
        state.indirect = allocations.iter().map(|svm| svm.downgrade()).collect();
        Ok(())
    }

    /// The devices have OpenCL 2.1.
    pub(super) fn duplicate(&self, program: &BareProgram) -> Result<Self> {
        refuse_if_forked()?;
        let state = self.state.lock();
        // SAFETY: the kernel is alive and locked, and the new one is ours.
        let handle = unsafe { Owned::adopt(create!(clCloneKernel(self.raw()))?) }?;
        let mut twin = Self::from_handle(handle, program, self.name.clone())?;
        twin.state.get_mut().arguments.clone_from(&state.arguments);
        twin.state.get_mut().indirect.clone_from(&state.indirect);
        Ok(twin)
    }

    pub(super) fn set_arg(&self, context: &Context, index: usize, arg: Arg<'_>) -> Result<()> {
        refuse_if_forked()?;
        if index >= self.arity {
            let cause = format!("the kernel has {} parameters", self.arity);
            return Err(self.refuse("clSetKernelArg", index, cl::CL_INVALID_ARG_INDEX, &cause));
        }
        self.bind(context, &mut self.state.lock().arguments[index], index, arg)
    }

    /// Gives the driver an argument. The caller has the lock that `bound` is under.
    fn bind(&self, context: &Context, bound: &mut Bound, index: usize, arg: Arg<'_>) -> Result<()> {
        if let Some(own) = arg.context() {
            context.check_owns("clSetKernelArg", "an argument", own)?;
        }
        *bound = Bound::Nothing;
        if let Some((status, cause)) = self.parameters.get(index).and_then(|p| p.objection(arg)) {
            return Err(self.refuse("clSetKernelArg", index, status, &cause));
        }
        let (kernel, position) = (self.raw(), index as u32);
        // SAFETY: the kernel is alive and locked, and the driver copies each value during the call.
        let set = |size, value: *const u8| unsafe {
            checked!(clSetKernelArg(kernel, position, size, value.cast()))
        };
        let set_handle =
            |handle: RawHandle| set(size_of::<RawHandle>(), (&raw const handle).cast());
        match arg {
            Arg::Value(bytes) => set(bytes.len(), bytes.as_ptr()),
            Arg::Local(size) => set(size, null()),
            Arg::Null => set_handle(std::ptr::null_mut()),
            Arg::Sampler(sampler) => set_handle(sampler.raw()),
            Arg::Queue(queue) => set_handle(queue.raw()),
            Arg::Read(memory) | Arg::Write(memory) if memory.is_svm() => {
                // SAFETY: the kernel is alive and locked, and the address is live SVM.
                unsafe { checked!(clSetKernelArgSVMPointer(kernel, position, memory.raw())) }
            }
            Arg::Read(memory) | Arg::Write(memory) => set_handle(memory.raw()),
        }
        .map_err(|error| error.about(self.describe(index)))?;
        *bound = match (arg, memory_of(arg)) {
            (_, Some((memory, _))) if self.is_private => Bound::Handle(memory.raw_id()),
            (_, Some((memory, access))) => Bound::Memory(memory.downgrade(), access),
            (Arg::Value(bytes), _) => Bound::Value(SmallVec::from_slice(bytes)),
            (Arg::Local(size), _) => Bound::Local(size),
            (Arg::Sampler(sampler), _) => Bound::Object(sampler.downgrade()),
            (Arg::Queue(queue), _) => Bound::Object(queue.downgrade()),
            _ => Bound::Null,
        };
        Ok(())
    }

    /// # Safety
    /// As for [`launch`](Self::launch), and `touches` is the memory among the bound arguments.
    #[inline]
    unsafe fn issue(
        &self,
        state: &mut State,
        command: &Command<'_>,
        range: &NDRange,
        touches: &[(&Memory, Access)],
    ) -> Result<Issued> {
        range.check(LAUNCH)?;
        let queue = command.queue();
        // PoCL aborts the process over too much local memory.
        let local = |sum: usize, bound: &Bound| {
            if let Bound::Local(size) = bound { sum.saturating_add(*size) } else { sum }
        };
        let (local, limit) =
            (state.arguments.iter().fold(0, local), queue.device().limits().local_mem_size);
        if local > limit {
            let cause = format!("{local} bytes of local memory are more than the device's {limit}");
            return Err(Error::refused(LAUNCH, cl::CL_OUT_OF_RESOURCES, cause));
        }
        let issued = command.issue(LAUNCH, Some(&self.name), touches, |slot| {
            if range.global.contains(&0) {
                // An error before OpenCL 2.1, and nothing to do since.
                return enqueue_marker(slot);
            }
            let (offset, global, local) =
                (list_ptr(&range.offset), range.global.as_ptr(), list_ptr(&range.local));
            let rank = range.global.len() as u32;
            // SAFETY: the lists have `rank` entries, the arguments are alive, and the caller vouches
            // for what the kernel does.
            unsafe {
                enqueue!(slot, clEnqueueNDRangeKernel(self.raw(), rank, offset, global, local))
            }
            .map_err(|error| error.about(format_args!("kernel `{}` with {range}", self.name)))
        })?;
        if queue.context().is_gated() {
            state.gated.record(queue.track(), issued.0, After::All);
        }
        Ok(issued)
    }

    /// Names a parameter for an error message, counting from one as people do.
    pub(super) fn describe(&self, index: usize) -> String {
        let declared = self.parameters.get(index).map(|p| format!(" ({} {})", p.type_name, p.name));
        format!("argument #{}{} of kernel `{}`", index + 1, declared.unwrap_or_default(), self.name)
    }

    fn refuse(&self, call: &'static str, index: usize, status: i32, cause: &str) -> Error {
        Error::refused(call, status, format!("{}: {cause}", self.describe(index)))
    }
}

impl Drop for BareKernel {
    fn drop(&mut self) {
        let mut stamps = self.state.get_mut().gated.stamps(After::All);
        stamps.retain(|stamp| !is_forked() && stamp.may_be_gated());
        if !stamps.is_empty() {
            // Releasing it under a command that waits for a user event is undefined.
            pending::keep(stamps, self.handles.take());
        }
    }
}

#[inline]
fn memory_of(arg: Arg<'_>) -> Option<(&Memory, Access)> {
    match arg {
        Arg::Read(memory) => Some((memory, Access::Read)),
        Arg::Write(memory) => Some((memory, Access::Write)),
        _ => None,
    }
}
