//! The native half of the `clkeep` Python package.
//!
//! Each class wraps a handle of the core crate. The core's ownership graph holds no Python object:
//! a wrapper's Python references are its own, and it alone reports them to the collector.

mod array;
mod array_bases;
mod audit;
mod blank;
mod check;
mod context;
mod error;
mod event;
mod export;
mod fork;
mod gil;
mod host;
mod image;
mod kernel;
mod kernel_args;
mod kernel_call;
mod mapping;
mod memory;
mod pin;
mod platform;
mod pool;
mod program;
mod queue;
mod region;
mod selftest;
mod shutdown;
mod svm;
mod transfer;
mod tuning;
mod wrapper;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    gil::install(module.py())?;
    fork::install(module.py())?;
    shutdown::install(module)?;
    array_bases::install(module.py())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    audit::register(module)?;
    check::register(module)?;
    platform::register(module)?;
    context::register(module)?;
    queue::register(module)?;
    event::register(module)?;
    program::register(module)?;
    kernel::register(module)?;
    memory::register(module)?;
    image::register(module)?;
    region::register(module)?;
    svm::register(module)?;
    pool::register(module)?;
    mapping::register(module)?;
    transfer::register(module)?;
    selftest::register(module)?;
    tuning::register(module)?;
    array::register(module)
}
