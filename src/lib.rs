//! OpenCL in which handles cannot leak or dangle.
//!
//! ```
//! use clkeep::{Arg, Context, MemoryPool, Program, Queue};
//!
//! # fn main() -> clkeep::Result<()> {
//! let _audit = clkeep::audit::guard();
//! let queue = Queue::new(&Context::preferred()?)?;
//! let source = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }";
//! let twice = Program::new(queue.context(), source)?.kernel("twice")?;
//!
//! let x = MemoryPool::for_queue(&queue)?.allocate(12)?;
//! queue.write(&x, 0, &[1.0f32, 2.0, 3.0])?;
//! // SAFETY: three work-items touch one float each, and `x` holds three.
//! unsafe { twice.launch(&queue, 3, &[Arg::Write(&x)]) }?;
//! assert_eq!(queue.read_vec::<f32>(&x, 0, 3)?, [2.0, 4.0, 6.0]);
//! # Ok(())
//! # }
//! ```
//!
//! Every handle is one pointer to an object that holds its own count. Objects own only what lies
//! below them, so there are no cycles, and any drop order is right:
//!
//! ```text
//! allocation -> pool -> allocator -> Queue -> Context -> Device -> Platform
//! Kernel -> Program -> Context          Event -> Queue
//! ```
//!
//! Memory may be dropped while commands use it, and [`audit`] reports whatever is left at the end.
//! OpenCL is loaded at the first call, so building needs no OpenCL library.

mod any_cache;
pub mod array;
pub mod audit;
mod blocking;
mod census;
mod command;
mod context;
mod deferred;
mod device;
mod disk_cache;
mod driver;
mod error;
mod event;
mod handle;
pub mod interop;
mod kernel;
mod kernel_cache;
mod lifetime;
#[cfg(all(test, loom))]
mod loom_tests;
mod memory;
mod platform;
mod program;
mod queue;
mod quirks;
mod sampler;
pub mod selftest;
// The ranked locks, for the Python package.
#[doc(hidden)]
pub mod sync;

/// OpenCL's vector types, for [`Arg::vector`].
pub use ocl_core_vector as vector;
/// OpenCL's constants and C types, for the `info` methods and for raw handles.
pub use opencl_sys as sys;

pub use blocking::{WaitHook, set_wait_hook};
pub use census::PoolStats;
pub use command::{Command, MapFlags, Mapped, MappedMut, Mapping, Transfer};
pub use context::Context;
pub use device::{Device, DeviceType, Feature, Limits, Partition, SVMCapabilities};
pub use driver::{Info, RawHandle, library_path, set_fallback_library};
pub use error::{Error, Result};
pub use event::{Completion, Event, Status};
pub use kernel::{
    AddressSpace, Arg, Kernel, NDRange, NumberKind, NumberType, ObjectType, Parameter, TypeLayout,
    Vector,
};
pub use lifetime::Deletion;
pub use memory::{
    Allocator, Buffer, BufferAllocator, Image, ImageFormat, ImageLayout, ImageType, MemFlags,
    Memory, MemoryPool, Pipe, Placement, RecentWrites, SVMAllocation, SVMAllocator, SVMFlags,
    SVMPool, SizeClasses,
};
pub use platform::Platform;
pub use program::Program;
pub use queue::{Queue, QueueProperties};
pub use sampler::Sampler;
/// For the Python package, whose wrappers lock on every call.
#[doc(hidden)]
pub use sync::SpinMutex;

/// Runs the manual's Rust snippets as doctests.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => {$(
            #[doc = include_str!($path)]
            mod $name {}
        )*};
    }

    pages! {
        readme: "../README.md",
        arrays: "../docs/arrays.md",
        audit: "../docs/audit.md",
        interop: "../docs/interop.md",
        kernel_builders: "../docs/kernel-builders.md",
        opencl: "../docs/opencl.md",
        pools: "../docs/pools.md",
        selftest: "../docs/selftest.md",
    }
}
