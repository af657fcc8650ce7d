//! Tests clkeep's kernels and lifetime guarantees on the device at hand, against the host.
//!
//! The program `clkeep-selftest` does so from the command line. Each [`Part`] runs in a process of
//! its own, so that a driver's crash or hang ends that part alone. Those processes are copies of the
//! calling program, which must therefore come to [`Suite::serve`] before it does anything else:
//!
//! ```no_run
//! use clkeep::selftest::Suite;
//!
//! let suite = Suite::new();
//! suite.serve();
//! // The program's own work starts here.
//! let report = suite.run()?;
//! if !report.passed() {
//!     eprintln!("{report}");
//! }
//! # Ok::<(), clkeep::selftest::Error>(())
//! ```

mod command_line;
mod host;
mod kernels;
mod lifetime;
mod registry;
mod report;
mod runner;
mod samples;
mod suite;
mod trial;

pub use report::{PartReport, Report, Verdict};
pub use suite::{Error, Part, Suite};
pub use trial::{Outcome, Trial};
