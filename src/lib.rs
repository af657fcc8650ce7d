//! OpenCL in which handles cannot leak or dangle.
//!
//! ```
//! use clkeep::{Buf, Out, Program, Queue};
//!
//! # fn main() -> clkeep::Result<()> {
//! let _audit = clkeep::audit::guard();
//! let queue = Queue::preferred()?;
//! let source = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }";
//! let twice = Program::new(queue.context(), source)?.typed::<(Out<f32>,)>("twice")?;
//!
//! let mut x = Buf::from_slice(&queue, &[1.0, 2.0, 3.0])?;
//! // SAFETY: each work-item touches its own element.
//! unsafe { twice.launch(&queue, x.len(), (&mut x,)) }?;
//! assert_eq!(x.to_vec(&queue)?, [2.0, 4.0, 6.0]);
//! # Ok(())
//! # }
//! ```
//!
//! | For | Start at |
//! |---|---|
//! | Your own kernels | [`Buf`] and [`TypedKernel`] |
//! | Array code, with no kernel to write | [`array::Tensor`] |
//! | Bytes, and other libraries' handles | [`Memory`], [`Kernel`] and [`interop`] |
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
pub mod check;
mod command;
mod context;
mod deferred;
mod device;
mod disk_cache;
mod driver;
mod error;
mod event;
mod file;
mod findings;
mod half;
mod handle;
pub mod interop;
mod kernel;
mod kernel_cache;
mod lifetime;
#[cfg(all(test, loom))]
mod loom_tests;
mod memory;
mod platform;
mod profile;
mod program;
mod queue;
mod quirks;
mod sampler;
pub mod selftest;
// The ranked locks, for the Python package.
#[doc(hidden)]
pub mod sync;
mod typed;
pub mod vector;

/// OpenCL's constants and C types, for the `info` methods and for raw handles.
pub use opencl_sys as sys;

pub use blocking::{WaitHook, set_wait_hook};
pub use census::PoolStats;
pub use command::{Command, Enqueue, MapFlags, Mapped, MappedMut, Mapping, Transfer, WithEvent};
pub use context::Context;
pub use device::{Device, DeviceType, Feature, Limits, Partition, SVMCapabilities};
pub use driver::{Info, RawHandle, library_path, set_fallback_library};
pub use error::{Error, Result};
pub use event::{Completion, Event, Pending, Receipt, Status};
pub use kernel::{
    AddressSpace, Arg, Kernel, NDRange, NumberKind, NumberType, ObjectType, Parameter, TypeLayout,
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
pub use typed::{
    Argument, Arguments, Buf, ImageIn, ImageOut, In, Local, Out, Param, Signature, Slice, SliceMut,
    TypedKernel,
};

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
        debugging: "../docs/debugging.md",
        interop: "../docs/interop.md",
        kernel_builders: "../docs/kernel-builders.md",
        opencl: "../docs/opencl.md",
        pools: "../docs/pools.md",
        rust: "../docs/rust.md",
        selftest: "../docs/selftest.md",
    }
}
