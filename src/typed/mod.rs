//! Memory and kernels that know their types, over the untyped ones.
//!
//! | File | Job |
//! |---|---|
//! | `buf.rs`, `slice.rs` | Typed memory, and ranges of it |
//! | `commands.rs` | Its transfers, fills, copies and mappings |
//! | `signature.rs` | A kernel's parameters as Rust types, and their check against the source |
//! | `arguments.rs` | What can be passed for each |
//! | `kernel.rs`, `parts.rs` | The launch, and how a range of memory becomes a pointer |
//!
//! The borrows here catch mistakes, but nothing's soundness rests on them: the layer beneath orders
//! commands and guards mappings at run time.

mod arguments;
mod buf;
mod commands;
#[cfg(doctest)]
mod compile_tests;
mod kernel;
mod parts;
mod signature;
mod slice;

pub(crate) use arguments::Passed;
pub use arguments::{Argument, Arguments};
pub use buf::Buf;
pub use kernel::TypedKernel;
pub(crate) use parts::Part;
pub use signature::{ImageIn, ImageOut, In, Local, Out, Param, Signature};
pub use slice::{Slice, SliceMut};
