//! A driver kernel, and the launch itself.

use std::sync::atomic::{AtomicBool, Ordering};

use opencl_sys as cl;
use smallvec::SmallVec;

use super::binding::{Bound, check_local_memory, memory_of};
use super::checked::{Habits, ViewList};
use super::{Arg, NDRange, Parameter};
use crate::census::settings::is_checking;
use crate::command::{Access, Command, InTheWay, Issued, enqueue_marker};
use crate::context::Context;
use crate::device::Device;
use crate::driver::{Answer, enqueue, is_forked, refuse_if_forked};
use crate::driver::{Info, Owned, RawHandle, c_string, checked, create, info, kind, list_ptr};
use crate::error::{Error, Result};
use crate::event::Event;
use crate::lifetime::{After, Usage, pending};
use crate::memory::{Memory, SVMAllocation, WeakMemory};
use crate::program::{Attachment, BareProgram};
use crate::sync::{Mutex, rank};

pub(super) const LAUNCH: &str = "clEnqueueNDRangeKernel";

pub(super) struct State {
    pub(super) arguments: Vec<Bound>,
    /// Whether an argument has ever been local memory.
    has_local: bool,
    /// The SVM that the kernel reaches through stored pointers.
    pub(super) indirect: Vec<WeakMemory>,
    /// For the checks: the arguments that stand for only some of their memory.
    pub(super) views: ViewList,
    /// The launches that were made while a user event was unset.
    gated: Usage,
}

/// A kernel with no tie to a context, so that a context can cache it. Any thread may launch it.
pub(crate) struct BareKernel {
    /// `None` only while being dropped.
    handles: Option<(Owned<kind::Kernel>, Attachment)>,
    /// Locked from setting the first argument until the launch is enqueued.
    pub(super) state: Mutex<State, rank::KernelArguments>,
    pub(crate) name: String,
    pub(super) arity: usize,
    /// Empty unless they were read and the driver has them.
    pub(super) parameters: Vec<Parameter>,
    /// Whether other code has the handle, and may set arguments that we do not see.
    pub(super) exported: AtomicBool,
    /// Whether it is one of clkeep's own, which get all their arguments at each
    /// [`launch`](Self::launch).
    pub(crate) is_private: bool,
    pub(super) habits: Habits,
}

impl BareKernel {
    pub(crate) fn new(program: &BareProgram, name: &str) -> Result<Self> {
        let text = c_string("clCreateKernel", "the kernel's name", name)?;
        // SAFETY: the program is alive and locked, the name ends in NUL, and the new kernel is
        // ours.
        let (handle, attachment) = program.locked(|| unsafe {
            let made = create!(clCreateKernel(program.raw(), text.as_ptr()));
            let made = made.map_err(|error| error.about(format_args!("kernel `{name}`")))?;
            Ok((Owned::adopt(made)?, program.attach()))
        })?;
        Self::from_handle((handle, attachment), name.into())
    }

    pub(super) fn from_handle(
        handles: (Owned<kind::Kernel>, Attachment),
        name: String,
    ) -> Result<Self> {
        // SAFETY: the kernel is alive, and the answer goes to a buffer of its own size.
        let arity: u32 =
            unsafe { info!(clGetKernelInfo(handles.0.raw(), cl::CL_KERNEL_NUM_ARGS)) }?;
        let arguments = (0..arity).map(|_| Bound::Nothing).collect();
        Ok(Self {
            handles: Some(handles),
            state: Mutex::new(State {
                arguments,
                has_local: false,
                indirect: Vec::new(),
                views: Vec::new(),
                gated: Usage::default(),
            }),
            name,
            arity: arity as usize,
            parameters: Vec::new(),
            exported: AtomicBool::new(false),
            is_private: false,
            habits: Habits::default(),
        })
    }

    #[inline]
    pub(super) fn raw(&self) -> RawHandle {
        self.handles.as_ref().map_or(std::ptr::null_mut(), |(kernel, _)| kernel.raw())
    }

    pub(crate) fn work_group_info<T: Info>(&self, device: &Device, parameter: u32) -> Result<T> {
        refuse_if_forked()?;
        // The answer may depend on the arguments, which another thread may be setting.
        let state = self.state.lock();
        // SAFETY: the kernel is alive and locked, the device is alive, and the answer goes to a
        // buffer of its size.
        let answer: Answer =
            unsafe { info!(clGetKernelWorkGroupInfo(self.raw(), device.raw(), parameter)) }?;
        drop(state);
        answer.read()
    }

    /// The parameters, or none if the driver has not kept them.
    pub(super) fn read_parameters(&self) -> Result<Vec<Parameter>> {
        // SAFETY: the kernel is alive, and the count is its own.
        unsafe { Parameter::read_all(self.raw(), self.arity) }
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
        } else if command.needs_check() {
            // SAFETY: the caller's promise.
            return unsafe { self.launch_checked(command, range, args) };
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
        let State { arguments, has_local, .. } = &mut *state;
        for (index, (&arg, bound)) in args.iter().zip(arguments).enumerate() {
            if !(may_skip && bound.is_already(arg)) {
                *has_local |= matches!(arg, Arg::Local(_));
                self.bind(command.queue().context(), bound, index, arg)?;
            }
            if let Some((memory, access)) = memory_of(arg) {
                touches.push((memory, self.declared_access(index, memory, access)));
            }
        }
        // SAFETY: the caller's promise.
        let issued = unsafe { self.issue(&mut state, &command, range, &touches) }?;
        drop(state);
        let Some(issued) = issued else {
            InTheWay::of(&touches).start()?;
            // SAFETY: as above.
            return unsafe { self.launch(command, range, args) };
        };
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
        if command.needs_check() {
            // SAFETY: the caller's promise.
            return unsafe { self.relaunch_checked(command, range) };
        }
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
                    let memory = memory.upgrade().ok_or_else(gone)?;
                    let access = self.declared_access(index, &memory, *access);
                    alive.push((memory, access));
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
        let Some(issued) = issued else {
            InTheWay::of(&touches).start()?;
            // SAFETY: as above.
            return unsafe { self.relaunch(command, range) };
        };
        Ok(command.conclude(issued))
    }

    /// Turns a write into [`Access::Inspect`] if the parameter is `const` or the buffer is
    /// `READ_ONLY`.
    #[inline]
    pub(super) fn declared_access(&self, index: usize, memory: &Memory, access: Access) -> Access {
        let is_ruled_out = || {
            self.parameters.get(index).is_some_and(|parameter| parameter.is_read_only)
                || memory.block().kernels_only_read
        };
        if access == Access::Write && !self.is_private && is_ruled_out() {
            Access::Inspect
        } else {
            access
        }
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

    /// The caller has checked that the devices have OpenCL 2.0, and that the allocations are of the
    /// kernel's context.
    pub(super) fn set_indirect(&self, allocations: &[&SVMAllocation]) -> Result<()> {
        refuse_if_forked()?;
        let pointers: Vec<_> =
            allocations.iter().map(|svm| svm.raw()).filter(|raw| !raw.is_null()).collect();
        let mut state = self.state.lock();
        // Drivers refuse an empty list.
        if !pointers.is_empty() {
            let (size, list) = (size_of_val(pointers.as_slice()), pointers.as_ptr().cast());
            // SAFETY: the kernel is alive and locked, and the driver copies the list during the
            // call.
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

    /// The caller has checked that the devices have OpenCL 2.1.
    pub(super) fn duplicate(&self, program: &BareProgram) -> Result<Self> {
        refuse_if_forked()?;
        // Declared before the lock, so that a last reference is dropped after it.
        let (mut memories, mut objects) = (Vec::new(), Vec::new());
        let state = self.state.lock();
        // A driver may look at the arguments as it copies them, so none may be gone.
        for (index, bound) in state.arguments.iter().enumerate() {
            let is_alive = match bound {
                Bound::Memory(weak, _) => weak.upgrade().map(|it| memories.push(it)).is_some(),
                Bound::Object(weak) => weak.upgrade().map(|it| objects.push(it)).is_some(),
                _ => true,
            };
            if !is_alive && !self.set_null_pointer(index) {
                let cause = "it was released after it was set";
                return Err(self.refuse("clCloneKernel", index, cl::CL_INVALID_KERNEL_ARGS, cause));
            }
        }
        // SAFETY: the kernel is alive and locked, its arguments are alive, and the new one is ours.
        let handle = unsafe { Owned::adopt(create!(clCloneKernel(self.raw()))?) }?;
        let mut copy = Self::from_handle((handle, program.attach()), self.name.clone())?;
        copy.state.get_mut().arguments.clone_from(&state.arguments);
        copy.state.get_mut().has_local = state.has_local;
        copy.state.get_mut().indirect.clone_from(&state.indirect);
        Ok(copy)
    }

    pub(super) fn check_index(&self, call: &'static str, index: usize) -> Result<()> {
        if index < self.arity {
            return Ok(());
        }
        let cause = format!("the kernel has {} parameters", self.arity);
        Err(self.refuse(call, index, cl::CL_INVALID_ARG_INDEX, &cause))
    }

    pub(super) fn set_arg(&self, context: &Context, index: usize, arg: Arg<'_>) -> Result<()> {
        refuse_if_forked()?;
        self.check_index("clSetKernelArg", index)?;
        if is_checking() {
            self.note_view(index);
        }
        let mut state = self.state.lock();
        state.has_local |= matches!(arg, Arg::Local(_));
        self.bind(context, &mut state.arguments[index], index, arg)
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
    ) -> Result<Option<Issued>> {
        range.check(LAUNCH)?;
        let queue = command.queue();
        if state.has_local {
            check_local_memory(&state.arguments, queue.device())?;
        }
        let issued = command.issue(LAUNCH, Some(&self.name), touches, |to| {
            if range.global.contains(&0) {
                // An empty range is an error before OpenCL 2.1, and does nothing from 2.1 on.
                return enqueue_marker(to);
            }
            let (offset, global, local) =
                (list_ptr(&range.offset), range.global.as_ptr(), list_ptr(&range.local));
            let rank = range.global.len() as u32;
            // SAFETY: the lists have `rank` entries, the arguments are alive, and the caller
            // vouches for what the kernel does.
            unsafe { enqueue!(to, clEnqueueNDRangeKernel(self.raw(), rank, offset, global, local)) }
                .map_err(|error| error.about(format_args!("kernel `{}` with {range}", self.name)))
        })?;
        if let Some((number, _)) = issued.as_ref().filter(|_| queue.context().has_gates()) {
            state.gated.record(queue.state(), *number, After::All);
        }
        Ok(issued)
    }

    /// Names a parameter for an error message, counting from one.
    pub(super) fn describe(&self, index: usize) -> String {
        let declared = self.parameters.get(index).map(|p| format!(" ({} {})", p.type_name, p.name));
        format!(
            "argument #{}{} of kernel `{}`",
            index.saturating_add(1),
            declared.unwrap_or_default(),
            self.name
        )
    }

    pub(super) fn refuse(
        &self,
        call: &'static str,
        index: usize,
        status: i32,
        cause: &str,
    ) -> Error {
        Error::refused(call, status, format!("{}: {cause}", self.describe(index)))
    }
}

impl Drop for BareKernel {
    fn drop(&mut self) {
        let mut stamps = self.state.get_mut().gated.stamps(After::All);
        stamps.retain(|stamp| !is_forked() && stamp.gates().has_unset());
        if !stamps.is_empty() {
            // Releasing it under a command that waits for a user event is undefined.
            pending::keep(stamps, self.handles.take());
        }
    }
}
