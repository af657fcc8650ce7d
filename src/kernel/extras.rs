//! What OpenCL 2 added to kernels: indirect pointers, copies and sub-groups.

use opencl_sys as cl;

use super::{Inner, Kernel};
use crate::device::Device;
use crate::device::Feature;
use crate::driver::{Info, checked, list_ptr};
use crate::error::{Error, Result};
use crate::memory::SVMAllocation;

impl Kernel {
    /// Declares the SVM that the kernel reaches through pointers stored in memory, in place of what
    /// was declared before. Each launch treats it like an [`Arg::Write`](crate::Arg::Write): it is
    /// not kept alive by this, and a launch fails once it has been dropped.
    pub fn set_indirect_svm(&self, allocations: &[&SVMAllocation]) -> Result<()> {
        const CALL: &str = "clSetKernelExecInfo";
        self.context().require_version(CALL, "indirect SVM pointers", (2, 0))?;
        for allocation in allocations {
            self.context().check_owns(CALL, "an SVM allocation", allocation.context())?;
        }
        self.0.bare.set_indirect(allocations)
    }

    /// A second kernel object that starts with this one's arguments. It needs OpenCL 2.1.
    pub fn duplicate(&self) -> Result<Self> {
        self.context().require_version("clCloneKernel", "cloning a kernel", (2, 1))?;
        Inner::new(self.0.bare.duplicate(self.program().bare())?, self.program().clone()).map(Self)
    }

    /// Asks `clGetKernelSubGroupInfo` for a parameter from [`sys`](crate::sys). `input` is the local
    /// size or the number of sub-groups, for the parameters that take one.
    pub fn sub_group_info<T: Info>(
        &self,
        device: &Device,
        parameter: u32,
        input: &[usize],
    ) -> Result<T> {
        const CALL: &str = "clGetKernelSubGroupInfo";
        self.context().check_has(CALL, device)?;
        device.require(CALL, Feature::SubGroups)?;
        let lengths = match parameter {
            cl::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE
            | cl::CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => 1..=3,
            cl::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => 1..=1,
            _ => 0..=3,
        };
        if !lengths.contains(&input.len()) || input.contains(&0) {
            let cause = format!("the query takes {lengths:?} sizes above zero, not {input:?}");
            return Err(Error::refused(CALL, cl::CL_INVALID_VALUE, cause));
        }
        // The size of the answer says how many dimensions a local size should have.
        let answer_size = match parameter {
            cl::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => size_of::<[usize; 3]>(),
            _ => size_of::<usize>(),
        };
        crate::driver::query(|size, value, size_ret| {
            // SAFETY: `query` passes a place for the size, and then a buffer of that size.
            unsafe {
                if value.is_null() {
                    size_ret.write(answer_size);
                    return Ok(());
                }
                checked!(clGetKernelSubGroupInfo(
                    self.raw(),
                    device.raw(),
                    parameter,
                    size_of_val(input),
                    list_ptr(input).cast(),
                    size,
                    value,
                    size_ret,
                ))
            }
        })
    }
}
