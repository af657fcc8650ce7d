//! Pipes: queues of packets between kernels.

use super::block::{Block, Resource, check_size, with_retry};
use super::object::{Opaque, driver_object};
use super::{MemFlags, Memory, memory_type};
use crate::context::Context;
use crate::device::Feature;
use crate::driver::{Info, Owned, create, info};
use crate::error::Result;

/// Packets that kernels write and read in order, and the host cannot touch. It needs OpenCL 2.0.
/// Reading changes it too, so pass it as [`Arg::Write`](crate::Arg::Write) at both ends.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Pipe(Memory);

memory_type!(Pipe);
driver_object!(Pipe);

impl Pipe {
    /// An empty pipe with room for `max_packets` packets of `packet_size` bytes.
    #[track_caller]
    pub fn new(context: &Context, packet_size: u32, max_packets: u32) -> Result<Self> {
        const CALL: &str = "clCreatePipe";
        context.require(CALL, Feature::Pipes)?;
        let size = (packet_size as usize).saturating_mul(max_packets as usize);
        check_size(CALL, context, size)?;
        let (raw, flags) = (context.raw(), MemFlags::READ_WRITE | MemFlags::HOST_NO_ACCESS);
        // SAFETY: the context is alive, and the new pipe is ours.
        let made = with_retry(context, size, || unsafe {
            let pipe = create!(clCreatePipe(
                raw,
                flags.bits(),
                packet_size,
                max_packets,
                std::ptr::null()
            ));
            Ok(Block::new(Resource::Buffer(Owned::adopt(pipe?)?), size))
        })?;
        Ok(Self(Memory::of_block(context, made, Some(Opaque::Pipe))))
    }

    /// Asks `clGetPipeInfo` for a parameter from [`sys`](crate::sys).
    pub fn pipe_info<T: Info>(&self, parameter: u32) -> Result<T> {
        // SAFETY: the pipe is alive, and the answer goes to a buffer of its own size.
        unsafe { info!(clGetPipeInfo(self.raw(), parameter)) }
    }
}
