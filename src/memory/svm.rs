//! Shared virtual memory.

use std::ffi::c_void;

use opencl_sys as cl;

use super::block::{Block, Resource, check_size, with_retry};
use super::{Memory, Owner, SVM, memory_type};
use crate::context::Context;
use crate::device::SVMCapabilities;
use crate::driver::{Borrowed, refuse_if_forked};
use crate::error::{Error, Result};

const CALL: &str = "clSVMAlloc";

bitflags::bitflags! {
    /// The kind of an SVM allocation. Without `FINE_GRAIN_BUFFER` it is coarse-grained.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct SVMFlags: u64 {
        /// Kernels read and write it.
        const READ_WRITE = cl::CL_MEM_READ_WRITE;
        /// Kernels only write it.
        const WRITE_ONLY = cl::CL_MEM_WRITE_ONLY;
        /// Kernels only read it.
        const READ_ONLY = cl::CL_MEM_READ_ONLY;
        /// The host may touch it without mapping it.
        const FINE_GRAIN_BUFFER = cl::CL_MEM_SVM_FINE_GRAIN_BUFFER;
        /// Atomic operations hold between the host and the device.
        const ATOMICS = cl::CL_MEM_SVM_ATOMICS;
    }
}

/// Memory that has the same address on the host and on the device. It needs OpenCL 2.0.
/// See [`Memory`] for what it promises.
///
/// ```
/// let context = clkeep::Context::preferred()?;
/// if context.has_svm() {
///     let floats = clkeep::Buf::<f32>::from_memory(clkeep::SVMAllocation::new(&context, 64)?)?;
///     assert_eq!(floats.len(), 16);
/// }
/// # Ok::<(), clkeep::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SVMAllocation(pub(super) Memory);

memory_type!(SVMAllocation);

impl SVMAllocation {
    /// `size` coarse-grained bytes that read as zeros.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if a device has no SVM, and otherwise as for
    /// [`Buffer::new`](crate::Buffer::new).
    #[track_caller]
    pub fn new(context: &Context, size: usize) -> Result<Self> {
        Self::with_flags(context, SVMFlags::READ_WRITE, size, 0)
    }

    /// Like [`new`](Self::new). `alignment` is a power of two, or zero for the device's default.
    #[track_caller]
    pub fn with_flags(
        context: &Context,
        flags: SVMFlags,
        size: usize,
        alignment: u32,
    ) -> Result<Self> {
        let flags = checked_flags(context, flags, alignment)?;
        check_size(CALL, context, size)?;
        let block =
            with_retry(context, size, || Block::svm(context, flags.bits(), size, alignment))?;
        Ok(Self(Memory::whole(block, size, true, Owner::Context(context.clone()))))
    }

    /// A handle for `size` bytes at an address. If they lie in an allocation of clkeep's, whose
    /// address was given out by [`as_ptr`](Self::as_ptr), it is a part of that and keeps it alive.
    ///
    /// # Safety
    /// Otherwise the bytes are SVM of this context, or any host memory if its devices have
    /// [`SVMCapabilities::FINE_GRAIN_SYSTEM`], and they outlive every command that uses them.
    #[track_caller]
    pub unsafe fn from_address(
        context: &Context,
        address: *mut c_void,
        size: usize,
    ) -> Result<Self> {
        require(context, SVMCapabilities::empty())?;
        if let Some(part) = Self::containing(address, size)? {
            context.check_owns("clSetKernelArgSVMPointer", "the SVM allocation", part.context())?;
            return Ok(part);
        }
        let block = Block::new(Resource::Unowned(Borrowed(address)), size);
        let memory = Memory::whole(block, size, true, Owner::Context(context.clone()));
        memory.set_filled();
        Ok(Self(memory))
    }

    /// The part of a live allocation that is `size` bytes at `address`, if the allocation's address
    /// was given out by [`as_ptr`](Self::as_ptr).
    pub fn containing(address: *const c_void, size: usize) -> Result<Option<Self>> {
        refuse_if_forked()?;
        let Some(whole) = SVM.at_or_below(address.cast_mut()) else { return Ok(None) };
        let whole = Memory(whole.into());
        let offset = address.addr() - whole.raw().addr();
        (offset < whole.size()).then(|| Self(whole).slice(offset, size)).transpose()
    }

    /// `size` bytes of this allocation, which they keep alive.
    #[track_caller]
    pub fn slice(&self, offset: usize, size: usize) -> Result<Self> {
        self.check_range("slice", offset, size)?;
        let address = self.raw().wrapping_byte_add(offset);
        Ok(Self(self.part(address, None, self.offset_in_block() + offset, size)))
    }
}

/// Refuses bad flags and alignments, and fills in the default access. The driver would answer them
/// with null, just as if memory had run out.
pub(super) fn checked_flags(
    context: &Context,
    flags: SVMFlags,
    alignment: u32,
) -> Result<SVMFlags> {
    /// The size of the widest type, `long16`.
    const LARGEST_ALIGNMENT: u32 = 128;
    let mut needed = SVMCapabilities::empty();
    needed.set(SVMCapabilities::FINE_GRAIN_BUFFER, flags.contains(SVMFlags::FINE_GRAIN_BUFFER));
    needed.set(SVMCapabilities::ATOMICS, flags.contains(SVMFlags::ATOMICS));
    require(context, needed)?;

    let access = flags & (SVMFlags::READ_WRITE | SVMFlags::WRITE_ONLY | SVMFlags::READ_ONLY);
    let cause = if !SVMFlags::all().contains(flags) || access.iter().count() > 1 {
        format!("the flags {:#x} are unknown or contradict each other", flags.bits())
    } else if flags.contains(SVMFlags::ATOMICS) && !flags.contains(SVMFlags::FINE_GRAIN_BUFFER) {
        "SVM atomics need the fine-grained flag too".into()
    } else if alignment != 0 && (!alignment.is_power_of_two() || alignment > LARGEST_ALIGNMENT) {
        format!(
            "the alignment {alignment} is neither 0 nor a power of two up to {LARGEST_ALIGNMENT}"
        )
    } else {
        return Ok(if access.is_empty() { flags | SVMFlags::READ_WRITE } else { flags });
    };
    Err(Error::refused(CALL, cl::CL_INVALID_VALUE, cause))
}

fn require(context: &Context, needed: SVMCapabilities) -> Result<()> {
    let lacks = |svm: SVMCapabilities| svm.is_empty() || !svm.contains(needed);
    let Some(device) = context.devices().iter().find(|device| lacks(device.limits().svm)) else {
        return Ok(());
    };
    let name = device.name();
    let cause = if device.has_svm() {
        format!("{name} lacks {needed:?}. Use coarse-grained SVM, and map it to touch it")
    } else {
        format!(
            "{name} has no shared virtual memory (SVM). Use a Buffer, or a MemoryPool for a pool"
        )
    };
    Err(Error::Unsupported { call: CALL, cause })
}
