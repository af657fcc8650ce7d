//! Operations made from pieces of your own OpenCL C.
//!
//! A [`Signature`] names the parameters that the pieces see. [`Elementwise`], [`Reduce`] and [`Scan`]
//! put the pieces into the kernels that the built-in operations use. Each is compiled at its first
//! use on a device, and kept in the context's cache. Running one is `unsafe`, as any launch is.
//!
//! ```
//! use clkeep::array::custom::{Elementwise, Parameter, Reduce, ReduceCode, Signature};
//! use clkeep::array::{DType::Float32, Executor};
//! # use clkeep::{Context, Device, MemoryPool, Queue};
//! # let queue = Queue::new(&Context::new(&[Device::preferred()?])?)?;
//! # let pool = MemoryPool::for_queue(&queue)?;
//! # let on = Executor::new(&queue, &pool);
//!
//! let parameters = [Parameter::in_out("x", Float32), Parameter::value("limit", Float32)];
//! let clip = Elementwise::new(Signature::new("clip", parameters), "x[i] = min(x[i], limit)")?;
//! let energy = Reduce::new(
//!     Signature::new("energy", [Parameter::input("x", Float32)]),
//!     Float32,
//!     ReduceCode { map: "x[i] * x[i]", combine: "a + b", neutral: "0" },
//! )?;
//!
//! let x = on.from_slice(&[1.0f32, 5.0, 2.0])?;
//! // SAFETY: the code uses no element but `x[i]`.
//! let total = unsafe {
//!     clip.run(&on, &[(&x).into(), 3.0.into()], None)?;
//!     energy.run(&on, &[(&x).into()], None)?
//! };
//! assert_eq!(on.to_vec::<f32>(&total)?, [14.0]);
//! # Ok::<(), clkeep::Error>(())
//! ```
//!
//! The code sees each array as a pointer to its elements, with no gaps. One that has gaps is replaced
//! by a copy, as is one that is paired with the first array but has another memory order.
//!
//! Names that begin with `clk_` or `CLK_` are reserved. All others are free, for macros too.

pub(super) mod call;
pub(super) mod code;
mod elementwise;
mod signature;

pub use super::reduce::custom::{Reduce, ReduceCode};
pub use super::scan::custom::{Scan, ScanCode};
pub use call::{Argument, Indices};
pub use code::KernelText;
pub use elementwise::{Elementwise, ElementwiseCode, Launch, Observer};
pub use signature::{CType, Indexing, Parameter, Signature};
