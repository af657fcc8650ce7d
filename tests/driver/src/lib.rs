//! An OpenCL library for tests, which a program loads through `OPENCL_DYLIB_PATH`.
//!
//! It passes every call on to a real driver, so kernels run. On the way it keeps the books: it
//! counts references and calls, records and refuses calls whose behaviour the specification leaves
//! undefined, and on request caps memory, holds commands back or fails a call.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `CLKEEP_TEST_REAL_DRIVER` | The library to pass calls to; by default the system's loader |
//! | `CLKEEP_TEST_SETTINGS` | Settings to start with, as for [`test_driver_set`] |
//! | `CLKEEP_TEST_REPORT` | A file that gets the [`test_driver_report`] at exit |

#[cfg(not(any(feature = "later_versions", target_os = "macos")))]
mod autorelease;
mod call;
mod commands;
mod control;
mod enqueue;
mod entry;
mod objects;
mod pose;
mod real;
mod table;

pub use control::{test_driver_report, test_driver_set};
pub use table::*;
