//! Finds the faults that drivers let pass: writes out of bounds or through `const`, downloads of
//! memory that nothing has written, and races between queues.
//!
//! Run any program with `CLKEEP_CHECK=1`. Each finding is printed with its lines, and turns an exit
//! status of 0 into 1. A test can also look at them:
//!
//! ```
//! use clkeep::check::{self, Fault};
//! use clkeep::{Buf, Out, Program, Queue};
//!
//! check::enable();
//! let queue = Queue::preferred()?;
//! let source = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }";
//! let twice = Program::new(queue.context(), source)?.typed::<(Out<f32>,)>("twice")?;
//! let mut x = Buf::zeros(&queue, 1000)?;
//! // SAFETY: this is the fault. The 24 floats too many land in the buffer's guard.
//! unsafe { twice.launch(&queue, 1024, (&mut x,)) }?;
//! assert_eq!(check::take_findings()[0].fault, Fault::PastEnd);
//! # Ok::<(), clkeep::Error>(())
//! ```

// For the Python package, whose audit fails a program in the same way.
#[doc(hidden)]
pub use crate::census::fail_at_exit;
use crate::census::settings;
pub use crate::findings::{Fault, Finding, take_findings};
pub use crate::kernel::{Views, viewing};

/// Turns the checks on for the rest of the process, as `CLKEEP_CHECK=1` does. Memory from before
/// has no guards, and races on it are not seen.
pub fn enable() {
    crate::findings::keep_standard_error();
    settings::start_checking();
}

/// Whether the checks are on.
#[inline]
pub fn is_enabled() -> bool {
    settings::read_environment();
    settings::is_checking()
}
