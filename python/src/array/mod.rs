//! The array engine in Python: one base class, which each array module gives its own face.

mod algorithms;
mod call;
mod class;
mod convert;
mod elementwise;
mod functions;
mod fuse;
mod operators;
mod staged;
mod state;
mod transfer;
mod writes;

use pyo3::prelude::*;

pub(crate) use class::kernel_memory;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<class::ArrayBase>()?;
    module.add_function(wrap_pyfunction!(elementwise::elementwise, module)?)?;
    module.add_function(wrap_pyfunction!(fuse::call_fused, module)?)?;
    algorithms::register(module)?;
    functions::register(module)?;
    transfer::register(module)
}
