//! Gives memory's handle or address to other code. New memory must get its zeros first, which takes
//! a command.

use std::ffi::c_void;

use opencl_sys as cl;

use crate::driver::{Info, RawHandle, is_forked};
use crate::error::Result;
use crate::lifetime::{After, Failure};
use crate::memory::{Image, Memory, SVMAllocation};
use crate::queue::Queue;

impl SVMAllocation {
    /// The address, which is also valid on the device. This waits while new memory gets its zeros.
    ///
    /// From now on clkeep assumes that kernels may reach the memory through stored pointers, and
    /// keeps it until every command enqueued before it is dropped has ended.
    pub fn as_ptr(&self) -> *mut c_void {
        self.export()
    }
}

impl Image {
    /// Asks `clGetImageInfo` for a parameter from [`sys`](crate::sys).
    pub fn image_info<T: Info>(&self, parameter: u32) -> Result<T> {
        if parameter == cl::CL_IMAGE_BUFFER {
            self.parent().map(Memory::export);
        }
        self.ask_image_info(parameter)
    }
}

impl Memory {
    /// The driver's `cl_mem`, borrowed from this handle, or the address of SVM. It is null for an
    /// allocator's empty memory.
    ///
    /// This waits while new memory gets its zeros. Before other code uses a pooled block on another
    /// queue than the pool's, call [`wait_for_earlier_owners`](Self::wait_for_earlier_owners).
    pub fn as_raw(&self) -> RawHandle {
        self.export()
    }

    /// Asks `clGetMemObjectInfo` for a parameter from [`sys`](crate::sys).
    pub fn info<T: Info>(&self, parameter: u32) -> Result<T> {
        if parameter == cl::CL_MEM_ASSOCIATED_MEMOBJECT && !self.is_svm() {
            // The answer is the parent's handle.
            self.parent().map(Self::export);
        }
        self.ask_info(parameter)
    }

    /// The `cl_mem` or the SVM address, for other code, whose commands clkeep does not see.
    fn export(&self) -> RawHandle {
        if self.is_blank() && !is_forked() {
            self.zero_now();
        }
        self.mark_exported();
        if !is_forked() {
            self.settle_deferred_work();
        }
        self.raw()
    }

    /// Fills new memory with zeros ahead of its first command, which may now be one of other code.
    #[cold]
    fn zero_now(&self) {
        let earlier = self.unfinished(After::Inherited);
        let may_hang = earlier.iter().any(|stamp| !stamp.poll() && stamp.may_be_gated());
        let zero = || {
            // Other code then has to follow the block's earlier owners anyway, as on this queue.
            let queue = self.allocator_queue().filter(|_| may_hang).cloned();
            let queue = queue.map_or_else(|| Queue::new(self.context()), Ok)?;
            let zeroed = queue.command().marker_after_uses_of(self)?;
            if may_hang { queue.flush() } else { zeroed.wait_to_the_end() }
        };
        if let Err(error) = zero() {
            let mut usage = self.block().usage.lock();
            if self.is_blank() {
                // Zeros that came later would wipe out what other code has written.
                self.set_filled();
                let failure = Failure::of_call(&error);
                usage
                    .failed_bytes
                    .get_or_insert_default()
                    .add_failure(0..self.root().size(), failure);
            }
        }
    }
}
