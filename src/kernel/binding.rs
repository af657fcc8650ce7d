//! Gives a kernel's arguments to the driver, and remembers what it has.

use std::ptr::null;
use std::sync::Weak;

use opencl_sys as cl;
use smallvec::SmallVec;

use super::bare::{BareKernel, LAUNCH};
use super::{Arg, Parameter};
use crate::command::Access;
use crate::context::Context;
use crate::device::Device;
use crate::driver::{RawHandle, checked};
use crate::error::{Error, Result};
use crate::memory::{Memory, WeakMemory};

/// What the driver holds for one parameter. The driver retains no memory, and neither does this.
#[derive(Clone)]
pub(super) enum Bound {
    Nothing,
    Null,
    Value(SmallVec<[u8; 16]>),
    Local(usize),
    Memory(WeakMemory, Access),
    /// Memory by its `handle_serial`, in a kernel that is given all its arguments for each launch.
    Handle(u64),
    /// A sampler or a queue.
    Object(Weak<dyn Send + Sync>),
}

impl Bound {
    /// Whether the driver has `arg` already. If so, the access of `arg` replaces the remembered one.
    #[inline]
    pub(super) fn is_already(&mut self, arg: Arg<'_>) -> bool {
        match (self, arg, memory_of(arg)) {
            // Most values are a few bytes, which are not worth a call of `memcmp`.
            (Self::Value(old), Arg::Value(new) | Arg::Number { bytes: new, .. }, _) => {
                match (old.as_slice(), new) {
                    (&[a, b, c, d], &[e, f, g, h]) => [a, b, c, d] == [e, f, g, h],
                    (old, new) => old == new,
                }
            }
            (Self::Local(old), Arg::Local(new), _) => *old == new,
            (Self::Handle(old), _, Some((new, _))) => *old == new.handle_serial(),
            (Self::Memory(old, access), _, Some((new, new_access))) if old.is(new) => {
                *access = new_access;
                true
            }
            _ => false,
        }
    }
}

impl BareKernel {
    /// Gives the driver an argument. The caller has the lock that `bound` is under.
    #[inline]
    pub(super) fn bind(
        &self,
        context: &Context,
        bound: &mut Bound,
        index: usize,
        arg: Arg<'_>,
    ) -> Result<()> {
        // A value that is as long as the last has been checked.
        if let (Bound::Value(old), Arg::Value(new) | Arg::Number { bytes: new, .. }) =
            (&mut *bound, arg)
            && old.len() == new.len()
        {
            old.copy_from_slice(new);
            let set = self.set_bytes(index, new);
            return set
                .inspect_err(|_| *bound = Bound::Nothing)
                .map_err(|error| error.about(self.describe(index)));
        }
        self.check_and_bind(context, bound, index, arg)
    }

    /// The caller has the kernel's lock.
    #[inline]
    fn set_bytes(&self, index: usize, bytes: &[u8]) -> Result<()> {
        let (size, value) = (bytes.len(), bytes.as_ptr());
        // SAFETY: the kernel is alive and locked, and the driver copies the value during the call.
        unsafe { checked!(clSetKernelArg(self.raw(), index as u32, size, value.cast())) }
    }

    /// Sets a parameter to null, and tells whether the driver took that. OpenCL allows it only for
    /// pointers. The caller has the kernel's lock.
    pub(super) fn set_null_pointer(&self, index: usize) -> bool {
        let may_be_pointer = self.parameters.get(index).is_none_or(|it| it.object_type.is_none());
        let size = size_of::<RawHandle>();
        // SAFETY: the kernel is alive and locked, and there is no value to read.
        may_be_pointer
            && unsafe { checked!(clSetKernelArg(self.raw(), index as u32, size, null())) }.is_ok()
    }

    /// Refuses what the driver would mistake for a buffer, where the signature does not show that.
    /// The caller has the kernel's lock, and is about to replace the argument.
    #[inline]
    fn check_with_driver(&self, context: &Context, index: usize, arg: Arg<'_>) -> Result<()> {
        let cause = match (self.parameters.get(index), arg) {
            // The driver refuses any other size by itself.
            (None, Arg::Value(bytes) | Arg::Number { bytes, .. })
                if bytes.len() == size_of::<RawHandle>() =>
            {
                Some("it takes device memory, not a value or host data")
            }
            (None | Some(Parameter { object_type: None, .. }), Arg::Sampler(_)) => {
                context.driver().objection_to_hidden_sampler()
            }
            _ => None,
        };
        if let Some(cause) = cause.filter(|_| self.set_null_pointer(index)) {
            return Err(self.refuse("clSetKernelArg", index, cl::CL_INVALID_ARG_VALUE, cause));
        }
        Ok(())
    }

    #[inline(never)]
    fn check_and_bind(
        &self,
        context: &Context,
        bound: &mut Bound,
        index: usize,
        arg: Arg<'_>,
    ) -> Result<()> {
        if let Some(own) = arg.context() {
            context.check_owns("clSetKernelArg", "an argument", own)?;
        }
        *bound = Bound::Nothing;
        if let Some((status, cause)) = self.parameters.get(index).and_then(|p| p.objection(arg)) {
            return Err(self.refuse("clSetKernelArg", index, status, &cause));
        }
        // A driver may allocate this much at once, and abort if it cannot.
        if let Arg::Local(size) = arg
            && size > context.max_alloc_size()
        {
            let cause = format!("{size} bytes of local memory are more than the device has");
            return Err(self.refuse("clSetKernelArg", index, cl::CL_OUT_OF_RESOURCES, &cause));
        }
        if !self.is_private {
            self.check_with_driver(context, index, arg)?;
        }
        let (kernel, position) = (self.raw(), index as u32);
        let set_handle =
            |handle: RawHandle| self.set_bytes(index, &handle.expose_provenance().to_ne_bytes());
        match arg {
            Arg::Value(bytes) | Arg::Number { bytes, .. } => self.set_bytes(index, bytes),
            // SAFETY: the kernel is alive and locked, and there is no value to read.
            Arg::Local(size) => unsafe { checked!(clSetKernelArg(kernel, position, size, null())) },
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
            (_, Some((memory, _))) if self.is_private => Bound::Handle(memory.handle_serial()),
            (_, Some((memory, access))) => Bound::Memory(memory.downgrade(), access),
            (Arg::Value(bytes) | Arg::Number { bytes, .. }, _) => {
                Bound::Value(SmallVec::from_slice(bytes))
            }
            (Arg::Local(size), _) => Bound::Local(size),
            (Arg::Sampler(sampler), _) => Bound::Object(sampler.downgrade()),
            (Arg::Queue(queue), _) => Bound::Object(queue.downgrade()),
            _ => Bound::Null,
        };
        Ok(())
    }
}

/// Refuses more local memory than the device has, over which a driver may abort the process.
pub(super) fn check_local_memory(arguments: &[Bound], device: &Device) -> Result<()> {
    let add = |sum: usize, bound: &Bound| {
        if let Bound::Local(size) = bound { sum.saturating_add(*size) } else { sum }
    };
    let (local, limit) = (arguments.iter().fold(0, add), device.limits().local_mem_size);
    if local <= limit {
        return Ok(());
    }
    let cause = format!("{local} bytes of local memory are more than the device's {limit}");
    Err(Error::refused(LAUNCH, cl::CL_OUT_OF_RESOURCES, cause))
}

#[inline]
pub(super) fn memory_of(arg: Arg<'_>) -> Option<(&Memory, Access)> {
    match arg {
        Arg::Read(memory) => Some((memory, Access::Read)),
        Arg::Write(memory) => Some((memory, Access::Write)),
        _ => None,
    }
}
